/* Reads the jobs that still need something done back into memory, a page at a time, and begins nothing. */
#pragma once

#include "server/live_job.h"

/* There must be none in memory. After an error, some may be. */
void recovery_begin(Jobs *jobs, DoneCallback done, void *data);
