/* Brings a job's datasets from their object stores to the site where it starts. The node has no key, no TLS
 * and perhaps no route, so a process of the server's reads the store, and this passes bytes between that and
 * the link (wire/dataset.h). */
#pragma once

#include "server/context.h"

/* Refuses a job whose owner has no key for one of its addresses. */
bool datasets_check_keys(const Server *server, int64_t owner, const JobSpec *spec, GError **error);

bool datasets_need_fetching(const Placement *placement, const JobSpec *spec);
/* ERROR_UNREACHABLE means "try again later"; that goes on where this was. Calls back from the loop. */
void datasets_fetch(Server *server, const Placement *placement, const JobSpec *spec, Lifetime *lifetime,
                    DoneCallback done, void *data);
