/* stoker dataset list, and drop */
#include "cli/command.h"
#include "cli/fields.h"
#include "cli/table.h"

static const Option cloud_options[] = {
    {"--cloud", "NAME", "Only on this cloud", NULL, NULL},
    {0},
};

static const Option node_options[] = {
    {"--node", "NAME", "Only on this host or node", NULL, "--host"},
    {0},
};

static void add_parameter(GString *target, const char *name, const char *value)
{
    if (!value)
        return;
    g_string_append_printf(target, "%c%s=", strchr(target->str, '?') ? '&' : '?', name);
    g_string_append_uri_escaped(target, value, NULL, FALSE);
}

static json_t *get_datasets(const Call *call, GError **error)
{
    g_autoptr(GString) target = g_string_new("/datasets");
    add_parameter(target, "cloud", arguments_value(&call->arguments, "--cloud"));
    return client_call(call->client, "GET", target->str, NULL, error);
}

static void print_skipped(const json_t *datasets)
{
    size_t index = 0;
    const json_t *skipped = NULL;
    (void)fflush(stdout);
    json_array_foreach(json_object_get(datasets, "skipped"), index, skipped) {
        g_autofree char *site = json_get_bytes(skipped, "site");
        g_autofree char *reason = json_get_bytes(skipped, "reason");
        print_error("%s of cloud %s is not all shown: %s", site, json_get_text(skipped, "cloud"), reason);
    }
}

static void print_shared(const json_t *shared)
{
    g_autoptr(Table) table = table_new();
    table_add_header(table, "SHARED CLOUD MODIFIED");
    size_t index = 0;
    const json_t *dataset = NULL;
    json_array_foreach(shared, index, dataset) {
        table_take(table, STYLE_PLAIN, json_get_bytes(dataset, "name"));
        table_take(table, STYLE_PLAIN, json_get_bytes(dataset, "cloud"));
        table_take(table, STYLE_PLAIN, field_time(dataset, "modified_at"));
        table_end_row(table);
    }
    table_print(table, stdout);
}

static char *describe_state(const json_t *copy)
{
    double size = (double)json_get_number(copy, "size");
    double left = (double)json_get_number(copy, "size_left");
    g_autofree char *share =
        left > 0 && left <= size ? g_strdup_printf(" %.0f%%", 100 - (100 * left / size)) : NULL;
    return g_strconcat(json_get_text(copy, "state"), json_get_flag(copy, "common") ? " (common)" : "", share,
                       NULL);
}

static void print_cached(const json_t *cached)
{
    g_autoptr(Table) table = table_new();
    table_add_header(table, "CACHED CLOUD NODE STATE SIZE FILES USED SOURCE");
    size_t index = 0;
    const json_t *copy = NULL;
    json_array_foreach(cached, index, copy) {
        table_take(table, STYLE_PLAIN, json_get_bytes(copy, "name"));
        table_take(table, STYLE_PLAIN, json_get_bytes(copy, "cloud"));
        table_take(table, STYLE_PLAIN, json_get_bytes(copy, "node"));
        table_take(table, STYLE_PLAIN, describe_state(copy));
        table_take(table, STYLE_PLAIN, field_size(copy, "size"));
        table_take(table, STYLE_PLAIN, field_number(copy, "files"));
        table_take(table, STYLE_PLAIN, field_time(copy, "used_at"));
        table_take(table, STYLE_PLAIN, json_get_bytes(copy, "source"));
        table_end_row(table);
    }
    table_fit_terminal(table);
    table_print(table, stdout);
}

static bool list_datasets(Call *call, GError **error)
{
    g_autoptr(json_t) datasets = get_datasets(call, error);
    if (!datasets)
        return false;
    if (call->json) {
        print_json(datasets);
        return true;
    }
    const json_t *shared = json_object_get(datasets, "shared");
    const json_t *cached = json_object_get(datasets, "cached");
    if (json_array_size(shared) > 0)
        print_shared(shared);
    else
        print_result("no shared datasets; a cloud's `gdata` names their folder");
    if (json_array_size(cached) > 0) {
        (void)putchar('\n');
        print_cached(cached);
    }
    print_skipped(datasets);
    return true;
}

static bool is_meant(const Call *call, const json_t *copy)
{
    static const char *const keys[] = {"name", "source", "id"};
    const char *node = arguments_value(&call->arguments, "--node");
    if (node && g_strcmp0(node, json_get_text(copy, "node")) != 0)
        return false;
    for (size_t index = 0; index < G_N_ELEMENTS(keys); index++) {
        g_autofree char *value = json_get_bytes(copy, keys[index]);
        if (g_strcmp0(value, arguments_word(&call->arguments, 0)) == 0)
            return true;
    }
    return false;
}

/* Gives the copy its new state. */
static bool drop_copy(const Call *call, json_t *copy)
{
    g_autofree char *name = json_get_bytes(copy, "name");
    g_autofree char *node = json_get_bytes(copy, "node");
    const char *place = node ? node : json_get_text(copy, "cloud");
    g_autoptr(GString) target = g_string_new("/datasets/");
    g_string_append_uri_escaped(target, json_get_text(copy, "id"), NULL, FALSE);
    add_parameter(target, "cloud", json_get_text(copy, "cloud"));
    add_parameter(target, "node", node);
    g_autoptr(GError) error = NULL;
    g_autoptr(json_t) result = client_call(call->client, "DELETE", target->str, NULL, &error);
    if (!result) {
        print_error("%s stays on %s: %s", name, place, error->message);
        return false;
    }
    json_object_update(copy, result);
    g_autofree char *size = field_size(copy, "size");
    if (!call->json && g_strcmp0(json_get_text(copy, "state"), "dropped") == 0)
        print_result("dropped %s (%s) from %s", name, size, place);
    else if (!call->json)
        print_result("%s (%s) will leave %s when your next job with a cached dataset starts there", name,
                     size, place);
    return true;
}

static bool drop_dataset(Call *call, GError **error)
{
    g_autoptr(json_t) datasets = get_datasets(call, error);
    if (!datasets)
        return false;
    print_skipped(datasets);
    g_autoptr(json_t) meant = json_array();
    size_t index = 0;
    json_t *copy = NULL;
    json_array_foreach(json_object_get(datasets, "cached"), index, copy) {
        if (!is_meant(call, copy))
            continue;
        json_array_append(meant, copy);
        if (!drop_copy(call, copy))
            call->exit_status = EXIT_FAILURE;
    }
    if (json_array_size(meant) == 0)
        return error_set(error, ERROR_NOT_FOUND, "'%s' is not cached; `stoker dataset list` shows what is",
                         arguments_word(&call->arguments, 0));
    if (call->json)
        print_json(meant);
    return true;
}

const Command dataset_list_command = {
    .name = "dataset list",
    .usage = "[FLAGS]",
    .summary = "Show the shared datasets, and what is cached where",
    .examples = "dataset list\ndataset list --cloud rack",
    .options = OPTION_TABLES(cloud_options, common_options),
    .run = list_datasets,
};

const Command dataset_drop_command = {
    .name = "dataset drop",
    .usage = "DATASET [FLAGS]",
    .summary = "Remove the cached copies of a dataset",
    .details =
        "DATASET is its name or source, as `dataset list` shows them. The source is never touched, and a\n"
        "copy that a job is using stays.",
    .examples = "dataset drop imagenet\ndataset drop s3://data/coco --cloud rack --node gpu2",
    .options = OPTION_TABLES(cloud_options, node_options, common_options),
    .least_words = 1,
    .most_words = 1,
    .run = drop_dataset,
};
