/* The jobs that still need something done: the unfinished ones, those that owe an upload, a report or a
 * notification, and those being deleted.
 *
 * An event is folded in at once, so that decisions can follow it into the same commit, but a job is started,
 * signalled or removed only when all its events are on disk. If a commit fails, everything here is dropped
 * and read back from the database, just as after a crash. What users are shown always comes from the
 * database. */
#pragma once

#include "job/event.h"
#include "server/context.h"
#include "server/watches.h"

/* Reads the jobs and takes them up where they were; `loaded` is called when the server has caught up on
 * what they did while it was away, or has tried for a second. */
Jobs *jobs_new(Server *server, DoneCallback loaded, void *data);
void jobs_free(Jobs *jobs);

/* ERROR_BUSY while the jobs are being read back. Ask before changing anything. */
bool jobs_check_ready(const Jobs *jobs, GError **error);

int64_t jobs_next_id(const Jobs *jobs);
/* Makes job jobs_next_id() from its EVENT_SUBMITTED `fields` and its `documents` (spec, origin, and perhaps
 * request_key and upload), taking over both. */
void jobs_submit(Jobs *jobs, int64_t owner, json_t *fields, json_t *documents);
/* Adds an event, taking over `data`, to the job of which `stored` was just read from the database. */
void jobs_post(Jobs *jobs, const Job *stored, JobEventType type, json_t *data);
/* The same for EVENT_UPLOAD_REQUESTED. An upload that is under way begins again. `variables` may be NULL. */
void jobs_request_upload(Jobs *jobs, const Job *stored, const char *address, json_t *variables);

/* The job with its unsaved events, where `stored` was just read from the database. */
const Job *jobs_latest(const Jobs *jobs, const Job *stored);
/* The cloud that a framework is, as long as it or any job in it is unfinished; else NULL. */
Cloud *jobs_allocation(const Jobs *jobs, int64_t framework);
/* The job that a recent request with this key made, or 0. */
int64_t jobs_find_key(const Jobs *jobs, int64_t owner, const char *key);
bool jobs_name_is_taken(const Jobs *jobs, int64_t owner, const char *name);
/* A job other than `except` that still works in or uploads the files of job `files_of`, or 0. */
int64_t jobs_find_using_files(const Jobs *jobs, int64_t files_of, int64_t except);
/* The latest line of the upload under way, or NULL. */
const json_t *jobs_upload_progress(const Jobs *jobs, int64_t id);
/* An owner of 0 is everybody. */
int64_t jobs_count(const Jobs *jobs, int64_t owner, JobState first, JobState last);
/* True if the database is sure to hold no job that is under way. */
bool jobs_are_settled(const Jobs *jobs);
/* Why the job is not getting on, or NULL. */
char *jobs_explain_wait(const Jobs *jobs, int64_t id);
/* When a queued job is likely to start, or 0; see queue_forecast(). */
int64_t jobs_estimate_start(const Jobs *jobs, int64_t id);
/* Of Job, borrowed: those with an attempt under way, but for those in frameworks. */
GPtrArray *jobs_list_active(const Jobs *jobs);
/* Of a queue of the configuration, without sweeps and the jobs in frameworks. */
int64_t jobs_count_in_queue(const Jobs *jobs, const char *queue, JobState first, JobState last);

/* Calls back once, after the job's next commit. Called from a store callback, it misses none. */
void jobs_watch(Jobs *jobs, int64_t id, Lifetime *lifetime, JobWatcher watcher, void *data);
/* Starts the queued jobs that there is room for. */
void jobs_schedule(Jobs *jobs);
