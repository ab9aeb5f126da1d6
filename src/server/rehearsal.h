/* What a job would do, for a dry run. */
#pragma once

#include "server/context.h"

/* Places the job, which is not stored, on the first site that is ready. Then gives `answer` its `plan`,
 * `other_plans` and, on a cloud with a scheduler, `request`. */
void rehearsal_describe(const Server *server, const Cloud *cloud, Job *job, const JobSpec *spec,
                        json_t *answer);
