/* What a task has on its node only while it runs: the scratch folder, and the FIFO for its metrics. */
#pragma once

#include "runner/task/logs.h"
#include "runner/task/values.h"

/* Says in `facts` where they are. A task whose node cannot make the FIFO runs without. */
bool scratch_make(Bytes plan, Facts *facts, Logs *logs, Failure *failure);
/* The plan's token must be a valid one. */
bool scratch_remove(Bytes plan, Failure *failure);
