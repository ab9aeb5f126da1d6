/* What the server knows of a namespace. Two watches, of Stoker's pods and of events, serve all jobs. */
#pragma once

#include "cloud/cloud.h"
#include "cloud/kubernetes/api.h"
#include "cloud/kubernetes/pod.h"
#include "loop/waiters.h"

typedef struct Remark {
    char *text;
    bool is_warning;
} Remark;

/* The place of one pod in an Indexed Job. */
typedef struct Slot {
    struct Cluster *cluster;
    char *name;            /* the pod's host name */
    Pod *pod;              /* as last seen, also once it is deleted; NULL before that */
    int64_t deleted_since; /* monotonic times at which these were first seen */
    int64_t unfit_since;
    bool is_unlisted; /* the list that is under way has not had its pod yet */

    GArray *remarks;   /* from events, each text once */
    guint reported;    /* how many of them its job has been told */
    char *obstacle;    /* the remark by which the pod will never start, if there is one */
    char *started_pod; /* a uid, from an event */
    Waiters listeners; /* for the next change */

    bool is_wanted;   /* by this server; else it goes with its pod */
    bool is_released; /* its task is */
    bool is_retired;
    Site *site; /* pod_site.c */
} Slot;

typedef struct Cluster {
    Cloud *cloud;
    const KubernetesCluster *config;
    KubeApi *api;
    char *namespace;  /* these two are known once the cloud's site has been ready */
    char *runner_map; /* the ConfigMap's name */

    GHashTable *slots;
    Lifetime *watches; /* NULL until they are needed */
    bool has_pods;     /* they have been listed */
    bool has_events;
    Waiters listing;
    char *trouble; /* why the pods are not being followed just now, or NULL */
} Cluster;

/* Made on first use, and freed with the cloud. */
Cluster *kube_cluster_of(Cloud *cloud);
/* A CloudType's `clear`. */
void kubernetes_clear(Cloud *cloud);
/* Calls back, perhaps at once, when the pods are known. From then on they are followed. */
void cluster_follow(Cluster *cluster, Lifetime *lifetime, DoneCallback done, void *data);

/* "/api/v1/namespaces/NAMESPACE/" and `rest`, or the same for Jobs with a name that may be NULL. */
char *cluster_path(const Cluster *cluster, const char *rest);
char *cluster_job_path(const Cluster *cluster, const char *name);
/* Deletes a Job with all that it owns. `uid` may be NULL; a Job with another is spared. */
void cluster_delete_job(Cluster *cluster, Lifetime *lifetime, const char *name, const char *uid,
                        KubeReplyCallback done, void *data);

/* These make the slot if need be, and keep it until it is retired. */
Slot *cluster_slot(Cluster *cluster, const char *job_name, int64_t index);
Slot *slot_of_task(Cloud *cloud, const Job *job, const Task *task);
void slot_forget_remarks(Slot *slot);
/* Why its pod has not started, as far as is known; else NULL. */
const char *slot_wait(const Slot *slot);
/* Why it never will; or NULL. */
const char *slot_obstacle(const Slot *slot);
/* Of a pod that is being deleted: milliseconds until its node must be taken for lost. */
int64_t slot_time_left(const Slot *slot);
bool slot_is_overdue(const Slot *slot);
/* Its Job has been deleted. Should a request that was under way make that again, it is deleted again. */
void slot_retire(Slot *slot);
