/* Threads that all run one task and then wait for the next. The caller is worker 0. */
#pragma once

#include "base/error.h"

typedef struct Workers Workers;
typedef void WorkerTask(void *context, size_t worker);

Workers *workers_new(size_t count, GError **error);
void workers_free(Workers *workers);
/* Returns once every worker has. Within a task, numbers too small to be normal count as 0. */
void workers_run(Workers *workers, WorkerTask *task, void *context);
