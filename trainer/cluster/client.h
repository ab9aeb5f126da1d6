/* A trainer's connections to every shard. It sends requests without waiting, and takes their answers later.
 *
 * Its functions may be called from any thread, one at a time. Once a server is lost or has failed, sending
 * does nothing, and client_settle() gives the error. */
#pragma once

#include "cluster/layout.h"
#include "cluster/transport.h"

typedef struct Client Client;

/* Its texts must outlive the client. Times are in seconds. */
typedef struct ClientOptions {
    const char *servers; /* HOST or HOST:PORT, with commas */
    int64_t port;        /* for those that name none */
    /* Each of these is taken from the servers if it is negative, and else must be theirs. */
    int64_t trainer_id;
    int64_t trainers;
    Ports ports;
    const char *secret; /* or NULL */
    int64_t peer_timeout;
    int64_t join_timeout;

    void (*log)(char level, const char *text);
    /* Called from another thread, if a server is lost and the trainer stays busy for some seconds more. */
    void (*give_up)(const GError *error);
} ClientOptions;

/* What the servers have said. */
typedef struct Membership {
    int64_t trainer_id;
    int64_t trainers;
    Ports ports;
    int64_t servers;
    int64_t shards;
} Membership;

/* Takes each parcel from a server that is no failure. An error means that it is malformed. */
typedef struct Receiver {
    bool (*take)(void *context, int64_t shard, const Parcel *parcel, GError **error);
    void *context;
} Receiver;

/* Gets a number from the first server, waiting for that to listen. */
Client *client_join(const ClientOptions *options, GError **error);
const Membership *client_membership(const Client *client);
/* Has every shard admit it with these terms. */
bool client_present(Client *client, json_t *terms, Receiver receiver, GError **error);

void client_send(Client *client, int64_t shard, Envelope *envelope);
/* Takes the fields, which may be NULL. */
void client_tell_all(Client *client, ParcelType type, json_t *fields);
/* Takes answers until no more than so many requests lack one. */
bool client_settle(Client *client, int64_t most_open, GError **error);

/* Takes leave, or with a `failure` tells the servers of that. Then it frees the client. Accepts NULL. */
void client_close(Client *client, const GError *failure);
