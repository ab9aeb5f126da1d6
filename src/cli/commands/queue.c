/* stoker queue list */
#include <inttypes.h>

#include "cli/command.h"
#include "cli/fields.h"
#include "cli/shares.h"
#include "cli/table.h"

static char *describe_free(const json_t *capacity, const char *free_key, const char *total_key)
{
    return json_get_flag(capacity, "known") ? field_part(capacity, free_key, total_key) : g_strdup("?");
}

static char *describe_cloud(const json_t *queue)
{
    const char *group = json_get_text(queue, "group");
    return g_strconcat(json_get_text(queue, "cloud"), group ? ":" : NULL, group, NULL);
}

static void add_row(Table *table, const json_t *queue, bool with_npus)
{
    const json_t *capacity = json_object_get(queue, "capacity");
    char *model = json_get_bytes(queue, "gpu_model");
    table_add(table, STYLE_PLAIN, "%s%s", json_get_text(queue, "name"),
              json_get_flag(queue, "default") ? "*" : "");
    table_take(table, STYLE_PLAIN, describe_cloud(queue));
    table_take(table, STYLE_PLAIN, model ? model : field_list(capacity, "models"));
    table_take(table, STYLE_PLAIN, describe_free(capacity, "gpus_free", "gpus"));
    if (with_npus)
        table_take(table, STYLE_PLAIN, describe_free(capacity, "npus_free", "npus"));
    table_take(table, STYLE_PLAIN, describe_free(capacity, "cpus_free", "cpus"));
    table_take(table, STYLE_PLAIN, field_list(capacity, "drivers"));
    table_take(table, STYLE_PLAIN, field_list(capacity, "cuda"));
    table_take(table, STYLE_PLAIN, field_duration(queue, "max_time"));
    table_take(table, STYLE_PLAIN, field_number(queue, "running"));
    table_take(table, STYLE_PLAIN, field_number(queue, "waiting"));
    table_end_row(table);
}

/* "gpu 1, cpu 8, memory 32G (default)". */
static char *describe_preset(const json_t *preset)
{
    GString *text = g_string_new(NULL);
    const char *key = NULL;
    const json_t *value = NULL;
    json_object_foreach(json_object_get(preset, "resources"), key, value) {
        g_autofree char *amount = json_is_string(value) ? json_to_bytes(value) : json_to_text(value);
        g_string_append_printf(text, "%s%s %s", text->len ? ", " : "", key, amount);
    }
    return g_string_free(g_string_append(text, json_get_flag(preset, "default") ? " (default)" : ""), FALSE);
}

static char *describe_priority(const json_t *queue)
{
    int64_t own = json_get_number(queue, "priority");
    int64_t most = json_get_number(queue, "max_priority");
    if (most == 0)
        return own ? g_strdup_printf("%" PRId64, own) : NULL;
    return g_strdup_printf("%" PRId64 ", and a job may add up to %" PRId64, own, most);
}

static void print_details(const json_t *queue)
{
    g_autoptr(Table) table = table_new();
    g_autofree char *description = json_get_bytes(queue, "description");
    const struct {
        const char *title;
        char *text;
    } fields[] = {
        {"  Users", field_list(queue, "users")},
        {"  Priority", describe_priority(queue)},
        {"  Preemptible", json_get_flag(queue, "preemptible") ? g_strdup("yes") : NULL},
        {"  Quota", field_quota(queue, "quota")},
        {"  Your quota", field_quota(queue, "user_quota")},
    };
    const json_t *presets = json_object_get(queue, "presets");
    bool has_any = description || json_array_size(presets) > 0;
    for (size_t index = 0; index < G_N_ELEMENTS(fields); index++) {
        has_any |= fields[index].text != NULL;
        table_take_field(table, fields[index].title, fields[index].text);
    }
    for (size_t index = 0; index < json_array_size(presets); index++) {
        g_autofree char *title =
            g_strconcat("  --preset ", json_get_text(json_array_get(presets, index), "name"), NULL);
        table_take_field(table, title, describe_preset(json_array_get(presets, index)));
    }
    if (!has_any)
        return;
    putchar('\n');
    print_result("%s:%s%s", json_get_text(queue, "name"), description ? " " : "",
                 description ? description : "");
    table_print(table, stdout);
}

static void print_queues(const json_t *queues)
{
    bool with_npus = false;
    size_t index = 0;
    const json_t *queue = NULL;
    json_array_foreach(queues, index, queue)
        with_npus |= json_get_number(json_object_get(queue, "capacity"), "npus") > 0;
    g_autoptr(Table) table = table_new();
    g_autofree char *header =
        g_strconcat("NAME CLOUD MODEL GPU(FREE/TOTAL) ", with_npus ? "NPU(FREE/TOTAL) " : "",
                    "CPU(FREE/TOTAL) DRIVER CUDA MAX-TIME RUNNING WAITING", NULL);
    table_add_header(table, header);
    json_array_foreach(queues, index, queue)
        add_row(table, queue, with_npus);
    table_print(table, stdout);
    json_array_foreach(queues, index, queue)
        print_details(queue);
    (void)fflush(stdout);
    json_array_foreach(queues, index, queue) {
        g_autofree char *trouble = json_get_bytes(json_object_get(queue, "capacity"), "trouble");
        if (trouble)
            print_error("%s: %s", json_get_text(queue, "name"), trouble);
    }
}

static bool list_queues(Call *call, GError **error)
{
    g_autoptr(json_t) queues = client_call(call->client, "GET", "/queues", NULL, error);
    if (queues && call->json)
        print_json(queues);
    else if (json_array_size(queues) > 0)
        print_queues(queues);
    else if (queues)
        print_note("There is no queue for you here. `stoker cloud list` shows the clouds.");
    return queues != NULL;
}

const Command queue_list_command = {
    .name = "queue list",
    .usage = "[FLAGS]",
    .summary = "Show your queues, their presets, and what is free in them",
    .details = "A star marks the queue of jobs that name none.",
    .examples = "queue list",
    .options = OPTION_TABLES(common_options),
    .run = list_queues,
};
