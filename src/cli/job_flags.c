#include "cli/job_flags.h"

#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "spec/container_values.h"
#include "spec/dialects/dialect.h"
#include "spec/roles.h"

#define SHELL_CHARACTERS " \t\n|&;<>()$`\\\"'*?"

const Option job_options[] = {
    {"-n, --name", "NAME", "The job's name (default: from its command)", "name", "-j --jobname --job_name"},
    {"-m, --module", "MODULE", "Run `python -m MODULE`", "module", "--module_name"},
    {"-a, --args", "TEXT", "The module's arguments, split as a shell would", "args", "--job_args"},
    {"-u, --package", "PATH", "Run in a copy of this folder, archive or s3:// address", "package",
     "--trainer_uri"},
    {"--outputs", "ADDRESS", "At the end, upload its files to s3://BUCKET/PATH", "outputs", NULL},
    {"--workdir", "FOLDER", "Run in this folder (default: the current one)", "workdir", NULL},
    {"-d, --image", "IMAGE", "Run in a container of this image", "image", "--docker_image"},
    {"--mount", "SOURCE:TARGET[:ro]", "Show a folder of the host in it; may repeat", "mounts", NULL},
    {"--dataset", "SOURCE[:cache]", "A shared dataset's name, a path or an s3:// address; may repeat",
     "datasets", NULL},
    {"--shm", "SIZE", "The size of its /dev/shm", "resources.shm", NULL},
    {"-c, --cpu", "CORES", "Reserve and limit CPU, such as 0.5 or 8", "resources.cpu", "--cpu_limit"},
    {"-M, --memory", "SIZE", "Reserve and limit memory, such as 100M or 32G", "resources.memory",
     "--memory_limit"},
    {"-g, --gpu", "[MODEL:]COUNT", "Reserve GPUs, such as 1, 0.5, A100:4 or device=0,2", "resources.gpu",
     "--gpu_limit"},
    {"--npu", "[MODEL:]COUNT", "Reserve Ascend NPUs, in the same way", "resources.npu", NULL},
    {"--replicas", "COUNT", "Run this many tasks, which start together", "replicas", NULL},
    {"--launcher", "NAME", "Tell them of one another as torch, mpi, jax or the like expects", "launcher",
     NULL},
    {"--processes", "COUNT", "Processes in each task (default: 1, or one a device)", "processes", NULL},
    {"-p, --ps", "COUNT", "Tasks in the role ps; implies --launcher tensorflow", "roles.ps", "--ps_count"},
    {"-w, --workers", "COUNT", "Tasks in the role worker; implies that too", "roles.worker",
     "--worker_count"},
    {"-e, --env", "NAME[=VALUE]", "Set a variable, or copy yours; may repeat", "env", NULL},
    {"--secret", "[VARIABLE=]NAME", "Set a variable to a stored secret; may repeat", "secrets", NULL},
    {"-t, --timeout", "TIME", "End the job after this long, such as 90s or 12h", "timeout", NULL},
    {"--grace", "TIME", "From TERM to KILL (default: 30s)", "grace", NULL},
    {"--warn-signal", "SIGNAL", "Send this, such as USR1, before any time limit", "warn_signal", NULL},
    {"--warn-before", "TIME", "Send it this long before (default: 1m)", "warn_before", NULL},
    {"--hang-timeout", "TIME", "End the job if it is silent for this long", "hang_timeout", NULL},
    {"--retries", "COUNT", "Try again after a lost node, preemption, GPU fault or hang", "retries", NULL},
    {"--retry-on", "KINDS", "Try again after these instead, such as any or hang,network", "retry_on", NULL},
    {"--after", "JOB", "Start when this job has succeeded, with its outputs; may repeat", "after", NULL},
    {"--webhook", "URL", "Post the job there when it has ended", "notify.webhook", NULL},
    {"--on-end", "TEXT", "Run this shell code beside the server when it has ended", "notify.command", NULL},
    {"--sweep", "NAME=A,B,...", "Run a trial with each value for {NAME} and $NAME; may repeat",
     "sweep.parameters", NULL},
    {"--trials", "COUNT", "Run only so many trials, drawn at random", "sweep.trials", NULL},
    {"--parallel", "COUNT", "The most trials at a time (default: 64)", "sweep.parallel", NULL},
    {"--minimize", "METRIC", "Rank the trials by this, lowest first", "sweep.minimize", NULL},
    {"--maximize", "METRIC", "The same, highest first", "sweep.maximize", NULL},
    {"--priority", "NUMBER", "Higher ones leave the queue first (default: 0)", "priority", NULL},
    {"--setup", "TEXT", "Shell code to run first, in the command's shell", "setup", NULL},
    {"--python", "PROGRAM", "The interpreter for the module and the package", "python", NULL},
    {"--no-install", NULL, "Do not install the package's Python requirements", "install", NULL},
    {"--no-check", NULL, "Queue it even if a file that it names seems to be missing", "check", NULL},
    {"--cloud", "NAME", "Where to run, of `stoker cloud list`", "cloud", NULL},
    {"-q, --queue", "QUEUE", "Run in this queue instead, of `stoker queue list`", "queue", NULL},
    {"--preset", "NAME", "Reserve what this preset of the queue says", "preset", NULL},
    {"--preemptible", NULL, "Make way for jobs of higher priority, and start again later", "preemptible",
     NULL},

    {"-f, --framework-id", "ID", "Run in this framework", "framework", "--framework"},
    {0},
};

bool is_shell_text(const char *word)
{
    return strpbrk(word, SHELL_CHARACTERS) && access(word, F_OK) < 0;
}

/* One that has a command counts even with a mistake in it, so that the mistake is what gets reported. */
static bool reads_as_job_file(const char *path)
{
    g_autoptr(Document) document = document_read_file(path, NULL);
    if (!document || node_is_empty(document->root))
        return false;
    g_autoptr(JobSpec) trial = job_spec_new();
    return is_job_document(document->root) || job_spec_read_document(trial, document, NULL);
}

static bool is_job_file(const char *word)
{
    if (strcmp(word, "-") == 0 || g_str_has_suffix(word, ".yaml") || g_str_has_suffix(word, ".yml") ||
        g_str_has_suffix(word, ".json") || is_job_script(word))
        return true;
    struct stat status;
    if (stat(word, &status) < 0 || S_ISDIR(status.st_mode))
        return false;
    if (!S_ISREG(status.st_mode))
        return true;
    return !(status.st_mode & 0111) && reads_as_job_file(word);
}

bool starts_command_after_job(const char *word, size_t position)
{
    return position > 0 && !is_shell_text(word);
}

bool starts_command_after_file(const char *word, size_t position)
{
    return !is_shell_text(word) && (position > 0 || !is_job_file(word));
}

/* Takes `value`. */
static bool apply_value(JobSpec *spec, const char *key, json_t *value, const char *source, GError **error)
{
    const char *dot = strchr(key, '.');
    g_autoptr(json_t) document = dot ? json_pack("{s%:{so}}", key, (size_t)(dot - key), dot + 1, value)
                                     : json_pack("{so}", key, value);
    return job_spec_read_json(spec, document, source, error) || error_as_usage(error);
}

static bool apply_role_count(JobSpec *spec, const char *role, const Flag *flag, GError **error)
{
    return job_spec_read_role_count(spec, role, flag->value, flag->name, error) || error_as_usage(error);
}

static json_t *variable_value(const Flag *flag, GError **error)
{
    const char *equals = strchr(flag->value, '=');
    g_autofree char *name = g_strndup(flag->value, strcspn(flag->value, "="));
    const char *value = equals ? equals + 1 : g_getenv(name);
    if (!value) {
        error_set(error, ERROR_USAGE, "%s: you have no variable %s to copy; write %s=VALUE", flag->name, name,
                  name);
        return NULL;
    }
    g_autoptr(json_t) key = json_from_bytes(name);
    return json_pack("{so}", json_string_value(key), json_from_bytes(value));
}

static bool is_relative_path(const char *key, const char *value)
{
    if (*value == '/' || *value == '~')
        return false;
    if (strcmp(key, "package") == 0)
        return g_ascii_strcasecmp(value, "none") != 0 && !strstr(value, "://");
    if (strcmp(key, "image") == 0)
        return image_is_path(value);
    return strcmp(key, "workdir") == 0;
}

static json_t *mount_value(const char *mount)
{
    size_t length = strcspn(mount, ":");
    g_autofree char *source = g_strndup(mount, length);
    bool is_path_here = length && *source != '~' && !g_str_has_prefix(source, CLAIM_SOURCE_PREFIX);
    g_autofree char *path = is_path_here ? g_canonicalize_filename(source, NULL) : g_strdup(source);
    g_autofree char *resolved = g_strconcat(path, mount + length, NULL);
    return json_from_bytes(resolved);
}

/* NAME=A,B,C, or NAME=MIN..MAX for a range. */
static json_t *parameter_value(const Flag *flag, GError **error)
{
    g_auto(GStrv) sides = g_strsplit(flag->value, "=", 2);
    if (!sides[1]) {
        error_set(error, ERROR_USAGE, "%s: give a name and its values, as in lr=0.1,0.01 or seed=1..5",
                  flag->name);
        return NULL;
    }
    g_auto(GStrv) values = g_strsplit(sides[1], ",", -1);
    g_auto(GStrv) bounds = g_strsplit(sides[1], "..", 2);
    double number = 0;
    bool is_whole = false;
    bool is_range = sweep_parse_number(bounds[0], &number, &is_whole) &&
                    sweep_parse_number(bounds[1], &number, &is_whole);
    g_autoptr(json_t) name = json_from_bytes(sides[0]);
    return json_pack("{so}", json_string_value(name),
                     is_range ? json_pack("{ss ss}", "min", bounds[0], "max", bounds[1])
                              : json_from_strings(values));
}

/* Those of all such flags, in place of the file's. */
static json_t *earlier_jobs(const Arguments *arguments, const Option *option)
{
    json_t *jobs = json_array();
    for (size_t index = 0; index < arguments->flags->len; index++) {
        const Flag *flag = &g_array_index(arguments->flags, Flag, index);
        if (flag->option == option)
            json_array_append_new(jobs, json_from_bytes(flag->value));
    }
    return jobs;
}

static json_t *flag_value(const Arguments *arguments, const Flag *flag, GError **error)
{
    const char *key = flag->option->key;
    if (!flag->value) /* a switch */
        return json_boolean(!g_str_has_prefix(flag->name, "--no-"));
    /* To the reader, empty means unset, and `-M "$UNSET"` would quietly lift a limit. */
    if (!*flag->value && strcmp(key, "args") != 0 && strcmp(key, "setup") != 0) {
        error_set(error, ERROR_USAGE, "%s: %s cannot be empty", flag->name, key);
        return NULL;
    }
    if (strcmp(key, "env") == 0)
        return variable_value(flag, error);
    if (strcmp(key, "sweep.parameters") == 0)
        return parameter_value(flag, error);
    if (strcmp(key, "after") == 0)
        return earlier_jobs(arguments, flag->option);
    if (strcmp(key, "mounts") == 0)
        return mount_value(flag->value);
    if (strcmp(key, "datasets") == 0) {
        g_autofree char *dataset = dataset_resolve_flag(flag->value);
        return json_from_bytes(dataset);
    }
    bool is_program_path = strcmp(key, "python") == 0 && strchr(flag->value, '/') && *flag->value != '~';
    if (!is_program_path && !is_relative_path(key, flag->value))
        return json_from_bytes(flag->value);
    g_autofree char *path = g_canonicalize_filename(flag->value, NULL);
    return json_from_bytes(path);
}

static bool apply_flag(JobSpec *spec, const Arguments *arguments, const Flag *flag, GError **error)
{
    const char *key = flag->option->key;
    g_autoptr(json_t) value = flag_value(arguments, flag, error);
    if (!value)
        return false;
    if (g_str_has_prefix(key, "roles."))
        return apply_role_count(spec, key + strlen("roles."), flag, error);
    return apply_value(spec, key, g_steal_pointer(&value), flag->name, error);
}

bool job_flags_apply_without_command(JobSpec *spec, const Arguments *arguments, GError **error)
{
    for (size_t index = 0; index < arguments->flags->len; index++) {
        const Flag *flag = &g_array_index(arguments->flags, Flag, index);
        if (flag->option->key && !apply_flag(spec, arguments, flag, error))
            return false;
    }
    return true;
}

static json_t *command_words(const Arguments *arguments, size_t skipped_words)
{
    json_t *words = json_array();
    for (size_t index = skipped_words; index < arguments->words->len; index++)
        json_array_append_new(words, json_from_bytes(arguments_word(arguments, index)));
    for (char **word = arguments->rest; word && *word; word++)
        json_array_append_new(words, json_from_bytes(*word));
    return words;
}

static bool every_role_has_a_command(const JobSpec *spec)
{
    g_autoptr(RoleList) roles = role_list_new(spec);
    ROLE_FOREACH(role, roles) {
        if (!role->has_own_command)
            return false;
    }
    return true;
}

bool job_flags_apply_commands(JobSpec *spec, const Arguments *arguments, size_t skipped_words, GError **error)
{
    g_autoptr(GString) lines = g_string_new(NULL);
    for (size_t index = skipped_words; index < arguments->words->len; index++)
        g_string_append_printf(lines, "%s\n", arguments_word(arguments, index));
    g_autofree char *code = opus_join_lines(lines->str);
    json_t *run = arguments->rest ? json_from_strings(arguments->rest) : *code ? json_from_bytes(code) : NULL;
    return !run || apply_value(spec, "run", run, "the command", error);
}

static bool apply_command(JobSpec *spec, const Arguments *arguments, size_t skipped_words, GError **error)
{
    g_autoptr(json_t) words = command_words(arguments, skipped_words);
    size_t count = json_array_size(words);
    if (count == 0)
        return true;
    if (arguments_have(arguments, "--module")) {
        if (!arguments->rest_follows_dashes || arguments_have(arguments, "--args"))
            return error_set(error, ERROR_USAGE, "a module's arguments go either in -a 'TEXT' or after --");
        return apply_value(spec, "args", json_incref(words), "the arguments", error);
    }
    const char *shell_text = arguments_word(arguments, skipped_words);
    if (spec->framework && count > 1 && !arguments->rest)
        return job_flags_apply_commands(spec, arguments, skipped_words, error);
    if (shell_text && count > 1) {
        return error_set(
            error, ERROR_USAGE,
            "'%s' is shell text, which must be one word; put all of the command inside the quotes",
            shell_text);
    }
    if (every_role_has_a_command(spec))
        return error_set(
            error, ERROR_USAGE,
            "every role has a command of its own, so this one would never run; change theirs in the job file");
    bool is_text = shell_text || (count == 1 && skipped_words > 0 && !arguments->rest_follows_dashes);
    return apply_value(spec, "run", json_incref(is_text ? json_array_get(words, 0) : words), "the command",
                       error);
}

bool job_flags_apply(JobSpec *spec, const Arguments *arguments, size_t skipped_words, GError **error)
{
    return job_flags_apply_without_command(spec, arguments, error) &&
           apply_command(spec, arguments, skipped_words, error);
}
