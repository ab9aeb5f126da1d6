/* The members of the Kubernetes clouds' tables (cloud/cloud.h), and what they share. */
#pragma once

#include "cloud/kubernetes/cluster.h"

/* connect.c */
void kubernetes_open_link(Site *site, Lifetime *lifetime, SiteOpened opened);

/* link_pod.c: calls back with a slot whose pod runs and has the cloud's storage. */
typedef void (*LinkPodCallback)(void *data, const Slot *slot, const GError *error);
void link_pod_provide(Cluster *cluster, Lifetime *lifetime, LinkPodCallback done, void *data);

/* pod_site.c */
Site *kubernetes_task_site(Cloud *cloud, const Job *job, const Task *task);
/* As `open_link`, to a runner in this pod. */
void pod_open_link(const Slot *slot, Site *site, Lifetime *lifetime, SiteOpened opened);

/* start.c */
bool kubernetes_check_job(Cloud *cloud, const RoleList *roles, const char *group, GError **error);
void kubernetes_start(const Placement *const *placements, const JobSpec *const *specs, Lifetime *lifetime,
                      DoneCallback done, void *data);
json_t *kubernetes_describe(const Placement *const *placements, const JobSpec *const *specs);
/* Does what is left once the first role's Job, which has this uid, is known to exist. */
void kubernetes_adopt(const Placement *first, const char *job_uid, Lifetime *lifetime, DoneCallback done,
                      void *data);

/* nodes.c */
void kubernetes_list_nodes(Cloud *cloud, Lifetime *lifetime, NodesCallback done, void *data);
char *kubernetes_node_of(Cloud *cloud, const Job *job, const Task *task);

/* observe.c */
void kubernetes_observe(const Placement *placement, Lifetime *lifetime, ObserveCallback gone, void *data);
char *kubernetes_explain_wait(const Placement *placement);

/* release.c */
void kubernetes_signal(const Placement *placement, Lifetime *lifetime, DoneCallback done, void *data);
void kubernetes_release(const Placement *placement, Lifetime *lifetime, DoneCallback done, void *data);
