#include "queue/queue.h"

#include <inttypes.h>

#include "queue/explanation.h"
#include "queue/places.h"
#include "queue/waiting_line.h"

typedef struct Entry {
    Ticket ticket; /* first, so that a ticket is its entry */
    Place *place;  /* NULL while it waits */
    GList link;    /* among its pool's holders */
} Entry;

struct Queue {
    GPtrArray *pools;
    GHashTable *entries; /* by id */
    WaitingLine *line;
};

static bool could_ever_start(const void *queue, Need need)
{
    return pools_find_suitable(((const Queue *)queue)->pools, need) != NULL;
}

Queue *queue_new(void)
{
    Queue *queue = g_new(Queue, 1);
    *queue = (Queue){
        .pools = pools_new(),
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

void queue_set_pool(Queue *queue, const char *pool, Resources capacity, const char *const *gpu_models)
{
    pools_resize(queue->pools, pool, capacity, gpu_models);
    waiting_line_refilter(queue->line);
}

bool queue_pool_is_idle(const Queue *queue, const char *name)
{
    const Pool *pool = pools_find(queue->pools, name);
    return !pool || pool->holders.length == 0;
}

Resources queue_pool_used(const Queue *queue, const char *name)
{
    const Pool *pool = pools_find(queue->pools, name);
    return pool ? pool->used : (Resources){0};
}

bool queue_is_empty(const Queue *queue)
{
    return g_hash_table_size(queue->entries) == 0;
}

Resources queue_capacity(const Queue *queue)
{
    Resources total = {0};
    for (size_t index = 0; index < queue->pools->len; index++)
        total = resources_plus(total, ((const Pool *)queue->pools->pdata[index])->capacity);
    return total;
}

Resources queue_used(const Queue *queue)
{
    Resources total = {0};
    for (size_t index = 0; index < queue->pools->len; index++)
        total = resources_plus(total, ((const Pool *)queue->pools->pdata[index])->used);
    return total;
}

static void hold(Entry *entry, Place *place)
{
    entry->place = place;
    place_take(place, entry->ticket.need.amount);
    g_queue_push_tail_link(&place->pool->holders, &entry->link);
}

void queue_put(Queue *queue, int64_t id, int64_t priority, Need need, bool is_placed)
{
    queue_remove(queue, id);
    need.pool = g_intern_string(need.pool);
    need.gpu_model = g_intern_string(need.gpu_model);
    Entry *entry = g_new(Entry, 1);
    *entry = (Entry){.ticket = {.rank = {priority, id}, .need = need}, .link.data = entry};
    g_hash_table_insert(queue->entries, &entry->ticket.rank.id, entry);
    if (is_placed)
        hold(entry, pools_ensure_place(queue->pools, need.pool, need.gpu_model));
    else
        waiting_line_add(queue->line, &entry->ticket);
}

void queue_remove(Queue *queue, int64_t id)
{
    Entry *entry = g_hash_table_lookup(queue->entries, &id);
    if (!entry)
        return;
    if (entry->place) {
        place_give_back(entry->place, entry->ticket.need.amount);
        g_queue_unlink(&entry->place->pool->holders, &entry->link);
    } else {
        waiting_line_remove(queue->line, &entry->ticket);
    }
    g_hash_table_remove(queue->entries, &id);
}

/* Every pass picks the same place: a reservation that moved about might never come due. */
static Reservation reserve(const Queue *queue, const Ticket *ticket)
{
    const Place *place = pools_find_suitable(queue->pools, ticket->need);
    Reservation reservation = {place, resources_minus(place_capacity(place), ticket->need.amount)};
    for (const GList *link = place->pool->holders.head; link; link = link->next) {
        const Entry *holder = link->data;
        if (rank_compare(holder->ticket.rank, ticket->rank) > 0)
            reservation_deduct(&reservation, holder->place, holder->ticket.need.amount);
    }
    return reservation;
}

void queue_schedule(Queue *queue, QueueStartCallback start, void *data)
{
    Reservation reservation = {0};
    Ticket *ticket = waiting_line_next(queue->line, NULL);
    for (; ticket; ticket = waiting_line_next(queue->line, &ticket->rank)) {
        if (!pools_find_room(queue->pools, (Need){.amount = waiting_line_least_need(queue->line)},
                             &reservation))
            return;
        Place *place = pools_find_room(queue->pools, ticket->need, &reservation);
        if (place) {
            reservation_deduct(&reservation, place, ticket->need.amount);
            waiting_line_remove(queue->line, ticket);
            hold((Entry *)ticket, place);
            start(data, ticket->rank.id, place->pool->name, place->gpu_model);
        } else if (!reservation.place) {
            reservation = reserve(queue, ticket);
        }
    }
}

char *queue_explain_misfit(const Queue *queue, Need need)
{
    return could_ever_start(queue, need) ? NULL : explain_misfit(queue->pools, need);
}

char *queue_explain_wait(const Queue *queue, int64_t id)
{
    const Entry *entry = g_hash_table_lookup(queue->entries, &id);
    if (!entry || entry->place)
        return NULL;
    Need need = entry->ticket.need;
    const Place *place = pools_find_suitable(queue->pools, need);
    if (!place)
        return explain_misfit(queue->pools, need);
    if (!pools_find_room(queue->pools, need, &(Reservation){0}))
        return explain_shortage(place, need);
    const Ticket *first = waiting_line_next(queue->line, NULL);
    if (first == &entry->ticket)
        return g_strdup("next to start");
    return g_strdup_printf("waiting behind job %" PRId64 ", which needs the resources that are free",
                           first->rank.id);
}
