#include "server/watches.h"

struct Watches {
    GHashTable *by_job; /* of GQueue of Watch, never empty */
};

typedef struct Watch {
    GList link;
    Watches *watches;
    int64_t id;
    LifetimeHook *hook;
    JobWatcher watcher;
    void *data;
} Watch;

Watches *watches_new(void)
{
    Watches *watches = g_new(Watches, 1);
    watches->by_job = g_hash_table_new_full(g_int64_hash, g_int64_equal, g_free, g_free);
    return watches;
}

void watches_free(Watches *watches)
{
    g_hash_table_unref(watches->by_job);
    g_free(watches);
}

static void remove_watch(void *data)
{
    g_autofree Watch *watch = data;
    GQueue *queue = g_hash_table_lookup(watch->watches->by_job, &watch->id);
    g_queue_unlink(queue, &watch->link);
    if (g_queue_is_empty(queue))
        g_hash_table_remove(watch->watches->by_job, &watch->id);
}

void watches_add(Watches *watches, int64_t id, Lifetime *lifetime, JobWatcher watcher, void *data)
{
    GQueue *queue = g_hash_table_lookup(watches->by_job, &id);
    if (!queue) {
        queue = g_new0(GQueue, 1);
        g_hash_table_insert(watches->by_job, g_memdup2(&id, sizeof id), queue);
    }
    Watch *watch = g_new(Watch, 1);
    *watch =
        (Watch){{.data = watch}, watches, id, lifetime_on_end(lifetime, remove_watch, watch), watcher, data};
    g_queue_push_tail_link(queue, &watch->link);
}

bool watches_exist(const Watches *watches, int64_t id)
{
    return g_hash_table_contains(watches->by_job, &id);
}

void watches_notify(Watches *watches, int64_t id, json_t *deletion)
{
    /* A watcher may add or cancel watches, so the queue is looked up afresh, and only so many times. */
    GQueue *queue = g_hash_table_lookup(watches->by_job, &id);
    for (guint left = queue ? queue->length : 0; queue && left > 0; left--) {
        Watch watch = *(Watch *)g_queue_peek_head(queue);
        lifetime_forget(watch.hook);
        remove_watch(g_queue_peek_head(queue));
        watch.watcher(watch.data, deletion);
        queue = g_hash_table_lookup(watches->by_job, &id);
    }
}
