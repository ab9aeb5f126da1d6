#include "server/accounts/disabling.h"

#include "server/live_job.h"

static GArray *list_unfinished(const Jobs *jobs, int64_t owner)
{
    GArray *ids = g_array_new(false, false, sizeof(int64_t));
    g_autoptr(GPtrArray) awake = jobs_list_awake(jobs, owner, JOB_QUEUED, JOB_STOPPING);
    for (guint index = 0; index < awake->len; index++)
        g_array_append_val(ids, ((const Job *)awake->pdata[index])->id);
    g_autoptr(GPtrArray) dormant = backlog_list(jobs->backlog, owner, SIZE_MAX);
    for (guint index = 0; index < dormant->len; index++)
        g_array_append_val(ids, ((const DormantJob *)dormant->pdata[index])->id);
    return ids;
}

static bool should_stop(const LiveJob *live)
{
    return live && !job_state_is_final(live->job->state) && !live->job->stop_requested && !live->deletion;
}

/* Stopping one job may end or remove others, so each is looked up again. */
void stop_jobs_of(Server *server, const User *user)
{
    Jobs *jobs = server->jobs;
    if (!jobs_check_ready(jobs, NULL))
        return;
    g_autoptr(GArray) ids = list_unfinished(jobs, user->identity.owner);
    for (guint index = 0; index < ids->len; index++) {
        LiveJob *live = live_job_wake(jobs, g_array_index(ids, int64_t, index));
        if (should_stop(live))
            live_job_report(live, EVENT_STOP_REQUESTED,
                            json_pack("{sb ss}", "now", false, "stop_reason", "its user was disabled"));
    }
    jobs_schedule(jobs);
}
