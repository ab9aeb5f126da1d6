/* Admission: which waiting jobs start now, and in which pool. Pure: no I/O and no clock.
 *
 * Jobs are ranked by priority, highest first, then by id. The first that does not fit reserves a pool: a job
 * ranked behind it may start there only with resources that it will not need, even if no such job ever ends.
 * So small jobs fill gaps, and nobody starves. A job that no pool could hold waits without holding up others.
 */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

typedef struct Resources {
    int64_t millicores;
    int64_t memory;
} Resources;

typedef struct Queue Queue;
/* Must not call back into the queue. */
typedef void (*QueueStartCallback)(void *data, int64_t id, const char *pool);

Queue *queue_new(void);
void queue_free(Queue *queue);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Queue, queue_free)

/* Adds a pool or changes its size. */
void queue_set_pool(Queue *queue, const char *pool, Resources capacity);
bool queue_is_empty(const Queue *queue);
/* Whether no job is in it. */
bool queue_pool_is_idle(const Queue *queue, const char *pool);
/* Totals over all pools. */
Resources queue_capacity(const Queue *queue);
Resources queue_used(const Queue *queue);

/* Adds a job or updates it. With a pool it holds resources there, even beyond the capacity (an unknown pool
 * is added with none); with NULL it waits. */
void queue_put(Queue *queue, int64_t id, int64_t priority, Resources need, const char *pool);
/* Forgets a job and frees what it holds. An unknown id is ignored. */
void queue_remove(Queue *queue, int64_t id);
/* Admits every job that may start now, in rank order. */
void queue_schedule(Queue *queue, QueueStartCallback start, void *data);

/* NULL if some pool could hold this; else why not: "needs 8 CPUs, and there are only 2". */
char *queue_explain_misfit(const Queue *queue, Resources need);
/* Why a job waits, naming the resource and amounts or the job that it is behind; NULL if it does not wait. */
char *queue_explain_wait(const Queue *queue, int64_t id);
