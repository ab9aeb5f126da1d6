/* Brings a site all the files that a job's tasks there start from: the package, what each made in its last
 * attempt, and the outputs of the jobs that it follows. Files that the site can see already are not sent, and
 * it is safe to repeat. */
#pragma once

#include "cloud/cloud.h"
#include "server/context.h"

bool provision_is_needed(const Job *job);
/* For all tasks in the placement's pool, or for its own if the site is that one's alone. */
void provision_site(Server *server, const Placement *placement, Lifetime *lifetime, DoneCallback done,
                    void *data);
