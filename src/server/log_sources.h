/* The log files that a request asks for, and what the API calls them.
 *
 * In a job of one process a stream goes by its own name. Otherwise that follows the task's rank, and in a
 * task of several processes the process's index too: "3.stdout", "3.1.stdout". */
#pragma once

#include <inttypes.h>

#include "server/task_choice.h"

#define LOG_CHUNKS_TYPE "application/vnd.stoker.log"
/* Of a stream's name, an offset and a size. */
#define LOG_CHUNK_HEADER "%s %" PRId64 " %zu\n"

enum {
    LOG_FROM_THE_START = -1,
};

typedef struct LogSource {
    char *name;
    char *label; /* its task and process, for people */
    int64_t rank;
    char *file; /* in the task's folder */
    bool is_background;
    int64_t offset; /* where the client resumes */
} LogSource;

/* An array of LogSource, by the request's `task`, `process`, `stream` and offsets. Never empty. */
GArray *log_sources_choose(const Call *call, GError **error);
/* By the request's `attempt`, which may be the one to come. */
bool log_choose_attempt(const Call *call, int64_t *ret_attempt, GError **error);

bool log_has_begun(const Job *job, const GArray *sources, int64_t attempt);
/* Whose link reads the logs of the call's job; or NULL after answering with an error. */
const Site *log_site(Call *call);
/* The start of a request to it, with a STREAM for each source. */
Buffer log_request(LinkOperation operation, const Job *job, const GArray *sources, int64_t attempt);
