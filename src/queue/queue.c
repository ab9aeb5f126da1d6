#include "queue/queue.h"

#include <inttypes.h>

#include "queue/explanation.h"
#include "queue/packing.h"
#include "queue/waiting_line.h"

typedef struct Entry {
    Ticket ticket; /* first, so that a ticket is its entry */
    Spot *spots;   /* by rank; NULL while it waits */
    GList link;    /* among the holders */
} Entry;

struct Queue {
    Pools pools;
    GHashTable *entries; /* by id */
    GQueue holders;
    WaitingLine *line;
};

static bool could_ever_start(const void *queue, Need need)
{
    const Pools *pools = &((const Queue *)queue)->pools;
    need.barred = NULL;
    return packing_is_possible(pools, pools->whole, need);
}

/* The set changes without notice, so this is asked anew in every pass. */
static bool is_barred(const Queue *queue, Need need)
{
    return need.barred && g_hash_table_size(need.barred) > 0 &&
           !packing_is_possible(&queue->pools, queue->pools.whole, need);
}

static void entry_free(void *data)
{
    Entry *entry = data;
    need_clear(&entry->ticket.need);
    g_free(entry->spots);
    g_free(entry);
}

Queue *queue_new(void)
{
    Queue *queue = g_new(Queue, 1);
    *queue = (Queue){
        .entries = g_hash_table_new_full(g_int64_hash, g_int64_equal, NULL, entry_free),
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
    pools_clear(&queue->pools);
    g_free(queue);
}

void queue_set_pool(Queue *queue, const char *pool, Resources capacity, const PoolDevice *devices)
{
    pools_resize(&queue->pools, pool, capacity, devices);
    waiting_line_refilter(queue->line);
}

bool queue_pool_is_idle(const Queue *queue, const char *name)
{
    size_t index = pools_find(&queue->pools, name);
    return index == queue->pools.count || queue->pools.list[index].task_count == 0;
}

Resources queue_pool_free(const Queue *queue, const char *name)
{
    size_t index = pools_find(&queue->pools, name);
    if (index == queue->pools.count)
        return (Resources){0};
    const Pool *pool = &queue->pools.list[index];
    const Room *room = &queue->pools.free[index];
    DeviceSet gpus = pool_offer(pool, room, &(Demand){0}, WHOLE_DEVICE);
    DeviceSet npus = pool_offer(pool, room, &(Demand){.amount.npus = 1}, WHOLE_DEVICE);
    return (Resources){MAX(room->millicores, 0), MAX(room->memory, 0),
                       (int64_t)device_set_size(gpus) * WHOLE_DEVICE, device_set_size(npus)};
}

bool queue_is_empty(const Queue *queue)
{
    return g_hash_table_size(queue->entries) == 0;
}

bool queue_has_waiting(const Queue *queue)
{
    return g_hash_table_size(queue->entries) > queue->holders.length;
}

Resources queue_capacity(const Queue *queue)
{
    Resources total = {0};
    for (size_t index = 0; index < queue->pools.count; index++)
        total = resources_plus(total, queue->pools.list[index].capacity);
    return total;
}

Resources queue_used(const Queue *queue)
{
    return queue->pools.used;
}

/* Takes the spots. */
static void hold(Queue *queue, Entry *entry, Spot *spots)
{
    entry->spots = spots;
    pools_charge(&queue->pools, entry->ticket.need, spots, 1);
    g_queue_push_tail_link(&queue->holders, &entry->link);
}

static Spot *spots_of_seats(Pools *pools, const Seat *seats, int64_t count)
{
    Spot *spots = g_new(Spot, count);
    for (int64_t rank = 0; rank < count; rank++) {
        bool is_beside_last = rank > 0 && g_str_equal(seats[rank].pool, seats[rank - 1].pool);
        size_t pool = is_beside_last ? spots[rank - 1].pool : pools_ensure(pools, seats[rank].pool);
        spots[rank] = (Spot){pool, seats[rank].devices};
    }
    return spots;
}

void queue_put(Queue *queue, int64_t id, int64_t priority, Need need, const Seat *seats)
{
    queue_remove(queue, id);
    Entry *entry = g_new(Entry, 1);
    *entry = (Entry){.ticket = {.rank = {priority, id}, .need = need_copy(need)}, .link.data = entry};
    g_hash_table_insert(queue->entries, &entry->ticket.rank.id, entry);
    if (seats)
        hold(queue, entry, spots_of_seats(&queue->pools, seats, need_task_count(need)));
    else
        waiting_line_add(queue->line, &entry->ticket);
}

void queue_remove(Queue *queue, int64_t id)
{
    Entry *entry = g_hash_table_lookup(queue->entries, &id);
    if (!entry)
        return;
    if (entry->spots) {
        pools_charge(&queue->pools, entry->ticket.need, entry->spots, -1);
        g_queue_unlink(&queue->holders, &entry->link);
    } else {
        waiting_line_remove(queue->line, &entry->ticket);
    }
    g_hash_table_remove(queue->entries, &id);
}

/* Takes the spots. */
static void admit(Queue *queue, Ticket *ticket, Spot *spots, QueueStartCallback start, void *data)
{
    waiting_line_remove(queue->line, ticket);
    hold(queue, (Entry *)ticket, spots);
    Need need = ticket->need;
    g_autofree Seat *seats = g_new(Seat, need_task_count(need));
    size_t rank = 0;
    for (const Demand *demand = need.demands; demand < need.demands + need.demand_count; demand++) {
        for (int64_t index = 0; index < demand->count; index++, rank++)
            seats[rank] = pools_describe_spot(&queue->pools, demand, spots[rank]);
    }
    start(data, ticket->rank.id, seats, rank);
}

/* The rooms as they will be when all jobs ranked before this one have ended. */
static Room *foresee(const Queue *queue, Rank rank)
{
    Room *rooms = g_memdup2(queue->pools.whole, queue->pools.count * sizeof(Room));
    for (const GList *link = queue->holders.head; link; link = link->next) {
        const Entry *holder = link->data;
        if (rank_compare(holder->ticket.rank, rank) > 0)
            rooms_charge(rooms, holder->ticket.need, holder->spots, 1);
    }
    return rooms;
}

/* Chooses seats for the first job that does not fit: if it can, where no job ranked behind it is in the way.
 * Else they are the same in every pass, so they come free. Returns them if they turn out to be free already.
 * Otherwise `ret_spare` is what the jobs behind it may have. */
static Spot *reserve(const Queue *queue, const Ticket *ticket, Room **ret_spare)
{
    const Pools *pools = &queue->pools;
    g_autofree Room *rooms = foresee(queue, ticket->rank);
    g_autofree Spot *spots = packing_find(pools, rooms, ticket->need);
    if (!spots)
        spots = packing_find(pools, pools->whole, ticket->need);
    if (packing_fits(pools->free, ticket->need, spots))
        return g_steal_pointer(&spots);
    rooms_charge(rooms, ticket->need, spots, 1);
    for (size_t index = 0; index < pools->count; index++)
        room_restrict(&rooms[index], &pools->free[index]);
    *ret_spare = g_steal_pointer(&rooms);
    return NULL;
}

/* Spares a pass the walk along a line of many shapes when the pools are full. */
static bool could_any_start(const Queue *queue, const Room *rooms)
{
    Resources least = waiting_line_least_need(queue->line);
    bool has_cores_and_memory = false;
    bool has_gpus = false;
    bool has_npus = false;
    for (size_t index = 0; index < queue->pools.count; index++) {
        const Pool *pool = &queue->pools.list[index];
        if (!pool_is_open_to(pool, &(Demand){0}))
            continue;
        Resources left = pool_add_up(pool, &rooms[index]);
        has_cores_and_memory |= room_has_cores_and_memory(&rooms[index], least);
        has_gpus |= left.milligpus >= least.milligpus;
        has_npus |= left.npus >= least.npus;
    }
    return has_cores_and_memory && has_gpus && has_npus;
}

void queue_schedule(Queue *queue, QueueStartCallback start, void *data)
{
    g_autofree Room *spare = NULL;
    bool has_changed = true;
    Ticket *ticket = waiting_line_next(queue->line, NULL);
    for (; ticket; ticket = waiting_line_next(queue->line, &ticket->rank)) {
        Room *rooms = spare ? spare : queue->pools.free;
        if (has_changed && !could_any_start(queue, rooms))
            return;
        Spot *spots = packing_find(&queue->pools, rooms, ticket->need);
        has_changed = spots || !spare;
        if (spots && spare)
            rooms_charge(spare, ticket->need, spots, 1);
        if (!spots && !spare && !is_barred(queue, ticket->need))
            spots = reserve(queue, ticket, &spare);
        if (spots)
            admit(queue, ticket, spots, start, data);
    }
}

char *queue_explain_misfit(const Queue *queue, Need need)
{
    g_autofree Room *rooms = pools_with_withheld(&queue->pools);
    Pools pools = queue->pools;
    pools.whole = rooms;
    need.barred = NULL;
    return packing_is_possible(&pools, rooms, need) ? NULL : explain_misfit(&pools, need);
}

static char *explain_exclusion(const Queue *queue, Need need)
{
    char *misfit = queue_explain_misfit(queue, need);
    return misfit ? misfit : g_strdup("waiting for GPUs that are in use without Stoker");
}

char *queue_explain_wait(const Queue *queue, int64_t id)
{
    const Entry *entry = g_hash_table_lookup(queue->entries, &id);
    if (!entry || entry->spots)
        return NULL;
    Need need = entry->ticket.need;
    if (!could_ever_start(queue, need))
        return explain_exclusion(queue, need);
    if (is_barred(queue, need))
        return g_strdup("waiting for a connection to the machines that could run it");
    if (!packing_is_possible(&queue->pools, queue->pools.free, need))
        return explain_shortage(&queue->pools, need);
    const Ticket *first = waiting_line_next(queue->line, NULL);
    while (is_barred(queue, first->need))
        first = waiting_line_next(queue->line, &first->rank);
    if (first == &entry->ticket)
        return g_strdup("next to start");
    return g_strdup_printf("waiting behind job %" PRId64 ", which needs the resources that are free",
                           first->rank.id);
}
