/* The waiting jobs, grouped by shape: by what they need. If a job cannot start, neither can a later one of
 * its shape, so a pass looks only at the first of each, and a sweep of 100,000 trials costs it one step. */
#pragma once

#include "queue/resources.h"

typedef struct Rank {
    int64_t priority;
    int64_t id;
} Rank;

/* A job's place in the line; the caller owns its memory. */
typedef struct Ticket {
    Rank rank;
    Need need;               /* the caller's too */
    GSequenceIter *position; /* private */
} Ticket;

typedef struct WaitingLine WaitingLine;
/* Whether jobs with this need take part in passes. The others only wait. */
typedef bool (*NeedFilter)(const void *data, Need need);

/* Negative if `left` goes first. */
int rank_compare(Rank left, Rank right);

WaitingLine *waiting_line_new(NeedFilter filter, const void *data);
void waiting_line_free(WaitingLine *line);
/* To be called when the filter's answers may have changed. */
void waiting_line_refilter(WaitingLine *line);

void waiting_line_add(WaitingLine *line, Ticket *ticket);
void waiting_line_remove(WaitingLine *line, Ticket *ticket);

/* Of the tickets that lead their shapes, the first that is ranked behind `after`, or the first of all if that
 * is NULL; NULL if there is none. */
Ticket *waiting_line_next(const WaitingLine *line, const Rank *after);
/* No waiting task needs fewer cores or less memory, and every waiting job has a task that needs so many
 * devices. The line must not be empty. */
Resources waiting_line_least_need(const WaitingLine *line);
