/* Admission: which waiting jobs start now, and where their tasks go. Pure: no I/O and no clock.
 *
 * All of a job's tasks are seated or none is, in one pool or many. Jobs are ranked by priority, highest
 * first, then by id. The first that does not fit reserves its seats: a job ranked behind it may start only
 * with what is left beside those, even if no such job ever ends. So small jobs fill gaps, and nobody starves.
 * A job that the pools could not hold even if they were empty waits without holding up others.
 *
 * The queue chooses each task's very devices, since two halves on different cards do not make a whole. If a
 * task ends up on others, putting its job again with those corrects the accounts.
 */
#pragma once

#include "queue/resources.h"

typedef struct Queue Queue;
/* Must not call back into the queue. The seats are by rank, and their texts last. */
typedef void (*QueueStartCallback)(void *data, int64_t id, const Seat *seats, size_t count);

Queue *queue_new(void);
void queue_free(Queue *queue);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Queue, queue_free)

/* Adds a pool or changes its size. `devices` has an entry for each GPU and NPU that `capacity` counts. */
void queue_set_pool(Queue *queue, const char *pool, Resources capacity, const PoolDevice *devices);
bool queue_is_empty(const Queue *queue);
bool queue_has_waiting(const Queue *queue);
/* Whether no task is in it. */
bool queue_pool_is_idle(const Queue *queue, const char *name);
/* Of its devices, only those count that no task has any part of. */
Resources queue_pool_free(const Queue *queue, const char *name);
/* Totals over all pools. */
Resources queue_capacity(const Queue *queue);
Resources queue_used(const Queue *queue);

/* Adds a job or updates it, and copies what it is given. With a seat for each task it holds resources there,
 * even beyond the capacity (an unknown pool is added with none); with NULL it waits. */
void queue_put(Queue *queue, int64_t id, int64_t priority, Need need, const Seat *seats);
/* Forgets a job and frees what it holds. An unknown id is ignored. */
void queue_remove(Queue *queue, int64_t id);
/* Admits every job that may start now, in rank order. */
void queue_schedule(Queue *queue, QueueStartCallback start, void *data);

/* NULL if the pools could hold this; else why not: "needs 8 CPUs, and there are only 2". */
char *queue_explain_misfit(const Queue *queue, Need need);
/* Why a job waits, naming the resource and amounts or the job that it is behind; NULL if it does not wait. */
char *queue_explain_wait(const Queue *queue, int64_t id);
