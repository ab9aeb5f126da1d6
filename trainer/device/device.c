/* What all devices share: the reuse of their memory, and conveniences over their kernels. */
#include "device/device.h"

enum {
    SMALLEST_COUNT = 64,
    CLASSES_PER_DOUBLING = 4,
    CLASS_COUNT = 64 * CLASSES_PER_DOUBLING,
    IDLE_BATCHES = 4,
};

typedef struct Spare {
    float *data;
    uint64_t batch; /* in which it was given back */
} Spare;

typedef struct Spares {
    GArray *by_class[CLASS_COUNT]; /* of Spare, the newest last */
    uint64_t batch;
} Spares;

/* Sizes are rounded up by at most a quarter. */
static size_t size_class(int64_t count, int64_t *ret_rounded)
{
    int64_t last = MAX(count, SMALLEST_COUNT) - 1;
    unsigned shift = g_bit_storage(last) - 3;
    *ret_rounded = ((last >> shift) + 1) << shift;
    return shift * CLASSES_PER_DOUBLING + ((last >> shift) % CLASSES_PER_DOUBLING);
}

static void free_spares_before(Device *device, uint64_t batch)
{
    for (size_t index = 0; index < CLASS_COUNT; index++) {
        GArray *spares = device->spares->by_class[index];
        unsigned count = 0;
        while (spares && count < spares->len && g_array_index(spares, Spare, count).batch < batch)
            device->kind->free(g_array_index(spares, Spare, count++).data);
        if (count)
            g_array_remove_range(spares, 0, count);
    }
}

Device *device_new(const DeviceKind *kind)
{
    Device *device = g_new0(Device, 1);
    device->kind = kind;
    device->spares = g_new0(Spares, 1);
    return device;
}

void device_free(Device *device)
{
    if (!device)
        return;
    free_spares_before(device, UINT64_MAX);
    for (size_t index = 0; index < CLASS_COUNT; index++)
        g_clear_pointer(&device->spares->by_class[index], g_array_unref);
    g_free(device->spares);
    g_free(device);
}

Matrix device_take(Device *device, int64_t rows, int64_t columns)
{
    int64_t rounded = 0;
    GArray *spares = device->spares->by_class[size_class(rows * columns, &rounded)];
    if (!spares || spares->len == 0)
        return matrix_at(device->kind->allocate(rounded), rows, columns);
    float *data = g_array_index(spares, Spare, spares->len - 1).data;
    g_array_set_size(spares, spares->len - 1);
    return matrix_at(data, rows, columns);
}

Matrix device_take_zeros(Device *device, int64_t rows, int64_t columns)
{
    Matrix matrix = device_take(device, rows, columns);
    RUN(device, fill, matrix, 0);
    return matrix;
}

void device_give_back(Device *device, Matrix *matrix)
{
    if (!matrix->data)
        return;
    int64_t rounded = 0;
    GArray **spares = &device->spares->by_class[size_class(matrix_count(*matrix), &rounded)];
    if (!*spares)
        *spares = g_array_new(FALSE, FALSE, sizeof(Spare));
    Spare spare = {matrix->data, device->spares->batch};
    g_array_append_val(*spares, spare);
    *matrix = NO_MATRIX;
}

void device_tidy(Device *device)
{
    if (++device->spares->batch > IDLE_BATCHES)
        free_spares_before(device, device->spares->batch - IDLE_BATCHES);
}

float *device_read(Device *device, Matrix matrix)
{
    float *numbers = g_new(float, matrix_count(matrix) + 1);
    RUN(device, download, numbers, matrix);
    return numbers;
}

void device_add_from_host(Device *device, Matrix matrix, const float *numbers)
{
    Matrix copy = device_take(device, matrix.rows, matrix.columns);
    RUN(device, upload, copy, numbers);
    device_copy(device, onto(matrix), copy);
    device_give_back(device, &copy);
}

void device_copy(Device *device, Target target, Matrix source)
{
    RUN(device, combine, target, 1, source, NO_MATRIX);
}

void device_scale(Device *device, Matrix matrix, float factor)
{
    RUN(device, combine, into(matrix), factor, matrix, NO_MATRIX);
}
