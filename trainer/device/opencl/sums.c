/* `combine` and `summarize`, whose sums are shared out among enough groups to keep the card busy. */
#include <math.h>

#include "device/opencl/kernels.h"

enum {
    /* Lanes that read neighbouring numbers together, as a warp does. */
    NEIGHBOURS = 32,
    /* A lane with fewer terms would not be worth another slice. */
    FEWEST_TERMS = 16,
    MOST_SLICES = 256,
    MOST_SUMMARY_GROUPS = 1024,
};

/* With this, no sum of finite numbers overflows. */
#define SAFE_SCALE 0x1p-32F

static SumPlan plan_sums(const Card *card, Matrix target, const Terms *terms, bool may_slice)
{
    int64_t rows = MAX(target.rows, MAX(terms->left.rows, terms->right.rows));
    int64_t span = target.columns == 1 ? MAX(terms->left.columns, terms->right.columns) : 1;
    int64_t count = divide_up(rows, target.rows) * span;
    int64_t team_size = team_size_for(count);
    if (span == 1)
        team_size = MIN(team_size, GROUP_SIZE / team_size_for(MIN(matrix_count(target), NEIGHBOURS)));
    int64_t room = groups_for_items(card, INT32_MAX) / groups_for_teams(matrix_count(target), team_size);
    int64_t slices = may_slice ? MIN(room, count / (team_size * FEWEST_TERMS)) : 1;
    return (SumPlan){(int)rows, (int)span, (int)count, (int)team_size, (int)CLAMP(slices, 1, MOST_SLICES)};
}

static void sum_terms(Card *card, Target target, float scale, const Terms *terms, bool may_slice)
{
    int64_t sums = matrix_count(target.matrix);
    SumPlan plan = plan_sums(card, target.matrix, terms, may_slice);
    Matrix parts = plan.slices > 1 ? card_scratch(card, SCRATCH_PARTS, plan.slices, sums) : NO_MATRIX;
    LAUNCH_GROUPS("sum_terms", groups_for_teams(sums, plan.team_size) * plan.slices, TARGET(target),
                  FLOAT(scale), MATRIX(terms->left), MATRIX(terms->right), MATRIX(terms->left_centres),
                  MATRIX(terms->right_centres), MATRIX(parts), VALUE(SumPlan, plan));
    if (parts.data) {
        Terms rest = {.left = matrix_part(parts, 0, plan.slices * target.matrix.rows, target.matrix.columns)};
        sum_terms(card, target, scale, &rest, false);
    }
}

void opencl_sum(Target target, float scale, const Terms *terms)
{
    g_autoptr(Card) card = card_lock(target.matrix);
    sum_terms(card, target, scale, terms, true);
}

void opencl_combine(Device *device, Target target, float scale, Matrix left, Matrix right)
{
    Matrix result = target.matrix;
    if (matrix_count(result) == 0 || left.rows == 0 || (right.data && right.rows == 0)) {
        if (!target.adds)
            RUN(device, fill, result, 0);
        return;
    }
    g_autofree float *fetched = is_on_another_card(left, result) ? device_read(device, left) : NULL;
    g_autoptr(Card) card = card_lock(result);
    if (fetched)
        left = card_send(card, SCRATCH_TRANSIT, fetched, left.rows, left.columns);
    if (result.rows < MAX(left.rows, right.rows) || result.columns < MAX(left.columns, right.columns))
        sum_terms(card, target, scale, &(Terms){.left = left, .right = right}, true);
    else
        LAUNCH("combine", matrix_count(result), TARGET(target), FLOAT(scale), MATRIX(left), MATRIX(right));
}

/* Not every card has doubles, so the host adds up what the groups found. */
static Summary summarize_scaled(Card *card, Matrix matrix, float scale)
{
    float found[MOST_SUMMARY_GROUPS][SUMMARY_COLUMNS];
    int64_t groups = MIN(groups_for_items(card, matrix_count(matrix)), MOST_SUMMARY_GROUPS);
    Matrix parts = card_scratch(card, SCRATCH_PARTS, groups, SUMMARY_COLUMNS);
    LAUNCH_GROUPS("summarize", groups, MATRIX(parts), MATRIX(matrix), FLOAT(scale));
    card_receive(card, found, parts);
    Summary summary = {0};
    for (int64_t group = 0; group < groups; group++) {
        summary.sum += (double)found[group][SUMMARY_SUM] / scale;
        summary.absolute_sum += (double)found[group][SUMMARY_ABSOLUTE_SUM] / scale;
        summary.absolute_max = MAX(summary.absolute_max, found[group][SUMMARY_LARGEST]);
    }
    return summary;
}

Summary opencl_summarize(Device *device G_GNUC_UNUSED, Matrix matrix)
{
    if (matrix_count(matrix) == 0)
        return (Summary){0};
    g_autoptr(Card) card = card_lock(matrix);
    Summary summary = summarize_scaled(card, matrix, 1);
    return isfinite(summary.absolute_sum) ? summary : summarize_scaled(card, matrix, SAFE_SCALE);
}
