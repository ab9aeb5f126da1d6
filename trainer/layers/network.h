/* One thread's copy of a model at work on its share of a batch. */
#pragma once

#include "layers/value.h"
#include "model/model.h"
#include "model/random.h"

typedef struct Gradient {
    Matrix matrix; /* missing for a static parameter, and in a network that never learns */
    /* For a sparse parameter: the rows that were added to, with repeats, unless `is_everywhere`. */
    GArray *rows;
    bool is_everywhere;
} Gradient;

typedef struct Share {
    const Batch *batch;
    int64_t first;
    int64_t count;
} Share;

/* Told when the backward pass is through with one of the model's layers, on the thread that ran it. */
typedef struct BackwardWatcher {
    void (*tell)(void *context, size_t layer); /* may be NULL */
    void *context;
} BackwardWatcher;

typedef struct Network {
    const Model *model;
    Device *device;
    const Matrix *weights; /* by the parameter's index */
    Gradient *gradients;
    bool *has_moved; /* whether it has written to each weight, as batch normalization does */
    Value *values;   /* by the layer's index */
    GPtrArray *scraps;
    int64_t most_numbers; /* that the device holds in one matrix */

    /* Set by the caller before a forward pass. */
    Share share;
    Random dropout;
    bool is_training;
    bool moves_statistics; /* of batch normalization */
    bool keeps_values;     /* through the backward pass, which otherwise reuses their memory */
    BackwardWatcher watcher;
} Network;

/* Takes the device over. */
Network *network_new(const Model *model, Device *device, const Matrix *weights, bool learns);
void network_free(Network *network);

bool network_forward(Network *network, GError **error);
/* The sum of the objective. If that is not finite, the error names the layer where the trouble starts. */
bool network_cost(Network *network, double *ret_cost, GError **error);
/* Adds to the gradients. */
void network_backward(Network *network);
