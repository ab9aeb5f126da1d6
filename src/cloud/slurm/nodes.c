/* A cluster's nodes, from a line of sinfo for each of them in each of its partitions. */
#include "cloud/nodes.h"

#include "base/text.h"
#include "cloud/slurm/gres.h"
#include "cloud/slurm/operations.h"

typedef enum Column {
    COLUMN_NAME,
    COLUMN_PARTITION,
    COLUMN_STATE,
    COLUMN_CORES, /* allocated/idle/other/total */
    COLUMN_GRES,
    COLUMN_GRES_USED,
    COLUMN_COUNT,
} Column;

typedef struct Listing {
    NodesCallback done;
    void *data;
} Listing;

/* A star marks a node that does not answer. */
static const char *translate_state(const char *state)
{
    static const char *const working[] = {"idle", "mixed", "allocated", "completing", "planned"};
    if (g_str_has_prefix(state, "drain"))
        return "drained";
    for (size_t index = 0; index < G_N_ELEMENTS(working); index++) {
        if (g_str_has_prefix(state, working[index]) && !strchr(state, '*'))
            return "up";
    }
    return "down";
}

static void add_devices(json_t *node, DeviceKind kind, char *const *columns)
{
    const char *name = kind == DEVICE_NPU ? "npu" : "gpu";
    g_autoptr(GPtrArray) types = g_ptr_array_new_with_free_func(g_free);
    gres_add_types(columns[COLUMN_GRES], name, types);
    if (types->len == 0)
        g_ptr_array_add(types, NULL);
    for (guint index = 0; index < types->len; index++) {
        const char *type = types->pdata[index];
        int64_t count = gres_count(columns[COLUMN_GRES], name, type);
        node_add_devices(node, kind, type, count,
                         MAX(count - gres_count(columns[COLUMN_GRES_USED], name, type), 0));
    }
}

static int64_t read_millicores(const char *count)
{
    return (int64_t)MIN(g_ascii_strtoull(count, NULL, 10), G_MAXUINT16) * 1000;
}

static json_t *describe_node(char *const *columns)
{
    g_auto(GStrv) cores = g_strsplit(columns[COLUMN_CORES], "/", 4);
    bool has_cores = g_strv_length(cores) == 4;
    json_t *node =
        node_new(columns[COLUMN_NAME], translate_state(columns[COLUMN_STATE]),
                 has_cores ? read_millicores(cores[3]) : -1, has_cores ? read_millicores(cores[1]) : -1);
    for (DeviceKind kind = 0; kind < DEVICE_KIND_COUNT; kind++)
        add_devices(node, kind, columns);
    return node;
}

static void take_line(json_t *nodes, json_t *by_name, const char *line)
{
    g_auto(GStrv) columns = g_strsplit(line, "|", COLUMN_COUNT + 1);
    if (g_strv_length(columns) < COLUMN_COUNT || !node_name_is_valid(columns[COLUMN_NAME]))
        return;
    json_t *node = json_object_get(by_name, columns[COLUMN_NAME]);
    if (!node) {
        node = describe_node(columns);
        json_object_set_new(by_name, columns[COLUMN_NAME], node);
        json_array_append(nodes, node);
    }
    g_autofree char *partition = text_excerpt(columns[COLUMN_PARTITION]);
    json_array_append_new(json_object_get(node, "groups"), json_from_bytes(partition));
}

static void take_nodes(void *data, const CommandResult *result, const GError *failure)
{
    const Listing *listing = data;
    g_autofree char *complaint = command_complaint(result, failure);
    g_autoptr(GError) error = NULL;
    if (complaint)
        error_set(&error, ERROR_FAILED, "%s", complaint);
    g_autoptr(json_t) nodes = json_array();
    g_autoptr(json_t) by_name = json_object();
    g_auto(GStrv) lines = g_strsplit(complaint ? "" : result->output, "\n", -1);
    for (char **line = lines; *line; line++)
        take_line(nodes, by_name, *line);
    listing->done(listing->data, error ? NULL : nodes, error);
}

void slurm_list_nodes(Cloud *cloud, Lifetime *lifetime, NodesCallback done, void *data)
{
    Listing *listing = lifetime_alloc(lifetime, sizeof(Listing));
    *listing = (Listing){done, data};
    const char *arguments[] = {
        "sinfo", "--noheader", "--Node",
        "--Format=NodeList:|,PartitionName:|,StateLong:|,CPUsState:|,Gres:|,GresUsed:|", NULL};
    cluster_run(cloud, lifetime, &(SlurmCommand){arguments, .is_query = true}, take_nodes, listing);
}

/* Slurm mostly knows a node by the first part of its host's name. */
char *slurm_node_of(Cloud *cloud G_GNUC_UNUSED, const Job *job G_GNUC_UNUSED, const Task *task)
{
    return task->started_at && task->host ? g_strndup(task->host, strcspn(task->host, ".")) : NULL;
}
