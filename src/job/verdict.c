#include "job/verdict.h"

#include <inttypes.h>

#include "job/diagnosis.h"
#include "job/failure.h"
#include "wire/gang.h"

static bool has_failed_by_itself(const Task *task)
{
    return task->state == JOB_FAILED && !task->is_collateral;
}

void verdict_hear(Job *job, const Task *task, const json_t *ending)
{
    if (job->size == 1)
        return;
    int64_t outcome = json_get_number(ending, "gang_outcome");
    /* All start or none does, and the others would wait for this one in vain. */
    if (!task->has_run && outcome != GANG_SUCCEEDED && !job_is_halting(job))
        job->aborted = true;
    /* Cut off from the hub, a task calls that lost, while the rest may carry on. And a hub that comes after
     * the others have given up knows only of its orders. */
    bool counts_less = task->rank > 0 || (outcome == GANG_STOPPED && job->aborted);
    if (outcome == GANG_UNDECIDED || (counts_less && job->gang_outcome != GANG_UNDECIDED))
        return;
    job->gang_outcome = outcome;
    job->gang_rank = MIN(json_get_number(ending, "gang_rank"), job->size - 1);
    g_free(job->gang_text);
    job->gang_text = json_get_bytes(ending, "gang_text");
}

bool verdict_is_grim(const Job *job)
{
    bool hub_has_ended = job_state_is_final(job->tasks[0].state);
    return job->aborted || (hub_has_ended && job->gang_outcome != GANG_SUCCEEDED);
}

/* Who is to blame */

static const Task *find_first_failure(const Job *job)
{
    const Task *first = NULL;
    JOB_FOREACH_TASK(task, job) {
        if (has_failed_by_itself(task) && (!first || task->ended_at < first->ended_at))
            first = task;
    }
    return first;
}

/* Takes over the text. */
static void put_text(char **place, char *text)
{
    g_free(*place);
    *place = text;
}

/* Whether the task's command may have failed only for the loss of its peers. A role's earliest failures, as
 * many as it tolerates, did not. */
static bool follows_from_another(const Job *job, const Task *task)
{
    const char *cause = task->outcome.cause;
    if (task->state != JOB_FAILED || (g_strcmp0(cause, "exit") != 0 && g_strcmp0(cause, "signal") != 0))
        return false;
    int64_t tolerated = task->role->min_failed - 1;
    for (int64_t rank = 0; tolerated > 0 && rank < job->size; rank++) {
        const Task *other = &job->tasks[rank];
        tolerated -= other->role == task->role && other->state == JOB_FAILED && other->rank != job->culprit &&
                     other->ended_at < task->ended_at;
    }
    return tolerated <= 0;
}

/* Returns how many there are. */
static int64_t mark_collateral(Job *job)
{
    g_autofree char *culprit = task_describe(&job->tasks[job->culprit]);
    int64_t count = 0;
    for (Task *task = job->tasks; task < job->tasks + job->size; task++) {
        if (task->rank == job->culprit) {
            task->is_collateral = false;
        } else if (task->is_collateral) {
            put_text(&task->message, g_strdup_printf("stopped because of %s", culprit));
        } else if (follows_from_another(job, task)) {
            task->is_collateral = true;
            put_text(&task->message, g_strdup_printf("in the wake of %s, %s", culprit, task->message));
        }
        count += task->is_collateral;
    }
    return count;
}

/* Outcomes */

static void take_outcome(Job *job, const Task *task)
{
    job->state = task->state;
    job->outcome.exit_code = task->outcome.exit_code;
    job->outcome.signal = task->outcome.signal;
    put_text(&job->outcome.cause, g_strdup(task->outcome.cause));
    failure_copy(&job->outcome, &task->outcome);
    put_text(&job->message, g_strdup(task->message));
    put_text(&job->last_lines, g_strdup(task->last_lines));
}

/* Takes over the text. */
static void name_culprit(Job *job, const Task *task, char *text)
{
    job->culprit = task->rank;
    int64_t collateral = mark_collateral(job);
    put_text(&job->message, text);
    if (collateral > 0)
        put_text(&job->message, g_strdup_printf("%s; %" PRId64 " other %s ended because of that", text,
                                                collateral, collateral == 1 ? "task" : "tasks"));
}

static void blame(Job *job, const Task *task)
{
    take_outcome(job, task);
    g_autofree char *name = task_describe(task);
    bool never_started = g_strcmp0(task->outcome.cause, "start") == 0;
    name_culprit(
        job, task,
        g_strconcat(name, never_started ? " could not start: " : " failed first: ", task->message, NULL));
}

/* For a task whose own end does not show what the gang holds against it. */
static void blame_absent(Job *job, const char *cause)
{
    const Task *task = &job->tasks[job->gang_rank];
    job->state = JOB_FAILED;
    put_text(&job->outcome.cause, g_strdup(cause));
    failure_diagnose(job, task->role, NULL, &job->outcome);
    name_culprit(job, task,
                 job->gang_text ? g_strdup(job->gang_text)
                                : task_say(job, task, "the others lost touch with it"));
    if (task->state == JOB_STOPPED)
        put_text(&job->tasks[task->rank].message, g_strdup(job->gang_text));
}

static void succeed(Job *job)
{
    int64_t failed = 0;
    JOB_FOREACH_TASK(task, job)
        failed += task->state == JOB_FAILED;
    job->state = JOB_SUCCEEDED;
    job->outcome.exit_code = 0;
    put_text(&job->message, failed ? g_strdup_printf("%" PRId64 " of its %" PRId64
                                                     " tasks failed, which its ending rule allows",
                                                     failed, job->size)
                                   : NULL);
}

/* The first task that ended for this cause, or NULL. */
static const Task *find_by_cause(const Job *job, const char *cause)
{
    JOB_FOREACH_TASK(task, job) {
        if (g_strcmp0(task->outcome.cause, cause) == 0)
            return task;
    }
    return NULL;
}

/* For an end that came to all tasks alike. The last of them may have ended by itself at that moment. */
static void end_alike(Job *job, const char *cause, Ending ending)
{
    const Task *example = find_by_cause(job, cause);
    if (example) {
        take_outcome(job, example);
        return;
    }
    Task stand_in = {
        .role = job->roles, .started_at = job->started_at, .outcome.exit_code = JOB_NO_EXIT_CODE};
    g_autoptr(json_t) data = job_ending_new(ending, NULL);
    task_conclude(job, &stand_in, 0, data);
    take_outcome(job, &stand_in);
    g_free(stand_in.message);
    g_free(stand_in.outcome.cause);
    failure_clear(&stand_in.outcome);
}

/* The odd one out has the stacks that show it. */
static void blame_stuck(Job *job, const Task *task)
{
    if (g_strcmp0(task->outcome.cause, "hang") == 0)
        take_outcome(job, task);
    else
        end_alike(job, "hang", ENDING_HUNG);
    name_culprit(job, task, job->gang_text ? g_strdup(job->gang_text) : task_say(job, task, job->message));
}

/* When a scheduler ends the whole job, the gang blames whichever task is the first to go. */
static bool shares_fate_of_job(const Job *job, const Task *task)
{
    static const char *const causes[] = {"user", "timeout", "preempted", NULL};
    const char *cause = task->outcome.cause;
    if (!job->scheduler_id || !cause)
        return false;
    /* A task that could still report its end, in its record or to the hub, was not on the node that died. */
    bool has_reported = task->outcome.exit_code != JOB_NO_EXIT_CODE ||
                        (job->gang_outcome == GANG_FAILED && job->gang_rank == task->rank);
    return g_str_equal(cause, "node-lost") ? has_reported : g_strv_contains(causes, cause);
}

static void conclude_gang(Job *job)
{
    int64_t outcome = job->gang_outcome;
    const Task *named = &job->tasks[job->gang_rank];
    const Task *first = find_first_failure(job);
    /* The gang may have taken the orders of an abort for the cause. */
    bool gang_knows = outcome != GANG_UNDECIDED && outcome != GANG_FAILED && !job->aborted;
    if (outcome == GANG_SUCCEEDED)
        succeed(job);
    else if (outcome == GANG_TIMED_OUT)
        end_alike(job, "timeout", ENDING_TIMED_OUT);
    else if (outcome == GANG_HUNG)
        end_alike(job, "hang", ENDING_HUNG);
    else if (outcome == GANG_STUCK)
        blame_stuck(job, named);
    else if ((outcome == GANG_FAILED || outcome == GANG_LOST) && shares_fate_of_job(job, named))
        take_outcome(job, named);
    else if ((outcome == GANG_FAILED || outcome == GANG_LOST) && has_failed_by_itself(named))
        blame(job, named);
    else if (find_by_cause(job, "framework-ended"))
        end_alike(job, "framework-ended", ENDING_FRAMEWORK_ENDED);
    else if (find_by_cause(job, "dependency"))
        end_alike(job, "dependency", ENDING_DEPENDENCY);
    else if (outcome == GANG_LATE)
        blame_absent(job, "start");
    else if (first && !gang_knows && shares_fate_of_job(job, first))
        take_outcome(job, first);
    else if (first && !gang_knows)
        blame(job, first);
    else if (outcome == GANG_STOPPED || job->stop_requested || job->is_preempted ||
             (outcome == GANG_UNDECIDED && find_by_cause(job, "user")))
        end_alike(job, "user", ENDING_STOPPED);
    else
        blame_absent(job, "node-lost");
}

static int64_t add_figures(int64_t sum, int64_t figure)
{
    return sum + MIN(figure, INT64_MAX - sum);
}

void verdict_conclude(Job *job)
{
    if (job->size == 1)
        take_outcome(job, &job->tasks[0]);
    else
        conclude_gang(job);
    Outcome *sum = &job->outcome;
    for (Task *task = job->tasks; task < job->tasks + job->size; task++) {
        job->ended_at = MAX(job->ended_at, task->ended_at);
        sum->cpu_time = add_figures(sum->cpu_time, task->outcome.cpu_time);
        sum->peak_memory = add_figures(sum->peak_memory, task->outcome.peak_memory);
        sum->lost_log_bytes = add_figures(sum->lost_log_bytes, task->outcome.lost_log_bytes);
        g_clear_pointer(&task->last_lines, g_free);
        if (task->is_collateral && job->culprit == JOB_NO_RANK) {
            task->is_collateral = false;
            put_text(&task->message, g_strdup("stopped with the rest of the job"));
        }
    }
}
