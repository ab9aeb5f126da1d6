#include "net/http_client.h"

#include <errno.h>
#include <stdio.h>
#include <sys/socket.h>

#include "base/files.h"
#include "net/http_reader.h"
#include "net/websocket.h"

enum {
    RECEIVE_SIZE = 256 * 1024,
    SWITCHING_PROTOCOLS = 101,
};

struct HttpClient {
    int socket;
    char *headers;
    HttpReader *reader;
    uint8_t *block;
    Bytes input; /* the part of the block that the reader has not used */
};

HttpClient *http_client_new(int socket)
{
    HttpClient *client = g_new(HttpClient, 1);
    *client = (HttpClient){
        .socket = socket,
        .headers = g_strdup("Host: stoker\r\n"),
        .reader = http_reader_new(HTTP_READ_RESPONSES),
        .block = g_malloc(RECEIVE_SIZE),
    };
    return client;
}

void http_client_set_headers(HttpClient *client, const char *lines)
{
    g_free(client->headers);
    client->headers = g_strdup(lines);
}

void http_client_free(HttpClient *client)
{
    if (!client)
        return;
    descriptor_close(&client->socket);
    http_reader_free(client->reader);
    g_free(client->headers);
    g_free(client->block);
    g_free(client);
}

static bool report_lost(GError **error, const char *reason)
{
    return error_set(error, ERROR_UNREACHABLE, "lost the connection to the server: %s", reason);
}

static bool send_parts(HttpClient *client, const char *before, Bytes bytes, const char *after, GError **error)
{
    struct iovec parts[] = {
        {(void *)before, strlen(before)},
        {(void *)bytes.data, bytes.size},
        {(void *)after, strlen(after)},
    };
    struct msghdr message = {.msg_iov = parts, .msg_iovlen = G_N_ELEMENTS(parts)};
    while (parts[0].iov_len + parts[1].iov_len + parts[2].iov_len > 0) {
        ssize_t sent = sendmsg(client->socket, &message, MSG_NOSIGNAL);
        if (sent < 0 && errno != EINTR)
            return report_lost(error, g_strerror(errno));
        for (struct iovec *part = parts; sent > 0; part++) {
            size_t count = MIN((size_t)sent, part->iov_len);
            if (count > 0)
                *part = (struct iovec){(char *)part->iov_base + count, part->iov_len - count};
            sent -= (ssize_t)count;
        }
    }
    return true;
}

/* All of a head but the line that frames the body. */
static GString *start_head(const HttpClient *client, const char *method, const char *target,
                           const char *content_type)
{
    GString *head = g_string_sized_new(200);
    g_string_printf(head, "%s %s HTTP/1.1\r\n%s", method, target, client->headers);
    if (content_type)
        g_string_append_printf(head, "Content-Type: %s\r\n", content_type);
    return head;
}

bool http_client_send(HttpClient *client, const char *method, const char *target, const char *content_type,
                      Bytes body, GError **error)
{
    g_autoptr(GString) head = start_head(client, method, target, content_type);
    g_string_append_printf(head, "Content-Length: %zu\r\n\r\n", body.size);
    return send_parts(client, head->str, body, "", error);
}

bool http_client_send_begin(HttpClient *client, const char *method, const char *target,
                            const char *content_type, GError **error)
{
    g_autoptr(GString) head = start_head(client, method, target, content_type);
    return send_parts(client, head->str, (Bytes){0}, "Transfer-Encoding: chunked\r\n\r\n", error);
}

bool http_client_send_piece(HttpClient *client, Bytes piece, GError **error)
{
    char size[24];
    (void)snprintf(size, sizeof size, "%zx\r\n", piece.size);
    return send_parts(client, size, piece, "\r\n", error);
}

bool http_client_send_upgrade(HttpClient *client, const char *target, GError **error)
{
    g_autofree char *upgrade = websocket_request_headers();
    g_autoptr(GString) head = start_head(client, "GET", target, NULL);
    g_string_append_printf(head, "%s\r\n", upgrade);
    return send_parts(client, head->str, (Bytes){0}, "", error);
}

int http_client_detach(HttpClient *client, Buffer *unread)
{
    /* The head's last byte is read with the end of the message. */
    Bytes none;
    if (http_reader_is_in_body(client->reader))
        (void)http_reader_next(client->reader, &client->input, &none);
    buffer_append(unread, client->input.data, client->input.size);
    int socket = client->socket;
    client->socket = -1;
    return socket;
}

/* Never gives HTTP_NEED_MORE or HTTP_MALFORMED. */
static bool receive_token(HttpClient *client, HttpToken *ret_token, Bytes *ret_body, GError **error)
{
    while ((*ret_token = http_reader_next(client->reader, &client->input, ret_body)) == HTTP_NEED_MORE) {
        ssize_t count = TEMP_FAILURE_RETRY(recv(client->socket, client->block, RECEIVE_SIZE, 0));
        if (count <= 0)
            return report_lost(error, count == 0 ? "it ended before the answer did" : g_strerror(errno));
        client->input = (Bytes){client->block, (size_t)count};
    }
    return *ret_token != HTTP_MALFORMED || report_lost(error, http_reader_error(client->reader)->message);
}

bool http_client_receive_head(HttpClient *client, int *ret_status, GError **error)
{
    /* Passes over what is left of the previous response, and over interim ones. */
    HttpToken token;
    Bytes unread;
    while (receive_token(client, &token, &unread, error)) {
        g_autoptr(HttpHead) head = token == HTTP_HEAD_READ ? http_reader_take_head(client->reader) : NULL;
        if (head && (head->status >= 200 || head->status == SWITCHING_PROTOCOLS)) {
            *ret_status = head->status;
            return true;
        }
    }
    return false;
}

bool http_client_receive_piece(HttpClient *client, Bytes *ret_piece, GError **error)
{
    HttpToken token;
    *ret_piece = (Bytes){0};
    return !http_reader_is_in_body(client->reader) || receive_token(client, &token, ret_piece, error);
}
