/* The inside of a queue, for the files of this folder. */
#pragma once

#include "queue/holders.h"
#include "queue/pools.h"
#include "queue/queue.h"
#include "queue/waiting_line.h"

typedef struct Entry {
    Ticket ticket;       /* first, so that a ticket is its entry */
    Spot *spots;         /* by rank; NULL while it waits */
    int64_t first_since; /* when it became the first of its user's jobs to wait for room, or 0 */
    Spot *reserved;      /* by the last pass that kept any for it, or NULL */
    int64_t reserved_in; /* that edition of the pools */
} Entry;

struct Queue {
    Pools pools;
    int64_t edition;     /* counts the changes of those, from 1 */
    GHashTable *entries; /* by id */
    Holders holders;
    WaitingLine *line;
    int64_t last_seniority;
    int64_t first_id; /* of the first job for which the last pass kept room; or 0 */
    int64_t steps;    /* that all passes have taken */
};

/* Adds a copy of the entry's ticket and waiting time. Takes the spots, which may be NULL. */
void queue_insert(Queue *queue, const Entry *model, Spot *spots);
/* For an entry that is not in the line. Takes the spots. */
void queue_hold(Queue *queue, Entry *entry, Spot *spots);
/* Whether a waiting job could start if nothing else ran. */
bool queue_could_start(const Queue *queue, const Ticket *ticket);

/* By when a holder will have let go. */
static inline int64_t entry_end(const Entry *holder)
{
    const Terms *terms = &holder->ticket.terms;
    return terms->is_leaving ? 0 : terms_end(terms, terms->since);
}
