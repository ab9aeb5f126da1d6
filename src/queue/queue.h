/* Admission: which waiting jobs start now, and where their tasks go. Pure: no I/O, and the time is an
 * argument.
 *
 * All of a job's tasks are seated or none is, in one pool or many. Jobs are ranked by priority, highest
 * first, then by their users' shares, then by id. The first that does not fit reserves the seats that come
 * free soonest. A job ranked behind it may start with what is left beside those, or on them if it will have
 * ended before they are needed. So small jobs fill gaps, and delay nobody. A job for which resources stand
 * idle keeps its place whatever becomes of the shares, and so does one that has been its user's first for a
 * day: so nobody starves, but for jobs of a higher priority.
 *
 * A job that could not start even if nothing else ran waits without holding up others. One that waits for a
 * quota holds up only those that have the same.
 *
 * The queue chooses each task's very devices, since two halves on different cards do not make a whole. If a
 * task ends up on others, putting its job again with those corrects the accounts.
 */
#pragma once

#include "queue/resources.h"

typedef struct Queue Queue;
typedef struct Terms Terms; /* queue/terms.h */

/* Neither function may call back into the queue. */
typedef struct QueueListener {
    /* The seats are by rank, and their texts last. */
    void (*start)(void *data, int64_t id, const Seat *seats, size_t count);
    /* A preemptible job is to make way. It holds its seats until it is removed, or put back to wait. */
    void (*preempt)(void *data, int64_t id);
    void *data;
} QueueListener;

Queue *queue_new(void);
void queue_free(Queue *queue);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Queue, queue_free)

/* Adds a pool or changes its size. `devices` has an entry for each GPU and NPU that `capacity` counts. */
void queue_set_pool(Queue *queue, const char *pool, Resources capacity, const PoolDevice *devices);
/* No job starts on a drained node, and none is refused for that. It need not be a pool. */
void queue_drain(Queue *queue, const char *node, bool is_drained);
/* Their names, in a list that is borrowed. */
const GList *queue_drained(const Queue *queue);

bool queue_is_empty(const Queue *queue);
bool queue_has_waiting(const Queue *queue);
int64_t queue_pool_task_count(const Queue *queue, const char *name);
/* Of its devices, only those count that no task has any part of. A drained pool has nothing. */
Resources queue_pool_free(const Queue *queue, const char *name);
DeviceSet queue_pool_free_devices(const Queue *queue, const char *name, DeviceKind kind);
/* Totals over all pools. */
Resources queue_capacity(const Queue *queue);
Resources queue_used(const Queue *queue);

/* Adds a job or updates it, and copies what it is given. With a seat for each task it holds resources there,
 * even beyond the capacity and the quotas (an unknown pool is added with none); with NULL it waits. */
void queue_put(Queue *queue, const Terms *terms, Need need, const Seat *seats);
/* Forgets a job and frees what it holds. Its user's share forgets it too, so see share_add_past(). An unknown
 * id is ignored. */
void queue_remove(Queue *queue, int64_t id);
/* Admits every job that may start now, in rank order. */
void queue_schedule(Queue *queue, int64_t now, const QueueListener *listener);

/* NULL if the pools could hold this; else why not: "needs 8 CPUs, and there are only 2". */
char *queue_explain_misfit(const Queue *queue, Need asked);
/* Why a job waits, naming the resource and amounts, the quota, or the job that it is behind if that is the
 * same user's; NULL if it does not wait. */
char *queue_explain_wait(const Queue *queue, int64_t id);
/* When a waiting job would start if all jobs ran for as long as they may, and no more came. 0 if there is no
 * telling, or it would take too long to work out. */
int64_t queue_forecast(const Queue *queue, int64_t id, int64_t now);
