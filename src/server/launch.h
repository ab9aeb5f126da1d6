/* Getting a task going: its package and its plan go to the cloud, which starts a runner. */
#pragma once

#include "job/job.h"
#include "server/context.h"

/* Safe to repeat, since of several runners only one gets the claim. The job's dispatch may still be on its
 * way to the disk: the task is got ready meanwhile, and starts only after that. `documents` is the job's spec
 * and origin, or NULL to read them. `done` must end the lifetime. */
void launch_task(Server *server, const Placement *placement, json_t *documents, Lifetime *lifetime,
                 DoneCallback done, void *data);

/* The plan for the job's present attempt, and any for its preparation (cloud/preparation.h). `origin` is as
 * in the API. */
void launch_build_plan(const Server *server, const Cloud *cloud, const Job *job, const Task *task,
                       const JobSpec *spec, const json_t *origin, Buffer *plan, Buffer *preparation);
/* Where the task's command runs. */
char *launch_workdir(const Job *job, const Task *task);
