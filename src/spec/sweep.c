#include "spec/sweep.h"

#include <inttypes.h>

#include "base/library.h"
#include "spec/job_spec.h"

#define COUNTLESS INT64_MAX

enum {
    DEFAULT_PARALLEL = 64,
    DEFAULT_FACTOR = 3,
    SHUFFLE_ROUNDS = 4,
};

typedef struct Interval {
    double least;
    double most;
    bool is_whole;
    bool is_logarithmic;
} Interval;

static Interval interval_of(const json_t *range)
{
    Interval interval = {.is_logarithmic = g_strcmp0(json_get_text(range, "scale"), "log") == 0};
    bool ends_whole = false;
    (void)sweep_parse_number(json_get_text(range, "min"), &interval.least, &interval.is_whole);
    (void)sweep_parse_number(json_get_text(range, "max"), &interval.most, &ends_whole);
    interval.is_whole &= ends_whole;
    return interval;
}

/* The grid */

static int64_t count_values(const json_t *parameter)
{
    if (json_is_array(parameter))
        return (int64_t)json_array_size(parameter);
    Interval interval = interval_of(parameter);
    return interval.is_whole && !interval.is_logarithmic ? (int64_t)(interval.most - interval.least) + 1
                                                         : COUNTLESS;
}

static int64_t count_points(const SweepSpec *sweep)
{
    int64_t count = 1;
    const char *name = NULL;
    const json_t *parameter = NULL;
    json_object_foreach(sweep->parameters, name, parameter) {
        if (__builtin_mul_overflow(count, count_values(parameter), &count))
            return COUNTLESS;
    }
    return count;
}

static json_t *value_at(const json_t *parameter, int64_t index)
{
    if (json_is_array(parameter))
        return json_copy(json_array_get(parameter, (size_t)index));
    return json_sprintf("%" PRId64, (int64_t)interval_of(parameter).least + index);
}

/* The last parameter changes fastest, as in nested loops. */
static json_t *values_of_point(const SweepSpec *sweep, int64_t point)
{
    json_t *values = json_object();
    int64_t stride = count_points(sweep);
    const char *name = NULL;
    const json_t *parameter = NULL;
    json_object_foreach(sweep->parameters, name, parameter) {
        stride /= count_values(parameter);
        json_object_set_new(values, name, value_at(parameter, point / stride));
        point %= stride;
    }
    return values;
}

/* Chance. A stored sweep goes on from its count alone, so none of this may ever change. */

/* The finaliser of SplitMix64. */
static uint64_t mix(uint64_t state, uint64_t addend)
{
    state += (addend + 1) * UINT64_C(0x9e3779b97f4a7c15);
    state = (state ^ (state >> 30)) * UINT64_C(0xbf58476d1ce4e5b9);
    state = (state ^ (state >> 27)) * UINT64_C(0x94d049bb133111eb);
    return state ^ (state >> 31);
}

/* A permutation of the numbers below `count`: a Feistel network, applied until it lands among them. */
static int64_t shuffle(uint64_t seed, int64_t index, int64_t count)
{
    unsigned half = (g_bit_storage((gulong)count) + 1) / 2;
    uint64_t mask = (UINT64_C(1) << half) - 1;
    uint64_t place = (uint64_t)index;
    do {
        for (uint64_t round = 0; round < SHUFFLE_ROUNDS; round++) {
            uint64_t low = place & mask;
            place = (low << half) | ((place >> half) ^ (mix(mix(seed, round), low) & mask));
        }
    } while (place >= (uint64_t)count);
    return (int64_t)place;
}

/* The library is a part of the C library, and so is always there. */
static double interpolate_logarithms(double least, double most, double share)
{
    static double (*power)(double base, double exponent);
    static const LibraryFunction functions[] = {{"pow", &power}, {0}};
    if (!power && !library_load("libm.so.6", functions, "", NULL))
        g_error("cannot load libm");
    return power(least, 1 - share) * power(most, share);
}

static json_t *draw(const json_t *parameter, uint64_t chance)
{
    if (count_values(parameter) != COUNTLESS)
        return value_at(parameter, (int64_t)(chance % (uint64_t)count_values(parameter)));
    Interval interval = interval_of(parameter);
    double share = (double)(chance >> 11) * 0x1p-53;
    double most = interval.most + interval.is_whole;
    double number = interval.is_logarithmic ? interpolate_logarithms(interval.least, most, share)
                                            : interval.least * (1 - share) + most * share;
    number = CLAMP(number, interval.least, interval.most);
    char digits[G_ASCII_DTOSTR_BUF_SIZE];
    return interval.is_whole ? json_sprintf("%" PRId64, (int64_t)number)
                             : json_string(g_ascii_formatd(digits, sizeof digits, "%.6g", number));
}

static json_t *draw_values(const SweepSpec *sweep, uint64_t chance)
{
    json_t *values = json_object();
    const char *name = NULL;
    const json_t *parameter = NULL;
    json_object_foreach(sweep->parameters, name, parameter)
        json_object_set_new(values, name, draw(parameter, mix(chance, json_object_size(values))));
    return values;
}

json_t *sweep_values(const SweepSpec *sweep, int64_t trial)
{
    uint64_t seed = mix(0, (uint64_t)MAX(sweep->seed, 0));
    int64_t points = count_points(sweep);
    if (points == COUNTLESS)
        return draw_values(sweep, mix(seed, (uint64_t)trial));
    return values_of_point(sweep, sweep->trials == SPEC_UNSET ? trial - 1 : shuffle(seed, trial - 1, points));
}

int64_t sweep_trial_count(const SweepSpec *sweep)
{
    return sweep->trials == SPEC_UNSET ? count_points(sweep) : MIN(sweep->trials, count_points(sweep));
}

int64_t sweep_parallel(const SweepSpec *sweep)
{
    return sweep->parallel == SPEC_UNSET ? DEFAULT_PARALLEL : sweep->parallel;
}

int64_t sweep_factor(const SweepSpec *sweep)
{
    return sweep->factor == SPEC_UNSET ? DEFAULT_FACTOR : sweep->factor;
}

/* A trial's keys */

/* In one pass, so that a value is never searched. */
static void fill_in_text(json_t *text, const json_t *values)
{
    g_autoptr(GString) filled = g_string_new(NULL);
    for (const char *rest = json_string_value(text); *rest;) {
        size_t length = *rest == '{' ? strcspn(rest + 1, "{}") : 0;
        g_autofree char *name = length && rest[length + 1] == '}' ? g_strndup(rest + 1, length) : NULL;
        const char *value = name ? json_get_text(values, name) : NULL;
        g_string_append_len(filled, value ? value : rest, value ? -1 : 1);
        rest += value ? length + 2 : 1;
    }
    json_string_set(text, filled->str);
}

/* Shell code is left alone: there a value would be code. */
static void fill_in_keys(json_t *keys, const json_t *values)
{
    size_t index = 0;
    const char *name = NULL;
    json_t *item = NULL;
    json_array_foreach(json_object_get(keys, "run"), index, item)
        fill_in_text(item, values);
    json_array_foreach(json_object_get(keys, "args"), index, item)
        fill_in_text(item, values);
    json_object_foreach(json_object_get(keys, "env"), name, item)
        fill_in_text(item, values);
    json_object_foreach(json_object_get(keys, "roles"), name, item)
        fill_in_keys(item, values);
}

json_t *sweep_trial_keys(const json_t *job, int64_t trial, const json_t *values)
{
    json_t *shared = json_copy((json_t *)job);
    json_object_del(shared, "sweep");
    json_object_del(shared, "notify");
    json_t *keys = json_deep_copy(shared);
    json_decref(shared);
    fill_in_keys(keys, values);
    if (!json_object_get(keys, "env"))
        json_object_set_new(keys, "env", json_object());
    json_object_update_new(json_object_get(keys, "env"), json_deep_copy(values));
    json_object_set_new(json_object_get(keys, "env"), "STOKER_TRIAL", json_sprintf("%" PRId64, trial));
    const char *outputs = json_get_text(job, "outputs");
    if (outputs)
        json_object_set_new(
            keys, "outputs",
            json_sprintf("%s%strial-%" PRId64, outputs, g_str_has_suffix(outputs, "/") ? "" : "/", trial));
    return keys;
}

/* Checks */

static bool check_shell_code(const char *code, const char *name, GError **error)
{
    g_autofree char *placeholder = g_strdup_printf("{%s}", name);
    g_autofree char *braced = g_strdup_printf("${%s}", name);
    g_autofree char *plain = g_strdup_printf("$%s", name);
    if (!code || !strstr(code, placeholder) || strstr(code, braced) || strstr(code, plain))
        return true;
    return error_set(error, ERROR_INVALID,
                     "%s is not filled in within shell code; write \"%s\" there, or give `run` as a list",
                     placeholder, plain);
}

static bool check_placeholders(const json_t *keys, const char *name, GError **error)
{
    g_autofree char *placeholder = g_strdup_printf("{%s}", name);
    const char *key = NULL;
    const json_t *value = NULL;
    json_object_foreach((json_t *)keys, key, value) {
        const char *text = json_string_value(value);
        bool is_code = g_str_equal(key, "run") || g_str_equal(key, "setup");
        if (is_code && !check_shell_code(text, name, error))
            return false;
        if (!is_code && text && strstr(text, placeholder))
            return error_set(error, ERROR_INVALID,
                             "%s is not filled in within `%s`; only arguments and `env` can vary",
                             placeholder, key);
    }
    return true;
}

static bool check_parameter(const SweepSpec *sweep, const char *name, const json_t *job, GError **error)
{
    if (sweep->trials == SPEC_UNSET && count_values(json_object_get(sweep->parameters, name)) == COUNTLESS)
        return error_set(error, ERROR_INVALID,
                         "the range of %s makes no grid; say how many `trials` to draw, or list its values",
                         name);
    const char *role = NULL;
    const json_t *keys = NULL;
    json_object_foreach(json_object_get(job, "roles"), role, keys) {
        if (!check_placeholders(keys, name, error))
            return false;
    }
    return check_placeholders(job, name, error);
}

static bool check_objective(const SweepSpec *sweep, GError **error)
{
    if (sweep->minimize && sweep->maximize)
        return error_set(error, ERROR_INVALID, "it has one objective; keep `minimize` or `maximize`");
    if (sweep->first_rung == SPEC_UNSET && sweep->factor == SPEC_UNSET)
        return true;
    if (!sweep->minimize && !sweep->maximize)
        return error_set(error, ERROR_INVALID,
                         "`halving` compares a metric; name it in `minimize` or `maximize`");
    return (sweep->first_rung != SPEC_UNSET && sweep_factor(sweep) > 1) ||
           error_set(error, ERROR_INVALID, "`halving` needs a `first_step`, and a `factor` of 2 or more");
}

static bool check_keys(const SweepSpec *sweep, const json_t *job, GError **error)
{
    if (!sweep->parameters)
        return error_set(error, ERROR_INVALID,
                         "it has no `parameters`; add some, as in {lr: [0.1, 0.01]} or --sweep lr=0.1,0.01");
    const char *name = NULL;
    const json_t *parameter = NULL;
    json_object_foreach(sweep->parameters, name, parameter) {
        if (!check_parameter(sweep, name, job, error))
            return false;
    }
    if (sweep_trial_count(sweep) > TRIAL_LIMIT)
        return error_set(error, ERROR_INVALID,
                         "the grid is past the limit of %d trials; say how many `trials` to draw from it",
                         TRIAL_LIMIT);
    return check_objective(sweep, error);
}

bool sweep_check(const JobSpec *spec, GError **error)
{
    g_autoptr(json_t) keys = schema_write(sweep_keys, &spec->sweep);
    if (json_object_size(keys) == 0)
        return true;
    g_autoptr(json_t) job = job_spec_to_json(spec);
    if (check_keys(&spec->sweep, job, error))
        return true;
    g_prefix_error(error, "sweep: ");
    return false;
}
