#include "image/tar.h"

#include <locale.h>
#include <unistd.h>

#include "package/libarchive.h"
#include "wire/changes.h"
#include "wire/message.h"

enum {
    BLOCK_SIZE = 128 * 1024,
    FILE_MODE = AE_IFREG | 0644,
};

struct TarWriter {
    struct archive *archive;
    Sink sink; /* NULL once it is abandoned */
    void *data;
    GError *failure; /* the sink's */
};

/* libarchive converts names between the locale's character set and UTF-8, and keeps the bytes of the rest. */
static void expect_utf8(void)
{
    if (!setlocale(LC_CTYPE, "C.UTF-8"))
        (void)setlocale(LC_CTYPE, "en_US.UTF-8");
}

static la_ssize_t pass_on(struct archive *archive G_GNUC_UNUSED, void *data, const void *bytes, size_t size)
{
    TarWriter *writer = data;
    bool is_taken = writer->sink && !writer->failure &&
                    writer->sink(writer->data, (Bytes){bytes, size}, &writer->failure);
    return is_taken ? (la_ssize_t)size : -1;
}

static bool check(const TarWriter *writer, la_ssize_t result, GError **error)
{
    if (writer->failure)
        return error_set(error, (ErrorCode)writer->failure->code, "%s", writer->failure->message);
    return result >= ARCHIVE_WARN ||
           error_set(error, ERROR_FAILED, "make an archive: %s", libarchive.error_string(writer->archive));
}

TarWriter *tar_writer_new(Sink sink, void *data, GError **error)
{
    expect_utf8();
    g_autoptr(TarWriter) writer = g_new(TarWriter, 1);
    *writer = (TarWriter){libarchive.write_new(), sink, data, NULL};
    struct archive *archive = writer->archive;
    bool is_open = check(writer, libarchive.write_set_format_pax_restricted(archive), error) &&
                   check(writer, libarchive.write_set_options(archive, "xattrheader=SCHILY"), error) &&
                   check(writer, libarchive.write_set_bytes_per_block(archive, BLOCK_SIZE), error) &&
                   check(writer, libarchive.write_set_bytes_in_last_block(archive, 1), error) &&
                   check(writer, libarchive.write_open(archive, writer, NULL, pass_on, NULL), error);
    return is_open ? g_steal_pointer(&writer) : NULL;
}

void tar_writer_free(TarWriter *writer)
{
    if (!writer)
        return;
    writer->sink = NULL;
    (void)libarchive.write_free(writer->archive);
    g_clear_error(&writer->failure);
    g_free(writer);
}

bool tar_begin_entry(TarWriter *writer, Bytes item, GError **error)
{
    struct archive_entry *entry = libarchive.entry_new();
    libarchive.entry_copy_pathname(entry, message_text(item, CHANGE_PATH));
    libarchive.entry_set_mode(entry, (mode_t)message_number(item, CHANGE_MODE));
    libarchive.entry_set_uid(entry, message_number(item, CHANGE_USER));
    libarchive.entry_set_gid(entry, message_number(item, CHANGE_GROUP));
    libarchive.entry_set_mtime(entry, MAX(message_number(item, CHANGE_MODIFIED), 0), 0);
    libarchive.entry_set_size(entry, message_number(item, CHANGE_SIZE));
    if (message_optional_text(item, CHANGE_TARGET))
        libarchive.entry_copy_symlink(entry, message_text(item, CHANGE_TARGET));
    else if (message_optional_text(item, CHANGE_SAME_AS))
        libarchive.entry_copy_hardlink(entry, message_text(item, CHANGE_SAME_AS));
    Bytes capability = message_bytes(item, CHANGE_CAPABILITY);
    if (capability.size > 0)
        libarchive.entry_xattr_add_entry(entry, CAPABILITY_ATTRIBUTE, capability.data, capability.size);
    int result = libarchive.write_header(writer->archive, entry);
    libarchive.entry_free(entry);
    return check(writer, result, error);
}

bool tar_begin_file(TarWriter *writer, const char *path, int64_t size, GError **error)
{
    AUTO_BUFFER item = {0};
    message_add_text(&item, CHANGE_PATH, path);
    message_add_number(&item, CHANGE_MODE, FILE_MODE);
    message_add_number(&item, CHANGE_SIZE, size);
    return tar_begin_entry(writer, buffer_bytes(&item), error);
}

bool tar_write(void *data, Bytes piece, GError **error)
{
    TarWriter *writer = data;
    return check(writer, libarchive.write_data(writer->archive, piece.data, piece.size), error);
}

bool tar_finish(TarWriter *writer, GError **error)
{
    return check(writer, libarchive.write_close(writer->archive), error);
}

static bool visit_entries(struct archive *archive, int file, TarVisitor visit, void *data, GError **error)
{
    libarchive.read_support_format_tar(archive);
    libarchive.read_support_format_empty(archive);
    libarchive.read_support_filter_gzip(archive);
    libarchive.read_support_filter_zstd(archive);
    (void)lseek(file, 0, SEEK_SET);
    int result = libarchive.read_open_fd(archive, file, BLOCK_SIZE);
    for (struct archive_entry *entry = NULL; result >= ARCHIVE_WARN;) {
        result = libarchive.read_next_header(archive, &entry);
        if (result == ARCHIVE_EOF)
            return true;
        if (result < ARCHIVE_WARN || !libarchive.entry_pathname(entry))
            continue;
        g_autofree char *path = g_canonicalize_filename(libarchive.entry_pathname(entry), "/");
        bool is_file = libarchive.entry_filetype(entry) == AE_IFREG && !libarchive.entry_hardlink(entry);
        Region contents = {file, libarchive.filter_bytes(archive, 0),
                           is_file ? libarchive.entry_size(entry) : -1};
        if (!visit(data, path + strspn(path, "/"), contents, error))
            return false;
    }
    return error_set(error, ERROR_FAILED, "an archive of the image is damaged: %s",
                     libarchive.error_string(archive));
}

bool tar_walk(const Spool *spool, TarVisitor visit, void *data, GError **error)
{
    expect_utf8();
    struct archive *archive = libarchive.read_new();
    bool is_read = visit_entries(archive, spool->whole.file, visit, data, error);
    (void)libarchive.read_free(archive);
    return is_read;
}
