#include "job/retry.h"

#include <inttypes.h>

#define KINDS_OF_BAD_NODES "node-lost,gpu-fault,hang"

enum {
    ATTEMPT_LIMIT = 1000,
    HISTORY_LIMIT = 10,
    SUSPECT_LIMIT = 16,
    FIRST_PAUSE = 1000, /* milliseconds */
    PAUSE_LIMIT = 60 * 1000,
    /* A runner counts its timeout from just before its first record. */
    CLOCK_SLACK = 1000,
};

typedef enum Sequel {
    SEQUEL_NONE,
    SEQUEL_RETRY,
    SEQUEL_CONTINUATION, /* its cloud cut it short */
    SEQUEL_AMNESTY,      /* it could not start, perhaps only for avoiding its suspects */
    SEQUEL_RETURN,       /* it made way for another job */
} Sequel;

static bool failed_by(const Job *job, const char *kinds)
{
    g_auto(GStrv) names = g_strsplit(kinds, ",", -1);
    for (char **name = names; *name; name++) {
        if (g_str_equal(*name, "any") || g_strcmp0(*name, job->outcome.cause) == 0 ||
            g_strcmp0(*name, job->outcome.category) == 0)
            return true;
    }
    return false;
}

/* 0 if no task started. */
static int64_t start_of_attempt(const Job *job)
{
    int64_t start = 0;
    JOB_FOREACH_TASK(task, job) {
        if (task->started_at && (!start || task->started_at < start))
            start = task->started_at;
    }
    return start;
}

/* A task that was lost is taken to end when the server learns of that, which may be days later. */
static int64_t length_of_attempt(const Job *job)
{
    int64_t start = start_of_attempt(job);
    int64_t end = start;
    JOB_FOREACH_TASK(task, job) {
        if (task->started_at && g_strcmp0(task->outcome.cause, "node-lost") != 0)
            end = MAX(end, task->ended_at);
    }
    return MAX(((end - start) / 1000) - job->tasks->time_off, 0);
}

/* A program that is warned may save and then give up by itself. */
static bool was_cut_short(const Job *job)
{
    bool was_warned = job->warning_time && job_attempt_timeout(job) == job->slice &&
                      length_of_attempt(job) + CLOCK_SLACK >= job->warning_time;
    return failed_by(job, was_warned ? "timeout,exit,signal" : "timeout");
}

static bool has_time_left(const Job *job)
{
    return !job->timeout || job->spent + length_of_attempt(job) + CLOCK_SLACK < job->timeout;
}

/* A timeout bounds the continuations by itself. */
static bool costs_a_retry(const Job *job, Sequel sequel)
{
    return sequel == SEQUEL_RETRY || (sequel == SEQUEL_CONTINUATION && !(job->timeout && job->slice));
}

static Sequel choose_sequel(const Job *job)
{
    if (job->stop_requested || job->is_restored || !has_time_left(job) || job->attempt >= ATTEMPT_LIMIT)
        return SEQUEL_NONE;
    /* Its tasks are not stopped at one instant, so one may have failed for the loss of another. */
    if (job->is_preempted && job->state == JOB_FAILED)
        return SEQUEL_RETURN;
    if (job->state != JOB_FAILED || job->retries == 0)
        return SEQUEL_NONE;
    if (job->suspects && !start_of_attempt(job))
        return SEQUEL_AMNESTY;
    if (was_cut_short(job))
        return SEQUEL_CONTINUATION;
    return failed_by(job, job->retry_on ? job->retry_on : RETRY_DEFAULT_KINDS) ? SEQUEL_RETRY : SEQUEL_NONE;
}

/* Takes over the item. */
static void append_to_last(json_t **list, json_t *item, size_t limit)
{
    if (!*list)
        *list = json_array();
    json_array_append_new(*list, item);
    if (json_array_size(*list) > limit)
        json_array_remove(*list, 0);
}

static const char *machine_of(const Task *task)
{
    return task->machine ? task->machine : task->host;
}

static const Task *find_suspect(const Job *job)
{
    if (!failed_by(job, KINDS_OF_BAD_NODES) || (job->size > 1 && job->culprit == JOB_NO_RANK))
        return NULL;
    const Task *task = &job->tasks[MAX(job->culprit, 0)];
    return task->started_at ? task : NULL;
}

static void note_history(Job *job)
{
    json_t *entry = json_pack(
        "{sI so so so so sI sI}", "attempt", (json_int_t)job->attempt, "cause",
        json_from_bytes(job->outcome.cause), "category", json_from_bytes(job->outcome.category), "message",
        json_from_bytes(job->message), "host", json_from_bytes(machine_of(&job->tasks[MAX(job->culprit, 0)])),
        "started_at", (json_int_t)start_of_attempt(job), "ended_at", (json_int_t)job->ended_at);
    append_to_last(&job->history, entry, HISTORY_LIMIT);
}

static bool has_been_in(const Job *job, const char *pool)
{
    for (size_t index = 0; index < json_array_size(job->former_files); index++) {
        if (g_strcmp0(located_pool(json_array_get(job->former_files, index)), pool) == 0)
            return true;
    }
    return false;
}

/* For its deletion. */
static void remember_place(Job *job, const Task *task)
{
    if (!has_been_in(job, task->pool))
        append_to_last(&job->former_files, task_locate_files(job, task), SIZE_MAX);
}

/* A task that was sent to another host and never started there has its files where they were. */
static void return_to_files(Job *job)
{
    for (Task *task = job->tasks; task < job->tasks + job->size; task++) {
        if (task->started_at || !task->earlier_files)
            continue;
        remember_place(job, task);
        g_autoptr(Job) earlier = job_from_json(task->earlier_files);
        g_free(task->pool);
        g_free(task->base);
        task->pool = g_steal_pointer(&earlier->tasks->pool);
        task->base = g_steal_pointer(&earlier->tasks->base);
    }
}

static void reset_tasks(Job *job, const Task *suspect)
{
    g_autofree char *bad_seat = suspect ? g_strdup(task_seat(suspect)) : NULL;
    for (Task *task = job->tasks; task < job->tasks + job->size; task++) {
        remember_place(job, task);
        if (task->started_at) {
            json_decref(task->earlier_files);
            task->earlier_files = task_locate_files(job, task);
        }
        task_reset(task);
        task->is_suspect = bad_seat && g_str_equal(task_seat(task), bad_seat);
        task->is_displaced =
            job->is_preempted && !job->workdir && (task->earlier_files || job->files_of == job->id);
    }
}

static void return_to_queue(Job *job, const Task *suspect)
{
    job->spent += length_of_attempt(job);
    reset_tasks(job, suspect);
    outcome_reset(&job->outcome);
    g_clear_pointer(&job->last_lines, g_free);
    g_clear_pointer(&job->gang_text, g_free);
    g_clear_pointer(&job->scheduler_id, g_free);
    job->state = JOB_QUEUED;
    job->past_attempts = job->attempt;
    job->is_preempted = false;
    job->aborted = false;
    job->gang_outcome = 0;
    job->gang_rank = 0;
    job->culprit = JOB_NO_RANK;
    job->ended_at = 0;
    job->is_held = true;
}

static int64_t choose_pause(const Job *job)
{
    int64_t pause = FIRST_PAUSE;
    for (int64_t used = 1; used < job->retries_used; used++)
        pause = MIN(pause * 2, PAUSE_LIMIT);
    return pause;
}

static char *announce(const Job *job, Sequel sequel)
{
    const char *what = job->outcome.finding ? job->outcome.finding : job->message;
    if (sequel == SEQUEL_AMNESTY)
        return g_strdup_printf("attempt %" PRId64 " could not start away from its suspect nodes (%s); "
                               "trying them too",
                               job->attempt, job->message);
    if (sequel == SEQUEL_RETURN)
        return g_strdup_printf("attempt %" PRId64
                               " made way for a job of higher priority; it waits to start again",
                               job->attempt);
    if (sequel == SEQUEL_CONTINUATION)
        return g_strdup_printf("attempt %" PRId64 " ran as long as its cloud allows; going on in another",
                               job->attempt);
    return g_strdup_printf("attempt %" PRId64 " failed (%s: %s); retry %" PRId64 " of %" PRId64, job->attempt,
                           job->outcome.category ? job->outcome.category : job->outcome.cause, what,
                           job->retries_used, job->retries);
}

/* Its runners take the orders to make way for a user's. */
static void name_preemption(Job *job)
{
    if (!job->is_preempted || job->stop_requested || job->state != JOB_STOPPED)
        return;
    job->state = JOB_FAILED;
    g_free(job->outcome.cause);
    job->outcome.cause = g_strdup("preempted");
}

char *retry_consider(Job *job, int64_t time)
{
    name_preemption(job);
    Sequel sequel = choose_sequel(job);
    bool is_over = sequel == SEQUEL_NONE || (costs_a_retry(job, sequel) && job->retries_used == job->retries);
    if (is_over || sequel == SEQUEL_AMNESTY || sequel == SEQUEL_RETURN)
        return_to_files(job);
    if (is_over)
        return NULL;
    job->retries_used += costs_a_retry(job, sequel);
    job->held_until = time + (sequel == SEQUEL_RETRY ? choose_pause(job) * 1000 : 0);
    char *sentence = announce(job, sequel);
    g_free(job->message);
    job->message = g_strdup(sentence);
    note_history(job);

    const Task *suspect = sequel == SEQUEL_RETRY ? find_suspect(job) : NULL;
    if (suspect)
        append_to_last(&job->suspects, json_from_bytes(machine_of(suspect)), SUSPECT_LIMIT);
    if (sequel == SEQUEL_AMNESTY)
        g_clear_pointer(&job->suspects, json_decref);
    return_to_queue(job, suspect);
    return sentence;
}
