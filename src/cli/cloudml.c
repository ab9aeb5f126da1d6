/* The habits of Xiaomi Cloud-ML's command, kept when the program is called as `cloudml`. Only submit differs.
 */
#include "cli/job_flags.h"
#include "cli/submission.h"
#include "spec/dialects/dialect.h"

static const Option options[] = {
    {.names = "-f, --filename", .value = "FILE", .help = "A job file, Cloud-ML's or Stoker's"},
    {.names = "-W, --watch", .help = "Follow the job, and exit as it did"},
    {"-pc, --prepare_command", "TEXT", "Shell code to run first", "setup", NULL},
    {"-dc, --docker_command", "TEXT", "Shell code to run instead of a module", "run", NULL},
    {.names = "-fc, --finish_command",
     .value = "TEXT",
     .help = "Shell code to run last; the job keeps its status"},
    {0},
};

static const Option *const tables[] = {options, job_options, submission_options, common_options, NULL};

static bool submit(Call *call, GError **error)
{
    const Arguments *given = &call->arguments;
    g_auto(Submission) submission = {
        .spec = job_spec_new(),
        .finish = arguments_value(given, "--finish_command"),
        .follow = arguments_have(given, "--watch"),
    };
    bool has_counts = arguments_have(given, "--ps") || arguments_have(given, "--workers");
    return submission_read(&submission, call, arguments_value(given, "--filename"), error) &&
           (!has_counts || cloudml_add_master(submission.spec, error)) &&
           submission_send(&submission, call, error);
}

static const Command cloudml_submit_command = {
    .name = "submit",
    .usage = "[FLAGS] [-- COMMAND...]",
    .summary = "Queue a job and print its id",
    .examples = "jobs submit -n linear -m trainer.task -u ./project -c 0.5 -M 100M\n"
                "jobs submit -f job.json -W",
    .options = tables,
    .most_words = ANY_WORDS,
    .starts_command = starts_command_after_file,
    .run = submit,
};

const Persona cloudml_persona = {
    .program = "cloudml",
    .commands = (const Command *const[]){&cloudml_submit_command, NULL},
};
