#include "queue/holders.h"

#include "queue/state.h"

typedef int (*Order)(const Entry *left, const Entry *right);

static int compare_ages(const Entry *left, const Entry *right)
{
    int order = COMPARE(left->ticket.terms.since, right->ticket.terms.since);
    return order ? order : COMPARE(left->ticket.terms.id, right->ticket.terms.id);
}

static int compare_ends(const Entry *left, const Entry *right)
{
    int order = COMPARE(entry_end(left), entry_end(right));
    return order ? order : compare_ages(left, right);
}

static int compare_losses(const Entry *left, const Entry *right)
{
    int order = COMPARE(left->ticket.terms.priority, right->ticket.terms.priority);
    return order ? order : -compare_ages(left, right);
}

/* Where the entry is, or belongs. */
static guint find_place(const GPtrArray *entries, const Entry *entry, Order compare)
{
    guint low = 0;
    for (guint high = entries->len; low < high;) {
        guint middle = low + (high - low) / 2;
        if (compare(entries->pdata[middle], entry) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static bool is_victim(const Entry *entry)
{
    return entry->ticket.terms.is_preemptible && !entry->ticket.terms.is_leaving;
}

void holders_init(Holders *holders)
{
    *holders = (Holders){g_ptr_array_new(), g_ptr_array_new(), 0};
}

void holders_clear(Holders *holders)
{
    g_ptr_array_unref(holders->by_end);
    g_ptr_array_unref(holders->victims);
}

void holders_add(Holders *holders, Entry *entry)
{
    holders->preemptible_count += entry->ticket.terms.is_preemptible;
    g_ptr_array_insert(holders->by_end, (gint)find_place(holders->by_end, entry, compare_ends), entry);
    if (is_victim(entry))
        g_ptr_array_insert(holders->victims, (gint)find_place(holders->victims, entry, compare_losses),
                           entry);
}

void holders_remove(Holders *holders, Entry *entry)
{
    holders->preemptible_count -= entry->ticket.terms.is_preemptible;
    g_ptr_array_remove_index(holders->by_end, find_place(holders->by_end, entry, compare_ends));
    if (is_victim(entry))
        g_ptr_array_remove_index(holders->victims, find_place(holders->victims, entry, compare_losses));
}
