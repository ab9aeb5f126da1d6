/* stoker node list, drain and resume */
#include "base/text.h"
#include "cli/command.h"
#include "cli/fields.h"
#include "cli/shares.h"
#include "cli/table.h"

static const Option cloud_options[] = {
    {.names = "--cloud", .value = "NAME", .help = "Only among the nodes of this cloud"},
    {0},
};

static const Option drain_options[] = {
    {.names = "--reason", .value = "TEXT", .help = "Why, for `node list`"},
    {0},
};

static json_t *fetch_nodes(Call *call, GError **error)
{
    const char *cloud = arguments_value(&call->arguments, "--cloud");
    g_autofree char *escaped = cloud ? g_uri_escape_string(cloud, NULL, FALSE) : NULL;
    g_autofree char *target = g_strconcat("/nodes", cloud ? "?cloud=" : NULL, escaped, NULL);
    return client_call(call->client, "GET", target, NULL, error);
}

/* "3/8 A100". */
static char *describe_devices(const json_t *node)
{
    GString *text = g_string_new(NULL);
    size_t index = 0;
    const json_t *devices = NULL;
    json_array_foreach(json_object_get(node, "devices"), index, devices) {
        g_autofree char *part = field_part(devices, "free", "count");
        g_autofree char *model = json_get_bytes(devices, "model");
        g_string_append_printf(text, "%s%s %s", index ? ", " : "", part,
                               model ? model : json_get_text(devices, "kind"));
    }
    return g_string_free(text, text->len == 0);
}

/* "0,1 alice (job 7)", or without ids "2x alice (job 7)"; NULL for one without devices. */
static char *describe_holder(const json_t *holder)
{
    const char *kind = json_get_number(holder, "npus") > 0 ? "npus" : "gpus";
    double amount = json_number_value(json_object_get(holder, kind));
    if (amount == 0)
        return NULL;
    g_autofree char *ids = field_list(holder, "devices");
    g_autofree char *count = field_number(holder, kind);
    g_autofree char *job = field_number(holder, "job");
    g_autofree char *user = json_get_bytes(holder, "user");
    GString *text = g_string_new(NULL);
    g_string_printf(text, ids ? "#%s" : "%sx", ids ? ids : count);
    if (amount < 1)
        g_string_append_printf(text, "*%s", count);
    g_string_append_printf(text, " %s", user);
    if (job)
        g_string_append_printf(text, " (job %s)", job);
    return g_string_free(text, FALSE);
}

static char *describe_holders(const json_t *node)
{
    GString *text = g_string_new(NULL);
    size_t index = 0;
    const json_t *holder = NULL;
    json_array_foreach(json_object_get(node, "holders"), index, holder) {
        g_autofree char *one = describe_holder(holder);
        if (one)
            g_string_append_printf(text, "%s%s", text->len ? "; " : "", one);
    }
    return g_string_free(text, text->len == 0);
}

static void add_row(Table *table, const json_t *node)
{
    const char *state = json_get_text(node, "state");
    bool is_draining =
        g_strcmp0(state, "drained") == 0 && json_array_size(json_object_get(node, "holders")) > 0;
    Style style = g_strcmp0(state, "up") == 0 ? STYLE_PLAIN : STYLE_WARNING;
    table_take(table, STYLE_PLAIN, json_get_bytes(node, "name"));
    table_take(table, STYLE_PLAIN, json_get_bytes(node, "cloud"));
    table_add(table, style, "%s", is_draining ? "draining" : state);
    table_take(table, STYLE_PLAIN, field_part(node, "cpus_free", "cpus"));
    table_take(table, STYLE_PLAIN, describe_devices(node));
    table_take(table, STYLE_PLAIN, json_get_bytes(node, "driver"));
    table_take(table, STYLE_PLAIN, json_get_bytes(node, "cuda"));
    table_take(table, STYLE_PLAIN, describe_holders(node));
    table_end_row(table);
}

static void print_drain(const json_t *node)
{
    const json_t *drain = json_object_get(node, "drain");
    g_autofree char *time = field_time(drain, "at");
    const char *reason = json_get_text(drain, "reason");
    if (time)
        print_result("%s was drained by %s at %s%s%s", json_get_text(node, "name"),
                     json_get_text(drain, "by"), time, reason ? ": " : "", reason ? reason : "");
}

static void print_nodes(const json_t *answer)
{
    g_autoptr(Table) table = table_new();
    table_add_header(table, "NAME CLOUD STATE CPU(FREE/TOTAL) DEVICES(FREE/TOTAL) DRIVER CUDA HELD-BY");
    size_t index = 0;
    const json_t *item = NULL;
    json_array_foreach(json_object_get(answer, "nodes"), index, item)
        add_row(table, item);
    table_print(table, stdout);
    json_array_foreach(json_object_get(answer, "nodes"), index, item)
        print_drain(item);
    (void)fflush(stdout);
    json_array_foreach(json_object_get(answer, "troubles"), index, item)
        print_error("%s: %s", json_get_text(item, "cloud"), json_get_text(item, "message"));
}

static bool list_nodes(Call *call, GError **error)
{
    g_autoptr(json_t) answer = fetch_nodes(call, error);
    if (answer)
        (call->json ? print_json : print_nodes)(answer);
    return answer != NULL;
}

static const char *find_cloud(const json_t *nodes, const char *name, GError **error)
{
    const char *cloud = NULL;
    g_autofree char *shown = text_excerpt(name);
    size_t index = 0;
    const json_t *node = NULL;
    json_array_foreach(nodes, index, node) {
        if (g_strcmp0(json_get_text(node, "name"), name) != 0)
            continue;
        if (cloud) {
            error_set(error, ERROR_USAGE, "both %s and %s have a node named %s; choose with --cloud", cloud,
                      json_get_text(node, "cloud"), shown);
            return NULL;
        }
        cloud = json_get_text(node, "cloud");
    }
    if (!cloud)
        error_set(error, ERROR_NOT_FOUND,
                  "`stoker node list` has no node %s; if its cloud cannot list it, name that with --cloud",
                  shown);
    return cloud;
}

static json_t *change_node(Call *call, const char *cloud, const char *name, const json_t *drain,
                           GError **error)
{
    g_autofree char *escaped_cloud = g_uri_escape_string(cloud, NULL, FALSE);
    g_autofree char *escaped_name = g_uri_escape_string(name, NULL, FALSE);
    g_autofree char *target = g_strdup_printf("/clouds/%s/nodes/%s/drain", escaped_cloud, escaped_name);
    return client_call(call->client, drain ? "PUT" : "DELETE", target, drain, error);
}

/* Without `drain`, which is the request's body, they are resumed. */
static bool change_nodes(Call *call, const json_t *drain, GError **error)
{
    const char *named = arguments_value(&call->arguments, "--cloud");
    g_autoptr(json_t) listed = named ? json_object() : fetch_nodes(call, error);
    g_autoptr(json_t) answers = json_array();
    for (guint index = 0; listed && index < call->arguments.words->len; index++) {
        const char *name = arguments_word(&call->arguments, index);
        const char *cloud = named ? named : find_cloud(json_object_get(listed, "nodes"), name, error);
        json_t *answer = cloud ? change_node(call, cloud, name, drain, error) : NULL;
        if (!answer)
            return false;
        json_array_append_new(answers, answer);
        if (!call->json)
            print_result("%s %s", name, drain ? "gets no more jobs; running ones go on" : "takes jobs again");
    }
    if (listed && call->json)
        print_json(answers);
    return listed != NULL;
}

static bool drain_nodes(Call *call, GError **error)
{
    g_autoptr(json_t) body =
        json_pack("{so}", "reason", json_from_bytes(arguments_value(&call->arguments, "--reason")));
    return change_nodes(call, body, error);
}

static bool resume_nodes(Call *call, GError **error)
{
    return change_nodes(call, NULL, error);
}

const Command node_list_command = {
    .name = "node list",
    .usage = "[FLAGS]",
    .summary = "Show the nodes, their drivers, and who holds their GPUs",
    .examples = "node list\n"
                "node list --cloud rack",
    .options = OPTION_TABLES(cloud_options, common_options),
    .run = list_nodes,
};

const Command node_drain_command = {
    .name = "node drain",
    .usage = "[FLAGS] NODE...",
    .summary = "Start no more jobs on a node (administrators)",
    .details = "Running jobs go on. It stays drained through restarts, until `node resume`.",
    .examples = "node drain gpu2 --reason 'fan failed'",
    .options = OPTION_TABLES(drain_options, cloud_options, common_options),
    .least_words = 1,
    .most_words = ANY_WORDS,
    .run = drain_nodes,
};

const Command node_resume_command = {
    .name = "node resume",
    .usage = "[FLAGS] NODE...",
    .summary = "Let a drained node take jobs again (administrators)",
    .examples = "node resume gpu2",
    .options = OPTION_TABLES(cloud_options, common_options),
    .least_words = 1,
    .most_words = ANY_WORDS,
    .run = resume_nodes,
};
