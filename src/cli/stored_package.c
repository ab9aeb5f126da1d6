#include "cli/stored_package.h"

#include <errno.h>
#include <inttypes.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/files.h"
#include "base/spawn.h"
#include "base/units.h"
#include "cli/output.h"
#include "package/archive_writer.h"
#include "package/destination.h"
#include "package/scan_cache.h"
#include "storage/objects.h"
#include "storage/writer.h"
#include "wire/descriptor.h"
#include "wire/manifest.h"

#define FETCHED_NAME "package"
#define KEPT_FOLDER "user_packages/"

typedef struct Fetch {
    Bucket *bucket;
    const json_t *limits;
    GStringChunk *keys;
    GArray *entries; /* of ObjectEntry */
    size_t prefix_length;
    int64_t listed;
    int64_t total_size;
    int64_t done_size;
    Progress progress;
    int file;
} Fetch;

static bool check_size(const Fetch *fetch, int64_t size, GError **error)
{
    int64_t limit = json_get_number(fetch->limits, "package_size");
    if (size <= limit)
        return true;
    g_autofree char *shown = size_format(limit);
    return error_set(error, ERROR_TOO_LARGE,
                     "it is larger than the limit of %s; raise packages.max_size, or leave data out of it",
                     shown);
}

bool path_is_of_git(const char *path)
{
    g_auto(GStrv) parts = g_strsplit(path, "/", -1);
    return g_strv_contains((const char *const *)parts, ".git");
}

static bool note_entry(void *data, const ObjectEntry *entry, GError **error)
{
    Fetch *fetch = data;
    int64_t limit = json_get_number(fetch->limits, "package_files");
    if (++fetch->listed > limit)
        return error_set(error, ERROR_TOO_LARGE,
                         "it has more than the limit of %" PRId64
                         " files; raise packages.max_files, or store an archive",
                         limit);
    progress_update(&fetch->progress, "Listing", fetch->listed, 0);
    /* Consoles mark folders with objects that end so. */
    if (g_str_has_suffix(entry->key, "/") || path_is_of_git(entry->key + fetch->prefix_length))
        return true;
    ObjectEntry kept = {g_string_chunk_insert(fetch->keys, entry->key), entry->size, entry->modified, NULL};
    g_array_append_val(fetch->entries, kept);
    fetch->total_size += entry->size;
    return check_size(fetch, fetch->total_size, error);
}

static bool write_piece(void *data, Bytes piece, GError **error)
{
    Fetch *fetch = data;
    fetch->done_size += (int64_t)piece.size;
    progress_update(&fetch->progress, "Fetching", fetch->done_size, MAX(fetch->total_size, 1));
    return check_size(fetch, fetch->done_size, error) &&
           (write_all(fetch->file, piece) || error_set_errno(error, errno, "write to %s", g_get_tmp_dir()));
}

/* A store keeps no modes, so every file may be run. */
static bool fetch_object(Fetch *fetch, const ObjectEntry *entry, const char *folder, const char *path,
                         GError **error)
{
    g_autoptr(Destination) destination = destination_new(folder, path, error);
    AUTO_CLOSE file = destination ? destination_begin_file(destination, error) : -1;
    fetch->file = file;
    return file >= 0 && object_read(fetch->bucket, entry->key, write_piece, fetch, error) &&
           destination_finish_file(destination, file, 0755, entry->modified, error);
}

static bool fetch_folder(Fetch *fetch, const char *folder, GError **error)
{
    g_autofree char *prefix = address_key_below(&fetch->bucket->address, "");
    fetch->prefix_length = strlen(prefix);
    if (!objects_list(fetch->bucket, prefix, note_entry, fetch, error))
        return false;
    if (fetch->entries->len == 0)
        return error_set(error, ERROR_NOT_FOUND,
                         "the bucket has no such object or folder; check the address");
    if (!folder_make(folder, error))
        return false;
    for (guint index = 0; index < fetch->entries->len; index++) {
        const ObjectEntry *entry = &g_array_index(fetch->entries, ObjectEntry, index);
        if (!fetch_object(fetch, entry, folder, entry->key + strlen(prefix), error)) {
            g_prefix_error(error, "%s: ", entry->key);
            return false;
        }
    }
    return true;
}

static bool fetch_archive_or_folder(Fetch *fetch, const FetchedPackage *fetched, GError **error)
{
    const char *key = fetch->bucket->address.key;
    if (!*key || g_str_has_suffix(key, "/"))
        return fetch_folder(fetch, fetched->path, error);
    g_autoptr(GError) failure = NULL;
    if (!object_measure(fetch->bucket, key, &fetch->total_size, &failure) &&
        error_is(failure, ERROR_NOT_FOUND))
        return fetch_folder(fetch, fetched->path, error);
    if (error_is(failure, ERROR_UNREACHABLE)) {
        g_propagate_error(error, g_steal_pointer(&failure));
        return false;
    }
    /* Any other failure comes again, and this time with the store's reason. */
    return check_size(fetch, fetch->total_size, error) &&
           fetch_object(fetch, &(ObjectEntry){.key = key}, fetched->folder, FETCHED_NAME, error);
}

/* The remover is in a session of its own, and acts when its input ends. */
bool fetched_package_begin(FetchedPackage *fetched, GError **error)
{
    g_autofree char *folder = g_dir_make_tmp("stoker-package-XXXXXX", error);
    if (!folder)
        return false;
    char *arguments[] = {"/bin/sh", "-c", "read -r nothing; command -p rm -rf -- \"$0\"", folder, NULL};
    fetched->remover = spawn_on_socket(arguments, environ, STDERR_FILENO, &fetched->remover_process);
    if (fetched->remover < 0) {
        error_set_errno(error, errno, "start %s", arguments[0]);
        (void)rmdir(folder);
        return false;
    }
    fetched->path = g_build_filename(folder, FETCHED_NAME, NULL);
    fetched->folder = g_steal_pointer(&folder);
    return true;
}

bool stored_package_fetch(FetchedPackage *fetched, const char *address, const json_t *server, GError **error)
{
    g_autoptr(Bucket) bucket = bucket_open(address, json_object_get(server, "storage"), error);
    if (!bucket || !fetched_package_begin(fetched, error))
        return false;
    g_autoptr(GStringChunk) keys = g_string_chunk_new(OBJECT_KEY_LIMIT);
    g_autoptr(GArray) entries = g_array_new(FALSE, FALSE, sizeof(ObjectEntry));
    Fetch fetch = {bucket, json_object_get(server, "limits"), .keys = keys, .entries = entries};
    bool whole = fetch_archive_or_folder(&fetch, fetched, error);
    progress_clear(&fetch.progress);
    return whole;
}

void fetched_package_clear(FetchedPackage *fetched)
{
    if (!fetched->folder)
        return;
    g_autofree char *origin = realpath(fetched->path, NULL);
    if (origin)
        scan_cache_delete(origin);
    descriptor_close(&fetched->remover);
    (void)TEMP_FAILURE_RETRY(waitpid(fetched->remover_process, NULL, 0));
    g_clear_pointer(&fetched->folder, g_free);
    g_clear_pointer(&fetched->path, g_free);
}

static bool add_piece(void *writer, Bytes piece, GError **error)
{
    return object_writer_add(writer, piece, error);
}

static bool store_archive(Bucket *bucket, const char *key, const Package *package, GError **error)
{
    g_autoptr(GError) failure = NULL;
    int64_t size = 0;
    if (object_measure(bucket, key, &size, &failure))
        return true;
    if (error_is(failure, ERROR_UNREACHABLE)) {
        g_propagate_error(error, g_steal_pointer(&failure));
        return false;
    }
    g_autoptr(ObjectWriter) writer = object_writer_new(bucket, key, package->size, package->id);
    return objects_check_access(bucket, error) && package_write_archive(package, add_piece, writer, error) &&
           object_writer_finish(writer, error);
}

bool stored_package_keep(const Package *package, const json_t *server, Progress *progress, GError **error)
{
    const json_t *config = json_object_get(server, "storage");
    const char *place = json_get_text(config, "bucket");
    if (!place)
        return true;
    g_autoptr(Bucket) bucket = bucket_open(place, config, error);
    g_autofree char *name = package_archive_name(package);
    g_autofree char *path = g_strconcat(KEPT_FOLDER, name, NULL);
    g_autofree char *key = bucket ? address_key_below(&bucket->address, path) : NULL;
    bool stored = bucket && store_archive(bucket, key, package, error);
    progress_clear(progress);
    if (!stored) {
        g_prefix_error(error, "store the package in %s, which is storage.bucket: ", place);
        return false;
    }
    g_autofree char *address = address_format(&bucket->address, key);
    print_error("the package is stored as %s", address);
    return true;
}
