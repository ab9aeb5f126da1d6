#include "metrics/usage_line.h"

#include <math.h>
#include <stdint.h>
#include <string.h>

#include "metrics/numbers.h"

#define FIGURE_LIMIT 1e18

typedef enum Column {
    COLUMN_TIME,
    COLUMN_CPU_TIME,
    COLUMN_MEMORY,
    COLUMN_GPU,
    COLUMN_GPU_MEMORY,
    COLUMN_COUNT,
} Column;

const char *const usage_names[USAGE_KIND_COUNT] = {"cpu", "memory", "gpu", "gpu_memory"};

static size_t read_columns(const char *line, double columns[COLUMN_COUNT])
{
    size_t count = 0;
    for (; count < COLUMN_COUNT; count++) {
        line = number_scan(line + strspn(line, " "), &columns[count]);
        if (!line || !(columns[count] >= 0 && columns[count] < FIGURE_LIMIT))
            break;
    }
    return count;
}

static void add_usage(Observation *observation, UsageKind kind, double value)
{
    observation_add(observation, usage_names[kind], strlen(usage_names[kind]), value);
}

static double to_thousandths(double value)
{
    return (double)(int64_t)(MIN(value, FIGURE_LIMIT / 1000) * 1000 + 0.5) / 1000;
}

void usage_line_read(UsageContext *context, const char *line, Observation *observation)
{
    double columns[COLUMN_COUNT] = {0};
    size_t count = read_columns(line, columns);
    if (count <= COLUMN_MEMORY)
        return;
    double time = columns[COLUMN_TIME];
    if (context->first_time == 0)
        context->first_time = time;
    double seconds = to_thousandths(MAX(time - context->first_time, 0) / G_USEC_PER_SEC);
    observation_locate(observation, NAME_GLOBAL_STEP, seconds, NAN);
    if (context->time > 0 && time > context->time) {
        double used = MAX(columns[COLUMN_CPU_TIME] - context->cpu_time, 0);
        add_usage(observation, USAGE_CPU, to_thousandths(used / (time - context->time)));
    }
    /* The sample that follows the last process's end has none. */
    if (columns[COLUMN_MEMORY] > 0)
        add_usage(observation, USAGE_MEMORY, columns[COLUMN_MEMORY]);
    if (count > COLUMN_GPU_MEMORY) {
        add_usage(observation, USAGE_GPU, columns[COLUMN_GPU]);
        add_usage(observation, USAGE_GPU_MEMORY, columns[COLUMN_GPU_MEMORY]);
    }
    context->time = time;
    context->cpu_time = columns[COLUMN_CPU_TIME];
}
