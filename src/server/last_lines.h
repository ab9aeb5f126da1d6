/* What a failed task printed last. In a job of several tasks or processes, the others' output buries that. */
#pragma once

#include "server/context.h"

/* For a task whose log is whole. If its ending (job/diagnosis.h) may turn out to be the job's, adds
 * `last_lines` to it. A log that cannot be read is no error. May call back at once. */
void last_lines_add(Server *server, const Placement *placement, json_t *ending, Lifetime *lifetime,
                    DoneCallback done, void *data);
