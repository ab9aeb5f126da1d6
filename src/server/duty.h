/* Takes up the one thing that a job's state calls for, and only once that state is on disk. */
#pragma once

#include "server/live_job.h"

Duty duty_of(const Job *job);
/* Safe to repeat, so recovery is nothing but a call of this. It frees a job that needs nothing more, or can
 * be dormant. */
void duty_advance(LiveJob *live);
/* `caught_up` is NULL unless the attempt was begun by an earlier server. */
void duty_begin_attempt(LiveJob *live, Callback caught_up);
/* Cancels whatever is under way for the job. */
void duty_end(LiveJob *live);
/* For a job whose unsaved events are lost: removes what nobody would know of any more. */
void duty_abandon(const LiveJob *live);
