/* A parameter server: a shard with a thread for each of its ports. It serves one run, from the first
 * trainer's joining until all have left or something has failed. */
#pragma once

#include "cluster/layout.h"

typedef struct Server Server;

/* Its texts must outlive the server. Times are in seconds. */
typedef struct ServerOptions {
    const char *nics; /* interfaces or addresses, with commas; NULL is all */
    int64_t port;     /* the first; 0 is any */
    bool has_consecutive_ports;
    Ports ports;
    int64_t trainers;
    const char *secret; /* or NULL */
    int64_t peer_timeout;
    int64_t join_timeout;
    int64_t log_period; /* in batches; 0 is never */

    /* Both are called from any thread. Once it is interrupted, it asks the trainers to stop. */
    void (*log)(char level, const char *text);
    bool (*is_interrupted)(void);
} ServerOptions;

/* When this returns it listens, and serves on threads of its own. */
Server *server_start(const ServerOptions *options, GError **error);
bool server_wait(Server *server, GError **error);
/* Ends it if it still runs. */
void server_free(Server *server);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Server, server_free)
