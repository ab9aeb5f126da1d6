/* Measures the real scheduler (src/queue) in virtual time. */
#pragma once

#include "base/error.h"
#include "queue/queue.h"
#include "queue/terms.h"

#define SECOND INT64_C(1000)
#define HOUR (3600 * SECOND)

enum {
    GPUS_PER_NODE = 8,
    NODE_LIMIT = 10000,
};

/* Times are milliseconds. */
typedef struct TraceJob {
    int64_t submitted;
    int64_t duration;
    int64_t gpus;
} TraceJob;

/* trace.c. Both give an array of TraceJob, in the order of submission. */
GArray *trace_read(const char *path, GError **error);
GArray *trace_invent(void);

/* replay.c. Prints a table, and returns whether every check held. With 0 nodes it chooses how many. */
bool replay_report(const GArray *trace, int64_t nodes, GError **error);

/* pass.c. Prints as JSON the processor time of passes, in milliseconds. */
void pass_report(int rounds);

/* main.c. The nodes are named by their numbers, and have two islands of connected cards. */
void add_node(Queue *queue, int64_t number, const char *model);
