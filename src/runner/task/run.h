/* `stoker-runner run FOLDER`: claims a task folder (wire/task.h), carries out its plan and records the end.
 */
#pragma once

#include <stdbool.h>

typedef enum RunMode {
    RUN_PLAIN,
    RUN_HELD,        /* it gets ready, and then claims the task only if a byte comes on stdin */
    RUN_WITH_STATUS, /* it exits 0 only if the task succeeded, for a launcher that shows that */
} RunMode;

/* Returns the exit code: 1, with a line on stderr, if the task can be neither run nor left to another runner.
 * Stderr is closed once the claim is settled. How the task went is in its records. */
int run_task(const char *folder, RunMode mode);
/* The same in place of a runner that could not be started: the task ends, and `why` says so. */
int fail_task(const char *folder, const char *why);
