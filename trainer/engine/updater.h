/* The optimizer at work on a machine's weights. For each batch: begin, update, end. */
#pragma once

#include "engine/machine.h"

typedef struct Updater Updater;

enum {
    UPDATER_MATRICES = STATE_COUNT + 2, /* that it may keep for one parameter */
};

/* With the matrices, this is all of an updater's state once it has caught up. */
typedef struct UpdaterCounts {
    int64_t batches;
    int64_t samples;
    int64_t pass;
    int64_t caught_up; /* the batch up to which every row of a sparse parameter has decayed */
    int64_t window;    /* batches in the model average's present window */
    int64_t previous_window;
} UpdaterCounts;

/* Keeps a reference to the optimizer's description. */
Updater *updater_new(Machine *machine, json_t *optimizer, GError **error);
void updater_free(Updater *updater);

void updater_begin_batch(Updater *updater, int64_t samples, int64_t pass);
/* Applies and zeroes the gradients of one parameter, or with NULL of all. */
void updater_update(Updater *updater, const Parameter *parameter);
/* The same for a dense parameter's numbers from `first` on, with a gradient of one row from elsewhere. */
void updater_apply(Updater *updater, const Parameter *parameter, int64_t first, Matrix gradient);
void updater_end_batch(Updater *updater);
/* Gives the rows of sparse parameters the decay that they have missed. */
void updater_catch_up(Updater *updater);

/* Puts the model average, if there is one, in place of the weights, and takes it out again. */
void updater_apply_average(Updater *updater);
void updater_restore(Updater *updater);

UpdaterCounts *updater_counts(Updater *updater);
/* One of those that it may keep for a parameter, in that one's shape, or else missing. */
Matrix updater_matrix(const Updater *updater, const Parameter *parameter, size_t index);
/* All that it keeps: of Matrix, always in the same order. */
GArray *updater_matrices(const Updater *updater);
