#include "cli/metric_text.h"

#include <math.h>

#include "base/units.h"

#define WHOLE_LIMIT 1e10
#define SIZE_LIMIT 1e18

static char *describe_cores(double cores)
{
    return g_strdup_printf("%.0f%%", cores * 100);
}

static char *describe_percent(double percent)
{
    return g_strdup_printf("%.0f%%", percent);
}

static char *describe_bytes(double bytes)
{
    return size_describe((int64_t)MIN(bytes, SIZE_LIMIT));
}

const Resource resources[RESOURCE_COUNT] = {
    {"cpu", describe_cores},
    {"memory", describe_bytes},
    {"gpu", describe_percent},
    {"gpu_memory", describe_bytes},
};

double metric_value(const json_t *value)
{
    return json_is_string(value) ? g_ascii_strtod(json_string_value(value), NULL) : json_number_value(value);
}

char *metric_describe(double value)
{
    if (isnan(value))
        return g_strdup("NaN");
    bool is_whole = ABS(value) < WHOLE_LIMIT && value == (double)(int64_t)value;
    return g_strdup_printf(is_whole ? "%.0f" : "%.5g", value);
}

char *metric_field(const json_t *object, const char *key, Describer describe)
{
    const json_t *value = json_object_get(object, key);
    return value && !json_is_null(value) ? describe(metric_value(value)) : NULL;
}
