/* Getting a task going: its package and its plan go to the cloud, which starts a runner. */
#pragma once

#include "job/job.h"
#include "server/context.h"

/* What the launches of one attempt share: the reading of its spec, and the sending of its package to a site.
 */
typedef struct Launchpad Launchpad;

/* It is freed with the lifetime, which must outlast those of its launches. The placements go by rank. */
Launchpad *launchpad_new(Server *server, Cloud *cloud, const Job *job, const Placement *const *placements,
                         Lifetime *lifetime);
/* Until it is given NULL, launches take the job's spec and origin from here, and need not wait for the store.
 */
void launchpad_lend_documents(Launchpad *pad, json_t *documents);

/* Starts the task, or under a scheduler the whole gang. Safe to repeat, since of several runners only one
 * gets the claim. The job's dispatch may still be on its way to the disk: the task is got ready meanwhile,
 * and starts only after that. On a site of its own a runner waits already, and is only handed its
 * package and plan. `done` must end the lifetime. */
void launch_task(Launchpad *pad, const Placement *placement, Lifetime *lifetime, DoneCallback done,
                 void *data);

/* Where the task's command runs. */
char *launch_workdir(const Job *job, const Task *task);
