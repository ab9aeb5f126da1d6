#include "server/reservation.h"

#include "base/text.h"
#include "server/queues/queue_choice.h"
#include "spec/cloud_config.h"

enum {
    TROUBLE_LIMIT = 300, /* characters */
    DEFAULT_MILLICORES = 1000,
};

static json_t *describe_role(const Cloud *cloud, const QueueConfig *queue, const RoleList *roles,
                             const RoleSpec *role, int64_t millicores)
{
    const JobSpec *spec = role->spec;
    const DeviceRequest *devices = job_spec_devices(spec);
    RoleTally rule = role_tally(role);
    g_autofree char *command = roles->job->roles ? job_spec_describe_command(spec) : NULL;
    const struct {
        const char *key;
        json_t *value;
    } members[] = {
        {"name", json_from_bytes(roles->job->roles ? role->name : NULL)},
        {"replicas", json_integer(role->replicas)},
        {"processes", json_integer(role_list_started(roles, role->first_rank))},
        {"command", json_from_bytes(command)},
        {"image", json_from_bytes(spec->image)},
        {"millicores", json_integer(cloud_config_millicores(cloud->config, spec, millicores))},
        {"memory", json_integer(cloud_config_memory(cloud->config, spec))},
        {"milligpus", json_integer(spec->gpu.milli)},
        {"npus", json_integer(device_request_count(&spec->npu))},
        {"device_model", json_from_bytes(queue_device_model(queue, spec))},
        {"device_ids", json_integer((json_int_t)devices->ids)},
        {"service", json_boolean(rule.is_service)},
        {"min_failed", json_integer(rule.min_failed)},
        {"min_succeeded", json_integer(rule.min_succeeded)},
    };
    json_t *description = json_object();
    for (size_t index = 0; index < G_N_ELEMENTS(members); index++) {
        g_autoptr(json_t) value = members[index].value;
        if (!json_is_null(value))
            json_object_set_nocheck(description, members[index].key, value);
    }
    return description;
}

/* Sets the fields' roles, with `millicores` for each task that names none, and returns the job they make. */
static Job *try_roles(const Cloud *cloud, const QueueConfig *queue, const RoleList *roles, int64_t millicores,
                      json_t *fields)
{
    json_t *described = json_array();
    ROLE_FOREACH(role, roles)
        json_array_append_new(described, describe_role(cloud, queue, roles, role, millicores));
    json_object_set_new(fields, "roles", described);
    return job_from_json(fields);
}

/* A job that is tied to a site which cannot be reached waits for it. And what kind of devices a framework has
 * is known only once it is up. */
static bool awaits_a_site(const Cloud *cloud, const Job *job)
{
    JOB_FOREACH_TASK(task, job) {
        bool names_devices = task->role->device_model || task->role->device_ids;
        if ((task->pool && !cloud_pool_of(cloud, task)->ready) || (names_devices && !cloud_is_open(cloud)))
            return true;
    }
    return false;
}

static bool check_pools(const Cloud *cloud, const Job *job, GError **error)
{
    JOB_FOREACH_TASK(task, job) {
        if (task->pool && !cloud_pool_of(cloud, task))
            return error_set(error, ERROR_INVALID,
                             "the job's files are on %s; put it back among the hosts of %s", task->pool,
                             cloud->config->name);
    }
    return true;
}

static char *advise_on_devices(const Cloud *cloud, Need need)
{
    DeviceKind kind = need_total(need).npus > 0 ? DEVICE_NPU : DEVICE_GPU;
    const char *trouble = kind == DEVICE_GPU ? site_gpu_trouble(cloud_ready_site(cloud)) : NULL;
    g_autofree char *shown = trouble ? text_shorten(trouble, TROUBLE_LIMIT) : NULL;
    if (shown)
        return g_strdup_printf(
            "NVIDIA's driver found none (%s), so mend that and run `stoker server restart`", shown);
    return g_strdup_printf("ask for less, or check the server's %s and `%s` under `%s` in the configuration",
                           device_mask_variable(kind), kind == DEVICE_NPU ? "npus" : "gpus",
                           cloud->config->name);
}

static const Site *find_absent_site(const Cloud *cloud)
{
    for (guint index = 0; index < cloud->sites->len; index++) {
        const Site *site = cloud->sites->pdata[index];
        if (site->trouble)
            return site;
    }
    return NULL;
}

bool reservation_check_fit(const Cloud *cloud, const Job *job, GError **error)
{
    g_auto(Need) need = cloud_need(cloud, job);
    g_autofree char *misfit = awaits_a_site(cloud, job) ? NULL : queue_explain_misfit(cloud->queue, need);
    if (!misfit)
        return true;
    if (cloud->framework)
        return error_set(
            error, ERROR_INVALID,
            "the job can never start in its framework: it %s; ask for less, or launch a larger one", misfit);
    const char *name = cloud->config->name;
    const Site *absent = find_absent_site(cloud);
    if (absent)
        return error_set(
            error, ERROR_INVALID,
            "the job cannot start on the hosts of %s that answer: it %s; %s is unreachable (%s), "
            "and `stoker cloud connect %s` tries it again",
            name, misfit, absent->name, absent->trouble, name);
    for (Demand *demand = need.demands; demand < need.demands + need.demand_count; demand++)
        demand->amount.millicores = demand->amount.memory = 0;
    g_autofree char *lack_of_devices = queue_explain_misfit(cloud->queue, need);
    g_autofree char *advice =
        lack_of_devices
            ? advise_on_devices(cloud, need)
            : g_strdup_printf("ask for less, or raise cpus or memory under `%s` in the configuration", name);
    return error_set(error, ERROR_INVALID, "the job can never start on %s: it %s; %s", name, misfit, advice);
}

static bool check_devices(const Cloud *cloud, const RoleList *roles, GError **error)
{
    ROLE_FOREACH(role, roles) {
        const DeviceRequest *devices = job_spec_devices(role->spec);
        if (cloud->type->scheduler && (devices->ids || devices->milli % WHOLE_DEVICE != 0))
            return error_set(error, ERROR_INVALID, "%s hands out whole devices by count; ask for 1 or more",
                             cloud->type->scheduler);
    }
    return true;
}

bool reservation_add_roles(const Cloud *cloud, const QueueConfig *queue, const RoleList *roles,
                           json_t *fields, GError **error)
{
    if (!check_devices(cloud, roles, error))
        return false;
    /* Nobody is refused for cores that they did not ask for: tasks share what there is. */
    int64_t millicores = MIN(DEFAULT_MILLICORES, queue_capacity(cloud->queue).millicores / roles->size);
    for (;; millicores /= 2) {
        g_autoptr(Job) job = try_roles(cloud, queue, roles, millicores, fields);
        if (!check_pools(cloud, job, error))
            return false;
        if (millicores == 0 || job->size == 1)
            return reservation_check_fit(cloud, job, error);
        if (reservation_check_fit(cloud, job, NULL))
            return true;
    }
}
