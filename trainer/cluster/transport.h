/* Parcels over ZeroMQ, which is loaded on first use. A socket belongs to one thread at a time.
 *
 * Queues have no limit, since a full one would also hold up ZeroMQ's heartbeats. What bounds them is that
 * each request has one answer, and a trainer has only so many open. */
#pragma once

#include <zmq.h>

#include "cluster/parcel.h"

/* Begins the error of a process that ends because of another. By these words Stoker knows it for a victim. */
#define PEER_FAILURE "connection closed: "

/* clang-format off */
#define ZMQ_FUNCTIONS(EACH) \
    EACH(ctx_new) EACH(ctx_set) EACH(ctx_term) EACH(socket) EACH(close) EACH(setsockopt) EACH(getsockopt) \
    EACH(bind) EACH(connect) EACH(socket_monitor) EACH(poll) EACH(send) EACH(recv) EACH(msg_init) \
    EACH(msg_init_size) EACH(msg_copy) EACH(msg_close) EACH(msg_data) EACH(msg_size) EACH(msg_more) \
    EACH(msg_gets) EACH(msg_send) EACH(msg_recv)
/* clang-format on */
#define ZMQ_MEMBER(name) __typeof__(zmq_##name) *name; /* NOLINT(bugprone-macro-parentheses) */

/* Filled by transport_open(): zmq.bind() is zmq_bind(). */
extern struct ZeroMQ {
    ZMQ_FUNCTIONS(ZMQ_MEMBER)
} zmq;

/* A parcel in ZeroMQ's memory. */
typedef struct Envelope {
    zmq_msg_t message;
    size_t size;
    Parcel parcel;   /* of one that was made with fields, only the type */
    GBytes *route;   /* on a server, the connection that it came by */
    GError *problem; /* if it is malformed */
    void *aligned_copy;
} Envelope;

/* Returns a context, with enough threads for so many busy sockets. */
void *transport_open(int64_t sockets, GError **error);
/* Waits until its sockets are closed. Accepts NULL. */
void transport_close(void *context);
/* Its connections are dropped when their peer has been silent for so many seconds. */
void *transport_socket(void *context, int type, int64_t peer_timeout, GError **error);
void transport_set(void *socket, int option, int value);
/* The socket's next bind or connect is to use the endpoint, which is to be freed. A port of 0 is any. */
char *transport_endpoint(void *socket, const char *address, int64_t port);
/* A peer's address as ZeroMQ gives it, without what a socket for IPv6 puts before one of IPv4. */
const char *transport_plain_address(const char *address);

/* Takes the fields. NULL stands for none. */
Envelope *envelope_with_fields(ParcelType type, json_t *fields);
/* The caller fills in `parcel.piece.numbers`. */
Envelope *envelope_with_piece(ParcelType type, Piece piece);
/* The same, for the piece of an envelope that was received. It takes that, whose memory is still in the
 * cache. */
Envelope *envelope_turn_around(Envelope *received, ParcelType type);
void envelope_free(Envelope *envelope);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Envelope, envelope_free)
/* The address of the machine that sent it. */
const char *envelope_sender(const Envelope *envelope);

/* Neither waits. A server names the route, and sending fails only if that connection is gone. */
bool transport_send(void *socket, GBytes *route, Envelope *envelope);
Envelope *transport_receive(void *socket, bool has_route);
