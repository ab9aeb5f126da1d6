#include "runner/watch/usage.h"

#include <inttypes.h>
#include <poll.h>
#include <sys/socket.h>

#include "runner/system/files.h"

enum {
    GPU_PATIENCE = 500, /* milliseconds */
    /* Walking the page tables takes one part in this many of the time, and may run ahead of that by so much.
     */
    EXACT_LOOK_DIVISOR = 2000,
    EXACT_LOOK_ADVANCE = 50 * MILLISECOND,
};

static int64_t read_cpu_time(const Meter *meter, const ProcessList *processes)
{
    Cgroup group = limits_counting_group(meter->limits, GROUP_CPU);
    int64_t counted = group.version ? cgroup_cpu_time(group) : 0;
    if (counted > 0)
        return counted;
    /* Parents before children, so that one that is reaped meanwhile is not counted twice. */
    ProcessStatus runner = {0};
    (void)process_read_status(meter->runner, &runner);
    return runner.cpu_time - runner.own_cpu_time + process_list_add_up(processes, process_cpu_time);
}

/* A look is taken in advance when processes have come or gone, as a data loader's workers do. */
static void find_unshared_part(Meter *meter, const ProcessList *processes, int64_t resident, Usage *usage)
{
    int64_t now = monotonic_time();
    int64_t advance =
        processes->count != meter->exact_count ? (int64_t)EXACT_LOOK_ADVANCE * EXACT_LOOK_DIVISOR : 0;
    if (now + advance < meter->next_exact_look)
        return;
    int64_t began = own_cpu_time();
    int64_t exact = process_list_add_up(processes, process_proportional_memory);
    usage->paid_cost = own_cpu_time() - began;
    meter->unshared = exact > 0 && exact < resident ? exact * 1000 / resident : 1000;
    meter->exact_count = processes->count;
    meter->next_exact_look =
        (meter->next_exact_look > now ? meter->next_exact_look : now) + usage->paid_cost * EXACT_LOOK_DIVISOR;
}

/* Forked workers share most of their pages. How many is looked up only as often as can be afforded. */
static void read_memory(Meter *meter, const ProcessList *processes, Usage *usage)
{
    Cgroup group = limits_counting_group(meter->limits, GROUP_MEMORY);
    usage->memory =
        group.version ? cgroup_memory_in_use(group) : process_list_add_up(processes, process_resident_memory);
    if (group.version || processes->count <= 1 || usage->memory == 0)
        return;
    find_unshared_part(meter, processes, usage->memory, usage);
    usage->memory = usage->memory / 1000 * meter->unshared;
}

/* A driver that is slow to answer is asked nothing more until it has. */
static GpuReading read_gpus(Meter *meter)
{
    GpuReading reading = {0};
    if (meter->gpu_probe < 0)
        return reading;
    int patience = meter->awaits_gpus ? 0 : GPU_PATIENCE;
    if (!meter->awaits_gpus)
        (void)send(meter->gpu_probe, "", 1, MSG_NOSIGNAL);
    meter->awaits_gpus = poll(&(struct pollfd){meter->gpu_probe, POLLIN, 0}, 1, patience) != 1;
    if (meter->awaits_gpus || recv(meter->gpu_probe, &reading, sizeof reading, MSG_WAITALL) == sizeof reading)
        return reading;
    descriptor_clear(&meter->gpu_probe);
    return (GpuReading){0};
}

Usage meter_read(Meter *meter, const ProcessList *processes)
{
    int64_t cpu_time = read_cpu_time(meter, processes);
    if (cpu_time > meter->cpu_time)
        meter->cpu_time = cpu_time;
    Usage usage = {.cpu_time = meter->cpu_time};
    if (processes->count == 0)
        return usage;
    usage.gpus = read_gpus(meter);
    read_memory(meter, processes, &usage);
    return usage;
}

/* The mean, in percent. */
static int64_t gpu_use(const GpuReading *reading)
{
    int64_t total = 0;
    for (int64_t index = 0; index < reading->count; index++)
        total += reading->use[index];
    return reading->count > 0 ? (total + reading->count / 2) / reading->count : 0;
}

void usage_print(const Usage *usage, Buffer *line)
{
    buffer_print(line, "%" PRId64 " %" PRId64 " %" PRId64, wall_time(), usage->cpu_time, usage->memory);
    if (usage->gpus.count > 0)
        buffer_print(line, " %" PRId64 " %" PRId64, gpu_use(&usage->gpus), usage->gpus.memory);
    buffer_print(line, "\n");
}
