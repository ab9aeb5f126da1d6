/* A failure's category, and what to try. What the kernel or a scheduler knows comes first; only where they
 * know nothing does the reading of the log (why/examination.h) count. */
#pragma once

#include "job/job.h"

/* Diagnoses an outcome that has its cause. `ending` (job/diagnosis.h) may be NULL. */
void failure_diagnose(const Job *job, const Role *role, const json_t *ending, Outcome *outcome);
void failure_copy(Outcome *outcome, const Outcome *original);
void failure_clear(Outcome *outcome);
