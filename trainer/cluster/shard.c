/* One port's loop. ZeroMQ's heartbeats drop the connection of a trainer that is dead or silent, and the loop
 * learns of that when it sends its next pulse. */
#include "cluster/shard.h"

#include <inttypes.h>

enum {
    PULSE_MILLISECONDS = 250,
    FAREWELL_MILLISECONDS = 1000,
    FAREWELL_PULSE_MILLISECONDS = 10,
};

#define IN(standing) (1U << (standing))
#define AFTER_STEPS_BEGAN (IN(SEAT_BETWEEN_STEPS) | IN(SEAT_STEPPING))

static bool take_failure(Shard *shard, Seat *seat, Envelope **envelope, GError **error G_GNUC_UNUSED)
{
    const json_t *fields = (*envelope)->parcel.fields;
    g_autofree char *reason = parcel_text(fields, "reason");
    if (seat->standing == SEAT_RESERVED)
        shard_vacate(shard, seat);
    else if (json_get_flag(fields, "is_passed_on"))
        server_fail(shard->server, "%s", reason);
    else
        server_fail(shard->server, "%s failed: %s", seat->name, reason);
    return true;
}

static const struct {
    Handler *handle;
    unsigned standings; /* in which a trainer may send it */
    bool is_answered;
} requests[PARCEL_TYPES] = {
    [PARCEL_MODEL] = {joining_admit, IN(SEAT_RESERVED), true},
    [PARCEL_PUT] = {joining_put, IN(SEAT_ADMITTED), true},
    [PARCEL_START] = {joining_start, IN(SEAT_ADMITTED), true},
    [PARCEL_GET] = {steps_get, AFTER_STEPS_BEGAN, true},
    [PARCEL_STEP] = {steps_begin, IN(SEAT_BETWEEN_STEPS), false},
    [PARCEL_GRADIENT] = {steps_add_gradient, AFTER_STEPS_BEGAN, true},
    [PARCEL_END] = {steps_end, AFTER_STEPS_BEGAN, true},
    [PARCEL_REST] = {steps_rest, IN(SEAT_BETWEEN_STEPS), true},
    [PARCEL_CATCH_UP] = {steps_catch_up, IN(SEAT_BETWEEN_STEPS), true},
    [PARCEL_STOP] = {steps_stop, IN(SEAT_BETWEEN_STEPS), true},
    [PARCEL_LEAVE] = {steps_leave, IN(SEAT_BETWEEN_STEPS), true},
    [PARCEL_FAILURE] = {take_failure, ~0U, false},
};

static bool send_by(Shard *shard, GBytes *route, Envelope *envelope)
{
    shard->server->sent += (long long)envelope->size;
    return transport_send(shard->socket, route, envelope);
}

void shard_send(Shard *shard, Seat *seat, Envelope *envelope)
{
    seat->owed--;
    (void)send_by(shard, seat->route, envelope);
}

void shard_answer(Shard *shard, Seat *seat, json_t *fields)
{
    g_autoptr(Envelope) answer = envelope_with_fields(PARCEL_ANSWER, fields);
    shard_send(shard, seat, answer);
}

void shard_vacate(Shard *shard, Seat *seat)
{
    if (seat->route)
        g_hash_table_remove(shard->taken, seat->route);
    g_clear_pointer(&seat->route, g_bytes_unref);
    g_free(seat->name);
    g_free(seat->challenge);
    *seat = (Seat){0};
}

static bool handle(Shard *shard, Seat *seat, Envelope **envelope, GError **error)
{
    ParcelType type = (*envelope)->parcel.type;
    if ((*envelope)->problem) {
        g_propagate_error(error, g_steal_pointer(&(*envelope)->problem));
        return false;
    }
    if (!seat && type == PARCEL_JOIN)
        return joining_reserve(shard, *envelope, error);
    if (!seat && type == PARCEL_FAILURE)
        return true;
    if (!seat || !(requests[type].standings & IN(seat->standing)))
        return error_set(error, ERROR_INVALID, "its type, %d, is out of turn", type);
    seat->owed += requests[type].is_answered;
    return requests[type].handle(shard, seat, envelope, error);
}

/* Only a trainer that has been admitted can end the run. Any other is refused, and the rest go on. */
static void take(Shard *shard, Envelope **envelope)
{
    g_autoptr(GError) error = NULL;
    Seat *seat = g_hash_table_lookup(shard->taken, (*envelope)->route);
    shard->server->received += (long long)(*envelope)->size;
    if (handle(shard, seat, envelope, &error))
        return;
    const char *kind = error_is(error, ERROR_INVALID) ? "it sent a malformed message: " : "";
    if (seat && seat->standing != SEAT_RESERVED) {
        server_fail(shard->server, "%s failed: %s%s", seat->name, kind, error->message);
        return;
    }
    g_autofree char *reason = g_strconcat(kind, error->message, NULL);
    g_autoptr(Envelope) refusal =
        envelope_with_fields(PARCEL_FAILURE, json_pack("{ss sb}", "reason", reason, "is_refusal", true));
    (void)send_by(shard, (*envelope)->route, refusal);
    server_log_refusal(shard->server, envelope_sender(*envelope), reason);
    if (seat)
        shard_vacate(shard, seat);
}

static bool is_present(const Seat *seat)
{
    return seat->standing != SEAT_FREE && seat->standing != SEAT_LEFT;
}

/* A trainer that has gone may have said why, behind other messages. */
static void hear_last_words(Shard *shard)
{
    while (!shard->server->failure) {
        g_autoptr(Envelope) envelope = transport_receive(shard->socket, true);
        if (!envelope)
            return;
        if (envelope->parcel.type == PARCEL_FAILURE)
            take(shard, &envelope);
    }
}

/* Returns whether any trainer is still there. */
static bool send_to_all(Shard *shard, Envelope *envelope)
{
    bool is_heard = false;
    SEAT_FOREACH(seat, shard) {
        if (!is_present(seat))
            continue;
        if (transport_send(shard->socket, seat->route, envelope)) {
            is_heard = true;
            continue;
        }
        if (seat->standing != SEAT_RESERVED) {
            hear_last_words(shard);
            server_fail(shard->server, "%s has died, or was silent for %" PRId64 " s", seat->name,
                        shard->server->options.peer_timeout);
        }
        shard_vacate(shard, seat);
    }
    return is_heard;
}

static void pulse(Shard *shard)
{
    bool is_interrupted = shard->server->options.is_interrupted();
    g_autoptr(Envelope) envelope =
        envelope_with_fields(PARCEL_PULSE, is_interrupted ? json_pack("{sb}", "wants_stop", true) : NULL);
    (void)send_to_all(shard, envelope);
    if (is_interrupted && !shard->has_started)
        server_fail(shard->server, "the server on %s was stopped before the training began",
                    g_get_host_name());
    joining_check_deadline(shard);
}

/* NULL if there is none by then. */
static Envelope *receive(Shard *shard, int64_t deadline)
{
    Envelope *envelope = transport_receive(shard->socket, true);
    long milliseconds = (long)((deadline - g_get_monotonic_time() + 999) / 1000);
    if (envelope ||
        zmq.poll(&(zmq_pollitem_t){shard->socket, .events = ZMQ_POLLIN}, 1, MAX(milliseconds, 0)) < 1)
        return envelope;
    return transport_receive(shard->socket, true);
}

static int64_t time_in(int64_t milliseconds)
{
    return g_get_monotonic_time() + milliseconds * 1000;
}

/* A connection that is closed with something unread is reset, and the reason could be lost. So the trainers
 * get a moment to hang up first. */
static void say_why(Shard *shard)
{
    g_autoptr(Envelope) failure = envelope_with_fields(
        PARCEL_FAILURE, json_pack("{so}", "reason", json_from_bytes(shard->server->failure)));
    g_autoptr(Envelope) probe = envelope_with_fields(PARCEL_PULSE, NULL);
    int64_t end = time_in(FAREWELL_MILLISECONDS);
    for (Envelope *next = failure; send_to_all(shard, next) && g_get_monotonic_time() < end; next = probe)
        envelope_free(receive(shard, time_in(FAREWELL_PULSE_MILLISECONDS)));
    transport_set(shard->socket, ZMQ_LINGER, 0);
}

static bool have_all_left(const Shard *shard)
{
    SEAT_FOREACH(seat, shard) {
        if (seat->standing != SEAT_LEFT)
            return false;
    }
    return true;
}

void *shard_run(void *data)
{
    Shard *shard = data;
    int64_t next_pulse = 0;
    while (!shard->server->failure && !have_all_left(shard)) {
        g_autoptr(Envelope) envelope = receive(shard, next_pulse);
        if (envelope)
            take(shard, &envelope);
        if (g_get_monotonic_time() >= next_pulse) {
            pulse(shard);
            next_pulse = time_in(PULSE_MILLISECONDS);
        }
    }
    if (shard->server->failure)
        say_why(shard);
    g_clear_pointer(&shard->socket, zmq.close);
    return NULL;
}

void shard_clear(Shard *shard)
{
    SEAT_FOREACH(seat, shard)
        shard_vacate(shard, seat);
    for (size_t index = 0; shard->store && index < shard->store->blocks->len; index++)
        envelope_free(shard->sums[index]);
    g_clear_pointer(&shard->socket, zmq.close);
    g_hash_table_unref(shard->taken);
    store_free(shard->store);
    json_decref(shard->terms);
    json_decref(shard->beginning);
    g_free(shard->sums);
    g_free(shard->seats);
    g_free(shard->stopper);
}
