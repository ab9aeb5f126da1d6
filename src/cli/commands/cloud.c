/* stoker cloud list */
#include "cli/command.h"
#include "cli/fields.h"
#include "cli/table.h"

/* Takes both. */
static char *describe_share(char *used, char *total)
{
    char *share = g_strdup_printf("%s of %s", used, total);
    g_free(used);
    g_free(total);
    return share;
}

static void print_clouds(const json_t *clouds)
{
    g_autoptr(Table) table = table_new();
    table_add_header(table, "NAME TYPE HOST CPU MEMORY");
    size_t index;
    json_t *cloud;
    json_array_foreach(clouds, index, cloud) {
        table_take(table, STYLE_PLAIN, json_get_bytes(cloud, "name"));
        table_take(table, STYLE_PLAIN, json_get_bytes(cloud, "type"));
        table_take(table, STYLE_PLAIN, json_get_bytes(cloud, "host"));
        table_take(table, STYLE_PLAIN,
                   describe_share(field_number(cloud, "cpu_used"), field_number(cloud, "cpu")));
        table_take(table, STYLE_PLAIN,
                   describe_share(field_size(cloud, "memory_used"), field_size(cloud, "memory")));
        table_end_row(table);
    }
    table_print(table, stdout);
}

static bool list_clouds(Call *call, GError **error)
{
    g_autoptr(json_t) clouds = client_call(call->client, "GET", "/clouds", NULL, error);
    if (clouds && call->json)
        print_json(clouds);
    else if (clouds)
        print_clouds(clouds);
    return clouds != NULL;
}

const Command cloud_list_command = {
    .name = "cloud list",
    .usage = "[FLAGS]",
    .summary = "Show where jobs can run, and how much is reserved there",
    .examples = "cloud list",
    .options = OPTION_TABLES(common_options),
    .run = list_clouds,
};
