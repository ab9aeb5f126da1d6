#include "cloud/cloud.h"

#include <inttypes.h>

#include "base/home.h"
#include "base/json.h"
#include "cloud/dataset_places.h"
#include "cloud/lasting_folders.h"
#include "cloud/user_cloud.h"
#include "job/diagnosis.h"
#include "spec/container_values.h"
#include "spec/values.h"

enum {
    /* How long a request waits for the other sites once one is ready. */
    STRAGGLER_LIMIT = 1000,
};

static const CloudType *const cloud_types[] = {&local_cloud, &ssh_cloud, &slurm_cloud, &kubernetes_cloud,
                                               &kubernetes_storageless_cloud};

typedef struct Preparation {
    Cloud *cloud;
    Lifetime *lifetime;
    guint unanswered;
    DoneCallback done; /* NULL once called */
    void *data;
} Preparation;

void placement_report(const Placement *placement, JobEventType type, json_t *data)
{
    placement->report(placement->data, &(JobEvent){type, g_get_real_time(), data});
    json_decref(data);
}

typedef struct Abandonment {
    const Placement *placement;
    DoneCallback done;
    void *data;
} Abandonment;

static void finish_abandonment(void *data, Bytes reply, const GError *error)
{
    const Abandonment *abandonment = data;
    if (message_number(reply, REPLY_ABANDONED))
        placement_report(abandonment->placement, EVENT_ENDED, job_ending_new(ENDING_STOPPED, NULL));
    else
        abandonment->done(abandonment->data, error);
}

void placement_stop_unless_claimed(const Placement *placement, Lifetime *lifetime, DoneCallback done,
                                   void *data)
{
    Abandonment *abandonment = lifetime_alloc(lifetime, sizeof(Abandonment));
    *abandonment = (Abandonment){placement, done, data};
    Buffer request = link_request(LINK_ABANDON, placement->task_folder);
    link_ask(placement->site->link, lifetime, &request, finish_abandonment, abandonment);
}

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

/* A task that waits goes back to its files, unless it is to flee from that place or has made way there. */
static Demand demand_of(const Cloud *cloud, const Job *job, const Task *task, bool may_flee)
{
    const Role *role = task->role;
    Demand demand = {.amount = {.millicores = role->millicores, .memory = role->memory}};
    if (job->state == JOB_QUEUED && task->is_suspect && may_flee)
        demand.avoided = task_seat(task);
    else if (job->state == JOB_QUEUED && !cloud->parent && !task->is_displaced)
        demand.pool = task->pool;
    if (cloud->type->runs_on_sites) {
        demand.amount.milligpus = role->milligpus;
        demand.amount.npus = role->npus;
        demand.model = role->device_model;
        demand.devices = (DeviceSet)role->device_ids;
    }
    return demand;
}

static bool have_same_pools(const Demand *one, const Demand *other)
{
    return g_strcmp0(one->pool, other->pool) == 0 && g_strcmp0(one->avoided, other->avoided) == 0;
}

static Need need_of(const Cloud *cloud, const Job *job, bool may_flee)
{
    Demand *demands = g_new(Demand, job->size);
    Need need = {.demands = demands,
                 .resumes = job->files_of != job->id || job->past_attempts > 0,
                 .barred = cloud->barred};
    const Role *role = NULL;
    JOB_FOREACH_TASK(task, job) {
        if (job_state_is_final(task->state))
            continue;
        Demand demand = demand_of(cloud, job, task, may_flee);
        if (!role || task->role != role || !have_same_pools(&demand, &demands[need.demand_count - 1]))
            demands[need.demand_count++] = demand;
        demands[need.demand_count - 1].count++;
        role = task->role;
    }
    return need;
}

Need cloud_need(const Cloud *cloud, const Job *job)
{
    if (!job->suspects)
        return need_of(cloud, job, false);
    g_auto(Need) elsewhere = need_of(cloud, job, true);
    g_autofree char *misfit = queue_explain_misfit(cloud->queue, elsewhere);
    return need_of(cloud, job, !misfit);
}

static json_t *describe_place(const char *pool, const char *base, const char *host)
{
    return json_pack("{so so so}", "pool", json_from_bytes(pool), "base", json_from_bytes(base), "host",
                     json_from_bytes(host));
}

static json_t *place_on_site(const Site *site)
{
    const CloudType *type = site->cloud->type;
    json_t *task = describe_place(site->name, type->is_submitters_machine ? NULL : site_base(site),
                                  type->is_container_service ? site->name : site_fact(site, NODE_HOST));
    if (type->runs_on_sites)
        json_object_set_new(task, "boot_id", json_from_bytes(site_fact(site, NODE_BOOT_ID)));
    return task;
}

static json_t *place_in_task(const Site *node)
{
    json_t *task = describe_place(node->host->pool, node->host->base, node->host->host);
    json_object_set_new(task, "node", json_string(node->name));
    return task;
}

json_t *cloud_place_task(const Cloud *cloud, const Seat *seat)
{
    const Site *site = cloud_find_site(cloud, seat->pool);
    json_t *task = site->host ? place_in_task(site) : place_on_site(site);
    if (seat->devices) {
        json_object_set_new(task, "device_model", json_string(seat->model));
        json_object_set_new(task, "devices", json_integer((json_int_t)seat->devices));
    }
    return task;
}

Buffer site_request_session(Site *site, const Job *job, const Task *task, SessionRole role)
{
    g_autofree char *folder = task_path(task, job_task_folder(job, job->attempt, task->rank));
    Buffer request = link_request(LINK_SESSION, folder);
    message_add_number(&request, REQUEST_ROLE, role);
    if (site->cloud->type->add_detour)
        site->cloud->type->add_detour(
            &(Placement){.site = site, .job = job, .task = task, .task_folder = folder}, &request);
    return request;
}

bool placement_takes_devices(const Placement *placement)
{
    const Role *role = placement->task->role;
    return placement->site->cloud->type->runs_on_sites && (role->milligpus > 0 || role->npus > 0);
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

void cloud_connect_if_needed(Cloud *cloud)
{
    for (guint index = 0; index < cloud->sites->len; index++)
        site_connect_if_needed(cloud->sites->pdata[index]);
    for (guint index = 0; index < cloud->user_clouds->len; index++)
        cloud_connect_if_needed(cloud->user_clouds->pdata[index]);
}

static void finish_preparation(void *data)
{
    Preparation *preparation = data;
    DoneCallback done = preparation->done;
    preparation->done = NULL;
    const char *trouble = cloud_trouble(preparation->cloud);
    g_autoptr(GError) error = NULL;
    if (trouble)
        error_set(&error, ERROR_FAILED, "cloud %s is unreachable: %s", preparation->cloud->config->name,
                  trouble);
    if (done)
        done(preparation->data, error);
}

static void count_answer(void *data, const GError *error)
{
    Preparation *preparation = data;
    if (--preparation->unanswered == 0)
        finish_preparation(preparation);
    else if (!error)
        lifetime_after(preparation->lifetime, STRAGGLER_LIMIT, finish_preparation, preparation);
}

void cloud_prepare(Cloud *cloud, Lifetime *lifetime, DoneCallback done, void *data)
{
    Preparation *preparation = lifetime_alloc(lifetime, sizeof(Preparation));
    *preparation = (Preparation){cloud, lifetime, cloud->sites->len, done, data};
    for (guint index = 0; index < cloud->sites->len; index++)
        site_reach(cloud->sites->pdata[index], lifetime, count_answer, preparation);
}

static void count_first_answer(void *data, const GError *error G_GNUC_UNUSED)
{
    Preparation *preparation = data;
    if (--preparation->unanswered == 0)
        finish_preparation(preparation);
}

void cloud_await_untried(Cloud *cloud, Lifetime *lifetime, DoneCallback done, void *data)
{
    Preparation *preparation = lifetime_alloc(lifetime, sizeof(Preparation));
    *preparation = (Preparation){cloud, lifetime, 1, done, data};
    for (guint index = 0; index < cloud->sites->len; index++) {
        Site *site = cloud->sites->pdata[index];
        if (site->ready || site->trouble)
            continue;
        preparation->unanswered++;
        site_prepare(site, lifetime, count_first_answer, preparation);
    }
    count_first_answer(preparation, NULL);
}

char *cloud_stored_path(const Cloud *cloud, const char *name)
{
    return g_build_filename(cloud->config->root ? cloud->config->root : "", name, NULL);
}

static char *owned_folder(const Cloud *cloud, const char *kind, int64_t owner)
{
    g_autofree char *name = g_strdup_printf("%s/%" PRId64, kind, owner);
    return cloud_stored_path(cloud, name);
}

char *cloud_blob_cache(const Cloud *cloud, int64_t owner)
{
    return owned_folder(cloud, "cache/blobs", owner);
}

char *cloud_python_cache(const Cloud *cloud, int64_t owner)
{
    return owned_folder(cloud, "cache/python", owner);
}

static char *resolve(char *stored, const char *base)
{
    char *path = g_canonicalize_filename(stored, base);
    g_free(stored);
    return path;
}

char *site_path(const Site *site, char *stored)
{
    return resolve(stored, site_base(site));
}

char *task_path(const Task *task, char *stored)
{
    return resolve(stored, task->base ? task->base : home_folder());
}

char *task_user_path(const Task *task, const char *path)
{
    return path_expand_home(path, task->base ? task->base : g_get_home_dir());
}

char *task_blob_folder(const Cloud *cloud, const Job *job, const Task *task)
{
    bool works_in_home = cloud->type->is_submitters_machine && !cloud->config->root;
    return task_path(task, owned_folder(cloud, works_in_home ? "blobs" : "cache/blobs", job->owner));
}
