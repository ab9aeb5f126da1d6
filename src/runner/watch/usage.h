/* Measures what a task uses: by its cgroups where those count it, else by /proc. */
#pragma once

#include "runner/devices/nvidia.h"
#include "runner/task/limits.h"

typedef struct Usage {
    int64_t cpu_time;  /* microseconds so far; never less than before */
    int64_t memory;    /* 0 once no process is left, and then the GPUs are not asked */
    GpuReading gpus;   /* its count is 0 if they have not answered */
    int64_t paid_cost; /* the CPU time of this reading that the meter makes up for by itself */
} Usage;

/* The owner sets the first three members and zeroes the rest. */
typedef struct Meter {
    pid_t runner;
    const Limits *limits;
    int gpu_probe; /* leads to nvidia_become_meter(), or is -1 */

    bool awaits_gpus;
    int64_t cpu_time;
    int64_t next_exact_look;
    size_t exact_count; /* of the processes at the last */
    int64_t unshared;   /* thousandths of the resident memory that were left when pages were counted once */
} Meter;

Usage meter_read(Meter *meter, const ProcessList *processes);
/* As a line of LOG_USAGE (wire/task.h). */
void usage_print(const Usage *usage, Buffer *line);
