/* Getting a task going: its package and its plan go to the cloud, which starts a runner. */
#pragma once

#include "job/job.h"
#include "server/context.h"

/* Safe to repeat, since of several runners only one gets the claim. */
void launch_task(Server *server, const Placement *placement, Lifetime *lifetime, DoneCallback done,
                 void *data);

/* The plan for the job's present attempt. `origin` is as in the API. */
void launch_build_plan(const Server *server, const Cloud *cloud, const Job *job, const JobSpec *spec,
                       const json_t *origin, Buffer *plan);
/* Where the job's command runs. */
char *launch_workdir(const Job *job);
