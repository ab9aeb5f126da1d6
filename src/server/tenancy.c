/* What ties a framework and the jobs in it to one another. */

#include "base/json.h"
#include "cloud/framework/allocation.h"
#include "job/diagnosis.h"
#include "server/live_job.h"
#include "server/reservation.h"

void tenancy_begin(LiveJob *live, LiveJob *framework)
{
    if (live->job->type && live->cloud)
        live->allocation = allocation_new(live->cloud, live->job);
    if (!framework || !framework->allocation || job_state_is_final(live->job->state))
        return;
    live->framework = framework;
    live->cloud = framework->allocation;
    g_queue_push_tail(&framework->tenants, live);
    live->tenancy = framework->tenants.tail;
}

LiveJob *tenancy_end(LiveJob *tenant)
{
    LiveJob *framework = g_steal_pointer(&tenant->framework);
    g_queue_delete_link(&framework->tenants, g_steal_pointer(&tenant->tenancy));
    tenant->cloud = framework->cloud;
    return framework;
}

static void see_off(void *data, void *ending)
{
    LiveJob *tenant = data;
    if (tenant->job->state == JOB_QUEUED)
        live_job_post(tenant, &(JobEvent){EVENT_GIVEN_UP, g_get_real_time(), ending});
    else if (job_is_sweep(tenant->job) && tenant->job->state == JOB_RUNNING)
        live_job_report(tenant, EVENT_STOP_REQUESTED,
                        json_pack("{ss}", "stop_reason", "its framework has ended"));
    else if (tenant->attempt)
        attempt_hurry(tenant->attempt);
}

void tenancy_advance(LiveJob *framework)
{
    const Job *job = framework->job;
    allocation_advance(framework->allocation);
    if (job_state_is_final(job->state)) {
        g_autoptr(json_t) ending = allocation_ending(framework->allocation);
        g_queue_foreach(&framework->tenants, see_off, ending);
    } else if (job->is_paired && framework->tenants.length == 0 && job->state < JOB_STOPPING) {
        live_job_report(framework, EVENT_STOP_REQUESTED, json_object());
    }
}

/* The pool of a node that cannot be reached is empty meanwhile. */
static bool is_fully_known(const Cloud *allocation)
{
    for (guint index = 0; index < allocation->sites->len; index++) {
        if (!((const Site *)allocation->sites->pdata[index])->ready)
            return false;
    }
    return true;
}

/* New tenants are at the end. A sweep waits in no queue, and its trials fail one by one. */
void tenancy_refuse_misfits(LiveJob *framework)
{
    if (!is_fully_known(framework->allocation))
        return;
    for (const GList *item = framework->tenants.tail; item; item = item->prev) {
        LiveJob *tenant = item->data;
        const Job *job = tenant->job;
        g_autoptr(GError) error = NULL;
        if (job->id <= framework->last_measured)
            break;
        if (job->state == JOB_QUEUED && !job_is_sweep(job) &&
            !reservation_check_fit(framework->allocation, job, &error))
            live_job_report(tenant, EVENT_GIVEN_UP, job_ending_new(ENDING_START_FAILED, error->message));
    }
    framework->last_measured = framework->jobs->last_id;
}

bool tenancy_needs_site(void *data, const Task *task)
{
    const LiveJob *framework = data;
    const Site *node = framework->allocation ? allocation_end_node(framework->allocation, task) : NULL;
    for (const GList *item = framework->tenants.head; node && item; item = item->next) {
        const LiveJob *tenant = item->data;
        if (tenant->attempt && attempt_has_files_at(tenant->attempt, node->name))
            return true;
    }
    return false;
}
