#include "package/package.h"

#include <errno.h>
#include <stdlib.h>

#include "base/text.h"
#include "package/source.h"
#include "wire/message.h"

static PackageSource *source_open(const char *path, const PackageOptions *options, GError **error)
{
    g_autofree char *shown = text_escape(path);
    g_autofree char *origin = realpath(path, NULL);
    struct stat status;
    if (!origin || stat(origin, &status) < 0) {
        error_set_errno(error, errno, "read the package %s", shown);
        return NULL;
    }
    if (!S_ISDIR(status.st_mode) && !S_ISREG(status.st_mode)) {
        error_set(error, ERROR_INVALID, "%s is not a folder, or a tar, tar.gz or zip file", shown);
        return NULL;
    }
    PackageSource *source = g_new(PackageSource, 1);
    source->kind = S_ISDIR(status.st_mode) ? &folder_source : &archive_source;
    listing_init(&source->listing, origin, options);
    return source;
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

Package *package_scan(const char *path, const PackageOptions *options, GError **error)
{
    g_autoptr(Package) package = g_new0(Package, 1);
    package->source = source_open(path, options, error);
    if (!package->source)
        return NULL;
    Listing *listing = &package->source->listing;
    if (!package->source->kind->scan(listing, error) || !write_manifest(package, listing, error))
        return NULL;
    package->size = listing->size;
    package->has_python_files = listing_has_python_files(listing, "");
    package->warnings = g_steal_pointer(&listing->warnings);
    size_t unshown = listing->warning_count - package->warnings->len;
    if (unshown > 0)
        g_ptr_array_add(package->warnings, g_strdup_printf("and %zu more like these", unshown));
    return g_steal_pointer(&package);
}

void package_free(Package *package)
{
    if (!package)
        return;
    if (package->source)
        listing_clear(&package->source->listing);
    g_free(package->source);
    g_clear_pointer(&package->warnings, g_ptr_array_unref);
    buffer_clear(&package->manifest);
    g_free(package->id);
    g_free(package);
}

bool package_write_bundle(const Package *package, const char *const *hashes, PackageSink sink, void *data,
                          GError **error)
{
    const Listing *listing = &package->source->listing;
    g_autoptr(GHashTable) wanted = g_hash_table_new(g_str_hash, g_str_equal);
    for (; *hashes; hashes++)
        g_hash_table_add(wanted, (void *)*hashes);
    g_auto(BundleWriter) writer = {.listing = listing, .sink = sink, .data = data};
    g_autoptr(GPtrArray) items = g_ptr_array_new();
    for (size_t index = 0; index < listing->items->len; index++) {
        Item *item = listing_item(listing, index);
        if (item->entry.kind == ENTRY_FILE && g_hash_table_remove(wanted, item->entry.content)) {
            g_ptr_array_add(items, item);
            writer.total += item->entry.size;
        }
    }
    if (g_hash_table_size(wanted) > 0)
        return error_set(error, ERROR_INVALID, "a blob was asked for that is not in the package");
    return package->source->kind->send(listing, items, &writer, error) && bundle_writer_flush(&writer, error);
}
