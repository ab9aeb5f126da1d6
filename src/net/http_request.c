/* The calls that a handler makes. They write at once, and leave all reading and calling back to the
 * connection. */
#include <stdio.h>

#include "base/json.h"
#include "net/http_connection.h"
#include "net/tcp.h"

enum {
    BACKLOG_LIMIT = 256 * 1024,
};

/* The last address is the one that the proxy added; a client may have made up the others. */
static char *read_forwarded_for(const HttpHead *head)
{
    const char *list = "";
    for (size_t index = 0; http_head_header(head, "X-Forwarded-For", index); index++)
        list = http_head_header(head, "X-Forwarded-For", index);
    const char *comma = strrchr(list, ',');
    return tcp_address_normalise(comma ? comma + 1 : list);
}

HttpRequest *http_request_new(HttpConnection *connection, HttpHead *head)
{
    const char *expectation = http_head_header(head, "Expect", 0);
    HttpRequest *request = g_new(HttpRequest, 1);
    *request = (HttpRequest){
        .connection = connection,
        .head = head,
        .lifetime = lifetime_new(),
        .forwarded_for = connection->server->is_behind_proxy ? read_forwarded_for(head) : NULL,
        .awaits_continue =
            expectation && g_ascii_strcasecmp(expectation, "100-continue") == 0 && !head->is_version_1_0,
    };
    connection->request = request;
    return request;
}

void http_request_finish(HttpRequest *request)
{
    request->connection->server->gathered -= request->gathered;
    request->connection->request = NULL;
    http_connection_wake(request->connection);
    lifetime_end(request->lifetime);
    http_head_free(request->head);
    buffer_clear(&request->body);
    if (request->added_headers)
        g_string_free(request->added_headers, TRUE);
    g_free(request->forwarded_for);
    g_free(request);
}

Lifetime *http_request_lifetime(const HttpRequest *request)
{
    return request->lifetime;
}

const char *http_request_method(const HttpRequest *request)
{
    return request->head->method;
}

const char *const *http_request_path(const HttpRequest *request)
{
    return (const char *const *)request->head->path;
}

const char *http_request_query(const HttpRequest *request, const char *name, size_t index)
{
    return http_head_query(request->head, name, index);
}

const char *http_request_header(const HttpRequest *request, const char *name)
{
    return http_head_header(request->head, name, 0);
}

const HttpHead *http_request_head(const HttpRequest *request)
{
    return request->head;
}

const char *http_request_peer(const HttpRequest *request)
{
    return request->forwarded_for ? request->forwarded_for : request->connection->peer;
}

bool http_request_is_secure(const HttpRequest *request)
{
    const HttpServer *server = request->connection->server;
    return server->certificate ||
           (server->is_behind_proxy &&
            g_strcmp0(http_request_header(request, "X-Forwarded-Proto"), "https") == 0);
}

void http_request_vouch(HttpRequest *request)
{
    http_connection_trust(request->connection);
}

void http_request_read_piece(HttpRequest *request, HttpBodyCallback callback, void *data)
{
    request->wants_whole_body = false;
    request->on_body = callback;
    request->body_data = data;
    http_connection_wake(request->connection);
}

void http_request_read_body(HttpRequest *request, size_t limit, HttpBodyCallback callback, void *data)
{
    http_request_read_piece(request, callback, data);
    request->wants_whole_body = true;
    request->body_limit = limit;
}

void http_add_header(HttpRequest *request, const char *name, const char *value)
{
    if (strpbrk(name, "\r\n") || strpbrk(value, "\r\n"))
        return;
    if (!request->added_headers)
        request->added_headers = g_string_new(NULL);
    g_string_append_printf(request->added_headers, "%s: %s\r\n", name, value);
}

int http_request_status(const HttpRequest *request)
{
    return request->status;
}

void http_request_when_answered(HttpRequest *request, Callback callback, void *data)
{
    request->on_answered = callback;
    request->answered_data = data;
}

/* Returns the status line and the headers that were added. */
static GString *begin_response(HttpRequest *request, int status)
{
    g_assert(!request->responding);
    request->responding = true;
    request->status = status;
    if (request->on_answered)
        request->on_answered(request->answered_data);
    GString *text = g_string_sized_new(200);
    g_string_printf(text, "HTTP/1.1 %d %s\r\n%s", status, http_status_phrase(status),
                    request->added_headers ? request->added_headers->str : "");
    return text;
}

static bool wants_response_body(const HttpRequest *request)
{
    return g_strcmp0(request->head->method, "HEAD") != 0;
}

/* `framing` is the header line, if any, that says where the body ends. */
static void send_head(HttpRequest *request, int status, const char *content_type, const char *framing,
                      Bytes body)
{
    g_autoptr(GString) text = begin_response(request, status);
    /* A client that was never told to continue may or may not send its body, so nothing can follow. */
    if (request->awaits_continue || request->connection->closing)
        request->head->keep_alive = false;
    g_string_append(text, framing);
    if (content_type)
        g_string_append_printf(text, "Content-Type: %s\r\n", content_type);
    g_string_append(text, request->head->keep_alive ? "\r\n" : "Connection: close\r\n\r\n");
    channel_send(request->connection->channel, (Bytes[]){bytes_of_text(text->str), body},
                 wants_response_body(request) ? 2 : 1);
}

static void complete_response(HttpRequest *request)
{
    request->connection->closing |= !request->head->keep_alive;
    http_request_finish(request);
}

void http_respond(HttpRequest *request, int status, const char *content_type, Bytes body)
{
    char framing[48];
    (void)snprintf(framing, sizeof framing, "Content-Length: %zu\r\n", body.size);
    send_head(request, status, content_type, framing, body);
    complete_response(request);
}

void http_respond_refusal(HttpRequest *request, int status, ErrorCode code, const char *message)
{
    g_autoptr(json_t) answer =
        json_pack("{s:{s:s, s:s}}", "error", "code", error_code_name(code), "message", message);
    g_autofree char *text = json_to_text(answer);
    http_respond(request, status, "application/json", bytes_of_text(text));
}

void http_respond_begin(HttpRequest *request, int status, const char *content_type)
{
    /* HTTP/1.0 has no chunks: there, the body ends with the connection. */
    const char *framing = request->head->is_version_1_0 ? "" : "Transfer-Encoding: chunked\r\n";
    send_head(request, status, content_type, framing, (Bytes){0});
}

void http_respond_begin_sized(HttpRequest *request, int status, const char *content_type, uint64_t size)
{
    g_autofree char *framing = g_strdup_printf("Content-Length: %" G_GUINT64_FORMAT "\r\n", size);
    request->is_sized = true;
    request->unsent = wants_response_body(request) ? size : 0;
    send_head(request, status, content_type, framing, (Bytes){0});
}

/* An empty chunk is the last. */
static void send_chunk(HttpRequest *request, Bytes bytes)
{
    Channel *channel = request->connection->channel;
    if (!wants_response_body(request))
        return;
    char size[24];
    (void)snprintf(size, sizeof size, "%zx\r\n", bytes.size);
    if (request->is_sized) {
        bytes.size = MIN(bytes.size, request->unsent);
        request->unsent -= bytes.size;
    }
    if (request->is_sized || request->head->is_version_1_0)
        channel_send(channel, &bytes, 1);
    else
        channel_send(channel, (Bytes[]){bytes_of_text(size), bytes, bytes_of_text("\r\n")}, 3);
}

bool http_respond_write(HttpRequest *request, Bytes bytes)
{
    if (bytes.size > 0)
        send_chunk(request, bytes);
    return channel_backlog(request->connection->channel) < BACKLOG_LIMIT;
}

void http_respond_when_drained(HttpRequest *request, Callback callback, void *data)
{
    request->on_drained = callback;
    request->drained_data = data;
    if (channel_backlog(request->connection->channel) == 0)
        http_connection_wake(request->connection);
}

void http_respond_end(HttpRequest *request)
{
    send_chunk(request, (Bytes){0});
    request->head->keep_alive &= request->unsent == 0;
    complete_response(request);
}

void http_abort(HttpRequest *request)
{
    request->head->keep_alive = false;
    complete_response(request);
}

Channel *http_respond_upgrade(HttpRequest *request, const char *headers, Callback changed, void *data)
{
    g_autoptr(GString) head = begin_response(request, 101);
    request->on_traffic = changed;
    request->traffic_data = data;
    g_string_append_printf(head, "Connection: Upgrade\r\n%s\r\n", headers);
    channel_send(request->connection->channel, (Bytes[]){bytes_of_text(head->str)}, 1);
    http_connection_wake(request->connection);
    return request->connection->channel;
}
