/* Finds, in the captures (wire/stacks.h) of a job's tasks, the process that is not where its fellows are.
 * Pure.
 *
 * A family is the processes that should be alike: those that the plans start, or those with the same command
 * but for its digits and as many forks away from the first that had it. It stays within a role, unless its
 * members have ranks. Where they stand is told by Python's frames if all have those, else by /proc. */
#pragma once

#include "wire/stacks.h"

typedef struct Comparison {
    const StackProcess *odd;     /* or NULL */
    const StackProcess *typical; /* of the family that matters most; NULL if there is no process */
    Buffer text;                 /* one line */
} Comparison;

#define AUTO_COMPARISON __attribute__((cleanup(comparison_clear))) Comparison

/* `is_gang` if the job has several tasks. */
Comparison stacks_compare(Stacks *stacks, bool is_gang);
void comparison_clear(Comparison *comparison);
