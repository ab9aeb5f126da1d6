/* Counts each partition's nodes and GPUs, from a line of sinfo for every node in it. */
#include "base/text.h"
#include "cloud/slurm/operations.h"

typedef enum Column {
    COLUMN_PARTITION,
    COLUMN_STATE,
    COLUMN_GRES,
    COLUMN_GRES_USED,
    COLUMN_COUNT,
} Column;

typedef struct Survey {
    SurveyCallback done;
    void *data;
} Survey;

/* In a list such as "gpu:a100:4(S:0-1),gpu:2(IDX:0,2),nvme:1". */
static int64_t count_gpus(const char *gres)
{
    int64_t total = 0;
    g_auto(GStrv) items = g_strsplit(gres, ",", -1);
    for (char **item = items; *item; item++) {
        if (!g_str_has_prefix(*item, "gpu:"))
            continue;
        /* Some versions write a missing type as "(null)". */
        char *details = strrchr(*item, '(');
        if (details && !g_str_has_prefix(details, "(null)"))
            *details = '\0';
        total += (int64_t)MIN(g_ascii_strtoull(strrchr(*item, ':') + 1, NULL, 10), G_MAXUINT16);
    }
    return total;
}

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
    int64_t gpus = count_gpus(columns[COLUMN_GRES]);
    row->nodes++;
    row->idle_nodes += is_idle;
    row->gpus += gpus;
    if (is_idle || g_str_equal(columns[COLUMN_STATE], "mixed"))
        row->free_gpus += MAX(gpus - count_gpus(columns[COLUMN_GRES_USED]), 0);
}

static void take_nodes(void *data, const CommandResult *result, const GError *failure)
{
    const Survey *survey = data;
    g_autofree char *complaint = command_complaint(result, failure);
    g_autoptr(GError) error = NULL;
    if (complaint)
        error_set(&error, ERROR_FAILED, "%s", complaint);
    g_autoptr(GArray) rows = g_array_new(FALSE, FALSE, sizeof(SurveyRow));
    g_autoptr(GStringChunk) names = g_string_chunk_new(256);
    g_auto(GStrv) lines = g_strsplit(complaint ? "" : result->output, "\n", -1);
    for (char **line = lines; *line; line++) {
        g_auto(GStrv) columns = g_strsplit(*line, "|", COLUMN_COUNT + 1);
        if (g_strv_length(columns) >= COLUMN_COUNT)
            count_node(find_row(rows, names, columns[COLUMN_PARTITION]), columns);
    }
    survey->done(survey->data, (const SurveyRow *)(void *)rows->data, rows->len, error);
}

void slurm_survey(Cloud *cloud, Lifetime *lifetime, SurveyCallback done, void *data)
{
    Survey *survey = lifetime_alloc(lifetime, sizeof(Survey));
    *survey = (Survey){done, data};
    const char *arguments[] = {"sinfo",
                               "--noheader",
                               "--Node",
                               "--sort=#P",
                               "--Format=PartitionName:|,StateLong:|,Gres:|,GresUsed:|",
                               NULL};
    cluster_run(cloud, lifetime, &(SlurmCommand){arguments, .is_query = true}, take_nodes, survey);
}
