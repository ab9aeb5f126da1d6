/* A cluster's nodes and its partitions' counts, from a line of sinfo for each node in each partition. */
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
    NodesCallback take_nodes;
    SurveyCallback take_rows; /* instead */
    void *data;
} Listing;

static const char *const gres_names[DEVICE_KIND_COUNT] = {[DEVICE_GPU] = "gpu", [DEVICE_NPU] = "npu"};

static void run_sinfo(Cloud *cloud, Lifetime *lifetime, const char *order, CommandCallback done,
                      Listing wanted)
{
    Listing *listing = lifetime_alloc(lifetime, sizeof(Listing));
    *listing = wanted;
    const char *format = "--Format=NodeList:|,PartitionName:|,StateLong:|,CPUsState:|,Gres:|,GresUsed:|";
    const char *arguments[] = {"sinfo", "--noheader", "--Node", format, order, NULL};
    cluster_run(cloud, lifetime, &(SlurmCommand){arguments, .is_query = true}, done, listing);
}

/* The columns of each whole line. With an error there are none. */
static GPtrArray *read_lines(const CommandResult *result, const GError *failure, GError **error)
{
    g_autofree char *complaint = command_complaint(result, failure);
    if (complaint)
        error_set(error, ERROR_FAILED, "%s", complaint);
    GPtrArray *whole = g_ptr_array_new_with_free_func((GDestroyNotify)g_strfreev);
    g_auto(GStrv) lines = g_strsplit(complaint ? "" : result->output, "\n", -1);
    for (char **line = lines; *line; line++) {
        g_auto(GStrv) columns = g_strsplit(*line, "|", COLUMN_COUNT + 1);
        if (g_strv_length(columns) >= COLUMN_COUNT)
            g_ptr_array_add(whole, g_steal_pointer(&columns));
    }
    return whole;
}

/* `type` is NULL for any. */
static int64_t count_devices(char *const *columns, DeviceKind kind, const char *type)
{
    return gres_count(columns[COLUMN_GRES], gres_names[kind], type);
}

static int64_t count_unused_devices(char *const *columns, DeviceKind kind, const char *type)
{
    return MAX(count_devices(columns, kind, type) -
                   gres_count(columns[COLUMN_GRES_USED], gres_names[kind], type),
               0);
}

/* Nodes */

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
    g_autoptr(GPtrArray) types = g_ptr_array_new_with_free_func(g_free);
    gres_add_types(columns[COLUMN_GRES], gres_names[kind], types);
    if (types->len == 0)
        g_ptr_array_add(types, NULL);
    for (guint index = 0; index < types->len; index++) {
        const char *type = types->pdata[index];
        node_add_devices(node, kind, type, count_devices(columns, kind, type),
                         count_unused_devices(columns, kind, type));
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

static void take_line(json_t *nodes, json_t *by_name, char *const *columns)
{
    if (!node_name_is_valid(columns[COLUMN_NAME]))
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

static void describe_nodes(void *data, const CommandResult *result, const GError *failure)
{
    const Listing *listing = data;
    g_autoptr(GError) error = NULL;
    g_autoptr(GPtrArray) lines = read_lines(result, failure, &error);
    g_autoptr(json_t) nodes = json_array();
    g_autoptr(json_t) by_name = json_object();
    for (guint index = 0; index < lines->len; index++)
        take_line(nodes, by_name, lines->pdata[index]);
    listing->take_nodes(listing->data, error ? NULL : nodes, error);
}

void slurm_list_nodes(Cloud *cloud, Lifetime *lifetime, NodesCallback done, void *data)
{
    run_sinfo(cloud, lifetime, NULL, describe_nodes, (Listing){.take_nodes = done, .data = data});
}

/* Slurm mostly knows a node by the first part of its host's name. */
char *slurm_node_of(Cloud *cloud G_GNUC_UNUSED, const Job *job G_GNUC_UNUSED, const Task *task)
{
    return task->started_at && task->host ? g_strndup(task->host, strcspn(task->host, ".")) : NULL;
}

/* Partitions */

static SurveyRow *find_row(GArray *rows, GStringChunk *names, const char *partition)
{
    g_autofree char *shown = text_excerpt(partition);
    const char *name = g_string_chunk_insert_const(names, shown);
    guint index = 0;
    while (index < rows->len && g_array_index(rows, SurveyRow, index).group != name)
        index++;
    if (index == rows->len)
        g_array_append_vals(rows, &(SurveyRow){.group = name}, 1);
    return &g_array_index(rows, SurveyRow, index);
}

static void count_node(SurveyRow *row, char *const *columns)
{
    /* A tilde marks a node that is powered up on demand. Other marks mean that it takes no job now. */
    static const char *const idle_states[] = {"idle", "idle~", NULL};
    bool is_idle = g_strv_contains(idle_states, columns[COLUMN_STATE]);
    row->nodes++;
    row->idle_nodes += is_idle;
    row->gpus += count_devices(columns, DEVICE_GPU, NULL);
    row->npus += count_devices(columns, DEVICE_NPU, NULL);
    if (!is_idle && !g_str_equal(columns[COLUMN_STATE], "mixed"))
        return;
    row->free_gpus += count_unused_devices(columns, DEVICE_GPU, NULL);
    row->free_npus += count_unused_devices(columns, DEVICE_NPU, NULL);
}

static void count_nodes(void *data, const CommandResult *result, const GError *failure)
{
    const Listing *listing = data;
    g_autoptr(GError) error = NULL;
    g_autoptr(GPtrArray) lines = read_lines(result, failure, &error);
    g_autoptr(GArray) rows = g_array_new(FALSE, FALSE, sizeof(SurveyRow));
    g_autoptr(GStringChunk) names = g_string_chunk_new(256);
    for (guint index = 0; index < lines->len; index++) {
        char *const *columns = lines->pdata[index];
        count_node(find_row(rows, names, columns[COLUMN_PARTITION]), columns);
    }
    listing->take_rows(listing->data, (const SurveyRow *)(void *)rows->data, rows->len, error);
}

void slurm_survey(Cloud *cloud, Lifetime *lifetime, SurveyCallback done, void *data)
{
    run_sinfo(cloud, lifetime, "--sort=#P", count_nodes, (Listing){.take_rows = done, .data = data});
}
