/* The samples of a task's usage (LOG_USAGE in wire/task.h). */
#pragma once

#include "metrics/observation.h"

typedef enum UsageKind {
    USAGE_CPU,    /* cores, since the sample before */
    USAGE_MEMORY, /* bytes */
    USAGE_GPU,    /* percent */
    USAGE_GPU_MEMORY,
    USAGE_KIND_COUNT,
} UsageKind;

extern const char *const usage_names[USAGE_KIND_COUNT];

/* Microseconds. Zeroed, it is that of a new task. */
typedef struct UsageContext {
    double first_time;
    double time; /* of the latest sample; 0 before an attempt's first */
    double cpu_time;
} UsageContext;

/* The step is the seconds since the task's first sample. */
void usage_line_read(UsageContext *context, const char *line, Observation *observation);
