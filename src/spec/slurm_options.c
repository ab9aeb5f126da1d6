#include "spec/slurm_options.h"

#include "base/text.h"
#include "spec/values.h"

#define FIELD(member) .offset = offsetof(SlurmOptions, member)

#define KEEPS_OUTPUT "Stoker keeps the output, for `stoker logs`"
#define SETS_ENVIRONMENT "set variables with `env` or -e"
#define RUNS_SBATCH "it would keep Stoker from following the job"

enum {
    TIME_PART_LIMIT = 100 * 1000 * 1000,
    LIST_LIMIT = 4000,
};

static const struct {
    const char *name;
    const char *obstacle;
} reserved_options[] = {
    {"array", "this version of Stoker has no job arrays"},
    {"chdir", "set `workdir`"},
    {"clusters", "give each cluster a cloud of its own"},
    {"error", KEEPS_OUTPUT},
    {"export", SETS_ENVIRONMENT},
    {"export-file", SETS_ENVIRONMENT},
    {"get-user-env", SETS_ENVIRONMENT},
    {"help", RUNS_SBATCH},
    {"input", "a job has no input; redirect it in the command"},
    {"job-name", "set `name`"},
    {"open-mode", KEEPS_OUTPUT},
    {"output", KEEPS_OUTPUT},
    {"partition", "set `partition`"},
    {"quiet", RUNS_SBATCH},
    {"requeue", "Stoker never runs a job twice"},
    {"signal", "set `warn_signal` and `warn_before`"},
    {"test-only", RUNS_SBATCH},
    {"time", "set `timeout`"},
    {"usage", RUNS_SBATCH},
    {"version", RUNS_SBATCH},
    {"wait", "use `stoker wait`"},
    {"wrap", "set `run`"},
};

const char *slurm_option_obstacle(const char *name)
{
    /* sbatch takes any start of a name for the whole. */
    for (size_t index = 0; index < G_N_ELEMENTS(reserved_options); index++) {
        if (g_str_has_prefix(reserved_options[index].name, name))
            return reserved_options[index].obstacle;
    }
    return NULL;
}

static bool check_option(const char *option, GError **error)
{
    g_autofree char *shown = text_excerpt(option);
    if (!g_str_has_prefix(option, "--") || !g_ascii_isalpha(option[2]))
        return error_set(error, ERROR_INVALID, "write '%s' in sbatch's long form, as --name or --name=value",
                         shown);
    g_autofree char *name = g_strndup(option + 2, strcspn(option + 2, "="));
    const char *obstacle = slurm_option_obstacle(name);
    return !obstacle || error_set(error, ERROR_INVALID, "%s cannot be given: %s", shown, obstacle);
}

static bool read_options(const Value *value, GError **error)
{
    if (!arguments_type.read(value, error))
        return false;
    for (char **option = *(char ***)value->field; option && *option; option++) {
        if (!check_option(*option, error))
            return false;
    }
    return true;
}

static const ValueType options_type = {
    .read = read_options, .write = strings_field_write, .clear = strings_field_clear};

const Key slurm_option_keys[] = {
    {"partition", &word_type, FIELD(partition)},
    {"account", &word_type, FIELD(account)},
    {"qos", &word_type, FIELD(qos)},
    {"constraint", &word_type, FIELD(constraint), .limit = LIST_LIMIT},
    {"exclude", &word_type, FIELD(exclude), .limit = LIST_LIMIT},
    {"gpu_type", &word_type, FIELD(gpu_type)},
    {"options", &options_type, FIELD(options)},
    {0},
};

char *slurm_options_describe(const SlurmOptions *options)
{
    g_autoptr(GString) text = g_string_new(NULL);
    for (const Key *key = slurm_option_keys; key->type == &word_type; key++) {
        const char *value = G_STRUCT_MEMBER(const char *, options, key->offset);
        bool is_gpu_type = key->offset == offsetof(SlurmOptions, gpu_type);
        if (value)
            g_string_append_printf(text, is_gpu_type ? " %s %s" : " --%s=%s", key->name, value);
    }
    for (char **option = options->options; option && *option; option++)
        g_string_append_printf(text, " %s", *option);
    return text_escape(g_strchug(text->str));
}

static bool add_time_part(const char *text, int64_t unit, int64_t *seconds)
{
    uint64_t number = 0;
    bool is_number = g_ascii_string_to_unsigned(text, 10, 0, TIME_PART_LIMIT, &number, NULL);
    *seconds += (int64_t)number * unit;
    return is_number;
}

bool slurm_time_parse(const char *text, int64_t *ret_milliseconds)
{
    if (g_ascii_strcasecmp(text, "infinite") == 0 || g_ascii_strcasecmp(text, "unlimited") == 0) {
        *ret_milliseconds = 0;
        return true;
    }
    const char *dash = strchr(text, '-');
    g_autofree char *days = dash ? g_strndup(text, (size_t)(dash - text)) : g_strdup("0");
    g_auto(GStrv) parts = g_strsplit(dash ? dash + 1 : text, ":", -1);
    guint count = g_strv_length(parts);
    int64_t seconds = 0;
    bool is_time = count >= 1 && count <= 3 && add_time_part(days, 24 * 3600, &seconds);
    int64_t unit = dash || count == 3 ? 3600 : 60;
    for (guint index = 0; is_time && index < count; index++, unit /= 60)
        is_time = add_time_part(parts[index], unit, &seconds);
    if (is_time)
        *ret_milliseconds = seconds * 1000;
    return is_time;
}
