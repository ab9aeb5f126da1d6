/* The host's side of the GPU's kernels, by file. Each has the type of the member of DeviceKind that it fills,
 * and queues what kernels/ has. Only those that return numbers wait for the card. */
#pragma once

#include "device/opencl/card.h"

#define OPENCL_KERNEL(name) __typeof__(*opencl_device.name) opencl_##name

/* memory.c */
OPENCL_KERNEL(allocate);
OPENCL_KERNEL(free);
OPENCL_KERNEL(finish);
OPENCL_KERNEL(upload);
OPENCL_KERNEL(download);
/* Its numbers must then pass through the host. */
bool is_on_another_card(Matrix source, Matrix target);

/* sums.c */
OPENCL_KERNEL(summarize);
OPENCL_KERNEL(combine);

/* The operands of `combine`, each less a centre: a matrix like the target but without gaps, or none. */
typedef struct Terms {
    Matrix left;
    Matrix right;
    Matrix left_centres;
    Matrix right_centres;
} Terms;

void opencl_sum(Target target, float scale, const Terms *terms);

/* products.c */
OPENCL_KERNEL(multiply);

/* rows.c */
OPENCL_KERNEL(move_rows);
OPENCL_KERNEL(largest_columns);
OPENCL_KERNEL(sequence_softmax);
OPENCL_KERNEL(sequence_softmax_backward);
OPENCL_KERNEL(sequence_max);
OPENCL_KERNEL(sequence_max_backward);
OPENCL_KERNEL(update);
OPENCL_KERNEL(update_rows);

/* windows.c */
OPENCL_KERNEL(convolve);
OPENCL_KERNEL(convolve_backward);
OPENCL_KERNEL(pool);
OPENCL_KERNEL(pool_backward);

/* normalization.c */
OPENCL_KERNEL(batch_norm);
OPENCL_KERNEL(batch_norm_backward);
OPENCL_KERNEL(response_norm);
OPENCL_KERNEL(response_norm_backward);
