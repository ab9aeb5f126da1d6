/* The store's functions (store/store.h) for jobs and their events. Beside each are its arguments and its
 * result. A `job` is in its stored form (job/job.h). */
#pragma once

#include "store/database.h"

#define JOB_IS_UNFINISHED "state NOT IN ('succeeded', 'failed', 'stopped')"
/* For a FROM clause: the jobs that are unfinished or owe something. */
#define LIVE_JOBS "jobs INDEXED BY jobs_live WHERE (owing OR " JOB_IS_UNFINISHED ")"

enum {
    JOB_TABLE_PAGE = 256,
    /* Of a job's 2^20 places for events, those that updates and notices may take. */
    JOB_TABLE_EVENT_LIMIT = 100000,
};

/* {job, events: [{sequence, time, type, state, message, data}]} -> how many events those were. A job's first
 * event also brings spec, origin and perhaps request_key. Tasks that the job leaves out stay as they were.
 * `upload`, if it is there, is {variables} to keep for the job, or null to drop them. */
json_t *job_table_save(Database *database, const json_t *arguments, GError **error);
/* {id} */
json_t *job_table_delete(Database *database, const json_t *arguments, GError **error);

/* {owner, and id or name} -> {job, spec}, or null. A name means its newest job. */
json_t *job_table_find(Database *database, const json_t *arguments, GError **error);
/* The arguments for that, from an id or a name as users give them. */
json_t *job_table_reference(int64_t owner, const char *reference);
/* {id} -> {spec, origin}, or null */
json_t *job_table_documents(Database *database, const json_t *arguments, GError **error);
/* {id} -> {upload}, as it was saved, or null */
json_t *job_table_upload(Database *database, const json_t *arguments, GError **error);
/* {id, states, sign, limit, offset} -> {ids} of that sweep's trials, the best first: by state, then by their
 * scores times the sign, lowest first */
json_t *job_table_ranking(Database *database, const json_t *arguments, GError **error);
/* {ids} -> [{job}] of those that still exist, in that order */
json_t *job_table_pick(Database *database, const json_t *arguments, GError **error);
/* {id, limit} -> [{job}]: some of that sweep's trials */
json_t *job_table_trials(Database *database, const json_t *arguments, GError **error);
/* {id} -> {documents: {spec, origin, and perhaps upload}, marks: [{marks}] of its trials that have any} */
json_t *job_table_sweep(Database *database, const json_t *arguments, GError **error);
/* {id, after} -> {state, or none if there is no such job; events: a page of them} */
json_t *job_table_events(Database *database, const json_t *arguments, GError **error);
/* {files_of} -> [{id, state}] of the jobs that use those files, less those deleted that have ended */
json_t *job_table_sharers(Database *database, const json_t *arguments, GError **error);
/* {owner} -> [{package}] that some job uses */
json_t *job_table_packages(Database *database, const json_t *arguments, GError **error);
