/* Between a job and its cloud's queue (cloud/cloud.h): what its tasks ask for, and where a seat puts one. */
#include "base/json.h"
#include "cloud/cloud.h"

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
