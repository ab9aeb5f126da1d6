#include "engine/replicas.h"

/* A part of one parameter. */
typedef struct Extent {
    bool is_whole;
    GArray *rows; /* otherwise: of int32_t, with repeats */
} Extent;

typedef struct Change {
    Extent noted;
    Extent collected;
    float *numbers; /* those collected, on the host. It is kept, since fresh pages cost as much as the copy */
    int64_t room;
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
    GMutex lock;     /* of what is noted */
    Change *changes; /* by the parameter's index */
};

static Extent extent_new(bool is_whole)
{
    return (Extent){is_whole, g_array_new(FALSE, FALSE, sizeof(int32_t))};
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
        .changes = g_new(Change, model->parameter_count),
    };
    g_mutex_init(&replicas->lock);
    for (size_t index = 0; index < model->parameter_count; index++)
        replicas->changes[index] = (Change){.noted = extent_new(true), .collected = extent_new(false)};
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
    for (size_t index = 0; index < replicas->model->parameter_count; index++) {
        g_array_unref(replicas->changes[index].noted.rows);
        g_array_unref(replicas->changes[index].collected.rows);
        g_free(replicas->changes[index].numbers);
    }
    g_mutex_clear(&replicas->lock);
    g_free(replicas->changes);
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
    Extent *noted = &replicas->changes[parameter->index].noted;
    noted->is_whole |= !rows || noted->rows->len + count >= parameter->rows;
    if (noted->is_whole)
        g_array_set_size(noted->rows, 0);
    else
        g_array_append_vals(noted->rows, rows, count);
}

static void read_into_change(Device *device, Change *change, Matrix matrix)
{
    if (change->room < matrix_count(matrix)) {
        change->room = matrix_count(matrix);
        change->numbers = g_renew(float, change->numbers, change->room);
    }
    RUN(device, download, change->numbers, matrix);
}

static void read_rows(Device *device, Change *change, Matrix weight)
{
    const GArray *rows = change->collected.rows;
    Matrix packed = device_take(device, rows->len, weight.columns);
    RUN(device, move_rows, into(packed), weight, (RowMoves){rows->len, .from = (const int32_t *)rows->data});
    read_into_change(device, change, packed);
    device_give_back(device, &packed);
}

void replicas_collect(Replicas *replicas)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&replicas->lock);
    for (size_t index = 0; replicas->count > 0 && index < replicas->model->parameter_count; index++) {
        Change *change = &replicas->changes[index];
        GArray *emptied = g_array_set_size(change->collected.rows, 0);
        change->collected = change->noted;
        change->noted = (Extent){false, emptied};
        if (change->collected.is_whole)
            read_into_change(replicas->origin, change, replicas->weights[index]);
        else if (change->collected.rows->len > 0)
            read_rows(replicas->origin, change, replicas->weights[index]);
    }
}

static void write_rows(Device *device, Matrix weight, const Change *change)
{
    const GArray *rows = change->collected.rows;
    Matrix packed = device_take(device, rows->len, weight.columns);
    RUN(device, upload, packed, change->numbers);
    RUN(device, move_rows, into(weight), packed, (RowMoves){rows->len, .to = (const int32_t *)rows->data});
    device_give_back(device, &packed);
}

void replicas_refresh(Replicas *replicas, size_t replica)
{
    Device *device = replicas->items[replica].device;
    for (size_t index = 0; index < replicas->model->parameter_count; index++) {
        const Change *change = &replicas->changes[index];
        Matrix weight = replicas->items[replica].weights[index];
        if (change->collected.is_whole)
            RUN(device, upload, weight, change->numbers);
        else if (change->collected.rows->len > 0)
            write_rows(device, weight, change);
    }
}
