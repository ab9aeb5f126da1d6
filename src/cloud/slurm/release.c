/* Ends a task in Slurm. A runner that wrote its end record has left nothing and exits, so Slurm is not asked.
 * But a runner sees only signals, not why Slurm sends them: where one may have ended the task, Slurm has the
 * last word on the cause. */
#include <signal.h>

#include "base/text.h"
#include "cloud/preparation.h"
#include "cloud/slurm/operations.h"
#include "cloud/slurm/verdict.h"

enum {
    /* How many listings may show the job as alive after its runner has ended. */
    LISTING_LIMIT = 3,
    /* Microseconds for which COMPLETING does not count: it hides the final state while other tasks end. */
    COMPLETION_PATIENCE = 60 * G_USEC_PER_SEC,
    SIGNAL_EXIT_BASE = 128,
    QUOTED_OUTPUT_LIMIT = 600,
};

typedef struct Release {
    const Placement *placement;
    Lifetime *lifetime;
    DoneCallback done;
    void *data;
    int64_t begun_at;
    unsigned listings;
} Release;

static void remove_plan(void *data, const GError *error)
{
    const Release *release = data;
    if (error) {
        release->done(release->data, error);
        return;
    }
    Buffer request = link_request(LINK_RELEASE, release->placement->task_folder);
    link_do(release->placement->site->link, release->lifetime, &request, release->done, release->data);
}

static char *explain_failed_start(const Placement *placement, const SlurmJob *listed, const char *output)
{
    const char *id = placement->job->scheduler_id;
    if (output && *output) {
        g_autofree char *words = text_shorten(output, QUOTED_OUTPUT_LIMIT);
        return g_strdup_printf("Slurm job %s could not start the runner: %s", id, words);
    }
    if (!listed)
        return g_strdup_printf(
            "Slurm no longer knows job %s, which never started; it may have been cancelled", id);
    return g_strdup_printf(
        "Slurm job %s is %s (%s) and never started the runner; check that the compute nodes "
        "can write to the cloud's `root`",
        id, listed->state, listed->reason);
}

static void judge(void *data, const char *output, const GError *error)
{
    const Release *release = data;
    const Placement *placement = release->placement;
    const SlurmJob *listed = squeue_find(placement);
    const SlurmVerdict *verdict = verdict_find(listed ? listed->state : NULL, output ? output : "");
    if (!error && verdict) {
        job_ending_overrule(placement->ending, verdict->ending, verdict->text);
    } else if (!error && placement->task->record_offset == 0) {
        g_autofree char *text = explain_failed_start(placement, listed, output);
        job_ending_overrule(placement->ending, ENDING_START_FAILED, text);
    }
    remove_plan(data, error);
}

static bool is_worth_waiting(Release *release, const SlurmJob *listed)
{
    if (!listed || state_is_final(listed->state))
        return false;
    if (state_is(listed->state, "COMPLETING"))
        return g_get_monotonic_time() - release->begun_at < COMPLETION_PATIENCE;
    return ++release->listings < LISTING_LIMIT;
}

static void await_final_state(void *data, const GError *error)
{
    Release *release = data;
    if (error || is_worth_waiting(release, squeue_find(release->placement)))
        squeue_await(release->placement->site->cloud, release->lifetime, await_final_state, release);
    else
        slurm_read_output(release->placement, release->lifetime, judge, release);
}

static bool may_be_slurms_doing(const json_t *ending)
{
    Ending reason = job_ending_reason(ending);
    int64_t number = json_get_number(ending, "signal");
    if (number == 0)
        number = json_get_number(ending, "exit_code") - SIGNAL_EXIT_BASE;
    bool was_killed = number == SIGKILL || number == SIGTERM;
    return reason == ENDING_TERMINATED ||
           (was_killed && (reason == ENDING_EXITED || reason == ENDING_SETUP_FAILED));
}

/* One scancel is enough for all of a job's tasks. */
static bool is_first_unclaimed(const Placement *placement)
{
    const Task *task = placement->job->tasks;
    while (task->record_offset > 0)
        task++;
    return task->rank == placement->task->rank;
}

static bool may_be_queued(const Placement *placement)
{
    const SlurmJob *listed = squeue_find(placement);
    if (placement->task->record_offset > 0)
        return listed && listed->has_twin && placement->task->rank == 0;
    if (!is_first_unclaimed(placement))
        return false;
    /* A stop may have cut an sbatch short. */
    return placement->job->scheduler_id || job_ending_reason(placement->ending) == ENDING_STOPPED;
}

static void release_from_slurm(void *data, const GError *error)
{
    Release *release = data;
    const Placement *placement = release->placement;
    if (error)
        release->done(release->data, error);
    else if (placement->job->scheduler_id && job_ending_reason(placement->ending) == ENDING_LOST)
        slurm_read_output(placement, release->lifetime, judge, release);
    else if (placement->task->record_offset > 0 && may_be_slurms_doing(placement->ending))
        squeue_await(placement->site->cloud, release->lifetime, await_final_state, release);
    else if (may_be_queued(placement))
        slurm_cancel(placement, release->lifetime, remove_plan, release);
    else
        remove_plan(release, NULL);
}

void slurm_release(const Placement *placement, Lifetime *lifetime, DoneCallback done, void *data)
{
    Release *release = lifetime_alloc(lifetime, sizeof(Release));
    *release = (Release){placement, lifetime, done, data, g_get_monotonic_time(), 0};
    if (placement->site->cloud->config->install_on_login == 1 && !placement->job->scheduler_id)
        preparation_release(placement, lifetime, release_from_slurm, release);
    else
        release_from_slurm(release, NULL);
}
