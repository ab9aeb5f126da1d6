/* stoker resubmit */
#include "cli/job_flags.h"
#include "cli/jobs.h"
#include "cli/submission.h"

static const Option options[] = {
    {.names = "--resume", .help = "Use the earlier job's output folder and its copy of the code"},
    {.names = "--follow", .help = "Follow the log and exit as the job did, like `run`"},
    {0},
};

static bool resubmit(Call *call, GError **error)
{
    const Arguments *arguments = &call->arguments;
    g_autoptr(json_t) job = job_fetch(call->client, arguments_word(arguments, 0), error);
    if (!job)
        return false;
    g_auto(Submission) submission = {
        .spec = job_spec_new(),
        .earlier_job = job_id(job),
        .earlier_folder = json_get_bytes(job, "workdir"),
        .resume = arguments_have(arguments, "--resume"),
        .follow = arguments_have(arguments, "--follow"),
    };
    return job_spec_read_json(submission.spec, json_object_get(job, "spec"), "the earlier job", error) &&
           job_flags_apply(submission.spec, arguments, 1, error) && submission_send(&submission, call, error);
}

const Command resubmit_command = {
    .name = "resubmit",
    .usage = "JOB [FLAGS] [COMMAND... | 'SHELL TEXT' | -- COMMAND...]",
    .summary = "Queue a job again, with the same code and settings",
    .details =
        "Flags change the settings. A packaged job runs its code as first submitted, unless -u is given.",
    .examples = "resubmit linear -M 2G\n"
                "resubmit 7 --resume -t 24h",
    .options = OPTION_TABLES(options, job_options, submission_options, common_options),
    .least_words = 1,
    .most_words = ANY_WORDS,
    .starts_command = starts_command_after_job,
    .run = resubmit,
};
