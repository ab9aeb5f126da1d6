#include "cli/outputs.h"

#include <inttypes.h>

#include "base/units.h"
#include "cli/jobs.h"
#include "cli/progress.h"
#include "cli/stored_key.h"
#include "storage/probe.h"
#include "storage/settings.h"

enum {
    PROGRESS_INTERVAL = 200 * 1000,
};

static bool probe_with_key_of_shell(Client *client, const char *address, json_t *request, char **ret_trouble,
                                    GError **error)
{
    g_autoptr(json_t) server = client_call(client, "GET", "/server", NULL, error);
    json_object_set_new(request, "storage_variables", storage_variables_collect());
    return server && storage_probe(address, json_object_get(server, "storage"), ret_trouble, error);
}

bool outputs_prepare(Client *client, const char *address, json_t *request, GError **error)
{
    g_autofree char *trouble = NULL;
    g_autoptr(GError) failure = NULL;
    if (stored_key_opens(client, address))
        (void)stored_key_probe(client, address, &trouble, &failure);
    else if (!client_is_remote(client))
        (void)probe_with_key_of_shell(client, address, request, &trouble, &failure);
    if (trouble)
        print_error("outputs %s: %s; the upload will be tried all the same", address, trouble);
    return !failure || error_set(error, ERROR_FAILED, "outputs %s: %s", address, failure->message);
}

static bool upload_is(const json_t *job, const char *state)
{
    return g_strcmp0(json_get_text(json_object_get(job, "upload"), "state"), state) == 0;
}

bool outputs_are_stored(const json_t *job)
{
    return upload_is(job, "done");
}

static bool is_owed(const json_t *job)
{
    return upload_is(job, "pending") || upload_is(job, "uploading");
}

/* Returns whether the upload is held up. Each new reason is told once. */
static bool tell_of_delay(const json_t *job, char **told, Progress *progress)
{
    g_autofree char *reason = json_get_bytes(json_object_get(job, "upload"), "message");
    if (reason && g_strcmp0(reason, *told) != 0) {
        progress_clear(progress);
        print_error("the upload is delayed: %s", reason);
        g_free(*told);
        *told = g_strdup(reason);
    }
    return reason != NULL;
}

json_t *outputs_await(Client *client, json_t *job, GError **error)
{
    bool is_watched = terminal_width(stderr) > 0;
    g_autofree char *target = job_target(job, is_watched ? "" : "?wait=true&uploaded=true");
    g_auto(Progress) progress = {0};
    g_autofree char *told = NULL;
    g_autoptr(json_t) latest = job_await(client, job, error);
    while (latest && is_owed(latest)) {
        const json_t *upload = json_object_get(latest, "upload");
        if (!tell_of_delay(latest, &told, &progress))
            progress_update(&progress, "Uploading", json_get_number(upload, "size"),
                            MAX(json_get_number(upload, "total_size"), 1));
        if (is_watched)
            g_usleep(PROGRESS_INTERVAL);
        json_decref(latest);
        latest = client_call(client, "GET", target, NULL, error);
    }
    return g_steal_pointer(&latest);
}

bool outputs_report(const json_t *job)
{
    if (!upload_is(job, "failed") && !upload_is(job, "cancelled"))
        return true;
    g_autofree char *label = job_label(job);
    g_autofree char *description = outputs_describe(job);
    print_error("job %s: the upload %s", label, description);
    if (upload_is(job, "failed"))
        print_note("The files are where the job left them; `%s upload %" PRId64 "` tries again.",
                   g_get_prgname(), job_id(job));
    return false;
}

char *outputs_describe(const json_t *job)
{
    const json_t *upload = json_object_get(job, "upload");
    g_autofree char *address = json_get_bytes(upload, "address");
    if (!address)
        return NULL;
    g_autofree char *message = json_get_bytes(upload, "message");
    g_autofree char *size = size_describe(json_get_number(upload, "size"));
    g_autofree char *total = size_describe(json_get_number(upload, "total_size"));
    g_autofree char *files = count_describe(json_get_number(upload, "files"), "file");
    if (upload_is(job, "failed"))
        return g_strdup_printf("to %s failed: %s", address, message);
    if (upload_is(job, "cancelled"))
        return g_strdup_printf("to %s is cancelled", address);
    if (upload_is(job, "done"))
        return g_strdup_printf("%s (%s) in %s%s%s", files, size, address, message ? "; " : "",
                               message ? message : "");
    if (message)
        return g_strdup_printf("to %s is delayed: %s", address, message);
    if (upload_is(job, "uploading"))
        return g_strdup_printf("to %s is at %s of %s", address, size, total);
    return g_strdup_printf("to %s %s", address,
                           job_has_ended(job) ? "waits for its turn" : "once the job has ended");
}
