/* The inside of a server. shard.c runs a port's loop, joining.c admits trainers, and steps.c trains.
 *
 * Shards do not talk to one another. They keep in step because each trainer tells every one the same. */
#pragma once

#include <stdatomic.h>

#include "cluster/server.h"
#include "cluster/store.h"
#include "cluster/transport.h"

typedef enum Standing {
    SEAT_FREE,
    SEAT_RESERVED, /* its trainer has a number. Until it is admitted, it may go without harm */
    SEAT_ADMITTED,
    SEAT_READY, /* it waits for the others to start */
    SEAT_BETWEEN_STEPS,
    SEAT_STEPPING,
    SEAT_STEPPED, /* all of its gradient is here */
    SEAT_RESTING, /* its data for this pass has run out */
    SEAT_LEFT,
} Standing;

typedef struct Seat {
    Standing standing;
    GBytes *route;
    char *name; /* as in "trainer 1 at 10.0.0.2" */
    char *challenge;
    int64_t owed; /* answers */
    int64_t samples;
    int64_t pass;
    size_t blocks; /* of this step's gradient that have come */
} Seat;

typedef struct Shard {
    Server *server;
    int64_t index; /* among the server's */
    int64_t port;
    void *socket;
    GThread *thread;
    Seat *seats;       /* by the trainer's number */
    GHashTable *taken; /* seats by their route */

    /* These come with the first trainer that is admitted. */
    json_t *terms;
    Store *store;
    int64_t join_deadline;
    json_t *beginning; /* what trainer 0 said at the start */
    bool has_started;

    bool is_in_batch;
    size_t updated;  /* blocks, in this batch */
    Envelope **sums; /* for each block: the first gradient that came, with the others added */
    char *stopper;   /* the name of the trainer that has stopped the run */
} Shard;

struct Server {
    ServerOptions options;
    void *context;
    GThread *gate;
    Shard *shards;
    int64_t shard_count;
    _Atomic(char *) failure; /* the first */
    atomic_llong received;   /* bytes */
    atomic_llong sent;
    atomic_int refusals;
};

#define SEAT_FOREACH(seat, shard) \
    for (Seat *seat = (shard)->seats; (seat) < (shard)->seats + (shard)->server->options.trainers; (seat)++)

void server_log(const Server *server, char level, const char *format, ...) G_GNUC_PRINTF(3, 4);
void server_log_refusal(Server *server, const char *address, const char *reason);
/* Ends the run, unless that has failed already. Trainers are given this reason. */
void server_fail(Server *server, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* The function of a shard's thread. It closes the socket. */
void *shard_run(void *data);
void shard_clear(Shard *shard);
void shard_vacate(Shard *shard, Seat *seat);
/* Both settle one of the answers that the seat is owed. The second takes the fields, which may be NULL. */
void shard_send(Shard *shard, Seat *seat, Envelope *envelope);
void shard_answer(Shard *shard, Seat *seat, json_t *fields);

/* Each handles one type of parcel, and may take the envelope. An error is the trainer's fault. */
typedef bool Handler(Shard *shard, Seat *seat, Envelope **envelope, GError **error);
Handler joining_admit, joining_put, joining_start;
Handler steps_get, steps_begin, steps_add_gradient, steps_end, steps_rest, steps_catch_up, steps_stop,
    steps_leave;

/* For a parcel from a connection that has no seat. */
bool joining_reserve(Shard *shard, const Envelope *envelope, GError **error);
/* Fails the run if trainers are overdue. */
void joining_check_deadline(Shard *shard);
