#include "storage/bucket.h"

#include <inttypes.h>
#include <string.h>

#include "storage/libcurl.h"
#include "storage/refusal.h"
#include "storage/signature.h"
#include "storage/xml.h"

enum {
    CONNECT_SECONDS = 10,
    STALL_SECONDS = 60,
    FIRST_PAUSE = 200 * 1000, /* microseconds */
    PAUSE_LIMIT = 20 * G_USEC_PER_SEC,
    DOCUMENT_LIMIT = 8 * 1024 * 1024,
    HEADER_COUNT_LIMIT = 256,
    PARTIAL_CONTENT = 206,
};

/* A request through all its attempts. */
typedef struct Transfer {
    Bucket *bucket;
    const StorageRequest *request;
    StorageAnswer *answer;
    int64_t delivered; /* the offset in the object up to which the sink needs nothing more */
    char *version;     /* the ETag of what was delivered */

    /* Of the present attempt */
    int64_t position; /* in the object, of the next byte to arrive; negative until one has */
    Buffer body;
    GError *failure;
    char trouble[CURL_ERROR_SIZE];
} Transfer;

Bucket *bucket_open(const char *address, const json_t *config, GError **error)
{
    g_autoptr(Bucket) bucket = g_new0(Bucket, 1);
    if (!address_parse(address, &bucket->address, error) ||
        !storage_settings_load(&bucket->settings, &bucket->address, config, error) || !libcurl_load(error))
        return NULL;
    bucket->connection = libcurl.easy_init();
    if (bucket->connection)
        return g_steal_pointer(&bucket);
    error_set(error, ERROR_FAILED, "libcurl could not be set up");
    return NULL;
}

void bucket_free(Bucket *bucket)
{
    if (!bucket)
        return;
    if (bucket->connection)
        libcurl.easy_cleanup(bucket->connection);
    address_clear(&bucket->address);
    storage_settings_clear(&bucket->settings);
    g_free(bucket);
}

void storage_answer_clear(StorageAnswer *answer)
{
    json_decref(answer->headers);
    json_decref(answer->document);
    *answer = (StorageAnswer){0};
}

void storage_query_add(GString *query, const char *name, const char *value)
{
    g_string_append_printf(query, "%s%s=", query->len ? "&" : "", name);
    g_string_append_uri_escaped(query, value, NULL, FALSE);
}

static long read_status(const Transfer *transfer)
{
    (void)libcurl.easy_getinfo(transfer->bucket->connection, CURLINFO_RESPONSE_CODE,
                               &transfer->answer->status);
    return transfer->answer->status;
}

static size_t take_header(const char *line, size_t size G_GNUC_UNUSED, size_t count, void *data)
{
    json_t *headers = ((Transfer *)data)->answer->headers;
    const char *colon = memchr(line, ':', count);
    if (colon && json_object_size(headers) < HEADER_COUNT_LIMIT) {
        g_autofree char *name = g_ascii_strdown(line, colon - line);
        g_autofree char *value = g_strndup(colon + 1, count - (size_t)(colon + 1 - line));
        json_object_set_new(headers, name, json_string(g_strstrip(value)));
    }
    return count;
}

/* A store that knows no ranges begins again, and then what the sink already has is skipped. */
static bool deliver(Transfer *transfer, Bytes piece, GError **error)
{
    if (transfer->position < 0) {
        const char *version = json_get_text(transfer->answer->headers, "etag");
        if (!transfer->version && transfer->delivered == transfer->request->offset)
            transfer->version = g_strdup(version);
        if (g_strcmp0(version, transfer->version) != 0)
            return error_set(error, ERROR_FAILED, "the object was replaced while it was read; try again");
        transfer->position = transfer->answer->status == PARTIAL_CONTENT ? transfer->delivered : 0;
    }
    Bytes fresh = bytes_after(piece, MIN((size_t)(transfer->delivered - transfer->position), piece.size));
    transfer->position += (int64_t)piece.size;
    transfer->delivered += (int64_t)fresh.size;
    return transfer->request->sink(transfer->request->sink_data, fresh, error);
}

static size_t take_body(const char *bytes, size_t size G_GNUC_UNUSED, size_t count, void *data)
{
    Transfer *transfer = data;
    if (count > 0 && transfer->request->sink && read_status(transfer) / 100 == 2)
        (void)deliver(transfer, (Bytes){(const uint8_t *)bytes, count}, &transfer->failure);
    else if (transfer->body.size + count <= DOCUMENT_LIMIT)
        buffer_append(&transfer->body, bytes, count);
    else
        error_set(&transfer->failure, ERROR_FAILED, "the store's answer is longer than the limit of %d MiB",
                  DOCUMENT_LIMIT >> 20);
    return transfer->failure ? 0 : count;
}

/* No certificate covers a bucket with a dot in a host's name. */
static bool is_named_in_host(const Bucket *bucket)
{
    return bucket->settings.bucket_in_host && !strpbrk(bucket->address.bucket, "._" G_CSET_A_2_Z);
}

static char *host_of(const Bucket *bucket)
{
    GUri *endpoint = bucket->settings.endpoint;
    const char *region = bucket->settings.region;
    GString *host = g_string_new(NULL);
    if (is_named_in_host(bucket))
        g_string_printf(host, "%s.", bucket->address.bucket);
    if (!endpoint)
        g_string_append_printf(host, "s3.%s.amazonaws.com%s", region,
                               g_str_has_prefix(region, "cn-") ? ".cn" : "");
    else if (strchr(g_uri_get_host(endpoint), ':'))
        g_string_append_printf(host, "[%s]", g_uri_get_host(endpoint));
    else
        g_string_append(host, g_uri_get_host(endpoint));
    if (endpoint && g_uri_get_port(endpoint) > 0)
        g_string_append_printf(host, ":%d", g_uri_get_port(endpoint));
    return g_string_free(host, FALSE);
}

static char *path_of(const Bucket *bucket, const char *key)
{
    GUri *endpoint = bucket->settings.endpoint;
    GString *path = g_string_new(endpoint ? g_uri_get_path(endpoint) : NULL);
    if (g_str_has_suffix(path->str, "/"))
        g_string_truncate(path, path->len - 1);
    if (!is_named_in_host(bucket))
        g_string_append_printf(path, "/%s", bucket->address.bucket);
    if (key || path->len == 0)
        g_string_append_c(path, '/');
    g_string_append_uri_escaped(path, key ? key : "", "/", FALSE);
    return g_string_free(path, FALSE);
}

static struct curl_slist *make_headers(const Transfer *transfer, const char *host, const SignedParts *parts)
{
    g_autoptr(GPtrArray) headers = g_ptr_array_new_with_free_func(g_free);
    g_ptr_array_add(headers, g_strconcat("host:", host, NULL));
    if (transfer->request->header)
        g_ptr_array_add(headers, g_strdup(transfer->request->header));
    if (transfer->request->length > 0)
        g_ptr_array_add(headers, g_strdup_printf("range:bytes=%" PRId64 "-%" PRId64, transfer->delivered,
                                                 transfer->request->offset + transfer->request->length - 1));
    else if (transfer->delivered > 0)
        g_ptr_array_add(headers, g_strdup_printf("range:bytes=%" PRId64 "-", transfer->delivered));
    g_autoptr(GDateTime) now = g_date_time_new_now_utc();
    sign_request(&transfer->bucket->settings, parts, now, headers);
    /* Without a value, this keeps libcurl from calling the body a form. */
    struct curl_slist *list = libcurl.slist_append(NULL, "Content-Type:");
    for (guint index = 0; index < headers->len; index++)
        list = libcurl.slist_append(list, headers->pdata[index]);
    return list;
}

static void set_options(Transfer *transfer)
{
    const StorageRequest *request = transfer->request;
    CURL *curl = transfer->bucket->connection;
    libcurl.easy_setopt(curl, CURLOPT_USERAGENT, "stoker/" STOKER_VERSION);
    libcurl.easy_setopt(curl, CURLOPT_PATH_AS_IS, 1L);
    libcurl.easy_setopt(curl, CURLOPT_CONNECTTIMEOUT, (long)CONNECT_SECONDS);
    libcurl.easy_setopt(curl, CURLOPT_LOW_SPEED_LIMIT, 1L);
    libcurl.easy_setopt(curl, CURLOPT_LOW_SPEED_TIME, (long)STALL_SECONDS);
    libcurl.easy_setopt(curl, CURLOPT_ERRORBUFFER, transfer->trouble);
    libcurl.easy_setopt(curl, CURLOPT_HEADERFUNCTION, take_header);
    libcurl.easy_setopt(curl, CURLOPT_HEADERDATA, transfer);
    libcurl.easy_setopt(curl, CURLOPT_WRITEFUNCTION, take_body);
    libcurl.easy_setopt(curl, CURLOPT_WRITEDATA, transfer);
    libcurl.easy_setopt(curl, CURLOPT_CUSTOMREQUEST, request->method);
    if (transfer->bucket->settings.authorities)
        libcurl.easy_setopt(curl, CURLOPT_CAINFO, transfer->bucket->settings.authorities);
    if (g_str_equal(request->method, "HEAD"))
        libcurl.easy_setopt(curl, CURLOPT_NOBODY, 1L);
    if (g_str_equal(request->method, "PUT") || g_str_equal(request->method, "POST")) {
        libcurl.easy_setopt(curl, CURLOPT_POSTFIELDSIZE_LARGE, (curl_off_t)request->body.size);
        libcurl.easy_setopt(curl, CURLOPT_POSTFIELDS,
                            request->body.size ? (const char *)request->body.data : "");
    }
}

static CURLcode perform(Transfer *transfer, const char *host)
{
    const StorageRequest *request = transfer->request;
    const Bucket *bucket = transfer->bucket;
    GUri *endpoint = bucket->settings.endpoint;
    g_autofree char *path = path_of(bucket, request->key);
    SignedParts parts = {request->method, path, request->query ? request->query : "", request->body};
    g_autofree char *url = g_strconcat(endpoint ? g_uri_get_scheme(endpoint) : "https", "://", host, path,
                                       *parts.query ? "?" : "", parts.query, NULL);
    struct curl_slist *headers = make_headers(transfer, host, &parts);
    set_options(transfer);
    libcurl.easy_setopt(bucket->connection, CURLOPT_URL, url);
    libcurl.easy_setopt(bucket->connection, CURLOPT_HTTPHEADER, headers);
    CURLcode result = libcurl.easy_perform(bucket->connection);
    (void)read_status(transfer);
    libcurl.easy_reset(bucket->connection);
    libcurl.slist_free_all(headers);
    return result;
}

static bool report_lost(const Transfer *transfer, const char *host, CURLcode result, GError **error)
{
    const char *trouble = *transfer->trouble ? transfer->trouble : libcurl.easy_strerror(result);
    if (result == CURLE_PEER_FAILED_VERIFICATION || result == CURLE_SSL_CACERT_BADFILE)
        return error_set(error, ERROR_INVALID,
                         "%s is not trusted: %s; name its authority's certificate in AWS_CA_BUNDLE", host,
                         trouble);
    return error_set(error, ERROR_UNREACHABLE, "cannot reach %s: %s", host, trouble);
}

static bool attempt(Transfer *transfer, GError **error)
{
    StorageAnswer *answer = transfer->answer;
    storage_answer_clear(answer);
    answer->headers = json_object();
    buffer_clear(&transfer->body);
    transfer->position = -1;
    g_autofree char *host = host_of(transfer->bucket);
    CURLcode result = perform(transfer, host);
    if (transfer->failure) {
        g_propagate_error(error, g_steal_pointer(&transfer->failure));
        return false;
    }
    if (result != CURLE_OK)
        return report_lost(transfer, host, result, error);

    /* A request that takes long is answered with 200 at once, and may fail after that. */
    g_autoptr(json_t) refusal = xml_read(buffer_bytes(&transfer->body), "Error");
    if (refusal || answer->status / 100 != 2)
        return refusal_report(transfer->bucket, host, answer->status, refusal, error);
    const char *root = transfer->request->answer_root;
    answer->document = root ? xml_read(buffer_bytes(&transfer->body), root) : NULL;
    return !root || answer->document ||
           error_set(error, ERROR_INVALID, "%s does not answer as an S3 store does; check the endpoint",
                     host);
}

/* A store says so if the bucket is in another region. */
static bool adopt_region(Bucket *bucket, const StorageAnswer *answer)
{
    const char *region = json_get_text(answer->headers, "x-amz-bucket-region");
    if (answer->status / 100 == 2 || !region_is_valid(region) || g_str_equal(region, bucket->settings.region))
        return false;
    g_free(bucket->settings.region);
    bucket->settings.region = g_strdup(region);
    return true;
}

static bool persist(Transfer *transfer, GError **error)
{
    bool has_moved = false;
    int32_t pause = FIRST_PAUSE;
    for (int attempts = 1;;) {
        g_autoptr(GError) failure = NULL;
        if (attempt(transfer, &failure))
            return true;
        if (!has_moved && adopt_region(transfer->bucket, transfer->answer)) {
            has_moved = true;
            continue;
        }
        if (!error_is(failure, ERROR_UNREACHABLE) || attempts++ == transfer->bucket->settings.attempts) {
            g_propagate_error(error, g_steal_pointer(&failure));
            return false;
        }
        g_usleep((gulong)g_random_int_range(pause / 2, pause));
        pause = MIN(pause * 2, PAUSE_LIMIT);
    }
}

bool bucket_request(Bucket *bucket, const StorageRequest *request, StorageAnswer *answer, GError **error)
{
    Transfer transfer = {
        .bucket = bucket, .request = request, .answer = answer, .delivered = request->offset};
    bool worked = persist(&transfer, error);
    buffer_clear(&transfer.body);
    g_free(transfer.version);
    return worked;
}
