#include "spec/sbatch_dialect.h"

#include <inttypes.h>

#include "base/text.h"
#include "base/units.h"
#include "spec/values.h"

#define SCRIPT_COPY "\"$STOKER_SCRATCH/script\""

enum {
    SHORTEST_ABBREVIATION = 3,
    AMOUNT_LIMIT = 1000000,
    SLURM_SIGNAL_LEAD = 60, /* seconds */
};

typedef struct Translation {
    SbatchScript *script;
    JobSpec *spec;
    json_t *passed; /* for `slurm.options` */
    bool is_one_task;
    const SbatchOption *option; /* the present one */
} Translation;

typedef struct Rule Rule;
struct Rule {
    const char *name;
    bool (*apply)(Translation *translation, const Rule *rule, const char *value, GError **error);
    const char *section; /* of the key, or NULL */
    const char *key;
};

/* Takes over the value. */
static bool set_key(const Translation *translation, const char *section, const char *key, json_t *value,
                    GError **error)
{
    g_autoptr(json_t) document =
        section ? json_pack("{s{so}}", section, key, value) : json_pack("{so}", key, value);
    const SbatchOption *option = translation->option;
    const char *file = translation->script->source;
    g_autofree char *source = option ? g_strdup_printf("%s:%zu", file, option->line) : g_strdup(file);
    return job_spec_read_json(translation->spec, document, source, error);
}

static bool refuse(const Translation *translation, const char *wanted, GError **error)
{
    const SbatchOption *option = translation->option;
    g_autofree char *shown = text_excerpt(option->value ? option->value : "");
    return error_set(error, ERROR_INVALID, "%s:%zu: --%s: expected %s, not '%s'", translation->script->source,
                     option->line, option->name, wanted, shown);
}

static bool pass_on(const Translation *translation, const char *name, const char *value)
{
    g_autofree char *word = g_strconcat("--", name, value ? "=" : NULL, value, NULL);
    json_array_append_new(translation->passed, json_from_bytes(word));
    return true;
}

static bool parse_count(const char *text, uint64_t *ret_count)
{
    return g_ascii_string_to_unsigned(text, 10, 0, AMOUNT_LIMIT, ret_count, NULL);
}

static bool apply_text(Translation *translation, const Rule *rule, const char *value, GError **error)
{
    return set_key(translation, rule->section, rule->key, json_from_bytes(value), error);
}

static bool apply_name(Translation *translation, const Rule *rule, const char *value,
                       GError **error G_GNUC_UNUSED)
{
    if (!apply_text(translation, rule, value, NULL))
        sbatch_script_warn(
            translation->script, translation->option->line,
            "--job-name is ignored: a name is printable, has at most %d characters and is no number",
            NAME_LENGTH_LIMIT);
    return true;
}

static bool apply_folder(Translation *translation, const Rule *rule, const char *value, GError **error)
{
    g_autofree char *path = *value == '~' ? g_strdup(value) : g_canonicalize_filename(value, NULL);
    return apply_text(translation, rule, path, error);
}

static bool apply_time(Translation *translation, const Rule *rule, const char *value, GError **error)
{
    int64_t milliseconds = 0;
    if (!slurm_time_parse(value, &milliseconds))
        return refuse(translation, "minutes, H:M:S or D-H:M:S", error);
    g_autofree char *time = milliseconds ? duration_format(milliseconds) : g_strdup("none");
    return apply_text(translation, rule, time, error);
}

/* For an amount that is given per core or per GPU, how many there are; 0 if Slurm has to work that out. */
static int64_t multiplier(const Translation *translation, const char *name)
{
    const JobSpec *spec = translation->spec;
    if (g_str_has_suffix(name, "-per-cpu"))
        return translation->is_one_task ? MAX(spec->millicores / 1000, 1) : 0;
    if (g_str_has_suffix(name, "-per-gpu"))
        return translation->is_one_task ? device_request_count(&spec->gpu) : 0;
    return 1;
}

static bool apply_cores(Translation *translation, const Rule *rule, const char *value, GError **error)
{
    uint64_t count = 0;
    if (!parse_count(value, &count) || count == 0)
        return refuse(translation, "a whole number from 1", error);
    int64_t cores = (int64_t)count * multiplier(translation, rule->name);
    return cores ? set_key(translation, rule->section, rule->key, json_integer(cores), error)
                 : pass_on(translation, rule->name, value);
}

static bool apply_memory(Translation *translation, const Rule *rule, const char *value, GError **error)
{
    /* A bare number is mebibytes, and 0 is all that the node has. */
    size_t digits = strspn(value, G_CSET_DIGITS);
    int64_t times = multiplier(translation, rule->name);
    if (times == 0 || (digits > 0 && strspn(value, "0") == digits && value[digits] != '.'))
        return pass_on(translation, rule->name, value);
    g_autofree char *size = g_strconcat(value, value[digits] ? "" : "M", NULL);
    int64_t bytes = 0;
    if (!size_parse(size, &bytes, NULL) || bytes > INT64_MAX / times)
        return refuse(translation, "a size such as 4000M or 16G", error);
    g_autofree char *total = size_format(bytes * times);
    return apply_text(translation, rule, total, error);
}

/* From COUNT, TYPE:COUNT or TYPE. */
static bool set_gpus(Translation *translation, const char *request, GError **error)
{
    const char *colon = strrchr(request, ':');
    uint64_t count = 1;
    bool has_count = parse_count(colon ? colon + 1 : request, &count);
    if ((!has_count && (colon || !g_ascii_isalnum(*request))) || strchr(request, ','))
        return refuse(translation, "GPUs of one type, as COUNT or TYPE:COUNT", error);
    g_autofree char *type =
        has_count ? g_strndup(request, colon ? (size_t)(colon - request) : 0) : g_strdup(request);
    return set_key(translation, "resources", "gpu", json_integer((json_int_t)count), error) &&
           set_key(translation, "slurm", "gpu_type", json_from_bytes(type), error);
}

static bool apply_gpus(Translation *translation, const Rule *rule, const char *value, GError **error)
{
    bool is_per_node = translation->is_one_task || g_str_has_suffix(rule->name, "-per-node");
    return is_per_node ? set_gpus(translation, value, error) : pass_on(translation, rule->name, value);
}

static bool apply_gres(Translation *translation, const Rule *rule, const char *value, GError **error)
{
    g_auto(GStrv) items = g_strsplit(value, ",", -1);
    g_autoptr(GString) others = g_string_new(NULL);
    bool has_gpus = false;
    for (char **item = items; *item; item++) {
        if (has_gpus || (!g_str_equal(*item, "gpu") && !g_str_has_prefix(*item, "gpu:"))) {
            g_string_append_printf(others, "%s%s", others->len ? "," : "", *item);
            continue;
        }
        has_gpus = true;
        if (!set_gpus(translation, strchr(*item, ':') ? strchr(*item, ':') + 1 : "1", error))
            return false;
    }
    return others->len == 0 || pass_on(translation, rule->name, others->str);
}

static bool apply_layout(Translation *translation, const Rule *rule, const char *value,
                         GError **error G_GNUC_UNUSED)
{
    return translation->is_one_task || pass_on(translation, rule->name, value);
}

/* From [{R|B}:]SIGNAL[@SECONDS]. The signal goes to whatever handles it, so the letters change nothing. */
static bool apply_signal(Translation *translation, const Rule *rule, const char *value, GError **error)
{
    const char *colon = strchr(value, ':');
    g_auto(GStrv) parts = g_strsplit(colon ? colon + 1 : value, "@", 2);
    uint64_t seconds = SLURM_SIGNAL_LEAD;
    if (!parts[0] || (parts[1] && !parse_count(parts[1], &seconds)))
        return refuse(translation, "[B:]SIGNAL[@SECONDS]", error);
    g_autofree char *lead = duration_format((int64_t)MAX(seconds, 1) * 1000);
    return apply_text(translation, rule, parts[0], error) &&
           set_key(translation, NULL, "warn_before", json_string(lead), error);
}

/* Applied in this order, since some amounts depend on earlier ones. */
static const Rule rules[] = {
    {"job-name", apply_name, NULL, "name"},
    {"chdir", apply_folder, NULL, "workdir"},
    {"time", apply_time, NULL, "timeout"},
    {"signal", apply_signal, NULL, "warn_signal"},
    {"partition", apply_text, "slurm", "partition"},
    {"account", apply_text, "slurm", "account"},
    {"qos", apply_text, "slurm", "qos"},
    {"constraint", apply_text, "slurm", "constraint"},
    {"exclude", apply_text, "slurm", "exclude"},
    {"nodes", .apply = apply_layout},
    {"ntasks", .apply = apply_layout},
    {"ntasks-per-node", .apply = apply_layout},
    {"gres", .apply = apply_gres},
    {"gpus", .apply = apply_gpus},
    {"gpus-per-node", .apply = apply_gpus},
    {"gpus-per-task", .apply = apply_gpus},
    {"cpus-per-task", apply_cores, "resources", "cpu"},
    {"cpus-per-gpu", apply_cores, "resources", "cpu"},
    {"mem", apply_memory, "resources", "memory"},
    {"mem-per-cpu", apply_memory, "resources", "memory"},
    {"mem-per-gpu", apply_memory, "resources", "memory"},
};

/* The rule with that name, or else the first whose name begins so. */
static const Rule *find_rule(const char *name)
{
    const Rule *found = NULL;
    for (const Rule *rule = rules; rule < rules + G_N_ELEMENTS(rules); rule++) {
        if (g_str_equal(rule->name, name))
            return rule;
        if (!found && strlen(name) >= SHORTEST_ABBREVIATION && g_str_has_prefix(rule->name, name))
            found = rule;
    }
    return found;
}

static void take_other_option(Translation *translation, const SbatchOption *option)
{
    const char *obstacle = slurm_option_obstacle(option->name);
    if (obstacle)
        sbatch_script_warn(translation->script, option->line, "--%s is ignored: %s", option->name, obstacle);
    else if (!g_str_equal(option->name, "no-requeue"))
        pass_on(translation, option->name, option->value);
}

static bool apply_options(Translation *translation, GError **error)
{
    const GPtrArray *options = translation->script->options;
    const SbatchOption *last[G_N_ELEMENTS(rules)] = {0};
    for (guint index = 0; index < options->len; index++) {
        const SbatchOption *option = options->pdata[index];
        const Rule *rule = find_rule(option->name);
        if (rule)
            last[rule - rules] = option;
        else
            take_other_option(translation, option);
    }
    for (size_t index = 0; index < G_N_ELEMENTS(rules); index++) {
        if (last[index] && rules[index].apply == apply_layout && g_strcmp0(last[index]->value, "1") != 0)
            translation->is_one_task = false;
    }
    for (size_t index = 0; index < G_N_ELEMENTS(rules); index++) {
        const SbatchOption *option = translation->option = last[index];
        if (option && (!option->value || !*option->value))
            return refuse(translation, "a value", error);
        if (option && !rules[index].apply(translation, &rules[index], option->value, error))
            return false;
    }
    translation->option = NULL;
    return true;
}

/* What Slurm tells a script of one task on one node, unless it does so itself. */
static const struct {
    const char *name;
    const char *value;
} usual_variables[] = {
    {"SLURM_JOB_ID", "$STOKER_JOB_ID"},
    {"SLURM_JOBID", "$STOKER_JOB_ID"},
    {"SLURM_JOB_NODELIST", "$STOKER_HOSTS"},
    {"SLURM_NODELIST", "$STOKER_HOSTS"},
    {"SLURM_JOB_NUM_NODES", "1"},
    {"SLURM_NNODES", "1"},
    {"SLURM_NTASKS", "1"},
    {"SLURM_NTASKS_PER_NODE", "1"},
    {"SLURM_NODEID", "0"},
    {"SLURM_PROCID", "0"},
    {"SLURM_LOCALID", "0"},
};

/* With one task, all that srun does is to run its command. */
const char sbatch_srun_stand_in[] =
    "command -v srun >/dev/null || srun() { while :; do case $1 in "
    "-[cGJnNt]|--cpu-bind|--cpus-per-task|--gpus|--gres|--mem|--mpi|--nodes|--ntasks|--ntasks-per-node) shift; shift;; "
    "-*) shift;; *) break;; esac; done; \"$@\"; }; ";

/* Those parts of Slurm that the script mentions and that any cloud can give. */
static void append_surroundings(GString *code, const Translation *translation)
{
    const char *text = translation->script->text;
    int64_t cores = translation->spec->millicores / 1000;
    if (strstr(text, "SLURM_SUBMIT_DIR"))
        g_string_append(code, "export SLURM_SUBMIT_DIR=\"$PWD\"; ");
    if (strstr(text, "SLURM_JOB_NAME"))
        g_string_append(code, "export SLURM_JOB_NAME=\"$STOKER_JOB_NAME\"; ");
    if (strstr(text, "SLURM_CPUS_PER_TASK") && cores > 0)
        g_string_append_printf(code, "export SLURM_CPUS_PER_TASK=\"${SLURM_CPUS_PER_TASK:-%" PRId64 "}\"; ",
                               cores);
    for (size_t index = 0; index < G_N_ELEMENTS(usual_variables); index++) {
        const char *name = usual_variables[index].name;
        const char *value = usual_variables[index].value;
        if (strstr(text, name) && (translation->is_one_task || *value == '$'))
            g_string_append_printf(code, "export %s=\"${%s:-%s}\"; ", name, name, value);
    }
    if (strstr(text, "srun") && translation->is_one_task)
        g_string_append(code, sbatch_srun_stand_in);
}

static bool is_plain_bash(const char *interpreter)
{
    static const char *const spellings[] = {"", "/bin/bash", "/usr/bin/bash", "/usr/bin/env bash", NULL};
    return !interpreter || g_strv_contains(spellings, interpreter);
}

/* As the kernel reads a #! line: a program, and all the rest as one argument. */
static char *interpreter_command(const char *interpreter)
{
    g_autofree char *program = g_strndup(interpreter, strcspn(interpreter, " \t"));
    const char *rest = interpreter + strlen(program);
    rest += strspn(rest, " \t");
    return text_join_arguments((const char *[]){program, *rest ? rest : NULL, NULL});
}

static char *make_code(const Translation *translation, char *const *arguments)
{
    const SbatchScript *script = translation->script;
    GString *code = g_string_new(NULL);
    append_surroundings(code, translation);
    g_autofree char *words = text_join_arguments((const char *const *)arguments);
    if (is_plain_bash(script->interpreter)) {
        /* The header is left out and its lines are kept, for the shell's messages. */
        g_autofree char *blank_lines = g_strnfill(script->header_lines, '\n');
        g_string_append_printf(code, "%s%s%s%s%s", *words ? "set -- " : "", words, *words ? "; " : "",
                               blank_lines, script->text + script->header_size);
    } else {
        g_autofree char *text = text_quote(script->text);
        g_autofree char *command = interpreter_command(script->interpreter);
        g_string_append_printf(code, "printf %%s %s >" SCRIPT_COPY " && exec %s " SCRIPT_COPY " %s", text,
                               command, words);
    }
    return g_string_free(code, FALSE);
}

static void name_after_file(const Translation *translation)
{
    g_autofree char *name = g_path_get_basename(translation->script->source);
    char *dot = strrchr(name, '.');
    if (dot)
        *dot = '\0';
    (void)set_key(translation, NULL, "name", json_from_bytes(name), NULL);
}

bool sbatch_apply(SbatchScript *script, char *const *arguments, JobSpec *spec, GError **error)
{
    g_autoptr(json_t) passed = json_array();
    Translation translation = {script, spec, passed, .is_one_task = true};
    if (!apply_options(&translation, error))
        return false;
    if (!spec->name)
        name_after_file(&translation);
    /* A script sets up its own environment. */
    spec->install = false;
    g_autofree char *code = make_code(&translation, arguments);
    return set_key(&translation, "slurm", "options", json_incref(passed), error) &&
           set_key(&translation, NULL, "run", json_from_bytes(code), error);
}
