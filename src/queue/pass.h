/* One pass over the waiting jobs, as pass.c and relief.c share it. */
#pragma once

#include "queue/state.h"
#include "queue/vacancies.h"

typedef struct Pass {
    Queue *queue;
    int64_t now;
    const QueueListener *listener;
    Vacancies *vacancies;
    bool may_have_room;
    GPtrArray *earmarked; /* of Quota */
    GPtrArray *promoted;  /* of Entry */
    GPtrArray *provided;  /* those that will get the seats of jobs that leave; they are out of the line */
    GPtrArray *models;    /* of the devices for which a reservation has been tried */

    /* Each is NULL until it is needed. */
    GPtrArray *by_end;  /* the holders */
    GPtrArray *victims; /* those that may be preempted, in the order in which they are */
    GPtrArray *leaving;
    Room *future; /* what is free once those have left, and not yet promised */
    int failed_preemptions;
} Pass;

enum {
    RELIEF_AT_ONCE = -1,
};

/* Makes the job's `reserved` the seats that come free soonest, or NULL if there are none beside what is kept
 * for others. Keeps them, and returns until when others may use them; or RELIEF_AT_ONCE if they are free. */
int64_t relief_reserve(Pass *pass, Entry *entry);
/* Whether relief_preempt() is worth trying. */
bool relief_may_preempt(Pass *pass, const Terms *terms);
/* Keeps for the job the seats of others that are leaving, and sends away as few more as it takes. Does
 * nothing if that would not make room, in the pools and in its quotas. */
bool relief_preempt(Pass *pass, const Ticket *ticket);
