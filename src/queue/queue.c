#include "queue/queue.h"

#include <inttypes.h>

#include "queue/explanation.h"
#include "queue/packing.h"
#include "queue/state.h"

static void entry_free(void *data)
{
    Entry *entry = data;
    need_clear(&entry->ticket.need);
    g_free(entry->spots);
    g_free(entry->reserved);
    g_free(entry);
}

Queue *queue_new(void)
{
    Queue *queue = g_new(Queue, 1);
    *queue = (Queue){
        .edition = 1,
        .entries = g_hash_table_new_full(g_int64_hash, g_int64_equal, NULL, entry_free),
        .line = waiting_line_new(),
    };
    holders_init(&queue->holders);
    return queue;
}

void queue_free(Queue *queue)
{
    if (!queue)
        return;
    waiting_line_free(queue->line);
    g_hash_table_unref(queue->entries);
    holders_clear(&queue->holders);
    pools_clear(&queue->pools);
    g_free(queue);
}

void queue_set_pool(Queue *queue, const char *pool, Resources capacity, const PoolDevice *devices)
{
    pools_resize(&queue->pools, pool, capacity, devices);
    queue->edition++;
}

void queue_drain(Queue *queue, const char *node, bool is_drained)
{
    pools_drain(&queue->pools, node, is_drained);
    queue->edition++;
}

const GList *queue_drained(const Queue *queue)
{
    return queue->pools.drained;
}

int64_t queue_pool_task_count(const Queue *queue, const char *name)
{
    size_t index = pools_find(&queue->pools, name);
    return index < queue->pools.count ? queue->pools.list[index].task_count : 0;
}

static const Room *find_open_room(const Queue *queue, const char *name)
{
    static const Room nothing;
    size_t index = pools_find(&queue->pools, name);
    return index == queue->pools.count || queue->pools.list[index].is_drained ? &nothing
                                                                              : &queue->pools.free[index];
}

Resources queue_pool_free(const Queue *queue, const char *name)
{
    const Room *room = find_open_room(queue, name);
    return (Resources){MAX(room->millicores, 0), MAX(room->memory, 0),
                       (int64_t)device_set_size(room->untouched[DEVICE_GPU]) * WHOLE_DEVICE,
                       device_set_size(room->untouched[DEVICE_NPU])};
}

DeviceSet queue_pool_free_devices(const Queue *queue, const char *name, DeviceKind kind)
{
    return find_open_room(queue, name)->untouched[kind];
}

bool queue_is_empty(const Queue *queue)
{
    return g_hash_table_size(queue->entries) == 0;
}

bool queue_has_waiting(const Queue *queue)
{
    return g_hash_table_size(queue->entries) > queue->holders.by_end->len;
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

static void charge(Queue *queue, const Entry *holder, int sign)
{
    const Terms *terms = &holder->ticket.terms;
    pools_charge(&queue->pools, holder->ticket.need, holder->spots, sign);
    if (terms->share)
        share_hold(terms->share, terms->amount, terms->since, sign);
    Load load = load_of_job(terms->amount);
    for (QuotaScope scope = 0; scope < QUOTA_SCOPE_COUNT; scope++) {
        if (terms->quotas[scope])
            load_add(&terms->quotas[scope]->used, &load, sign);
    }
}

void queue_hold(Queue *queue, Entry *entry, Spot *spots)
{
    entry->spots = spots;
    charge(queue, entry, 1);
    holders_add(&queue->holders, entry);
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

void queue_insert(Queue *queue, const Entry *model, Spot *spots)
{
    Entry *entry = g_new(Entry, 1);
    *entry = (Entry){
        .ticket = {model->ticket.terms, need_copy(model->ticket.need), .seniority = model->ticket.seniority},
        .first_since = model->first_since,
    };
    g_hash_table_insert(queue->entries, &entry->ticket.terms.id, entry);
    if (spots)
        queue_hold(queue, entry, spots);
    else
        waiting_line_add(queue->line, &entry->ticket);
}

void queue_put(Queue *queue, const Terms *terms, Need need, const Seat *seats)
{
    Entry model = {.ticket = {*terms, .need = need}};
    const Entry *former = g_hash_table_lookup(queue->entries, &terms->id);
    if (former && !former->spots && former->ticket.terms.priority == terms->priority) {
        model.ticket.seniority = former->ticket.seniority;
        model.first_since = former->first_since;
    }
    queue_remove(queue, terms->id);
    queue_insert(queue, &model, seats ? spots_of_seats(&queue->pools, seats, need_task_count(need)) : NULL);
}

void queue_remove(Queue *queue, int64_t id)
{
    Entry *entry = g_hash_table_lookup(queue->entries, &id);
    if (!entry)
        return;
    if (entry->spots) {
        charge(queue, entry, -1);
        holders_remove(&queue->holders, entry);
    } else {
        waiting_line_remove(queue->line, &entry->ticket);
    }
    g_hash_table_remove(queue->entries, &id);
}

static bool fits_quotas(const Terms *terms)
{
    Load load = load_of_job(terms->amount);
    for (QuotaScope scope = 0; scope < QUOTA_SCOPE_COUNT; scope++) {
        if (terms->quotas[scope] && !quota_has_room(terms->quotas[scope], &(Load){0}, &load))
            return false;
    }
    return true;
}

/* The barred pools change without notice, so nothing about them is remembered. */
bool queue_could_start(const Queue *queue, const Ticket *ticket)
{
    const Pools *pools = &queue->pools;
    Findings *findings = ticket_findings(ticket);
    if (findings->edition != queue->edition) {
        Need need = ticket->need;
        need.barred = NULL;
        findings->edition = queue->edition;
        findings->is_possible = fits_quotas(&ticket->terms) && packing_is_possible(pools, pools->whole, need);
    }
    bool has_bars = ticket->need.barred && g_hash_table_size(ticket->need.barred) > 0;
    return findings->is_possible && (!has_bars || packing_is_possible(pools, pools->whole, ticket->need));
}

char *queue_explain_misfit(const Queue *queue, Need asked)
{
    g_auto(Need) need = need_copy(asked);
    g_autofree Room *rooms = pools_with_withheld(&queue->pools);
    Pools pools = queue->pools;
    pools.whole = rooms;
    pools.with_drained = true;
    need.barred = NULL;
    return packing_is_possible(&pools, rooms, need) ? NULL : explain_misfit(&pools, need);
}

static char *explain_exclusion(const Queue *queue, const Ticket *ticket)
{
    char *misfit = terms_explain_quotas(&ticket->terms, quota_explain_misfit);
    misfit = misfit ? misfit : queue_explain_misfit(queue, ticket->need);
    if (misfit)
        return misfit;
    if (ticket_findings(ticket)->is_possible)
        return g_strdup("waiting for a connection to the machines that could run it");
    Pools pools = queue->pools;
    pools.with_drained = true;
    Need need = ticket->need;
    need.barred = NULL;
    return g_strdup(packing_is_possible(&pools, pools.whole, need)
                        ? "waiting for a drained node to be resumed"
                        : "waiting for GPUs that are in use without Stoker");
}

static char *explain_turn(const Queue *queue, const Entry *entry)
{
    const Quota *quota = ticket_findings(&entry->ticket)->obstacle;
    if (quota)
        return g_strdup_printf("waiting behind a job that needs what is left of %s", quota->title);
    const Entry *first = g_hash_table_lookup(queue->entries, &queue->first_id);
    if (!first || first == entry)
        return g_strdup("next to start");
    if (first->ticket.terms.share != entry->ticket.terms.share)
        return g_strdup("waiting behind another user's job, which needs the resources that are free");
    return g_strdup_printf("waiting behind job %" PRId64 ", which needs the resources that are free",
                           queue->first_id);
}

char *queue_explain_wait(const Queue *queue, int64_t id)
{
    const Entry *entry = g_hash_table_lookup(queue->entries, &id);
    if (!entry || entry->spots)
        return NULL;
    const Ticket *ticket = &entry->ticket;
    if (!queue_could_start(queue, ticket))
        return explain_exclusion(queue, ticket);
    char *shortage = terms_explain_quotas(&ticket->terms, quota_explain_shortage);
    if (!shortage && !packing_is_possible(&queue->pools, queue->pools.free, ticket->need))
        shortage = explain_shortage(&queue->pools, ticket->need);
    return shortage ? shortage : explain_turn(queue, entry);
}
