/* What all devices share: the reuse of their memory, and conveniences over their kernels.
 *
 * Memory comes from the device in a few large slabs. A matrix takes the first gap that fits, and gaps that
 * meet are joined. So the backward pass fits into what it frees, and a batch like the last allocates nothing.
 */
#include "device/device.h"

#ifdef __SANITIZE_ADDRESS__
#include <sanitizer/asan_interface.h>
#else
#define ASAN_POISON_MEMORY_REGION(data, size)
#define ASAN_UNPOISON_MEMORY_REGION(data, size)
#endif

/* In numbers. */
enum {
    CACHE_LINE = 16,
    SMALLEST_SLAB = 1 << 18,
    MOST_SPARE = 1 << 26, /* in a new slab, beyond what it is made for */
    SLAB_GROWTH = 8,
};

typedef struct Gap {
    int64_t first;
    int64_t count;
} Gap;

typedef struct Slab {
    float *data;
    int64_t count;
    int64_t used; /* from here on it has never been taken, and is still zeros */
    GArray *gaps; /* of Gap, in order */
} Slab;

/* The line between matrices keeps equal rows of each out of the same cache sets. */
static int64_t room_for(int64_t count)
{
    return (count + CACHE_LINE - 1) / CACHE_LINE * CACHE_LINE + CACHE_LINE;
}

Device *device_new(const DeviceKind *kind, size_t unit)
{
    Device *device = g_new(Device, 1);
    *device = (Device){kind, unit, g_array_new(FALSE, FALSE, sizeof(Slab))};
    return device;
}

void device_free(Device *device)
{
    if (!device)
        return;
    for (size_t index = 0; index < device->slabs->len; index++) {
        Slab *slab = &g_array_index(device->slabs, Slab, index);
        ASAN_UNPOISON_MEMORY_REGION(slab->data, slab->count * sizeof(float));
        RUN(device, free, slab->data, slab->count);
        g_array_unref(slab->gaps);
    }
    g_array_unref(device->slabs);
    g_free(device);
}

static void add_slab(Device *device, int64_t room)
{
    int64_t last = device->slabs->len ? g_array_index(device->slabs, Slab, device->slabs->len - 1).count : 0;
    int64_t spare = CLAMP(SLAB_GROWTH * MAX(room, last), SMALLEST_SLAB, MOST_SPARE);
    Gap whole = {0, MAX(room, MIN(room + spare, device->kind->describe(device->unit).most_numbers))};
    Slab slab = {RUN(device, allocate, whole.count), whole.count, 0, g_array_new(FALSE, FALSE, sizeof(Gap))};
    ASAN_POISON_MEMORY_REGION(slab.data, slab.count * sizeof(float));
    g_array_append_val(slab.gaps, whole);
    g_array_append_val(device->slabs, slab);
}

static float *slab_take(Slab *slab, int64_t room, bool *ret_is_fresh)
{
    for (size_t index = 0; index < slab->gaps->len; index++) {
        Gap *gap = &g_array_index(slab->gaps, Gap, index);
        if (gap->count < room)
            continue;
        float *data = slab->data + gap->first;
        *ret_is_fresh = gap->first >= slab->used;
        slab->used = MAX(slab->used, gap->first + room);
        *gap = (Gap){gap->first + room, gap->count - room};
        if (gap->count == 0)
            g_array_remove_index(slab->gaps, index);
        return data;
    }
    return NULL;
}

static void join_with_next(GArray *gaps, size_t index)
{
    Gap *gap = &g_array_index(gaps, Gap, index);
    if (index + 1 < gaps->len && gap->first + gap->count == gap[1].first) {
        gap->count += gap[1].count;
        g_array_remove_index(gaps, index + 1);
    }
}

static void slab_give_back(Slab *slab, Gap gap)
{
    size_t index = 0;
    while (index < slab->gaps->len && g_array_index(slab->gaps, Gap, index).first < gap.first)
        index++;
    g_array_insert_val(slab->gaps, index, gap);
    join_with_next(slab->gaps, index);
    if (index > 0)
        join_with_next(slab->gaps, index - 1);
}

static Matrix take(Device *device, int64_t rows, int64_t columns, bool *ret_is_fresh)
{
    int64_t room = room_for(rows * columns);
    float *data = NULL;
    for (size_t index = 0; !data; index++) {
        if (index == device->slabs->len)
            add_slab(device, room);
        data = slab_take(&g_array_index(device->slabs, Slab, index), room, ret_is_fresh);
    }
    ASAN_UNPOISON_MEMORY_REGION(data, rows * columns * sizeof(float));
    return matrix_at(data, rows, columns);
}

Matrix device_take(Device *device, int64_t rows, int64_t columns)
{
    bool is_fresh = false;
    return take(device, rows, columns, &is_fresh);
}

Matrix device_take_zeros(Device *device, int64_t rows, int64_t columns)
{
    bool is_fresh = false;
    Matrix matrix = take(device, rows, columns, &is_fresh);
    if (!is_fresh)
        RUN(device, fill, matrix, 0);
    return matrix;
}

void device_give_back(Device *device, Matrix *matrix)
{
    for (size_t index = 0; matrix->data; index++) {
        Slab *slab = &g_array_index(device->slabs, Slab, index);
        if ((uintptr_t)matrix->data - (uintptr_t)slab->data >= slab->count * sizeof(float))
            continue;
        ASAN_POISON_MEMORY_REGION(matrix->data, matrix_count(*matrix) * sizeof(float));
        slab_give_back(slab, (Gap){matrix->data - slab->data, room_for(matrix_count(*matrix))});
        *matrix = NO_MATRIX;
    }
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

static Matrix rows_of_group(Matrix matrix, int64_t group, int64_t groups)
{
    int64_t rows = matrix.rows / groups;
    return matrix_rows(matrix, group * rows, rows);
}

void device_multiply_groups(Device *device, int64_t groups, Target target, Matrix left, Matrix right,
                            Transposition transposition)
{
    for (int64_t group = 0; group < groups; group++) {
        Target part = {rows_of_group(target.matrix, group, groups), target.adds};
        RUN(device, multiply, part, rows_of_group(left, group, groups), rows_of_group(right, group, groups),
            transposition);
    }
}
