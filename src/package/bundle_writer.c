#include "package/bundle_writer.h"

#include "base/text.h"
#include "wire/bundle.h"

enum {
    PIECE_SIZE = 256 * 1024,
};

void bundle_writer_clear(BundleWriter *writer)
{
    buffer_clear(&writer->pending);
}

bool bundle_writer_flush(BundleWriter *writer, GError **error)
{
    if (writer->pending.size > 0 && !writer->sink(writer->data, buffer_bytes(&writer->pending), error))
        return false;
    buffer_discard(&writer->pending, writer->pending.size);
    return true;
}

static bool make_room(BundleWriter *writer, GError **error)
{
    return writer->pending.size < PIECE_SIZE || bundle_writer_flush(writer, error);
}

bool bundle_writer_begin_blob(BundleWriter *writer, const Item *item, GError **error)
{
    if (!make_room(writer, error))
        return false;
    bundle_append_header(&writer->pending, item->entry.content, item->entry.size);
    hasher_init(&writer->hasher);
    return true;
}

bool bundle_writer_add(void *data, Bytes contents, GError **error)
{
    BundleWriter *writer = data;
    if (!make_room(writer, error))
        return false;
    buffer_append(&writer->pending, contents.data, contents.size);
    hasher_add(&writer->hasher, contents);
    writer->done += (int64_t)contents.size;
    listing_report(writer->listing, PACKAGE_SENDING, writer->done, writer->total);
    return true;
}

bool bundle_writer_end_blob(BundleWriter *writer, const Item *item, GError **error)
{
    Hash hash = hasher_finish(&writer->hasher);
    return g_str_equal(hash.text, item->entry.content) || report_changed(item->entry.path, error);
}

bool report_changed(const char *path, GError **error)
{
    g_autofree char *shown = text_escape(path);
    return error_set(error, ERROR_BUSY, "%s changed while it was being packed", shown);
}
