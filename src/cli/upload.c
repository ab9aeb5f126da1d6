#include "cli/upload.h"

#include "cli/output.h"

typedef struct Upload {
    const Package *package;
    const char *const *missing;
} Upload;

static void show_progress(void *progress, PackagePhase phase, int64_t done, int64_t total)
{
    static const char *const labels[] = {
        [PACKAGE_LISTING] = "Listing",
        [PACKAGE_READING] = "Packing",
        [PACKAGE_SENDING] = "Sending",
    };
    progress_update(progress, labels[phase], done, total);
}

/* To the client ERROR_BUSY means "repeat as it is", which cannot help once a file has changed. */
static bool pass_on(GError *failure, GError **error)
{
    if (error_is(failure, ERROR_BUSY))
        failure->code = ERROR_PACKAGE_MISSING;
    g_propagate_error(error, failure);
    return false;
}

Package *upload_scan(Client *client, const JobSpec *spec, Progress *progress, GError **error)
{
    g_autoptr(json_t) server = client_call(client, "GET", "/server", NULL, error);
    if (!server)
        return NULL;
    const json_t *limits = json_object_get(server, "limits");
    g_autofree char *argv = spec->argv ? g_strjoinv(" ", spec->argv) : NULL;
    const char *text = spec->run ? spec->run : spec->module;
    PackageOptions options = {
        .size_limit = json_get_number(limits, "package_size"),
        .file_limit = json_get_number(limits, "package_files"),
        .command_hint = text ? text : argv,
        .progress = show_progress,
        .progress_data = progress,
    };
    GError *failure = NULL;
    Package *package = package_scan(spec->package, &options, &failure);
    progress_clear(progress);
    if (!package)
        pass_on(failure, error);
    for (size_t index = 0; package && index < package->warnings->len; index++)
        print_error("%s", (const char *)package->warnings->pdata[index]);
    return package;
}

static bool send_manifest(Client *client, void *data, GError **error)
{
    const Upload *upload = data;
    return client_send_piece(client, buffer_bytes(&upload->package->manifest), error);
}

static bool send_piece(void *client, Bytes piece, GError **error)
{
    return client_send_piece(client, piece, error);
}

static bool send_blobs(Client *client, void *data, GError **error)
{
    const Upload *upload = data;
    GError *failure = NULL;
    return package_write_bundle(upload->package, upload->missing, send_piece, client, &failure) ||
           pass_on(failure, error);
}

/* Each try asks anew what is missing, so blobs that arrived before a crash are not sent again. */
static bool exchange_package(Client *client, void *data, GError **error)
{
    Upload *upload = data;
    g_autoptr(json_t) offer = client_post_stream(client, "/packages", send_manifest, upload, error);
    if (!offer)
        return false;
    const json_t *hashes = json_object_get(offer, "missing");
    size_t count = json_array_size(hashes);
    if (count == 0)
        return true;
    g_autofree const char **missing = g_new0(const char *, count + 1);
    for (size_t index = 0; index < count; index++)
        missing[index] = json_string_value(json_array_get(hashes, index));
    upload->missing = missing;

    g_autoptr(json_t) stored = client_post_stream(client, "/blobs", send_blobs, upload, error);
    g_autoptr(json_t) whole =
        stored ? client_post_stream(client, "/packages", send_manifest, upload, error) : NULL;
    return whole != NULL;
}

bool upload_send(Client *client, const Package *package, Progress *progress, GError **error)
{
    Upload upload = {.package = package};
    bool sent = client_exchange(client, exchange_package, &upload, error);
    progress_clear(progress);
    return sent;
}
