/* Whether a request asks only for secrets and keys that its user has, and for calls that the server may make
 * for that user. */
#pragma once

#include "server/context.h"

/* `storage_variables` is the request's, or NULL. */
bool admit_upload(const Server *server, int64_t owner, const char *address, const json_t *storage_variables,
                  GError **error);
/* `webhook` may be NULL. */
bool admit_webhook(const Server *server, int64_t owner, const char *webhook, GError **error);
/* All that a job asks for, with the framework of its own. */
bool admit_job(const Server *server, int64_t owner, const JobSpec *spec, const json_t *storage_variables,
               GError **error);
