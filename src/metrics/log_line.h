/* Finds the metrics in a line that a program printed for people. docs/metrics.md has the rules. */
#pragma once

#include "metrics/observation.h"

/* What earlier lines of the stream have said. Zeroed, it is that of a new stream. */
typedef struct LogContext {
    bool has_epoch;
    double epoch;
    bool in_traceback; /* indented lines are source code */
} LogContext;

/* `line` is clean (metrics/terminal_text.h), and the observation has been reset. */
void log_line_read(LogContext *context, const char *line, Observation *observation);
