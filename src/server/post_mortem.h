/* Reads the end of a failed task's log, once, so that its diagnosis is stored with its end. */
#pragma once

#include "server/context.h"

/* For a task whose log is whole. If its ending (job/diagnosis.h) may turn out to be the job's, adds to it
 * what the log shows. A log that cannot be read is no error. May call back at once. */
void post_mortem_begin(Server *server, const Placement *placement, json_t *ending, Lifetime *lifetime,
                       DoneCallback done, void *data);
