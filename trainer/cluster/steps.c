/* A shard's part in the training.
 *
 * In synchronous mode a batch begins once every trainer has begun a step or come to rest. A block is updated
 * and sent back as soon as all that step have sent its gradient. In asynchronous mode each step is a batch of
 * its own. In both, those that rest go on when all do. */
#include <inttypes.h>

#include "cluster/shard.h"
#include "cluster/terms.h"

static bool is_in_step(const Seat *seat)
{
    return seat->standing == SEAT_STEPPING || seat->standing == SEAT_STEPPED;
}

static int64_t count_seats(const Shard *shard, Standing standing)
{
    int64_t count = 0;
    SEAT_FOREACH(seat, shard)
        count += seat->standing == standing;
    return count;
}

static json_t *describe_counts(const Shard *shard)
{
    return json_pack("{so}", "counts", counts_to_json(updater_counts(shard->store->updater)));
}

static void release(Shard *shard, Seat *seat)
{
    seat->standing = SEAT_BETWEEN_STEPS;
    shard_answer(shard, seat, describe_counts(shard));
}

static void release_all(Shard *shard, Standing standing)
{
    SEAT_FOREACH(seat, shard) {
        if (seat->standing == standing)
            release(shard, seat);
    }
}

/* Takes the gradient, and returns the block's new values. */
static Envelope *update_block(Shard *shard, Envelope *gradient)
{
    store_update_block(shard->store, gradient->parcel.piece);
    Envelope *values = envelope_turn_around(gradient, PARCEL_VALUES);
    piece_read(values->parcel.piece, store_holding(shard->store, values->parcel.piece));
    return values;
}

/* Asynchronous steps overlap. One that ends closes the batch, and the next gradient opens another. */
static void open_batch(Shard *shard, int64_t samples, int64_t pass)
{
    if (shard->is_in_batch)
        return;
    updater_begin_batch(shard->store->updater, samples, pass);
    shard->is_in_batch = true;
    shard->updated = 0;
}

static void close_batch(Shard *shard)
{
    Server *server = shard->server;
    const UpdaterCounts *counts = updater_counts(shard->store->updater);
    store_end_batch(shard->store);
    shard->is_in_batch = false;
    if (shard->index == 0 && server->options.log_period > 0 &&
        counts->batches % server->options.log_period == 0)
        server_log(server, 'I', " Served batches=%" PRId64 " samples=%" PRId64 " received=%lld sent=%lld",
                   counts->batches, counts->samples, server->received, server->sent);
}

static void update_next_block(Shard *shard)
{
    g_autoptr(Envelope) values = update_block(shard, g_steal_pointer(&shard->sums[shard->updated]));
    shard->updated++;
    SEAT_FOREACH(seat, shard) {
        if (is_in_step(seat))
            shard_send(shard, seat, values);
    }
}

static void advance_batch(Shard *shard)
{
    int64_t samples = 0;
    int64_t pass = 0;
    size_t whole_blocks = SIZE_MAX;
    SEAT_FOREACH(seat, shard) {
        if (!is_in_step(seat))
            continue;
        samples += seat->samples;
        pass = seat->pass;
        whole_blocks = MIN(whole_blocks, seat->blocks);
    }
    open_batch(shard, samples, pass);
    while (shard->updated < whole_blocks)
        update_next_block(shard);
    if (count_seats(shard, SEAT_STEPPING) > 0)
        return;
    close_batch(shard);
    release_all(shard, SEAT_STEPPED);
}

/* Does whatever no longer waits for a trainer. */
static void advance(Shard *shard)
{
    if (shard->stopper || count_seats(shard, SEAT_BETWEEN_STEPS) > 0)
        return;
    if (count_seats(shard, SEAT_STEPPING) + count_seats(shard, SEAT_STEPPED) > 0) {
        if (!shard->store->is_async)
            advance_batch(shard);
    } else if (count_seats(shard, SEAT_RESTING) > 0) {
        /* Now, since some trainers would else read rows before trainer 0 has them catch up, and some after.
         */
        updater_catch_up(shard->store->updater);
        release_all(shard, SEAT_RESTING);
    }
}

/* Returns true, for a handler that has nothing else to do. */
static bool abandon(Shard *shard, Seat *seat)
{
    json_t *fields = describe_counts(shard);
    json_object_set_new(fields, "stopper", json_string(shard->stopper));
    g_autoptr(Envelope) envelope = envelope_with_fields(PARCEL_ABANDONED, fields);
    while (seat->owed > 0)
        shard_send(shard, seat, envelope);
    seat->standing = SEAT_BETWEEN_STEPS;
    return true;
}

bool steps_get(Shard *shard, Seat *seat, Envelope **envelope, GError **error)
{
    Piece piece = (*envelope)->parcel.piece;
    if (!store_check(shard->store, piece, false, error))
        return false;
    Holding holding = store_holding(shard->store, piece);
    piece.number_count = placement_numbers(holding.placement, piece);
    g_autoptr(Envelope) values = envelope_with_piece(PARCEL_VALUES, piece);
    piece_read(values->parcel.piece, holding);
    shard_send(shard, seat, values);
    return true;
}

bool steps_begin(Shard *shard, Seat *seat, Envelope **envelope, GError **error)
{
    const json_t *fields = (*envelope)->parcel.fields;
    if (!parcel_number(fields, "samples", 1, INT32_MAX, &seat->samples, error) ||
        !parcel_number(fields, "pass", 0, INT32_MAX, &seat->pass, error))
        return false;
    seat->standing = shard->stopper ? SEAT_BETWEEN_STEPS : SEAT_STEPPING;
    seat->blocks = 0;
    advance(shard);
    return true;
}

static bool is_next_block(const Shard *shard, const Seat *seat, Piece piece)
{
    const GArray *blocks = shard->store->blocks;
    const Block *next = seat->blocks < blocks->len ? &g_array_index(blocks, Block, seat->blocks) : NULL;
    return next && next->parameter == piece.parameter && next->unit == piece.units[0];
}

static void add_to_block(Shard *shard, Seat *seat, Envelope **envelope)
{
    Piece piece = (*envelope)->parcel.piece;
    Envelope **sum = &shard->sums[seat->blocks++];
    if (shard->store->is_async) {
        open_batch(shard, seat->samples, seat->pass);
        g_autoptr(Envelope) values = update_block(shard, g_steal_pointer(envelope));
        shard_send(shard, seat, values);
    } else if (*sum) {
        device_copy(shard->store->machine->device,
                    onto(matrix_at((*sum)->parcel.piece.numbers, 1, piece.number_count)),
                    matrix_at(piece.numbers, 1, piece.number_count));
    } else {
        *sum = g_steal_pointer(envelope);
    }
}

bool steps_add_gradient(Shard *shard, Seat *seat, Envelope **envelope, GError **error)
{
    Piece piece = (*envelope)->parcel.piece;
    if (shard->stopper)
        return abandon(shard, seat);
    if (!store_check(shard->store, piece, true, error))
        return false;
    bool is_sparse = shard->store->layout->placements[piece.parameter].is_sparse;
    if (seat->standing != SEAT_STEPPING || piece.plane != 0 ||
        !(is_sparse || is_next_block(shard, seat, piece)))
        return error_set(error, ERROR_INVALID, "its gradient is out of turn");
    if (is_sparse) {
        store_add_to_rows(shard->store, piece);
        shard_answer(shard, seat, NULL);
    } else {
        add_to_block(shard, seat, envelope);
        advance(shard);
    }
    return true;
}

bool steps_end(Shard *shard, Seat *seat, Envelope **envelope G_GNUC_UNUSED, GError **error)
{
    if (shard->stopper)
        return abandon(shard, seat);
    if (seat->standing != SEAT_STEPPING || seat->blocks != shard->store->blocks->len)
        return error_set(error, ERROR_INVALID, "its step ends before its gradient is whole");
    seat->standing = SEAT_STEPPED;
    if (shard->store->is_async) {
        open_batch(shard, seat->samples, seat->pass);
        close_batch(shard);
        release(shard, seat);
    }
    advance(shard);
    return true;
}

bool steps_rest(Shard *shard, Seat *seat, Envelope **envelope G_GNUC_UNUSED, GError **error G_GNUC_UNUSED)
{
    if (shard->stopper)
        return abandon(shard, seat);
    seat->standing = SEAT_RESTING;
    advance(shard);
    return true;
}

/* An open batch, of another trainer's asynchronous step, is left out: rows that had caught up with it would
 * not take its gradient. */
bool steps_catch_up(Shard *shard, Seat *seat, Envelope **envelope G_GNUC_UNUSED, GError **error G_GNUC_UNUSED)
{
    UpdaterCounts *counts = updater_counts(shard->store->updater);
    counts->batches -= shard->is_in_batch;
    updater_catch_up(shard->store->updater);
    counts->batches += shard->is_in_batch;
    release(shard, seat);
    return true;
}

/* The trainer that stops has begun no step. So no shard has begun a synchronous batch, and all are left with
 * the same one as their last. */
bool steps_stop(Shard *shard, Seat *seat, Envelope **envelope G_GNUC_UNUSED, GError **error G_GNUC_UNUSED)
{
    if (!shard->stopper)
        shard->stopper = g_strdup(seat->name);
    SEAT_FOREACH(other, shard) {
        if (other->standing != SEAT_LEFT)
            abandon(shard, other);
    }
    return true;
}

bool steps_leave(Shard *shard, Seat *seat, Envelope **envelope G_GNUC_UNUSED, GError **error G_GNUC_UNUSED)
{
    seat->standing = SEAT_LEFT;
    shard_answer(shard, seat, NULL);
    advance(shard);
    return true;
}
