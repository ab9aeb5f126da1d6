/* Showing and changing one job. */
#include <inttypes.h>

#include "server/routes.h"
#include "server/view.h"
#include "store/job_table.h"

static void reply_with_job(Call *call)
{
    call_reply(call, 200, view_job_with_spec(call->server, call->job, call->spec));
}

static void look_again(void *data, json_t *deletion)
{
    Call *call = data;
    if (deletion)
        call_refuse(call, ERROR_NOT_FOUND, "job %" PRId64 " was deleted", call->job->id);
    else
        call_refresh_job(call, route_show);
}

void route_show(Call *call)
{
    if (call_flag(call, "wait") && !job_state_is_final(call->job->state))
        jobs_watch(call->server->jobs, call->job->id, call->lifetime, look_again, call);
    else
        reply_with_job(call);
}

/* The job with its unsaved events, or NULL after answering that it cannot be changed just now. */
static const Job *job_to_change(Call *call)
{
    g_autoptr(GError) error = NULL;
    if (jobs_check_ready(call->server->jobs, &error))
        return jobs_latest(call->server->jobs, call->job);
    call_fail(call, error);
    return NULL;
}

static json_t *read_changes(json_t *body, GError **error)
{
    bool has_timeout = json_object_get(body, "timeout") != NULL;
    bool has_priority = json_object_get(body, "priority") != NULL;
    size_t known = (size_t)has_timeout + has_priority;
    if (known == 0 || known != json_object_size(body)) {
        error_set(error, ERROR_INVALID, "give a timeout, a priority or both; nothing else can be changed");
        return NULL;
    }
    g_autoptr(JobSpec) spec = job_spec_new();
    if (!job_spec_read_json(spec, body, "update", error))
        return NULL;
    json_t *changes = json_object();
    if (has_timeout)
        json_object_set_new(changes, "timeout", json_integer(MAX(spec->timeout, 0)));
    if (has_priority)
        json_object_set_new(changes, "priority", json_integer(spec->priority));
    return changes;
}

void route_update(Call *call)
{
    const Job *job = job_to_change(call);
    if (!job)
        return;
    g_autoptr(GError) error = NULL;
    g_autoptr(json_t) changes = read_changes(call->body, &error);
    if (!changes) {
        call_fail(call, error);
    } else if (job->state >= JOB_STOPPING) {
        call_refuse(call, ERROR_CONFLICT, "job %" PRId64 " is already %s; `stoker resubmit` runs it again",
                    job->id, job_state_name(job->state));
    } else if (job->event_count >= JOB_TABLE_EVENT_LIMIT) {
        call_refuse(call, ERROR_CONFLICT, "job %" PRId64 " has reached the limit of %d events", job->id,
                    JOB_TABLE_EVENT_LIMIT);
    } else {
        jobs_post(call->server->jobs, call->job, EVENT_UPDATED, g_steal_pointer(&changes));
        call_await_commit(call, call->job->id, reply_with_job);
    }
}

void route_stop(Call *call)
{
    const Job *job = job_to_change(call);
    if (!job)
        return;
    bool now = call_flag(call, "now");
    bool is_news = now ? !job->kill_requested : !job->stop_requested;
    if (is_news && !job_state_is_final(job->state))
        jobs_post(call->server->jobs, call->job, EVENT_STOP_REQUESTED, json_pack("{sb}", "now", now));
    call_await_commit(call, call->job->id, reply_with_job);
}

static void await_deletion(void *data, json_t *deletion)
{
    Call *call = data;
    if (deletion)
        call_reply(call, 200, json_incref(deletion));
    else
        jobs_watch(call->server->jobs, call->job->id, call->lifetime, await_deletion, call);
}

static void keep_waiting(Call *call G_GNUC_UNUSED)
{
}

void route_delete(Call *call)
{
    const Job *job = job_to_change(call);
    if (!job)
        return;
    bool outputs = call_flag(call, "outputs");
    if (outputs ? !job->delete_outputs : !job->deleting)
        jobs_post(call->server->jobs, call->job, EVENT_DELETE_REQUESTED,
                  json_pack("{sb}", "outputs", outputs));
    await_deletion(call, NULL);
    /* Only to hear if the request itself cannot be stored. */
    call_await_commit(call, call->job->id, keep_waiting);
}
