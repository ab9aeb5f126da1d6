#include "data/loader.h"

enum {
    READY_BATCHES = 2,
    /* Samples that are read each time that Python's lock is taken. */
    READ_AT_ONCE = 64,
    POLL_MICROSECONDS = 100 * 1000,
};

/* One pass. Its pool is the samples from `drawn` on; those before have gone into batches. */
typedef struct Sweep {
    int64_t pass;
    Reading *reading; /* NULL if it runs from the cache */
    GError *error;    /* of the reading */
    GPtrArray *samples;
    size_t drawn;
    Random random;
} Sweep;

struct Loader {
    Provider *provider;
    LoaderPlan plan;
    GThread *thread;
    GPtrArray *cache; /* owns every sample, in the order in which they were read; NULL without caching */

    GMutex lock;
    GCond changed;
    int64_t end_pass;
    GQueue ready; /* of Batch, with NULL after each pass */
    GError *error;
    int is_cancelled;
    bool has_stopped;
};

static Sweep *sweep_new(Loader *loader, int64_t pass)
{
    LoaderPlan plan = loader->plan;
    Sweep *sweep = g_new0(Sweep, 1);
    sweep->pass = pass;
    sweep->random = random_for(plan.seed, RANDOM_DRAWING, pass);
    if (loader->cache && pass > plan.first_pass) {
        sweep->samples = g_ptr_array_sized_new(loader->cache->len);
        g_ptr_array_extend(sweep->samples, loader->cache, NULL, NULL);
        return sweep;
    }
    /* A cache is in the same order whichever pass fills it. */
    sweep->reading =
        reading_new(loader->provider, random_for(plan.seed, RANDOM_READING, loader->cache ? 0 : pass));
    sweep->samples = g_ptr_array_new_with_free_func(loader->cache ? NULL : g_free);
    return sweep;
}

static void sweep_free(Sweep *sweep)
{
    if (!sweep)
        return;
    reading_free(sweep->reading);
    g_clear_error(&sweep->error);
    g_ptr_array_unref(sweep->samples);
    g_free(sweep);
}
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Sweep, sweep_free)

static bool can_read(const Sweep *sweep)
{
    return sweep->reading && !sweep->error && !reading_has_ended(sweep->reading);
}

static int64_t pooled(const Sweep *sweep)
{
    return (int64_t)(sweep->samples->len - sweep->drawn);
}

static void fill_pool(Loader *loader, Sweep *sweep, int64_t wanted)
{
    while (can_read(sweep) && pooled(sweep) < wanted && !g_atomic_int_get(&loader->is_cancelled)) {
        size_t first = sweep->samples->len;
        reading_read(sweep->reading, MIN(READ_AT_ONCE, wanted - pooled(sweep)), sweep->samples,
                     &sweep->error);
        for (size_t index = first; loader->cache && index < sweep->samples->len; index++)
            g_ptr_array_add(loader->cache, sweep->samples->pdata[index]);
    }
}

/* How many samples each one is drawn from. */
static int64_t pool_size(const Loader *loader, const Sweep *sweep)
{
    const ProviderOptions *options = provider_options(loader->provider);
    if (!options->shuffles)
        return 1;
    if (loader->cache && sweep->pass > 0)
        return INT64_MAX;
    return MAX(MIN(options->min_pool_size, options->pool_size), loader->plan.batch_size);
}

/* Moves the samples of the next batch to just before `drawn`, and returns their count. */
static size_t draw(Loader *loader, Sweep *sweep)
{
    int64_t limit = pool_size(loader, sweep);
    int64_t room = loader->plan.batch_size;
    size_t count = 0;
    for (; room > 0; count++) {
        if (pooled(sweep) < limit)
            fill_pool(loader, sweep, MIN(limit, INT64_MAX - room) + room - 1);
        if (pooled(sweep) == 0)
            break;
        void **pool = sweep->samples->pdata + sweep->drawn;
        uint32_t choice = random_below(&sweep->random, MIN(limit, pooled(sweep)));
        Sample *sample = pool[choice];
        if (sample->weight > room && count > 0 && !provider_options(loader->provider)->may_overshoot)
            break;
        pool[choice] = pool[0];
        pool[0] = sample;
        sweep->drawn++;
        room -= sample->weight;
    }
    return count;
}

static void forget_drawn(Loader *loader, Sweep *sweep, size_t count)
{
    for (size_t index = sweep->drawn - count; !loader->cache && index < sweep->drawn; index++)
        g_clear_pointer(&sweep->samples->pdata[index], g_free);
    if ((int64_t)sweep->drawn > pooled(sweep)) {
        g_ptr_array_remove_range(sweep->samples, 0, sweep->drawn);
        sweep->drawn = 0;
    }
}

/* Takes the batch. Returns false if nobody wants it. */
static bool deliver(Loader *loader, Batch *batch)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&loader->lock);
    g_queue_push_tail(&loader->ready, batch);
    g_cond_broadcast(&loader->changed);
    while (loader->ready.length >= READY_BATCHES && !loader->is_cancelled)
        g_cond_wait(&loader->changed, &loader->lock);
    return !loader->is_cancelled;
}

static bool is_requested(Loader *loader, int64_t pass, bool waits)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&loader->lock);
    while (waits && pass >= loader->end_pass && !loader->is_cancelled)
        g_cond_wait(&loader->changed, &loader->lock);
    return pass < loader->end_pass && !loader->is_cancelled;
}

/* While a pool that holds the rest of a pass drains, the next pass's fills in its place. Otherwise training
 * would stand still between passes. An error there waits for its own pass. */
static void read_ahead(Loader *loader, const Sweep *sweep, Sweep **next, size_t count)
{
    if (loader->cache || can_read(sweep) || !is_requested(loader, sweep->pass + 1, false))
        return;
    if (!*next)
        *next = sweep_new(loader, sweep->pass + 1);
    fill_pool(loader, *next, MIN(pooled(*next) + (int64_t)count, pool_size(loader, *next)));
}

static bool run_sweep(Loader *loader, Sweep *sweep, Sweep **next, GError **error)
{
    for (;;) {
        size_t count = draw(loader, sweep);
        if (sweep->error) {
            g_propagate_error(error, g_steal_pointer(&sweep->error));
            return false;
        }
        if (count == 0)
            return deliver(loader, NULL);
        const Sample *const *samples = (const Sample *const *)sweep->samples->pdata + sweep->drawn - count;
        Batch *batch = batch_assemble(provider_types(loader->provider), samples, count, error);
        forget_drawn(loader, sweep, count);
        if (!batch || !deliver(loader, batch))
            return false;
        read_ahead(loader, sweep, next, count);
    }
}

static void run_sweeps(Loader *loader, GError **error)
{
    g_autoptr(Sweep) next = NULL;
    for (int64_t pass = loader->plan.first_pass; is_requested(loader, pass, true); pass++) {
        g_autoptr(Sweep) sweep = next ? g_steal_pointer(&next) : sweep_new(loader, pass);
        if (!run_sweep(loader, sweep, &next, error))
            return;
    }
}

static void *load(void *data)
{
    Loader *loader = data;
    GError *error = NULL;
    void *thread_state = provider_thread_enter();
    run_sweeps(loader, &error);
    provider_thread_leave(thread_state);
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&loader->lock);
    loader->error = error;
    loader->has_stopped = true;
    g_cond_broadcast(&loader->changed);
    return NULL;
}

Loader *loader_new(Provider *provider, LoaderPlan plan)
{
    Loader *loader = g_new0(Loader, 1);
    loader->provider = provider;
    loader->plan = plan;
    loader->end_pass = plan.first_pass;
    loader->cache = provider_options(provider)->caches ? g_ptr_array_new_with_free_func(g_free) : NULL;
    g_mutex_init(&loader->lock);
    g_cond_init(&loader->changed);
    loader->thread = g_thread_new("loader", load, loader);
    return loader;
}

static bool cancel(Loader *loader)
{
    int64_t deadline = g_get_monotonic_time() + G_USEC_PER_SEC;
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&loader->lock);
    g_atomic_int_set(&loader->is_cancelled, true);
    g_cond_broadcast(&loader->changed);
    while (!loader->has_stopped && g_cond_wait_until(&loader->changed, &loader->lock, deadline))
        continue;
    return loader->has_stopped;
}

void loader_free(Loader *loader)
{
    if (!loader || !cancel(loader))
        return;
    g_thread_join(loader->thread);
    g_queue_clear_full(&loader->ready, (GDestroyNotify)batch_free);
    g_clear_pointer(&loader->cache, g_ptr_array_unref);
    g_clear_error(&loader->error);
    g_mutex_clear(&loader->lock);
    g_cond_clear(&loader->changed);
    provider_free(loader->provider);
    g_free(loader);
}

void loader_request(Loader *loader, int64_t passes)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&loader->lock);
    loader->end_pass += passes;
    g_cond_broadcast(&loader->changed);
}

bool loader_next(Loader *loader, Batch **ret_batch, GError **error)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&loader->lock);
    while (loader->ready.length == 0 && !loader->has_stopped && !loader->plan.is_interrupted())
        g_cond_wait_until(&loader->changed, &loader->lock, g_get_monotonic_time() + POLL_MICROSECONDS);
    if (loader->ready.length == 0 && loader->error) {
        g_propagate_error(error, g_error_copy(loader->error));
        return false;
    }
    *ret_batch = g_queue_pop_head(&loader->ready);
    g_cond_broadcast(&loader->changed);
    return true;
}
