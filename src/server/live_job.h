/* A job that server/jobs.c has in memory. Only that and server/tenancy.c know these. */
#pragma once

#include "server/attempt.h"
#include "server/upload.h"

typedef struct LiveJob {
    Jobs *jobs;
    Job *job;
    Cloud *cloud;     /* NULL if it has left the configuration */
    unsigned unsaved; /* events not yet on disk */
    bool holds_name;
    Lifetime *action; /* of the attempt, upload or removal under way, if any */
    Attempt *attempt;
    Upload *upload;
    json_t *documents; /* only while the event that brings them is being posted */
    json_t *deletion;
    /* A framework stays here until its tenants have ended. */
    Cloud *allocation;
    GQueue tenants;
    struct LiveJob *framework; /* of a tenant, until it has ended */
    GList *tenancy;            /* its place among that one's */
} LiveJob;

/* Folds the event into the job, and has it stored. */
void live_job_post(LiveJob *live, const JobEvent *event);

/* For a job that is new or was just read: makes a framework a cloud, and puts a tenant into that of
 * `framework`, which may be NULL. */
void tenancy_begin(LiveJob *live, LiveJob *framework);
/* For a tenant that has ended. Returns its framework. */
LiveJob *tenancy_end(LiveJob *tenant);
/* Acts on a framework's state, all of which must be on disk. Safe to repeat. */
void tenancy_advance(LiveJob *framework);
/* An AttemptOwner's `is_site_needed`, for any LiveJob. */
bool tenancy_needs_site(void *data, const Task *task);
