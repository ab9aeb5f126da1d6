/* The upload of a job's outputs, as commands ask for it and follow it. */
#pragma once

#include "cli/client.h"

/* Checks that the user's stored key opens the address's bucket. Without one it checks the key of this shell,
 * and gives the request what the server needs to use that too; but not after a login. */
bool outputs_prepare(Client *client, const char *address, json_t *request, GError **error);
/* The job once it has ended and owes no upload. Shows progress on a terminal. */
json_t *outputs_await(Client *client, json_t *job, GError **error);
/* False, after saying why and what to do, if the job's upload has failed or is cancelled. */
bool outputs_report(const json_t *job);
bool outputs_are_stored(const json_t *job);
/* How far it is, for people; NULL for a job without one. */
char *outputs_describe(const json_t *job);
