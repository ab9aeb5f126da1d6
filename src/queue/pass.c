/* What is done for each waiting job in its turn. */
#include "queue/pass.h"

enum {
    /* Jobs that ask for different models of device mostly want different pools, so the first of each gets a
     * reservation, up to this many. */
    RESERVATION_LIMIT = 4,
    PATIENCE = 24 * 60 * 60 * 1000,
};

/* Takes the spots. */
static void admit(Pass *pass, Entry *entry, Spot *spots)
{
    Queue *queue = pass->queue;
    Need need = entry->ticket.need;
    waiting_line_remove(queue->line, &entry->ticket);
    entry->ticket.terms.since = pass->now;
    queue_hold(queue, entry, spots);
    vacancies_note_taken(pass->vacancies, need, spots, entry_end(entry));
    if (pass->future)
        rooms_charge(pass->future, need, spots, 1);
    pass->may_have_room =
        queue_has_waiting(queue) && vacancies_exist(pass->vacancies, waiting_line_least_need(queue->line));

    g_autofree Seat *seats = g_new(Seat, need_task_count(need));
    size_t rank = 0;
    for (const Demand *demand = need.demands; demand < need.demands + need.demand_count; demand++) {
        for (int64_t index = 0; index < demand->count; index++, rank++)
            seats[rank] = pools_describe_spot(&queue->pools, demand, spots[rank]);
    }
    pass->listener->start(pass->listener->data, entry->ticket.terms.id, seats, rank);
}

/* Quotas */

/* The narrowest that has no room for the job, or QUOTA_SCOPE_COUNT. */
static QuotaScope find_full_quota(const Terms *terms, int64_t end)
{
    for (QuotaScope scope = 0; scope < QUOTA_SCOPE_COUNT; scope++) {
        if (!terms->quotas[scope])
            continue;
        Load load = load_of_job(terms->amount);
        Load taken = quota_taken_until(terms->quotas[scope], end);
        if (!quota_has_room(terms->quotas[scope], &taken, &load))
            return scope;
    }
    return QUOTA_SCOPE_COUNT;
}

/* Keeps later jobs from using up the job's quotas as far as `widest`, unless they end by that time. */
static void earmark(Pass *pass, const Terms *terms, QuotaScope widest, int64_t time)
{
    Load load = load_of_job(terms->amount);
    for (QuotaScope scope = 0; scope <= widest; scope++) {
        Quota *quota = terms->quotas[scope];
        if (!quota)
            continue;
        quota->needed_at = quota_is_earmarked(quota) ? MIN(quota->needed_at, time) : time;
        load_add(&quota->earmarked, &load, 1);
        g_ptr_array_add(pass->earmarked, quota);
    }
}

/* Seniority */

static void promote(Pass *pass, Entry *entry)
{
    if (entry->ticket.terms.share && !entry->ticket.seniority)
        g_ptr_array_add(pass->promoted, entry);
}

/* For a job that could start but for other users' jobs. */
static void note_wait(Pass *pass, Entry *entry)
{
    bool *has_first = waiting_line_lane_flag(pass->queue->line);
    if (*has_first)
        return;
    *has_first = true;
    if (!entry->first_since)
        entry->first_since = pass->now;
    if (pass->now - entry->first_since >= PATIENCE)
        promote(pass, entry);
}

/* Devices, or cores if it needs no device. */
static bool keeps_something_idle(const Pools *pools, Need need, const Spot *spots)
{
    Resources total = need_total(need);
    bool goes_by_cores = total.milligpus == 0 && total.npus == 0;
    for (const Demand *demand = need.demands; demand < need.demands + need.demand_count; demand++) {
        for (int64_t index = 0; index < demand->count; index++, spots++) {
            const Room *room = &pools->free[spots->pool];
            if (goes_by_cores ? room->millicores > 0
                              : (spots->devices & room->untouched[demand_device_kind(demand)]) != 0)
                return true;
        }
    }
    return false;
}

/* Turns */

static const char *model_of(Need need)
{
    const char *model = NULL;
    for (size_t index = 0; index < need.demand_count && !model; index++)
        model = need.demands[index].model;
    return model;
}

static bool may_reserve(const Pass *pass, Need need)
{
    return pass->models->len < RESERVATION_LIMIT && !g_ptr_array_find(pass->models, model_of(need), NULL);
}

static void note_first(const Pass *pass, const Entry *entry)
{
    if (!pass->queue->first_id)
        pass->queue->first_id = entry->ticket.terms.id;
}

static void reserve(Pass *pass, Entry *entry)
{
    Need need = entry->ticket.need;
    int64_t time = relief_reserve(pass, entry);
    if (entry->reserved && time == RELIEF_AT_ONCE) {
        admit(pass, entry, g_steal_pointer(&entry->reserved));
        return;
    }
    g_ptr_array_add(pass->models, (char *)model_of(need));
    if (!entry->reserved)
        return;
    note_first(pass, entry);
    earmark(pass, &entry->ticket.terms, QUOTA_OF_GROUP, time);
    if (keeps_something_idle(&pass->queue->pools, need, entry->reserved))
        promote(pass, entry);
}

/* It steps out of the line until the pass is over, so that the next of its shape has a turn too. */
static bool try_preemption(Pass *pass, Entry *entry)
{
    if (!relief_may_preempt(pass, &entry->ticket.terms) || !relief_preempt(pass, &entry->ticket))
        return false;
    note_first(pass, entry);
    earmark(pass, &entry->ticket.terms, QUOTA_OF_GROUP, 0);
    waiting_line_remove(pass->queue->line, &entry->ticket);
    g_ptr_array_add(pass->provided, entry);
    return true;
}

/* Whether the rest of the present lane, from this job on, matters only if there is room for it. */
static bool is_lane_settled(Pass *pass, const Entry *entry)
{
    return *waiting_line_lane_flag(pass->queue->line) && !relief_may_preempt(pass, &entry->ticket.terms);
}

static void wait_for_quota(Pass *pass, Entry *entry, QuotaScope scope)
{
    const Terms *terms = &entry->ticket.terms;
    bool is_common = scope == QUOTA_OF_GROUP;
    bool is_first = !quota_is_earmarked(terms->quotas[scope]);
    bool matters = is_first || (is_common && !is_lane_settled(pass, entry));
    if (!matters || !queue_could_start(pass->queue, &entry->ticket))
        return;
    if (is_common && try_preemption(pass, entry))
        return;
    if (is_common)
        note_wait(pass, entry);
    if (is_first)
        earmark(pass, terms, scope, 0);
}

static void wait_for_room(Pass *pass, Entry *entry)
{
    bool may_get_seats = may_reserve(pass, entry->ticket.need);
    if ((!may_get_seats && is_lane_settled(pass, entry)) || !queue_could_start(pass->queue, &entry->ticket) ||
        try_preemption(pass, entry))
        return;
    note_wait(pass, entry);
    if (may_get_seats)
        reserve(pass, entry);
}

static void take_turn(Pass *pass, Entry *entry)
{
    const Terms *terms = &entry->ticket.terms;
    int64_t end = terms_end(terms, pass->now);
    QuotaScope full = find_full_quota(terms, end);
    ticket_findings(&entry->ticket)->obstacle = full < QUOTA_SCOPE_COUNT ? terms->quotas[full] : NULL;
    if (full < QUOTA_SCOPE_COUNT) {
        wait_for_quota(pass, entry, full);
        return;
    }
    Spot *spots = vacancies_find(pass->vacancies, entry->ticket.need, end);
    if (spots)
        admit(pass, entry, spots);
    else
        wait_for_room(pass, entry);
}

static void restore_line(Pass *pass)
{
    Queue *queue = pass->queue;
    for (guint index = 0; index < pass->provided->len; index++)
        waiting_line_add(queue->line, pass->provided->pdata[index]);
    for (guint index = 0; index < pass->promoted->len; index++) {
        Entry *entry = pass->promoted->pdata[index];
        if (entry->spots)
            continue;
        waiting_line_remove(queue->line, &entry->ticket);
        entry->ticket.seniority = ++queue->last_seniority;
        waiting_line_add(queue->line, &entry->ticket);
    }
}

static void drop_earmark(void *quota)
{
    ((Quota *)quota)->earmarked = (Load){0};
}

static void pass_clear(Pass *pass)
{
    vacancies_free(pass->vacancies);
    g_ptr_array_unref(pass->earmarked);
    g_ptr_array_unref(pass->promoted);
    g_ptr_array_unref(pass->provided);
    g_ptr_array_unref(pass->models);
    g_clear_pointer(&pass->by_end, g_ptr_array_unref);
    g_clear_pointer(&pass->victims, g_ptr_array_unref);
    g_clear_pointer(&pass->leaving, g_ptr_array_unref);
    g_free(pass->future);
}

void queue_schedule(Queue *queue, int64_t now, const QueueListener *listener)
{
    queue->first_id = 0;
    if (!queue_has_waiting(queue))
        return;
    Pass pass = {
        .queue = queue,
        .now = now,
        .listener = listener,
        .vacancies = vacancies_new(&queue->pools),
        .earmarked = g_ptr_array_new_with_free_func(drop_earmark),
        .promoted = g_ptr_array_new(),
        .provided = g_ptr_array_new(),
        .models = g_ptr_array_new(),
    };
    pass.may_have_room = vacancies_exist(pass.vacancies, waiting_line_least_need(queue->line));
    waiting_line_begin_walk(queue->line, now);
    for (Ticket *ticket; (ticket = waiting_line_next(queue->line)); queue->steps++) {
        if (!pass.may_have_room && is_lane_settled(&pass, (Entry *)ticket))
            waiting_line_skip_lane(queue->line);
        else
            take_turn(&pass, (Entry *)ticket);
    }
    restore_line(&pass);
    pass_clear(&pass);
}
