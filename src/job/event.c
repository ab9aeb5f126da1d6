#include "job/event.h"

#include <inttypes.h>

#include "base/units.h"
#include "job/diagnosis.h"
#include "job/retry.h"
#include "job/tally.h"
#include "job/verdict.h"

enum {
    NAMED_HOST_LIMIT = 8,
};

typedef char *(*ApplyFunction)(Job *job, const JobEvent *event);

static void replace_text(char **place, const char *text)
{
    char *copy = g_strdup(text);
    g_free(*place);
    *place = copy;
}

/* A stop may be requested before the news of an earlier phase arrives, so states only move forward. */
static void enter(Job *job, JobState state, const char *message)
{
    if (state < job->state)
        return;
    job->state = state;
    replace_text(&job->message, message);
}

/* The state of the task that is furthest behind; a final one if all have ended. */
static JobState slowest_state(const Job *job)
{
    JobState state = JOB_STOPPED;
    JOB_FOREACH_TASK(task, job)
        state = MIN(state, task->state);
    return state;
}

/* A job is preparing as soon as one task is, but running or stopping only once all are. */
static void enter_with_task(Job *job, const JobEvent *event, JobState state, const char *message)
{
    Task *task = job_event_task(job, event);
    if (state < task->state || job_state_is_final(task->state))
        return;
    task->state = state;
    replace_text(&task->message, message);
    if (state == JOB_PREPARING || slowest_state(job) >= state)
        enter(job, state, message);
    else if (slowest_state(job) == JOB_RUNNING)
        enter(job, JOB_RUNNING, NULL);
}

/* Takes over the text. */
static char *about_task(const Job *job, const JobEvent *event, char *text)
{
    g_autofree char *plain = text;
    return plain ? task_say(job, job_event_task(job, event), plain) : NULL;
}

static void await_earlier_jobs(Job *job)
{
    g_autoptr(GString) text = g_string_new(NULL);
    for (size_t index = 0; index < json_array_size(job->after); index++) {
        g_autofree char *id = json_to_text(json_array_get(job->after, index));
        if (!json_object_get(job->inputs, id))
            g_string_append_printf(text, "%s job %s", text->len ? " and" : "waiting for", id);
    }
    replace_text(&job->message, text->len ? g_string_append(text, " to succeed")->str : NULL);
}

static char *apply_submitted(Job *job, const JobEvent *event)
{
    job_assign(job, event->data);
    job->submitted_at = event->time;
    job->upload_state = job->outputs ? UPLOAD_PENDING : UPLOAD_NONE;
    job->is_held = job->after != NULL;
    job->owes_report = job->sweep != 0;
    await_earlier_jobs(job);
    if (job->sweep)
        return g_strdup_printf("made as trial %" PRId64 " of sweep %" PRId64 ": %s", job->trial, job->sweep,
                               job->command);
    if (job->framework)
        return g_strdup_printf("submitted to framework %" PRId64 ": %s", job->framework, job->command);
    if (job->queue)
        return g_strdup_printf("submitted to queue %s: %s", job->queue, job->command);
    return g_strdup_printf("submitted to %s: %s", job->cloud, job->command);
}

static char *describe_hosts(const Job *job)
{
    GString *hosts = g_string_new(NULL);
    int count = 0;
    JOB_FOREACH_TASK(task, job) {
        if (task_is_first_in_pool(job, task) && count++ < NAMED_HOST_LIMIT)
            g_string_append_printf(hosts, "%s%s", count > 1 ? ", " : "", task->host);
    }
    if (count > NAMED_HOST_LIMIT)
        g_string_append_printf(hosts, " and %d more", count - NAMED_HOST_LIMIT);
    return g_string_free(hosts, FALSE);
}

static char *apply_dispatched(Job *job, const JobEvent *event)
{
    job_assign(job, event->data);
    for (int64_t rank = 0; rank < job->size; rank++) {
        job->tasks[rank].state = JOB_PENDING;
        job->tasks[rank].record_offset = 0;
    }
    job->dispatched_at = event->time;
    g_clear_pointer(&job->scheduler_id, g_free);
    enter(job, JOB_PENDING, NULL);
    g_autofree char *hosts = describe_hosts(job);
    return g_strdup_printf("attempt %" PRId64 " was placed on %s", job->attempt, hosts);
}

/* A process in a container has no id that means anything outside it. */
static char *describe_start(const char *what, const JobEvent *event)
{
    int64_t pid = json_get_number(event->data, "pid");
    return pid ? g_strdup_printf("%s started (pid %" PRId64 ")", what, pid)
               : g_strdup_printf("%s started", what);
}

static char *apply_waiting(Job *job, const JobEvent *event)
{
    job_assign(job, event->data);
    job_event_task(job, event)->has_early_log |= json_get_flag(event->data, "has_early_log");
    const char *text = json_get_text(event->data, "text");
    enter(job, JOB_PENDING, text);
    return g_strdup(text);
}

static char *apply_claimed(Job *job, const JobEvent *event)
{
    Task *task = job_event_task(job, event);
    task->started_at = event->time;
    job->started_at = job->started_at ? MIN(job->started_at, event->time) : event->time;
    if (json_object_get(event->data, "host")) {
        g_free(task->host);
        task->host = json_get_bytes(event->data, "host");
    }
    enter_with_task(job, event, JOB_PREPARING, NULL);
    return about_task(job, event, describe_start("the runner", event));
}

static char *apply_step(Job *job, const JobEvent *event)
{
    const char *title = json_get_text(event->data, "text");
    Task *task = job_event_task(job, event);
    /* A runner takes other devices than the queue chose if those are in use. */
    if (task && json_object_get(event->data, "devices"))
        task->devices = json_get_number(event->data, "devices");
    if (task && json_object_get(event->data, "time_off"))
        task->time_off = json_get_number(event->data, "time_off");
    enter_with_task(job, event, JOB_PREPARING, title);
    return about_task(job, event, g_strdup(title));
}

static char *apply_running(Job *job, const JobEvent *event)
{
    job_event_task(job, event)->has_run = true;
    enter_with_task(job, event, JOB_RUNNING, NULL);
    g_autofree char *start = describe_start("the command", event);
    GString *text = g_string_new(start);
    static const char *const clauses[][2] = {
        {"cpu_method", "; CPU limits by "},
        {"memory_method", "; memory limits by "},
        {"logout", "; it "},
    };
    for (size_t index = 0; index < G_N_ELEMENTS(clauses); index++) {
        const char *value = json_get_text(event->data, clauses[index][0]);
        if (value)
            g_string_append_printf(text, "%s%s", clauses[index][1], value);
    }
    return about_task(job, event, g_string_free(text, FALSE));
}

static char *apply_notice(Job *job, const JobEvent *event)
{
    return about_task(job, event, g_strdup(json_get_text(event->data, "text")));
}

static char *apply_stopping(Job *job, const JobEvent *event)
{
    const char *reason = json_get_text(event->data, "text");
    enter_with_task(job, event, JOB_STOPPING, reason);
    return about_task(job, event, g_strdup(reason));
}

static void follow_remaining_tasks(Job *job)
{
    if (job->state < JOB_STOPPING && verdict_is_grim(job))
        enter(job, JOB_STOPPING, "its remaining tasks are being stopped");
    else if (job->state < slowest_state(job) && slowest_state(job) >= JOB_RUNNING)
        enter(job, slowest_state(job), NULL);
}

static char *apply_ended(Job *job, const JobEvent *event)
{
    Task *task = job_event_task(job, event);
    task_conclude(job, task, event->time, event->data);
    verdict_hear(job, task, event->data);
    if (json_get_text(event->data, "machine"))
        replace_text(&task->machine, json_get_text(event->data, "machine"));
    g_autofree char *news = task_say(job, task, task->message ? task->message : job_state_name(task->state));
    if (!job_state_is_final(slowest_state(job))) {
        follow_remaining_tasks(job);
        return g_steal_pointer(&news);
    }
    verdict_conclude(job);
    g_autofree char *summary = retry_consider(job, event->time);
    if (!summary)
        summary = job_summarize_briefly(job);
    return job->size == 1 ? g_steal_pointer(&summary) : g_strconcat(news, "; ", summary, NULL);
}

static void end_in_queue(Job *job, int64_t time, const json_t *ending)
{
    job->is_held = false;
    if (job_is_sweep(job))
        job->upload_state = job->outputs ? UPLOAD_CANCELLED : UPLOAD_NONE;
    for (int64_t rank = 0; rank < job->size; rank++)
        task_conclude(job, &job->tasks[rank], time, ending);
    verdict_conclude(job);
}

static char *apply_given_up(Job *job, const JobEvent *event)
{
    end_in_queue(job, event->time, event->data);
    return job_summarize_briefly(job);
}

static void request_stop(Job *job, int64_t time)
{
    job->stop_requested = true;
    if (job->state == JOB_QUEUED) {
        g_autoptr(json_t) ending =
            job_ending_new(ENDING_STOPPED, job->past_attempts ? "stopped between two attempts" : NULL);
        end_in_queue(job, time, ending);
    } else {
        enter(job, JOB_STOPPING, "a stop was requested");
    }
}

static char *apply_stop_requested(Job *job, const JobEvent *event)
{
    job->kill_requested |= json_get_flag(event->data, "now");
    job_assign(job, event->data);
    request_stop(job, event->time);
    if (job->stop_reason)
        return g_strdup(job->stop_reason);
    return g_strdup(job->kill_requested ? "a stop without grace was requested" : "a stop was requested");
}

static char *apply_preempted(Job *job, const JobEvent *event G_GNUC_UNUSED)
{
    job->is_preempted = true;
    enter(job, JOB_STOPPING, "it is making way for a job of higher priority, and will start again");
    return g_strdup(job->message);
}

static char *apply_updated(Job *job, const JobEvent *event)
{
    job_assign(job, event->data);
    job->timeout_changed |= json_object_get(event->data, "timeout") != NULL;
    g_autofree char *timeout = job->timeout ? duration_format(job->timeout) : g_strdup("none");
    return g_strdup_printf("updated: timeout %s, priority %" PRId64, timeout, job->priority);
}

static char *apply_delete_requested(Job *job, const JobEvent *event)
{
    job->deleting = true;
    g_clear_pointer(&job->notify_on, g_free);
    if (job_owes_upload(job))
        job->upload_state = UPLOAD_CANCELLED;
    job->delete_outputs |= json_get_flag(event->data, "outputs");
    request_stop(job, event->time);
    return g_strdup("deletion was requested");
}

static void enter_upload_state(Job *job, UploadState state, const json_t *report)
{
    job->upload_state = state;
    g_free(job->upload_message);
    job->upload_message = json_get_bytes(report, "message");
    job->upload_files = json_get_number(report, "files");
    job->upload_size = json_get_number(report, "size");
    job->upload_total_size = json_get_number(report, "total_size");
}

static char *apply_upload_requested(Job *job, const JobEvent *event)
{
    job_assign(job, event->data);
    enter_upload_state(job, UPLOAD_PENDING, NULL);
    return g_strdup_printf("an upload to %s was requested", job->outputs);
}

static char *apply_uploading(Job *job, const JobEvent *event G_GNUC_UNUSED)
{
    job->upload_was_begun = true;
    enter_upload_state(job, UPLOAD_RUNNING, NULL);
    return g_strdup_printf("uploading its files to %s", job->outputs);
}

static char *apply_upload_delayed(Job *job, const JobEvent *event)
{
    enter_upload_state(job, UPLOAD_PENDING, event->data);
    return g_strdup_printf("the upload will be tried again: %s", job->upload_message);
}

static char *apply_upload_ended(Job *job, const JobEvent *event)
{
    bool is_done = g_strcmp0(json_get_text(event->data, "result"), "done") == 0;
    enter_upload_state(job, is_done ? UPLOAD_DONE : UPLOAD_FAILED, event->data);
    if (!is_done)
        return g_strdup_printf("the upload failed: %s", job->upload_message);
    g_autofree char *size = size_describe(job->upload_size);
    return g_strdup_printf("its files (%s) are in %s", size, job->outputs);
}

static char *apply_upload_cancelled(Job *job, const JobEvent *event G_GNUC_UNUSED)
{
    job->upload_state = UPLOAD_CANCELLED;
    return g_strdup("its upload was cancelled, since its sweep is being deleted");
}

static char *apply_preceded(Job *job, const JobEvent *event)
{
    g_autofree char *id = json_to_text(json_object_get(event->data, "id"));
    if (!job->inputs)
        job->inputs = json_object();
    json_object_set_new(job->inputs, id, json_deep_copy(json_object_get(event->data, "files")));
    await_earlier_jobs(job);
    return g_strdup_printf("job %s has succeeded", id);
}

static char *apply_released(Job *job, const JobEvent *event G_GNUC_UNUSED)
{
    job->is_held = false;
    return g_strdup("it waits only for its turn now");
}

static char *apply_trials_made(Job *job, const JobEvent *event)
{
    job->started_at = job->started_at ? job->started_at : event->time;
    return tally_count_made(job, json_get_number(event->data, "count"));
}

static char *apply_trial_ended(Job *job, const JobEvent *event)
{
    if (json_get_flag(event->data, "upload_failed") && !job->upload_message)
        job->upload_message =
            g_strdup_printf("see job %" PRId64 ", one of its trials", json_get_number(event->data, "id"));
    return tally_count_ended(job, event->data);
}

/* Its trials have done the uploading. */
static char *apply_sweep_ended(Job *job, const JobEvent *event)
{
    if (job_owes_upload(job))
        job->upload_state = job->upload_message ? UPLOAD_FAILED : UPLOAD_DONE;
    return tally_conclude(job, event->time);
}

static char *apply_marked(Job *job, const JobEvent *event)
{
    job_assign(job, event->data);
    return g_strdup_printf("it has reached rung %zu of its sweep", json_array_size(job->marks));
}

static char *apply_scored(Job *job, const JobEvent *event)
{
    job_assign(job, event->data);
    job->owes_report = false;
    return job->score ? g_strdup_printf("its sweep counts it with %g", json_number_value(job->score))
                      : g_strdup("its sweep has counted it");
}

static char *apply_notification_delayed(Job *job G_GNUC_UNUSED, const JobEvent *event)
{
    g_autofree char *message = json_get_bytes(event->data, "message");
    return g_strconcat("the notification will be tried again: ", message, NULL);
}

static char *apply_notified(Job *job, const JobEvent *event)
{
    g_clear_pointer(&job->notify_on, g_free);
    g_autofree char *message = json_get_bytes(event->data, "message");
    return message ? g_strconcat("the notification failed: ", message, NULL)
                   : g_strdup("its end was notified");
}

static char *apply_restored(Job *job, const JobEvent *event)
{
    job->is_restored = true;
    if (job->state != JOB_QUEUED)
        return g_strdup("restored from a backup; what had not started then will not be started");
    replace_text(&job->stop_reason, "it was queued in the backup that was restored, and may have run since");
    request_stop(job, event->time);
    return g_strdup(job->stop_reason);
}

static const struct {
    const char *name;
    ApplyFunction apply;
} event_types[EVENT_TYPE_COUNT] = {
    [EVENT_SUBMITTED] = {"submitted", apply_submitted},
    [EVENT_DISPATCHED] = {"dispatched", apply_dispatched},
    [EVENT_ACCEPTED] = {"accepted", apply_waiting},
    [EVENT_WAITING] = {"waiting", apply_waiting},
    [EVENT_CLAIMED] = {"claimed", apply_claimed},
    [EVENT_STEP] = {"step", apply_step},
    [EVENT_RUNNING] = {"running", apply_running},
    [EVENT_NOTICE] = {"notice", apply_notice},
    [EVENT_STOPPING] = {"stopping", apply_stopping},
    [EVENT_ENDED] = {"ended", apply_ended},
    [EVENT_STOP_REQUESTED] = {"stop-requested", apply_stop_requested},
    [EVENT_PREEMPTED] = {"preempted", apply_preempted},
    [EVENT_GIVEN_UP] = {"given-up", apply_given_up},
    [EVENT_UPDATED] = {"updated", apply_updated},
    [EVENT_DELETE_REQUESTED] = {"delete-requested", apply_delete_requested},
    [EVENT_UPLOAD_REQUESTED] = {"upload-requested", apply_upload_requested},
    [EVENT_UPLOADING] = {"uploading", apply_uploading},
    [EVENT_UPLOAD_DELAYED] = {"upload-delayed", apply_upload_delayed},
    [EVENT_UPLOAD_ENDED] = {"upload-ended", apply_upload_ended},
    [EVENT_UPLOAD_CANCELLED] = {"upload-cancelled", apply_upload_cancelled},
    [EVENT_PRECEDED] = {"preceded", apply_preceded},
    [EVENT_RELEASED] = {"released", apply_released},
    [EVENT_TRIALS_MADE] = {"trials-made", apply_trials_made},
    [EVENT_TRIAL_ENDED] = {"trial-ended", apply_trial_ended},
    [EVENT_SWEEP_ENDED] = {"sweep-ended", apply_sweep_ended},
    [EVENT_MARKED] = {"marked", apply_marked},
    [EVENT_SCORED] = {"scored", apply_scored},
    [EVENT_NOTIFICATION_DELAYED] = {"notification-delayed", apply_notification_delayed},
    [EVENT_NOTIFIED] = {"notified", apply_notified},
    [EVENT_RESTORED] = {"restored", apply_restored},
};

Task *job_event_task(const Job *job, const JobEvent *event)
{
    const json_t *rank = json_object_get(event->data, "task");
    return rank ? &job->tasks[json_integer_value(rank)] : NULL;
}

char *job_apply(Job *job, const JobEvent *event)
{
    job->event_count++;
    Task *task = job_event_task(job, event);
    if (task)
        task->record_offset = MAX(task->record_offset, json_get_number(event->data, "record_offset"));
    char *sentence = event_types[event->type].apply(job, event);
    return sentence ? sentence : g_strdup("");
}

json_t *job_event_to_json(const Job *job, const JobEvent *event, const char *sentence)
{
    return json_pack("{sI sI ss ss so sO}", "sequence", (json_int_t)job->event_count, "time",
                     (json_int_t)event->time, "type", event_types[event->type].name, "state",
                     job_state_name(job->state), "message", json_from_bytes(sentence), "data", event->data);
}
