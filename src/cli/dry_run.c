#include "cli/dry_run.h"

#include <inttypes.h>

#include "base/text.h"
#include "cli/fields.h"
#include "cli/table.h"
#include "spec/job_spec.h"

static char *describe_value(const json_t *value)
{
    return json_is_string(value) ? json_to_bytes(value) : json_to_text(value);
}

static char *describe_command(const json_t *command)
{
    g_auto(GStrv) words = g_new0(char *, json_array_size(command) + 1);
    for (size_t index = 0; index < json_array_size(command); index++)
        words[index] = describe_value(json_array_get(command, index));
    return text_join_arguments((const char *const *)words);
}

static char *describe_package(const json_t *package)
{
    g_autofree char *files = count_describe(json_get_number(package, "files"), "file");
    g_autofree char *size = field_size(package, "size");
    return package ? g_strdup_printf("%s, %s", files, size) : NULL;
}

static void add_members(Table *table, const char *label, json_t *object)
{
    const char *key;
    json_t *value;
    json_object_foreach(object, key, value) {
        g_autofree char *text = describe_value(value);
        table_take_field(table, label, json_is_null(value) ? NULL : g_strconcat(key, "=", text, NULL));
    }
}

static void add_files(Table *table, const json_t *files)
{
    size_t index;
    json_t *file;
    json_array_foreach(files, index, file) {
        table_take_field(table, "#   file", json_get_bytes(file, "path"));
        g_autofree char *text = json_get_bytes(file, "text");
        g_auto(GStrv) lines = g_strsplit(g_strchomp(text), "\n", -1);
        for (char **line = lines; *line; line++)
            table_take_field(table, "#", g_strconcat("  ", *line, NULL));
    }
}

/* A process's variables take one line. */
static void add_processes(Table *table, const json_t *processes)
{
    size_t index;
    json_t *process;
    json_array_foreach(processes, index, process) {
        g_autoptr(GString) line = g_string_new(NULL);
        const char *name;
        json_t *value;
        json_object_foreach(json_object_get(process, "env"), name, value) {
            g_autofree char *text = describe_value(value);
            g_string_append_printf(line, "%s%s=%s", line->len ? " " : "", name, text);
        }
        g_autofree char *label = g_strdup_printf("#   process %zu", index);
        table_take_field(table, label, line->len ? g_strdup(line->str) : NULL);
    }
}

static void print_heading(const json_t *plan, bool has_other_roles)
{
    int64_t replicas = json_get_number(plan, "replicas");
    if (replicas == 1 && !has_other_roles) {
        printf("\n# The plan:\n");
        return;
    }
    g_autofree char *role = text_escape(json_get_text(plan, "role"));
    printf("\n# The plan of rank %" PRId64 ", ", json_get_number(plan, "rank"));
    if (replicas == 1)
        printf("the only task");
    else
        printf("the first of %" PRId64 " tasks", replicas);
    printf(" in the role %s%s:\n", role, json_get_flag(plan, "service") ? ", a service" : "");
}

static void print_plan(const json_t *plan, const json_t *package, bool has_other_roles)
{
    g_autoptr(Table) table = table_new();
    table_take_field(table, "#   package", describe_package(package));
    table_take_field(table, "#   workdir", json_get_bytes(plan, "workdir"));
    size_t index;
    json_t *step;
    json_array_foreach(json_object_get(plan, "steps"), index, step)
        table_take_field(table, "#   step", describe_value(step));
    add_files(table, json_object_get(plan, "files"));
    int64_t ports = json_get_number(plan, "ports");
    table_take_field(table, "#   holds", ports > 0 ? count_describe(ports, "port") : NULL);
    table_take_field(table, "#   command", describe_command(json_object_get(plan, "command")));
    add_members(table, "#   env", json_object_get(plan, "env"));
    add_processes(table, json_object_get(plan, "processes"));
    add_members(table, "#   limit", json_object_get(plan, "limits"));
    print_heading(plan, has_other_roles);
    table_print(table, stdout);
}

static void print_request(const json_t *request)
{
    g_autoptr(Table) table = table_new();
    table_take_field(table, "#   command", describe_command(json_object_get(request, "command")));
    g_autofree char *script = json_get_bytes(request, "script");
    g_auto(GStrv) lines = g_strsplit(g_strchomp(script), "\n", -1);
    for (char **line = lines; *line; line++)
        table_take_field(table, line == lines ? "#   input" : "#", g_strdup(*line));
    printf("\n# The scheduler would be sent:\n");
    table_print(table, stdout);
}

bool dry_run_print(const Call *call, const json_t *answer, GError **error)
{
    if (call->json) {
        print_json(answer);
        return true;
    }
    g_autoptr(JobSpec) spec = job_spec_new();
    if (!job_spec_read_json(spec, json_object_get(answer, "spec"), "the server's answer", error))
        return false;
    g_autofree char *yaml = job_spec_to_yaml(spec);
    fputs(yaml, stdout);
    if (json_object_get(answer, "refusal"))
        return true;
    if (json_object_get(answer, "trials"))
        printf("\n# This makes %" PRId64 " trials. What follows is the first.\n",
               json_get_number(answer, "trials"));
    const json_t *others = json_object_get(answer, "other_plans");
    print_plan(json_object_get(answer, "plan"), json_object_get(answer, "package"),
               json_array_size(others) > 0);
    size_t index;
    json_t *plan;
    json_array_foreach(others, index, plan)
        print_plan(plan, NULL, true);
    if (json_object_get(answer, "request"))
        print_request(json_object_get(answer, "request"));
    return true;
}
