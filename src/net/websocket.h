/* WebSocket (RFC 6455) for either end, with binary messages only. Does no I/O. */
#pragma once

#include "base/error.h"
#include "wire/buffer.h"

typedef struct WebSocket WebSocket;

/* Fails only if the library is not installed. A message longer than `limit` breaks the connection. */
WebSocket *websocket_new(bool is_client, size_t limit, GError **error);
void websocket_free(WebSocket *socket);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(WebSocket, websocket_free)

/* The whole lines by which a request asks for a WebSocket. */
char *websocket_request_headers(void);
/* The value of Sec-WebSocket-Accept for that of Sec-WebSocket-Key. */
char *websocket_accept_value(const char *key);

/* Takes bytes from the peer. False once it has closed the connection or broken the protocol. */
bool websocket_receive(WebSocket *socket, Bytes bytes);
/* The oldest message that has arrived, to be freed; or NULL. */
GBytes *websocket_next_message(WebSocket *socket);

/* The message is `type` and then the content. */
void websocket_send(WebSocket *socket, uint8_t type, Bytes content);
void websocket_close(WebSocket *socket);
/* What is to go to the peer after any call above; the caller discards from it what it has sent. */
Buffer *websocket_output(WebSocket *socket);
