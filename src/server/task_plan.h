/* From a job's state and its spec to the plan of one of its tasks. */
#pragma once

#include "server/context.h"
#include "spec/roles.h"

/* The plan for the job's present attempt, and any for its preparation (cloud/preparation.h) unless that is
 * NULL. `origin` is as in the API, and `secrets` from server/secrets/job_secrets.h. */
void task_plan_build(const Server *server, const Cloud *cloud, const Job *job, const Task *task,
                     const RoleList *roles, const json_t *origin, char *const *secrets, Buffer *plan,
                     Buffer *preparation);
