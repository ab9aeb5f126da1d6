#include "server/accounts/disabling.h"

#include "server/live_job.h"

static bool should_stop(const LiveJob *live, const User *user)
{
    return live && live->job->owner == user->identity.owner && !job_state_is_final(live->job->state) &&
           !live->job->stop_requested && !live->deletion;
}

/* Stopping one job may end or remove others, so each is looked up again. */
void stop_jobs_of(Server *server, const User *user)
{
    Jobs *jobs = server->jobs;
    if (!jobs_check_ready(jobs, NULL))
        return;
    g_autoptr(GPtrArray) dormant = backlog_list(jobs->backlog, user->identity.owner, SIZE_MAX);
    for (guint index = 0; index < dormant->len; index++)
        (void)live_job_wake(jobs, ((const DormantJob *)dormant->pdata[index])->id);
    g_autoptr(GArray) ids = g_array_new(false, false, sizeof(int64_t));
    GHashTableIter iterator;
    g_hash_table_iter_init(&iterator, jobs->live);
    for (void *id = NULL; g_hash_table_iter_next(&iterator, &id, NULL);)
        g_array_append_vals(ids, id, 1);
    for (guint index = 0; index < ids->len; index++) {
        LiveJob *live = live_job_find(jobs, g_array_index(ids, int64_t, index));
        if (should_stop(live, user))
            live_job_report(live, EVENT_STOP_REQUESTED,
                            json_pack("{sb ss}", "now", false, "stop_reason", "its user was disabled"));
    }
    jobs_schedule(jobs);
}
