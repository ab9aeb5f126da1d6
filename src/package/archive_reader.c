#include "package/archive_reader.h"

#include <errno.h>
#include <fcntl.h>
#include <locale.h>
#include <unistd.h>
#include <zlib.h>

#include "base/files.h"
#include "base/text.h"
#include "package/libarchive.h"

enum {
    BLOCK_SIZE = 128 * 1024,
    TAR_RECORD_SIZE = 512,
    PADDING_LIMIT = 16 * 1024 * 1024,
};

struct ArchiveReader {
    int file;
    int64_t file_size;
    gzFile gzip; /* NULL unless the file is compressed */
    struct archive *archive;
    locale_t locale;
    int64_t entry_size;
    uint8_t block[BLOCK_SIZE];
};

static bool report_damage(const char *detail, GError **error)
{
    g_autofree char *shown = text_escape(detail ? detail : "unreadable data");
    return error_set(error, ERROR_INVALID, "the archive is damaged or cut short (%s); make it again", shown);
}

/* zlib inflates, because libarchive's own gzip filter does not check the CRC. */
static la_ssize_t inflate_block(struct archive *archive, void *data, const void **ret_block)
{
    ArchiveReader *reader = data;
    int count = gzread(reader->gzip, reader->block, sizeof reader->block);
    int fault = Z_OK;
    (void)gzerror(reader->gzip, &fault);
    *ret_block = reader->block;
    if (count > 0 || fault == Z_OK)
        return count;
    libarchive.set_error(archive, EIO, "%s",
                         fault == Z_BUF_ERROR ? "it ends too soon" : "its gzip data is wrong");
    return -1;
}

static bool start_reading(ArchiveReader *reader, GError **error)
{
    libarchive.read_support_format_tar(reader->archive);
    /* The seeking reader needs the index at a zip's end, so it notices one that is cut short. */
    libarchive.read_support_format_zip_seekable(reader->archive);
    uint8_t magic[2] = {0};
    if (pread(reader->file, magic, sizeof magic, 0) == sizeof magic && magic[0] == 0x1f && magic[1] == 0x8b) {
        reader->gzip = gzdopen(reader->file, "rb");
        if (!reader->gzip || gzbuffer(reader->gzip, BLOCK_SIZE / 2) < 0)
            g_error("out of memory");
    }
    int result = reader->gzip ? libarchive.read_open(reader->archive, reader, NULL, inflate_block, NULL)
                              : libarchive.read_open_fd(reader->archive, reader->file, BLOCK_SIZE);
    return result == ARCHIVE_OK ||
           error_set(
               error, ERROR_INVALID,
               "this is not a whole tar, tar.gz or zip archive; a package is one of those, or a folder");
}

ArchiveReader *archive_reader_open(const char *path, GError **error)
{
    if (!libarchive_load(error))
        return NULL;
    g_autoptr(ArchiveReader) reader = g_new0(ArchiveReader, 1);
    reader->archive = libarchive.read_new();
    /* libarchive converts names to the locale's character set, and loses those that it cannot. */
    reader->locale = newlocale(LC_CTYPE_MASK, "C.UTF-8", NULL);
    if (!reader->locale)
        reader->locale = newlocale(LC_CTYPE_MASK, "en_US.UTF-8", NULL);
    reader->file = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    struct stat status;
    if (reader->file < 0 || fstat(reader->file, &status) < 0) {
        error_set_errno(error, errno, "open");
        return NULL;
    }
    reader->file_size = status.st_size;
    return start_reading(reader, error) ? g_steal_pointer(&reader) : NULL;
}

void archive_reader_free(ArchiveReader *reader)
{
    if (!reader)
        return;
    libarchive.read_free(reader->archive);
    if (reader->gzip)
        (void)gzclose_r(reader->gzip);
    else
        descriptor_close(&reader->file);
    g_clear_pointer(&reader->locale, freelocale);
    g_free(reader);
}

/* libarchive accepts a tar that stops between two entries, and leaves the end of a gzip stream unread. */
static bool check_ending(ArchiveReader *reader, GError **error)
{
    struct archive *archive = reader->archive;
    bool is_tar = (libarchive.format(archive) & ARCHIVE_FORMAT_BASE_MASK) == ARCHIVE_FORMAT_TAR;
    if (is_tar &&
        libarchive.filter_bytes(archive, 0) - libarchive.read_header_position(archive) < TAR_RECORD_SIZE)
        return report_damage("it ends too soon", error);
    for (int64_t padding = 0; reader->gzip && padding < PADDING_LIMIT; padding += BLOCK_SIZE) {
        const void *block;
        la_ssize_t count = inflate_block(archive, reader, &block);
        if (count <= 0)
            return count == 0 || report_damage(libarchive.error_string(archive), error);
    }
    return true;
}

static ArchiveEntry describe_entry(struct archive_entry *header)
{
    mode_t type = libarchive.entry_filetype(header);
    ManifestEntry entry = {
        .kind = type == AE_IFREG   ? ENTRY_FILE
                : type == AE_IFDIR ? ENTRY_FOLDER
                : type == AE_IFLNK ? ENTRY_LINK
                                   : 0,
        .path = libarchive.entry_pathname(header),
        .mode = libarchive.entry_perm(header) & 0777,
        .size = libarchive.entry_size(header),
        .modified = nanoseconds_of(
            (struct timespec){libarchive.entry_mtime(header), libarchive.entry_mtime_nsec(header)}),
        .content = type == AE_IFLNK ? libarchive.entry_symlink(header) : NULL,
    };
    return (ArchiveEntry){entry, libarchive.entry_hardlink(header)};
}

bool archive_reader_next(ArchiveReader *reader, ArchiveEntry *ret_entry, GError **error)
{
    *ret_entry = (ArchiveEntry){0};
    struct archive_entry *header = NULL;
    locale_t previous = uselocale(reader->locale);
    int result = libarchive.read_next_header(reader->archive, &header);
    /* A warning is about a name that is not UTF-8, whose bytes are kept, or about attributes of no use here.
     */
    if (result == ARCHIVE_OK || result == ARCHIVE_WARN)
        *ret_entry = describe_entry(header);
    uselocale(previous);
    if (result == ARCHIVE_EOF)
        return check_ending(reader, error);
    reader->entry_size = ret_entry->entry.size;
    if (!ret_entry->entry.path || reader->entry_size < 0)
        return report_damage(libarchive.error_string(reader->archive), error);
    if (libarchive.entry_is_encrypted(header))
        return error_set(error, ERROR_INVALID, "the archive is encrypted; make it again without a password");
    return true;
}

static bool give_zeros(int64_t count, PackageSink sink, void *data, GError **error)
{
    static uint8_t zeros[BLOCK_SIZE];
    for (; count > 0; count -= BLOCK_SIZE) {
        if (!sink(data, (Bytes){zeros, (size_t)MIN(count, BLOCK_SIZE)}, error))
            return false;
    }
    return true;
}

bool archive_reader_read(ArchiveReader *reader, PackageSink sink, void *data, GError **error)
{
    for (int64_t done = 0;;) {
        const void *block = NULL;
        size_t size = 0;
        la_int64_t offset = done;
        int result = libarchive.read_data_block(reader->archive, &block, &size, &offset);
        /* What a sparse file's blocks leave out is zeros. */
        if (result == ARCHIVE_EOF)
            return give_zeros(reader->entry_size - done, sink, data, error);
        if (result != ARCHIVE_OK)
            return report_damage(libarchive.error_string(reader->archive), error);
        if (size == 0)
            continue;
        if (offset < done || offset > reader->entry_size - (int64_t)size)
            return report_damage("a file is larger than its entry says", error);
        if (!give_zeros(offset - done, sink, data, error) || !sink(data, (Bytes){block, size}, error))
            return false;
        done = offset + (int64_t)size;
    }
}

int64_t archive_reader_offset(const ArchiveReader *reader)
{
    return lseek(reader->file, 0, SEEK_CUR);
}

int64_t archive_reader_size(const ArchiveReader *reader)
{
    return reader->file_size;
}
