/* The inside of a client. links.c carries its requests and notices losses, and client.c joins and leaves. */
#pragma once

#include "cluster/address.h"
#include "cluster/client.h"

/* The connection to one shard. */
typedef struct Link {
    char *name; /* as in "server box1:5000" */
    void *socket;
    void *monitor; /* on which ZeroMQ says that the connection was dropped */
    int64_t open;  /* requests */
    bool is_heard;
    bool is_lost;
    json_t *welcome; /* the first answer */
} Link;

struct Client {
    ClientOptions options;
    Membership membership;
    GArray *addresses;
    void *context;
    Receiver receiver; /* none while it joins */

    GMutex lock; /* of what follows, against the thread that watches */
    GCond closed;
    GThread *watcher;
    GArray *links;   /* of Link, by shard */
    int64_t open;    /* requests, over all links */
    GError *failure; /* the first */
    bool is_closing;
};

static inline Link *client_link(const Client *client, int64_t shard)
{
    return &g_array_index(client->links, Link, shard);
}

/* Adds the next shard's link. ZeroMQ tries to connect until it can. */
bool links_add(Client *client, const Address *server, int64_t port, GError **error);
/* Starts the thread that notices a loss while the trainer is busy, and ends it. After that, a server that
 * hangs up counts as having answered. */
void links_watch(Client *client);
void links_stop_watching(Client *client);
void links_free(Client *client);
/* The fields of a PARCEL_FAILURE. */
json_t *describe_failure(const GError *failure);
