/* Evaluators. Each keeps totals that can be added across batches and threads, and makes figures of them. */
#pragma once

#include "layers/network.h"

typedef struct EvaluatorKind EvaluatorKind;

typedef struct Figure {
    char *name;
    double value;
} Figure;

/* NULL if there is none. */
const EvaluatorKind *evaluator_kind_find(const char *type);
size_t evaluator_total_count(const Model *model, const Evaluator *evaluator);
/* Adds what the network's last forward pass gave. */
bool evaluator_add(const Evaluator *evaluator, Network *network, double *totals, GError **error);
/* Appends to an array of Figure. */
void evaluator_figures(const Model *model, const Evaluator *evaluator, const double *totals, GArray *figures);
