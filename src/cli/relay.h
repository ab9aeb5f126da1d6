/* The client's end of a session (wire/session.h): carries bytes between descriptors and a WebSocket. */
#pragma once

#include "cli/client.h"
#include "wire/session.h"

typedef struct Relay Relay;

typedef struct RelayEnds {
    int input;
    int output;
    int errors;
    /* The input and the output are one non-blocking socket, whose directions end separately. */
    bool is_tunnel;

    /* Called when the far end is open; nothing is read before. It may return a descriptor, else -1, and
     * `on_event` is then called whenever that is readable, until it returns false. */
    int (*on_ready)(Relay *relay, void *data);
    bool (*on_event)(Relay *relay, void *data);
    void *data;
} RelayEnds;

/* Opens the session at `target` and sees it through, printing its notes. `ret_exit_code` is the far end's,
 * and stays as it is if the output's reader has gone or `on_event` has had enough. */
bool relay_run(Client *client, const char *target, const RelayEnds *ends, int *ret_exit_code, GError **error);
void relay_send(Relay *relay, PacketType type, Bytes content);
