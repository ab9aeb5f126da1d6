#include "storage/objects.h"

#include "storage/writer.h"
#include "storage/xml.h"

static json_t *list_page(Bucket *bucket, const char *prefix, const char *token, const char *count,
                         GError **error)
{
    g_autoptr(GString) query = g_string_new(NULL);
    if (token)
        storage_query_add(query, "continuation-token", token);
    storage_query_add(query, "encoding-type", "url");
    storage_query_add(query, "list-type", "2");
    storage_query_add(query, "max-keys", count);
    storage_query_add(query, "prefix", prefix);
    StorageRequest request = {.method = "GET", .query = query->str, .answer_root = "ListBucketResult"};
    g_auto(StorageAnswer) answer = {0};
    return bucket_request(bucket, &request, &answer, error) ? g_steal_pointer(&answer.document) : NULL;
}

static char *read_key(const json_t *page, const json_t *item)
{
    char *key = g_strdup(xml_text(item, "Key"));
    if (!key || g_strcmp0(xml_text(page, "EncodingType"), "url") != 0)
        return key;
    g_autofree char *encoded = g_strdelimit(key, "+", ' ');
    return g_uri_unescape_string(encoded, NULL);
}

static int64_t read_time(const char *text)
{
    g_autoptr(GDateTime) time = text ? g_date_time_new_from_iso8601(text, NULL) : NULL;
    return time ? CLAMP(g_date_time_to_unix(time), 0, G_MAXUINT32) * G_USEC_PER_SEC * 1000 : 0;
}

static int64_t read_size(const char *text)
{
    gint64 size = -1;
    return text && g_ascii_string_to_signed(text, 10, 0, G_MAXINT64 / 2, &size, NULL) ? size : -1;
}

static bool visit_page(const json_t *page, const char *prefix, ObjectVisitor visit, void *data,
                       GError **error)
{
    size_t index = 0;
    const json_t *item = NULL;
    json_array_foreach(json_object_get(page, "Contents"), index, item) {
        g_autofree char *key = read_key(page, item);
        ObjectEntry entry = {key, read_size(xml_text(item, "Size")),
                             read_time(xml_text(item, "LastModified")), xml_text(item, "ETag")};
        if (!key || !g_str_has_prefix(key, prefix) || entry.size < 0)
            return error_set(error, ERROR_FAILED,
                             "the store's listing has an entry without a valid key or size");
        if (!visit(data, &entry, error))
            return false;
    }
    return true;
}

bool objects_list(Bucket *bucket, const char *prefix, ObjectVisitor visit, void *data, GError **error)
{
    g_autofree char *token = NULL;
    for (;;) {
        g_autoptr(json_t) page = list_page(bucket, prefix, token, "1000", error);
        if (!page || !visit_page(page, prefix, visit, data, error))
            return false;
        if (g_strcmp0(xml_text(page, "IsTruncated"), "true") != 0)
            return true;
        const char *next = xml_text(page, "NextContinuationToken");
        if (!next || g_strcmp0(next, token) == 0)
            return error_set(error, ERROR_FAILED, "the store's listing is cut short, and does not go on");
        g_free(token);
        token = g_strdup(next);
    }
}

bool objects_check_access(Bucket *bucket, GError **error)
{
    g_autoptr(GError) failure = NULL;
    g_autoptr(json_t) page = list_page(bucket, bucket->address.key, NULL, "1", &failure);
    if (page || error_is(failure, ERROR_FAILED))
        return true;
    g_propagate_error(error, g_steal_pointer(&failure));
    return false;
}

bool object_read(Bucket *bucket, const char *key, StorageSink sink, void *data, GError **error)
{
    g_auto(StorageAnswer) answer = {0};
    return bucket_request(bucket, &(StorageRequest){"GET", key, .sink = sink, .sink_data = data}, &answer,
                          error);
}

bool object_measure(Bucket *bucket, const char *key, int64_t *ret_size, GError **error)
{
    g_auto(StorageAnswer) answer = {0};
    if (!bucket_request(bucket, &(StorageRequest){.method = "HEAD", .key = key}, &answer, error))
        return false;
    *ret_size = read_size(json_get_text(answer.headers, "content-length"));
    return true;
}

bool object_has_stamp(Bucket *bucket, const char *key, const char *stamp)
{
    g_auto(StorageAnswer) answer = {0};
    return bucket_request(bucket, &(StorageRequest){.method = "HEAD", .key = key}, &answer, NULL) &&
           g_strcmp0(json_get_text(answer.headers, STAMP_HEADER), stamp) == 0;
}
