/* Where a job's datasets and their caches are, on each kind of cloud and in a container. Pure.
 *
 * The runner stages from inside the container, which is made before anyone knows what the node has. So that
 * has the caches mounted whole, once for the runner and once read-only, and CONTAINED_DATASETS holds links.
 */
#pragma once

#include "cloud/cloud.h"
#include "spec/container_values.h"
#include "spec/datasets.h"

#define CONTAINED_DATASETS "/datasets"

/* Refuses a job whose datasets the cloud could not give it. */
bool datasets_check_job(const Cloud *cloud, const RoleList *roles, GError **error);
/* The most milliseconds of staging that do not count against the timeout, or 0 for no limit. A scheduler
 * that has a time limit is asked for them too. */
int64_t datasets_allowance(const Cloud *cloud, const JobSpec *spec);

/* Each writes a message with StagingField (wire/dataset.h), and nothing if there is nothing to say. */
/* For a task's plan. */
void datasets_describe_task(const Cloud *cloud, const Job *job, const Task *task, const JobSpec *spec,
                            Buffer *staging);
/* For LINK_FETCH_DATASET on the placement's site. */
void datasets_describe_fetch(const Placement *placement, const Dataset *dataset, Buffer *staging);
/* For listing and dropping: the caches that the site's link reaches. */
void datasets_describe_site(const Site *site, Buffer *staging);

/* Of Mount, with sources as lasting_mounts() has them. A pod needs two more, which no Mount can express: an
 * empty CONTAINED_DATASETS, and the user's cache. */
GPtrArray *datasets_mounts(const Placement *placement, const JobSpec *spec);
/* The name of the user's cache in the cloud's `dataset_cache.path`; NULL if the job has no need of it. */
char *datasets_own_cache_name(const Site *site, const JobSpec *spec);
/* Where a container has that cache. */
const char *datasets_own_cache_target(bool read_only);
/* Has the request that writes a container's plan make the folders that are to be mounted. */
void datasets_request_folders(const Placement *placement, const JobSpec *spec, Buffer *request);
/* Shell code that makes the rest of them, on a node that no link leads to. It may be empty. */
char *datasets_prepare_node(const Placement *placement, const JobSpec *spec);
