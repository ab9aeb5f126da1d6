/* Keeps a queued job from its cloud's queue: for the pause before a retry, and until the jobs that it follows
 * have succeeded. */
#pragma once

#include "server/live_job.h"

/* Posts EVENT_RELEASED or EVENT_GIVEN_UP in the end, which must end the lifetime. */
void hold_begin(LiveJob *live, Lifetime *lifetime);
