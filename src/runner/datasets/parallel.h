/* Many small pieces of blocking work at once. A network file system answers each late, but many together. */
#pragma once

#include <stddef.h>

#include "runner/datasets/meter.h"

/* `block` is the thread's own, and has DATASET_BLOCK bytes. */
typedef bool ParallelWork(void *context, size_t index, uint8_t *block, Failure *failure);

/* Does the work for each index below `count`, and keeps the meter ticking. The first failure ends it. */
bool parallel_run(size_t count, ParallelWork *work, void *context, Meter *meter, Failure *failure);
