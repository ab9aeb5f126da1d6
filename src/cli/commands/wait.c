/* stoker wait */
#include "cli/jobs.h"
#include "cli/outputs.h"

static json_t *await_job(Call *call, json_t *job, GError **error)
{
    json_t *ended = outputs_await(call->client, job, error);
    if (!ended)
        return NULL;
    if (!outputs_report(ended) || !job_is_in(ended, "succeeded"))
        call->exit_status = EXIT_FAILURE;
    g_autofree char *outcome = job_describe_outcome(ended);
    if (!call->json)
        print_result("%s", outcome);
    return ended;
}

static bool wait_for_jobs(Call *call, GError **error)
{
    g_autoptr(json_t) jobs = jobs_choose(call, error);
    if (!jobs)
        return false;
    g_autoptr(json_t) ended = jobs_act(call, jobs, await_job);
    if (call->json)
        print_json(ended);
    return true;
}

const Command wait_command = {
    .name = "wait",
    .usage = "JOB... | -s STATE",
    .summary = "Wait until jobs have ended; exit 0 only if all succeeded",
    .details = "It also waits for the upload of a job with `outputs`, and exits 1 if that fails.",
    .examples = "wait 7 8 && echo done\n"
                "wait -s queued -s running",
    .options = OPTION_TABLES(state_options, common_options),
    .most_words = ANY_WORDS,
    .run = wait_for_jobs,
};
