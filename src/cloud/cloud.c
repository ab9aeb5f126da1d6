#include "cloud/cloud.h"

#include "cloud/dataset_places.h"
#include "cloud/lasting_folders.h"
#include "cloud/user_cloud.h"
#include "spec/container_values.h"

static const CloudType *const cloud_types[] = {&local_cloud, &ssh_cloud, &slurm_cloud, &kubernetes_cloud,
                                               &kubernetes_storageless_cloud};

static void free_site(void *site)
{
    site_free(site);
}

static void free_cloud(void *cloud)
{
    cloud_free(cloud);
}

static void add_sites(Cloud *cloud)
{
    const CloudConfig *config = cloud->config;
    for (char **host = config->hosts; host && *host; host++)
        g_ptr_array_add(cloud->sites, site_new(cloud, *host, *host));
    if (!config->hosts)
        g_ptr_array_add(cloud->sites, site_new(cloud, config->name, config->login_node));
}

Cloud *cloud_new_of_type(const CloudType *type, const CloudConfig *config, Callback room_appeared, void *data)
{
    Cloud *cloud = g_new(Cloud, 1);
    *cloud = (Cloud){
        .type = type,
        .config = config,
        .lifetime = lifetime_new(),
        .sites = g_ptr_array_new_with_free_func(free_site),
        .queue = queue_new(),
        .jobs = g_hash_table_new(NULL, NULL),
        .common = cloud,
        .user_clouds = g_ptr_array_new_with_free_func(free_cloud),
        .room_appeared = room_appeared,
        .data = data,
    };
    return cloud;
}

Cloud *cloud_new(const CloudConfig *config, Callback room_appeared, void *data, GError **error)
{
    for (size_t index = 0; index < G_N_ELEMENTS(cloud_types); index++) {
        const CloudType *type = cloud_types[index];
        if (g_strcmp0(type->name, config->type) != 0 || (type->suits && !type->suits(config)))
            continue;
        Cloud *cloud = cloud_new_of_type(type, config, room_appeared, data);
        add_sites(cloud);
        return cloud;
    }
    error_set(error, ERROR_INVALID, "cloud %s has the unknown type %s", config->name, config->type);
    return NULL;
}

Cloud *cloud_new_beside(Cloud *common, const CloudType *type, const CloudConfig *config,
                        const Identity *identity)
{
    Cloud *cloud = cloud_new_of_type(type, config, common->room_appeared, common->data);
    queue_free(cloud->queue);
    cloud->queue = common->queue;
    cloud->identity = identity;
    cloud->common = common;
    cloud->barred = g_hash_table_new(g_str_hash, g_str_equal);
    add_sites(cloud);
    for (guint index = 0; index < cloud->sites->len; index++) {
        Site *site = cloud->sites->pdata[index];
        site->common = common->sites->pdata[index];
        g_hash_table_add(cloud->barred, (char *)site->name);
    }
    g_ptr_array_add(common->user_clouds, cloud);
    return cloud;
}

void cloud_free(Cloud *cloud)
{
    g_ptr_array_unref(cloud->user_clouds);
    lifetime_end(cloud->lifetime);
    g_ptr_array_unref(cloud->sites);
    if (cloud->type->clear)
        cloud->type->clear(cloud);
    if (cloud->common == cloud)
        queue_free(cloud->queue);
    else
        user_cloud_free_settings(cloud);
    g_clear_pointer(&cloud->barred, g_hash_table_unref);
    g_hash_table_unref(cloud->jobs);
    g_free(cloud);
}

void cloud_note_job(Cloud *cloud, int64_t id, bool is_in_queue)
{
    if (is_in_queue)
        g_hash_table_add(cloud->jobs, GSIZE_TO_POINTER(id));
    else
        g_hash_table_remove(cloud->jobs, GSIZE_TO_POINTER(id));
}

bool cloud_has_jobs(const Cloud *cloud)
{
    return g_hash_table_size(cloud->jobs) > 0;
}

Site *cloud_find_site(const Cloud *cloud, const char *name)
{
    for (guint index = 0; index < cloud->sites->len; index++) {
        Site *site = cloud->sites->pdata[index];
        if (g_strcmp0(site->name, name) == 0)
            return site;
    }
    return NULL;
}

const Cloud *cloud_of_files(const Cloud *cloud)
{
    return cloud->parent ? cloud->parent : cloud;
}

Site *cloud_pool_of(const Cloud *cloud, const Task *task)
{
    return cloud_find_site(cloud_of_files(cloud), task->pool);
}

Site *cloud_site_of(Cloud *cloud, const Job *job, const Task *task)
{
    bool may_have_own = cloud->type->task_site && job_is_active(job) && !job_state_is_final(task->state);
    Site *own = may_have_own ? cloud->type->task_site(cloud, job, task) : NULL;
    return own ? own : cloud_pool_of(cloud, task);
}

Site *cloud_ready_site(const Cloud *cloud)
{
    for (guint index = 0; index < cloud->sites->len; index++) {
        Site *site = cloud->sites->pdata[index];
        if (site->ready)
            return site;
    }
    return cloud->sites->pdata[0];
}

const char *cloud_trouble(const Cloud *cloud)
{
    const char *trouble = NULL;
    for (guint index = 0; index < cloud->sites->len; index++) {
        const Site *site = cloud->sites->pdata[index];
        if (site->ready)
            return NULL;
        trouble = trouble ? trouble : site->trouble;
    }
    return trouble ? trouble : "not connected yet";
}

bool cloud_job_inherits(const Cloud *cloud, const RoleList *roles)
{
    return cloud->type->is_submitters_machine && !role_list_has_image(roles) &&
           !(cloud->framework && job_has_image(cloud->framework));
}

static bool mounts_a_claim(const JobSpec *spec)
{
    for (guint index = 0; spec->mounts && index < spec->mounts->len; index++) {
        if (g_str_has_prefix(((const Mount *)spec->mounts->pdata[index])->source, CLAIM_SOURCE_PREFIX))
            return true;
    }
    return false;
}

bool cloud_check_job(Cloud *cloud, const RoleList *roles, const char *group, GError **error)
{
    /* Only now has the job any image that its cloud gives. */
    if (roles->job->mounts && !role_list_has_image(roles))
        return error_set(
            error, ERROR_INVALID,
            "`mounts` goes with `image`; without one the job sees the host's folders as they are");
    if (!cloud->type->is_container_service && mounts_a_claim(roles->job))
        return error_set(error, ERROR_INVALID, "only Kubernetes has claims; on %s, mount a path",
                         cloud->config->name);
    if (!lasting_check_job(cloud, roles->job, error) || !datasets_check_job(cloud, roles, error))
        return false;
    return !cloud->type->check_job || cloud->type->check_job(cloud, roles, group, error);
}

bool cloud_is_open(const Cloud *cloud)
{
    return !cloud->parent || (cloud->framework && cloud->framework->state == JOB_RUNNING);
}

bool cloud_shows_host_files(const Cloud *cloud)
{
    return cloud_is_open(cloud) && !(cloud->framework && job_has_image(cloud->framework));
}

bool cloud_is_remote(const Cloud *cloud)
{
    cloud = cloud_of_files(cloud);
    const Site *first = cloud->sites->pdata[0];
    return first->destination || cloud->type->is_container_service;
}
