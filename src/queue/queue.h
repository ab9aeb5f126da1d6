/* Admission: which waiting jobs start now, and in which pool. Pure: no I/O and no clock.
 *
 * Jobs are ranked by priority, highest first, then by id. The first that does not fit reserves a pool: a job
 * ranked behind it may start there only with resources that it will not need, even if no such job ever ends.
 * So small jobs fill gaps, and nobody starves. A job that no pool could hold waits without holding up others.
 *
 * A job's GPUs are all of one model, which the queue chooses along with the pool.
 */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

typedef struct Resources {
    int64_t millicores;
    int64_t memory;
    int64_t gpus;
} Resources;

/* What a job asks for. Either text may be NULL, for any. */
typedef struct Need {
    Resources amount;
    const char *pool;
    const char *gpu_model; /* whole words of its name, in any case: "a100" for "NVIDIA A100-SXM4-80GB" */
} Need;

typedef struct Queue Queue;
/* Must not call back into the queue. The model is a full name, or NULL for a job without GPUs. */
typedef void (*QueueStartCallback)(void *data, int64_t id, const char *pool, const char *gpu_model);

Queue *queue_new(void);
void queue_free(Queue *queue);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Queue, queue_free)

/* Adds a pool or changes its size. `gpu_models` names the model of each of its `capacity.gpus` cards. */
void queue_set_pool(Queue *queue, const char *pool, Resources capacity, const char *const *gpu_models);
bool queue_is_empty(const Queue *queue);
/* Whether no job is in it. */
bool queue_pool_is_idle(const Queue *queue, const char *name);
Resources queue_pool_used(const Queue *queue, const char *name);
/* Totals over all pools. */
Resources queue_capacity(const Queue *queue);
Resources queue_used(const Queue *queue);

/* Adds a job or updates it. One that `is_placed` holds resources in the pool and of the model that its start
 * named, even beyond the capacity (an unknown pool is added with none); any other waits. */
void queue_put(Queue *queue, int64_t id, int64_t priority, Need need, bool is_placed);
/* Forgets a job and frees what it holds. An unknown id is ignored. */
void queue_remove(Queue *queue, int64_t id);
/* Admits every job that may start now, in rank order. */
void queue_schedule(Queue *queue, QueueStartCallback start, void *data);

/* NULL if some pool could hold this; else why not: "needs 8 CPUs, and there are only 2". */
char *queue_explain_misfit(const Queue *queue, Need need);
/* Why a job waits, naming the resource and amounts or the job that it is behind; NULL if it does not wait. */
char *queue_explain_wait(const Queue *queue, int64_t id);
