/* The habits of opus, kept when the program is called by that name; and its `rayjob`, under every name. */

#include "cli/fields.h"
#include "cli/frameworks.h"
#include "cli/job_flags.h"
#include "cli/output.h"
#include "cli/submission.h"
#include "cli/table.h"

/* Flags may follow the commands. */
static bool is_never(const char *word G_GNUC_UNUSED, size_t position G_GNUC_UNUSED)
{
    return false;
}

static bool read_job(Submission *submission, Call *call, GError **error)
{
    const char *first = arguments_word(&call->arguments, 0);
    bool has_file = first && !is_shell_text(first) && !starts_command_after_file(first, 0);
    *submission = (Submission){.spec = job_spec_new(), .renames = true, .follow = submission->follow};
    if (!submission_read_file_and_flags(submission, call, has_file ? first : NULL, error))
        return false;
    if (!submission->spec->package && !submission->spec->workdir)
        submission->spec->package = g_strdup("none");
    return job_flags_apply_commands(submission->spec, &call->arguments, has_file, error);
}

static bool submit(Call *call, GError **error)
{
    g_auto(Submission) submission = {.follow = true};
    if (!read_job(&submission, call, error))
        return false;
    if (!submission.spec->framework)
        return error_set(error, ERROR_USAGE, "name the framework with -f ID");
    return submission_send(&submission, call, error);
}

static bool submit_rayjob(Call *call, GError **error)
{
    g_auto(Submission) submission = {0};
    if (!read_job(&submission, call, error))
        return false;
    if (!json_is_object(submission.spec->framework))
        return error_set(error, ERROR_USAGE, "give a file with `frameworkSpec` and `jobSpec`");
    return submission_send(&submission, call, error);
}

static const char *status_of_job(const json_t *job)
{
    if (g_strcmp0(json_get_text(job, "cause"), "framework-ended") == 0)
        return "TERMINATED";
    if (job_has_ended(job))
        return job_is_in(job, "succeeded") ? "SUCCEEDED" : job_is_in(job, "failed") ? "FAILED" : "STOPPED";
    return job_is_in(job, "running") || job_is_in(job, "stopping") ? "RUNNING" : "PENDING";
}

static const char *status_of_rayjob(const json_t *job)
{
    if (!json_get_flag(job, "paired"))
        return NULL;
    if (job_has_ended(job))
        return job_is_in(job, "stopped") ? "INTERRUPTED" : "COMPLETED";
    return job_is_in(job, "queued") ? "INIT" : job_is_in(job, "pending") ? "LAUNCHED" : "SUBMITTED";
}

static bool print_jobs(Call *call, StatusOf status_of, const char *statuses, GError **error)
{
    g_autofree char *query = framework_filter(call, error);
    g_autoptr(json_t) jobs = query ? jobs_with_status(call, query, status_of, statuses, error) : NULL;
    if (!jobs)
        return false;
    g_autoptr(Table) table = table_new();
    table_add_header(table, "JOB_ID NAME STATUS SUBMITTED RUNNING_TIME FRAMEWORK_ID");
    size_t index;
    json_t *job;
    json_array_foreach(jobs, index, job) {
        table_take(table, STYLE_PLAIN, field_number(job, "id"));
        table_take(table, STYLE_PLAIN, json_get_bytes(job, "name"));
        table_take(table, state_style(json_get_text(job, "state")), json_get_bytes(job, "status"));
        table_take(table, STYLE_PLAIN, field_time(job, "submitted_at"));
        table_take(table, STYLE_PLAIN, field_interval(job, "started_at", "ended_at"));
        table_take(table, STYLE_PLAIN, field_number(job, "framework"));
        table_end_row(table);
    }
    if (call->json)
        print_json(jobs);
    else
        table_print(table, stdout);
    return true;
}

static bool list(Call *call, GError **error)
{
    return print_jobs(call, status_of_job, "INIT PENDING RUNNING SUCCEEDED FAILED STOPPED TERMINATED", error);
}

static bool list_rayjobs(Call *call, GError **error)
{
    return print_jobs(call, status_of_rayjob, "INIT LAUNCHED SUBMITTED INTERRUPTED COMPLETED", error);
}

static const Command opus_submit_command = {
    .name = "submit",
    .usage = "-f ID [FILE] [FLAGS] ['COMMAND'...]",
    .summary = "Send a framework a job, and follow its log",
    .details = "Each command runs if the one before it has succeeded. Ctrl-C leaves the job running.",
    .examples = "job submit -f 1 job.yaml -j bigger-batch 'cd ~/rl' 'bash run.sh --batch-size 256'",
    .options = OPTION_TABLES(job_options, submission_options, common_options),
    .most_words = ANY_WORDS,
    .starts_command = is_never,
    .run = submit,
};

static const Command opus_list_command = {
    .name = "list",
    .usage = "[FLAGS]",
    .summary = "List the jobs",
    .details = "TERMINATED is for a job whose framework has ended.",
    .examples = "job list -s running -s pending -f 1",
    .options = OPTION_TABLES(status_options, framework_filter_options, common_options),
    .run = list,
};

const Command rayjob_submit_command = {
    .name = "rayjob submit",
    .usage = "FILE [FLAGS] ['COMMAND'...]",
    .summary = "Launch a framework for one job, and print the job's id",
    .details = "FILE is opus's, with `frameworkSpec` and `jobSpec`. `submit` takes it too.",
    .examples = "rayjob submit --cloud hpc:gpu -n nightly rayjob.yaml",
    .options = OPTION_TABLES(job_options, submission_options, common_options),
    .most_words = ANY_WORDS,
    .starts_command = is_never,
    .run = submit_rayjob,
};

const Command rayjob_list_command = {
    .name = "rayjob list",
    .usage = "[FLAGS]",
    .summary = "List the jobs that have a framework of their own",
    .examples = "rayjob list -s completed",
    .options = OPTION_TABLES(status_options, common_options),
    .run = list_rayjobs,
};

const Persona opus_persona = {
    .program = "opus",
    .commands =
        (const Command *const[]){&opus_submit_command, &opus_list_command, &following_logs_command, NULL},
};
