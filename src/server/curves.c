#include "server/curves.h"

#include <inttypes.h>

#include "server/curves_feed.h"

enum {
    CACHE_SIZE_LIMIT = 64 * 1024 * 1024,
    CACHE_JOB_LIMIT = 4096,
    GLANCE_PATIENCE = 300 * 1000, /* microseconds */
};

struct CurvesCache {
    Lifetime *lifetime; /* of all runs */
    GHashTable *entries;
    /* Those that are not being read, the least recently used first. Ended jobs make room before the others,
     * which are likely to be asked about again. */
    GQueue idle_ended;
    GQueue idle_unfinished;
    size_t idle_size;
};

typedef struct Entry {
    CurvesCache *cache;
    char *key;
    CurvesFeed *feed;
    bool has_ended;
    int64_t runs; /* that have begun */
    GQueue questions;

    GQueue *idle_queue; /* NULL during a run */
    GList idle_link;
    size_t idle_size;
} Entry;

typedef struct Question {
    GList link;
    GQueue *queue;
    LifetimeHook *hook;
    int64_t run;      /* the first to begin after it was asked */
    int64_t deadline; /* monotonic */
    CurvesCallback done;
    void *data;
} Question;

static void begin_run(Entry *entry);

static void question_free(void *data)
{
    Question *question = data;
    g_queue_unlink(question->queue, &question->link);
    g_free(question);
}

static void entry_free(void *data)
{
    Entry *entry = data;
    while (entry->questions.head) {
        Question *question = entry->questions.head->data;
        lifetime_forget(question->hook);
        question_free(question);
    }
    curves_feed_free(entry->feed);
    g_free(entry->key);
    g_free(entry);
}

static void cache_free(void *data)
{
    Server *server = data;
    g_autofree CurvesCache *cache = g_steal_pointer(&server->curves);
    lifetime_end(cache->lifetime);
    g_hash_table_unref(cache->entries);
}

static CurvesCache *find_cache(Server *server)
{
    if (!server->curves) {
        server->curves = g_new0(CurvesCache, 1);
        server->curves->lifetime = lifetime_new();
        server->curves->entries = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, entry_free);
        lifetime_on_end(server->lifetime, cache_free, server);
    }
    return server->curves;
}

static void stop_idling(Entry *entry)
{
    g_queue_unlink(g_steal_pointer(&entry->idle_queue), &entry->idle_link);
    entry->cache->idle_size -= entry->idle_size;
}

static bool is_overfull(const CurvesCache *cache)
{
    return cache->idle_size > CACHE_SIZE_LIMIT ||
           cache->idle_ended.length + cache->idle_unfinished.length > CACHE_JOB_LIMIT;
}

/* Room is made among the others, so the job that was read last always stays. */
static void begin_idling(Entry *entry)
{
    CurvesCache *cache = entry->cache;
    entry->idle_size = curves_size(curves_feed_curves(entry->feed));
    cache->idle_size += entry->idle_size;
    while (is_overfull(cache) && (cache->idle_ended.head || cache->idle_unfinished.head)) {
        Entry *oldest = (cache->idle_ended.head ? cache->idle_ended.head : cache->idle_unfinished.head)->data;
        stop_idling(oldest);
        g_hash_table_remove(cache->entries, oldest->key);
    }
    entry->idle_queue = entry->has_ended ? &cache->idle_ended : &cache->idle_unfinished;
    g_queue_push_tail_link(entry->idle_queue, &entry->idle_link);
}

/* Answers those that waited for a run up to `run`, or whose deadline is before `time`. A callback may ask
 * again, or withdraw other questions. */
static void answer(Entry *entry, int64_t run, int64_t time, const Curves *curves, const GError *error)
{
    GQueue due = G_QUEUE_INIT;
    for (GList *link = entry->questions.head, *next = NULL; link; link = next) {
        Question *question = link->data;
        next = link->next;
        if (question->run > run && question->deadline >= time)
            continue;
        g_queue_unlink(&entry->questions, link);
        g_queue_push_tail_link(&due, link);
        question->queue = &due;
    }
    while (!g_queue_is_empty(&due)) {
        g_autofree Question *question = g_queue_pop_head_link(&due)->data;
        lifetime_forget(question->hook);
        question->done(question->data, curves, error);
    }
}

static void answer_impatient(void *data)
{
    Entry *entry = data;
    g_autoptr(GError) behind = NULL;
    error_set(&behind, ERROR_BUSY, "the job's log is still being read");
    answer(entry, 0, g_get_monotonic_time(), curves_feed_curves(entry->feed), behind);
}

static void finish_run(void *data, const GError *error)
{
    Entry *entry = data;
    answer(entry, entry->runs, 0, error ? NULL : curves_feed_curves(entry->feed), error);
    if (g_queue_is_empty(&entry->questions))
        begin_idling(entry);
    else
        begin_run(entry);
}

static void begin_run(Entry *entry)
{
    entry->runs++;
    curves_feed_run(entry->feed, entry->cache->lifetime, &(FeedHandlers){answer_impatient, finish_run},
                    entry);
}

static void ask(Server *server, const Job *job, Lifetime *lifetime, Question wish)
{
    CurvesCache *cache = find_cache(server);
    /* After a failed commit an id is given again. */
    g_autofree char *key = g_strdup_printf("%" PRId64 " %" PRId64, job->id, job->submitted_at);
    Entry *entry = g_hash_table_lookup(cache->entries, key);
    bool is_running = entry && !entry->idle_queue;
    if (!entry) {
        entry = g_new(Entry, 1);
        *entry = (Entry){.cache = cache,
                         .key = g_steal_pointer(&key),
                         .feed = curves_feed_new(server, job),
                         .idle_link.data = entry};
        g_hash_table_insert(cache->entries, entry->key, entry);
    } else if (!is_running) {
        stop_idling(entry);
    }
    entry->has_ended |= job_state_is_final(job->state);
    curves_feed_update(entry->feed, job);

    Question *question = g_memdup2(&wish, sizeof wish);
    question->link.data = question;
    question->queue = &entry->questions;
    question->hook = lifetime_on_end(lifetime, question_free, question);
    question->run = entry->runs + 1;
    g_queue_push_tail_link(&entry->questions, &question->link);
    if (!is_running)
        begin_run(entry);
}

void curves_read(Server *server, const Job *job, Lifetime *lifetime, CurvesCallback done, void *data)
{
    ask(server, job, lifetime, (Question){.deadline = INT64_MAX, .done = done, .data = data});
}

void curves_glance(Server *server, const Job *job, Lifetime *lifetime, CurvesCallback done, void *data)
{
    ask(server, job, lifetime,
        (Question){.deadline = g_get_monotonic_time() + GLANCE_PATIENCE, .done = done, .data = data});
}
