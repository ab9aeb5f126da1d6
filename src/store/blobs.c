#include "store/blobs.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/files.h"
#include "base/units.h"

static char *manifest_path(const char *folder, const char *id)
{
    return g_strconcat(folder, "/", id, MANIFEST_SUFFIX, NULL);
}

static bool parse_manifest(Bytes bytes, Manifest *ret_manifest, GError **error)
{
    const char *fault = manifest_read(bytes, ret_manifest);
    return !fault || error_set(error, ERROR_INVALID, "the package's manifest is not valid: %s", fault);
}

static bool check_limits(const Manifest *manifest, PackageLimits limits, GError **error)
{
    PackageLimits left = limits;
    for (size_t index = 0; index < manifest->count && left.size >= 0; index++) {
        const ManifestEntry *entry = &manifest->entries[index];
        left.size -= entry->kind == ENTRY_FILE ? entry->size : 0;
        left.files -= entry->kind != ENTRY_FOLDER;
    }
    if (left.size >= 0 && left.files >= 0)
        return true;
    g_autofree char *size = size_format(limits.size);
    return error_set(error, ERROR_TOO_LARGE,
                     "the package exceeds %s (packages.max_size) or %" PRId64 " files (packages.max_files)",
                     size, limits.files);
}

static bool find_missing(const char *folder, const Manifest *manifest, GPtrArray *missing, GError **error)
{
    AUTO_CLOSE blobs = open(folder, O_PATH | O_CLOEXEC);
    g_autoptr(GHashTable) seen = g_hash_table_new(g_str_hash, g_str_equal);
    for (size_t index = 0; index < manifest->count; index++) {
        const ManifestEntry *entry = &manifest->entries[index];
        struct stat status;
        if (entry->kind != ENTRY_FILE)
            continue;
        if (fstatat(blobs, entry->content, &status, 0) == 0) {
            if (status.st_size != entry->size)
                return error_set(error, ERROR_INVALID, "the manifest gives blob %s a wrong size",
                                 entry->content);
        } else if (g_hash_table_add(seen, (void *)entry->content)) {
            g_ptr_array_add(missing, g_strdup(entry->content));
        }
    }
    return true;
}

bool blobs_make_folder(const char *folder, GError **error)
{
    g_autofree char *parent = g_path_get_dirname(folder);
    return access(folder, F_OK) == 0 || (folder_make(folder, error) && folder_sync(parent, error));
}

GPtrArray *blobs_add_package(const char *folder, const char *id, Bytes manifest, PackageLimits limits,
                             GError **error)
{
    AUTO_MANIFEST parsed = {0};
    g_autoptr(GPtrArray) missing = g_ptr_array_new_with_free_func(g_free);
    if (!parse_manifest(manifest, &parsed, error) || !check_limits(&parsed, limits, error) ||
        !blobs_make_folder(folder, error) || !find_missing(folder, &parsed, missing, error))
        return NULL;
    g_autofree char *path = manifest_path(folder, id);
    if (missing->len == 0 &&
        !(folder_sync(folder, error) && file_replace(path, manifest.data, manifest.size, error)))
        return NULL;
    return g_steal_pointer(&missing);
}

bool blobs_require_package(const char *folder, const char *id, GError **error)
{
    g_autofree char *path = manifest_path(folder, id);
    return access(path, F_OK) == 0 ||
           error_set(error, ERROR_PACKAGE_MISSING, "package %s has not been sent", id);
}

GPtrArray *blobs_of_package(const char *folder, const char *id, GError **error)
{
    g_autofree char *path = manifest_path(folder, id);
    g_autoptr(GString) bytes = file_read(path, MANIFEST_SIZE_LIMIT, error);
    AUTO_MANIFEST manifest = {0};
    if (!bytes || !parse_manifest((Bytes){(const uint8_t *)bytes->str, bytes->len}, &manifest, error))
        return NULL;
    GPtrArray *names = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GHashTable) seen = g_hash_table_new(g_str_hash, g_str_equal);
    for (size_t index = 0; index < manifest.count; index++) {
        const ManifestEntry *entry = &manifest.entries[index];
        if (entry->kind == ENTRY_FILE && g_hash_table_add(seen, (void *)entry->content))
            g_ptr_array_add(names, g_strdup(entry->content));
    }
    g_ptr_array_add(names, g_path_get_basename(path));
    return names;
}

/* Removes either the manifests or the rest, of what is not needed. Returns how many, or -1. */
static int64_t sweep(const char *folder, GHashTable *needed, bool manifests, int64_t *bytes, GError **error)
{
    g_autoptr(GDir) listing = g_dir_open(folder, 0, error);
    if (!listing)
        return -1;
    int64_t count = 0;
    for (const char *name = g_dir_read_name(listing); name; name = g_dir_read_name(listing)) {
        if (g_hash_table_contains(needed, name) || (bool)g_str_has_suffix(name, MANIFEST_SUFFIX) != manifests)
            continue;
        g_autofree char *path = g_build_filename(folder, name, NULL);
        struct stat status;
        if (lstat(path, &status) < 0 || unlink(path) < 0) {
            error_set_errno(error, errno, "remove %s", path);
            return -1;
        }
        *bytes += status.st_size;
        count++;
    }
    return count;
}

bool blobs_collect(const char *folder, const GPtrArray *kept, int64_t *packages, int64_t *bytes,
                   GError **error)
{
    if (!blobs_make_folder(folder, error))
        return false;
    g_autoptr(GHashTable) needed = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (guint package = 0; package < kept->len; package++) {
        g_autoptr(GPtrArray) names = blobs_of_package(folder, kept->pdata[package], error);
        if (!names)
            return false;
        for (guint index = 0; index < names->len; index++)
            g_hash_table_add(needed, g_strdup(names->pdata[index]));
    }
    /* Manifests go first, and for good, since each vouches for its blobs. */
    int64_t removed = sweep(folder, needed, true, bytes, error);
    if (removed < 0 || !folder_sync(folder, error))
        return false;
    *packages += removed;
    return sweep(folder, needed, false, bytes, error) >= 0;
}
