/* The trainer's log on stderr, in v1's form, and its curves for `stoker metrics`. */
#pragma once

#include "engine/tally.h"

#define LOG_INFO(...) log_line('I', __FILE__, __LINE__, __VA_ARGS__)
#define LOG_WARNING(...) log_line('W', __FILE__, __LINE__, __VA_ARGS__)

void log_line(char level, const char *file, int line, const char *format, ...) G_GNUC_PRINTF(4, 5);
void log_dot(void);
/* Ends a row of dots. */
void log_finish_line(void);
/* "NAME=VALUE " for each figure; to be freed. */
char *log_describe_figures(const Tally *tally);
/* Appends the cost, as `loss`, and the figures to $STOKER_METRICS if that is set. `group` may be NULL. */
void log_metrics(const char *group, int64_t step, const Tally *tally);
