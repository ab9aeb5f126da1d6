#include "layers/timeline.h"

static int32_t length_of(const int32_t *starts, int32_t sequence)
{
    return starts[sequence + 1] - starts[sequence];
}

static int compare_lengths(const void *left, const void *right, void *starts)
{
    return length_of(starts, *(const int32_t *)right) - length_of(starts, *(const int32_t *)left);
}

const Timeline *timeline_new(Frame *frame, Sequences sequences, bool reverse)
{
    int32_t *ranked = SCRAP(frame, int32_t, sequences.count);
    for (int32_t sequence = 0; sequence < sequences.count; sequence++)
        ranked[sequence] = sequence;
    g_qsort_with_data(ranked, (int)sequences.count, sizeof *ranked, compare_lengths,
                      (void *)sequences.starts);

    int32_t steps = sequences.count ? length_of(sequences.starts, ranked[0]) : 0;
    int32_t *starts = SCRAP(frame, int32_t, steps + 1);
    int32_t *rows = SCRAP(frame, int32_t, sequences.starts[sequences.count]);
    int32_t count = 0;
    for (int32_t time = 0; time < steps; time++) {
        for (int64_t rank = 0; rank < sequences.count && length_of(sequences.starts, ranked[rank]) > time;
             rank++) {
            const int32_t *bounds = sequences.starts + ranked[rank];
            rows[count++] = reverse ? bounds[1] - 1 - time : bounds[0] + time;
        }
        starts[time + 1] = count;
    }
    Timeline *timeline = SCRAP(frame, Timeline, 1);
    *timeline = (Timeline){steps, ranked, starts, rows};
    return timeline;
}
