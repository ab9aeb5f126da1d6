/* Sees one attempt of a job through, with a follower for each task (server/follower.h). It does what concerns
 * them all: it hands out the orders, lets a scheduler start the gang as one, and brings the gang together
 * across sites. */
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
    /* Asked once a task on a site of its own has ended, until it says no: whether other jobs have files
     * there. */
    bool (*is_site_needed)(void *data, const Task *task);
    void *data;
} AttemptOwner;

/* The job's dispatch must have been given to the store, and the lifetime must end if that fails. The attempt
 * is freed with the lifetime, which the job must outlast. `documents` is the job's spec and origin, or NULL
 * to read them. A task whose site has left the configuration is not followed. */
Attempt *attempt_begin(Server *server, Cloud *cloud, const Job *job, json_t *documents, Lifetime *lifetime,
                       AttemptOwner owner);
/* Acts on the job's state, all of which must be on disk. */
void attempt_advance(Attempt *attempt);
/* Tries at once what has failed, since that may work now. */
void attempt_hurry(Attempt *attempt);
/* Whether a task with this seat has yet to be seen off the site of its files. */
bool attempt_has_files_at(const Attempt *attempt, const char *seat);
/* What it is waiting for, to be freed; or NULL. */
char *attempt_explain_wait(const Attempt *attempt);
