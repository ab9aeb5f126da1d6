/* Tells when a job will start by running a copy of its queue ahead in time. */
#include "queue/state.h"

/* These keep a forecast to some tens of milliseconds. */
enum {
    RIVAL_LIMIT = 5000,
    STEP_LIMIT = 200 * 1000,
};

typedef struct Forecast {
    Queue *queue;
    GHashTable *shares; /* each to its copy, like the next */
    GHashTable *quotas;
    int64_t id;
    bool has_started;
} Forecast;

static void *copy_of(GHashTable *copies, void *original, size_t size)
{
    if (original && !g_hash_table_contains(copies, original))
        g_hash_table_insert(copies, original, g_memdup2(original, size));
    return g_hash_table_lookup(copies, original);
}

static void copy_again(void *original, void *copy, void *size)
{
    memcpy(copy, original, GPOINTER_TO_SIZE(size));
}

static void copy_entry(const Forecast *forecast, const Entry *entry)
{
    Entry model = *entry;
    Terms *terms = &model.ticket.terms;
    terms->share = copy_of(forecast->shares, terms->share, sizeof(FairShare));
    for (QuotaScope scope = 0; scope < QUOTA_SCOPE_COUNT; scope++)
        terms->quotas[scope] = copy_of(forecast->quotas, terms->quotas[scope], sizeof(Quota));
    queue_insert(forecast->queue, &model,
                 g_memdup2(entry->spots, need_task_count(entry->ticket.need) * sizeof(Spot)));
}

static bool may_go_before(const Ticket *ticket, const void *subject)
{
    const Ticket *other = subject;
    if (ticket->terms.priority != other->terms.priority)
        return ticket->terms.priority > other->terms.priority;
    return ticket->seniority || ticket->terms.share != other->terms.share ||
           ticket->terms.id <= other->terms.id;
}

/* The holders, the job itself, and those that may go before it. NULL if they are too many. */
static GPtrArray *list_relevant(const Queue *queue, const Entry *subject)
{
    GPtrArray *entries = waiting_line_list(queue->line, may_go_before, &subject->ticket, RIVAL_LIMIT);
    if (entries)
        g_ptr_array_extend(entries, queue->holders.by_end, NULL, NULL);
    return entries;
}

static void copy_queue(const Forecast *forecast, const Queue *queue, const GPtrArray *entries)
{
    for (const Pool *pool = queue->pools.list; pool < queue->pools.list + queue->pools.count; pool++)
        queue_set_pool(forecast->queue, pool->name, pool->capacity, (const PoolDevice *)pool->devices->data);
    for (const GList *item = queue_drained(queue); item; item = item->next)
        queue_drain(forecast->queue, item->data, true);
    forecast->queue->last_seniority = queue->last_seniority;
    for (guint index = 0; index < entries->len; index++)
        copy_entry(forecast, entries->pdata[index]);
    /* They had been charged for the holders already. */
    g_hash_table_foreach(forecast->shares, copy_again, GSIZE_TO_POINTER(sizeof(FairShare)));
    g_hash_table_foreach(forecast->quotas, copy_again, GSIZE_TO_POINTER(sizeof(Quota)));
}

static int64_t find_next_end(const Queue *queue)
{
    const GPtrArray *holders = queue->holders.by_end;
    return holders->len > 0 ? entry_end(holders->pdata[0]) : NEVER;
}

static void end_jobs(Queue *queue, int64_t now)
{
    while (find_next_end(queue) <= now) {
        const Terms *terms = &((const Entry *)queue->holders.by_end->pdata[0])->ticket.terms;
        if (terms->share)
            share_add_past(terms->share, terms->amount, terms->since, now);
        queue_remove(queue, terms->id);
    }
}

static void note_start(void *data, int64_t id, const Seat *seats G_GNUC_UNUSED, size_t count G_GNUC_UNUSED)
{
    Forecast *forecast = data;
    forecast->has_started |= id == forecast->id;
}

static void ignore_preemption(void *data G_GNUC_UNUSED, int64_t id G_GNUC_UNUSED)
{
}

static int64_t run_ahead(Forecast *forecast, int64_t now)
{
    Queue *queue = forecast->queue;
    for (; queue->steps < STEP_LIMIT;
         queue->steps += (int64_t)(queue->holders.by_end->len + queue->pools.count)) {
        queue_schedule(queue, now, &(QueueListener){note_start, ignore_preemption, forecast});
        if (forecast->has_started)
            return now;
        now = MAX(now, find_next_end(queue));
        if (now == NEVER)
            break;
        end_jobs(queue, now);
    }
    return 0;
}

int64_t queue_forecast(const Queue *queue, int64_t id, int64_t now)
{
    const Entry *subject = g_hash_table_lookup(queue->entries, &id);
    if (!subject || subject->spots || find_next_end(queue) == NEVER ||
        !queue_could_start(queue, &subject->ticket))
        return 0;
    g_autoptr(GPtrArray) entries = list_relevant(queue, subject);
    if (!entries)
        return 0;
    g_autoptr(GHashTable) shares = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    g_autoptr(GHashTable) quotas = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    g_autoptr(Queue) copy = queue_new();
    Forecast forecast = {copy, shares, quotas, .id = id};
    copy_queue(&forecast, queue, entries);
    return run_ahead(&forecast, now);
}
