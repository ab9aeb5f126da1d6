/* Finding places in one log stream: by time, through its index, and by counting lines from its end. */
#pragma once

#include "runner/serve/channel.h"

/* Bytes that arrived together. */
typedef struct LogSpan {
    int64_t time; /* 0 if the index does not say */
    int64_t end;  /* INT64_MAX for the last */
} LogSpan;

/* The span that holds `offset`. Whatever state the index is in, it ends after `offset`. */
LogSpan log_find_span(const char *path, int64_t offset);
/* Where the first line that began at `time` or later starts: `size` if none did, 0 without an index. */
int64_t log_find_time(const char *path, int64_t time, int64_t size);

/* A search for the last lines. Once it is done, they start at `position`. */
typedef struct LogTail {
    int64_t position;
    int64_t lines_wanted;
    int64_t line_end; /* of the line that `position` is in */
    bool line_cut;
} LogTail;

LogTail log_tail_begin(int64_t size, int64_t lines);
/* Searches a bounded stretch, so that a long tail holds up no other channel. */
Progress log_tail_continue(LogTail *tail, const char *path, Failure *failure);
