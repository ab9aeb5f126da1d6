/* Captures where processes stand (wire/stacks.h), without pausing them. It blocks, so only a child does it.
 */
#pragma once

#include "runner/system/loop.h"
#include "runner/system/process.h"
#include "runner/task/command.h"

enum {
    CAPTURE_TIME_LIMIT = 20 * SECOND,
};

/* `started` are the plan's processes, and `job` has the task's variables. */
void capture_stacks(const ProcessList *processes, const ProcessList *started, const Command *job,
                    Buffer *capture);
