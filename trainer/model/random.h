/* Seeded random numbers (SplitMix64). A stream is named by what it is for, so that a resumed run, or another
 * number of threads, draws the same ones. */
#pragma once

#include <stdint.h>

typedef struct Random {
    uint64_t state;
} Random;

typedef enum RandomPurpose {
    RANDOM_INITIAL_VALUES,
    RANDOM_DROPOUT,
    RANDOM_READING,
    RANDOM_DRAWING,
    RANDOM_DIRECTIONS,
} RandomPurpose;

static inline uint64_t random_next(Random *random)
{
    uint64_t bits = random->state += 0x9e3779b97f4a7c15U;
    bits = (bits ^ (bits >> 30)) * 0xbf58476d1ce4e5b9U;
    bits = (bits ^ (bits >> 27)) * 0x94d049bb133111ebU;
    return bits ^ (bits >> 31);
}

static inline Random random_branch(Random random, uint64_t branch)
{
    Random mixed = {random_next(&random) ^ branch};
    return (Random){random_next(&mixed)};
}

static inline Random random_for(uint64_t seed, RandomPurpose purpose, uint64_t index)
{
    return random_branch(random_branch((Random){seed}, purpose), index);
}

static inline uint32_t random_below(Random *random, uint32_t limit)
{
    return (uint32_t)((random_next(random) >> 32) * limit >> 32);
}

/* Within -1..1. */
void random_fill_uniform(Random *random, float *numbers, int64_t count);
/* With mean 0 and deviation 1. */
void random_fill_normal(Random *random, float *numbers, int64_t count);
