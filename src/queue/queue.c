#include "queue/queue.h"

#include <inttypes.h>

#include "base/units.h"
#include "queue/waiting_line.h"

typedef struct Pool {
    char *name;
    Resources capacity;
    Resources used;
    GQueue holders; /* of Entry */
} Pool;

typedef struct Entry {
    Ticket ticket; /* first, so that a ticket is its entry */
    Pool *pool;    /* NULL while it waits */
    GList link;    /* among the pool's holders */
} Entry;

struct Queue {
    GPtrArray *pools;
    GHashTable *entries; /* by id */
    WaitingLine *line;
};

/* The claim, during one pass, of the first job that does not fit. */
typedef struct Reservation {
    const Pool *pool;
    Resources spare; /* what jobs ranked behind it may still take there */
} Reservation;

static Resources plus(Resources left, Resources right)
{
    return (Resources){left.millicores + right.millicores, left.memory + right.memory};
}

static Resources minus(Resources left, Resources right)
{
    return (Resources){left.millicores - right.millicores, left.memory - right.memory};
}

/* Less than nothing is left in an overcommitted pool, which still suits a job that needs none of it. */
static Resources at_least_none(Resources amount)
{
    return (Resources){MAX(amount.millicores, 0), MAX(amount.memory, 0)};
}

static bool fits(Resources need, Resources room)
{
    room = at_least_none(room);
    return need.millicores <= room.millicores && need.memory <= room.memory;
}

/* A pool with no capacity at all only accounts for the jobs that are there. */
static bool could_hold(const Pool *pool, Resources need)
{
    return !fits(pool->capacity, (Resources){0}) && fits(need, pool->capacity);
}

static Pool *first_pool_that_could_hold(const Queue *queue, Resources need)
{
    for (size_t index = 0; index < queue->pools->len; index++) {
        if (could_hold(queue->pools->pdata[index], need))
            return queue->pools->pdata[index];
    }
    return NULL;
}

static bool could_ever_start(const void *queue, Resources need)
{
    return first_pool_that_could_hold(queue, need) != NULL;
}

static Pool *first_pool_with_room(const Queue *queue, Resources need, const Reservation *reservation)
{
    for (size_t index = 0; index < queue->pools->len; index++) {
        Pool *pool = queue->pools->pdata[index];
        if (could_hold(pool, need) && fits(need, minus(pool->capacity, pool->used)) &&
            (pool != reservation->pool || fits(need, reservation->spare)))
            return pool;
    }
    return NULL;
}

static void pool_free(void *data)
{
    Pool *pool = data;
    g_free(pool->name);
    g_free(pool);
}

Queue *queue_new(void)
{
    Queue *queue = g_new(Queue, 1);
    *queue = (Queue){
        .pools = g_ptr_array_new_with_free_func(pool_free),
        .entries = g_hash_table_new_full(g_int64_hash, g_int64_equal, NULL, g_free),
        .line = waiting_line_new(could_ever_start, queue),
    };
    return queue;
}

void queue_free(Queue *queue)
{
    if (!queue)
        return;
    waiting_line_free(queue->line);
    g_hash_table_unref(queue->entries);
    g_ptr_array_unref(queue->pools);
    g_free(queue);
}

static Pool *ensure_pool(Queue *queue, const char *name)
{
    for (size_t index = 0; index < queue->pools->len; index++) {
        Pool *pool = queue->pools->pdata[index];
        if (g_str_equal(pool->name, name))
            return pool;
    }
    Pool *pool = g_new0(Pool, 1);
    pool->name = g_strdup(name);
    g_ptr_array_add(queue->pools, pool);
    return pool;
}

void queue_set_pool(Queue *queue, const char *pool, Resources capacity)
{
    ensure_pool(queue, pool)->capacity = capacity;
    waiting_line_refilter(queue->line);
}

bool queue_pool_is_idle(const Queue *queue, const char *pool)
{
    for (size_t index = 0; index < queue->pools->len; index++) {
        const Pool *candidate = queue->pools->pdata[index];
        if (g_str_equal(candidate->name, pool))
            return candidate->holders.length == 0;
    }
    return true;
}

bool queue_is_empty(const Queue *queue)
{
    return g_hash_table_size(queue->entries) == 0;
}

Resources queue_capacity(const Queue *queue)
{
    Resources total = {0};
    for (size_t index = 0; index < queue->pools->len; index++)
        total = plus(total, ((const Pool *)queue->pools->pdata[index])->capacity);
    return total;
}

Resources queue_used(const Queue *queue)
{
    Resources total = {0};
    for (size_t index = 0; index < queue->pools->len; index++)
        total = plus(total, ((const Pool *)queue->pools->pdata[index])->used);
    return total;
}

static void hold(Entry *entry, Pool *pool)
{
    entry->pool = pool;
    pool->used = plus(pool->used, entry->ticket.need);
    g_queue_push_tail_link(&pool->holders, &entry->link);
}

void queue_put(Queue *queue, int64_t id, int64_t priority, Resources need, const char *pool)
{
    queue_remove(queue, id);
    Entry *entry = g_new(Entry, 1);
    *entry = (Entry){.ticket = {.rank = {priority, id}, .need = need}, .link.data = entry};
    g_hash_table_insert(queue->entries, &entry->ticket.rank.id, entry);
    if (pool)
        hold(entry, ensure_pool(queue, pool));
    else
        waiting_line_add(queue->line, &entry->ticket);
}

void queue_remove(Queue *queue, int64_t id)
{
    Entry *entry = g_hash_table_lookup(queue->entries, &id);
    if (!entry)
        return;
    if (entry->pool) {
        entry->pool->used = minus(entry->pool->used, entry->ticket.need);
        g_queue_unlink(&entry->pool->holders, &entry->link);
    } else {
        waiting_line_remove(queue->line, &entry->ticket);
    }
    g_hash_table_remove(queue->entries, &id);
}

/* Every pass picks the same pool: a reservation that moved about might never come due. */
static Reservation reserve(const Queue *queue, const Ticket *ticket)
{
    const Pool *pool = first_pool_that_could_hold(queue, ticket->need);
    Resources spare = minus(pool->capacity, ticket->need);
    for (const GList *link = pool->holders.head; link; link = link->next) {
        const Ticket *holder = link->data;
        if (rank_compare(holder->rank, ticket->rank) > 0)
            spare = minus(spare, holder->need);
    }
    return (Reservation){pool, spare};
}

void queue_schedule(Queue *queue, QueueStartCallback start, void *data)
{
    Reservation reservation = {0};
    Ticket *ticket = waiting_line_next(queue->line, NULL);
    for (; ticket; ticket = waiting_line_next(queue->line, &ticket->rank)) {
        if (!first_pool_with_room(queue, waiting_line_least_need(queue->line), &reservation))
            return;
        Pool *pool = first_pool_with_room(queue, ticket->need, &reservation);
        if (pool) {
            if (pool == reservation.pool)
                reservation.spare = minus(reservation.spare, ticket->need);
            waiting_line_remove(queue->line, ticket);
            hold((Entry *)ticket, pool);
            start(data, ticket->rank.id, pool->name);
        } else if (!reservation.pool) {
            reservation = reserve(queue, ticket);
        }
    }
}

/* "1 CPU", "0.5 CPUs". */
static char *describe_cores(int64_t millicores)
{
    g_autofree char *number = cores_format(millicores);
    return g_strconcat(number, millicores == 1000 ? " CPU" : " CPUs", NULL);
}

static const char *verb_for_cores(int64_t millicores)
{
    return millicores == 1000 ? "is" : "are";
}

char *queue_explain_misfit(const Queue *queue, Resources need)
{
    if (could_ever_start(queue, need))
        return NULL;
    Resources most = {0};
    for (size_t index = 0; index < queue->pools->len; index++) {
        const Pool *pool = queue->pools->pdata[index];
        most.millicores = MAX(most.millicores, pool->capacity.millicores);
        most.memory = MAX(most.memory, pool->capacity.memory);
    }
    if (fits(most, (Resources){0}))
        return g_strdup("needs a machine, and there is none");
    g_autofree char *cores = describe_cores(need.millicores);
    g_autofree char *memory = size_format(need.memory);
    if (need.millicores > most.millicores) {
        g_autofree char *most_cores = cores_format(most.millicores);
        return g_strdup_printf("needs %s, and there %s only %s", cores, verb_for_cores(most.millicores),
                               most_cores);
    }
    if (need.memory > most.memory) {
        g_autofree char *most_memory = size_describe(most.memory);
        return g_strdup_printf("needs %s of memory, and there is only %s", memory, most_memory);
    }
    return g_strdup_printf("needs %s and %s of memory, and no machine has both", cores, memory);
}

static char *explain_shortage(const Pool *pool, Resources need)
{
    Resources room = at_least_none(minus(pool->capacity, pool->used));
    g_autoptr(GString) text = g_string_new(NULL);
    if (need.millicores > room.millicores) {
        g_autofree char *wanted = describe_cores(need.millicores);
        g_autofree char *left = cores_format(room.millicores);
        g_autofree char *all = cores_format(pool->capacity.millicores);
        g_string_printf(text, "%s (%s of %s free)", wanted, left, all);
    }
    if (need.memory > room.memory) {
        g_autofree char *wanted = size_format(need.memory);
        g_autofree char *left = size_describe(room.memory);
        g_autofree char *all = size_describe(pool->capacity.memory);
        g_string_append_printf(text, "%s%s of memory (%s of %s free)", text->len > 0 ? " and " : "", wanted,
                               left, all);
    }
    return g_strconcat("waiting for ", text->str, NULL);
}

char *queue_explain_wait(const Queue *queue, int64_t id)
{
    const Entry *entry = g_hash_table_lookup(queue->entries, &id);
    if (!entry || entry->pool)
        return NULL;
    Resources need = entry->ticket.need;
    const Pool *pool = first_pool_that_could_hold(queue, need);
    if (!pool)
        return queue_explain_misfit(queue, need);
    if (!first_pool_with_room(queue, need, &(Reservation){0}))
        return explain_shortage(pool, need);
    const Ticket *first = waiting_line_next(queue->line, NULL);
    if (first == &entry->ticket)
        return g_strdup("next to start");
    return g_strdup_printf("waiting behind job %" PRId64 ", which needs the resources that are free",
                           first->rank.id);
}
