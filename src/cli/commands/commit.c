/* stoker commit, and the process that does the server's work on images */
#include <inttypes.h>

#include "base/units.h"
#include "cli/chore.h"
#include "cli/jobs.h"
#include "cli/progress.h"
#include "image/errand.h"
#include "spec/image_config.h"

static const Option options[] = {
    {.names = "--no-wait", .help = "Return once it has begun"},
    {.names = "--cancel", .help = "End the job's commit that is under way"},
    {0},
};

static bool is_in(const json_t *commit, const char *state)
{
    return g_strcmp0(json_get_text(commit, "state"), state) == 0;
}

static void show_progress(Progress *progress, const json_t *commit)
{
    progress_update_bytes(progress, json_get_text(commit, "step"), json_get_number(commit, "done"),
                          json_get_number(commit, "total"));
}

/* Takes over the commit, and returns it as it has ended. */
static json_t *await_end(Call *call, const json_t *job, json_t *begun, GError **error)
{
    g_auto(Progress) progress = {0};
    json_t *commit = begun;
    while (is_in(commit, "running")) {
        show_progress(&progress, commit);
        g_autofree char *rest =
            g_strdup_printf("/commit?after=%" PRId64, json_get_number(commit, "revision"));
        g_autofree char *target = job_target(job, rest);
        json_decref(commit);
        commit = client_call(call->client, "GET", target, NULL, error);
    }
    return commit;
}

static void print_notes(const json_t *commit)
{
    const json_t *notes = json_object_get(commit, "notes");
    for (size_t index = 0; index < json_array_size(notes); index++)
        print_note("%s", json_string_value(json_array_get(notes, index)));
    int64_t more = json_get_number(commit, "note_count") - (int64_t)json_array_size(notes);
    if (more > 0)
        print_note("There are %" PRId64 " more such files.", more);
}

static void print_image(const json_t *image)
{
    g_autofree char *size = size_describe(json_get_number(image, "size"));
    g_autofree char *where = json_get_text(image, "site")
                                 ? g_strconcat(", in the engine on ", json_get_text(image, "site"), NULL)
                                 : g_strdup("");
    print_note("Saved %s of changes%s. Use it with `-d %s`.", size, where, json_get_text(image, "name"));
    print_result("%s", json_get_text(image, "reference"));
}

static bool report(Call *call, const json_t *commit, GError **error)
{
    bool is_cancelling = arguments_have(&call->arguments, "--cancel");
    if (call->json)
        print_json(commit);
    if (is_in(commit, "failed") && !is_cancelling)
        return error_set(error, ERROR_FAILED, "the image %s was not saved: %s", json_get_text(commit, "name"),
                         json_get_text(commit, "message"));
    if (call->json)
        return true;
    print_notes(commit);
    if (is_in(commit, "done"))
        print_image(json_object_get(commit, "image"));
    else if (is_cancelling)
        print_note("The image %s was not saved: %s.", json_get_text(commit, "name"),
                   json_get_text(commit, "message"));
    else
        print_note("The server is saving it; `%s events %" PRId64 "` will say how that ends.",
                   g_get_prgname(), json_get_number(commit, "job"));
    return true;
}

static json_t *begin(Call *call, const json_t *job, const char *name, GError **error)
{
    g_autofree char *filter = task_filter(&call->arguments);
    g_autofree char *rest = g_strconcat("/commit", *filter ? "?" : NULL, filter + 1, NULL);
    g_autofree char *target = job_target(job, rest);
    g_autoptr(json_t) request = json_pack("{so}", "name", json_from_bytes(name));
    json_t *commit = client_call(call->client, "POST", target, request, error);
    return arguments_have(&call->arguments, "--no-wait") ? commit : await_end(call, job, commit, error);
}

static bool run_commit(Call *call, GError **error)
{
    const char *name = arguments_word(&call->arguments, 1);
    if (!name == !arguments_have(&call->arguments, "--cancel"))
        return error_set(error, ERROR_USAGE,
                         "give a name for the image, as in `commit 7 my-env`, or only --cancel");
    g_autofree char *checked = name ? image_short_name(name, error) : NULL;
    if (name && !checked)
        return error_as_usage(error);
    g_autoptr(json_t) job = job_fetch(call->client, arguments_word(&call->arguments, 0), error);
    if (!job)
        return false;
    g_autofree char *target = job_target(job, "/commit");
    g_autoptr(json_t) commit =
        name ? begin(call, job, name, error) : client_call(call->client, "DELETE", target, NULL, error);
    return commit && report(call, commit, error);
}

const Command commit_command = {
    .name = "commit",
    .usage = "JOB NAME [FLAGS]",
    .summary = "Save a running job's container as an image",
    .details =
        "The job goes on meanwhile. Its mounts, its folders and its secrets are not saved. The server does\n"
        "the work, and goes on after Ctrl-C. Later jobs take the image with `-d NAME`.",
    .examples = "commit 7 my-env\n"
                "commit notebook my-env:v2",
    .options = OPTION_TABLES(options, task_options, common_options),
    .least_words = 1,
    .most_words = 2,
    .run = run_commit,
};

static bool run_errand(Call *call, GError **error)
{
    g_autoptr(json_t) order = errand_read_order(error);
    if (!order)
        return false;
    chore_attach(call);
    errand_run(order);
    return true;
}

const Command server_image_command = {
    .name = "server image",
    .usage = "[FLAGS]",
    .summary = "Save, fetch or delete an image, for the server",
    .hidden = true,
    .examples = "server image",
    .options = OPTION_TABLES(common_options),
    .venue = VENUE_HERE,
    .run = run_errand,
};
