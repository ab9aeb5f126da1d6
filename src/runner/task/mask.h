/* Hides a task's secrets in what it prints, however that is cut into pieces.
 *
 * What is hidden is each value, less the white space at its ends, and each of its longer lines. All are
 * sought at once by an Aho-Corasick automaton, so the time is linear in the output. Only bytes that may be
 * the beginning of one are held back. */
#pragma once

#include "wire/buffer.h"

#define MASK_TEXT "***"

typedef struct Mask Mask;

/* Where one stream has got to. Starts as all zeros. */
typedef struct Masking {
    uint32_t state;
    Buffer held;
    Buffer matches; /* in `held`: in order and apart */
    size_t hidden;  /* how many bytes at the start of `held` have been passed on as MASK_TEXT */
} Masking;

/* For the plan's secrets and those of any task that this runner is in. NULL if there are none. */
Mask *mask_of_plan(Bytes plan);
void mask_free(Mask *mask);

/* Appends to `output` what may be shown by now. */
void masking_feed(Masking *masking, const Mask *mask, Bytes piece, Buffer *output);
/* Appends the rest, and frees what the masking has. */
void masking_finish(Masking *masking, Buffer *output);
