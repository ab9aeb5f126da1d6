/* Keeps limits where no cgroup does, by looking at the runner's descendants on a timer: over the memory
 * limit all are killed, those of sessions first, and over their share of CPU they are paused until it is paid
 * back. */
#pragma once

#include "runner/system/loop.h"
#include "runner/system/process.h"

/* Starts as all zeros. Either limit may be 0 for none, and may be set to 0 later. */
typedef struct Sampler {
    int64_t memory_limit;
    int64_t millicores;
    const ProcessList *sessions; /* may be NULL */

    int64_t peak_memory;
    int64_t memory_kills;

    Loop *loop;
    Timer timer;
    int64_t sampled_at;
    int64_t cpu_time;
    int64_t cpu_credit; /* the CPU time that may still be spent; negative is a debt */
    bool paused;
} Sampler;

/* Does nothing if there is no limit. */
void sampler_start(Sampler *sampler, Loop *loop);

/* The CPU time, in microseconds, of all that the runner has reaped. */
int64_t reaped_cpu_time(void);
