#include "package/archive_writer.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "base/files.h"
#include "base/hash.h"
#include "base/text.h"
#include "package/libarchive.h"
#include "package/source.h"

enum {
    BLOCK_SIZE = 64 * 1024,
    STEM_LIMIT = 100, /* characters */
    NANOSECONDS_PER_SECOND = 1000 * 1000 * 1000,
};

typedef struct Packing {
    const Package *package;
    PackageSink sink;
    void *data;
    struct archive *archive; /* NULL if the origin is one already */
    GError *failure;         /* the sink's */
    bool is_abandoned;
    int64_t done;
    int64_t total;
} Packing;

static bool is_folder(const Package *package)
{
    return package->source->kind == &folder_source;
}

/* The name without its suffix. */
static char *name_stem(const Package *package, const char **ret_suffix)
{
    static const char *const suffixes[] = {".tar.gz", ".tgz", ".tar", ".zip"};
    g_autofree char *name = g_path_get_basename(package->source->listing.origin);
    *ret_suffix = is_folder(package) ? suffixes[0] : "";
    for (size_t index = 0; !**ret_suffix && index < G_N_ELEMENTS(suffixes); index++) {
        if (g_str_has_suffix(name, suffixes[index])) {
            *ret_suffix = suffixes[index];
            name[strlen(name) - strlen(*ret_suffix)] = '\0';
        }
    }
    g_autofree char *stem = text_shorten(name, STEM_LIMIT);
    return g_strdup_printf("%s_%.16s", stem, package->id);
}

char *package_archive_name(const Package *package)
{
    const char *suffix = NULL;
    g_autofree char *stem = name_stem(package, &suffix);
    return g_strconcat(stem, suffix, NULL);
}

static la_ssize_t pass_on(struct archive *archive G_GNUC_UNUSED, void *data, const void *bytes, size_t size)
{
    Packing *packing = data;
    if (packing->failure || packing->is_abandoned)
        return -1;
    return packing->sink(packing->data, (Bytes){bytes, size}, &packing->failure) ? (la_ssize_t)size : -1;
}

static bool report_failure(Packing *packing, GError **error)
{
    if (!packing->failure)
        return error_set(error, ERROR_FAILED, "make an archive: %s",
                         libarchive.error_string(packing->archive));
    g_propagate_error(error, g_steal_pointer(&packing->failure));
    return false;
}

static bool write_block(Packing *packing, Bytes block, GError **error)
{
    packing->done += (int64_t)block.size;
    listing_report(&packing->package->source->listing, PACKAGE_SENDING, packing->done, packing->total);
    if (!packing->archive)
        return packing->sink(packing->data, block, error);
    return libarchive.write_data(packing->archive, block.data, block.size) >= 0 ||
           report_failure(packing, error);
}

/* `hash` is what the contents must have, or NULL. */
static bool copy_file(Packing *packing, const char *path, const char *hash, GError **error)
{
    AUTO_CLOSE file = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    if (file < 0)
        return error_set_errno(error, errno, "read %s", path);
    Hasher hasher;
    hasher_init(&hasher);
    uint8_t block[BLOCK_SIZE];
    for (ssize_t count = 0; (count = TEMP_FAILURE_RETRY(read(file, block, sizeof block))) != 0;) {
        if (count < 0)
            return error_set_errno(error, errno, "read %s", path);
        hasher_add(&hasher, (Bytes){block, (size_t)count});
        if (!write_block(packing, (Bytes){block, (size_t)count}, error))
            return false;
    }
    Hash found = hasher_finish(&hasher);
    return !hash || g_str_equal(found.text, hash) ||
           error_set(error, ERROR_BUSY, "%s changed while it was read", path);
}

bool archive_add_entry(struct archive *archive, const char *top, const ManifestEntry *entry)
{
    static const mode_t types[] = {
        [ENTRY_FILE] = AE_IFREG, [ENTRY_FOLDER] = AE_IFDIR, [ENTRY_LINK] = AE_IFLNK};
    g_autofree char *path = g_strconcat(top, "/", entry->path, NULL);
    struct archive_entry *header = libarchive.entry_new();
    libarchive.entry_copy_pathname(header, path);
    libarchive.entry_set_mode(header, types[entry->kind] | entry->mode);
    libarchive.entry_set_size(header, entry->kind == ENTRY_FILE ? entry->size : 0);
    libarchive.entry_set_mtime(header, MAX(entry->modified, 0) / NANOSECONDS_PER_SECOND, 0);
    if (entry->kind == ENTRY_LINK)
        libarchive.entry_copy_symlink(header, entry->content);
    int result = libarchive.write_header(archive, header);
    libarchive.entry_free(header);
    return result >= ARCHIVE_WARN;
}

/* GNU's format takes names as bytes, whatever the locale. */
static bool write_folder(Packing *packing, GError **error)
{
    struct archive *archive = packing->archive;
    if (libarchive.write_set_format_gnutar(archive) != ARCHIVE_OK ||
        libarchive.write_add_filter_gzip(archive) != ARCHIVE_OK ||
        libarchive.write_set_options(archive, "gzip:compression-level=1") != ARCHIVE_OK ||
        libarchive.write_set_bytes_in_last_block(archive, 1) != ARCHIVE_OK ||
        libarchive.write_open(archive, packing, NULL, pass_on, NULL) != ARCHIVE_OK)
        return report_failure(packing, error);
    const Listing *listing = &packing->package->source->listing;
    const char *suffix = NULL;
    g_autofree char *top = name_stem(packing->package, &suffix);
    for (size_t index = 0; index < listing->items->len; index++) {
        const ManifestEntry *entry = &listing_item(listing, index)->entry;
        g_autofree char *path = g_build_filename(listing->origin, entry->path, NULL);
        if (!archive_add_entry(archive, top, entry))
            return report_failure(packing, error);
        if (entry->kind == ENTRY_FILE && !copy_file(packing, path, entry->content, error))
            return false;
    }
    return (libarchive.write_close(archive) == ARCHIVE_OK && !packing->failure) ||
           report_failure(packing, error);
}

bool package_write_archive(const Package *package, PackageSink sink, void *data, GError **error)
{
    Packing packing = {.package = package, .sink = sink, .data = data, .total = MAX(package->size, 1)};
    const char *origin = package->source->listing.origin;
    if (!is_folder(package)) {
        struct stat status;
        packing.total = stat(origin, &status) == 0 ? MAX(status.st_size, 1) : 1;
        return copy_file(&packing, origin, NULL, error);
    }
    if (!libarchive_load(error))
        return false;
    packing.archive = libarchive.write_new();
    bool written = write_folder(&packing, error);
    packing.is_abandoned = true;
    (void)libarchive.write_free(packing.archive);
    g_clear_error(&packing.failure);
    return written;
}
