/* Sees one attempt of a job through: starts it at most once, turns its records into events, passes on orders,
 * and reports its end when nothing of it is left. It keeps no state that matters, and on any trouble begins
 * again from the job and the task folder. */
#pragma once

#include "job/event.h"
#include "server/context.h"

typedef struct Attempt Attempt;

typedef struct AttemptOwner {
    /* Must fold the event into the job before it returns. */
    void (*report)(void *data, const JobEvent *event);
    /* Set if the dispatch may have been acted on before. Called once, when what happened since has been
     * reported, or cannot be learned for now. */
    Callback caught_up;
    void *data;
} AttemptOwner;

/* The job's dispatch must have been given to the store, and the lifetime must end if that fails. The attempt
 * is freed with the lifetime, which the job must outlast. `documents` is as for launch_task(). */
Attempt *attempt_begin(Server *server, Site *site, const Job *job, json_t *documents, Lifetime *lifetime,
                       AttemptOwner owner);
/* Takes the job's stop requests and timeout, which must be on disk, as the orders. */
void attempt_update_orders(Attempt *attempt);
/* What it is waiting for, to be freed; or NULL. */
char *attempt_explain_wait(const Attempt *attempt);
