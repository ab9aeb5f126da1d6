/* Takes a task's GPUs by locking their files in a folder that all users of the node share. The locks belong
 * to the whole process, as the one task does. Its children inherit them, so a runner that is killed does not
 * free cards that are still in use. */
#pragma once

#include "runner/system/failure.h"
#include "wire/buffer.h"

/* Takes PLAN_GPU_COUNT of the plan's cards, or none: `ret_free` is less than that if too few are free. */
bool gpu_locks_take(Bytes plan, int64_t *ret_free, Failure *failure);
/* The indexes of those held, as in "2,3". */
const char *gpu_locks_held(void);
void gpu_locks_release(void);
