/* Finds, among the tasks of one role, one that has held up or trailed the others over a stretch of time.
 * Pure.
 *
 * In lock-step all make the same progress, and the others wait for the slow one: asleep, or, with NCCL, on
 * GPUs that count as busy. Otherwise it simply prints less than they do, which tells only if most of them
 * print. */
#pragma once

#include "wire/buffer.h"

/* Sums over that stretch. */
typedef struct Pace {
    int64_t pulses;
    int64_t pulses_with_output;
    int64_t output; /* bytes */
    int64_t samples;
    int64_t processes; /* this and the next, over the samples */
    int64_t working;
    int64_t gpu_samples;
    int64_t gpu_use;
} Pace;

typedef struct Straggler {
    size_t index;
    const char *sign; /* for people; NULL if there is no straggler */
} Straggler;

void pace_add(Pace *sum, Pace part);
/* Whether there is enough to judge by. */
bool paces_suffice(const Pace *paces, size_t count);
Straggler straggler_find(const Pace *paces, size_t count);
