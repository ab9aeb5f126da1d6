/* How a trainer gets its number, is admitted with its model, and starts with the others. The number comes
 * first, since a config may ask for it. */
#include <inttypes.h>

#include "cluster/secret.h"
#include "cluster/shard.h"
#include "cluster/terms.h"

enum {
    MOST_NAMED = 8, /* trainers, in a message */
};

/* A trainer that leaves a count out takes the server's. */
static bool check_count(const json_t *fields, const char *flag, int64_t own, GError **error)
{
    int64_t offered = own;
    if (json_object_get(fields, flag) && !parcel_number(fields, flag, 0, INT32_MAX, &offered, error))
        return false;
    return offered == own || error_set(error, ERROR_CONFLICT,
                                       "it has --%s=%" PRId64 ", and the server has %" PRId64
                                       "; give all the same, or leave it to the servers",
                                       flag, offered, own);
}

static Seat *choose_seat(Shard *shard, const json_t *fields, GError **error)
{
    int64_t trainers = shard->server->options.trainers;
    int64_t number = 0;
    bool is_chosen = json_object_get(fields, "trainer_id");
    if (is_chosen && !parcel_number(fields, "trainer_id", 0, INT32_MAX, &number, error))
        return NULL;
    while (!is_chosen && number < trainers && shard->seats[number].standing != SEAT_FREE)
        number++;
    if (number >= trainers)
        error_set(error, ERROR_CONFLICT,
                  "it would be trainer %" PRId64 ", counting from 0, and the server has "
                  "--num_gradient_servers=%" PRId64,
                  number, trainers);
    else if (shard->seats[number].standing != SEAT_FREE)
        error_set(error, ERROR_CONFLICT,
                  "%s has joined already; give each trainer its own --trainer_id, and name each server once",
                  shard->seats[number].name);
    else
        return &shard->seats[number];
    return NULL;
}

static json_t *describe_server(const Shard *shard, const Seat *seat, const char *challenge)
{
    const Server *server = shard->server;
    json_t *ports = json_array();
    for (int64_t index = 0; index < server->shard_count; index++)
        json_array_append_new(ports, json_integer(server->shards[index].port));
    g_autofree char *proof = secret_prove(server->options.secret, PROOF_OF_SERVER, challenge);
    return json_pack("{sI sI sI sI so ss ss}", "trainer_id", (json_int_t)(seat - shard->seats),
                     "num_gradient_servers", (json_int_t)server->options.trainers, "ports_num",
                     (json_int_t)server->options.ports.dense, "ports_num_for_sparse",
                     (json_int_t)server->options.ports.sparse, "ports", ports, "proof", proof, "challenge",
                     seat->challenge);
}

bool joining_reserve(Shard *shard, const Envelope *envelope, GError **error)
{
    const ServerOptions *options = &shard->server->options;
    const json_t *fields = envelope->parcel.fields;
    if (!check_count(fields, "num_gradient_servers", options->trainers, error) ||
        !check_count(fields, "ports_num", options->ports.dense, error) ||
        !check_count(fields, "ports_num_for_sparse", options->ports.sparse, error))
        return false;
    Seat *seat = choose_seat(shard, fields, error);
    if (!seat)
        return false;
    *seat = (Seat){
        .standing = SEAT_RESERVED,
        .route = g_bytes_ref(envelope->route),
        .name = g_strdup_printf("trainer %td at %s", seat - shard->seats, envelope_sender(envelope)),
        .challenge = secret_challenge(),
        .owed = 1,
    };
    g_hash_table_insert(shard->taken, seat->route, seat);
    shard_answer(shard, seat, describe_server(shard, seat, json_get_text(fields, "challenge")));
    return true;
}

static bool adopt_terms(Shard *shard, json_t *terms, int64_t number, GError **error)
{
    const ServerOptions *options = &shard->server->options;
    shard->store = store_new(terms, options->ports, number, error);
    if (!shard->store)
        return false;
    shard->terms = json_incref(terms);
    shard->sums = g_new0(Envelope *, shard->store->blocks->len);
    shard->join_deadline = g_get_monotonic_time() + options->join_timeout * G_USEC_PER_SEC;
    return true;
}

bool joining_admit(Shard *shard, Seat *seat, Envelope **envelope, GError **error)
{
    const json_t *fields = (*envelope)->parcel.fields;
    json_t *terms = json_object_get(fields, "terms");
    int64_t servers = 0;
    int64_t position = 0;
    if (!secret_is_proven(shard->server->options.secret, PROOF_OF_TRAINER, seat->challenge,
                          json_get_text(fields, "proof")))
        return error_set(error, ERROR_UNAUTHENTICATED, "it has not proven that it knows the secret");
    if (!parcel_number(terms, "servers", 1, MOST_SERVERS, &servers, error) ||
        !parcel_number(fields, "server", 0, servers - 1, &position, error))
        return false;
    int64_t number = shard->index * servers + position;
    if (!(shard->store ? terms_compare(shard->terms, terms, error)
                       : adopt_terms(shard, terms, number, error)))
        return false;
    if (number != shard->store->shard)
        return error_set(error, ERROR_CONFLICT,
                         "its --pservers are in another order than the other trainers'; give all the same");
    seat->standing = SEAT_ADMITTED;
    if (shard->index == 0)
        server_log(shard->server, 'I', "Admitted %s", seat->name);
    shard_answer(shard, seat, NULL);
    return true;
}

bool joining_put(Shard *shard, Seat *seat, Envelope **envelope, GError **error)
{
    Piece piece = (*envelope)->parcel.piece;
    if (seat != shard->seats)
        return error_set(error, ERROR_INVALID, "only trainer 0 gives the first values");
    if (!store_check(shard->store, piece, true, error))
        return false;
    piece_write(piece, store_holding(shard->store, piece), false);
    shard_answer(shard, seat, NULL);
    return true;
}

bool joining_start(Shard *shard, Seat *seat, Envelope **envelope, GError **error)
{
    json_t *fields = (*envelope)->parcel.fields;
    if (seat == shard->seats) {
        if (!counts_from_json(json_object_get(fields, "counts"), updater_counts(shard->store->updater),
                              error))
            return false;
        shard->beginning = json_incref(fields);
    }
    seat->standing = SEAT_READY;
    SEAT_FOREACH(other, shard) {
        if (other->standing != SEAT_READY)
            return true;
    }
    shard->has_started = true;
    SEAT_FOREACH(other, shard) {
        other->standing = SEAT_BETWEEN_STEPS;
        shard_answer(shard, other, json_incref(shard->beginning));
    }
    return true;
}

void joining_check_deadline(Shard *shard)
{
    if (!shard->store || shard->has_started || g_get_monotonic_time() < shard->join_deadline)
        return;
    g_autoptr(GString) absent = g_string_new(NULL);
    int count = 0;
    SEAT_FOREACH(seat, shard) {
        if (seat->standing < SEAT_ADMITTED && count++ < MOST_NAMED)
            g_string_append_printf(absent, "%s%td", count > 1 ? ", " : "", seat - shard->seats);
    }
    if (count > 0)
        server_fail(shard->server,
                    "trainer%s %s%s did not join within %" PRId64 " s of the first; start all %" PRId64
                    ", or raise the servers' --join_timeout",
                    count > 1 ? "s" : "", absent->str, count > MOST_NAMED ? " and more" : "",
                    shard->server->options.join_timeout, shard->server->options.trainers);
}
