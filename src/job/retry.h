/* Whether a failed attempt is followed by another, and what that one inherits. */
#pragma once

#include "job/job.h"

#define RETRY_DEFAULT_KINDS "node-lost,preempted,gpu-fault,hang"

/* For a job whose verdict has just been reached. If it is to be tried again, this returns it to the queue,
 * held for a pause, and gives a sentence about that, to be freed; else NULL. */
char *retry_consider(Job *job, int64_t time);
