#include "cluster/transport.h"

#include <errno.h>
#include <inttypes.h>
#include <malloc.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

#include "base/library.h"

#define ZMQ_ENTRY(name) {"zmq_" #name, &zmq.name},
#define MAPPED_PREFIX "::ffff:"

enum {
    HEARTBEAT_MILLISECONDS = 1000,
    LINGER_MILLISECONDS = 1000,
    MOST_SOCKETS = 16384,
    KEPT_MEMORY = 64 << 20,
};

struct ZeroMQ zmq;

/* A server has a descriptor for each trainer and port, and a trainer has four for each shard. */
static void allow_more_descriptors(void)
{
    struct rlimit limit;
    if (getrlimit(RLIMIT_NOFILE, &limit) == 0)
        (void)setrlimit(RLIMIT_NOFILE, &(struct rlimit){limit.rlim_max, limit.rlim_max});
}

void *transport_open(int64_t sockets, GError **error)
{
    const LibraryFunction functions[] = {ZMQ_FUNCTIONS(ZMQ_ENTRY){0}};
    if (!zmq.ctx_new && !library_load("libzmq.so.5", functions, "install ZeroMQ (libzmq5)", error))
        return NULL;
    /* Left alone, malloc() would give the pages of each batch's parcels back, and fault them in again. */
    (void)mallopt(M_MMAP_THRESHOLD, KEPT_MEMORY / 4);
    (void)mallopt(M_TRIM_THRESHOLD, KEPT_MEMORY);
    allow_more_descriptors();
    void *context = zmq.ctx_new();
    if (!context) {
        error_set_errno(error, errno, "start ZeroMQ");
        return NULL;
    }
    (void)zmq.ctx_set(context, ZMQ_IO_THREADS, (int)CLAMP(g_get_num_processors() / 2, 1, sockets));
    (void)zmq.ctx_set(context, ZMQ_MAX_SOCKETS, MOST_SOCKETS);
    return context;
}

void transport_close(void *context)
{
    while (context && zmq.ctx_term(context) < 0 && errno == EINTR)
        continue;
}

void transport_set(void *socket, int option, int value)
{
    (void)zmq.setsockopt(socket, option, &value, sizeof value);
}

void *transport_socket(void *context, int type, int64_t peer_timeout, GError **error)
{
    void *socket = zmq.socket(context, type);
    if (!socket) {
        error_set_errno(error, errno, "make a socket");
        return NULL;
    }
    (void)zmq.setsockopt(socket, ZMQ_MAXMSGSIZE, &(int64_t){PARCEL_LIMIT}, sizeof(int64_t));
    transport_set(socket, ZMQ_SNDHWM, 0);
    transport_set(socket, ZMQ_RCVHWM, 0);
    transport_set(socket, ZMQ_LINGER, LINGER_MILLISECONDS);
    transport_set(socket, ZMQ_HEARTBEAT_IVL, HEARTBEAT_MILLISECONDS);
    transport_set(socket, ZMQ_HEARTBEAT_TIMEOUT, (int)peer_timeout * 1000);
    transport_set(socket, ZMQ_HANDSHAKE_IVL, (int)peer_timeout * 1000);
    return socket;
}

char *transport_endpoint(void *socket, const char *address, int64_t port)
{
    bool is_long = strchr(address, ':');
    transport_set(socket, ZMQ_IPV6, is_long || g_str_equal(address, "*"));
    return g_strdup_printf(is_long ? "tcp://[%s]:%" PRId64 : "tcp://%s:%" PRId64, address, port);
}

static Envelope *envelope_new(ParcelType type, size_t size)
{
    Envelope *envelope = g_new0(Envelope, 1);
    if (zmq.msg_init_size(&envelope->message, size) < 0)
        g_error("there is no memory for a message of %zu bytes", size);
    envelope->size = size;
    envelope->parcel.type = type;
    return envelope;
}

Envelope *envelope_with_fields(ParcelType type, json_t *fields)
{
    g_autofree char *text = fields ? json_to_text(fields) : g_strdup("{}");
    json_decref(fields);
    Envelope *envelope = envelope_new(type, PARCEL_HEADER_SIZE + strlen(text));
    parcel_encode_fields(zmq.msg_data(&envelope->message), type, text, strlen(text));
    return envelope;
}

Envelope *envelope_with_piece(ParcelType type, Piece piece)
{
    Envelope *envelope = envelope_new(type, parcel_piece_size(piece));
    envelope->parcel.piece = parcel_encode_piece(zmq.msg_data(&envelope->message), type, piece);
    return envelope;
}

Envelope *envelope_turn_around(Envelope *received, ParcelType type)
{
    if (received->aligned_copy) {
        g_autoptr(Envelope) spent = received;
        return envelope_with_piece(type, spent->parcel.piece);
    }
    parcel_change_type(zmq.msg_data(&received->message), type);
    received->parcel.type = type;
    return received;
}

void envelope_free(Envelope *envelope)
{
    if (!envelope)
        return;
    (void)zmq.msg_close(&envelope->message);
    parcel_clear(&envelope->parcel);
    g_clear_pointer(&envelope->route, g_bytes_unref);
    g_clear_error(&envelope->problem);
    g_free(envelope->aligned_copy);
    g_free(envelope);
}

const char *transport_plain_address(const char *address)
{
    if (!address || !g_hostname_is_ip_address(address))
        return "an unknown address";
    return g_str_has_prefix(address, MAPPED_PREFIX) ? address + strlen(MAPPED_PREFIX) : address;
}

const char *envelope_sender(const Envelope *envelope)
{
    return transport_plain_address(zmq.msg_gets(&envelope->message, "Peer-Address"));
}

/* Even a call that does not wait can be interrupted by a signal. */
bool transport_send(void *socket, GBytes *route, Envelope *envelope)
{
    if (route && TEMP_FAILURE_RETRY(zmq.send(socket, g_bytes_get_data(route, NULL), g_bytes_get_size(route),
                                             ZMQ_SNDMORE | ZMQ_DONTWAIT)) < 0)
        return false;
    zmq_msg_t reference;
    (void)zmq.msg_init(&reference);
    (void)zmq.msg_copy(&reference, &envelope->message);
    bool is_sent = TEMP_FAILURE_RETRY(zmq.msg_send(&reference, socket, ZMQ_DONTWAIT)) >= 0;
    (void)zmq.msg_close(&reference);
    return is_sent;
}

/* A small message lies wherever it fell in ZeroMQ's buffer. */
static void decode(Envelope *envelope)
{
    const void *bytes = zmq.msg_data(&envelope->message);
    envelope->size = zmq.msg_size(&envelope->message);
    if ((uintptr_t)bytes % sizeof(int64_t) != 0)
        bytes = envelope->aligned_copy = g_memdup2(bytes, envelope->size);
    (void)parcel_decode(bytes, envelope->size, &envelope->parcel, &envelope->problem);
}

static bool receive_part(void *socket, Envelope *envelope)
{
    return TEMP_FAILURE_RETRY(zmq.msg_recv(&envelope->message, socket, ZMQ_DONTWAIT)) >= 0;
}

Envelope *transport_receive(void *socket, bool has_route)
{
    g_autoptr(Envelope) envelope = envelope_new(0, 0);
    if (!receive_part(socket, envelope))
        return NULL;
    if (has_route) {
        envelope->route = g_bytes_new(zmq.msg_data(&envelope->message), zmq.msg_size(&envelope->message));
        (void)receive_part(socket, envelope);
    }
    if (zmq.msg_more(&envelope->message))
        error_set(&envelope->problem, ERROR_INVALID, "it has several parts");
    else
        decode(envelope);
    while (zmq.msg_more(&envelope->message) && receive_part(socket, envelope))
        continue;
    return g_steal_pointer(&envelope);
}
