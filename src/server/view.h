/* How the API shows things. */
#pragma once

#include "job/job.h"
#include "server/context.h"

json_t *view_job(const Server *server, const Job *job);
/* Makes a brief row of store/job_listing.h into what the API shows, and returns a new reference to it. */
json_t *view_brief_row(const Server *server, json_t *row);
/* With its roles, its tasks and its stored spec, which is brought up to date with the job's name, timeout and
 * priority. */
json_t *view_job_with_spec(const Server *server, const Job *job, json_t *spec);

/* null for 0. */
json_t *view_time(int64_t microseconds);
/* A whole number where it is one. */
json_t *view_ratio(int64_t amount, int64_t unit);
/* The last of those that were followed by another. */
json_t *view_earlier_attempts(const Job *job);
