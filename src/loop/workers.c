#include "loop/workers.h"

enum {
    WORKER_COUNT = 3,
};

typedef struct Errand {
    Lifetime *lifetime;
    WorkFunction work;
    void *task;
    GDestroyNotify release;
    DoneCallback done;
    void *data;
    GError *error;
} Errand;

static void finish_errand(void *data)
{
    g_autofree Errand *errand = data;
    if (!lifetime_is_over(errand->lifetime))
        errand->done(errand->data, errand->error);
    if (errand->release)
        errand->release(errand->task);
    g_clear_error(&errand->error);
    lifetime_unref(errand->lifetime);
}

static void run_errand(void *data, void *unused G_GNUC_UNUSED)
{
    Errand *errand = data;
    (void)errand->work(errand->task, &errand->error);
    loop_post(finish_errand, errand);
}

void workers_run(Lifetime *lifetime, WorkFunction work, void *task, GDestroyNotify release, DoneCallback done,
                 void *data)
{
    /* Exclusive threads wait without a time-out; shared ones would wake an idle server. */
    static GThreadPool *pool;
    if (!pool)
        pool = g_thread_pool_new(run_errand, NULL, WORKER_COUNT, TRUE, NULL);
    Errand *errand = g_new(Errand, 1);
    *errand = (Errand){lifetime_ref(lifetime), work, task, release, done, data, NULL};
    g_thread_pool_push(pool, errand, NULL);
}
