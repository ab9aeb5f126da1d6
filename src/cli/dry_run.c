#include "cli/dry_run.h"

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

static void print_plan(const json_t *plan, const json_t *package)
{
    g_autoptr(Table) table = table_new();
    table_take_field(table, "#   package", describe_package(package));
    table_take_field(table, "#   workdir", json_get_bytes(plan, "workdir"));
    size_t index;
    json_t *step;
    json_array_foreach(json_object_get(plan, "steps"), index, step)
        table_take_field(table, "#   step", describe_value(step));
    table_take_field(table, "#   command", describe_command(json_object_get(plan, "command")));
    add_members(table, "#   env", json_object_get(plan, "env"));
    add_members(table, "#   limit", json_object_get(plan, "limits"));
    printf("\n# The plan:\n");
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
    print_plan(json_object_get(answer, "plan"), json_object_get(answer, "package"));
    return true;
}
