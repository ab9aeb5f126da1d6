/* The habits of Xiaomi Cloud-ML's command, kept when the program is called as `cloudml`. Only submit differs.
 */
#include "base/text.h"
#include "cli/job_flags.h"
#include "cli/submission.h"
#include "spec/document.h"
#include "spec/scripts.h"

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

/* The keys of Cloud-ML's job file are its long flags. NULL if this is not such a file. */
static char **read_as_flags(const char *path)
{
    bool can_read_twice = path && g_file_test(path, G_FILE_TEST_IS_REGULAR);
    g_autoptr(Document) document = can_read_twice ? document_read_file(path, NULL) : NULL;
    const Node *root = document ? document->root : NULL;
    if (!root || !(node_member(root, "job_name") || node_member(root, "module_name") ||
                   node_member(root, "trainer_uri")))
        return NULL;
    g_autoptr(GStrvBuilder) flags = g_strv_builder_new();
    for (size_t index = 0; index < root->keys->len; index++) {
        const Node *key = root->keys->pdata[index];
        const Node *value = root->values->pdata[index];
        g_autofree char *flag = g_strconcat("--", key->text, "=", value->text, NULL);
        if (!node_is_empty(value))
            g_strv_builder_add(flags, flag);
    }
    return g_strv_builder_end(flags);
}

/* Makes the command shell code. A spec that is wrong in itself is left for submission_send() to refuse. */
static bool add_finish_command(JobSpec *spec, const char *finish, GError **error)
{
    if (!finish || !job_spec_check(spec, NULL))
        return true;
    /* Named by its path, the interpreter would not see what was installed for the job. */
    if (spec->module && spec->python)
        return error_set(error, ERROR_USAGE,
                         "-fc cannot go with both -m and --python; use -dc 'python -m ...'");
    if (!spec->name)
        spec->name = job_spec_default_name(spec);
    g_auto(GStrv) argv = command_arguments(spec);
    g_autofree char *command = argv ? text_join_arguments((const char *const *)argv) : g_strdup(spec->run);
    g_free(spec->run);
    spec->run = g_strdup_printf("(%s\n)\nstatus=$?\n(%s\n)\nexit $status", command, finish);
    g_clear_pointer(&spec->argv, g_strfreev);
    g_clear_pointer(&spec->module, g_free);
    g_clear_pointer(&spec->args, g_strfreev);
    return true;
}

static bool submit(Call *call, GError **error)
{
    const Arguments *given = &call->arguments;
    const char *file = arguments_value(given, "--filename");
    const char *finish = arguments_value(given, "--finish_command");
    g_auto(Submission) submission = {.spec = job_spec_new(), .follow = arguments_have(given, "--watch")};
    g_auto(GStrv) flags = read_as_flags(file);
    g_auto(Arguments) from_file = {0};
    if (flags) {
        if (!arguments_parse(&from_file, flags, tables, NULL, error) ||
            !job_flags_apply(submission.spec, &from_file, 0, error)) {
            g_prefix_error(error, "%s: ", file);
            return false;
        }
        finish = finish ? finish : arguments_value(&from_file, "--finish_command");
    }
    return submission_read(&submission, given, flags ? NULL : file, error) &&
           add_finish_command(submission.spec, finish, error) && submission_send(&submission, call, error);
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
