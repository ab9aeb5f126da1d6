/* The CPU as a device: its memory and its table. Each kernel runs on the calling thread alone. */
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "device/cpu/kernels.h"

static UnitFacts describe(size_t unit G_GNUC_UNUSED)
{
    int64_t size = (int64_t)sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE);
    return (UnitFacts){"this machine", size, size / (int64_t)sizeof(float)};
}

/* Pages cost nothing until they are touched. */
static float *allocate(Device *device G_GNUC_UNUSED, int64_t count)
{
    size_t size = count * sizeof(float);
    void *data = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (data == MAP_FAILED) {
        fprintf(stderr, "stoker: cannot allocate memory (%zu MiB); make the batch smaller\n", size >> 20);
        _exit(EXIT_FAILURE);
    }
    (void)madvise(data, size, MADV_HUGEPAGE);
    return data;
}

static void release(Device *device G_GNUC_UNUSED, float *data, int64_t count)
{
    (void)munmap(data, count * sizeof(float));
}

static void finish(Device *device G_GNUC_UNUSED)
{
}

static void upload(Device *device, Matrix to, const float *from)
{
    device_copy(device, into(to), matrix_at((float *)from, to.rows, to.columns));
}

static void download(Device *device, float *to, Matrix from)
{
    device_copy(device, into(matrix_at(to, from.rows, from.columns)), from);
}

const DeviceKind cpu_device = {
    .update_chunk = 4096, /* which stay in the cache */
    .prepare = cpu_prepare,
    .describe = describe,
    .allocate = allocate,
    .free = release,
    .finish = finish,
    .upload = upload,
    .download = download,
    .fill = cpu_fill,
    .clamp = cpu_clamp,
    .summarize = cpu_summarize,
    .combine = cpu_combine,
    .multiply = cpu_multiply,
    .move_rows = cpu_move_rows,
    .drop = cpu_drop,
    .activate = cpu_activate,
    .activate_backward = cpu_activate_backward,
    .sequence_softmax = cpu_sequence_softmax,
    .sequence_softmax_backward = cpu_sequence_softmax_backward,
    .largest_columns = cpu_largest_columns,
    .sequence_max = cpu_sequence_max,
    .sequence_max_backward = cpu_sequence_max_backward,
    .convolve = cpu_convolve,
    .convolve_backward = cpu_convolve_backward,
    .pool = cpu_pool,
    .pool_backward = cpu_pool_backward,
    .batch_norm = cpu_batch_norm,
    .batch_norm_backward = cpu_batch_norm_backward,
    .response_norm = cpu_response_norm,
    .response_norm_backward = cpu_response_norm_backward,
    .loss = cpu_loss,
    .loss_backward = cpu_loss_backward,
    .cross_entropy = cpu_cross_entropy,
    .cross_entropy_backward = cpu_cross_entropy_backward,
    .update = cpu_update,
    .update_rows = cpu_update_rows,
};
