/* The objects that Stoker asks a cluster for. No I/O. Each result is new. */
#pragma once

#include "cloud/kubernetes/cluster.h"

/* The Indexed Job of the role whose first task this is. */
json_t *manifest_of_role(const Placement *first, const JobSpec *spec);
/* Gives a gang's pods names in DNS. It goes when the first role's Job, which has this uid, does. */
json_t *manifest_of_service(const Job *job, const char *job_uid);
/* The Job whose pod serves the link. Its name follows from all the rest. */
json_t *manifest_of_link(const Cluster *cluster);
json_t *manifest_of_runner(const char *name, const GString *program);

/* volumes.c: each adds to a pod's spec, which has its container. */
/* The runner, and the cloud's storage or what stands in for that. */
void volumes_add_basics(json_t *pod, const Cluster *cluster);
void volumes_add_link(json_t *pod, const Cluster *cluster);
void volumes_add_task(json_t *pod, const Placement *placement, const JobSpec *spec);

/* How long a pod without storage waits for the server, in milliseconds. */
int64_t cluster_collect_wait(const Cluster *cluster);
/* What the pods' nodes must have, as Kubernetes names it. */
const char *cluster_architecture(const Cluster *cluster);

/* The names by which its nodes count such devices, and label their GPUs' model. */
const char *cluster_device_resource(const Cluster *cluster, DeviceKind kind);
const char *cluster_model_label(const Cluster *cluster);
