/* The inside of Curves. job_curves.c fills it and selection.c searches it. */
#pragma once

#include "metrics/job_curves.h"
#include "metrics/stream_parser.h"

enum {
    RECENT_SERIES_COUNT = 8,
};

typedef struct Stream {
    Curves *curves;
    Origin origin;
    StreamParser parser;
    /* Both own Series, by name, and are NULL while empty. */
    GHashTable *series;
    GHashTable *bars;
    size_t series_count;
    Series *recent[RECENT_SERIES_COUNT]; /* by place on the line, since most lines are like the one before */
} Stream;

struct Curves {
    Stream *streams;
    size_t stream_count;
    GPtrArray *series;        /* all but those of usage */
    GPtrArray *usage_streams; /* by rank */
    int64_t attempt;
    size_t curve_size;
    bool is_crowded;

    PointCallback observer;
    void *observer_data;
    GDestroyNotify release_observer;
};
