#include "cluster/exchange.h"

#include <stdatomic.h>

#include "cluster/store.h"
#include "cluster/terms.h"
#include "cluster/usage.h"

enum {
    /* Pieces that may be on their way for each shard. It keeps a large parameter from being copied whole. */
    WINDOW = 16,
};

struct Exchange {
    Client *client;
    Machine *machine;
    Updater *updater;
    GArray *usages; /* in the order of the layout */
    Layout *layout;
    ExchangeStatus status;
    json_t *beginning;
    bool is_gathered;

    size_t last_layer;       /* after which the backward pass has no more gradients to find */
    atomic_size_t *arrivals; /* for each layer: how many networks are through with it */
    uint32_t next; /* the first parameter whose gradient has not left in this step, if it is dense */
};

/* One plane of a parameter on its way, as GET, PUT or GRADIENT. */
typedef struct Transfer {
    ParcelType type;
    uint32_t parameter;
    uint32_t plane;
    bool never_waits; /* and so cannot fail */
} Transfer;

static const Usage *usage_at(const Exchange *exchange, uint32_t index)
{
    return &g_array_index(exchange->usages, Usage, index);
}

static Holding holding_for(const Exchange *exchange, uint32_t index, uint32_t plane)
{
    const Machine *machine = exchange->machine;
    Matrix matrix = plane_of(machine, exchange->updater, usage_at(exchange, index)->parameter, plane);
    return (Holding){machine->device, matrix, &exchange->layout->placements[index], 1};
}

static void note_change(Exchange *exchange, Piece piece, Holding holding)
{
    const Parameter *parameter = usage_at(exchange, piece.parameter)->parameter;
    g_autofree int32_t *rows = holding.placement->is_sparse ? piece_rows(piece, holding) : NULL;
    if (rows)
        machine_note_rows(exchange->machine, parameter, rows, piece.unit_count);
    else
        machine_note_change(exchange->machine, parameter);
}

static bool take_values(Exchange *exchange, int64_t shard, Piece piece, GError **error)
{
    if (!layout_check(exchange->layout, shard, piece, true, error))
        return false;
    Holding holding = holding_for(exchange, piece.parameter, piece.plane);
    if (!holding.matrix.data)
        return error_set(error, ERROR_INVALID, "its parameter has no such plane");
    piece_write(piece, holding, false);
    if (piece.plane == 0)
        note_change(exchange, piece, holding);
    return true;
}

static bool take(void *context, int64_t shard, const Parcel *parcel, GError **error)
{
    Exchange *exchange = context;
    if (parcel->type == PARCEL_VALUES)
        return take_values(exchange, shard, parcel->piece, error);
    exchange->status.is_asked_to_stop |= json_get_flag(parcel->fields, "wants_stop");
    if (parcel->type == PARCEL_ABANDONED && !exchange->status.stopper)
        exchange->status.stopper = parcel_text(parcel->fields, "stopper");
    const json_t *counts = json_object_get(parcel->fields, "counts");
    if (shard > 0 || !counts)
        return true;
    if (!exchange->beginning)
        exchange->beginning = json_incref(parcel->fields);
    return counts_from_json(counts, updater_counts(exchange->updater), error);
}

/* Moves the gradient of the piece's units from all networks into it. */
static void take_out_gradient(Exchange *exchange, Piece piece)
{
    Machine *machine = exchange->machine;
    const Parameter *parameter = usage_at(exchange, piece.parameter)->parameter;
    Holding holding = holding_for(exchange, piece.parameter, 0);
    holding.matrix = machine->networks[0]->gradients[parameter->index].matrix;
    g_autofree int32_t *rows = holding.placement->is_sparse ? piece_rows(piece, holding) : NULL;
    if (rows)
        (void)machine_merge_gradient_rows(machine, machine->device, parameter, rows, piece.unit_count);
    else
        (void)machine_merge_gradient(machine, machine->device, parameter,
                                     piece.units[0] * holding.placement->width, piece.number_count);
    piece_read(piece, holding);
    piece_zero(piece, holding);
    exchange->status.gradient_bytes += piece.number_count * (int64_t)sizeof(float);
}

/* The units are all of one shard. */
static bool send_piece(Exchange *exchange, Transfer transfer, const int64_t *units, int64_t count,
                       GError **error)
{
    Holding holding = holding_for(exchange, transfer.parameter, transfer.plane);
    Piece piece = {transfer.parameter, transfer.plane, count, .units = units};
    if (transfer.type != PARCEL_GET)
        piece.number_count = placement_numbers(holding.placement, piece);
    g_autoptr(Envelope) envelope = envelope_with_piece(transfer.type, piece);
    if (transfer.type == PARCEL_PUT)
        piece_read(envelope->parcel.piece, holding);
    else if (transfer.type == PARCEL_GRADIENT)
        take_out_gradient(exchange, envelope->parcel.piece);
    client_send(exchange->client, placement_shard(holding.placement, units[0]), envelope);
    return transfer.never_waits || client_settle(exchange->client, WINDOW * holding.placement->shards, error);
}

static int compare_rows(const void *left, const void *right)
{
    return *(const int32_t *)left - *(const int32_t *)right;
}

/* Sends each of these units once, or with NULL all. Rows are collected for each shard until they fill a
 * piece. */
static bool send_units(Exchange *exchange, Transfer transfer, GArray *rows, GError **error)
{
    const Placement *placement = &exchange->layout->placements[transfer.parameter];
    int64_t count = rows ? rows->len : placement->units;
    int64_t room = MIN(placement_units_in_piece(placement), count);
    g_autofree int64_t *units = g_new(int64_t, placement->shards * room);
    g_autofree int64_t *filled = g_new0(int64_t, placement->shards);
    if (rows)
        g_array_sort(rows, compare_rows);
    for (int64_t index = 0, last = -1; index < count; index++) {
        int64_t unit = rows ? g_array_index(rows, int32_t, index) : index;
        int64_t turn = unit % placement->shards;
        if (unit == last)
            continue;
        last = units[turn * room + filled[turn]] = unit;
        filled[turn] = (filled[turn] + 1) % room;
        if (filled[turn] == 0 && !send_piece(exchange, transfer, units + turn * room, room, error))
            return false;
    }
    for (int64_t turn = 0; turn < placement->shards; turn++) {
        if (filled[turn] > 0 && !send_piece(exchange, transfer, units + turn * room, filled[turn], error))
            return false;
    }
    return true;
}

/* Which parameters and planes a transfer is of. */
typedef enum Extent {
    EXTENT_DENSE = 1,
    EXTENT_SPARSE = 2,
    EXTENT_STATIC = 4,
    EXTENT_STATE = 8,
} Extent;

static Extent extent_of(const Placement *placement)
{
    if (placement->is_static)
        return EXTENT_STATIC;
    return placement->is_sparse ? EXTENT_SPARSE : EXTENT_DENSE;
}

static bool transfer_all(Exchange *exchange, ParcelType type, unsigned extent, GError **error)
{
    uint32_t last_plane = extent & EXTENT_STATE ? UPDATER_MATRICES : 0;
    for (uint32_t index = 0; index < exchange->layout->count; index++) {
        bool is_wanted = extent & extent_of(&exchange->layout->placements[index]);
        for (uint32_t plane = 0; is_wanted && plane <= last_plane; plane++) {
            if (holding_for(exchange, index, plane).matrix.data &&
                !send_units(exchange, (Transfer){type, index, .plane = plane}, NULL, error))
                return false;
        }
    }
    return client_settle(exchange->client, 0, error);
}

static bool ask_all(Exchange *exchange, ParcelType type, json_t *fields, GError **error)
{
    client_tell_all(exchange->client, type, fields);
    return client_settle(exchange->client, 0, error);
}

Exchange *exchange_new(Client *client, Machine *machine, Updater *updater, int64_t passes, GError **error)
{
    const Membership *membership = client_membership(client);
    g_autoptr(Exchange) exchange = g_new(Exchange, 1);
    *exchange = (Exchange){
        .client = client,
        .machine = machine,
        .updater = updater,
        .usages = usages_find(machine->model),
        .arrivals = g_new0(atomic_size_t, machine->model->layers.count),
    };
    g_autoptr(json_t) terms = terms_new(machine->model, exchange->usages, membership->servers, passes);
    exchange->status.is_async = json_get_flag(json_object_get(terms, "optimizer"), "is_async");
    for (uint32_t index = 0; index < exchange->usages->len; index++) {
        if (!usage_at(exchange, index)->parameter->is_static)
            exchange->last_layer = usage_at(exchange, index)->first_layer;
    }
    exchange->layout = layout_new(terms, membership->ports, error);
    if (!exchange->layout || !client_present(client, terms, (Receiver){take, exchange}, error))
        return NULL;
    return g_steal_pointer(&exchange);
}

void exchange_free(Exchange *exchange)
{
    if (!exchange)
        return;
    g_array_unref(exchange->usages);
    json_decref(exchange->beginning);
    g_free(exchange->status.stopper);
    g_free(exchange->layout);
    g_free(exchange->arrivals);
    g_free(exchange);
}

const ExchangeStatus *exchange_status(const Exchange *exchange)
{
    return &exchange->status;
}

static bool lead(Exchange *exchange, const Beginning *beginning, GError **error)
{
    return transfer_all(exchange, PARCEL_PUT, EXTENT_DENSE | EXTENT_SPARSE | EXTENT_STATIC | EXTENT_STATE,
                        error) &&
           ask_all(exchange, PARCEL_START,
                   json_pack("{sI sI sI so}", "seed", (json_int_t)beginning->seed, "pass",
                             (json_int_t)beginning->pass, "batch", (json_int_t)beginning->batch, "counts",
                             counts_to_json(updater_counts(exchange->updater))),
                   error);
}

bool exchange_start(Exchange *exchange, Beginning *beginning, GError **error)
{
    if (client_membership(exchange->client)->trainer_id == 0)
        return lead(exchange, beginning, error);
    if (!ask_all(exchange, PARCEL_START, NULL, error))
        return false;
    if (!parcel_number(exchange->beginning, "seed", 0, INT64_MAX, &beginning->seed, error) ||
        !parcel_number(exchange->beginning, "pass", 0, INT32_MAX, &beginning->pass, error) ||
        !parcel_number(exchange->beginning, "batch", 0, LARGEST_COUNT, &beginning->batch, error)) {
        g_prefix_error(error, "trainer 0 sent a malformed message: ");
        return false;
    }
    return transfer_all(exchange, PARCEL_GET, EXTENT_DENSE | EXTENT_STATIC, error);
}

bool exchange_begin_step(Exchange *exchange, const Batch *batch, int64_t pass, GError **error)
{
    exchange->next = 0;
    exchange->is_gathered = false;
    client_tell_all(exchange->client, PARCEL_STEP,
                    json_pack("{sI sI}", "samples", (json_int_t)batch->samples, "pass", (json_int_t)pass));
    for (uint32_t index = 0; index < exchange->layout->count; index++) {
        if (!exchange->layout->placements[index].is_sparse)
            continue;
        g_autoptr(GArray) rows = g_array_new(FALSE, FALSE, sizeof(int32_t));
        bool are_known = usage_list_rows(usage_at(exchange, index), batch, rows);
        if (!send_units(exchange, (Transfer){PARCEL_GET, .parameter = index}, are_known ? rows : NULL, error))
            return false;
    }
    return client_settle(exchange->client, 0, error);
}

/* Those of the dense parameters that only this layer and later ones use. */
static bool send_dense_gradients(Exchange *exchange, size_t layer, bool never_waits, GError **error)
{
    for (;
         exchange->next < exchange->layout->count && usage_at(exchange, exchange->next)->first_layer >= layer;
         exchange->next++) {
        Transfer transfer = {PARCEL_GRADIENT, exchange->next, .never_waits = never_waits};
        if (extent_of(&exchange->layout->placements[exchange->next]) == EXTENT_DENSE &&
            !send_units(exchange, transfer, NULL, error))
            return false;
    }
    return true;
}

/* The last network that gets through a layer sends. It cannot reach the next meanwhile, so no two send at
 * once. Answers wait in their queues, and so the pass is never held up by a server. */
static void follow_backward_pass(void *context, size_t layer)
{
    Exchange *exchange = context;
    if (layer <= exchange->last_layer || ++exchange->arrivals[layer] < exchange->machine->busy_networks)
        return;
    exchange->arrivals[layer] = 0;
    int64_t before = exchange->status.gradient_bytes;
    (void)send_dense_gradients(exchange, layer, true, NULL);
    exchange->status.overlapped_bytes += exchange->status.gradient_bytes - before;
}

BackwardWatcher exchange_watcher(Exchange *exchange)
{
    return (BackwardWatcher){follow_backward_pass, exchange};
}

static bool send_sparse_gradient(Exchange *exchange, uint32_t index, GError **error)
{
    const Machine *machine = exchange->machine;
    g_autoptr(GArray) rows = g_array_new(FALSE, FALSE, sizeof(int32_t));
    bool is_everywhere = false;
    for (size_t network = 0; network < machine->options.threads; network++) {
        Gradient *gradient =
            &machine->networks[network]->gradients[usage_at(exchange, index)->parameter->index];
        g_array_append_vals(rows, gradient->rows->data, gradient->rows->len);
        is_everywhere |= gradient->is_everywhere;
        g_array_set_size(gradient->rows, 0);
        gradient->is_everywhere = false;
    }
    return send_units(exchange, (Transfer){PARCEL_GRADIENT, .parameter = index}, is_everywhere ? NULL : rows,
                      error);
}

bool exchange_end_step(Exchange *exchange, GError **error)
{
    if (!send_dense_gradients(exchange, 0, false, error))
        return false;
    for (uint32_t index = 0; index < exchange->layout->count; index++) {
        if (exchange->layout->placements[index].is_sparse && !send_sparse_gradient(exchange, index, error))
            return false;
    }
    return ask_all(exchange, PARCEL_END, NULL, error);
}

bool exchange_rest(Exchange *exchange, GError **error)
{
    int64_t batches = updater_counts(exchange->updater)->batches;
    if (!ask_all(exchange, PARCEL_REST, NULL, error))
        return false;
    exchange->is_gathered = false;
    bool has_missed_nothing =
        !exchange->status.is_async && updater_counts(exchange->updater)->batches == batches;
    return has_missed_nothing || transfer_all(exchange, PARCEL_GET, EXTENT_DENSE, error);
}

bool exchange_stop(Exchange *exchange, GError **error)
{
    return exchange->status.stopper || ask_all(exchange, PARCEL_STOP, NULL, error);
}

/* Static parameters are left alone: batch normalization moves its statistics in each trainer. */
bool exchange_gather(Exchange *exchange, GError **error)
{
    exchange->is_gathered =
        exchange->is_gathered ||
        (ask_all(exchange, PARCEL_CATCH_UP, NULL, error) &&
         transfer_all(exchange, PARCEL_GET, EXTENT_DENSE | EXTENT_SPARSE | EXTENT_STATE, error));
    return exchange->is_gathered;
}
