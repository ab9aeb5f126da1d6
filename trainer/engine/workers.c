#include "engine/workers.h"

#include <sched.h>
#include <stdatomic.h>

enum {
    /* A small model's batch takes less time than a few sleeps and wake-ups, so a short wait is spent awake.
     */
    AWAKE_MICROSECONDS = 200,
};

typedef struct Worker {
    Workers *workers;
    size_t index;
    GThread *thread;
} Worker;

struct Workers {
    size_t count;
    Worker *items;
    WorkerTask *task; /* NULL ends the threads */
    void *context;
    atomic_ulong started;  /* tasks */
    atomic_ulong finished; /* shares of tasks, by all but worker 0 */
    GMutex lock;
    GCond changed;
};

static void await_count(Workers *workers, atomic_ulong *counter, unsigned long count)
{
    int64_t deadline = g_get_monotonic_time() + AWAKE_MICROSECONDS;
    while (*counter < count && g_get_monotonic_time() < deadline)
        sched_yield();
    if (*counter >= count)
        return;
    g_mutex_lock(&workers->lock);
    while (*counter < count)
        g_cond_wait(&workers->changed, &workers->lock);
    g_mutex_unlock(&workers->lock);
}

static void raise_count(Workers *workers, atomic_ulong *counter)
{
    g_mutex_lock(&workers->lock);
    ++*counter;
    g_cond_broadcast(&workers->changed);
    g_mutex_unlock(&workers->lock);
}

/* Optimizers' states decay into subnormal numbers, on which x86 processors are many times slower. */
static void run_task(Workers *workers, size_t index)
{
#ifdef __x86_64__
    const unsigned flush_to_zero = 0x8040;
    unsigned control = __builtin_ia32_stmxcsr();
    __builtin_ia32_ldmxcsr(control | flush_to_zero);
#endif
    workers->task(workers->context, index);
#ifdef __x86_64__
    __builtin_ia32_ldmxcsr(control);
#endif
}

static void *work(void *data)
{
    Worker *worker = data;
    Workers *workers = worker->workers;
    for (unsigned long round = 1;; round++) {
        await_count(workers, &workers->started, round);
        if (!workers->task)
            return NULL;
        run_task(workers, worker->index);
        raise_count(workers, &workers->finished);
    }
}

Workers *workers_new(size_t count, GError **error)
{
    Workers *workers = g_new0(Workers, 1);
    workers->items = g_new0(Worker, count);
    g_mutex_init(&workers->lock);
    g_cond_init(&workers->changed);
    for (workers->count = 1; workers->count < count; workers->count++) {
        Worker *worker = &workers->items[workers->count];
        *worker = (Worker){workers, workers->count, NULL};
        worker->thread = g_thread_try_new("trainer", work, worker, error);
        if (!worker->thread) {
            workers_free(workers);
            return NULL;
        }
    }
    return workers;
}

void workers_free(Workers *workers)
{
    if (!workers)
        return;
    workers->task = NULL;
    raise_count(workers, &workers->started);
    for (size_t index = 1; index < workers->count; index++)
        g_thread_join(workers->items[index].thread);
    g_mutex_clear(&workers->lock);
    g_cond_clear(&workers->changed);
    g_free(workers->items);
    g_free(workers);
}

void workers_run(Workers *workers, WorkerTask *task, void *context)
{
    workers->task = task;
    workers->context = context;
    raise_count(workers, &workers->started);
    run_task(workers, 0);
    await_count(workers, &workers->finished, workers->started * (workers->count - 1));
}
