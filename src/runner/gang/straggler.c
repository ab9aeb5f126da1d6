#include "runner/gang/straggler.h"

#include <stdlib.h>

#include "runner/system/files.h"

/* Means are in hundredths. */
enum {
    FEWEST_SAMPLES = 4,
    BUSY_GPU = 50 * 100,
    WORKING_LEAD = 60,
    PROCESS_TOLERANCE = 30,
};

typedef int64_t Measure(const Pace *pace);

typedef struct Spread {
    size_t extreme; /* the index of the task that lies farthest in one direction */
    int64_t value;  /* its own */
    int64_t usual;  /* the median of the others; of two, the nearer to it */
} Spread;

static int64_t mean(int64_t sum, int64_t count)
{
    return count > 0 ? sum * 100 / count : 0;
}

static int64_t output_rate(const Pace *pace)
{
    return pace->output;
}

static int64_t talkativeness(const Pace *pace)
{
    return mean(pace->pulses_with_output, pace->pulses);
}

static int64_t gpu_use(const Pace *pace)
{
    return mean(pace->gpu_use, pace->gpu_samples);
}

static int64_t process_count(const Pace *pace)
{
    return mean(pace->processes, pace->samples);
}

static int64_t idleness(const Pace *pace)
{
    return -mean(pace->working, pace->samples);
}

static int compare_numbers(const void *left, const void *right)
{
    return (*(const int64_t *)left > *(const int64_t *)right) -
           (*(const int64_t *)left < *(const int64_t *)right);
}

static Spread find_lowest(const Pace *paces, size_t count, Measure *measure)
{
    AUTO_FREE int64_t *values = checked_realloc(NULL, count * sizeof *values);
    size_t lowest = 0;
    for (size_t index = 0; index < count; index++) {
        values[index] = measure(&paces[index]);
        lowest = values[index] < values[lowest] ? index : lowest;
    }
    qsort(values, count, sizeof *values, compare_numbers);
    return (Spread){lowest, values[0], values[count / 2]};
}

/* Of two tasks, one often prints for both. */
static Straggler by_output(const Pace *paces, size_t count)
{
    Spread output = find_lowest(paces, count, output_rate);
    bool is_slow = count > 2 && output.value > 0 && output.value * 2 < output.usual &&
                   find_lowest(paces, count, talkativeness).usual >= 50;
    return (Straggler){output.extreme, is_slow ? "it prints at less than half the pace of the others" : NULL};
}

static Straggler by_gpus(const Pace *paces, size_t count)
{
    Spread use = find_lowest(paces, count, gpu_use);
    bool is_slow = use.usual >= BUSY_GPU && use.value * 2 < use.usual;
    return (Straggler){use.extreme, is_slow ? "its GPUs are less than half as busy as the others'" : NULL};
}

/* A task with more processes than the others has more to do. */
static Straggler by_waiting(const Pace *paces, size_t count)
{
    Spread idle = find_lowest(paces, count, idleness);
    int64_t own = -idle.value;
    int64_t usual = -idle.usual;
    int64_t surplus = process_count(&paces[idle.extreme]) - find_lowest(paces, count, process_count).value;
    bool is_slow = own - usual >= WORKING_LEAD && usual * 3 < own * 2 && surplus <= PROCESS_TOLERANCE;
    return (Straggler){idle.extreme,
                       is_slow ? "the others spend most of their time waiting while it works" : NULL};
}

void pace_add(Pace *sum, Pace part)
{
    sum->pulses += part.pulses;
    sum->pulses_with_output += part.pulses_with_output;
    sum->output += part.output;
    sum->samples += part.samples;
    sum->processes += part.processes;
    sum->working += part.working;
    sum->gpu_samples += part.gpu_samples;
    sum->gpu_use += part.gpu_use;
}

bool paces_suffice(const Pace *paces, size_t count)
{
    for (size_t index = 0; index < count; index++)
        if (paces[index].samples < FEWEST_SAMPLES)
            return false;
    return count > 1;
}

Straggler straggler_find(const Pace *paces, size_t count)
{
    Pace total = {0};
    size_t with_gpus = 0;
    for (size_t index = 0; index < count; index++) {
        pace_add(&total, paces[index]);
        with_gpus += paces[index].gpu_samples > 0;
    }
    Straggler straggler = by_output(paces, count);
    /* Without any sign of progress it is a hang, if anything. */
    if (straggler.sign || total.output == 0)
        return straggler;
    if (with_gpus == count)
        return by_gpus(paces, count);
    return with_gpus == 0 ? by_waiting(paces, count) : straggler;
}
