/* A blocking HTTP/1.1 client for commands. A connection that fails or ends early is ERROR_UNREACHABLE. */
#pragma once

#include "base/error.h"
#include "wire/buffer.h"

typedef struct HttpClient HttpClient;

/* Takes over a connected socket. Requests go one after another on it. */
HttpClient *http_client_new(int socket);
/* Whole lines, with Host, for every request from now on. */
void http_client_set_headers(HttpClient *client, const char *lines);
void http_client_free(HttpClient *client);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(HttpClient, http_client_free)

/* `target` is already percent-encoded. `content_type` is NULL if there is no body. */
bool http_client_send(HttpClient *client, const char *method, const char *target, const char *content_type,
                      Bytes body, GError **error);
/* The same with a chunked body; an empty piece ends it. */
bool http_client_send_begin(HttpClient *client, const char *method, const char *target,
                            const char *content_type, GError **error);
bool http_client_send_piece(HttpClient *client, Bytes piece, GError **error);

/* Asks for a WebSocket. If the answer is 101, take over the connection with http_client_detach(). */
bool http_client_send_upgrade(HttpClient *client, const char *target, GError **error);
/* Gives up the socket, and appends to `unread` what has arrived on it since the head. */
int http_client_detach(HttpClient *client, Buffer *unread);

/* Also works after a failed send, if the server answered before it had read everything. */
bool http_client_receive_head(HttpClient *client, int *ret_status, GError **error);
/* The next piece of the body as soon as there is one, valid until the next call; empty at the end. */
bool http_client_receive_piece(HttpClient *client, Bytes *ret_piece, GError **error);
