/* Clears away what a finished job has on each of its sites: logs, Python layer and the package's copy. Files
 * that the job made stay unless it is deleted with its outputs, and all files stay while another job shares
 * them. */
#pragma once

#include "job/job.h"
#include "server/context.h"

/* `deletion` is the API's answer. A folder that could not be removed is listed as kept. */
typedef void (*RemovalCallback)(void *data, json_t *deletion);

/* Safe to repeat. Nothing is removed on a site that has left the configuration. The job must outlast the
 * lifetime. */
void removal_begin(Server *server, const Job *job, Lifetime *lifetime, RemovalCallback done, void *data);
/* The same for a sweep, which has no files but those of its trials, and deletes these. */
void sweep_removal_begin(Server *server, const Job *sweep, Lifetime *lifetime, RemovalCallback done,
                         void *data);

/* What the callback gets. */
json_t *removal_describe(const Job *job, json_t *kept, bool is_shared);
