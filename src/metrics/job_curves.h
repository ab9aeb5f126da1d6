/* All the curves of one job. Each stream has its own, so two that use one name never mix, and the result does
 * not depend on how the streams' bytes were cut or interleaved. One thread may use it at a time. */
#pragma once

#include "metrics/axis.h"
#include "metrics/curve.h"
#include "metrics/usage_line.h"
#include "wire/buffer.h"

enum {
    STREAM_CURVE_LIMIT = 1000,
    STREAM_CURVE_RESERVE =
        100,                /* more, for names such as "loss", which a dump of settings must not crowd out */
    JOB_CURVE_LIMIT = 8000, /* beyond this only the first process gets new ones */
    JOB_CURVE_BUDGET = 16 * 1024 * 1024, /* bytes; beyond this curves get coarser instead of larger */
};

/* In order of preference. */
typedef enum Source {
    SOURCE_METRICS,
    SOURCE_TENSORBOARD,
    SOURCE_STDOUT,
    SOURCE_STDERR,
    SOURCE_PROGRESS, /* no stream itself: the bars in one of the two above */
    SOURCE_USAGE,
} Source;

typedef struct Origin {
    int64_t rank;
    int64_t process; /* 0 for a stream of the whole task */
    Source source;
} Origin;

/* A curve, which has at least one point, and what it is of. */
typedef struct Series {
    char *name;
    Origin origin;
    size_t stream;
    Curve *curve;
    int64_t attempt; /* of its last point */
    Axis axis;
} Series;

/* Empty or NULL members choose everything. */
typedef struct Selection {
    const char *const *names; /* may have * and ?; one that matches nothing is tried in any case */
    int64_t first_rank;
    int64_t rank_count;
    bool every_origin; /* rather than the preferred one for each name */
} Selection;

typedef struct Curves Curves;
typedef void (*PointCallback)(void *data, const Series *series, Point point);

/* Streams are known by their place among these. If any rank has a stream of usage, each has, in order. */
Curves *curves_new(const Origin *streams, size_t count);
Curves *curves_ref(Curves *curves);
void curves_unref(Curves *curves);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Curves, curves_unref)

/* Tells of every point as it is added. `release` is called on `data` when the curves go. */
void curves_observe(Curves *curves, PointCallback callback, void *data, GDestroyNotify release);
void curves_feed(Curves *curves, size_t stream, Bytes bytes);
/* All streams have ended; what is fed next is the next attempt's. */
void curves_end_attempt(Curves *curves);

const char *source_name(Source source);
/* Roughly, in bytes. */
size_t curves_size(const Curves *curves);
/* Whether a name was left out because of a limit. */
bool curves_are_crowded(const Curves *curves);

/* The default view of a name, or failing that of the name in another case; NULL if there is none. */
const Curve *curves_find(const Curves *curves, const char *name);
/* An array of const Series, by name and then by origin. Usage is not among them. */
GPtrArray *curves_select(const Curves *curves, const Selection *selection);
/* NULL if there has been no such sample. */
const Series *curves_usage(const Curves *curves, int64_t rank, UsageKind kind);
/* Of those tasks' curves, the one that is most likely the training loss; or NULL. */
const Series *curves_find_loss(const Curves *curves, int64_t first_rank, int64_t rank_count);
