#include "cli/fields.h"

#include "base/units.h"

char *field_number(const json_t *object, const char *key)
{
    const json_t *value = json_object_get(object, key);
    return json_is_number(value) ? g_strdup_printf("%.15g", json_number_value(value)) : NULL;
}

char *field_size(const json_t *object, const char *key)
{
    const json_t *value = json_object_get(object, key);
    return json_is_integer(value) ? size_describe(json_integer_value(value)) : NULL;
}

char *field_duration(const json_t *object, const char *key)
{
    const json_t *value = json_object_get(object, key);
    double milliseconds = json_number_value(value) * 1000;
    return json_is_number(value) ? duration_describe((int64_t)(milliseconds + 0.5)) : NULL;
}

static GDateTime *read_time(const json_t *object, const char *key)
{
    const char *text = key ? json_get_text(object, key) : NULL;
    return text ? g_date_time_new_from_iso8601(text, NULL) : NULL;
}

char *field_time(const json_t *object, const char *key)
{
    g_autoptr(GDateTime) time = read_time(object, key);
    g_autoptr(GDateTime) local = time ? g_date_time_to_local(time) : NULL;
    return local ? g_date_time_format(local, "%F %T") : NULL;
}

char *field_interval(const json_t *object, const char *start_key, const char *end_key)
{
    g_autoptr(GDateTime) start = read_time(object, start_key);
    g_autoptr(GDateTime) end = read_time(object, end_key);
    if (!end)
        end = g_date_time_new_now_utc();
    return start ? duration_describe(MAX(g_date_time_difference(end, start), 0) / 1000) : NULL;
}
