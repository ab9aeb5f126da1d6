#include "cli/task_table.h"

#include <inttypes.h>

#include "cli/fields.h"
#include "cli/jobs.h"
#include "cli/table.h"

char *describe_devices(const json_t *object, const char *key)
{
    bool has_some = json_number_value(json_object_get(object, key)) > 0;
    g_autofree char *count = has_some ? field_number(object, key) : NULL;
    const char *model = json_get_text(object, g_str_equal(key, "npus") ? "npu_model" : "gpu_model");
    return count && model ? g_strconcat(count, " of ", model, NULL) : g_steal_pointer(&count);
}

char *describe_device_ids(const json_t *task)
{
    const json_t *ids = json_object_get(task, "devices");
    GString *text = g_string_new(NULL);
    for (size_t index = 0; index < json_array_size(ids); index++)
        g_string_append_printf(text, "%s%d", index ? "," : "",
                               (int)json_integer_value(json_array_get(ids, index)));
    return g_string_free(text, text->len == 0);
}

static char *describe_role_devices(const json_t *role)
{
    g_autofree char *gpus = describe_devices(role, "gpus");
    g_autofree char *npus = describe_devices(role, "npus");
    return gpus || npus ? g_strconcat(gpus ? "GPU: " : "NPU: ", gpus ? gpus : npus, NULL) : NULL;
}

/* Only where it differs from the usual, that every task has to succeed. */
static char *describe_rule(const json_t *role)
{
    GString *text = g_string_new(json_get_flag(role, "service") ? " service" : "");
    int64_t min_failed = json_get_number(role, "min_failed");
    if (min_failed == 0)
        g_string_append(text, " min_failed=none");
    else if (min_failed > 1)
        g_string_append_printf(text, " min_failed=%" PRId64, min_failed);
    if (json_get_number(role, "min_succeeded") > 0)
        g_string_append_printf(text, " min_succeeded=%" PRId64, json_get_number(role, "min_succeeded"));
    g_string_erase(text, 0, text->len > 0);
    return g_string_free(text, text->len == 0);
}

void print_roles(const json_t *job)
{
    g_autoptr(Table) table = table_new();
    table_add_header(table, "ROLE REPLICAS PROCESSES CPU MEMORY DEVICES RULE IMAGE COMMAND");
    size_t index;
    json_t *role;
    json_array_foreach(json_object_get(job, "roles"), index, role) {
        table_take(table, STYLE_PLAIN, json_get_bytes(role, "name"));
        table_take(table, STYLE_PLAIN, field_number(role, "replicas"));
        table_take(table, STYLE_PLAIN, field_number(role, "processes"));
        table_take(table, STYLE_PLAIN, field_number(role, "cpu"));
        table_take(table, STYLE_PLAIN, field_size(role, "memory"));
        table_take(table, STYLE_PLAIN, describe_role_devices(role));
        table_take(table, STYLE_PLAIN, describe_rule(role));
        table_take(table, STYLE_PLAIN, json_get_bytes(role, "image"));
        table_take(table, STYLE_PLAIN, json_get_bytes(role, "command"));
        table_end_row(table);
    }
    table_fit_terminal(table);
    table_print(table, stdout);
}

static void add_note(Table *table, const json_t *job, const json_t *task)
{
    bool is_first_failure = json_equal(json_object_get(job, "first_failure"), json_object_get(task, "rank"));
    g_autofree char *message = json_get_bytes(task, "message");
    const char *mark = is_first_failure                    ? "first failure"
                       : json_get_flag(task, "collateral") ? "collateral"
                                                           : "";
    if (message || *mark)
        table_add(table, is_first_failure ? STYLE_BAD : STYLE_FAINT, "%s%s%s", mark,
                  *mark && message ? ": " : "", message ? message : "");
}

void print_tasks(const json_t *job)
{
    bool has_devices =
        json_number_value(json_object_get(job, "gpus")) > 0 || json_get_number(job, "npus") > 0;
    g_autoptr(Table) table = table_new();
    table_add_header(table, has_devices ? "RANK TASK STATE HOST DEVICES TIME EXIT NOTE"
                                        : "RANK TASK STATE HOST TIME EXIT NOTE");
    size_t index;
    json_t *task;
    json_array_foreach(json_object_get(job, "tasks"), index, task) {
        const char *state = json_get_text(task, "state");
        table_take(table, STYLE_PLAIN, field_number(task, "rank"));
        table_take(table, STYLE_PLAIN, json_get_bytes(task, "name"));
        table_add(table, state_style(state), "%s", state);
        table_take(table, STYLE_PLAIN, json_get_bytes(task, "host"));
        if (has_devices)
            table_take(table, STYLE_PLAIN, describe_device_ids(task));
        table_take(table, STYLE_PLAIN, field_interval(task, "started_at", "ended_at"));
        table_take(table, STYLE_PLAIN, field_number(task, "exit_code"));
        add_note(table, job, task);
        table_end_row(table);
    }
    table_fit_terminal(table);
    table_print(table, stdout);
}

void print_earlier_attempts(const json_t *job)
{
    const json_t *attempts = json_object_get(job, "earlier_attempts");
    if (json_array_size(attempts) == 0)
        return;
    g_autoptr(Table) table = table_new();
    table_add_header(table, "ATTEMPT HOST TIME END");
    for (size_t index = 0; index < json_array_size(attempts); index++) {
        const json_t *attempt = json_array_get(attempts, index);
        table_take(table, STYLE_PLAIN, field_number(attempt, "attempt"));
        table_take(table, STYLE_PLAIN, json_get_bytes(attempt, "host"));
        table_take(table, STYLE_PLAIN, field_interval(attempt, "started_at", "ended_at"));
        table_take(table, STYLE_PLAIN, json_get_bytes(attempt, "message"));
        table_end_row(table);
    }
    putchar('\n');
    table_fit_terminal(table);
    table_print(table, stdout);
}
