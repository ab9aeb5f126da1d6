#include "engine/replicas.h"

/* What is noted of one parameter. */
typedef struct Staleness {
    bool is_whole;
    GArray *rows; /* of int32_t, with repeats */
} Staleness;

/* New numbers, on the host. */
typedef struct Change {
    size_t parameter;
    GArray *rows; /* NULL: all */
    float *numbers;
} Change;

typedef struct Replica {
    Device *device;
    Matrix *weights;
} Replica;

struct Replicas {
    const Model *model;
    Device *origin;
    const Matrix *weights;
    size_t count;
    Replica *items;
    GMutex lock;      /* of `stale` */
    Staleness *stale; /* by the parameter's index */
    GArray *changes;
};

static void change_clear(void *data)
{
    Change *change = data;
    g_clear_pointer(&change->rows, g_array_unref);
    g_free(change->numbers);
}

static GArray *rows_new(void)
{
    return g_array_new(FALSE, FALSE, sizeof(int32_t));
}

Replicas *replicas_new(const Model *model, Device *origin, const Matrix *weights, size_t count)
{
    Replicas *replicas = g_new(Replicas, 1);
    *replicas = (Replicas){
        .model = model,
        .origin = origin,
        .weights = weights,
        .count = count,
        .items = g_new(Replica, count),
        .stale = g_new(Staleness, model->parameter_count),
        .changes = g_array_new(FALSE, FALSE, sizeof(Change)),
    };
    g_mutex_init(&replicas->lock);
    g_array_set_clear_func(replicas->changes, change_clear);
    for (size_t index = 0; index < model->parameter_count; index++)
        replicas->stale[index] = (Staleness){count > 0, rows_new()};
    for (size_t number = 0; number < count; number++) {
        Replica *replica = &replicas->items[number];
        *replica = (Replica){device_new(origin->kind, origin->unit + 1 + number),
                             g_new(Matrix, model->parameter_count)};
        for (size_t index = 0; index < model->parameter_count; index++)
            replica->weights[index] =
                device_take(replica->device, weights[index].rows, weights[index].columns);
    }
    return replicas;
}

void replicas_free(Replicas *replicas)
{
    if (!replicas)
        return;
    for (size_t number = 0; number < replicas->count; number++) {
        device_free(replicas->items[number].device);
        g_free(replicas->items[number].weights);
    }
    for (size_t index = 0; index < replicas->model->parameter_count; index++)
        g_array_unref(replicas->stale[index].rows);
    g_array_unref(replicas->changes);
    g_mutex_clear(&replicas->lock);
    g_free(replicas->stale);
    g_free(replicas->items);
    g_free(replicas);
}

const Matrix *replicas_weights(const Replicas *replicas, size_t replica)
{
    return replicas->items[replica].weights;
}

void replicas_note(Replicas *replicas, const Parameter *parameter, const int32_t *rows, int64_t count)
{
    if (replicas->count == 0)
        return;
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&replicas->lock);
    Staleness *stale = &replicas->stale[parameter->index];
    stale->is_whole |= !rows || stale->rows->len + count >= parameter->rows;
    if (stale->is_whole)
        g_array_set_size(stale->rows, 0);
    else
        g_array_append_vals(stale->rows, rows, count);
}

static Change read_rows(Replicas *replicas, size_t parameter, GArray *rows)
{
    Device *device = replicas->origin;
    Matrix weight = replicas->weights[parameter];
    Matrix packed = device_take(device, rows->len, weight.columns);
    RUN(device, move_rows, into(packed), weight, (RowMoves){rows->len, .from = (const int32_t *)rows->data});
    Change change = {parameter, rows, device_read(device, packed)};
    device_give_back(device, &packed);
    return change;
}

void replicas_collect(Replicas *replicas)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&replicas->lock);
    g_array_set_size(replicas->changes, 0);
    for (size_t index = 0; index < replicas->model->parameter_count; index++) {
        Staleness *stale = &replicas->stale[index];
        if (stale->is_whole) {
            Change change = {index, NULL, device_read(replicas->origin, replicas->weights[index])};
            g_array_append_val(replicas->changes, change);
            stale->is_whole = false;
        } else if (stale->rows->len > 0) {
            Change change = read_rows(replicas, index, stale->rows);
            g_array_append_val(replicas->changes, change);
            stale->rows = rows_new();
        }
    }
}

static void write_rows(Device *device, Matrix weight, const Change *change)
{
    Matrix packed = device_take(device, change->rows->len, weight.columns);
    RUN(device, upload, packed, change->numbers);
    RUN(device, move_rows, into(weight), packed,
        (RowMoves){packed.rows, .to = (const int32_t *)change->rows->data});
    device_give_back(device, &packed);
}

void replicas_refresh(Replicas *replicas, size_t replica)
{
    Device *device = replicas->items[replica].device;
    for (size_t index = 0; index < replicas->changes->len; index++) {
        const Change *change = &g_array_index(replicas->changes, Change, index);
        Matrix weight = replicas->items[replica].weights[change->parameter];
        if (change->rows)
            write_rows(device, weight, change);
        else
            RUN(device, upload, weight, change->numbers);
    }
}
