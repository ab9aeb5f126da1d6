#include "server/duty.h"

#include "server/changes.h"
#include "server/hold.h"
#include "server/removal.h"
#include "server/sweep.h"
#include "store/job_table.h"

Duty duty_of(const Job *job)
{
    if (job->is_held)
        return DUTY_HOLD;
    if (!job_state_is_final(job->state))
        return job_is_sweep(job) ? DUTY_SWEEP : job_is_active(job) ? DUTY_ATTEMPT : DUTY_NONE;
    if (job_owes_upload(job))
        return DUTY_UPLOAD;
    if (job->owes_report)
        return DUTY_REPORT;
    if (job_owes_notification(job))
        return DUTY_NOTIFICATION;
    return job->deleting ? DUTY_REMOVAL : DUTY_NONE;
}

void duty_end(LiveJob *live)
{
    g_clear_pointer(&live->action, lifetime_end);
    live->duty = DUTY_NONE;
    live->attempt = NULL;
    live->chore = NULL;
    live->sweep = NULL;
}

/* Attempts */

/* Tries once, and waits for nothing. */
static void remove_from_sites(const LiveJob *live, const char *stored)
{
    JOB_FOREACH_TASK(task, live->job) {
        const Site *site = cloud_pool_of(live->cloud, task);
        if (!site || !task_is_first_in_pool(live->job, task))
            continue;
        g_autofree char *path = task_path(task, g_strdup(stored));
        Buffer request = link_request(LINK_REMOVE, path);
        link_do(site->link, live->jobs->server->lifetime, &request, NULL, NULL);
    }
}

/* A job whose submission was never stored may already have had its plan written. */
void duty_abandon(const LiveJob *live)
{
    if (live->attempt && live->unsaved >= live->job->event_count)
        remove_from_sites(live, live->job->folder);
}

static void take_attempt_event(void *data, const JobEvent *event)
{
    LiveJob *live = data;
    if (live->job->event_count < JOB_TABLE_EVENT_LIMIT || event->type == EVENT_ENDED)
        live_job_post(live, event);
    if (event->type != EVENT_ENDED)
        return;
    jobs_schedule(live->jobs);
    if (duty_of(live->job) == DUTY_REPORT)
        sweep_take_plain_report(live);
}

void duty_begin_attempt(LiveJob *live, Callback caught_up)
{
    live->jobs->catching_up += caught_up != NULL;
    live->duty = DUTY_ATTEMPT;
    live->action = lifetime_new();
    AttemptOwner owner = {take_attempt_event, caught_up, tenancy_needs_site, live};
    live->attempt =
        attempt_begin(live->jobs->server, live->cloud, live->job, live->documents, live->action, owner);
    g_clear_pointer(&live->documents, json_decref);
}

/* A gang's folder keeps cached Python layers in use. Should it stay, it goes when the job is deleted. */
static void end_attempt(LiveJob *live)
{
    duty_end(live);
    if (live->job->size == 1 || live->job->deleting)
        return;
    g_autofree char *folder = job_gang_folder(live->job, live->job->attempt);
    remove_from_sites(live, folder);
}

static void note_caught_up(void *live)
{
    jobs_note_caught_up(((LiveJob *)live)->jobs);
}

/* The other duties */

static void take_event(void *live, const JobEvent *event)
{
    live_job_post(live, event);
}

static void begin_chore(LiveJob *live, const ChoreType *type)
{
    live->chore =
        chore_begin((Chore){type, live->jobs->server, live->job, live->action, take_event, .data = live});
}

static void forget_deleted(void *data, json_t *result G_GNUC_UNUSED, const GError *error)
{
    LiveJob *live = data;
    Jobs *jobs = live->jobs;
    if (error) {
        jobs_start_over(jobs, error);
        return;
    }
    int64_t id = live->job->id;
    g_autoptr(json_t) deletion = g_steal_pointer(&live->deletion);
    changes_note(live->job);
    g_hash_table_remove(jobs->live, &id);
    watches_notify(jobs->watches, id, deletion);
}

static void delete_row(void *data, json_t *deletion)
{
    LiveJob *live = data;
    live->deletion = json_incref(deletion);
    store_write(live->jobs->server->store, live->jobs->era, job_table_delete,
                json_pack("{sI}", "id", (json_int_t)live->job->id), forget_deleted, live);
}

static void begin_duty(LiveJob *live, Duty duty)
{
    Jobs *jobs = live->jobs;
    if (duty == DUTY_ATTEMPT) {
        duty_begin_attempt(live, note_caught_up);
        return;
    }
    live->duty = duty;
    live->action = lifetime_new();
    if (duty == DUTY_HOLD)
        hold_begin(live, live->action);
    else if (duty == DUTY_SWEEP)
        live->sweep = sweep_begin(live, live->action);
    else if (duty == DUTY_UPLOAD)
        begin_chore(live, &upload_chore);
    else if (duty == DUTY_REPORT)
        sweep_take_report(live, live->action);
    else if (duty == DUTY_NOTIFICATION)
        begin_chore(live, &notification_chore);
    else if (job_is_sweep(live->job))
        sweep_removal_begin(jobs->server, live->job, live->action, delete_row, live);
    else
        removal_begin(jobs->server, live->job, live->action, delete_row, live);
}

/* A tenant may have come back to the queue after its framework's end. */
static void advance_framework(LiveJob *tenant)
{
    if (job_state_is_final(tenant->job->state)) {
        LiveJob *framework = tenancy_end(tenant);
        if (framework->tenants.length == 0)
            duty_advance(framework);
    } else if (tenant->job->state == JOB_QUEUED && job_state_is_final(tenant->framework->job->state)) {
        duty_advance(tenant->framework);
    }
}

void duty_advance(LiveJob *live)
{
    const Job *job = live->job;
    if (live->unsaved == 0 && live->allocation)
        tenancy_advance(live);
    if (live->unsaved == 0 && live->attempt && !job_is_active(job))
        end_attempt(live);
    if (live->unsaved == 0 && live->framework)
        advance_framework(live);
    bool has_ended = job_state_is_final(job->state);
    if (live->unsaved > 0 || (has_ended && live->tenants.length > 0))
        return;
    Duty duty = duty_of(job);
    if (duty != DUTY_NONE && !live->action && (live->cloud || duty != DUTY_ATTEMPT))
        begin_duty(live, duty);
    if (live->attempt)
        attempt_advance(live->attempt);
    if (job->owes_report || live->sweep)
        sweep_advance(live->sweep ? live : live_job_find(live->jobs, job->sweep));
    if (has_ended && duty == DUTY_NONE)
        g_hash_table_remove(live->jobs->live, &job->id);
    else if (live->cloud && backlog_takes(job))
        live_job_make_dormant(live);
}
