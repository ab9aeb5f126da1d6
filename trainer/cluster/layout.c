#include "cluster/layout.h"

#include <inttypes.h>

#include "base/text.h"

enum {
    SMALLEST_BLOCK = 1024,
};

/* A power of two, and small enough to give each shard one. */
static int64_t block_size(int64_t size, int64_t shards)
{
    int64_t block = SMALLEST_BLOCK;
    while (block < PIECE_NUMBERS && block * shards < size)
        block *= 2;
    return MIN(block, size);
}

static bool place(const json_t *parameter, int64_t index, int64_t servers, Ports ports,
                  Placement *ret_placement, GError **error)
{
    int64_t rows = 0;
    int64_t columns = 0;
    if (!parcel_number(parameter, "rows", 1, INT32_MAX, &rows, error) ||
        !parcel_number(parameter, "columns", 1, INT32_MAX, &columns, error))
        return false;
    Placement placement = {
        .size = rows * columns,
        .shards = servers * ports.dense,
        .is_static = json_get_flag(parameter, "is_static"),
    };
    placement.is_sparse = json_get_flag(parameter, "sparse_update") && !placement.is_static;
    if (placement.is_sparse && columns > WIDEST_ROW)
        return error_set(
            error, ERROR_TOO_LARGE,
            "its rows are longer than the %d numbers that travel at once; leave out sparse_update",
            WIDEST_ROW);
    if (placement.is_sparse && ports.sparse > 0) {
        placement.first_shard = placement.shards;
        placement.shards = servers * ports.sparse;
    }
    placement.width = placement.is_sparse ? columns : block_size(placement.size, placement.shards);
    placement.units = (placement.size + placement.width - 1) / placement.width;
    placement.turn = index % placement.shards;
    *ret_placement = placement;
    return true;
}

Layout *layout_new(const json_t *terms, Ports ports, GError **error)
{
    json_t *parameters = json_object_get(terms, "parameters");
    int64_t servers = 0;
    if (!parcel_number(terms, "servers", 1, MOST_SERVERS, &servers, error))
        return NULL;
    g_autofree Layout *layout = g_malloc0(sizeof(Layout) + json_object_size(parameters) * sizeof(Placement));
    const char *name;
    const json_t *parameter;
    json_object_foreach(parameters, name, parameter) {
        size_t index = layout->count++;
        if (!place(parameter, (int64_t)index, servers, ports, &layout->placements[index], error)) {
            g_autofree char *excerpt = text_excerpt(name);
            g_prefix_error(error, "parameter '%s': ", excerpt);
            return NULL;
        }
    }
    return g_steal_pointer(&layout);
}

int64_t placement_shard(const Placement *placement, int64_t unit)
{
    return placement->first_shard + (unit + placement->turn) % placement->shards;
}

int64_t placement_first_unit(const Placement *placement, int64_t shard)
{
    int64_t turn = shard - placement->first_shard;
    if (turn < 0 || turn >= placement->shards)
        return placement->units;
    return (turn - placement->turn + placement->shards) % placement->shards;
}

int64_t placement_units_in_piece(const Placement *placement)
{
    return placement->is_sparse ? MAX(PIECE_NUMBERS / placement->width, 1) : 1;
}

int64_t placement_numbers(const Placement *placement, Piece piece)
{
    if (placement->is_sparse)
        return piece.unit_count * placement->width;
    return MIN(placement->width, placement->size - piece.units[0] * placement->width);
}

bool layout_check(const Layout *layout, int64_t shard, Piece piece, bool has_numbers, GError **error)
{
    if (piece.parameter >= layout->count)
        return error_set(error, ERROR_INVALID, "there is no parameter %" PRIu32, piece.parameter);
    const Placement *placement = &layout->placements[piece.parameter];
    if (piece.unit_count < 1 || piece.unit_count > placement_units_in_piece(placement))
        return error_set(error, ERROR_INVALID, "it has %" PRId64 " units", piece.unit_count);
    for (int64_t index = 0; index < piece.unit_count; index++) {
        int64_t unit = piece.units[index];
        if (unit < 0 || unit >= placement->units || placement_shard(placement, unit) != shard)
            return error_set(error, ERROR_INVALID, "that port does not have unit %" PRId64, unit);
    }
    return piece.number_count == (has_numbers ? placement_numbers(placement, piece) : 0) ||
           error_set(error, ERROR_INVALID, "its %" PRId64 " numbers do not fit its units",
                     piece.number_count);
}

int32_t *piece_rows(Piece piece, Holding holding)
{
    int32_t *rows = g_new(int32_t, piece.unit_count);
    for (int64_t index = 0; index < piece.unit_count; index++)
        rows[index] = (int32_t)(piece.units[index] / holding.spacing);
    return rows;
}

static Matrix block_of(Piece piece, Holding holding)
{
    int64_t first = piece.units[0] / holding.spacing * holding.placement->width;
    return matrix_part(holding.matrix, first, 1, piece.number_count);
}

void piece_read(Piece piece, Holding holding)
{
    Device *device = holding.device;
    if (!holding.placement->is_sparse) {
        RUN(device, download, piece.numbers, block_of(piece, holding));
        return;
    }
    g_autofree int32_t *rows = piece_rows(piece, holding);
    Matrix gathered = device_take(device, piece.unit_count, holding.placement->width);
    RUN(device, move_rows, into(gathered), holding.matrix, (RowMoves){piece.unit_count, .from = rows});
    RUN(device, download, piece.numbers, gathered);
    device_give_back(device, &gathered);
}

/* Without numbers, it writes zeros. */
static void write_rows(Piece piece, Holding holding, bool adds)
{
    Device *device = holding.device;
    g_autofree int32_t *rows = piece_rows(piece, holding);
    Matrix gathered = device_take(device, piece.unit_count, holding.placement->width);
    if (piece.numbers)
        RUN(device, upload, gathered, piece.numbers);
    else
        RUN(device, fill, gathered, 0);
    RUN(device, move_rows, (Target){holding.matrix, adds}, gathered,
        (RowMoves){piece.unit_count, .to = rows});
    device_give_back(device, &gathered);
}

void piece_write(Piece piece, Holding holding, bool adds)
{
    g_assert(holding.placement->is_sparse || !adds);
    if (holding.placement->is_sparse)
        write_rows(piece, holding, adds);
    else
        RUN(holding.device, upload, block_of(piece, holding), piece.numbers);
}

void piece_zero(Piece piece, Holding holding)
{
    piece.numbers = NULL;
    if (holding.placement->is_sparse)
        write_rows(piece, holding, false);
    else
        RUN(holding.device, fill, block_of(piece, holding), 0);
}
