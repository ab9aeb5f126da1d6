/* Slurm's part in a task's orders. A runner looks for them by itself, since a signal could reach its node
 * before they do. That leaves the task that has no runner yet, and the time limit. */
#include <inttypes.h>

#include "cloud/slurm/operations.h"
#include "cloud/slurm/time_limit.h"
#include "job/diagnosis.h"

typedef struct Errand {
    const Placement *placement;
    Lifetime *lifetime;
    DoneCallback done;
    void *data;
} Errand;

static Errand *errand_new(const Placement *placement, Lifetime *lifetime, DoneCallback done, void *data)
{
    Errand *errand = lifetime_alloc(lifetime, sizeof(Errand));
    *errand = (Errand){placement, lifetime, done, data};
    return errand;
}

static void check_cancellation(void *data, const CommandResult *result, const GError *failure)
{
    const Errand *errand = data;
    g_autofree char *complaint = command_complaint(result, failure);
    bool has_no_slurm = result && result->status == STATUS_NOT_FOUND && !errand->placement->job->scheduler_id;
    g_autoptr(GError) error = NULL;
    if (complaint && !has_no_slurm)
        error_set(&error, ERROR_UNREACHABLE, "cannot cancel the job in Slurm: %s", complaint);
    errand->done(errand->data, error);
}

void slurm_cancel(const Placement *placement, Lifetime *lifetime, DoneCallback done, void *data)
{
    g_autofree char *name = slurm_job_name(placement->job);
    SlurmCommand command = {.arguments = (const char *[]){"scancel", "--quiet", "--name", name, NULL},
                            .job = placement->job->id};
    cluster_run(placement->site->cloud, lifetime, &command, check_cancellation,
                errand_new(placement, lifetime, done, data));
}

static void check_time_limit(void *data, const CommandResult *result, const GError *error)
{
    const Errand *errand = data;
    g_autofree char *complaint = error ? NULL : command_complaint(result, NULL);
    if (complaint) {
        g_autofree char *text = g_strdup_printf(
            "Slurm keeps the time limit that it had, which only an operator may raise: %s", complaint);
        placement_report(errand->placement, EVENT_NOTICE, json_pack("{ss}", "text", text));
    }
    errand->done(errand->data, error);
}

static void set_time_limit(void *data, int64_t minutes)
{
    Errand *errand = data;
    g_autofree char *job = g_strconcat("JobId=", errand->placement->job->scheduler_id, NULL);
    g_autofree char *limit =
        minutes ? g_strdup_printf("TimeLimit=%" PRId64, minutes) : g_strdup("TimeLimit=UNLIMITED");
    SlurmCommand command = {.arguments = (const char *[]){"scontrol", "update", job, limit, NULL},
                            .job = errand->placement->job->id};
    cluster_run(errand->placement->site->cloud, errand->lifetime, &command, check_time_limit, errand);
}

void slurm_signal(const Placement *placement, Lifetime *lifetime, DoneCallback done, void *data)
{
    const Job *job = placement->job;
    if (job_is_halting(job)) {
        placement_stop_unless_claimed(placement, lifetime, done, data);
    } else if (job->timeout_changed && job->scheduler_id && placement->task->rank == 0) {
        time_limit_choose(placement, job->group, lifetime, set_time_limit,
                          errand_new(placement, lifetime, done, data));
    } else {
        done(data, NULL);
    }
}
