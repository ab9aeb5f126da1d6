/* A package from an archive, which is read once for the hashes and again for the blobs that are wanted. */
#include <limits.h>

#include "base/text.h"
#include "package/archive_layout.h"
#include "package/archive_reader.h"
#include "package/quota.h"
#include "package/source.h"
#include "wire/compare.h"

static const char remedy[] =
    "Make the archive without what the job does not need (a folder can use .stokerignore)";

typedef struct Scan {
    Hasher hasher;
    Listing *listing;
    ArchiveReader *reader;
    GHashTable *indexes; /* from a path to its latest item */
    int64_t position;
} Scan;

static bool hash_block(void *data, Bytes block, GError **error G_GNUC_UNUSED)
{
    Scan *scan = data;
    hasher_add(&scan->hasher, block);
    listing_report(scan->listing, PACKAGE_READING, archive_reader_offset(scan->reader),
                   archive_reader_size(scan->reader));
    return true;
}

/* A hard link becomes a copy, so that the job cannot change one file by writing to another. */
static bool describe_copy(const Scan *scan, const ArchiveEntry *found, Item *ret_item, GError **error)
{
    g_autofree char *original = archive_path_clean(found->same_as, NULL);
    void *index = NULL;
    if (!original || !g_hash_table_lookup_extended(scan->indexes, original, NULL, &index))
        return refuse_entry(found->entry.path, "is a hard link to something outside the archive", error);
    *ret_item = *listing_item(scan->listing, GPOINTER_TO_SIZE(index));
    return true;
}

static bool describe_item(const Scan *scan, const ArchiveEntry *found, Item *ret_item, GError **error)
{
    ManifestEntry entry = found->entry;
    if (found->same_as)
        return describe_copy(scan, found, ret_item, error);
    if (!entry.kind)
        return refuse_entry(entry.path, "is a device, FIFO or socket", error);
    if (entry.kind == ENTRY_LINK && (!entry.content || !*entry.content || strlen(entry.content) >= PATH_MAX))
        return refuse_entry(entry.path, "is a link without a valid target", error);
    /* Some zip writers record no mode. */
    if (entry.mode == 0)
        entry.mode = entry.kind == ENTRY_FILE ? 0644 : 0755;
    if (entry.kind != ENTRY_FILE)
        entry.size = 0;
    if (entry.kind == ENTRY_FOLDER)
        entry.modified = 0;
    *ret_item = (Item){.entry = entry, .position = scan->position};
    return true;
}

static bool add_entry(Scan *scan, const ArchiveEntry *found, GError **error)
{
    Listing *listing = scan->listing;
    g_autofree char *path = archive_path_clean(found->entry.path, error);
    Item item = {0};
    if (!path || !describe_item(scan, found, &item, error))
        return false;
    /* `tar -c .` makes an entry for the top. It adds no item, so the limit on files is applied to it here. */
    if (*path == '\0' && item.entry.kind == ENTRY_FOLDER && scan->position <= listing->options.file_limit)
        return true;
    if (*path == '\0')
        return refuse_entry(found->entry.path, "has no name", error);
    item.entry.path = path;
    Item *added = listing_add(listing, item);
    g_hash_table_insert(scan->indexes, (void *)added->entry.path, GSIZE_TO_POINTER(listing->items->len - 1));
    if (!quota_check(listing, remedy, error))
        return false;
    if (added->entry.kind != ENTRY_FILE || added->entry.content)
        return true;
    hasher_init(&scan->hasher);
    if (!archive_reader_read(scan->reader, hash_block, scan, error))
        return false;
    added->entry.content = listing_keep_text(listing, hasher_finish(&scan->hasher).text);
    return true;
}

static bool read_entries(Listing *listing, GError **error)
{
    g_autoptr(ArchiveReader) reader = archive_reader_open(listing->origin, error);
    g_autoptr(GHashTable) indexes = g_hash_table_new(g_str_hash, g_str_equal);
    listing->is_partial = true;
    ArchiveEntry found;
    for (Scan scan = {.listing = listing, .reader = reader, .indexes = indexes};
         reader && archive_reader_next(reader, &found, error); scan.position++) {
        if (!found.entry.path) {
            listing->is_partial = false;
            return true;
        }
        if (!add_entry(&scan, &found, error))
            return false;
    }
    return false;
}

static bool scan_archive(Listing *listing, GError **error)
{
    g_autoptr(GError) fault = NULL;
    if (read_entries(listing, &fault) && archive_lay_out(listing, &fault) &&
        quota_check(listing, remedy, &fault))
        return true;
    g_autofree char *origin = text_escape(listing->origin);
    if (!error_is(fault, ERROR_TOO_LARGE))
        g_prefix_error(&fault, "%s: ", origin);
    g_propagate_error(error, g_steal_pointer(&fault));
    return false;
}

static int compare_positions(const void *left_pointer, const void *right_pointer)
{
    int64_t left = (*(Item *const *)left_pointer)->position;
    int64_t right = (*(Item *const *)right_pointer)->position;
    return COMPARE(left, right);
}

static bool send_entries(const Listing *listing, GPtrArray *items, BundleWriter *writer, GError **error)
{
    /* The scan read all of this archive, so one that now reads differently has been changed. */
    g_autoptr(ArchiveReader) reader = archive_reader_open(listing->origin, NULL);
    g_ptr_array_sort(items, compare_positions);
    for (int64_t position = 0, sent = 0; sent < items->len; position++) {
        const Item *item = items->pdata[sent];
        ArchiveEntry found;
        if (!reader || !archive_reader_next(reader, &found, NULL) || !found.entry.path ||
            (position == item->position && found.entry.size != item->entry.size))
            return report_changed(listing->origin, error);
        if (position < item->position)
            continue;
        if (!bundle_writer_begin_blob(writer, item, error) ||
            !archive_reader_read(reader, bundle_writer_add, writer, error) ||
            !bundle_writer_end_blob(writer, item, error))
            return false;
        sent++;
    }
    return true;
}

const SourceKind archive_source = {.scan = scan_archive, .send = send_entries};
