#include "server/curves_query.h"

#include <math.h>

#include "server/task_choice.h"

#define WHOLE_NUMBER_LIMIT 1e15

enum {
    NAME_FILTER_LIMIT = 64,
    ANSWER_POINT_LIMIT = 100 * 1000,
};

static const char *const *read_names(const Call *call, GError **error)
{
    if (http_request_query(call->request, "name", NAME_FILTER_LIMIT)) {
        error_set(error, ERROR_INVALID, "give at most %d names; * in a name stands for anything",
                  NAME_FILTER_LIMIT);
        return NULL;
    }
    const char **names = lifetime_alloc(call->lifetime, (NAME_FILTER_LIMIT + 1) * sizeof *names);
    for (size_t index = 0; index < NAME_FILTER_LIMIT; index++)
        names[index] = http_request_query(call->request, "name", index);
    return names;
}

static bool read_points(const Call *call, int64_t *points, GError **error)
{
    return (call_number(call, "points", points, NULL) && (*points == 0 || *points >= CURVE_BUCKET_POINTS)) ||
           error_set(error, ERROR_INVALID, "points must be a whole number from %d up, or 0 for none",
                     CURVE_BUCKET_POINTS);
}

CurvesQuery *curves_query_new(Call *call, int64_t default_points)
{
    g_autoptr(GError) error = NULL;
    RankRange ranks = {0};
    int64_t points = default_points;
    const char *const *names = read_names(call, &error);
    if (!names || !call_choose_tasks(call, &ranks, &error) || !read_points(call, &points, &error)) {
        call_fail(call, error);
        return NULL;
    }
    CurvesQuery *query = lifetime_alloc(call->lifetime, sizeof(CurvesQuery));
    *query = (CurvesQuery){{names, ranks.first, ranks.count, call_flag(call, "all")}, points};
    return query;
}

GPtrArray *curves_query_curves(const CurvesQuery *query, const Curves *curves)
{
    return curves_select(curves, &query->selection);
}

GPtrArray *curves_query_usage(const CurvesQuery *query, const Curves *curves)
{
    const Selection *selection = &query->selection;
    GPtrArray *found = g_ptr_array_new();
    for (int64_t index = 0; index < selection->rank_count; index++) {
        for (UsageKind kind = 0; kind < USAGE_KIND_COUNT; kind++) {
            const Series *series = curves_usage(curves, selection->first_rank + index, kind);
            if (series && (!*selection->names || g_strv_contains(selection->names, series->name)))
                g_ptr_array_add(found, (void *)series);
        }
    }
    return found;
}

size_t curves_query_share(const CurvesQuery *query, size_t curve_count)
{
    return MIN((size_t)query->points, MAX(ANSWER_POINT_LIMIT / MAX(curve_count, 1), CURVE_BUCKET_POINTS));
}

json_t *view_value(double value)
{
    if (!isfinite(value))
        return json_string(isnan(value) ? "NaN" : value > 0 ? "Infinity" : "-Infinity");
    bool is_whole = ABS(value) < WHOLE_NUMBER_LIMIT && value == (double)(json_int_t)value;
    return is_whole ? json_integer((json_int_t)value) : json_real(value);
}
