#include "runner/datasets/parallel.h"

#include <errno.h>
#include <pthread.h>
#include <stdlib.h>

#include "runner/system/files.h"
#include "runner/system/loop.h"
#include "wire/dataset.h"

enum {
    THREAD_COUNT = 16,
    TICK_INTERVAL = 250 * MILLISECOND,
};

typedef struct Crew {
    size_t count;
    ParallelWork *work;
    void *context;
    atomic_size_t next;
    atomic_bool has_failed;
    Failure *failure;
} Crew;

static void *work_on(void *context)
{
    Crew *crew = context;
    AUTO_FREE uint8_t *block = checked_realloc(NULL, DATASET_BLOCK);
    Failure failure;
    for (size_t index; !crew->has_failed && (index = crew->next++) < crew->count;) {
        if (!crew->work(crew->context, index, block, &failure) && !atomic_exchange(&crew->has_failed, true))
            *crew->failure = failure;
    }
    return NULL;
}

static void await_thread(pthread_t thread, Meter *meter)
{
    for (;;) {
        int64_t next_tick = wall_time() + TICK_INTERVAL;
        struct timespec deadline = {next_tick / SECOND, next_tick % SECOND * 1000};
        if (pthread_timedjoin_np(thread, NULL, &deadline) != ETIMEDOUT)
            return;
        meter_tick(meter);
    }
}

bool parallel_run(size_t count, ParallelWork *work, void *context, Meter *meter, Failure *failure)
{
    Crew crew = {count, work, context, .failure = failure};
    pthread_t threads[THREAD_COUNT];
    size_t started = 0;
    while (started < THREAD_COUNT && started < count &&
           pthread_create(&threads[started], NULL, work_on, &crew) == 0)
        started++;
    /* A limit on threads only makes it slower. */
    if (started == 0)
        (void)work_on(&crew);
    while (started > 0)
        await_thread(threads[--started], meter);
    return !crew.has_failed;
}
