/* What the unfinished jobs are doing now, as GET /usage gives it. It never waits long for a log. */
#pragma once

#include "server/call.h"

/* `activity` is borrowed. */
typedef void (*ActivityCallback)(Call *call, json_t *activity);

/* Calls back once, from the loop. Answers errors itself. */
void activity_gather(Call *call, ActivityCallback done);
