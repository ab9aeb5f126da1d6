/* Reads the keys of a sweep. */
#include <math.h>

#include "base/text.h"
#include "spec/sweep.h"
#include "spec/values.h"

#define FIELD(member) .offset = offsetof(SweepSpec, member)
#define LARGEST_WHOLE 1e15

enum {
    PARAMETER_LIMIT = 64,
    VALUE_LIMIT = 4096,
    FACTOR_LIMIT = 100,
};

typedef struct Range {
    char *min;
    char *max;
    char *scale;
} Range;

static const Key range_keys[] = {
    {"min", &word_type, .offset = offsetof(Range, min)},
    {"max", &word_type, .offset = offsetof(Range, max)},
    {"scale", &word_type, .offset = offsetof(Range, scale)},
    {0},
};

bool sweep_parse_number(const char *text, double *ret_number, bool *ret_is_whole)
{
    char *end = NULL;
    double number = text ? g_ascii_strtod(text, &end) : NAN;
    if (!isfinite(number) || end == text || *end)
        return false;
    *ret_number = number;
    *ret_is_whole = fabs(number) < LARGEST_WHOLE && text[strspn(text, "+-" G_CSET_DIGITS)] == '\0';
    return true;
}

static bool check_range(const Range *range, GError **error)
{
    double least = 0;
    double most = 0;
    bool is_whole = false;
    if (!sweep_parse_number(range->min, &least, &is_whole) ||
        !sweep_parse_number(range->max, &most, &is_whole))
        return error_set(error, ERROR_INVALID, "a range has two numbers, as in {min: 1e-5, max: 0.1}");
    if (least > most)
        return error_set(error, ERROR_INVALID, "`min` is above `max`; swap them");
    if (range->scale && !g_str_equal(range->scale, "log") && !g_str_equal(range->scale, "linear"))
        return error_set(error, ERROR_INVALID, "`scale` is `linear` or `log`");
    return g_strcmp0(range->scale, "log") != 0 || least > 0 ||
           error_set(error, ERROR_INVALID, "`scale: log` needs a `min` above 0");
}

static json_t *read_range(const Node *node, Cursor *cursor, GError **error)
{
    Range range = {0};
    bool is_sound =
        schema_read_members(range_keys, node, &range, cursor, error) && check_range(&range, error);
    json_t *keys = is_sound ? schema_write(range_keys, &range) : NULL;
    schema_clear(range_keys, &range);
    return keys;
}

static json_t *read_choices(const Node *node, Cursor *cursor, GError **error)
{
    if (!node_expect(node, NODE_LIST, "a list such as [0.1, 0.01], or a range such as {min: 1, max: 5}",
                     error))
        return NULL;
    g_autoptr(json_t) choices = json_array();
    for (size_t index = 0; index < node->values->len; index++) {
        const Node *choice = node->values->pdata[index];
        cursor->line = choice->line;
        if (!node_expect(choice, NODE_TEXT, "a value", error))
            return NULL;
        if (strlen(choice->text) > VALUE_LIMIT) {
            error_set(error, ERROR_INVALID, "a value is past the limit of %d bytes", VALUE_LIMIT);
            return NULL;
        }
        json_array_append_new(choices, json_from_bytes(choice->text));
    }
    if (json_array_size(choices) == 0)
        error_set(error, ERROR_INVALID, "has no value; give at least one");
    return json_array_size(choices) > 0 ? g_steal_pointer(&choices) : NULL;
}

static bool read_parameter(void *parameters, const char *name, const Node *node, Cursor *cursor,
                           GError **error)
{
    if (!is_variable_name(name))
        return error_set(error, ERROR_INVALID,
                         "it becomes a variable, so use letters, digits and _, and no digit first");
    if (!json_object_get(parameters, name) && json_object_size(parameters) == PARAMETER_LIMIT)
        return error_set(error, ERROR_INVALID, "past the limit of %d parameters", PARAMETER_LIMIT);
    json_t *values = (node->kind == NODE_MAP ? read_range : read_choices)(node, cursor, error);
    return values && json_object_set_new(parameters, name, values) == 0;
}

static bool read_parameters(const Value *value, GError **error)
{
    return object_read_members(value, "lines of the form `lr: [0.1, 0.01]`", read_parameter, error);
}

static const ValueType parameters_type = {
    .read = read_parameters, .write = object_write, .clear = object_clear, .merges = true};

static const Key halving_keys[] = {
    {"first_step", &count_type, FIELD(first_rung)},
    {"factor", &count_type, FIELD(factor), .limit = FACTOR_LIMIT},
    {0},
};

const Key sweep_keys[] = {
    {"parameters", &parameters_type, FIELD(parameters)},
    {"trials", &count_type, FIELD(trials), .limit = TRIAL_LIMIT},
    {"seed", &tally_type, FIELD(seed), .limit = COUNT_LIMIT},
    {"parallel", &count_type, FIELD(parallel), .limit = TRIAL_LIMIT},
    {"tolerate", &tally_type, FIELD(tolerate), .limit = TRIAL_LIMIT},
    {"minimize", &word_type, FIELD(minimize)},
    {"maximize", &word_type, FIELD(maximize)},
    {"halving", .members = halving_keys},
    {0},
};
