/* How a job's tasks lie in its allocation. Roles that ask for the same make one component, and a job of
 * several components is heterogeneous. No I/O. */
#pragma once

#include "job/job.h"

/* Slurm hands out whole ones. */
int64_t layout_cores(const Role *role);
/* Components are numbered from 0, in the order of their first roles. */
int64_t layout_component_of(const Job *job, const Role *role);
int64_t layout_component_count(const Job *job);
/* Its tasks, by rank. */
GPtrArray *layout_tasks(const Job *job, int64_t component);
