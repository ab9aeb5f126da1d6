/* Samples in a compact form of our own, which needs no Python, and batches of them. */
#pragma once

#include "base/error.h"
#include "model/batch.h"

typedef struct SlotType {
    char *name; /* of the data layer */
    Form form;
    int64_t width;
    bool is_sequence;
    bool has_values; /* in its sparse entries */
} SlotType;

typedef struct SlotTypes {
    SlotType *items;
    size_t count;
} SlotTypes;

typedef union Word {
    float number;
    int32_t whole;
} Word;

/* The words hold each slot in turn: its counts of rows and of sparse entries, and then each row. A dense row
 * is its numbers, and an id is one word. A sparse row is its count of entries, and then each one's column and
 * perhaps its value. */
typedef struct Sample {
    int64_t weight; /* toward the size of a batch */
    Word words[];
} Sample;

enum {
    SLOT_ROWS,
    SLOT_ENTRIES,
    SLOT_HEADER,
    MOST_SAMPLE_WORDS = 1 << 28,
};

Batch *batch_assemble(SlotTypes types, const Sample *const *samples, size_t count, GError **error);
