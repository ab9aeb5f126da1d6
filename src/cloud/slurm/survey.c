/* Counts each partition's nodes and GPUs, from a line of sinfo for every node in it. */
#include "base/text.h"
#include "cloud/slurm/gres.h"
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
    int64_t gpus = gres_count(columns[COLUMN_GRES], "gpu", NULL);
    row->nodes++;
    row->idle_nodes += is_idle;
    row->gpus += gpus;
    if (is_idle || g_str_equal(columns[COLUMN_STATE], "mixed"))
        row->free_gpus += MAX(gpus - gres_count(columns[COLUMN_GRES_USED], "gpu", NULL), 0);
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
