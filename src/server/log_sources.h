/* The log files that a request asks for, and what the API calls them.
 *
 * In a job of one process a stream goes by its own name. Otherwise that follows the task's rank, and in a
 * task of several processes the process's index too: "3.stdout", "3.1.stdout". */
#pragma once

#include "server/task_choice.h"

enum {
    LOG_FROM_THE_START = -1,
};

typedef struct LogSource {
    char *name;
    int64_t rank;
    char *file; /* in the task's folder */
    bool is_background;
    int64_t offset; /* where the client resumes */
} LogSource;

/* An array of LogSource, by the request's `task`, `process`, `stream` and offsets. Never empty. */
GArray *log_sources_choose(const Call *call, GError **error);
