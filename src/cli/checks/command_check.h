/* Checks a job's commands against the files that it will have, before it is queued (docs/checks.md). */
#pragma once

#include "base/json.h"
#include "package/package.h"
#include "spec/job_spec.h"

/* Gives the `surroundings` of a dry run of the job, or NULL if the server would not take it as it is. */
typedef json_t *(*SurroundingsSource)(void *data);

/* Prints what is likely to be wrong, and refuses what must be. `package` is NULL for a job that would run in
 * `folder`; else that is where the submitter is, or NULL. The server is asked only if something is in doubt.
 */
bool command_check(const JobSpec *spec, const Package *package, const char *folder, SurroundingsSource ask,
                   void *data, GError **error);
