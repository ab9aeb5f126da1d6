/* Several log streams seen as one run of bytes, in the order in which LINK_LOGS sends them: by the time of
 * their spans, and then by their places in the request. A position in it is the sum of the streams' offsets.
 * Nothing here reads more than the indexes, so no cost grows with the log. It is for a helper, whose end
 * frees it. */
#pragma once

#include "runner/serve/log_search.h"

typedef struct MergedStream {
    char *path;
    int64_t size;
    const uint8_t *index;
    int64_t entries;
    /* The part that is selected. */
    int64_t start;
    int64_t end;
} MergedStream;

typedef struct MergedLog {
    MergedStream *streams;
    size_t count;
    int64_t size;
} MergedLog;

/* The request's STREAMs, as long as they are now. */
bool merged_log_open(MergedLog *log, Bytes request, Failure *failure);
/* Sets each stream's `start` and `end` to what it has between these positions. */
void merged_log_select(MergedLog *log, int64_t start, int64_t end);
/* Where that byte of that stream is. */
int64_t merged_log_position(const MergedLog *log, const MergedStream *stream, int64_t offset);
/* As log_find_span(). */
LogSpan merged_stream_span(const MergedStream *stream, int64_t offset);
