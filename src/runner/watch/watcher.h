/* The helper (runner/task/helpers.h) that looks at a running task again and again, and reports what it sees.
 *
 * Looks are spaced by what they cost. A nudge brings one about at once, and a dismissal the last. */
#pragma once

#include "runner/watch/event_files.h"
#include "runner/watch/usage.h"

typedef enum ReportField {
    REPORT_EVENTS = 1, /* bytes for LOG_EVENTS (wire/task.h) */
    REPORT_USAGE = 2,  /* and for LOG_USAGE */
    /* The rest is a sample, which has the first of these. */
    REPORT_PROCESSES = 3,  /* how many there are */
    REPORT_WORKING = 4,    /* in a gang, how many of them wait for no other process */
    REPORT_GPU_USE = 5,    /* bytes: percent, for each card */
    REPORT_ANSWER = 6,     /* alone: the look that a nudge brought about is over */
    REPORT_GPU_DRIVER = 7, /* texts, in a sample, as in DriverVersions */
    REPORT_CUDA = 8,
} ReportField;

typedef struct Watcher {
    Meter meter;
    EventFiles events;
    int64_t began_at; /* of the task, on the monotonic clock */
    int64_t interval; /* the shortest between two looks */
    bool is_hurried;  /* it does not slow down with age, since a metric is a sign of life */

    int64_t next_search;
    int64_t next_usage;
} Watcher;

/* Takes a Watcher whose last two members are 0. */
void watcher_work(void *context);
