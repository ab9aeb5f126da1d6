/* stoker submit and stoker run, which differ only in whether they stay with the job. */
#include "cli/job_flags.h"
#include "cli/submission.h"

#define USAGE "[FILE] [FLAGS] [COMMAND... | 'SHELL TEXT' | -- COMMAND...]"
#define HOW_WORDS_ARE_READ                                                                           \
    "Flags override the job file, and a command replaces its `run`. Put flags before the command:\n" \
    "whatever follows the command's first word belongs to the job. FILE may also be an\n"            \
    "sbatch script, and the words after it are then its arguments; or a job file of Octopus,\n"      \
    "OpenPAI, Cloud-ML or opus, which --dry-run translates."

static bool read_and_send(Call *call, bool follow, GError **error)
{
    g_auto(Submission) submission = {.spec = job_spec_new(), .follow = follow};
    return submission_read(&submission, call, NULL, error) && submission_send(&submission, call, error);
}

static bool submit(Call *call, GError **error)
{
    return read_and_send(call, false, error);
}

static bool run(Call *call, GError **error)
{
    return read_and_send(call, true, error);
}

const Command submit_command = {
    .name = "submit",
    .usage = USAGE,
    .summary = "Queue a job and print its id",
    .details = HOW_WORDS_ARE_READ,
    .examples = "submit -n linear -m trainer.task -u ./project -c 0.5 -M 100M\n"
                "submit job.yaml -e SEED=7\n"
                "submit -t 2h 'make data && python train.py'",
    .options = OPTION_TABLES(job_options, submission_options, common_options),
    .most_words = ANY_WORDS,
    .starts_command = starts_command_after_file,
    .run = submit,
};

const Command run_command = {
    .name = "run",
    .usage = USAGE,
    .summary = "Submit a job, follow its log, and exit as it did",
    .details = "Ctrl-C only detaches: the job goes on.\n\n" HOW_WORDS_ARE_READ,
    .examples = "run -c 4 -M 8G python train.py --lr 0.1\n"
                "run job.yaml",
    .options = OPTION_TABLES(job_options, submission_options, common_options),
    .most_words = ANY_WORDS,
    .starts_command = starts_command_after_file,
    .run = run,
};
