#include "runner/watch/usage.h"

#include <inttypes.h>
#include <poll.h>
#include <sys/socket.h>

#include "runner/system/files.h"

enum {
    GPU_PATIENCE = 500, /* milliseconds */
    /* Walking the page tables takes at most one part in this many of the time. */
    EXACT_LOOK_DIVISOR = 2000,
};

static int64_t measure_cpu_time(pid_t pid)
{
    ProcessStatus status;
    return process_read_status(pid, &status) ? status.cpu_time : 0;
}

static int64_t read_cpu_time(const Meter *meter, const ProcessList *processes)
{
    Cgroup group = limits_counting_group(meter->limits, GROUP_CPU);
    int64_t counted = group.version ? cgroup_cpu_time(group) : 0;
    if (counted > 0)
        return counted;
    /* Parents before children, so that one that is reaped meanwhile is not counted twice. */
    ProcessStatus runner = {0};
    (void)process_read_status(meter->runner, &runner);
    return runner.cpu_time - runner.own_cpu_time + process_list_add_up(processes, measure_cpu_time);
}

/* Forked workers share most of their pages. How many is looked up only as often as can be afforded. */
static int64_t read_memory(Meter *meter, const ProcessList *processes)
{
    Cgroup group = limits_counting_group(meter->limits, GROUP_MEMORY);
    if (group.version)
        return cgroup_memory_in_use(group);
    int64_t resident = process_list_add_up(processes, process_resident_memory);
    if (processes->count <= 1 || resident == 0)
        return resident;
    if (monotonic_time() >= meter->next_exact_look) {
        int64_t began = own_cpu_time();
        int64_t exact = process_list_add_up(processes, process_proportional_memory);
        meter->unshared = exact > 0 && exact < resident ? exact * 1000 / resident : 1000;
        meter->next_exact_look = monotonic_time() + (own_cpu_time() - began) * EXACT_LOOK_DIVISOR;
    }
    return resident / 1000 * meter->unshared;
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
    GpuReading gpus = read_gpus(meter);
    int64_t cpu_time = read_cpu_time(meter, processes);
    if (cpu_time > meter->cpu_time)
        meter->cpu_time = cpu_time;
    return (Usage){meter->cpu_time, read_memory(meter, processes), gpus};
}

int64_t gpu_use(const GpuReading *reading)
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
