/* A request to submit a job (docs/api.md), checked for what can be known from the request alone. */
#pragma once

#include "cloud/cloud.h"

typedef struct SubmitRequest {
    JobSpec *spec;
    char *package; /* NULL if none was given */
    json_t *origin;
    json_t *storage_variables; /* or NULL */
    char *key;
    int64_t resubmit; /* or 0 */
    bool resume;
    bool rename;
    bool dry_run;

    /* Filled in by the route. */
    Cloud *cloud;
    const QueueConfig *queue; /* or NULL */
    char *group;
    bool is_paired;
    json_t *after;                       /* the ids of the jobs that the spec names, or NULL */
    struct SubmitRequest *own_framework; /* the one that is to be launched for the job, or NULL */
} SubmitRequest;

/* Clear the submission afterwards even if this fails. */
bool submit_request_read(SubmitRequest *submission, json_t *body, GError **error);
void submit_request_clear(SubmitRequest *submission);

/* Whether the spec names a package, or anything to upload. */
bool submit_request_wants_package(const SubmitRequest *submission);
