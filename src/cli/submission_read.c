/* The first half of a submission: from a file, flags and words to a spec. */
#include "cli/job_flags.h"
#include "cli/jobs.h"
#include "cli/submission.h"
#include "spec/dialects/finish.h"

static char **words_after(const Arguments *arguments, size_t skipped_words)
{
    g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
    for (size_t index = skipped_words; index < arguments->words->len; index++)
        g_strv_builder_add(builder, arguments_word(arguments, index));
    if (arguments->rest)
        g_strv_builder_addv(builder, (const char **)arguments->rest);
    return g_strv_builder_end(builder);
}

static bool is_for_ray(void *data)
{
    const Call *call = data;
    const char *reference = arguments_value(&call->arguments, "--framework-id");
    g_autoptr(json_t) framework = reference ? job_fetch(call->client, reference, NULL) : NULL;
    return g_strcmp0(json_get_text(framework, "type"), "ray") == 0;
}

static bool has_queues(void *data)
{
    const Call *call = data;
    g_autoptr(json_t) queues = client_call(call->client, "GET", "/queues?brief", NULL, NULL);
    return json_array_size(queues) > 0;
}

/* `words` are those after the file. */
static bool read_file(Submission *submission, Call *call, const char *file, char **words, GError **error)
{
    g_auto(Translation) translation = {
        .path = file,
        .arguments = words,
        .cloud = arguments_value(&call->arguments, "--cloud"),
        .means_opus = is_for_ray,
        .has_queues = has_queues,
        .data = call,
        .spec = submission->spec,
    };
    if (!translation_run(&translation, error))
        return false;
    for (guint index = 0; index < translation.warnings->len; index++)
        print_error("%s", (const char *)translation.warnings->pdata[index]);
    submission->dialect = translation.dialect;
    submission->files_finish = g_steal_pointer(&translation.finish);
    return true;
}

bool submission_read_file_and_flags(Submission *submission, Call *call, const char *file, GError **error)
{
    return (!file || read_file(submission, call, file, (char *[]){NULL}, error)) &&
           job_flags_apply_without_command(submission->spec, &call->arguments, error);
}

bool submission_read(Submission *submission, Call *call, const char *file, GError **error)
{
    const Arguments *arguments = &call->arguments;
    const char *first = arguments_word(arguments, 0);
    bool first_is_file = !file && first && !is_shell_text(first);
    if (first_is_file)
        file = first;
    else if (first && !is_shell_text(first))
        return error_set(error, ERROR_USAGE, "a job has one file, not both %s and %s", file, first);

    JobSpec *spec = submission->spec;
    g_auto(GStrv) words = words_after(arguments, first_is_file);
    if (file && !read_file(submission, call, file, words, error))
        return false;
    /* The words after a script are its arguments, as they are to sbatch. */
    bool applied = file && submission->dialect->is_script
                       ? job_flags_apply_without_command(spec, arguments, error)
                       : job_flags_apply(spec, arguments, first_is_file, error);
    const char *finish = submission->finish ? submission->finish : submission->files_finish;
    return applied && (!finish || job_spec_add_finish(spec, finish, error));
}
