/* stoker cloud list */
#include <inttypes.h>

#include "cli/command.h"
#include "cli/table.h"

#define COLUMNS "NAME TYPE GROUP NODE(IDLE/TOTAL) GPU(FREE/TOTAL)"

/* "3/8"; NULL where there is nothing to share. */
static char *describe_share(const json_t *group, const char *part, const char *whole)
{
    int64_t total = json_get_number(group, whole);
    return total ? g_strdup_printf("%" PRId64 "/%" PRId64, json_get_number(group, part), total) : NULL;
}

/* Without a group, the row only names the cloud. */
static void add_row(Table *table, const json_t *cloud, const json_t *group, bool with_npus)
{
    table_take(table, STYLE_PLAIN, json_get_bytes(cloud, "name"));
    table_take(table, STYLE_PLAIN, json_get_bytes(cloud, "type"));
    table_take(table, STYLE_PLAIN, json_get_bytes(group, "name"));
    if (group)
        table_take(table, STYLE_PLAIN, describe_share(group, "nodes_idle", "nodes"));
    else
        table_add(table, STYLE_BAD, "%s", json_get_text(cloud, "host") ? "unknown" : "unreachable");
    table_take(table, STYLE_PLAIN, describe_share(group, "gpus_free", "gpus"));
    if (with_npus)
        table_take(table, STYLE_PLAIN, describe_share(group, "npus_free", "npus"));
    table_end_row(table);
}

static void print_trouble(const json_t *cloud)
{
    const char *name = json_get_text(cloud, "name");
    const json_t *sites = json_object_get(cloud, "sites");
    for (size_t index = 0; index < json_array_size(sites); index++) {
        const json_t *site = json_array_get(sites, index);
        g_autofree char *destination = json_get_bytes(site, "destination");
        g_autofree char *trouble = json_get_bytes(site, "trouble");
        if (trouble)
            print_error("%s%s%s is unreachable: %s", name, destination ? ": " : "",
                        destination ? destination : "", trouble);
    }
    g_autofree char *trouble = json_get_bytes(cloud, "trouble");
    if (trouble && json_get_text(cloud, "host"))
        print_error("%s: %s", name, trouble);
}

static bool has_npus(const json_t *clouds)
{
    for (size_t index = 0; index < json_array_size(clouds); index++) {
        const json_t *groups = json_object_get(json_array_get(clouds, index), "groups");
        for (size_t place = 0; place < json_array_size(groups); place++) {
            if (json_get_number(json_array_get(groups, place), "npus") > 0)
                return true;
        }
    }
    return false;
}

static void print_clouds(const json_t *clouds)
{
    g_autoptr(Table) table = table_new();
    bool with_npus = has_npus(clouds);
    table_add_header(table, with_npus ? COLUMNS " NPU(FREE/TOTAL)" : COLUMNS);
    size_t index;
    json_t *cloud;
    json_array_foreach(clouds, index, cloud) {
        const json_t *groups = json_object_get(cloud, "groups");
        for (size_t place = 0; place < MAX(json_array_size(groups), 1); place++)
            add_row(table, cloud, json_array_get(groups, place), with_npus);
    }
    table_print(table, stdout);
    (void)fflush(stdout);
    json_array_foreach(clouds, index, cloud)
        print_trouble(cloud);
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
    .summary = "Show where jobs can run, and what is free there",
    .examples = "cloud list",
    .options = OPTION_TABLES(common_options),
    .run = list_clouds,
};
