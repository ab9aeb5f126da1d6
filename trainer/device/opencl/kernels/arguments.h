/* What the host passes to the kernels. Members are all of 32 bits, which every compiler lays out alike. No
 * buffer has more than 2^31 - 1 numbers, so an int reaches them all. */
#pragma once

/* The lanes that run together, and share memory. */
#define GROUP_SIZE 256

/* A matrix within a buffer. A missing one has no rows. */
typedef struct View {
    int first;
    int rows;
    int columns;
    int stride;
} View;

typedef struct Move {
    int to;
    int from;
    float weight;
} Move;

/* An Axis of device.h. */
typedef struct Slide {
    int input;
    int output;
    int window;
    int stride;
    int padding;
} Slide;

/* How the sums of `combine` are shared out. Each number of the target has a team in each of `slices` groups.
 */
typedef struct SumPlan {
    int rows;  /* of all the terms */
    int span;  /* the columns of each row that go into one sum: all, or 1 */
    int terms; /* of a sum, at most */
    int team_size;
    int slices;
} SumPlan;

/* What each group finds for `summarize`. */
enum {
    SUMMARY_SUM,
    SUMMARY_ABSOLUTE_SUM,
    SUMMARY_LARGEST,
    SUMMARY_COLUMNS,
};
