#include "package/package.h"

#include <errno.h>
#include <stdlib.h>

#include "base/text.h"
#include "package/source.h"
#include "wire/message.h"

static void source_free(void *data)
{
    PackageSource *source = data;
    if (source)
        listing_clear(&source->listing);
    g_free(source);
}

/* `of_file` is the kind that a regular file is. */
static PackageSource *source_scan(const char *path, const SourceKind *of_file, const PackageOptions *options,
                                  GError **error)
{
    g_autofree char *shown = text_escape(path);
    g_autofree char *origin = realpath(path, NULL);
    struct stat status;
    if (!origin || stat(origin, &status) < 0) {
        error_set_errno(error, errno, "read %s %s", of_file == &file_source ? "the upload" : "the package",
                        shown);
        return NULL;
    }
    if (!S_ISDIR(status.st_mode) && !S_ISREG(status.st_mode)) {
        error_set(error, ERROR_INVALID, "%s is not a folder, or a tar, tar.gz or zip file", shown);
        return NULL;
    }
    PackageSource *source = g_new(PackageSource, 1);
    source->kind = S_ISDIR(status.st_mode) ? &folder_source : of_file;
    listing_init(&source->listing, origin, options);
    if (source->kind->scan(&source->listing, error))
        return source;
    source_free(source);
    return NULL;
}

static bool write_manifest(Package *package, const Listing *listing, GError **error)
{
    message_add_number(&package->manifest, MANIFEST_VERSION, MANIFEST_FORMAT);
    for (size_t index = 0; index < listing->items->len; index++) {
        const ManifestEntry *entry = &listing_item(listing, index)->entry;
        size_t begun = message_begin(&package->manifest, MANIFEST_ENTRY);
        entry_encode(&package->manifest, entry);
        message_end(&package->manifest, begun);
        package->files += entry->kind != ENTRY_FOLDER;
        if (package->manifest.size > MANIFEST_SIZE_LIMIT)
            return error_set(
                error, ERROR_TOO_LARGE,
                "the package's list of files exceeds %d MiB; list what the job does not need in .stokerignore",
                MANIFEST_SIZE_LIMIT / (1024 * 1024));
    }
    package->id = g_strdup(hash_of(buffer_bytes(&package->manifest)).text);
    return true;
}

static void take_account(Package *package, Listing *listing)
{
    package->size += listing->size;
    size_t unshown = listing->warning_count - listing->warnings->len;
    g_ptr_array_extend_and_steal(package->warnings, g_steal_pointer(&listing->warnings));
    if (unshown > 0)
        g_ptr_array_add(package->warnings, g_strdup_printf("and %zu more like these", unshown));
}

static void add_folders(Listing *whole, const char *path)
{
    if (g_str_equal(path, "."))
        return;
    g_autofree char *parent = g_path_get_dirname(path);
    add_folders(whole, parent);
    listing_add(whole, (Item){.entry = {.kind = ENTRY_FOLDER, .mode = 0755, .path = path}});
}

static void add_entries(Listing *whole, const PackageSource *source, const char *place)
{
    bool is_file = source->kind == &file_source;
    g_autofree char *parent = g_path_get_dirname(place);
    if (*place)
        add_folders(whole, is_file ? parent : place);
    for (size_t index = 0; index < source->listing.items->len; index++) {
        Item item = *listing_item(&source->listing, index);
        g_autofree char *path = g_build_filename(place, is_file ? NULL : item.entry.path, NULL);
        item.entry.path = path;
        listing_add(whole, item);
    }
}

static bool scan_grafts(Package *package, const PackageOptions *options, Listing *whole, GError **error)
{
    if (package->source)
        add_entries(whole, package->source, "");
    for (const Graft *graft = options->grafts; graft < options->grafts + options->graft_count; graft++) {
        PackageSource *source = source_scan(graft->source, &file_source, options, error);
        if (!source)
            return false;
        g_ptr_array_add(package->grafts, source);
        take_account(package, &source->listing);
        add_entries(whole, source, graft->path);
    }
    listing_sort(whole);
    return true;
}

static bool write_grafted_manifest(Package *package, const PackageOptions *options, GError **error)
{
    Listing whole;
    listing_init(&whole, "", options);
    bool written = scan_grafts(package, options, &whole, error) && write_manifest(package, &whole, error);
    listing_clear(&whole);
    return written;
}

Package *package_scan(const char *path, const PackageOptions *options, GError **error)
{
    g_autoptr(Package) package = g_new0(Package, 1);
    package->warnings = g_ptr_array_new_with_free_func(g_free);
    package->grafts = g_ptr_array_new_with_free_func(source_free);
    if (path) {
        package->source = source_scan(path, &archive_source, options, error);
        if (!package->source)
            return NULL;
        package->has_python_files = listing_has_python_files(&package->source->listing, "");
        take_account(package, &package->source->listing);
    }
    bool written = path && options->graft_count == 0
                       ? write_manifest(package, &package->source->listing, error)
                       : write_grafted_manifest(package, options, error);
    return written ? g_steal_pointer(&package) : NULL;
}

void package_free(Package *package)
{
    if (!package)
        return;
    source_free(package->source);
    g_clear_pointer(&package->grafts, g_ptr_array_unref);
    g_clear_pointer(&package->warnings, g_ptr_array_unref);
    buffer_clear(&package->manifest);
    g_free(package->id);
    g_free(package);
}

const char *package_folder(const Package *package)
{
    return package->source && package->source->kind == &folder_source ? package->source->listing.origin
                                                                      : NULL;
}

const ManifestEntry *package_find(const Package *package, const char *path)
{
    const Item *item = package->source ? listing_find(&package->source->listing, path) : NULL;
    return item ? &item->entry : NULL;
}

const ManifestEntry *package_entry(const Package *package, size_t index)
{
    bool is_there = package->source && index < package->source->listing.items->len;
    return is_there ? &listing_item(&package->source->listing, index)->entry : NULL;
}

/* Takes those that the source has out of `wanted`. */
static bool write_blobs(const PackageSource *source, GHashTable *wanted, PackageSink sink, void *data,
                        GError **error)
{
    const Listing *listing = &source->listing;
    g_auto(BundleWriter) writer = {.listing = listing, .sink = sink, .data = data};
    g_autoptr(GPtrArray) items = g_ptr_array_new();
    for (size_t index = 0; index < listing->items->len; index++) {
        Item *item = listing_item(listing, index);
        if (item->entry.kind == ENTRY_FILE && g_hash_table_remove(wanted, item->entry.content)) {
            g_ptr_array_add(items, item);
            writer.total += item->entry.size;
        }
    }
    return source->kind->send(listing, items, &writer, error) && bundle_writer_flush(&writer, error);
}

bool package_write_bundle(const Package *package, const char *const *hashes, PackageSink sink, void *data,
                          GError **error)
{
    g_autoptr(GHashTable) wanted = g_hash_table_new(g_str_hash, g_str_equal);
    for (; *hashes; hashes++)
        g_hash_table_add(wanted, (void *)*hashes);
    if (package->source && !write_blobs(package->source, wanted, sink, data, error))
        return false;
    for (guint index = 0; index < package->grafts->len; index++) {
        if (!write_blobs(package->grafts->pdata[index], wanted, sink, data, error))
            return false;
    }
    return g_hash_table_size(wanted) == 0 ||
           error_set(error, ERROR_INVALID, "a blob was asked for that is not in the package");
}
