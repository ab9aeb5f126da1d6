/* A model with its weights, and a network for each thread. Each batch is cut into shares of whole samples.
 * The networks keep their gradients apart until an update. On the CPU they share the weights. With GPUs each
 * has a card, and all but the first have a replica of the weights. */
#pragma once

#include "engine/replicas.h"
#include "engine/tally.h"
#include "engine/workers.h"

enum {
    MOST_THREADS = 256,
};

typedef struct MachineOptions {
    const DeviceKind *device;
    size_t threads;
    uint64_t seed;
    bool learns;
    size_t first_unit; /* --gpu_id */
} MachineOptions;

typedef struct Machine {
    Model *model;
    MachineOptions options;
    Device *device;  /* which holds the weights, and serves the caller between runs */
    Matrix *weights; /* by the parameter's index; undefined at first */
    Replicas *replicas;
    Workers *workers;
    Network **networks;
    size_t busy_networks; /* the first ones, which had a share of the last batch */
    Tally **tallies;
} Machine;

typedef struct Run {
    const Batch *batch;
    uint64_t number; /* chooses what dropout drops */
    bool is_training;
    bool moves_statistics;
    bool goes_backward; /* which adds to the gradients */
    bool keeps_values;
    BackwardWatcher watcher; /* of each busy network */
} Run;

Machine *machine_new(json_t *description, MachineOptions options, GError **error);
void machine_free(Machine *machine);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Machine, machine_free)

bool machine_run(Machine *machine, Run run, GError **error);
/* After a training run that did not go backward. */
void machine_backward(Machine *machine);
/* Waits until the devices have done all that was asked of them. */
void machine_finish(Machine *machine);
/* Adds the costs and evaluations since the last call. */
void machine_collect(Machine *machine, Tally *tally);
/* Moves every network's gradient of these numbers to the first network's, and returns that as one row. */
Matrix machine_merge_gradient(Machine *machine, Device *device, const Parameter *parameter, int64_t first,
                              int64_t count);
/* The same for some rows, none of them twice. Returns the first network's whole gradient. */
Matrix machine_merge_gradient_rows(Machine *machine, Device *device, const Parameter *parameter,
                                   const int32_t *rows, int64_t count);

/* Whoever writes to the weights says so, from any thread, before the next run. A NULL parameter is all. */
void machine_note_change(Machine *machine, const Parameter *parameter);
void machine_note_rows(Machine *machine, const Parameter *parameter, const int32_t *rows, int64_t count);
