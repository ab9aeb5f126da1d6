/* A series of any length in bounded memory. Points are kept in order of arrival, in buckets of equal count;
 * when the buckets run out, neighbours merge. Each keeps its first, last, lowest and highest point and the
 * first that is not finite, so no spike and no NaN is thinned away. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

enum {
    CURVE_BUCKET_LIMIT = 1024, /* up to this many points, all are kept */
    CURVE_BUCKET_POINTS = 5,
    CURVE_POINT_LIMIT = CURVE_BUCKET_LIMIT * CURVE_BUCKET_POINTS,
};

typedef struct Point {
    double step; /* finite */
    double value;
} Point;

typedef struct Curve Curve;

Curve *curve_new(void);
void curve_free(Curve *curve);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Curve, curve_free)

/* Returns how many bytes it grew by. Without `may_grow` it gets coarser instead, once it has a few buckets.
 */
size_t curve_add(Curve *curve, Point point, bool may_grow);

/* These are exact, whatever the length. */
int64_t curve_count(const Curve *curve);
int64_t curve_count_not_finite(const Curve *curve);
double curve_last(const Curve *curve);
double curve_last_step(const Curve *curve);
/* Of the finite values; NaN if there is none. */
double curve_min(const Curve *curve);
double curve_max(const Curve *curve);

/* The value at the first point at or after the step; false if it has not got there. In a curve that has been
 * thinned, it is the first such point that was kept. */
bool curve_at_step(const Curve *curve, double step, double *ret_value);
/* An array of at most `limit` of its Points, in order. Below CURVE_BUCKET_POINTS they may be that many. */
GArray *curve_thin(const Curve *curve, size_t limit);
