#include "server/jobs.h"

#include "cloud/framework/allocation.h"
#include "server/attempt.h"
#include "server/changes.h"
#include "server/hold.h"
#include "server/job_index.h"
#include "server/live_job.h"
#include "server/queues/sharing.h"
#include "server/recovery.h"
#include "server/removal.h"
#include "server/saving.h"
#include "server/sweep.h"
#include "store/job_table.h"

enum {
    RETRY_DELAY = 1000,
    CATCH_UP_LIMIT = 1000,
};

static void load(void *data);
static Duty duty_of(const Job *job);

static void end_action(LiveJob *live)
{
    g_clear_pointer(&live->action, lifetime_end);
    live->duty = DUTY_NONE;
    live->attempt = NULL;
    live->chore = NULL;
    live->sweep = NULL;
}

static void take_from_queue(const LiveJob *live)
{
    queue_remove(live->cloud->queue, live->job->id);
    cloud_note_job(live->cloud, live->job->id, false);
}

static void leave_cloud(void *id G_GNUC_UNUSED, void *data, void *unused G_GNUC_UNUSED)
{
    LiveJob *live = data;
    end_action(live);
    if (live->cloud)
        take_from_queue(live);
    live->cloud = NULL;
}

static void live_job_free(void *data)
{
    LiveJob *live = data;
    leave_cloud(NULL, live, NULL);
    if (live->allocation) {
        g_queue_remove(&live->jobs->frameworks, live);
        allocation_let_go(live->allocation);
    }
    g_queue_clear(&live->tenants);
    g_queue_clear(&live->trials);
    g_clear_pointer(&live->saving, saving_free);
    json_decref(live->documents);
    json_decref(live->deletion);
    job_free(live->job);
    g_free(live);
}

static LiveJob *adopt(Jobs *jobs, Job *job, const char *cloud)
{
    LiveJob *live = g_new(LiveJob, 1);
    *live = (LiveJob){
        .jobs = jobs, .job = job, .cloud = server_find_cloud(jobs->server, job->owner, cloud, NULL)};
    g_hash_table_insert(jobs->live, &job->id, live);
    return live;
}

/* Tenants go before their frameworks can. */
static void forget_all(Jobs *jobs)
{
    g_hash_table_foreach(jobs->live, leave_cloud, NULL);
    backlog_free(jobs->backlog);
    jobs->backlog = backlog_new();
    g_hash_table_remove_all(jobs->live);
}

/* Ties a job that is new, or was just read, to its framework and its sweep. */
static void join_others(LiveJob *live)
{
    if (live->job->owes_report)
        g_queue_push_tail(&live_job_find(live->jobs, live->job->sweep)->trials,
                          GSIZE_TO_POINTER(live->job->id));
    tenancy_begin(live, live_job_find(live->jobs, live->job->framework));
    if (live->allocation)
        g_queue_push_tail(&live->jobs->frameworks, live);
}

/* Brings what is derived from the job's state, its hold on a name and its place in a queue, into line. */
static void reflect(LiveJob *live)
{
    const Job *job = live->job;
    bool unfinished = !job_state_is_final(job->state);
    if (live->holds_name != unfinished)
        job_index_count_name(live->jobs->index, job->owner, job->name, unfinished ? 1 : -1);
    live->holds_name = unfinished;
    if (job->sweep)
        sweep_count_trial(live);
    if (!live->cloud)
        return;
    if (unfinished && !job->is_held && !job_is_sweep(job))
        scheduling_put(live);
    else
        take_from_queue(live);
}

void live_job_restore(Jobs *jobs, Job *job)
{
    LiveJob *live = adopt(jobs, job, job->cloud);
    join_others(live);
    reflect(live);
}

/* Frees the LiveJob. */
static void make_dormant(LiveJob *live)
{
    g_autoptr(json_t) stored = job_to_json(live->job, NULL);
    g_autofree char *text = json_to_text(stored);
    backlog_add(live->jobs->backlog, live->job, g_steal_pointer(&live->cloud), text);
    g_hash_table_remove(live->jobs->live, &live->job->id);
}

LiveJob *live_job_wake(Jobs *jobs, int64_t id)
{
    const DormantJob *dormant = backlog_find(jobs->backlog, id);
    if (!dormant)
        return live_job_find(jobs, id);
    Job *job = dormant_job_read(dormant);
    backlog_remove(jobs->backlog, dormant);
    LiveJob *live = adopt(jobs, job, job->cloud);
    live->holds_name = true;
    return live;
}

static void finish_start_up(Jobs *jobs, const GError *error)
{
    DoneCallback loaded = jobs->loaded;
    jobs->loaded = NULL;
    if (loaded)
        loaded(jobs->loaded_data, error);
}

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
static void remove_unborn_folder(void *id G_GNUC_UNUSED, void *data, void *unused G_GNUC_UNUSED)
{
    const LiveJob *live = data;
    if (live->attempt && live->unsaved >= live->job->event_count)
        remove_from_sites(live, live->job->folder);
}

static void start_over(Jobs *jobs, const GError *error)
{
    g_printerr("stoker: %s\n", error->message);
    jobs->ready = false;
    finish_start_up(jobs, NULL);
    g_hash_table_foreach(jobs->live, remove_unborn_folder, NULL);
    load(jobs);
}

/* The write may have been no job's, and yet no later one works until the store is resumed. */
static void note_failed_write(void *data, const GError *error)
{
    Jobs *jobs = data;
    if (jobs->ready)
        start_over(jobs, error);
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

static void take_event(void *live, const JobEvent *event)
{
    live_job_post(live, event);
}

static void stop_catching_up(void *jobs)
{
    finish_start_up(jobs, NULL);
}

static void note_caught_up(void *data)
{
    Jobs *jobs = ((LiveJob *)data)->jobs;
    if (--jobs->catching_up == 0)
        finish_start_up(jobs, NULL);
}

static void forget_deleted(void *data, json_t *result G_GNUC_UNUSED, const GError *error)
{
    LiveJob *live = data;
    Jobs *jobs = live->jobs;
    if (error) {
        start_over(jobs, error);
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

void live_job_begin_attempt(LiveJob *live, Callback caught_up)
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
    end_action(live);
    if (live->job->size == 1 || live->job->deleting)
        return;
    g_autofree char *folder = job_gang_folder(live->job, live->job->attempt);
    remove_from_sites(live, folder);
}

static Duty duty_of(const Job *job)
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

static void begin_chore(LiveJob *live, const ChoreType *type)
{
    live->chore =
        chore_begin((Chore){type, live->jobs->server, live->job, live->action, take_event, .data = live});
}

static void begin_duty(LiveJob *live, Duty duty)
{
    Jobs *jobs = live->jobs;
    if (duty == DUTY_ATTEMPT) {
        live_job_begin_attempt(live, note_caught_up);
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

static void advance(LiveJob *live);

/* A tenant may have come back to the queue after its framework's end. */
static void advance_framework(LiveJob *tenant)
{
    if (job_state_is_final(tenant->job->state)) {
        LiveJob *framework = tenancy_end(tenant);
        if (framework->tenants.length == 0)
            advance(framework);
    } else if (tenant->job->state == JOB_QUEUED && job_state_is_final(tenant->framework->job->state)) {
        advance(tenant->framework);
    }
}

/* Does what the job's state calls for. Safe to repeat, so recovery is nothing but a call of this. */
static void advance(LiveJob *live)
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
        make_dormant(live);
}

static void note_saved(void *data, json_t *count, const GError *error)
{
    LiveJob *live = data;
    Jobs *jobs = live->jobs;
    if (error) {
        start_over(jobs, error);
        return;
    }
    int64_t id = live->job->id;
    live->unsaved -= (unsigned)json_integer_value(count);
    changes_note(live->job);
    advance(live);
    watches_notify(jobs->watches, id, NULL);
}

void live_job_post(LiveJob *live, const JobEvent *event)
{
    Job *job = live->job;
    bool owed_upload = job_owes_upload(job);
    sharing_note_event(live->jobs->server->sharing, job, event);
    g_autofree char *sentence = job_apply(job, event);
    if (event->type == EVENT_SUBMITTED)
        join_others(live);
    /* An attempt is ended only once its last event is on disk. */
    if (!live->attempt && (live->duty != duty_of(job) || event->type == EVENT_UPLOAD_REQUESTED))
        end_action(live);
    /* An attempt's end passes judgement on all its tasks. */
    const Task *changed = job_is_active(job) ? job_event_task(job, event) : NULL;
    /* A task's progress is nothing to the queue. */
    if (!changed || event->type == EVENT_ENDED || json_object_get(event->data, "devices"))
        reflect(live);
    bool brings_documents = event->type == EVENT_SUBMITTED || event->type == EVENT_UPLOAD_REQUESTED;
    bool drops_upload = owed_upload && !job_owes_upload(job);
    g_autoptr(json_t) documents = brings_documents ? json_incref(live->documents)
                                  : drops_upload   ? json_pack("{sn}", "upload")
                                                   : NULL;
    saving_add(live, event, sentence, changed, documents, note_saved);
}

void live_job_report(LiveJob *live, JobEventType type, json_t *data)
{
    live_job_post(live, &(JobEvent){type, g_get_real_time(), data});
    json_decref(data);
}

static void take_up_all(void *data)
{
    Jobs *jobs = data;
    g_autoptr(GList) all = g_hash_table_get_values(jobs->live);
    for (const GList *item = all; item; item = item->next)
        advance(item->data);
    for (guint index = 0; index < jobs->server->clouds->len; index++)
        cloud_connect_if_needed(jobs->server->clouds->pdata[index]);
    jobs_schedule(jobs);
}

static void take_loaded(void *data, const GError *error)
{
    Jobs *jobs = data;
    jobs->catching_up = 0;
    jobs->ready = !error;
    if (jobs->ready)
        store_resume(jobs->server->store);
    if (!jobs->loaded) {
        /* What made a commit fail, such as a full disk, is likely to last a while. */
        lifetime_after(jobs->era, RETRY_DELAY, jobs->ready ? take_up_all : load, jobs);
        return;
    }
    if (jobs->ready)
        take_up_all(jobs);
    if (jobs->catching_up > 0)
        lifetime_after(jobs->era, CATCH_UP_LIMIT, stop_catching_up, jobs);
    else
        finish_start_up(jobs, error);
}

static void load(void *data)
{
    Jobs *jobs = data;
    forget_all(jobs);
    lifetime_end(jobs->era);
    jobs->era = lifetime_new();
    recovery_begin(jobs, take_loaded, jobs);
}

Jobs *jobs_new(Server *server, DoneCallback loaded, void *data)
{
    Jobs *jobs = g_new(Jobs, 1);
    *jobs = (Jobs){
        .server = server,
        .watches = watches_new(),
        .loaded = loaded,
        .loaded_data = data,
        .era = lifetime_new(),
        .live = g_hash_table_new_full(g_int64_hash, g_int64_equal, NULL, live_job_free),
        .backlog = backlog_new(),
    };
    store_on_failure(server->store, note_failed_write, jobs);
    load(jobs);
    return jobs;
}

void jobs_free(Jobs *jobs)
{
    forget_all(jobs);
    g_hash_table_unref(jobs->live);
    backlog_free(jobs->backlog);
    lifetime_end(jobs->era);
    g_clear_pointer(&jobs->index, job_index_free);
    watches_free(jobs->watches);
    g_free(jobs);
}

void jobs_submit(Jobs *jobs, int64_t owner, json_t *fields, json_t *documents)
{
    LiveJob *live = adopt(jobs, job_new(++jobs->last_id, owner), json_get_text(fields, "cloud"));
    const char *key = json_get_text(documents, "request_key");
    if (key)
        job_index_add_key(jobs->index, owner, key, live->job->id);
    live->documents = documents;
    live_job_report(live, EVENT_SUBMITTED, fields);
    jobs_schedule(jobs);
    /* Few trials wait, and none for long, so reading these back is not worth the memory that it saves. */
    if (!live->job->sweep)
        g_clear_pointer(&live->documents, json_decref);
}

static LiveJob *revive(Jobs *jobs, const Job *stored)
{
    LiveJob *live = live_job_wake(jobs, stored->id);
    if (live)
        return live;
    g_autoptr(json_t) copy = job_to_json(stored, NULL);
    return adopt(jobs, job_from_json(copy), stored->cloud);
}

void jobs_post(Jobs *jobs, const Job *stored, JobEventType type, json_t *data)
{
    LiveJob *live = revive(jobs, stored);
    /* Its row is on the way out, and an event would outlive it. */
    if (!live->deletion)
        live_job_post(live, &(JobEvent){type, g_get_real_time(), data});
    json_decref(data);
    jobs_schedule(jobs);
}

void jobs_request_upload(Jobs *jobs, const Job *stored, const char *address, json_t *variables)
{
    LiveJob *live = revive(jobs, stored);
    json_decref(live->documents);
    live->documents = json_pack("{s{sO*}}", "upload", "variables", variables);
    live_job_report(live, EVENT_UPLOAD_REQUESTED, json_pack("{so}", "outputs", json_from_bytes(address)));
    g_clear_pointer(&live->documents, json_decref);
}

void jobs_watch(Jobs *jobs, int64_t id, Lifetime *lifetime, JobWatcher watcher, void *data)
{
    watches_add(jobs->watches, id, lifetime, watcher, data);
}
