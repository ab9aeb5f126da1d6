#include "job/rungs.h"

#include "job/tally.h"

struct Rungs {
    const Job *sweep;
    int64_t first_step;
    int64_t factor;
    GPtrArray *costs; /* by rung, a GArray of doubles */
};

Rungs *rungs_new(const Job *sweep, int64_t first_step, int64_t factor)
{
    Rungs *rungs = g_new(Rungs, 1);
    *rungs =
        (Rungs){sweep, first_step, factor, g_ptr_array_new_with_free_func((GDestroyNotify)g_array_unref)};
    return rungs;
}

void rungs_free(Rungs *rungs)
{
    g_ptr_array_unref(rungs->costs);
    g_free(rungs);
}

double rungs_step(const Rungs *rungs, size_t rung)
{
    double step = (double)rungs->first_step;
    for (size_t lower = 0; lower < rung; lower++)
        step *= (double)rungs->factor;
    return step;
}

void rungs_add(Rungs *rungs, const json_t *marks, size_t first_rung)
{
    for (size_t rung = first_rung; rung < json_array_size(marks); rung++) {
        while (rung >= rungs->costs->len)
            g_ptr_array_add(rungs->costs, g_array_new(false, false, sizeof(double)));
        double cost = tally_cost(rungs->sweep, json_array_get(marks, rung));
        g_array_append_val(rungs->costs->pdata[rung], cost);
    }
}

static char *judge_at(const Rungs *rungs, size_t rung, const json_t *mark)
{
    const GArray *costs = rungs->costs->pdata[rung];
    double cost = tally_cost(rungs->sweep, mark);
    guint better = 0;
    for (guint index = 0; index < costs->len; index++)
        better += g_array_index(costs, double, index) < cost;
    guint places = (guint)((costs->len + rungs->factor - 1) / rungs->factor);
    if (costs->len < rungs->factor || better < places)
        return NULL;
    return g_strdup_printf("stopped early: at step %.0f, %u of %u trials had a better %s",
                           rungs_step(rungs, rung), better, costs->len, rungs->sweep->objective);
}

/* By the highest rung that enough have reached, since a trial may pass several between two looks. */
char *rungs_judge(const Rungs *rungs, const json_t *marks)
{
    size_t count = json_array_size(marks);
    while (count > 1 && ((const GArray *)rungs->costs->pdata[count - 1])->len < rungs->factor)
        count--;
    return count > 0 ? judge_at(rungs, count - 1, json_array_get(marks, count - 1)) : NULL;
}
