/* A task's datasets, which a helper provides (runner/datasets/keeper.h). */
#pragma once

#include "runner/task/supervisor.h"

/* Calls `next` once every task of the gang has its datasets, unless the task ends first. Meanwhile the
 * timeout stands still. */
void datasets_provide(Supervisor *supervisor, Continuation *next);
/* As VALUE_DATASET. */
const char *datasets_place(int64_t index);
void datasets_release(void);
