/* From a sweep to the job that is one of its trials. */
#pragma once

#include "server/jobs.h"

/* `documents` are the sweep's: spec, origin, and perhaps upload. */
void trial_submit(Jobs *jobs, const Job *sweep, const JobSpec *spec, const json_t *documents, int64_t number);
