/* Which of a job's curves a request means by its `name`, `task` and `all`, and how the API shows a value. */
#pragma once

#include "server/call.h"
#include "server/curves.h"

typedef struct CurvesQuery {
    Selection selection;
    int64_t points; /* the most of each curve */
} CurvesQuery;

/* It lasts as long as the call. NULL after answering with an error. */
CurvesQuery *curves_query_new(Call *call, int64_t default_points);
/* Both give an array of const Series. Usage is chosen by its exact name, or by there being no `name`. */
GPtrArray *curves_query_curves(const CurvesQuery *query, const Curves *curves);
GPtrArray *curves_query_usage(const CurvesQuery *query, const Curves *curves);
/* The most points of each, so that the answer as a whole is bounded too. */
size_t curves_query_share(const CurvesQuery *query, size_t curve_count);

/* A number, whole where it is; or the string "NaN", "Infinity" or "-Infinity". */
json_t *view_value(double value);
