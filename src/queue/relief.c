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

static void let_go(Relief *relief, guint count)
{
    while (relief->gone < count)
        charge(relief, relief->holders->pdata[relief->gone++], -1);
    while (relief->gone > count)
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

static bool fits_as_known(const Relief *relief)
{
    return relief->known && packing_fits(relief->rooms, relief->need, relief->known);
}

static bool fits_without(Relief *relief, guint count)
{
    let_go(relief, count);
    return quotas_have_room(relief) &&
           (fits_as_known(relief) || packing_is_possible(relief->pools, relief->rooms, relief->need));
}

/* Lets go of the fewest holders that make room, but no more than `limit`, and returns the job's spots. If
 * that is not enough, it lets go of none and returns NULL. */
static Spot *make_room(Relief *relief, guint limit)
{
    guint least = 0;
    guint enough = 0;
    while (!fits_without(relief, enough)) {
        if (enough == limit) {
            let_go(relief, 0);
            return NULL;
        }
        least = enough + 1;
        enough = MIN(2 * least, limit);
    }
    while (least < enough) {
        guint middle = (least + enough) / 2;
        if (fits_without(relief, middle))
            enough = middle;
        else
            least = middle + 1;
    }
    let_go(relief, enough);
    if (fits_as_known(relief))
        return g_memdup2(relief->known, need_task_count(relief->need) * sizeof(Spot));
    return packing_find(relief->pools, relief->rooms, relief->need);
}

static int compare_ages(const Terms *left, const Terms *right)
{
    int order = COMPARE(left->since, right->since);
    return order ? order : COMPARE(left->id, right->id);
}

/* Reservations */

/* Of those without a limit the oldest come first, so no newcomer is ever waited for. */
static int compare_ends(const void *left_place, const void *right_place)
{
    const Entry *left = *(Entry *const *)left_place;
    const Entry *right = *(Entry *const *)right_place;
    int order = COMPARE(entry_end(left), entry_end(right));
    return order ? order : compare_ages(&left->ticket.terms, &right->ticket.terms);
}

static GPtrArray *sort_by_end(const GQueue *holders)
{
    GPtrArray *sorted = g_ptr_array_sized_new(holders->length);
    for (const GList *link = holders->head; link; link = link->next)
        g_ptr_array_add(sorted, link->data);
    g_ptr_array_sort(sorted, compare_ends);
    return sorted;
}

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
        pass->by_end = sort_by_end(&queue->holders);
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

/* The lowest priority, and then the one that loses least. */
static int compare_victims(const void *left_place, const void *right_place)
{
    const Terms *left = &(*(Entry *const *)left_place)->ticket.terms;
    const Terms *right = &(*(Entry *const *)right_place)->ticket.terms;
    int order = COMPARE(left->priority, right->priority);
    return order ? order : -compare_ages(left, right);
}

static void list_victims(Pass *pass)
{
    pass->victims = g_ptr_array_new();
    pass->leaving = g_ptr_array_new();
    for (const GList *link = pass->queue->holders.head; link; link = link->next) {
        const Terms *terms = &((const Entry *)link->data)->ticket.terms;
        if (terms->is_leaving || terms->is_preemptible)
            g_ptr_array_add(terms->is_leaving ? pass->leaving : pass->victims, link->data);
    }
    g_ptr_array_sort(pass->victims, compare_victims);
}

static bool yields_to(const Pass *pass, guint index, const Terms *terms)
{
    return index < pass->victims->len &&
           ((const Entry *)pass->victims->pdata[index])->ticket.terms.priority < terms->priority;
}

bool relief_may_preempt(Pass *pass, const Terms *terms)
{
    if (pass->queue->preemptible_count == 0 || pass->provided->len == PREEMPTION_LIMIT ||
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
        let_go(relief, relief->gone - 1);
        Entry *victim = pass->victims->pdata[relief->gone];
        if (quotas_have_room(relief) &&
            (!is_in_any(victim, wanted) || packing_fits(relief->rooms, relief->need, spots)))
            continue;
        charge(relief, victim, -1);
        victim->ticket.terms.is_leaving = true;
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
