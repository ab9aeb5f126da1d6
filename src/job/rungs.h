/* Successive halving, without waiting: a trial goes on while it is among the best of all that have come as
 * far.
 *
 * Rung 0 is at a first step, and each further one at `factor` times the step of the one before. */
#pragma once

#include "job/job.h"

typedef struct Rungs Rungs;

/* The sweep must outlast them. */
Rungs *rungs_new(const Job *sweep, int64_t first_step, int64_t factor);
void rungs_free(Rungs *rungs);

double rungs_step(const Rungs *rungs, size_t rung);
/* Counts a trial's marks from that rung on. */
void rungs_add(Rungs *rungs, const json_t *marks, size_t first_rung);
/* Why a trial with these marks, which have been counted, is to stop, to be freed; or NULL. */
char *rungs_judge(const Rungs *rungs, const json_t *marks);
