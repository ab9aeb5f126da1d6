/* Chooses the processes that a warning signal is meant for. It reads their memory, so only a helper does it.
 *
 * Those are the ones that handle it. Left out are a forked copy of one, such as a data loader's worker, which
 * has merely inherited the handler; a shell that catches it only to die tidily; and, unless there is nobody
 * else, a launcher, which would pass it on once more or stop the job. */
#pragma once

#include "runner/system/process.h"

/* `name` is the signal's, without "SIG". */
void choose_recipients(const ProcessList *processes, int signal_number, const char *name,
                       ProcessList *recipients);
