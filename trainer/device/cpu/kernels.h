/* The CPU's kernels, by file. Each has the type of the member of DeviceKind that it fills. */
#pragma once

#include "device/cpu/lanes.h"
#include "device/device.h"

#define CPU_KERNEL(name) __typeof__(*cpu_device.name) cpu_##name

/* blas.c */
CPU_KERNEL(prepare);
CPU_KERNEL(multiply);

/* elements.c */
CPU_KERNEL(fill);
CPU_KERNEL(clamp);
CPU_KERNEL(summarize);
CPU_KERNEL(combine);
CPU_KERNEL(drop);

/* rows.c */
CPU_KERNEL(move_rows);
CPU_KERNEL(largest_columns);
CPU_KERNEL(sequence_max);
CPU_KERNEL(sequence_max_backward);

/* activations.c */
CPU_KERNEL(activate);
CPU_KERNEL(activate_backward);
CPU_KERNEL(sequence_softmax);
CPU_KERNEL(sequence_softmax_backward);

/* convolution.c, which hands the shapes that suit it to winograd.c */
CPU_KERNEL(convolve);
CPU_KERNEL(convolve_backward);
bool winograd_suits(const Geometry *geometry);
__typeof__(cpu_convolve) winograd_convolve;
__typeof__(cpu_convolve_backward) winograd_convolve_backward;

/* pooling.c */
CPU_KERNEL(pool);
CPU_KERNEL(pool_backward);

/* normalization.c */
CPU_KERNEL(batch_norm);
CPU_KERNEL(batch_norm_backward);
CPU_KERNEL(response_norm);
CPU_KERNEL(response_norm_backward);

/* losses.c */
CPU_KERNEL(loss);
CPU_KERNEL(loss_backward);
CPU_KERNEL(cross_entropy);
CPU_KERNEL(cross_entropy_backward);

/* update.c */
CPU_KERNEL(update);
CPU_KERNEL(update_rows);
