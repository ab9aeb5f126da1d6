/* A request to submit a job (docs/api.md), checked for what can be known from the request alone. */
#pragma once

#include "spec/job_spec.h"

typedef struct Submission {
    JobSpec *spec;
    char *package; /* NULL if none was given */
    json_t *origin;
    char *key;
    int64_t resubmit; /* or 0 */
    bool resume;
    bool rename;
    bool dry_run;
} Submission;

/* Clear the submission afterwards even if this fails. */
bool submission_read(Submission *submission, json_t *body, GError **error);
void submission_clear(Submission *submission);

/* Whether the spec names a package. */
bool submission_wants_package(const Submission *submission);
