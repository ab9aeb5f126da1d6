#include "job/job.h"

#include <inttypes.h>

#include "wire/task.h"

static const struct {
    const char *name;
    const char *alias;
} state_names[JOB_STATE_COUNT] = {
    [JOB_QUEUED] = {"queued", "enqueuing"},      [JOB_PENDING] = {"pending", "enqueued"},
    [JOB_PREPARING] = {"preparing", "creating"}, [JOB_RUNNING] = {"running", "processing"},
    [JOB_STOPPING] = {"stopping", NULL},         [JOB_SUCCEEDED] = {"succeeded", "completed"},
    [JOB_FAILED] = {"failed", "error"},          [JOB_STOPPED] = {"stopped", "terminated"},
};

const char *job_state_name(JobState state)
{
    return state_names[state].name;
}

bool job_state_parse(const char *name, JobState *ret_state)
{
    for (JobState state = 0; name && state < JOB_STATE_COUNT; state++) {
        const char *alias = state_names[state].alias;
        if (g_ascii_strcasecmp(name, state_names[state].name) == 0 ||
            (alias && g_ascii_strcasecmp(name, alias) == 0)) {
            *ret_state = state;
            return true;
        }
    }
    return false;
}

bool job_state_is_final(JobState state)
{
    return state >= JOB_SUCCEEDED;
}

bool job_is_active(const Job *job)
{
    return job->state != JOB_QUEUED && !job_state_is_final(job->state) && !job_is_sweep(job);
}

bool job_is_halting(const Job *job)
{
    return job->stop_requested || job->is_preempted || job->aborted;
}

int64_t job_attempt_timeout(const Job *job)
{
    int64_t left = job->timeout ? MAX(job->timeout - job->spent, 1) : 0;
    return job->slice && (!left || job->slice < left) ? job->slice : left;
}

bool job_has_image(const Job *job)
{
    for (const Role *role = job->roles; role < job->roles + job->role_count; role++) {
        if (role->image)
            return true;
    }
    return false;
}

bool job_is_sweep(const Job *job)
{
    return job->trial_count > 0;
}

bool job_owes_notification(const Job *job)
{
    return job_state_is_final(job->state) && job->notify_on &&
           strstr(job->notify_on, job_state_name(job->state));
}

bool job_owes_upload(const Job *job)
{
    return job->upload_state == UPLOAD_PENDING || job->upload_state == UPLOAD_RUNNING;
}

bool task_has_log(const Task *task)
{
    return task->started_at || task->has_early_log;
}

char *role_log_prefix(const Role *role, int64_t process)
{
    return role->processes > 1 ? g_strdup_printf(LOG_PROCESS_PREFIX, (int)MIN(process, role->processes - 1))
                               : g_strdup("");
}

const char *task_seat(const Task *task)
{
    return task->node ? task->node : task->pool;
}

bool task_is_first_in_pool(const Job *job, const Task *task)
{
    /* Backwards, since neighbours mostly share a pool. */
    for (int64_t rank = task->rank - 1; rank >= 0; rank--) {
        if (g_strcmp0(job->tasks[rank].pool, task->pool) == 0)
            return false;
    }
    return true;
}

bool job_has_one_pool(const Job *job)
{
    JOB_FOREACH_TASK(task, job) {
        if (g_strcmp0(task->pool, job->tasks[0].pool) != 0)
            return false;
    }
    return true;
}

char *task_describe(const Task *task)
{
    if (!task->role->name)
        return g_strdup_printf("rank %" PRId64, task->rank);
    return g_strdup_printf("%s-%" PRId64 " (rank %" PRId64 ")", task->role->name, task->index, task->rank);
}

char *task_say(const Job *job, const Task *task, const char *text)
{
    if (job->size == 1)
        return g_strdup(text);
    g_autofree char *name = task_describe(task);
    return g_strconcat(name, ": ", text, NULL);
}
