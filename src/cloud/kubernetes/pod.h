/* What a pod's status and events mean. No I/O. */
#pragma once

#include "job/diagnosis.h"

typedef enum PodPhase {
    POD_WAITING,
    POD_RUNNING,
    POD_ENDED, /* or deleted: its runner is gone */
} PodPhase;

/* Texts from the cluster are printable and short; each may be NULL, but for the first two. */
typedef struct Pod {
    char *name;
    char *uid;
    char *job_uid;
    char *node;
    char *image; /* once it runs; with a digest, if that was pulled */
    PodPhase phase;
    bool is_link;

    char *wait;             /* why it has not started */
    bool is_hopeless;       /* for that reason it never will */
    bool fits_no_node;      /* not even an empty one */
    bool is_being_deleted;  /* also once it is */
    int64_t deletion_grace; /* milliseconds */

    int64_t exit_code; /* or JOB_NO_EXIT_CODE */
    char *last_word;   /* its termination message */

    /* If Kubernetes ended it, or is doing so: why, as the job's end. */
    char *verdict;
    Ending ending;
} Pod;

Pod *pod_read(const json_t *object, bool is_deleted);
void pod_free(Pod *pod);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Pod, pod_free)

/* A member below others, as in json_path(pod, "status", "phase", NULL); NULL if there is none. */
json_t *json_path(const json_t *object, ...) G_GNUC_NULL_TERMINATED;
/* What an Event says, on one line. */
char *event_describe(const json_t *event);
/* The uid of the pod whose runner it shows to have started; else NULL. */
const char *event_started_pod(const json_t *event);
/* Whether it shows that the pod will never start, or never be made. */
bool event_is_hopeless(const json_t *event);
