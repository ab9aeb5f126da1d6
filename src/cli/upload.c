#include "cli/upload.h"

#include "cli/output.h"
#include "cli/received_package.h"
#include "storage/address.h"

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

void parcel_clear(Parcel *parcel)
{
    progress_clear(&parcel->progress);
    package_free(parcel->package);
    fetched_package_clear(&parcel->fetched);
    json_decref(parcel->server);
}

static void clear_graft(void *graft)
{
    g_free(((Graft *)graft)->path);
}

static GArray *list_uploads(const JobSpec *spec)
{
    GArray *grafts = g_array_new(false, false, sizeof(Graft));
    g_array_set_clear_func(grafts, clear_graft);
    for (size_t index = 0; spec->upload && spec->upload[2 * index]; index++) {
        Graft graft = {spec->upload[2 * index + 1], upload_path_in_package(spec->upload, index)};
        g_array_append_val(grafts, graft);
    }
    return grafts;
}

static bool scan(const JobSpec *spec, const char *path, Parcel *parcel, GError **error)
{
    const json_t *limits = json_object_get(parcel->server, "limits");
    g_autofree char *argv = spec->argv ? g_strjoinv(" ", spec->argv) : NULL;
    const char *text = spec->run ? spec->run : spec->module;
    g_autoptr(GArray) grafts = list_uploads(spec);
    PackageOptions options = {
        .grafts = (const Graft *)grafts->data,
        .graft_count = grafts->len,
        .size_limit = json_get_number(limits, "package_size"),
        .file_limit = json_get_number(limits, "package_files"),
        .command_hint = text ? text : argv,
        .progress = show_progress,
        .progress_data = &parcel->progress,
    };
    GError *failure = NULL;
    parcel->package = package_scan(path, &options, &failure);
    progress_clear(&parcel->progress);
    if (!parcel->package)
        return pass_on(failure, error);
    for (size_t index = 0; !parcel->is_silent && index < parcel->package->warnings->len; index++)
        print_error("%s", (const char *)parcel->package->warnings->pdata[index]);
    return true;
}

/* The temporary path would mean nothing to the user. */
static bool explain_fetched(const JobSpec *spec, const Parcel *parcel, const GError *failure, GError **error)
{
    g_autoptr(GString) message = g_string_new(failure->message);
    if (parcel->fetched.path)
        g_string_replace(message, parcel->fetched.path, "it", 0);
    return error_set(error, ERROR_INVALID, "package %s: %s", spec->package, message->str);
}

bool upload_scan(Client *client, const JobSpec *spec, Parcel *parcel, GError **error)
{
    parcel->server = client_call(client, "GET", "/server", NULL, error);
    if (!parcel->server)
        return false;
    if (!job_spec_has_package(spec))
        return scan(spec, NULL, parcel, error);
    if (!is_storage_address(spec->package))
        return scan(spec, spec->package, parcel, error);
    g_autoptr(GError) failure = NULL;
    if (stored_package_fetch(&parcel->fetched, spec->package, parcel->server, &failure) &&
        scan(spec, parcel->fetched.path, parcel, &failure))
        return true;
    return explain_fetched(spec, parcel, failure, error);
}

bool upload_scan_input(Client *client, const JobSpec *spec, bool is_folder, void (*received)(void),
                       Parcel *parcel, GError **error)
{
    parcel->server = client_call(client, "GET", "/server", NULL, error);
    if (!parcel->server)
        return false;
    const json_t *limits = json_object_get(parcel->server, "limits");
    g_autoptr(GError) failure = NULL;
    if (!package_receive(&parcel->fetched, limits, &failure))
        return explain_fetched(spec, parcel, failure, error);
    received();
    return ((!is_folder || package_unpack_received(&parcel->fetched, limits, &failure)) &&
            scan(spec, parcel->fetched.path, parcel, &failure)) ||
           explain_fetched(spec, parcel, failure, error);
}

bool upload_keep(Parcel *parcel, GError **error)
{
    GError *failure = NULL;
    return parcel->fetched.path ||
           stored_package_keep(parcel->package, parcel->server, &parcel->progress, &failure) ||
           pass_on(failure, error);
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

bool upload_send(Client *client, Parcel *parcel, GError **error)
{
    Upload upload = {.package = parcel->package};
    bool sent = client_exchange(client, exchange_package, &upload, error);
    progress_clear(&parcel->progress);
    return sent;
}
