/* Hands a job's events to the store. However many share a batch, its state is written once. */
#pragma once

#include "server/live_job.h"

/* For an event that was just folded in, with the sentence that that gave. `changed` is the only task that it
 * can have changed, or NULL. `documents` are further arguments of job_table_save(), or NULL. `saved` gets the
 * LiveJob and that function's result. */
void saving_add(LiveJob *live, const JobEvent *event, const char *sentence, const Task *changed,
                json_t *documents, StoreCallback saved);
/* For a job that is forgotten. The era must end too. */
void saving_free(Saving *saving);
