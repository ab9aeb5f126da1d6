/* A connected socket on the event loop, buffered both ways. The process must ignore SIGPIPE. */
#pragma once

#include "loop/loop.h"
#include "net/tls.h"
#include "wire/buffer.h"

typedef struct Channel Channel;

/* Takes over a non-blocking socket. The loop calls `changed` when input has arrived, when all waiting output
 * has left, and when the peer has gone; it may free the channel. */
Channel *channel_new(int socket, Callback changed, void *data);
/* Takes over `tls`, through which all passes from now on. */
void channel_secure(Channel *channel, Tls *tls);
/* Closes the socket, after one try at sending what is waiting. */
void channel_free(Channel *channel);
bool channel_is_broken(const Channel *channel);

/* Valid until control returns to the loop. Reading pauses while about 1 MiB is not consumed. */
Bytes channel_input(const Channel *channel);
void channel_consume(Channel *channel, size_t count);

enum {
    CHANNEL_PART_LIMIT = 4,
};

/* Sends the parts in order, and keeps a copy of what the socket does not take at once. */
void channel_send(Channel *channel, const Bytes *parts, size_t count);
size_t channel_backlog(const Channel *channel);
