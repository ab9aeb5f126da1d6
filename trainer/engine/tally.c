#include "engine/tally.h"

#include <string.h>

Tally *tally_new(const Model *model)
{
    size_t count = TALLY_EVALUATORS;
    for (size_t index = 0; index < model->evaluator_count; index++)
        count += evaluator_total_count(model, &model->evaluators[index]);
    Tally *tally = g_malloc0(sizeof(Tally) + count * sizeof(double));
    tally->model = model;
    tally->count = count;
    return tally;
}

void tally_reset(Tally *tally)
{
    memset(tally->totals, 0, tally->count * sizeof(double));
}

void tally_add(Tally *tally, const Tally *other)
{
    for (size_t index = 0; index < tally->count; index++)
        tally->totals[index] += other->totals[index];
}

bool tally_add_network(Tally *tally, Network *network, GError **error)
{
    const Model *model = tally->model;
    double cost = 0;
    if (!network_cost(network, &cost, error))
        return false;
    tally->totals[TALLY_SAMPLES] += (double)network->share.count;
    tally->totals[TALLY_COST] += cost;
    double *totals = tally->totals + TALLY_EVALUATORS;
    for (size_t index = 0; index < model->evaluator_count; index++) {
        if (!evaluator_add(&model->evaluators[index], network, totals, error))
            return false;
        totals += evaluator_total_count(model, &model->evaluators[index]);
    }
    return true;
}

double tally_mean_cost(const Tally *tally)
{
    return tally->totals[TALLY_COST] / MAX(tally->totals[TALLY_SAMPLES], 1);
}

static void figure_clear(void *figure)
{
    g_free(((Figure *)figure)->name);
}

GArray *tally_figures(const Tally *tally)
{
    const Model *model = tally->model;
    GArray *figures = g_array_new(FALSE, FALSE, sizeof(Figure));
    g_array_set_clear_func(figures, figure_clear);
    const double *totals = tally->totals + TALLY_EVALUATORS;
    for (size_t index = 0; index < model->evaluator_count; index++) {
        evaluator_figures(model, &model->evaluators[index], totals, figures);
        totals += evaluator_total_count(model, &model->evaluators[index]);
    }
    return figures;
}
