/* Jobs as the API gives them: finding, choosing and describing them. */
#pragma once

#include "cli/command.h"
#include "cli/output.h"

/* -s STATE, for the commands that use state_filter() or jobs_choose(). */
extern const Option state_options[];

/* The -s flags as the end of a query: "&state=queued&state=running", or "". */
char *state_filter(const Arguments *arguments, GError **error);
Style state_style(const char *state);
/* Our own states in their order; NULL past the last. */
const char *state_name_at(size_t index);

extern const Option task_options[];

/* Adds "&NAME=VALUE", encoded. */
void query_append(GString *query, const char *name, const char *value);
/* The --task flag as the end of a query: "&task=1", or "". */
char *task_filter(const Arguments *arguments);

/* `reference` is an id or a name. A name can pass to a newer job at any time, so go on by the answer's id. */
json_t *job_fetch(Client *client, const char *reference, GError **error);
/* "/jobs/ID", then `rest`. */
char *job_target(const json_t *job, const char *rest);
/* The job once it has ended. */
json_t *job_await(Client *client, json_t *job, GError **error);

int64_t job_id(const json_t *job);
bool job_is_in(const json_t *job, const char *state);
bool job_has_ended(const json_t *job);
/* "job" or "framework" */
const char *job_noun(const json_t *job);
/* "7 (linear)" */
char *job_label(const json_t *job);
/* Whether it has several tasks or processes. */
bool job_is_gang(const json_t *job);
bool job_has_roles(const json_t *job);
/* "worker-1", or the rank in a job without roles. */
char *job_task_label(const json_t *job, int64_t rank);
/* "import: No module named 'foo'"; NULL unless it has failed. */
char *job_describe_failure(const json_t *job);
/* "job 7 (linear) failed: the command exited with 1; import: No module named 'foo'" */
char *job_describe_outcome(const json_t *job);

/* The jobs named by the words or by -s, each once. A word that names none is reported, and fails the call. */
json_t *jobs_choose(Call *call, GError **error);
/* All that match a query of GET /jobs, which is empty or begins with "&". Without --json these, and the
 * answers of jobs_act(), have only what names a job and tells its outcome. */
json_t *jobs_choose_all(Call *call, const char *query, GError **error);
/* Reorders them so that ending one makes no room for another to start. */
void jobs_put_queued_first(json_t *jobs);

/* Gives an answer about one job, or NULL. */
typedef json_t *(*JobAction)(Call *call, json_t *job, GError **error);
/* Returns the answers. A failure is reported and fails the call, and the other jobs still have their turn. */
json_t *jobs_act(Call *call, const json_t *jobs, JobAction action);
