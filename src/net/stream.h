/* A connection to a server on the event loop, with or without TLS. */
#pragma once

#include "loop/lifetime.h"
#include "net/tls.h"

typedef struct Endpoint {
    char *host;
    int port;
    TlsContext *tls;   /* NULL for none */
    char *server_name; /* that its certificate must have */
} Endpoint;

typedef struct Stream Stream;

/* It lasts as long as the lifetime, and may be sent to at once. The loop calls `changed` when input has
 * arrived, when all output has left, and when it has failed; that may end the lifetime. */
Stream *stream_open(const Endpoint *endpoint, Lifetime *lifetime, Callback changed, void *data);
void stream_set_listener(Stream *stream, Callback changed, void *data);

/* Valid until the next call. The peer is made to wait while input is not consumed. */
Bytes stream_input(Stream *stream);
void stream_consume(Stream *stream, size_t count);
/* Once stream_input() is empty: why no more will come, or NULL. */
const GError *stream_failure(const Stream *stream);

void stream_send(Stream *stream, Bytes bytes);
size_t stream_backlog(const Stream *stream);
