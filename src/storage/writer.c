#include "storage/writer.h"

#include <string.h>

#include "storage/objects.h"
#include "storage/xml.h"

enum {
    /* A store takes 10,000; the rest is room for a size that was guessed. */
    PLANNED_PART_LIMIT = 9000,
};

struct ObjectWriter {
    Bucket *bucket;
    char *key;
    char *stamp;
    char *stamp_header;
    uint8_t *part;
    size_t part_size;
    size_t filled;

    /* Of an object in several parts */
    char *upload_id;
    unsigned part_count;
    GString *receipts;
};

ObjectWriter *object_writer_new(Bucket *bucket, const char *key, int64_t size, const char *stamp)
{
    ObjectWriter *writer = g_new(ObjectWriter, 1);
    size_t part_size = (size_t)MAX(OBJECT_PART_SIZE, size / PLANNED_PART_LIMIT);
    *writer = (ObjectWriter){
        .bucket = bucket,
        .key = g_strdup(key),
        .stamp = g_strdup(stamp),
        .stamp_header = g_strconcat(STAMP_HEADER ":", stamp, NULL),
        .part = g_malloc(part_size),
        .part_size = part_size,
        .receipts = g_string_new(NULL),
    };
    return writer;
}

static void abort_upload(Bucket *bucket, const char *key, const char *upload_id)
{
    g_autoptr(GString) query = g_string_new(NULL);
    storage_query_add(query, "uploadId", upload_id);
    g_auto(StorageAnswer) answer = {0};
    (void)bucket_request(bucket, &(StorageRequest){"DELETE", key, .query = query->str}, &answer, NULL);
}

void object_writer_free(ObjectWriter *writer)
{
    if (!writer)
        return;
    if (writer->upload_id)
        abort_upload(writer->bucket, writer->key, writer->upload_id);
    g_string_free(writer->receipts, TRUE);
    g_free(writer->upload_id);
    g_free(writer->part);
    g_free(writer->stamp_header);
    g_free(writer->stamp);
    g_free(writer->key);
    g_free(writer);
}

static bool begin_parts(ObjectWriter *writer, GError **error)
{
    StorageRequest request = {"POST", writer->key, "uploads=", writer->stamp_header,
                              .answer_root = "InitiateMultipartUploadResult"};
    g_auto(StorageAnswer) answer = {0};
    if (!bucket_request(writer->bucket, &request, &answer, error))
        return false;
    writer->upload_id = g_strdup(xml_text(answer.document, "UploadId"));
    return writer->upload_id || error_set(error, ERROR_FAILED, "the store gave the upload no id");
}

static bool send_part(ObjectWriter *writer, GError **error)
{
    if (!writer->upload_id && !begin_parts(writer, error))
        return false;
    g_autoptr(GString) query = g_string_new(NULL);
    g_string_printf(query, "partNumber=%u", ++writer->part_count);
    storage_query_add(query, "uploadId", writer->upload_id);
    StorageRequest request = {"PUT", writer->key, query->str, .body = {writer->part, writer->filled}};
    g_auto(StorageAnswer) answer = {0};
    if (!bucket_request(writer->bucket, &request, &answer, error))
        return false;
    const char *tag = json_get_text(answer.headers, "etag");
    if (!tag)
        return error_set(error, ERROR_FAILED, "the store gave a part no ETag");
    g_autofree char *receipt = g_markup_printf_escaped(
        "<Part><PartNumber>%u</PartNumber><ETag>%s</ETag></Part>", writer->part_count, tag);
    g_string_append(writer->receipts, receipt);
    writer->filled = 0;
    return true;
}

bool object_writer_add(ObjectWriter *writer, Bytes piece, GError **error)
{
    while (piece.size > 0) {
        if (writer->filled == writer->part_size && !send_part(writer, error))
            return false;
        size_t count = MIN(piece.size, writer->part_size - writer->filled);
        memcpy(writer->part + writer->filled, piece.data, count);
        writer->filled += count;
        piece = bytes_after(piece, count);
    }
    return true;
}

static bool join_parts(ObjectWriter *writer, GError **error)
{
    g_autoptr(GString) query = g_string_new(NULL);
    storage_query_add(query, "uploadId", writer->upload_id);
    g_autofree char *body =
        g_strconcat("<CompleteMultipartUpload xmlns=\"http://s3.amazonaws.com/doc/2006-03-01/\">",
                    writer->receipts->str, "</CompleteMultipartUpload>", NULL);
    StorageRequest request = {"POST", writer->key, query->str, .body = bytes_of_text(body),
                              .answer_root = "CompleteMultipartUploadResult"};
    g_auto(StorageAnswer) answer = {0};
    g_autoptr(GError) failure = NULL;
    if (bucket_request(writer->bucket, &request, &answer, &failure)) {
        g_clear_pointer(&writer->upload_id, g_free);
        return true;
    }
    /* If the answer to a first attempt was lost, the second finds no such upload. */
    if (error_is(failure, ERROR_FAILED) && object_has_stamp(writer->bucket, writer->key, writer->stamp))
        return true;
    g_propagate_error(error, g_steal_pointer(&failure));
    return false;
}

bool object_writer_finish(ObjectWriter *writer, GError **error)
{
    if (writer->upload_id)
        return send_part(writer, error) && join_parts(writer, error);
    StorageRequest request = {"PUT", writer->key, .header = writer->stamp_header,
                              .body = {writer->part, writer->filled}};
    g_auto(StorageAnswer) answer = {0};
    return bucket_request(writer->bucket, &request, &answer, error);
}

void object_remove_parts(Bucket *bucket, const char *key)
{
    g_autoptr(GString) query = g_string_new(NULL);
    storage_query_add(query, "prefix", key);
    storage_query_add(query, "uploads", "");
    StorageRequest request = {
        .method = "GET", .query = query->str, .answer_root = "ListMultipartUploadsResult"};
    g_auto(StorageAnswer) answer = {0};
    if (!bucket_request(bucket, &request, &answer, NULL))
        return;
    size_t index = 0;
    const json_t *upload = NULL;
    json_array_foreach(json_object_get(answer.document, "Upload"), index, upload) {
        if (g_strcmp0(xml_text(upload, "Key"), key) == 0 && xml_text(upload, "UploadId"))
            abort_upload(bucket, key, xml_text(upload, "UploadId"));
    }
}
