/* Jobs' curves (metrics/job_curves.h), read from their logs when someone asks.
 *
 * The jobs that were asked about last stay in memory with their offsets, so asking again costs only the new
 * bytes. Nothing runs while nobody asks, and nothing is stored. */
#pragma once

#include "metrics/job_curves.h"
#include "server/context.h"

/* Called from the loop, never at once. `curves` is valid during the call, and NULL with an error. */
typedef void (*CurvesCallback)(void *data, const Curves *curves, const GError *error);

/* The curves cover all that has been written so far, and an unfinished last line if the job has ended. The
 * job need not outlast this call. */
void curves_read(Server *server, const Job *job, Lifetime *lifetime, CurvesCallback done, void *data);
/* The same for a live view. If that takes more than a moment, the callback gets ERROR_BUSY along with the
 * curves so far, and the reading goes on for the next who asks. */
void curves_glance(Server *server, const Job *job, Lifetime *lifetime, CurvesCallback done, void *data);
