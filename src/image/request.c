#include "image/request.h"

#include <unistd.h>

#include "base/text.h"
#include "image/errand.h"
#include "storage/libcurl.h"

enum {
    CONNECT_SECONDS = 20,
    STALL_SECONDS = 600, /* a registry is silent while it checks a large blob */
    REDIRECT_LIMIT = 5,
    UPLOAD_PIECE_SIZE = 512 * 1024,
    REASON_LIMIT = 300, /* characters */
};

typedef struct Transfer {
    const Request *request;
    Answer *answer;
    CURL *curl;
    int64_t sent;
    GError *failure; /* of ours, which ended it */
    char trouble[CURL_ERROR_SIZE];
} Transfer;

void answer_clear(Answer *answer)
{
    g_free(answer->location);
    g_free(answer->challenge);
    buffer_clear(&answer->body);
    *answer = (Answer){0};
}

bool answer_is_good(const Answer *answer)
{
    return answer->status / 100 == 2;
}

json_t *answer_json(const Answer *answer)
{
    return json_loads(buffer_text(&answer->body), 0, NULL);
}

char *answer_describe(const Answer *answer)
{
    g_autoptr(json_t) body = answer_json(answer);
    const json_t *first = json_array_get(json_object_get(body, "errors"), 0);
    const char *reason = json_get_text(first ? first : body, "message");
    g_autofree char *shown = reason ? text_shorten(reason, REASON_LIMIT) : NULL;
    return shown ? g_strdup_printf("%s (HTTP %ld)", shown, answer->status)
                 : g_strdup_printf("HTTP %ld", answer->status);
}

static void take_value(char **field, const char *line, const char *name)
{
    if (g_ascii_strncasecmp(line, name, strlen(name)) != 0)
        return;
    g_free(*field);
    *field = g_strstrip(g_strdup(line + strlen(name)));
}

static size_t take_header(char *bytes, size_t size, size_t count, void *data)
{
    const Transfer *transfer = data;
    g_autofree char *line = g_strndup(bytes, size * count);
    take_value(&transfer->answer->location, line, "Location:");
    take_value(&transfer->answer->challenge, line, "WWW-Authenticate:");
    return size * count;
}

static size_t take_body(char *bytes, size_t size, size_t count, void *data)
{
    Transfer *transfer = data;
    const Request *request = transfer->request;
    Bytes piece = {(const uint8_t *)bytes, size * count};
    libcurl.easy_getinfo(transfer->curl, CURLINFO_RESPONSE_CODE, &transfer->answer->status);
    if (!request->sink || !answer_is_good(transfer->answer))
        return document_append(&transfer->answer->body, piece, &transfer->failure) ? piece.size : 0;
    errand_advance((int64_t)piece.size);
    return request->sink(request->data, piece, &transfer->failure) ? piece.size : 0;
}

static size_t give_upload(char *room, size_t size, size_t count, void *data)
{
    Transfer *transfer = data;
    const Region *region = transfer->request->upload;
    size_t wanted = (size_t)MIN((int64_t)(size * count), region->size - transfer->sent);
    ssize_t given = pread(region->file, room, wanted, region->offset + transfer->sent);
    if (given < 0)
        return CURL_READFUNC_ABORT;
    transfer->sent += given;
    errand_advance(given);
    return (size_t)given;
}

/* A kept connection may turn out to be closed, and the request is then made again. */
static int seek_upload(void *data, curl_off_t offset, int origin G_GNUC_UNUSED)
{
    Transfer *transfer = data;
    errand_advance(offset - transfer->sent);
    transfer->sent = offset;
    return CURL_SEEKFUNC_OK;
}

/* Registries send a blob's reader on to an object store, but never from TLS to none. */
static void set_route(Transfer *transfer)
{
    CURL *curl = transfer->curl;
    const Request *request = transfer->request;
    bool is_reading = g_str_equal(request->method, "GET") || g_str_equal(request->method, "HEAD");
    long protocols = CURLPROTO_HTTPS | (g_str_has_prefix(request->url, "http:") ? CURLPROTO_HTTP : 0);
    G_GNUC_BEGIN_IGNORE_DEPRECATIONS /* their successors are newer than Ubuntu 22.04 */
        libcurl.easy_setopt(curl, CURLOPT_PROTOCOLS, protocols);
    libcurl.easy_setopt(curl, CURLOPT_REDIR_PROTOCOLS, protocols);
    G_GNUC_END_IGNORE_DEPRECATIONS
    libcurl.easy_setopt(curl, CURLOPT_FOLLOWLOCATION, (long)is_reading);
    libcurl.easy_setopt(curl, CURLOPT_MAXREDIRS, (long)REDIRECT_LIMIT);
    libcurl.easy_setopt(curl, CURLOPT_LOW_SPEED_TIME, (long)STALL_SECONDS);
    if (g_getenv("SSL_CERT_FILE"))
        libcurl.easy_setopt(curl, CURLOPT_CAINFO, g_getenv("SSL_CERT_FILE"));
}

static void set_body(Transfer *transfer)
{
    CURL *curl = transfer->curl;
    const Request *request = transfer->request;
    if (request->upload) {
        libcurl.easy_setopt(curl, CURLOPT_UPLOAD, 1L);
        libcurl.easy_setopt(curl, CURLOPT_UPLOAD_BUFFERSIZE, (long)UPLOAD_PIECE_SIZE);
        libcurl.easy_setopt(curl, CURLOPT_INFILESIZE_LARGE, (curl_off_t)request->upload->size);
        libcurl.easy_setopt(curl, CURLOPT_READFUNCTION, give_upload);
        libcurl.easy_setopt(curl, CURLOPT_READDATA, transfer);
        libcurl.easy_setopt(curl, CURLOPT_SEEKFUNCTION, seek_upload);
        libcurl.easy_setopt(curl, CURLOPT_SEEKDATA, transfer);
    } else if (*request->method == 'P') {
        libcurl.easy_setopt(curl, CURLOPT_POSTFIELDSIZE_LARGE, (curl_off_t)request->body.size);
        libcurl.easy_setopt(curl, CURLOPT_POSTFIELDS,
                            request->body.size ? (const char *)request->body.data : "");
    }
    if (g_str_equal(request->method, "HEAD"))
        libcurl.easy_setopt(curl, CURLOPT_NOBODY, 1L);
    libcurl.easy_setopt(curl, CURLOPT_CUSTOMREQUEST, request->method);
}

/* Without a value, libcurl's own is left out. */
static struct curl_slist *add_header(struct curl_slist *headers, const char *name, const char *value)
{
    g_autofree char *line = g_strconcat(name, value ? ": " : ":", value, NULL);
    return libcurl.slist_append(headers, line);
}

static CURLcode perform(Transfer *transfer)
{
    CURL *curl = transfer->curl;
    const Request *request = transfer->request;
    struct curl_slist *headers = add_header(NULL, "Expect", NULL);
    headers = add_header(headers, "Authorization", request->authorization);
    headers = add_header(headers, "Accept", request->accept);
    headers = add_header(headers, "Content-Type", request->content_type);
    libcurl.easy_setopt(curl, CURLOPT_URL, request->url);
    libcurl.easy_setopt(curl, CURLOPT_HTTPHEADER, headers);
    libcurl.easy_setopt(curl, CURLOPT_HTTP_VERSION, (long)CURL_HTTP_VERSION_1_1);
    libcurl.easy_setopt(curl, CURLOPT_USERAGENT, "stoker/" STOKER_VERSION);
    libcurl.easy_setopt(curl, CURLOPT_CONNECTTIMEOUT, (long)CONNECT_SECONDS);
    libcurl.easy_setopt(curl, CURLOPT_LOW_SPEED_LIMIT, 1L);
    libcurl.easy_setopt(curl, CURLOPT_ERRORBUFFER, transfer->trouble);
    libcurl.easy_setopt(curl, CURLOPT_HEADERFUNCTION, take_header);
    libcurl.easy_setopt(curl, CURLOPT_HEADERDATA, transfer);
    libcurl.easy_setopt(curl, CURLOPT_WRITEFUNCTION, take_body);
    libcurl.easy_setopt(curl, CURLOPT_WRITEDATA, transfer);
    set_route(transfer);
    set_body(transfer);
    CURLcode code = libcurl.easy_perform(curl);
    libcurl.easy_getinfo(curl, CURLINFO_RESPONSE_CODE, &transfer->answer->status);
    curl_off_t length = -1;
    libcurl.easy_getinfo(curl, CURLINFO_CONTENT_LENGTH_DOWNLOAD_T, &length);
    transfer->answer->length = length;
    libcurl.easy_reset(curl);
    libcurl.slist_free_all(headers);
    return code;
}

bool request_send(const Request *request, Answer *answer, GError **error)
{
    static CURL *curl; /* keeps its connections */
    if (!curl)
        curl = libcurl.easy_init();
    answer_clear(answer);
    Transfer transfer = {.request = request, .answer = answer, .curl = curl};
    CURLcode code = perform(&transfer);
    if (transfer.failure) {
        g_propagate_error(error, transfer.failure);
        return false;
    }
    if (code != CURLE_OK)
        return error_set(error, ERROR_UNREACHABLE, "%s",
                         *transfer.trouble ? transfer.trouble : libcurl.easy_strerror(code));
    if (!answer_is_good(answer))
        errand_advance(-transfer.sent);
    g_autofree char *location = g_steal_pointer(&answer->location);
    if (location)
        answer->location = g_uri_resolve_relative(request->url, location, G_URI_FLAGS_ENCODED, NULL);
    return true;
}
