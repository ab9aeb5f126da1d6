/* A job's curves and its tasks' usage, each with exact figures and a bounded number of points. */
#include <math.h>

#include "server/curves_query.h"
#include "server/routes.h"
#include "server/task_choice.h"

enum {
    DEFAULT_POINTS = CURVE_BUCKET_LIMIT,
};

static json_t *view_points(const Curve *curve, size_t limit)
{
    json_t *views = json_array();
    g_autoptr(GArray) points = limit ? curve_thin(curve, limit) : NULL;
    for (guint index = 0; points && index < points->len; index++) {
        Point point = g_array_index(points, Point, index);
        json_array_append_new(views, json_pack("[oo]", view_value(point.step), view_value(point.value)));
    }
    return views;
}

static json_t *view_extreme(double value)
{
    return isnan(value) ? json_null() : view_value(value);
}

static json_t *view_series(const Job *job, const Series *series, size_t limit)
{
    const Curve *curve = series->curve;
    json_t *points = view_points(curve, limit);
    g_autofree char *task = task_name(&job->tasks[series->origin.rank]);
    // clang-format off
    return json_pack("{so sI so sI ss sI sI so so so so sb so}",
                     "name", json_from_bytes(series->name),
                     "task", (json_int_t)series->origin.rank,
                     "task_name", json_from_bytes(task),
                     "process", (json_int_t)series->origin.process,
                     "source", source_name(series->origin.source),
                     "count", (json_int_t)curve_count(curve),
                     "not_finite", (json_int_t)curve_count_not_finite(curve),
                     "last", view_value(curve_last(curve)),
                     "last_step", view_value(curve_last_step(curve)),
                     "min", view_extreme(curve_min(curve)),
                     "max", view_extreme(curve_max(curve)),
                     "thinned", (int64_t)json_array_size(points) < curve_count(curve),
                     "points", points);
    // clang-format on
}

static json_t *view_all(const Job *job, const GPtrArray *chosen, size_t limit)
{
    json_t *views = json_array();
    for (guint index = 0; index < chosen->len; index++)
        json_array_append_new(views, view_series(job, chosen->pdata[index], limit));
    return views;
}

static void reply(void *data, const Curves *curves, const GError *error)
{
    Call *call = data;
    if (error) {
        call_fail(call, error);
        return;
    }
    const Job *job = call->job;
    g_autoptr(GPtrArray) chosen = curves_query_curves(call->state, curves);
    g_autoptr(GPtrArray) usage = curves_query_usage(call->state, curves);
    call_reply(call, 200,
               json_pack("{sI so ss sb so so}", "id", (json_int_t)job->id, "name", json_from_bytes(job->name),
                         "state", job_state_name(job->state), "crowded", curves_are_crowded(curves), "curves",
                         view_all(job, chosen, curves_query_share(call->state, chosen->len)), "usage",
                         view_all(job, usage, curves_query_share(call->state, usage->len))));
}

void route_metrics(Call *call)
{
    CurvesQuery *query = curves_query_new(call, DEFAULT_POINTS);
    if (!query)
        return;
    call->state = query;
    curves_read(call->server, call->job, call->lifetime, reply, call);
}
