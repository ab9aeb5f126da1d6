/* The two folders that outlast every job: the user's home, and the cloud's shared datasets. A container has
 * them at fixed places; any other job finds them where they are. Pure. */
#pragma once

#include "cloud/cloud.h"
#include "spec/container_values.h"
#include "spec/datasets.h"

typedef enum LastingFolder {
    LASTING_USER_HOME,
    LASTING_GDATA,
} LastingFolder;

/* A stored path (cloud/cloud.h), by which the cloud's sites reach the folder if lasting_is_reachable(). */
char *lasting_stored_path(const Cloud *cloud, LastingFolder folder);
/* Both hold but on Kubernetes, where it takes a claim: for the first any, for the second `storage` too. */
bool lasting_exists(const Cloud *cloud, LastingFolder folder);
bool lasting_is_reachable(const Cloud *cloud, LastingFolder folder);

/* The folder as a task sees it, or NULL. */
char *lasting_task_path(const Cloud *cloud, const Task *task, LastingFolder folder, bool is_in_container);
/* Whether an absolute path is one of the fixed places, or lies within one. */
bool lasting_covers(const char *path);
/* The stored path that such a path stands for; any other is copied. */
char *lasting_translate(const Cloud *cloud, const char *path);

/* Of Mount, less what the spec's own mounts replace; `spec` may be NULL. The sources are absolute, or on
 * Kubernetes as in a job's `mounts`. */
GPtrArray *lasting_mounts(const Placement *placement, const JobSpec *spec);
/* The source of one on Kubernetes. */
char *lasting_pod_source(const Cloud *cloud, LastingFolder folder);
/* Those that the pod of a Kubernetes cloud's link needs. */
GPtrArray *lasting_link_mounts(const Cloud *cloud);
/* Has the request that writes a task's plan make the folders that are Stoker's to make. */
void lasting_request_folders(const Placement *placement, Buffer *request);
/* Each refuses what needs a folder that the cloud lacks. */
bool lasting_check_path(const Cloud *cloud, const char *path, GError **error);
bool lasting_check_job(const Cloud *cloud, const JobSpec *spec, GError **error);
