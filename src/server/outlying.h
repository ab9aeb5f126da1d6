/* The sites that the stop or deletion of a job waits for, beyond those of its own tasks: where its earlier
 * attempts ran, or a sweep's trials. */
#pragma once

#include "server/jobs.h"

/* Calls back for each of them that turns out to be unreachable. */
void outlying_await_trouble(const Jobs *jobs, const Job *job, Lifetime *lifetime, Callback troubled,
                            void *data);
/* What is wrong with one of them, to be freed; or NULL. */
char *outlying_explain_trouble(const Jobs *jobs, const Job *job);
