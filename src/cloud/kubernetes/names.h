/* The names of what Stoker makes in a cluster. No I/O. */
#pragma once

#include "job/job.h"
#include "spec/kubernetes_options.h"

#define NAME_PREFIX "stoker-"
#define CONTAINER_NAME "stoker"
#define MANAGER_LABEL "app.kubernetes.io/managed-by"
#define MANAGER "stoker"
#define COMPONENT_LABEL "app.kubernetes.io/component"
#define ATTEMPT_LABEL "app.kubernetes.io/instance"

/* In a pod */
#define STORAGE_PATH "/stoker"
#define RUNNER_FOLDER "/.stoker"
#define RUNNER_FILE "stoker-runner"
#define RUNNER_PATH (RUNNER_FOLDER "/" RUNNER_FILE)

/* Each is to be freed. */
/* Of the job's present attempt, and no other; its Service has it too. */
char *attempt_name(const Job *job);
/* Each role is one Indexed Job. */
char *role_job_name(const Job *job, const Role *role);
/* The host name of a Job's pod. */
char *pod_host_name(const char *job_name, int64_t index);
