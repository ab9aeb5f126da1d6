/* Submits a job's tasks as one. Wherever an sbatch may have worked unseen, Slurm is first asked for the job's
 * name. Should a twin get through all the same, only one runner gets each task's claim. */
#include "cloud/slurm/operations.h"
#include "cloud/slurm/request.h"
#include "cloud/slurm/time_limit.h"
#include "cloud/slurm/verdict.h"

typedef struct Start {
    const Placement *placement; /* the first, which stands for all */
    Gang gang;
    Lifetime *lifetime;
    DoneCallback done;
    void *data;
    char *complaint; /* sbatch's */
} Start;

void slurm_adopt(const Placement *placement, const char *id, const char *partition)
{
    g_autofree char *text = g_strdup_printf("Slurm has it as job %s", id);
    placement_report(placement, EVENT_ACCEPTED,
                     json_pack("{ss ss ss*}", "text", text, "scheduler_id", id, "group", partition));
}

static void finish(const Start *start, const char *id)
{
    slurm_adopt(start->placement, id, request_partition(start->gang));
    start->done(start->data, NULL);
}

static void postpone(const Start *start, const char *why)
{
    g_autoptr(GError) error = NULL;
    error_set(&error, ERROR_UNREACHABLE, "%s", why);
    start->done(start->data, error);
}

static void refuse(const Start *start)
{
    placement_report(start->placement, EVENT_ENDED, job_ending_new(ENDING_START_FAILED, start->complaint));
}

static void settle_failure(void *data, const SlurmJob *found, const GError *error)
{
    const Start *start = data;
    bool is_passing = complaint_is_passing(start->complaint);
    /* Slurm lists some of the jobs that it refuses, as failed. */
    if (found && (is_passing || !state_is(found->state, "FAILED")))
        finish(start, found->id);
    else if (is_passing || error_is(error, ERROR_UNREACHABLE))
        postpone(start, start->complaint);
    else
        refuse(start);
}

static void take_answer(void *data, const CommandResult *result, const GError *error)
{
    Start *start = data;
    if (error) {
        postpone(start, error->message);
        return;
    }
    g_autofree char *id = result->status == 0 ? sbatch_find_id(result->output) : NULL;
    if (id) {
        finish(start, id);
        return;
    }
    start->complaint = result->status ? command_complaint(result, NULL) : g_strdup("sbatch gave no job id");
    lifetime_on_end(start->lifetime, g_free, start->complaint);
    squeue_look_up(start->placement, start->lifetime, settle_failure, start);
}

static void run_sbatch(void *data, int64_t minutes)
{
    Start *start = data;
    g_auto(GStrv) arguments = request_arguments(start->gang, minutes);
    g_autofree char *script = request_script(start->gang);
    SlurmCommand command = {
        .arguments = (const char *const *)arguments, .input = script, .job = start->placement->job->id};
    cluster_run(start->placement->site->cloud, start->lifetime, &command, take_answer, start);
}

static void submit(Start *start)
{
    time_limit_choose(start->placement, request_partition(start->gang), start->lifetime, run_sbatch, start);
}

static void submit_unless_listed(void *data, const GError *error)
{
    Start *start = data;
    const SlurmJob *found = squeue_find(start->placement);
    if (found)
        finish(start, found->id);
    else if (error_is(error, ERROR_UNREACHABLE))
        start->done(start->data, error);
    else
        submit(start);
}

void slurm_start(const Placement *const *placements, const JobSpec *const *specs, Lifetime *lifetime,
                 DoneCallback done, void *data)
{
    Start *start = lifetime_alloc(lifetime, sizeof(Start));
    *start = (Start){placements[0], {placements, specs}, lifetime, done, data, NULL};
    if (start->placement->may_have_started)
        squeue_await(start->placement->site->cloud, lifetime, submit_unless_listed, start);
    else
        submit(start);
}

json_t *slurm_describe(const Placement *const *placements, const JobSpec *const *specs)
{
    Gang gang = {placements, specs};
    int64_t minutes = time_limit_for(placements[0]->site->cloud, placements[0]->job, request_partition(gang));
    g_auto(GStrv) arguments = request_arguments(gang, minutes);
    g_autofree char *script = request_script(gang);
    return json_pack("{so so}", "command", json_from_strings(arguments), "script", json_from_bytes(script));
}
