/* Showing and changing one job. */
#include <inttypes.h>

#include "cloud/probe.h"
#include "server/notebook_limits.h"
#include "server/outlying.h"
#include "server/queues/queue_choice.h"
#include "server/routes.h"
#include "server/view.h"
#include "store/job_table.h"

static void reply_with_job(Call *call)
{
    json_t *view = view_job_with_spec(call->server, call->job, call->spec);
    if (call_flag(call, "estimate"))
        json_object_set_new(view, "estimated_start",
                            view_time(jobs_estimate_start(call->server->jobs, call->job->id)));
    call_reply(call, 200, view);
}

/* What a job's site must do takes as long as that is away, which is too long to keep a person waiting. */
static void give_up_without_site(Call *call, Callback give_up)
{
    const Job *job = jobs_latest(call->server->jobs, call->job);
    outlying_await_trouble(call->server->jobs, job, call->lifetime, give_up, call);
    JOB_FOREACH_TASK(task, job) {
        if (!task_is_first_in_pool(job, task))
            continue;
        Site *site = server_site_of(call->server, job, task);
        if (site)
            site_await_trouble(site, call->lifetime, give_up, call);
        else if (job_is_active(job))
            lifetime_after(call->lifetime, 0, give_up, call);
    }
}

static void reply_as_it_is(void *call)
{
    reply_with_job(call);
}

static void await_end(Call *call);

static void look_again(void *data, json_t *deletion)
{
    Call *call = data;
    if (deletion)
        call_refuse(call, ERROR_NOT_FOUND, "job %" PRId64 " was deleted", call->job->id);
    else
        call_refresh_job(call, await_end);
}

static void await_end(Call *call)
{
    const Job *job = call->job;
    bool has_ended = job_state_is_final(job->state) && !(call_flag(call, "uploaded") && job_owes_upload(job));
    if (has_ended || (job->state == JOB_RUNNING && call_flag(call, "until_running")))
        reply_with_job(call);
    else
        jobs_watch(call->server->jobs, call->job->id, call->lifetime, look_again, call);
}

void route_show(Call *call)
{
    if (!call_flag(call, "wait")) {
        reply_with_job(call);
        return;
    }
    if (call_flag(call, "while_reachable") && !job_state_is_final(call->job->state))
        give_up_without_site(call, reply_as_it_is);
    await_end(call);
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
    if (!changes || !notebook_check_changes(call->server, job, changes, &error) ||
        !queue_choice_check_update(call, job, changes, &error)) {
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

static void reply_deferred(void *data)
{
    Call *call = data;
    g_autofree char *reason = jobs_explain_wait(call->server->jobs, call->job->id);
    call_reply(call, 200,
               json_pack("{sI so s[] sb so}", "id", (json_int_t)call->job->id, "name",
                         json_from_bytes(call->job->name), "kept", "shared", false, "deferred",
                         json_from_bytes(reason ? reason : "its cloud is unreachable")));
}

static void keep_waiting(Call *call)
{
    give_up_without_site(call, reply_deferred);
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
    call_await_commit(call, call->job->id, keep_waiting);
}
