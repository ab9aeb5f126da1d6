/* From the ends of a job's tasks to its own. A gang decides that by itself (wire/gang.h), since only its
 * runners see what happened first; the server steps in where a task never got to join. */
#pragma once

#include "job/job.h"

/* Takes note of what the ending of a task, which has just been concluded, says of the whole. */
void verdict_hear(Job *job, const Task *task, const json_t *ending);
/* Whether the job has failed or been stopped, though some of its tasks may not know it yet. */
bool verdict_is_grim(const Job *job);
/* Ends a job whose tasks have all ended. */
void verdict_conclude(Job *job);
