/* Jobs to replay: from a CSV file, or made up. */
#include <math.h>

#include "base/text.h"
#include "scheduler.h"

enum {
    INVENTED_COUNT = 3000,
    GPU_LIMIT = 8192,
};

typedef enum Column {
    COLUMN_SUBMITTED,
    COLUMN_DURATION,
    COLUMN_GPUS,
    COLUMN_COUNT,
} Column;

static const struct {
    const char *name;
    double least;
    double most;
} columns[COLUMN_COUNT] = {
    [COLUMN_SUBMITTED] = {"submission_time", 0, 1e10},
    [COLUMN_DURATION] = {"duration", 0, 1e9},
    [COLUMN_GPUS] = {"num_gpu", 1, GPU_LIMIT},
};

static char **split_cells(const char *line)
{
    char **cells = g_strsplit(line, ",", -1);
    for (char **cell = cells; *cell; cell++)
        g_strstrip(g_strdelimit(*cell, "\"", ' '));
    return cells;
}

static bool read_header(const char *line, guint *places, GError **error)
{
    g_auto(GStrv) cells = split_cells(line ? line : "");
    for (Column column = 0; column < COLUMN_COUNT; column++) {
        guint place = 0;
        while (cells[place] && !g_str_equal(cells[place], columns[column].name))
            place++;
        if (!cells[place])
            return error_set(error, ERROR_INVALID, "the first line names no column %s", columns[column].name);
        places[column] = place;
    }
    return true;
}

static bool read_job(const char *line, const guint *places, GArray *trace, GError **error)
{
    g_auto(GStrv) cells = split_cells(line);
    double values[COLUMN_COUNT];
    for (Column column = 0; column < COLUMN_COUNT; column++) {
        const char *text = places[column] < g_strv_length(cells) ? cells[places[column]] : "";
        char *end = NULL;
        values[column] = g_ascii_strtod(text, &end);
        if (!*text || *end ||
            !(values[column] >= columns[column].least && values[column] <= columns[column].most))
            return error_set(error, ERROR_INVALID, "%s: give a number from %.0f to %.0f",
                             columns[column].name, columns[column].least, columns[column].most);
    }
    TraceJob job = {(int64_t)(values[COLUMN_SUBMITTED] * SECOND),
                    MAX((int64_t)(values[COLUMN_DURATION] * SECOND), 1), (int64_t)ceil(values[COLUMN_GPUS])};
    g_array_append_val(trace, job);
    return true;
}

static int compare_submissions(const void *left, const void *right)
{
    return COMPARE(((const TraceJob *)left)->submitted, ((const TraceJob *)right)->submitted);
}

GArray *trace_read(const char *path, GError **error)
{
    g_autofree char *bytes = NULL;
    size_t size = 0;
    if (!g_file_get_contents(path, &bytes, &size, error))
        return NULL;
    g_autoptr(GString) text = text_decode(bytes, size);
    g_auto(GStrv) lines = g_strsplit(text ? text->str : "", "\n", -1);
    g_autoptr(GArray) trace = g_array_new(false, false, sizeof(TraceJob));
    guint places[COLUMN_COUNT] = {0};
    guint number = 1;
    bool is_sound = read_header(lines[0], places, error);
    for (; is_sound && lines[number]; number++)
        is_sound = !*g_strstrip(lines[number]) || read_job(lines[number], places, trace, error);
    if (!is_sound || (trace->len == 0 && !error_set(error, ERROR_INVALID, "there is no job"))) {
        g_prefix_error(error, "%s:%u: ", path, number);
        return NULL;
    }
    g_array_sort(trace, compare_submissions);
    return g_steal_pointer(&trace);
}

/* Mostly small and short jobs, in bursts, with a few that take a good part of the cluster. */
GArray *trace_invent(void)
{
    static const int64_t sizes[] = {1, 1, 1, 1, 1, 1, 1, 1, 1, 2, 2, 2, 4, 4, 4, 8, 8, 8, 16, 64};
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    GArray *trace = g_array_new(false, false, sizeof(TraceJob));
    TraceJob job = {0};
    while (trace->len < INVENTED_COUNT) {
        job.submitted += g_rand_boolean(random) ? SECOND : g_rand_int_range(random, 0, 1200) * SECOND;
        job.duration = (int64_t)(60 * SECOND * exp2(g_rand_double_range(random, 0, 10)));
        job.gpus = sizes[g_rand_int_range(random, 0, G_N_ELEMENTS(sizes))];
        g_array_append_val(trace, job);
    }
    return trace;
}
