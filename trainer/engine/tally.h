/* The cost and the evaluators' totals over some batches. */
#pragma once

#include "engine/evaluators.h"

enum {
    TALLY_SAMPLES,
    TALLY_COST,
    TALLY_EVALUATORS, /* where their totals start */
};

typedef struct Tally {
    const Model *model;
    size_t count;
    double totals[];
} Tally;

/* To be freed with g_free(). */
Tally *tally_new(const Model *model);
void tally_reset(Tally *tally);
void tally_add(Tally *tally, const Tally *other);
/* Adds the network's last forward pass. */
bool tally_add_network(Tally *tally, Network *network, GError **error);
double tally_mean_cost(const Tally *tally);
/* Of Figure. */
GArray *tally_figures(const Tally *tally);
