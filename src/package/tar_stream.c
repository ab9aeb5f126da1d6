#include "package/tar_stream.h"

#include "package/archive_writer.h"
#include "package/libarchive.h"
#include "wire/record.h"

struct TarStream {
    struct archive *archive;
    Buffer *output; /* NULL between calls, so that closing an unfinished file pads nothing */
    Buffer unread;
    int64_t left; /* of the present entry's bytes */
};

static la_ssize_t collect(struct archive *archive G_GNUC_UNUSED, void *data, const void *bytes, size_t size)
{
    const TarStream *stream = data;
    if (!stream->output)
        return -1;
    buffer_append(stream->output, bytes, size);
    return (la_ssize_t)size;
}

TarStream *tar_stream_new(void)
{
    TarStream *stream = g_new(TarStream, 1);
    *stream = (TarStream){.archive = libarchive.write_new()};
    (void)libarchive.write_set_format_gnutar(stream->archive);
    (void)libarchive.write_open(stream->archive, stream, NULL, collect, NULL);
    return stream;
}

void tar_stream_free(TarStream *stream)
{
    (void)libarchive.write_free(stream->archive);
    buffer_clear(&stream->unread);
    g_free(stream);
}

static bool begin_entry(TarStream *stream, const char *top, Bytes record)
{
    ManifestEntry entry = entry_decode(record);
    bool is_sound =
        entry.kind == ENTRY_LINK ? entry.content != NULL : entry.kind == ENTRY_FILE && entry.size >= 0;
    stream->left = entry.kind == ENTRY_FILE ? entry.size : 0;
    return is_sound && entry.path && entry_path_is_valid(entry.path) &&
           archive_add_entry(stream->archive, top, &entry);
}

/* Leaves in `rest` the start of a record. */
static bool convert(TarStream *stream, const char *top, Bytes *rest)
{
    while (rest->size > 0) {
        Bytes record = {0};
        size_t size = MIN(rest->size, (uint64_t)stream->left);
        if (size == 0 && !record_take(rest, &record))
            return rest->size <= 2 * (size_t)RECORD_SIZE_LIMIT;
        if (size == 0 ? !begin_entry(stream, top, record)
                      : libarchive.write_data(stream->archive, rest->data, size) < 0)
            return false;
        stream->left -= (int64_t)size;
        *rest = bytes_after(*rest, size);
    }
    return true;
}

bool tar_stream_add(TarStream *stream, const char *top, Bytes packed, Buffer *output, GError **error)
{
    buffer_append(&stream->unread, packed.data, packed.size);
    Bytes rest = buffer_bytes(&stream->unread);
    stream->output = output;
    bool converted = convert(stream, top, &rest);
    stream->output = NULL;
    buffer_discard(&stream->unread, stream->unread.size - rest.size);
    return converted || error_set(error, ERROR_FAILED, "the job's files arrived damaged");
}

bool tar_stream_finish(TarStream *stream, Buffer *output, GError **error)
{
    stream->output = output;
    bool is_whole = stream->left == 0 && stream->unread.size == 0 &&
                    libarchive.write_close(stream->archive) == ARCHIVE_OK;
    stream->output = NULL;
    return is_whole || error_set(error, ERROR_FAILED, "the job's files were cut short");
}
