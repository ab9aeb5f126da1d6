/* stoker exec, and stoker shell, which does the same in a job of its own. */
#include "cli/job_flags.h"
#include "cli/jobs.h"
#include "cli/submission.h"
#include "cli/terminal.h"

/* The job itself has nothing to do: being interactive keeps it open. */
#define SHELL_JOB_SCRIPT "# a terminal"
#define SHELL_JOB_NAME "shell"

static bool run_words(Call *call, const json_t *job, const char *shell_text, bool owner, GError **error)
{
    const char *const script[] = {"sh", "-c", shell_text, NULL};
    return terminal_run(call, job, shell_text ? script : (const char *const *)call->arguments.rest, owner,
                        error);
}

static bool check_command(const Call *call, const char *shell_text, GError **error)
{
    return !shell_text || !call->arguments.rest ||
           error_set(error, ERROR_USAGE,
                     "'%s' is shell text, which must be one word; put all of the command inside the quotes",
                     shell_text);
}

static bool exec(Call *call, GError **error)
{
    const char *shell_text = arguments_word(&call->arguments, 1);
    if (!check_command(call, shell_text, error))
        return false;
    g_autoptr(json_t) job = job_fetch(call->client, arguments_word(&call->arguments, 0), error);
    return job && run_words(call, job, shell_text, false, error);
}

/* The job is as the file and the flags say, but the command is the terminal's. */
static json_t *submit_shell_job(Call *call, const char *file, GError **error)
{
    g_auto(Submission) submission = {.spec = job_spec_new()};
    g_autoptr(json_t) defaults = json_pack("{ss}", "name", SHELL_JOB_NAME);
    g_autoptr(json_t) overrides =
        json_pack("{ss sn sb}", "run", SHELL_JOB_SCRIPT, "args", "interactive", true);
    bool sound = job_spec_read_json(submission.spec, defaults, "shell", error) &&
                 submission_read_file_and_flags(&submission, call, file, error) &&
                 job_spec_read_json(submission.spec, overrides, "shell", error);
    return sound ? submission_post(&submission, call, error) : NULL;
}

static bool shell(Call *call, GError **error)
{
    const Arguments *arguments = &call->arguments;
    const char *first = arguments_word(arguments, 0);
    const char *file = first && !is_shell_text(first) ? first : NULL;
    const char *shell_text = arguments_word(arguments, file ? 1 : 0);
    if (!file && arguments->words->len > 1)
        return error_set(error, ERROR_USAGE, "unexpected argument '%s'", arguments_word(arguments, 1));
    if (arguments_have(arguments, "--module"))
        return error_set(error, ERROR_USAGE, "a shell runs no module; write `-- python -m MODULE`");
    g_autoptr(json_t) job =
        check_command(call, shell_text, error) ? submit_shell_job(call, file, error) : NULL;
    if (!job || !run_words(call, job, shell_text, true, error))
        return false;
    /* So that the next command finds its resources free. */
    g_autoptr(json_t) ended = job_await(call->client, job, NULL);
    return true;
}

const Command exec_command = {
    .name = "exec",
    .usage = "JOB [--task TASK] [COMMAND... | 'SHELL TEXT' | -- COMMAND...]",
    .summary = "Open a shell, or run a command, inside a running job",
    .details = "It has the job's variables, folder and limits, and ends with the job. The exit code is the\n"
               "command's. It gets a terminal if input and output are one, and otherwise pipes.",
    .examples = "exec linear\n"
                "exec 7 nvidia-smi\n"
                "exec 7 -- tar c checkpoints > checkpoints.tar",
    .options = OPTION_TABLES(task_options, common_options),
    .least_words = 1,
    .most_words = 2,
    .starts_command = starts_command_after_job,
    .run = exec,
};

const Command shell_command = {
    .name = "shell",
    .usage = "[FILE] [FLAGS] [COMMAND... | 'SHELL TEXT' | -- COMMAND...]",
    .summary = "Open a shell in a new job, which ends with it",
    .details = "The job is as `submit` would make it, less its command.",
    .examples = "shell -c 4 -M 8G\n"
                "shell job.yaml\n"
                "shell -u . ipython",
    .options = OPTION_TABLES(job_options, common_options),
    .most_words = 2,
    .starts_command = starts_command_after_file,
    .run = shell,
};
