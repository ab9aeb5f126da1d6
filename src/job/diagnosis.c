#include "job/diagnosis.h"

#include <inttypes.h>
#include <signal.h>
#include <string.h>

#include "base/units.h"
#include "job/failure.h"
#include "wire/gang.h"

enum {
    SIGNAL_EXIT_BASE = 128,
};

typedef struct Verdict {
    JobState state;
    const char *cause;
    char *message;
} Verdict;

static const char *const ending_names[ENDING_COUNT] = {
    [ENDING_EXITED] = "exited",
    [ENDING_START_FAILED] = "start-failed",
    [ENDING_SETUP_FAILED] = "setup-failed",
    [ENDING_TIMED_OUT] = "timed-out",
    [ENDING_STOPPED] = "stopped",
    [ENDING_TERMINATED] = "terminated",
    [ENDING_LOST] = "lost",
    [ENDING_OUT_OF_MEMORY] = "out-of-memory",
    [ENDING_PREEMPTED] = "preempted",
    [ENDING_COLLATERAL] = "collateral",
    [ENDING_DISMISSED] = "dismissed",
    [ENDING_FRAMEWORK_ENDED] = "framework-ended",
    [ENDING_HUNG] = "hung",
    [ENDING_DEPENDENCY] = "dependency",
    [ENDING_IDLE] = "idle",
};

json_t *job_ending_new(Ending ending, const char *text)
{
    return json_pack("{ss so*}", "reason", ending_names[ending], "text", text ? json_from_bytes(text) : NULL);
}

Ending job_ending_reason(const json_t *ending)
{
    for (Ending reason = 0; reason < ENDING_COUNT; reason++) {
        if (g_strcmp0(json_get_text(ending, "reason"), ending_names[reason]) == 0)
            return reason;
    }
    return ENDING_LOST;
}

void job_ending_overrule(json_t *ending, Ending reason, const char *text)
{
    json_object_del(ending, "text");
    json_object_update_new(ending, job_ending_new(reason, text));
}

bool job_ending_may_be_to_blame(const json_t *ending, const Task *task)
{
    if (json_get_number(ending, "gang_outcome") == GANG_FAILED &&
        json_get_number(ending, "gang_rank") != task->rank)
        return false;
    Ending reason = job_ending_reason(ending);
    if (reason == ENDING_EXITED)
        return json_get_number(ending, "exit_code") || json_get_number(ending, "signal");
    return reason == ENDING_SETUP_FAILED || reason == ENDING_OUT_OF_MEMORY || reason == ENDING_LOST;
}

bool job_ending_stands_for_all(const json_t *ending, const Task *task)
{
    Ending reason = job_ending_reason(ending);
    bool has_odd_one = json_get_number(ending, "gang_outcome") == GANG_STUCK;
    return task->rank == (has_odd_one ? json_get_number(ending, "gang_rank") : 0) &&
           (reason == ENDING_HUNG || reason == ENDING_TIMED_OUT || reason == ENDING_PREEMPTED ||
            reason == ENDING_TERMINATED);
}

static const char *signal_name(int64_t number)
{
    return number > 0 && number < NSIG ? sigabbrev_np((int)number) : NULL;
}

static char *describe_status(const Outcome *outcome)
{
    if (outcome->exit_code == JOB_NO_EXIT_CODE)
        return g_strdup("gave no exit status");
    const char *name = signal_name(outcome->exit_code - SIGNAL_EXIT_BASE);
    if (outcome->signal && name)
        return g_strdup_printf("was killed by SIG%s", name);
    if (outcome->signal)
        return g_strdup_printf("was killed by signal %" PRId64, outcome->signal);
    /* A shell turns its child's death into this status, and so may anything else. */
    if (name)
        return g_strdup_printf("exited with %" PRId64 ", the status of a process killed by SIG%s",
                               outcome->exit_code, name);
    return g_strdup_printf("exited with %" PRId64, outcome->exit_code);
}

static Verdict judge_memory(const Job *job, const Task *task)
{
    g_autofree char *limit = size_describe(task->role->memory);
    const char *without_limit =
        job->scheduler_id ? "ran out of the memory that its cluster gives by default; ask for more with -M"
                          : "ran out of memory: the machine had none left";
    char *message = task->role->memory
                        ? g_strdup_printf("ran out of memory with a limit of %s; ask for more with -M", limit)
                        : g_strdup(without_limit);
    return (Verdict){JOB_FAILED, "out-of-memory", message};
}

static Verdict judge_exit(const Job *job, const Task *task, const json_t *ending, const char *advice)
{
    bool memory_killed = json_get_number(ending, "memory_kills") > 0;
    if (task->outcome.exit_code == 0) {
        const char *warning = memory_killed ? "one of its processes was killed for lack of memory" : NULL;
        return (Verdict){JOB_SUCCEEDED, NULL, g_strdup(warning)};
    }
    if (memory_killed)
        return judge_memory(job, task);
    g_autofree char *status = describe_status(&task->outcome);
    g_autofree char *subject =
        json_object_get(ending, "process")
            ? g_strdup_printf("process %" PRId64 " ", json_get_number(ending, "process"))
            : g_strdup("the command ");
    return (Verdict){JOB_FAILED, task->outcome.signal ? "signal" : "exit",
                     g_strconcat(subject, status, advice ? "; " : NULL, advice, NULL)};
}

static Verdict judge_setup(const Task *task, const char *step)
{
    g_autofree char *status =
        task->outcome.exit_code ? describe_status(&task->outcome) : g_strdup("exited before the command");
    return (Verdict){JOB_FAILED, "setup",
                     g_strdup_printf("%s failed: it %s", step ? step : "set-up", status)};
}

/* A runner cannot tell the orders of an abort from a user's. A stop from elsewhere comes with a text. */
static Ending true_reason(const Job *job, const json_t *ending)
{
    Ending reason = job_ending_reason(ending);
    return reason == ENDING_STOPPED && job->aborted && !json_object_get(ending, "text") ? ENDING_COLLATERAL
                                                                                        : reason;
}

static const char *explain_stop(const Job *job, const Task *task)
{
    if (job->stop_reason)
        return job->stop_reason;
    if (job->is_preempted && !job->stop_requested)
        return "it made way for a job of higher priority";
    return task->started_at ? "stopped on request" : "stopped before it started";
}

static Verdict judge(const Job *job, const Task *task, const json_t *ending)
{
    g_autofree char *text = json_get_bytes(ending, "text");
    g_autofree char *timeout = duration_format(job->timeout);
    switch (true_reason(job, ending)) {
    case ENDING_EXITED:
        return judge_exit(job, task, ending, text);
    case ENDING_START_FAILED:
        return (Verdict){JOB_FAILED, "start", g_strdup(text ? text : "it could not be started")};
    case ENDING_SETUP_FAILED:
        return judge_setup(task, text);
    case ENDING_TIMED_OUT:
        return (Verdict){
            JOB_FAILED, "timeout",
            text ? g_strdup(text)
                 : g_strconcat("it reached its time limit", job->timeout ? " of " : NULL, timeout, NULL)};
    case ENDING_STOPPED:
        return (Verdict){JOB_STOPPED, "user", g_strdup(text ? text : explain_stop(job, task))};
    case ENDING_COLLATERAL:
        return (Verdict){JOB_STOPPED, NULL, g_strdup(text ? text : "stopped because another task failed")};
    case ENDING_DISMISSED:
        return (Verdict){JOB_STOPPED, NULL, g_strdup("stopped because the job's work was done")};
    case ENDING_FRAMEWORK_ENDED:
        return (Verdict){JOB_STOPPED, "framework-ended", g_strdup(text)};
    case ENDING_HUNG:
        return (Verdict){JOB_FAILED, "hang", g_strdup(text ? text : "it was silent for too long")};
    case ENDING_IDLE:
        return (Verdict){JOB_STOPPED, "timeout", g_strdup(text)};
    case ENDING_DEPENDENCY:
        return (Verdict){JOB_STOPPED, "dependency", g_strdup(text)};
    case ENDING_OUT_OF_MEMORY:
        return judge_memory(job, task);
    case ENDING_PREEMPTED:
        return (Verdict){JOB_FAILED, "preempted", g_strdup(text)};
    case ENDING_TERMINATED:
        return (Verdict){JOB_FAILED, "node-lost",
                         g_strdup("its runner was told to end from outside, as at a shutdown or logout")};
    default:
        return (Verdict){JOB_FAILED, "node-lost", g_strdup(text ? text : "its runner disappeared")};
    }
}

void task_conclude(const Job *job, Task *task, int64_t time, const json_t *ending)
{
    Outcome *outcome = &task->outcome;
    outcome->signal = MIN(json_get_number(ending, "signal"), SIGNAL_EXIT_BASE - 1);
    if (outcome->signal)
        outcome->exit_code = SIGNAL_EXIT_BASE + outcome->signal;
    else if (json_object_get(ending, "exit_code"))
        outcome->exit_code = json_get_number(ending, "exit_code");
    outcome->cpu_time = json_get_number(ending, "cpu_time");
    outcome->peak_memory = json_get_number(ending, "peak_memory");
    outcome->lost_log_bytes = json_get_number(ending, "lost_log_bytes");

    Verdict verdict = judge(job, task, ending);
    task->state = verdict.state;
    task->is_collateral = true_reason(job, ending) == ENDING_COLLATERAL;
    g_free(task->last_lines);
    task->last_lines = json_get_bytes(ending, "last_lines");
    task->ended_at = MAX(time, task->started_at);
    g_free(outcome->cause);
    outcome->cause = g_strdup(verdict.cause);
    if (task->state == JOB_FAILED)
        failure_diagnose(job, task->role, ending, outcome);
    else
        failure_clear(outcome);
    g_free(task->message);
    task->message = verdict.message;
    const char *loss = json_get_text(ending, "loss");
    if (loss) {
        task->message = verdict.message ? g_strjoin("; ", verdict.message, loss, NULL) : g_strdup(loss);
        g_free(verdict.message);
    }
}

static void append_usage(GString *text, const Job *job)
{
    g_autofree char *time = duration_describe((job->ended_at - job->started_at) / 1000);
    g_string_append_printf(text, " (time %s", time);
    /* A runner that died took these figures with it. */
    if (job->outcome.cpu_time || job->outcome.peak_memory) {
        g_autofree char *cpu = duration_describe(job->outcome.cpu_time / 1000);
        g_autofree char *memory = size_describe(job->outcome.peak_memory);
        g_string_append_printf(text, ", CPU %s, peak memory %s", cpu, memory);
    }
    g_string_append_c(text, ')');
}

char *job_summarize_briefly(const Job *job)
{
    GString *text = g_string_new(NULL);
    g_string_printf(text, "%s %" PRId64 " %s", job->type ? "framework" : "job", job->id,
                    job_state_name(job->state));
    if (job->message)
        g_string_append_printf(text, ": %s", job->message);
    if (job->started_at)
        append_usage(text, job);
    if (job->outcome.lost_log_bytes) {
        g_autofree char *lost = size_describe(job->outcome.lost_log_bytes);
        g_string_append_printf(text, "; %s of its output could not be kept (its events say why)", lost);
    }
    return g_string_free(text, FALSE);
}

static char *name_last_speaker(const Job *job)
{
    if (job->culprit != JOB_NO_RANK)
        return task_describe(&job->tasks[job->culprit]);
    return g_strdup(job->type || g_strcmp0(job->outcome.cause, "framework-ended") == 0 ? "the framework"
                                                                                       : "that process");
}

static void append_last_lines(GString *text, const Job *job)
{
    g_autofree char *name = name_last_speaker(job);
    g_autoptr(GString) lines = g_string_new(job->last_lines);
    g_string_replace(lines, "\n", "\n    ", 0);
    g_string_append_printf(text, "\n  The last lines of %s:\n    %s", name, lines->str);
}

char *job_summarize(const Job *job)
{
    g_autofree char *summary = job_summarize_briefly(job);
    GString *text = g_string_new(summary);
    const Outcome *outcome = &job->outcome;
    if (outcome->category)
        g_string_append_printf(text, "; %s%s%s; see `stoker why %" PRId64 "`", outcome->category,
                               outcome->finding ? ": " : "", outcome->finding ? outcome->finding : "",
                               job->id);
    if (job->last_lines)
        append_last_lines(text, job);
    return g_string_free(text, FALSE);
}
