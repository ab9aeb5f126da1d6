/* stoker show */
#include <inttypes.h>

#include "base/text.h"
#include "cli/fields.h"
#include "cli/jobs.h"
#include "cli/outputs.h"
#include "cli/table.h"
#include "cli/task_table.h"
#include "cli/trial_table.h"

typedef struct Field {
    const char *title;
    const char *key;
    char *(*describe)(const json_t *object, const char *key);
} Field;

static char *describe_run_time(const json_t *job, const char *key)
{
    return field_interval(job, key, "ended_at");
}

/* The path that the user gave says more than the package's hash. */
static char *describe_from_spec(const json_t *job, const char *key)
{
    return json_get_bytes(json_object_get(job, "spec"), key);
}

/* No longer than a command; --json has all of it. */
static char *describe_code(const json_t *job, const char *key)
{
    enum {
        LENGTH_LIMIT = 200,
    };
    g_autofree char *code = describe_from_spec(job, key);
    return code ? text_shorten(code, LENGTH_LIMIT) : NULL;
}

static char *describe_size(const json_t *job, const char *key)
{
    return json_get_number(job, key) > 1 ? field_number(job, key) : NULL;
}

static char *describe_processes(const json_t *job, const char *key)
{
    int64_t count = json_get_number(json_array_get(json_object_get(job, "roles"), 0), key);
    return count > 1 && !job_has_roles(job) ? g_strdup_printf("%" PRId64 " in each task", count) : NULL;
}

/* A gang has these in its tables. */
static char *describe_host(const json_t *job, const char *key)
{
    return json_get_number(job, "size") > 1 ? NULL : json_get_bytes(job, key);
}

static char *describe_ids(const json_t *job, const char *key)
{
    const json_t *tasks = json_object_get(job, key);
    return json_array_size(tasks) > 1 ? NULL : describe_device_ids(json_array_get(tasks, 0));
}

static bool is_on_kubernetes(const json_t *job)
{
    return g_strcmp0(json_get_text(job, "cloud_type"), "kubernetes") == 0;
}

static char *describe_on_slurm(const json_t *job, const char *key)
{
    return is_on_kubernetes(job) ? NULL : json_get_bytes(job, key);
}

static char *describe_on_kubernetes(const json_t *job, const char *key)
{
    return is_on_kubernetes(job) ? json_get_bytes(job, key) : NULL;
}

static char *describe_upload(const json_t *job, const char *key G_GNUC_UNUSED)
{
    return outputs_describe(job);
}

static char *describe_failure(const json_t *job, const char *key G_GNUC_UNUSED)
{
    return job_describe_failure(job);
}

static char *describe_flag(const json_t *job, const char *key)
{
    return json_get_flag(job, key) ? g_strdup("yes") : NULL;
}

static char *describe_retries(const json_t *job, const char *key)
{
    return json_get_number(job, key) > 0 ? field_number(job, key) : NULL;
}

static char *describe_after(const json_t *job, const char *key)
{
    const json_t *ids = json_object_get(job, key);
    g_autoptr(GString) text = g_string_new(NULL);
    for (size_t index = 0; index < json_array_size(ids); index++)
        g_string_append_printf(text, "%s%" JSON_INTEGER_FORMAT, index ? ", " : "",
                               json_integer_value(json_array_get(ids, index)));
    return text->len ? g_strdup(text->str) : NULL;
}

static char *describe_trial(const json_t *job, const char *key)
{
    const json_t *trial = json_object_get(job, key);
    if (!json_is_object(trial))
        return NULL;
    GString *text = g_string_new(NULL);
    g_string_printf(text, "%" PRId64 " of sweep %" PRId64 ":", json_get_number(trial, "number"),
                    json_get_number(trial, "sweep"));
    const char *name = NULL;
    const json_t *value = NULL;
    json_object_foreach(json_object_get(trial, "parameters"), name, value) {
        g_autofree char *bytes = json_to_bytes(value);
        g_string_append_printf(text, " %s=%s", name, bytes);
    }
    return g_string_free(text, FALSE);
}

// clang-format off
static const Field fields[] = {
    {"Status", "status", json_get_bytes},
    {"Cause", "cause", json_get_bytes},
    {"Message", "message", json_get_bytes},
    {"Why", "category", describe_failure},
    {"Exit code", "exit_code", field_number},
    {"Command", "command", json_get_bytes},
    {"Setup", "setup", describe_code},
    {"Package", "package", describe_from_spec},
    {"Image", "image", json_get_bytes},
    {"Queue", "queue", json_get_bytes},
    {"Preset", "preset", describe_from_spec},
    {"Cloud", "cloud", json_get_bytes},
    {"Partition", "group", describe_on_slurm},
    {"Namespace", "group", describe_on_kubernetes},
    {"Framework", "framework", field_number},
    {"Slurm job", "scheduler_id", describe_on_slurm},
    {"Kubernetes Job", "scheduler_id", describe_on_kubernetes},
    {"Host", "host", describe_host},
    {"Launcher", "launcher", describe_from_spec},
    {"Tasks", "size", describe_size},
    {"Processes", "processes", describe_processes},
    {"Attempt", "attempt", field_number},
    {"Retries", "retries", describe_retries},
    {"After", "after", describe_after},
    {"Trial", "trial", describe_trial},
    {"Priority", "priority", field_number},
    {"Preemptible", "preemptible", describe_flag},
    {"CPU", "cpu", field_number},
    {"Memory", "memory", field_size},
    {"GPUs", "gpus", describe_devices},
    {"NPUs", "npus", describe_devices},
    {"Device ids", "tasks", describe_ids},
    {"Timeout", "timeout", field_duration},
    {"Hang timeout", "hang_timeout", describe_from_spec},
    {"Idle timeout", "idle_timeout", describe_from_spec},
    {"Submitted", "submitted_at", field_time},
    {"Estimated start", "estimated_start", field_time},
    {"Started", "started_at", field_time},
    {"Ended", "ended_at", field_time},
    {"Kept until", "kept_until", field_time},
    {"Run time", "started_at", describe_run_time},
    {"CPU time", "cpu_time", field_duration},
    {"Peak memory", "peak_memory", field_size},
    {"Workdir", "workdir", json_get_bytes},
    {"Output", "output", json_get_bytes},
    {"Upload", "upload", describe_upload},
};
// clang-format on

static void print_last_lines(const json_t *job)
{
    g_autofree char *text = json_get_bytes(job, "last_lines");
    if (!text)
        return;
    int64_t rank = json_get_number(job, "first_failure");
    g_autofree char *label = job_task_label(job, rank);
    putchar('\n');
    bool is_frameworks =
        json_get_text(job, "type") || g_strcmp0(json_get_text(job, "cause"), "framework-ended") == 0;
    if (json_is_integer(json_object_get(job, "first_failure")))
        print_result("The last lines of %s%s:", job_has_roles(job) ? "" : "rank ", label);
    else
        print_result("The last lines of %s:", is_frameworks ? "the framework" : "that process");
    g_auto(GStrv) lines = g_strsplit(text, "\n", -1);
    for (char **line = lines; *line; line++)
        print_result("  %s", *line);
}

static void print_job(const json_t *job)
{
    g_autoptr(Table) table = table_new();
    const char *state = json_get_text(job, "state");
    table_take_field(table, "Id", field_number(job, "id"));
    table_take_field(table, "Name", json_get_bytes(job, "name"));
    table_add(table, STYLE_BOLD, "State");
    table_add(table, state_style(state), "%s", state);
    table_end_row(table);
    for (size_t index = 0; index < G_N_ELEMENTS(fields); index++)
        table_take_field(table, fields[index].title, fields[index].describe(job, fields[index].key));
    table_print(table, stdout);
    if (job_has_roles(job)) {
        putchar('\n');
        print_roles(job);
    }
    if (json_get_number(job, "size") > 1 && !json_is_object(json_object_get(job, "sweep"))) {
        putchar('\n');
        print_tasks(job);
    }
    print_earlier_attempts(job);
    print_last_lines(job);
}

static bool show(Call *call, GError **error)
{
    g_autoptr(json_t) job = job_fetch(call->client, arguments_word(&call->arguments, 0), error);
    if (job && job_is_in(job, "queued")) {
        g_autofree char *target = job_target(job, "?estimate");
        json_decref(job);
        job = client_call(call->client, "GET", target, NULL, error);
    }
    if (!job)
        return false;
    if (call->json) {
        print_json(job);
        return true;
    }
    print_job(job);
    return trials_print_best(call->client, job, stdout, error);
}

const Command show_command = {
    .name = "show",
    .alias = "describe",
    .usage = "JOB",
    .summary = "Show a job's state, settings, usage, folders and tasks",
    .details = "JOB is an id or a name. A name means the newest job that has it.",
    .examples = "show linear\n"
                "show 7 --json",
    .options = OPTION_TABLES(common_options),
    .least_words = 1,
    .most_words = 1,
    .run = show,
};
