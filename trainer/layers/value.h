/* What a layer gives for a batch. */
#pragma once

#include "device/device.h"
#include "model/batch.h"

enum {
    MOST_SAVED = 4,
};

/* Entries in the order of their rows. */
typedef struct Sparse {
    int64_t count;
    const int32_t *row_starts; /* each row's first entry, then `count` */
    const int32_t *rows;
    const int32_t *columns;
    const float *values; /* NULL: all ones */
} Sparse;

/* A value owns its matrices. Its arrays are the batch's, or scraps of the network. */
typedef struct Value {
    unsigned forms; /* of Form */
    int64_t rows;
    int64_t width;
    Sequences sequences;
    Matrix numbers;
    const int32_t *ids;
    Sparse sparse;

    bool needs_gradient;
    Matrix gradient;      /* missing until something is added to it */
    struct Value *others; /* a layer's further outputs */
    size_t other_count;

    /* From the layer's forward pass, for its backward pass. */
    Matrix saved[MOST_SAVED];
    Matrix activation_input;
    uint64_t dropout_key;
    const void *notes;
} Value;

/* Gives the matrices back. */
void value_clear(Device *device, Value *value);
/* For a kernel that writes all of the gradient, and must then be run. Missing if no gradient is needed. */
Target value_gradient_target(Device *device, Value *value);
/* For kernels that add to the gradient, or to some of it. Missing if none is needed. */
Matrix value_gradient(Device *device, Value *value);
/* The rows as numbers on the host, to be freed. Ids become rows of `width` with a 1 in their column, or the
 * numbers themselves if `width` is 1. */
float *value_read(Device *device, const Value *value, int64_t width);
