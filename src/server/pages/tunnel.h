/* The server's own connection to a port or the page of a running task, over a session (wire/session.h). */
#pragma once

#include "server/context.h"

enum {
    TUNNEL_TO_PAGE = 0, /* as a port */
};

typedef struct Tunnel Tunnel;

/* It may be sent to at once. The loop calls `changed` when it has been connected, when input has arrived,
 * when there is room again, and when it has ended; that may free it. */
Tunnel *tunnel_open(Server *server, Job *job, int64_t rank, int port, Callback changed, void *data);
void tunnel_set_listener(Tunnel *tunnel, Callback changed, void *data);
void tunnel_free(Tunnel *tunnel);

bool tunnel_is_connected(const Tunnel *tunnel);
/* Whether no more input will arrive. */
bool tunnel_has_ended(const Tunnel *tunnel);
/* Why it has, if that was not the peer's orderly close; else NULL. It speaks of the task as "it". */
const char *tunnel_failure(const Tunnel *tunnel);

/* The peer is made to wait while input is not consumed. */
Bytes tunnel_input(const Tunnel *tunnel);
void tunnel_consume(Tunnel *tunnel, size_t count);

/* Always takes the bytes; wait for room before sending more. */
void tunnel_send(Tunnel *tunnel, Bytes bytes);
bool tunnel_has_room(const Tunnel *tunnel);
