/* Samples in the host's memory, as the data layers get them. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

/* What a row is. A layer's output may have several forms. */
typedef enum Form {
    FORM_NUMBERS = 1,
    FORM_IDS = 2,
    FORM_SPARSE = 4,
} Form;

/* One input of all the samples. */
typedef struct Slot {
    Form form;
    int64_t width;
    int64_t rows;
    int32_t *starts;     /* each sample's first row, then `rows`; NULL if a sample is one row */
    float *numbers;      /* the rows; or the values of sparse entries, where NULL is all ones */
    int32_t *ids;        /* of each row, or the column of each sparse entry */
    int32_t *row_starts; /* each row's first sparse entry, then their count */
} Slot;

typedef struct Batch {
    int64_t samples;
    size_t slot_count;
    Slot *slots; /* in the order of the model's inputs */
} Batch;

void batch_free(Batch *batch);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Batch, batch_free)
