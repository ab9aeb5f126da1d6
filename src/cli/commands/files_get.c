/* stoker files get */
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>

#include "cli/files/transfer.h"
#include "cli/jobs.h"
#include "package/destination.h"
#include "wire/descriptor.h"
#include "wire/manifest.h"
#include "wire/partial.h"

enum {
    /* Of a file that keeps changing. */
    VERSION_LIMIT = 3,
};

typedef struct Download {
    Transfer *transfer;
    const Item *item;
    const char *path; /* for messages */
    Partial *partial;
} Download;

static bool receive_piece(void *data, Bytes piece, GError **error)
{
    const Download *download = data;
    download->partial->size += (int64_t)piece.size;
    transfer_advance(download->transfer, (int64_t)piece.size, download->partial->size);
    return write_all(download->partial->file, piece) ||
           error_set_errno(error, errno, "write %s", download->path);
}

static bool exchange_file(Client *client, void *data, GError **error)
{
    const Download *download = data;
    g_autoptr(GString) target =
        remote_target(download->transfer->call, "/files/content", download->item->remote);
    g_string_append_printf(target, "&offset=%" PRId64, download->partial->size);
    query_append(target, "version", json_get_text(download->item->entry, "version"));
    return client_get_stream(client, target->str, receive_piece, data, error);
}

static bool fetch_version(Transfer *transfer, const Item *item, const Destination *destination,
                          GError **error)
{
    const char *version = json_get_text(item->entry, "version");
    AUTO_PARTIAL partial = PARTIAL_INIT;
    if (!version || !partial_open(&partial, destination->parent, destination->name, version))
        return error_set_errno(error, version ? errno : EPROTO, "write %s", destination->path);
    Download download = {transfer, item, destination->path, &partial};
    if (!client_exchange(transfer->call->client, exchange_file, &download, error)) {
        if (error_is(*error, ERROR_CONFLICT))
            (void)partial_cut(&partial, 0);
        return false;
    }
    return partial_finish(&partial, (int)json_get_number(item->entry, "mode") & 0777,
                          json_get_number(item->entry, "modified")) ||
           error_set_errno(error, errno, "write %s", destination->path);
}

static bool fetch_file(Transfer *transfer, Item *item, GError **error)
{
    g_autoptr(Destination) destination = destination_new(item->root, item->local, error);
    if (!destination)
        return false;
    for (int versions = 1; !fetch_version(transfer, item, destination, error); versions++) {
        if (!error_is(*error, ERROR_CONFLICT) || versions == VERSION_LIMIT)
            return false;
        g_clear_error(error);
        g_autoptr(json_t) found = remote_describe(transfer->call, item->remote, error);
        if (!found)
            return false;
        json_object_update(item->entry, json_object_get(found, "entry"));
    }
    transfer->files++;
    return true;
}

static bool fetch_link(Transfer *transfer G_GNUC_UNUSED, Item *item, GError **error)
{
    g_autofree char *target = json_get_bytes(item->entry, "target");
    g_autoptr(Destination) destination = destination_new(item->root, item->local, error);
    return destination && destination_make_link(destination, target ? target : "", error);
}

/* A destination makes the folders on the way to it. */
static bool fetch_folder(Transfer *transfer G_GNUC_UNUSED, Item *item, GError **error)
{
    g_autofree char *inside = g_build_filename(item->local, PARTIAL_FOLDER, NULL);
    g_autoptr(Destination) destination = destination_new(item->root, inside, error);
    return destination != NULL;
}

static void add_item(Transfer *transfer, const char *remote, const char *root, const char *local,
                     json_t *entry)
{
    transfer_add(transfer, (Item){g_strdup(remote), g_strdup(local), json_get_number(entry, "size"),
                                  entry_is(entry, "folder") ? fetch_folder
                                  : entry_is(entry, "link") ? fetch_link
                                                            : fetch_file,
                                  g_strdup(root), json_incref(entry)});
}

static bool is_here_already(const char *root, const char *local, const json_t *entry)
{
    g_autofree char *path = g_build_filename(root, local, NULL);
    struct stat status;
    return entry_is(entry, "file") && lstat(path, &status) == 0 && S_ISREG(status.st_mode) &&
           status.st_size == json_get_number(entry, "size") &&
           file_modified(&status) == json_get_number(entry, "modified");
}

static bool plan_folder(Transfer *transfer, const char *remote, const char *root, const char *local,
                        GError **error)
{
    g_autoptr(json_t) entries = remote_list(transfer->call, remote, error);
    const char *key = NULL;
    json_t *entry = NULL;
    json_object_foreach(entries, key, entry) {
        g_autofree char *name = json_get_bytes(entry, "name");
        g_autofree char *inner_remote = g_build_filename(remote, name, NULL);
        g_autofree char *inner_local = g_build_filename(local, name, NULL);
        g_autoptr(GError) fault = NULL;
        if (g_str_has_prefix(name, PARTIAL_FOLDER) || entry_is(entry, "other") || transfer->is_given_up)
            continue;
        if (is_here_already(root, inner_local, entry))
            transfer->unchanged++;
        else
            add_item(transfer, inner_remote, root, inner_local, entry);
        if (entry_is(entry, "folder") && !plan_folder(transfer, inner_remote, root, inner_local, &fault))
            transfer_report(transfer, fault);
    }
    return entries != NULL;
}

static bool plan_source(Transfer *transfer, const char *source, const char *destination, bool is_into,
                        GError **error)
{
    g_autoptr(json_t) found = remote_describe(transfer->call, source, error);
    g_autofree char *remote = json_get_bytes(found, "path");
    if (!found)
        return false;
    json_t *entry = json_object_get(found, "entry");
    bool is_folder = entry_is(entry, "folder");
    is_into = is_into || (!is_folder && g_file_test(destination, G_FILE_TEST_IS_DIR));
    g_autofree char *name = path_last_part(remote);
    g_autofree char *path = g_build_filename(destination, is_into ? name : NULL, NULL);
    g_autofree char *root = is_folder ? g_strdup(path) : g_path_get_dirname(path);
    if (g_mkdir_with_parents(root, 0777) != 0)
        return error_set_errno(error, errno, "create %s", root);
    if (is_folder)
        return plan_folder(transfer, remote, root, "", error);
    g_autofree char *local = g_path_get_basename(path);
    add_item(transfer, remote, root, local, entry);
    return true;
}

static bool get(Call *call, GError **error)
{
    return transfer_run(call, "Getting", "saved", plan_source, error);
}

const Command files_get_command = {
    .name = "files get",
    .usage = "SOURCE... [DESTINATION] [FLAGS]",
    .summary = "Download files and folders from your home, or from /gdata",
    .details =
        "DESTINATION is a path here. With a slash at its end it is a folder to put things into; without,\n"
        "it is their new name. The same command again goes on where one was interrupted.",
    .examples = "files get results/model.pt\n"
                "files get /gdata/mnist data/",
    .options = OPTION_TABLES(remote_options, common_options),
    .most_words = ANY_WORDS,
    .run = get,
};
