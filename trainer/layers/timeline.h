/* The order in which sequences are stepped through together. They are ranked from the longest down, so those
 * that are still running at a step are the first ones, and nothing is padded. */
#pragma once

#include "layers/layer.h"

typedef struct Timeline {
    int64_t steps;
    const int32_t *ranked; /* the sequences */
    const int32_t *starts; /* each step's first place in `rows`, then their count */
    const int32_t *rows;   /* step by step, the row of each sequence that is running */
} Timeline;

/* A scrap of the frame. */
const Timeline *timeline_new(Frame *frame, Sequences sequences, bool reverse);

static inline int64_t timeline_running(const Timeline *timeline, int64_t time)
{
    return timeline->starts[time + 1] - timeline->starts[time];
}

static inline const int32_t *timeline_rows(const Timeline *timeline, int64_t time)
{
    return timeline->rows + timeline->starts[time];
}
