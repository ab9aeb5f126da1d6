/* Finds out which jobs must end before a waiting one can start. */
#include "queue/packing.h"
#include "queue/pass.h"

/* These bound the work of one pass. */
enum {
    PREEMPTION_LIMIT = 64,
    FAILED_PREEMPTION_LIMIT = 8,
};

/* The rooms as they would be without the first so many of some holders. */
typedef struct Relief {
    const Pools *pools;
    Room *rooms;
    Need need;
    const Terms *terms; /* NULL if its quotas are no obstacle */
    Load taken[QUOTA_SCOPE_COUNT];
    const GPtrArray *holders;
    guint gone;
    const Spot *known; /* spots that are worth trying first, or NULL */
} Relief;

static void charge_quotas(Relief *relief, const Entry *holder, int sign)
{
    for (QuotaScope scope = 0; relief->terms && scope < QUOTA_SCOPE_COUNT; scope++) {
        Load load = load_of_job(holder->ticket.terms.amount);
        if (holder->ticket.terms.quotas[scope] == relief->terms->quotas[scope])
            load_add(&relief->taken[scope], &load, sign);
    }
}

static void charge(Relief *relief, const Entry *holder, int sign)
{
    rooms_charge(relief->rooms, holder->ticket.need, holder->spots, sign);
    charge_quotas(relief, holder, sign);
}

static const Entry *let_go_of_next(Relief *relief)
{
    const Entry *holder = relief->holders->pdata[relief->gone++];
    charge(relief, holder, -1);
    return holder;
}

static void take_last_back(Relief *relief)
{
    charge(relief, relief->holders->pdata[--relief->gone], 1);
}

static bool quotas_have_room(const Relief *relief)
{
    for (QuotaScope scope = 0; relief->terms && scope < QUOTA_SCOPE_COUNT; scope++) {
        const Quota *quota = relief->terms->quotas[scope];
        Load load = load_of_job(relief->terms->amount);
        if (quota && !quota_has_room(quota, &relief->taken[scope], &load))
            return false;
    }
    return true;
}

/* How many tasks of one demand each pool has room for. Until that is enough, no search is worth making. */
typedef struct Tally {
    const Demand *demand;
    int64_t *counts;
    int64_t total;
} Tally;

static const Demand *find_largest_demand(Need need)
{
    const Demand *largest = need.demands;
    for (const Demand *demand = need.demands; demand < need.demands + need.demand_count; demand++) {
        if (demand->count * demand_device_count(demand) > largest->count * demand_device_count(largest))
            largest = demand;
    }
    return largest;
}

static void recount(Tally *tally, const Relief *relief, size_t pool)
{
    int64_t count =
        pools_count_room(relief->pools, pool, &relief->rooms[pool], tally->demand, tally->demand->count);
    if (count > 0 && need_is_barred_from(relief->need, relief->pools->list[pool].name))
        count = 0;
    tally->total += count - tally->counts[pool];
    tally->counts[pool] = count;
}

/* Lets go of holders until there is room, but of no more than `limit`, and returns the job's spots. If that
 * is not enough, it lets go of none and returns NULL. */
static Spot *make_room(Relief *relief, guint limit)
{
    Need need = relief->need;
    g_autofree int64_t *counts = g_new0(int64_t, relief->pools->count);
    Tally tally = {find_largest_demand(need), counts, 0};
    for (size_t pool = 0; pool < relief->pools->count; pool++)
        recount(&tally, relief, pool);
    /* Only for unlike tasks can a search fail, and then the next is put off for ever longer. */
    for (guint next_search = 0, pause = 1;;) {
        bool may_fit = tally.total >= tally.demand->count && quotas_have_room(relief);
        if (may_fit && relief->known && packing_fits(relief->rooms, need, relief->known))
            return g_memdup2(relief->known, need_task_count(need) * sizeof(Spot));
        if (may_fit && relief->gone >= MIN(next_search, limit)) {
            Spot *spots = packing_find(relief->pools, relief->rooms, need);
            if (spots)
                return spots;
            next_search = relief->gone + pause;
            pause *= 2;
        }
        if (relief->gone == limit)
            break;
        const Entry *holder = let_go_of_next(relief);
        for (int64_t rank = need_task_count(holder->ticket.need) - 1; rank >= 0; rank--)
            recount(&tally, relief, holder->spots[rank].pool);
    }
    while (relief->gone > 0)
        take_last_back(relief);
    return NULL;
}

/* Reservations */

/* The search for unlike tasks may miss seats that it found before, and the job would then wait for others. */
static const Spot *recall_spots(const Queue *queue, const Entry *entry)
{
    Need need = entry->ticket.need;
    if (entry->reserved_in != queue->edition)
        return NULL;
    for (int64_t rank = need_task_count(need) - 1; entry->reserved && rank >= 0; rank--) {
        if (need_is_barred_from(need, queue->pools.list[entry->reserved[rank].pool].name))
            return NULL;
    }
    return entry->reserved;
}

int64_t relief_reserve(Pass *pass, Entry *entry)
{
    const Queue *queue = pass->queue;
    Need need = entry->ticket.need;
    if (!pass->by_end)
        pass->by_end = g_ptr_array_copy(queue->holders.by_end, NULL, NULL);
    g_autofree Room *rooms = vacancies_copy_unkept(pass->vacancies);
    Relief relief = {&queue->pools, rooms, need, .holders = pass->by_end,
                     .known = recall_spots(queue, entry)};
    Spot *spots = make_room(&relief, pass->by_end->len);
    g_free(entry->reserved);
    entry->reserved = spots;
    entry->reserved_in = queue->edition;
    if (relief.gone == 0)
        return RELIEF_AT_ONCE;
    int64_t end = entry_end(pass->by_end->pdata[relief.gone - 1]);
    int64_t time = end == NEVER ? 0 : end;
    rooms_charge(rooms, need, spots, 1);
    vacancies_keep(pass->vacancies, need, spots, rooms, time);
    for (int64_t rank = need_task_count(need) - 1; pass->future && rank >= 0; rank--)
        room_close(&pass->future[spots[rank].pool]);
    return time;
}

/* Preemption */

static void list_victims(Pass *pass)
{
    const Holders *holders = &pass->queue->holders;
    pass->victims = g_ptr_array_copy(holders->victims, NULL, NULL);
    pass->leaving = g_ptr_array_new();
    for (guint index = 0; index < holders->by_end->len; index++) {
        Entry *holder = holders->by_end->pdata[index];
        if (!holder->ticket.terms.is_leaving)
            break;
        g_ptr_array_add(pass->leaving, holder);
    }
}

static bool yields_to(const Pass *pass, guint index, const Terms *terms)
{
    return index < pass->victims->len &&
           ((const Entry *)pass->victims->pdata[index])->ticket.terms.priority < terms->priority;
}

bool relief_may_preempt(Pass *pass, const Terms *terms)
{
    if (pass->queue->holders.preemptible_count == 0 || pass->provided->len == PREEMPTION_LIMIT ||
        pass->failed_preemptions == FAILED_PREEMPTION_LIMIT)
        return false;
    if (!pass->victims)
        list_victims(pass);
    return pass->leaving->len > 0 || yields_to(pass, 0, terms);
}

static Relief foresee(Pass *pass, const Ticket *ticket)
{
    bool is_new = !pass->future;
    if (is_new)
        pass->future = vacancies_copy_unkept(pass->vacancies);
    Relief relief = {&pass->queue->pools, pass->future, ticket->need, &ticket->terms,
                     .holders = pass->victims};
    for (QuotaScope scope = 0; scope < QUOTA_SCOPE_COUNT; scope++) {
        if (ticket->terms.quotas[scope])
            relief.taken[scope] = quota_taken_until(ticket->terms.quotas[scope], NEVER);
    }
    for (guint index = 0; index < pass->leaving->len; index++)
        (is_new ? charge : charge_quotas)(&relief, pass->leaving->pdata[index], -1);
    return relief;
}

static bool is_in_any(const Entry *holder, const bool *pools)
{
    for (int64_t rank = need_task_count(holder->ticket.need) - 1; rank >= 0; rank--) {
        if (pools[holder->spots[rank].pool])
            return true;
    }
    return false;
}

/* Of those that were let go of, the ones that are not in the way stay. */
static void send_away(Pass *pass, Relief *relief, const Spot *spots)
{
    g_autofree bool *wanted = g_new0(bool, relief->pools->count);
    for (int64_t rank = need_task_count(relief->need) - 1; rank >= 0; rank--)
        wanted[spots[rank].pool] = true;
    while (relief->gone > 0) {
        take_last_back(relief);
        Entry *victim = pass->victims->pdata[relief->gone];
        if (quotas_have_room(relief) &&
            (!is_in_any(victim, wanted) || packing_fits(relief->rooms, relief->need, spots)))
            continue;
        charge(relief, victim, -1);
        holders_remove(&pass->queue->holders, victim);
        victim->ticket.terms.is_leaving = true;
        holders_add(&pass->queue->holders, victim);
        g_ptr_array_add(pass->leaving, g_ptr_array_steal_index(pass->victims, relief->gone));
        pass->listener->preempt(pass->listener->data, victim->ticket.terms.id);
    }
}

bool relief_preempt(Pass *pass, const Ticket *ticket)
{
    guint limit = 0;
    while (yields_to(pass, limit, &ticket->terms))
        limit++;
    Relief relief = foresee(pass, ticket);
    g_autofree Spot *spots = make_room(&relief, limit);
    if (!spots) {
        pass->failed_preemptions++;
        return false;
    }
    send_away(pass, &relief, spots);
    rooms_charge(pass->future, ticket->need, spots, 1);
    vacancies_keep(pass->vacancies, ticket->need, spots, pass->future, 0);
    return true;
}
