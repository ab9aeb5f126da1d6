/* What could be done about a job that has not failed. */
#pragma once

#include "job/job.h"

/* `reason` is what it waits for or how it ended, or NULL. Returns NULL if there is nothing to do. */
const char *standing_advise(const Job *job, const char *reason);
