/* The cards' buffers, the addresses that stand for them, and the way there and back. */
#include <inttypes.h>
#include <string.h>
#include <sys/mman.h>

#include "device/opencl/kernels.h"

enum {
    SMALLEST_SCRATCH = 1 << 14,
    OUTBOX_ALIGNMENT = 64,
};

typedef struct Region {
    float *data;
    int64_t count;
    Card *card;
    cl_mem buffer;
} Region;

/* They are few: a Device takes large slabs. */
static GArray *regions;
static GRWLock regions_lock;

static size_t find_region(const float *data)
{
    for (size_t index = 0; index < regions->len; index++) {
        const Region *region = &g_array_index(regions, Region, index);
        if ((uintptr_t)data - (uintptr_t)region->data < region->count * sizeof(float))
            return index;
    }
    g_assert_not_reached();
}

Place place_of(const float *data)
{
    g_autoptr(GRWLockReaderLocker) locker = g_rw_lock_reader_locker_new(&regions_lock);
    const Region *region = &g_array_index(regions, Region, find_region(data));
    return (Place){region->card, region->buffer, data - region->data};
}

Card *card_lock(Matrix matrix)
{
    Card *card = place_of(matrix.data).card;
    g_rec_mutex_lock(&card->lock);
    return card;
}

void card_unlock(Card *card)
{
    g_rec_mutex_unlock(&card->lock);
}

/* Drivers find the memory only when it is first used, so it is used now. */
static float *allocate_on(Card *card, int64_t count)
{
    size_t size = count * sizeof(float);
    float zero = 0;
    cl_int status = CL_INVALID_BUFFER_SIZE;
    cl_mem buffer =
        count <= INT32_MAX ? api.clCreateBuffer(card->context, CL_MEM_READ_WRITE, size, NULL, &status) : NULL;
    if (status == CL_SUCCESS)
        status = api.clEnqueueFillBuffer(card->queue, buffer, &zero, sizeof zero, 0, size, 0, NULL, NULL);
    if (status == CL_SUCCESS)
        status = api.clFinish(card->queue);
    float *data = mmap(NULL, size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    g_autofree char *doing = g_strdup_printf("allocate %" PRId64 " MiB", divide_up((int64_t)size, 1 << 20));
    card_check(card, data == MAP_FAILED ? CL_OUT_OF_HOST_MEMORY : status, doing);

    g_autoptr(GRWLockWriterLocker) locker = g_rw_lock_writer_locker_new(&regions_lock);
    if (!regions)
        regions = g_array_new(FALSE, FALSE, sizeof(Region));
    g_array_append_vals(regions, &(Region){data, count, card, buffer}, 1);
    return data;
}

/* OpenCL keeps a buffer for as long as a queued command needs it. */
static void release(float *data)
{
    g_autoptr(GRWLockWriterLocker) locker = g_rw_lock_writer_locker_new(&regions_lock);
    size_t index = find_region(data);
    Region region = g_array_index(regions, Region, index);
    g_array_remove_index(regions, index);
    (void)api.clReleaseMemObject(region.buffer);
    (void)munmap(region.data, region.count * sizeof(float));
}

float *opencl_allocate(Device *device, int64_t count)
{
    return allocate_on(card_at(device->unit), count);
}

/* It waits, since a driver may crash if the process then ends while it is at work. */
void opencl_free(Device *device, float *data, int64_t count G_GNUC_UNUSED)
{
    opencl_finish(device);
    release(data);
}

void opencl_finish(Device *device)
{
    Card *card = card_at(device->unit);
    card_check(card, api.clFinish(card->queue), "run its kernels");
}

Matrix card_scratch(Card *card, Scratch purpose, int64_t rows, int64_t columns)
{
    Matrix *scratch = &card->scratch[purpose];
    int64_t needed = MAX(rows * columns, SMALLEST_SCRATCH);
    if (scratch->columns < needed) {
        int64_t count = MAX(needed, MIN(needed + needed / 2, card->facts.most_numbers));
        if (scratch->data)
            release(scratch->data);
        *scratch = matrix_at(allocate_on(card, count), 1, count);
    }
    return matrix_at(scratch->data, rows, columns);
}

/* The outbox is free again whenever the queue has run empty, as it does at least once in each batch. */
static const void *put_in_outbox(Card *card, const void *items, size_t size)
{
    if (card->outbox_used + size > OUTBOX_SIZE) {
        card_check(card, api.clFinish(card->queue), "run its kernels");
        card->outbox_used = 0;
    }
    char *copy = memcpy(card->outbox + card->outbox_used, items, size);
    card->outbox_used += divide_up((int64_t)size, OUTBOX_ALIGNMENT) * OUTBOX_ALIGNMENT;
    return copy;
}

static void write_items(Card *card, Matrix matrix, const void *items)
{
    size_t size = matrix_count(matrix) * sizeof(float);
    bool waits = size > OUTBOX_SIZE;
    if (size == 0)
        return;
    Place place = place_of(matrix.data);
    cl_int status =
        api.clEnqueueWriteBuffer(card->queue, place.buffer, waits, place.first * sizeof(float), size,
                                 waits ? items : put_in_outbox(card, items, size), 0, NULL, NULL);
    card_check(card, status, "copy to it");
}

Matrix card_send(Card *card, Scratch purpose, const void *items, int64_t rows, int64_t columns)
{
    Matrix scratch = card_scratch(card, purpose, rows, columns);
    write_items(card, scratch, items);
    return scratch;
}

void card_receive(Card *card, void *items, Matrix matrix)
{
    Place place = place_of(matrix.data);
    cl_int status = api.clEnqueueReadBuffer(card->queue, place.buffer, CL_TRUE, place.first * sizeof(float),
                                            matrix_count(matrix) * sizeof(float), items, 0, NULL, NULL);
    card_check(card, status, "run its kernels and copy from it");
    card->outbox_used = 0;
}

static bool has_gaps(Matrix matrix)
{
    return matrix.rows > 1 && matrix.stride != matrix.columns;
}

void opencl_upload(Device *device, Matrix to, const float *from)
{
    if (matrix_count(to) == 0)
        return;
    g_autoptr(Card) card = card_lock(to);
    if (has_gaps(to))
        device_copy(device, into(to), card_send(card, SCRATCH_TRANSIT, from, to.rows, to.columns));
    else
        write_items(card, to, from);
}

void opencl_download(Device *device, float *to, Matrix from)
{
    if (matrix_count(from) == 0)
        return;
    g_autoptr(Card) card = card_lock(from);
    Matrix whole = has_gaps(from) ? card_scratch(card, SCRATCH_TRANSIT, from.rows, from.columns) : from;
    if (has_gaps(from))
        device_copy(device, into(whole), from);
    card_receive(card, to, whole);
}

bool is_on_another_card(Matrix source, Matrix target)
{
    return matrix_count(source) > 0 && place_of(source.data).card != place_of(target.data).card;
}
