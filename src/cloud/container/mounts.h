/* What of the host a task's container sees, whatever the engine. Pure. */
#pragma once

#include "cloud/cloud.h"
#include "spec/container_values.h"

/* The runner's path in every container. */
#define CONTAINED_RUNNER "/.stoker-runner"

/* Of Mount: the runner, the folders that the plan names, each at its own path, and the job's `mounts`.
 * Without a spec, those are left out. Every source must exist once the plan has been written. */
GPtrArray *container_mounts(const Placement *placement, const JobSpec *spec);
/* Adds to the request that writes the plan the sources which a runner on the host would make by itself. */
void container_request_folders(const Placement *placement, const JobSpec *spec, Buffer *request);
