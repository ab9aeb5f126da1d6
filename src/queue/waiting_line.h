/* The waiting jobs, in a lane for each user, and grouped by shape: by what they need and on what terms. If a
 * job cannot start, neither can a later one of its shape, so a pass looks only at the first of each, and
 * 100,000 jobs that are alike cost it one step. */
#pragma once

#include "queue/terms.h"

typedef struct Shape Shape;

/* A job's place in the line; the caller owns its memory. */
typedef struct Ticket {
    Terms terms;
    Need need;
    /* Above 0 once it goes before the rest of its priority; the lowest first. It is part of the ticket's
     * rank, like the priority and the id, so it must not change while that is in the line. */
    int64_t seniority;
    Shape *shape; /* private */
} Ticket;

/* What passes have found out about all jobs of a shape. It begins as zeros. */
typedef struct Findings {
    int64_t edition; /* of the pools that the next is about */
    bool is_possible;
    const Quota *obstacle; /* the one that it last waited for, or NULL */
} Findings;

typedef struct WaitingLine WaitingLine;

WaitingLine *waiting_line_new(void);
void waiting_line_free(WaitingLine *line);

void waiting_line_add(WaitingLine *line, Ticket *ticket);
void waiting_line_remove(WaitingLine *line, Ticket *ticket);
Findings *ticket_findings(const Ticket *ticket);
/* Every waiting job has a task that needs at least this. */
Resources waiting_line_least_need(const WaitingLine *line);
/* The tickets that pass the test, or NULL if they are more than `limit`. If one passes, so must all of its
 * user's that are ranked before it. */
GPtrArray *waiting_line_list(const WaitingLine *line, bool (*test)(const Ticket *, const void *),
                             const void *data, guint limit);

/* A walk visits the tickets that lead their shapes: by priority, then by seniority, then by their users'
 * standings, then by id. The ticket being visited may be removed, and its share charged. */
void waiting_line_begin_walk(WaitingLine *line, int64_t now);
/* NULL at the end. */
Ticket *waiting_line_next(WaitingLine *line);
/* Leaves out the rest of the present lane. */
void waiting_line_skip_lane(WaitingLine *line);
/* A flag of the present lane for the walker's use, which begins as false. */
bool *waiting_line_lane_flag(const WaitingLine *line);
