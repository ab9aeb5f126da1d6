/* Values that are numbers: sizes, times, cores, counts and flags. */
#include "base/text.h"
#include "base/units.h"
#include "spec/job_spec.h"
#include "spec/values.h"

static json_t *write_formatted(const void *field, char *(*format)(int64_t number))
{
    int64_t number = *(const int64_t *)field;
    g_autofree char *text = number == SPEC_UNSET ? NULL : format(number);
    return text ? json_string(text) : NULL;
}

static bool read_size(const Value *value, GError **error)
{
    return node_expect(value->node, NODE_TEXT, "a size", error) &&
           size_parse(value->node->text, value->field, error);
}

static json_t *write_size(const void *field)
{
    return write_formatted(field, size_format);
}

static bool read_duration(const Value *value, GError **error)
{
    return node_expect(value->node, NODE_TEXT, "a time", error) &&
           duration_parse(value->node->text, value->field, error);
}

static json_t *write_duration(const void *field)
{
    return write_formatted(field, duration_format);
}

static bool read_timeout(const Value *value, GError **error)
{
    int64_t *timeout = value->field;
    if (value->node->kind == NODE_TEXT && g_ascii_strcasecmp(value->node->text, "none") == 0) {
        *timeout = 0;
        return true;
    }
    if (!read_duration(value, error))
        return false;
    return *timeout > 0 ||
           error_set(error, ERROR_INVALID, "0s would end the job at once; for no limit write `none`");
}

static json_t *write_timeout(const void *field)
{
    return *(const int64_t *)field == 0 ? json_string("none") : write_duration(field);
}

char *plain_number(const char *text)
{
    g_autoptr(json_t) number = json_loads(text, JSON_DECODE_ANY, NULL);
    double real = json_real_value(number);
    if (!json_is_real(number) || ABS(real) > 1e15 || (real != 0 && ABS(real) < 1e-9))
        return g_strstrip(g_strdup(text));
    char digits[G_ASCII_DTOSTR_BUF_SIZE];
    size_t length = strlen(g_ascii_formatd(digits, sizeof digits, "%.9f", real));
    while (digits[length - 1] == '0')
        length--;
    return g_strndup(digits, length - (digits[length - 1] == '.'));
}

static bool read_cores(const Value *value, GError **error)
{
    int64_t *millicores = value->field;
    if (!node_expect(value->node, NODE_TEXT, "a number of cores", error))
        return false;
    g_autofree char *text = plain_number(value->node->text);
    if (!cores_parse(text, millicores, error))
        return false;
    if (*millicores > 0)
        *millicores = MAX(*millicores, LEAST_MILLICORES);
    return true;
}

static json_t *write_cores(const void *field)
{
    int64_t millicores = *(const int64_t *)field;
    if (millicores == SPEC_UNSET)
        return NULL;
    return millicores % 1000 == 0 ? json_integer(millicores / 1000) : json_real((double)millicores / 1000);
}

static bool read_integer(const Value *value, int least, int most, GError **error)
{
    if (!node_expect(value->node, NODE_TEXT, "a whole number", error))
        return false;
    g_autofree char *text = plain_number(value->node->text);
    if (g_ascii_string_to_signed(text, 10, least, most, value->field, NULL))
        return true;
    g_autofree char *shown = text_excerpt(text);
    return error_set(error, ERROR_INVALID, "'%s' is not a whole number from %d to %d", shown, least, most);
}

static bool read_count(const Value *value, GError **error)
{
    return read_integer(value, 1, value->key->limit ? (int)value->key->limit : COUNT_LIMIT, error);
}

static bool read_tally(const Value *value, GError **error)
{
    return read_integer(value, 0, (int)value->key->limit, error);
}

static json_t *write_count(const void *field)
{
    int64_t count = *(const int64_t *)field;
    return count == SPEC_UNSET ? NULL : json_integer(count);
}

static bool read_priority(const Value *value, GError **error)
{
    return read_integer(value, -PRIORITY_LIMIT, PRIORITY_LIMIT, error);
}

static json_t *write_priority(const void *field)
{
    int64_t priority = *(const int64_t *)field;
    return priority == 0 ? NULL : json_integer(priority);
}

static void clear_priority(void *field)
{
    *(int64_t *)field = 0;
}

static bool read_flag(const Value *value, GError **error)
{
    static const char *const spellings[][2] = {{"false", "true"}, {"no", "yes"}, {"off", "on"}};
    if (!node_expect(value->node, NODE_TEXT, "true or false", error))
        return false;
    for (size_t index = 0; index < G_N_ELEMENTS(spellings); index++) {
        for (int flag = 0; flag <= 1; flag++) {
            if (g_ascii_strcasecmp(value->node->text, spellings[index][flag]) == 0) {
                *(int64_t *)value->field = flag;
                return true;
            }
        }
    }
    g_autofree char *shown = text_excerpt(value->node->text);
    return error_set(error, ERROR_INVALID, "'%s' is neither true nor false", shown);
}

static json_t *write_flag(const void *field)
{
    int64_t flag = *(const int64_t *)field;
    return flag == SPEC_UNSET ? NULL : json_boolean(flag);
}

const ValueType size_type = {.read = read_size, .write = write_size, .clear = number_field_clear};
const ValueType duration_type = {.read = read_duration, .write = write_duration, .clear = number_field_clear};
const ValueType timeout_type = {.read = read_timeout, .write = write_timeout, .clear = number_field_clear};
const ValueType cores_type = {.read = read_cores, .write = write_cores, .clear = number_field_clear};
const ValueType count_type = {.read = read_count, .write = write_count, .clear = number_field_clear};
const ValueType tally_type = {.read = read_tally, .write = write_count, .clear = number_field_clear};
const ValueType priority_type = {.read = read_priority, .write = write_priority, .clear = clear_priority};
const ValueType flag_type = {.read = read_flag, .write = write_flag, .clear = number_field_clear};
