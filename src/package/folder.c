/* A package from a folder. A file is taken up to the length that it had when it was opened for hashing, so a
 * log that keeps growing does not stand in the way. */
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/files.h"
#include "base/home.h"
#include "package/quota.h"
#include "package/scan_cache.h"
#include "package/source.h"
#include "package/walk.h"

static const char remedy[] = "List what the job does not need in .stokerignore";

typedef struct Hashing {
    Hasher hasher;
    Listing *listing;
    ScanCache *cache;
    int64_t done;
    int64_t total;
} Hashing;

static bool is_same_folder(const char *real_path, const char *other)
{
    g_autofree char *real_other = realpath(other, NULL);
    return g_strcmp0(real_path, real_other) == 0;
}

static bool check_origin(const char *folder, GError **error)
{
    const char *what = g_str_equal(folder, "/")                   ? "the whole file system"
                       : is_same_folder(folder, g_get_home_dir()) ? "your whole home folder"
                       : is_same_folder(folder, home_folder())    ? "Stoker's own state"
                                                                  : NULL;
    return !what || error_set(error, ERROR_INVALID,
                              "%s is %s, which is never packed; give the project's folder as the package",
                              folder, what);
}

/* Returns a descriptor, or -1. Whatever has taken the file's place since the walk, this does not hang on it.
 */
static int open_item(const Listing *listing, const Item *item, struct stat *ret_status, GError **error)
{
    g_autofree char *path = g_build_filename(listing->origin, item->entry.path, NULL);
    int file = open(path, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
    if (file >= 0 && fstat(file, ret_status) == 0 && S_ISREG(ret_status->st_mode))
        return file;
    if (file >= 0 || errno == ENOENT || errno == ENOTDIR || errno == ELOOP)
        report_changed(item->entry.path, error);
    else
        report_unreadable(path, error);
    descriptor_close(&file);
    return -1;
}

static bool read_item(int file, const Item *item, PackageSink sink, void *data, GError **error)
{
    for (int64_t left = item->entry.size; left > 0;) {
        uint8_t block[128 * 1024];
        ssize_t count = TEMP_FAILURE_RETRY(read(file, block, (size_t)MIN(left, (int64_t)sizeof block)));
        if (count <= 0)
            return count == 0 ? report_changed(item->entry.path, error)
                              : report_unreadable(item->entry.path, error);
        if (!sink(data, (Bytes){block, (size_t)count}, error))
            return false;
        left -= count;
    }
    return true;
}

static bool hash_block(void *data, Bytes block, GError **error G_GNUC_UNUSED)
{
    Hashing *hashing = data;
    hasher_add(&hashing->hasher, block);
    hashing->done += (int64_t)block.size;
    listing_report(hashing->listing, PACKAGE_READING, hashing->done, MAX(hashing->total, hashing->done));
    return true;
}

static bool hash_file(Hashing *hashing, Item *item, GError **error)
{
    Listing *listing = hashing->listing;
    struct stat status;
    AUTO_CLOSE file = open_item(listing, item, &status, error);
    if (file < 0)
        return false;
    listing->size += status.st_size - item->entry.size;
    item_set_status(item, &status);
    bool settled = file_stamp_time_to_settle(&item->stamp) <= 0;
    hasher_init(&hashing->hasher);
    if (!quota_check(listing, remedy, error) || !read_item(file, item, hash_block, hashing, error))
        return false;
    if (fstat(file, &status) < 0)
        return report_unreadable(item->entry.path, error);
    FileStamp after = file_stamp_of(&status);
    if (after.modified != item->stamp.modified && after.size <= item->stamp.size)
        return report_changed(item->entry.path, error);
    item->entry.content = listing_keep_text(listing, hasher_finish(&hashing->hasher).text);
    if (settled)
        scan_cache_note(hashing->cache, &item->stamp, item->entry.content);
    return true;
}

/* Takes the hashes that the cache knows and counts the other files' bytes. If some of those were written just
 * now, a short wait lets the next scan trust what this one reads. */
static void consult_cache(Hashing *hashing)
{
    int64_t wait = 0;
    for (size_t index = 0; index < hashing->listing->items->len; index++) {
        Item *item = listing_item(hashing->listing, index);
        if (item->entry.kind != ENTRY_FILE)
            continue;
        item->entry.content =
            listing_keep_text(hashing->listing, scan_cache_find(hashing->cache, &item->stamp));
        if (item->entry.content)
            continue;
        hashing->total += item->entry.size;
        int64_t unsettled = file_stamp_time_to_settle(&item->stamp);
        if (unsettled <= FINE_TICK_NANOSECONDS)
            wait = MAX(wait, unsettled);
    }
    if (wait > 0)
        g_usleep((gulong)(wait + 999) / 1000);
}

static bool hash_files(Listing *listing, GError **error)
{
    g_autoptr(ScanCache) cache = scan_cache_load(listing->origin);
    Hashing hashing = {.listing = listing, .cache = cache};
    consult_cache(&hashing);
    for (size_t index = 0; index < listing->items->len; index++) {
        Item *item = listing_item(listing, index);
        if (item->entry.kind != ENTRY_FILE)
            continue;
        if (item->entry.content)
            scan_cache_note(cache, &item->stamp, item->entry.content);
        else if (!hash_file(&hashing, item, error))
            return false;
    }
    scan_cache_save(cache);
    return true;
}

/* An absolute link is left alone: it is the usual way to reach a data set. */
static void warn_of_escaping_links(Listing *listing)
{
    for (size_t index = 0; index < listing->items->len; index++) {
        const Item *item = listing_item(listing, index);
        if (item->entry.kind == ENTRY_LINK && !g_path_is_absolute(item->entry.content) &&
            listing_link_escapes(listing, item))
            listing_warn(
                listing,
                "the link %s -> %s leaves the package, and its target is not packed; make it absolute",
                item->entry.path, item->entry.content);
    }
}

static bool scan_folder(Listing *listing, GError **error)
{
    if (!check_origin(listing->origin, error) || !walk_folder(listing, error) ||
        !quota_check(listing, remedy, error))
        return false;
    listing_sort(listing);
    warn_of_escaping_links(listing);
    return hash_files(listing, error);
}

static bool scan_file(Listing *listing, GError **error)
{
    g_autofree char *path = listing->origin;
    g_autofree char *name = g_path_get_basename(path);
    listing->origin = g_path_get_dirname(path);
    Item *item = listing_add(listing, (Item){.entry = {.kind = ENTRY_FILE, .path = name}});
    g_autoptr(ScanCache) cache = scan_cache_load(path);
    return hash_file(&(Hashing){.listing = listing, .cache = cache}, item, error);
}

static bool send_file(const Listing *listing, const Item *item, BundleWriter *writer, GError **error)
{
    struct stat status;
    AUTO_CLOSE file = open_item(listing, item, &status, error);
    if (file < 0 || !bundle_writer_begin_blob(writer, item, error) ||
        !read_item(file, item, bundle_writer_add, writer, error))
        return false;
    if (bundle_writer_end_blob(writer, item, error))
        return true;
    /* Writes through a memory mapping can leave the stamp as it was, and would fool the next scan too. */
    FileStamp stamp = file_stamp_of(&status);
    if (stamp.changed == item->stamp.changed)
        scan_cache_delete(listing->origin);
    return false;
}

static bool send_files(const Listing *listing, GPtrArray *items, BundleWriter *writer, GError **error)
{
    for (size_t index = 0; index < items->len; index++) {
        if (!send_file(listing, items->pdata[index], writer, error))
            return false;
    }
    return true;
}

const SourceKind folder_source = {.scan = scan_folder, .send = send_files};
const SourceKind file_source = {.scan = scan_file, .send = send_files};
