#include "metrics/curve.h"

#include <math.h>

enum {
    ASSURED_BUCKETS = 32,
};

typedef struct Sample {
    Point point;
    int64_t ordinal; /* from 1; 0 if there is no such sample */
} Sample;

typedef struct Bucket {
    Sample first;
    Sample last;
    Sample lowest;
    Sample highest;
    Sample not_finite;
} Bucket;

struct Curve {
    Bucket *buckets;
    size_t used;
    size_t capacity; /* a power of two */
    int64_t stride;  /* points in each bucket but the last */
    int64_t count;
    int64_t count_not_finite;
};

Curve *curve_new(void)
{
    Curve *curve = g_new(Curve, 1);
    *curve = (Curve){.buckets = g_new0(Bucket, 1), .capacity = 1, .stride = 1};
    return curve;
}

void curve_free(Curve *curve)
{
    if (curve)
        g_free(curve->buckets);
    g_free(curve);
}

static void bucket_add(Bucket *bucket, const Sample *sample)
{
    double value = sample->point.value;
    if (!bucket->first.ordinal)
        bucket->first = *sample;
    bucket->last = *sample;
    if (!isfinite(value)) {
        if (!bucket->not_finite.ordinal)
            bucket->not_finite = *sample;
        return;
    }
    if (!bucket->lowest.ordinal || value < bucket->lowest.point.value)
        bucket->lowest = *sample;
    if (!bucket->highest.ordinal || value > bucket->highest.point.value)
        bucket->highest = *sample;
}

/* Its distinct samples in order; returns how many. */
static size_t bucket_list(const Bucket *bucket, const Sample *samples[CURVE_BUCKET_POINTS])
{
    const Sample *all[] = {&bucket->first, &bucket->lowest, &bucket->highest, &bucket->not_finite,
                           &bucket->last};
    size_t count = 0;
    for (int64_t listed = 0; listed < bucket->last.ordinal; count++) {
        const Sample *next = &bucket->last;
        for (size_t index = 0; index < G_N_ELEMENTS(all); index++) {
            if (all[index]->ordinal > listed && all[index]->ordinal < next->ordinal)
                next = all[index];
        }
        samples[count] = next;
        listed = next->ordinal;
    }
    return count;
}

static Bucket merge_buckets(const Curve *curve, size_t first, size_t end)
{
    Bucket merged = curve->buckets[first];
    for (size_t index = first + 1; index < end; index++) {
        const Sample *samples[CURVE_BUCKET_POINTS];
        size_t count = bucket_list(&curve->buckets[index], samples);
        for (size_t place = 0; place < count; place++)
            bucket_add(&merged, samples[place]);
    }
    return merged;
}

static size_t make_room(Curve *curve, bool may_grow)
{
    size_t capacity = curve->capacity;
    if (capacity < (may_grow ? CURVE_BUCKET_LIMIT : ASSURED_BUCKETS)) {
        curve->capacity *= 2;
        curve->buckets = g_renew(Bucket, curve->buckets, curve->capacity);
        return capacity * sizeof(Bucket);
    }
    curve->used /= 2;
    curve->stride *= 2;
    for (size_t index = 0; index < curve->used; index++)
        curve->buckets[index] = merge_buckets(curve, 2 * index, 2 * index + 2);
    return 0;
}

size_t curve_add(Curve *curve, Point point, bool may_grow)
{
    size_t growth = 0;
    if (curve->count == (int64_t)curve->used * curve->stride) {
        if (curve->used == curve->capacity)
            growth = make_room(curve, may_grow);
        curve->buckets[curve->used++] = (Bucket){0};
    }
    curve->count_not_finite += !isfinite(point.value);
    bucket_add(&curve->buckets[curve->used - 1], &(Sample){point, ++curve->count});
    return growth;
}

int64_t curve_count(const Curve *curve)
{
    return curve->count;
}

int64_t curve_count_not_finite(const Curve *curve)
{
    return curve->count_not_finite;
}

double curve_last(const Curve *curve)
{
    return curve->used ? curve->buckets[curve->used - 1].last.point.value : NAN;
}

double curve_last_step(const Curve *curve)
{
    return curve->used ? curve->buckets[curve->used - 1].last.point.step : 0;
}

double curve_min(const Curve *curve)
{
    Sample lowest = merge_buckets(curve, 0, curve->used).lowest;
    return lowest.ordinal ? lowest.point.value : NAN;
}

double curve_max(const Curve *curve)
{
    Sample highest = merge_buckets(curve, 0, curve->used).highest;
    return highest.ordinal ? highest.point.value : NAN;
}

bool curve_at_step(const Curve *curve, double step, double *ret_value)
{
    for (size_t index = 0; index < curve->used; index++) {
        const Sample *samples[CURVE_BUCKET_POINTS];
        size_t count = bucket_list(&curve->buckets[index], samples);
        for (size_t place = 0; place < count; place++) {
            if (samples[place]->point.step >= step) {
                *ret_value = samples[place]->point.value;
                return true;
            }
        }
    }
    return false;
}

static GArray *list_groups(const Curve *curve, size_t groups)
{
    GArray *points = g_array_new(false, false, sizeof(Point));
    for (size_t group = 0; group < groups; group++) {
        Bucket merged =
            merge_buckets(curve, group * curve->used / groups, (group + 1) * curve->used / groups);
        const Sample *samples[CURVE_BUCKET_POINTS];
        size_t count = bucket_list(&merged, samples);
        for (size_t place = 0; place < count; place++)
            g_array_append_vals(points, &samples[place]->point, 1);
    }
    return points;
}

GArray *curve_thin(const Curve *curve, size_t limit)
{
    if ((uint64_t)curve->count <= limit)
        return list_groups(curve, curve->used);
    size_t each = curve->count_not_finite ? CURVE_BUCKET_POINTS : CURVE_BUCKET_POINTS - 1;
    return list_groups(curve, MIN(MAX(limit / each, 1), curve->used));
}
