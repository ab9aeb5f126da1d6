#include "server/live_job.h"

#include "cloud/framework/allocation.h"
#include "server/changes.h"
#include "server/duty.h"
#include "server/queues/sharing.h"
#include "server/saving.h"
#include "server/sweep.h"

static void take_from_queue(const LiveJob *live)
{
    queue_remove(live->cloud->queue, live->job->id);
    cloud_note_job(live->cloud, live->job->id, false);
}

void live_job_leave_cloud(LiveJob *live)
{
    duty_end(live);
    if (live->cloud)
        take_from_queue(live);
    live->cloud = NULL;
}

void live_job_free(void *data)
{
    LiveJob *live = data;
    live_job_leave_cloud(live);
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

LiveJob *live_job_new(Jobs *jobs, Job *job, const char *cloud)
{
    LiveJob *live = g_new(LiveJob, 1);
    *live = (LiveJob){
        .jobs = jobs, .job = job, .cloud = server_find_cloud(jobs->server, job->owner, cloud, NULL)};
    g_hash_table_insert(jobs->live, &job->id, live);
    return live;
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
    LiveJob *live = live_job_new(jobs, job, job->cloud);
    join_others(live);
    reflect(live);
}

void live_job_make_dormant(LiveJob *live)
{
    g_autoptr(json_t) stored = job_to_json(live->job, NULL);
    g_autofree char *text = json_to_text(stored);
    backlog_add(live->jobs->backlog, live->job, g_steal_pointer(&live->cloud), text);
    g_hash_table_remove(live->jobs->live, &live->job->id);
}

LiveJob *live_job_find(const Jobs *jobs, int64_t id)
{
    return g_hash_table_lookup(jobs->live, &id);
}

LiveJob *live_job_wake(Jobs *jobs, int64_t id)
{
    const DormantJob *dormant = backlog_find(jobs->backlog, id);
    if (!dormant)
        return live_job_find(jobs, id);
    Job *job = dormant_job_read(dormant);
    backlog_remove(jobs->backlog, dormant);
    LiveJob *live = live_job_new(jobs, job, job->cloud);
    live->holds_name = true;
    return live;
}

static void note_saved(void *data, json_t *count, const GError *error)
{
    LiveJob *live = data;
    Jobs *jobs = live->jobs;
    if (error) {
        jobs_start_over(jobs, error);
        return;
    }
    int64_t id = live->job->id;
    live->unsaved -= (unsigned)json_integer_value(count);
    changes_note(live->job);
    duty_advance(live);
    watches_notify(jobs->watches, id, NULL);
}

void live_job_post(LiveJob *live, const JobEvent *event)
{
    Job *job = live->job;
    bool owed_upload = job_owes_upload(job);
    bool was_stopping = job->state == JOB_STOPPING;
    sharing_note_event(live->jobs->server->sharing, job, event);
    g_autofree char *sentence = job_apply(job, event);
    if (event->type == EVENT_SUBMITTED)
        join_others(live);
    /* An attempt is ended only once its last event is on disk. */
    if (!live->attempt && (live->duty != duty_of(job) || event->type == EVENT_UPLOAD_REQUESTED))
        duty_end(live);
    /* An attempt's end passes judgement on all its tasks. */
    const Task *changed = job_is_active(job) ? job_event_task(job, event) : NULL;
    /* A task's progress is nothing to the queue, unless it moves to other devices or is about to let go. */
    if (!changed || event->type == EVENT_ENDED || json_object_get(event->data, "devices") ||
        (job->state == JOB_STOPPING && !was_stopping))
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
