#include "cluster/store.h"

#include <inttypes.h>

static json_t *describe_parameter(const char *name, json_t *parameter, const Placement *placement,
                                  int64_t shard)
{
    int64_t spanned = placement->units - placement_first_unit(placement, shard);
    int64_t rows = spanned > 0 ? (spanned + placement->shards - 1) / placement->shards : 0;
    json_t *copy = json_copy(parameter);
    json_object_set_new(copy, "name", json_string(name));
    json_object_set_new(copy, "rows", json_integer(MAX(rows, 1)));
    json_object_set_new(copy, "columns", json_integer(rows > 0 ? placement->width : 1));
    return copy;
}

static json_t *describe_model(json_t *terms, const Layout *layout, int64_t shard)
{
    json_t *parameters = json_array();
    const Placement *placement = layout->placements;
    const char *name;
    json_t *parameter;
    json_object_foreach(json_object_get(terms, "parameters"), name, parameter)
        json_array_append_new(parameters, describe_parameter(name, parameter, placement++, shard));
    return json_pack("{si so}", "format", MODEL_FORMAT, "parameters", parameters);
}

/* A config cannot have this, and the kernels rely on that. */
static bool check_method(const Layout *layout, const json_t *optimizer, GError **error)
{
    static const char *const only_dense[] = {"adam", "adamax", "adadelta", NULL};
    const char *method = json_get_text(optimizer, "method");
    for (size_t index = 0; method && index < layout->count; index++) {
        if (layout->placements[index].is_sparse && g_strv_contains(only_dense, method))
            return error_set(error, ERROR_INVALID, "%s cannot update sparse parameters", method);
    }
    return true;
}

static GArray *list_blocks(const Layout *layout, int64_t shard)
{
    GArray *blocks = g_array_new(FALSE, FALSE, sizeof(Block));
    for (uint32_t index = 0; index < layout->count; index++) {
        const Placement *placement = &layout->placements[index];
        if (placement->is_sparse || placement->is_static)
            continue;
        for (Block block = {index, placement_first_unit(placement, shard)}; block.unit < placement->units;
             block.unit += placement->shards)
            g_array_append_val(blocks, block);
    }
    return blocks;
}

Store *store_new(json_t *terms, Ports ports, int64_t shard, GError **error)
{
    json_t *optimizer = json_object_get(terms, "optimizer");
    g_autoptr(Store) store = g_new0(Store, 1);
    store->shard = shard;
    store->is_async = json_get_flag(optimizer, "is_async");
    store->layout = layout_new(terms, ports, error);
    if (!store->layout || !check_method(store->layout, optimizer, error))
        return NULL;
    g_autoptr(json_t) description = describe_model(terms, store->layout, shard);
    store->machine = machine_new(description, (MachineOptions){&cpu_device, 1, .learns = true}, error);
    store->updater = store->machine ? updater_new(store->machine, optimizer, error) : NULL;
    if (!store->updater)
        return NULL;
    store->blocks = list_blocks(store->layout, shard);
    return g_steal_pointer(&store);
}

void store_free(Store *store)
{
    if (!store)
        return;
    g_clear_pointer(&store->blocks, g_array_unref);
    updater_free(store->updater);
    machine_free(store->machine);
    g_free(store->layout);
    g_free(store);
}

Matrix plane_of(const Machine *machine, const Updater *updater, const Parameter *parameter, uint32_t plane)
{
    if (plane == 0)
        return machine->weights[parameter->index];
    return plane <= UPDATER_MATRICES ? updater_matrix(updater, parameter, plane - 1) : NO_MATRIX;
}

Holding store_holding(const Store *store, Piece piece)
{
    const Machine *machine = store->machine;
    const Placement *placement = &store->layout->placements[piece.parameter];
    Matrix matrix =
        plane_of(machine, store->updater, &machine->model->parameters[piece.parameter], piece.plane);
    return (Holding){machine->device, matrix, placement, placement->shards};
}

bool store_check(const Store *store, Piece piece, bool has_numbers, GError **error)
{
    return layout_check(store->layout, store->shard, piece, has_numbers, error) &&
           (store_holding(store, piece).matrix.data ||
            error_set(error, ERROR_INVALID, "its parameter has no plane %" PRIu32, piece.plane));
}

void store_update_block(Store *store, Piece gradient)
{
    const Placement *placement = &store->layout->placements[gradient.parameter];
    updater_apply(store->updater, &store->machine->model->parameters[gradient.parameter],
                  gradient.units[0] / placement->shards * placement->width,
                  matrix_at(gradient.numbers, 1, gradient.number_count));
}

void store_add_to_rows(Store *store, Piece gradient)
{
    Gradient *sum = &store->machine->networks[0]->gradients[gradient.parameter];
    Holding holding = store_holding(store, gradient);
    holding.matrix = sum->matrix;
    piece_write(gradient, holding, true);
    g_autofree int32_t *rows = piece_rows(gradient, holding);
    g_array_append_vals(sum->rows, rows, gradient.unit_count);
}

void store_end_batch(Store *store)
{
    for (size_t index = 0; index < store->layout->count; index++) {
        if (store->layout->placements[index].is_sparse)
            updater_update(store->updater, &store->machine->model->parameters[index]);
    }
    updater_end_batch(store->updater);
}
