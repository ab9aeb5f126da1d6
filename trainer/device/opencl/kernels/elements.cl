/* Kernels that treat a matrix number by number, and their sums. */
#include "device/opencl/kernels/teams.h"

#include "device/formulas/activations.h"
#include "device/formulas/dropout.h"

/* An operand of `combine` repeats its rows, and a single column. */
#define REPEATED(name, row, column) AT(name, (row) % name.rows, name.columns > 1 ? (column) : 0)

KERNEL void fill(MATRIX(matrix), float number)
{
    FOR_EACH(index, COUNT(matrix))
        NTH(matrix, index) = number;
}

KERNEL void limit(MATRIX(matrix), float bound)
{
    FOR_EACH(index, COUNT(matrix))
        NTH(matrix, index) = limited(NTH(matrix, index), -bound, bound);
}

KERNEL void drop(MATRIX(matrix), float rate, unsigned offset, unsigned salt)
{
    FOR_EACH(index, COUNT(matrix)) {
        if (is_dropped(rate, offset + index, salt))
            NTH(matrix, index) = 0;
    }
}

KERNEL void activate(MATRIX(output), MATRIX(input), int activation)
{
    FOR_EACH(index, COUNT(input))
        NTH(output, index) = activation_of((Activation)activation, NTH(input, index));
}

KERNEL void activate_backward(MATRIX(gradient), MATRIX(at), int activation)
{
    FOR_EACH(index, COUNT(at))
        NTH(gradient, index) *= activation_slope((Activation)activation, NTH(at, index));
}

KERNEL void combine(MATRIX(target), int adds, float scale, MATRIX(left), MATRIX(right))
{
    FOR_EACH(index, COUNT(target)) {
        unsigned row = index / target.columns;
        unsigned column = index % target.columns;
        float factor = IS_THERE(right) ? REPEATED(right, row, column) : 1;
        put(&AT(target, row, column), adds, scale * (REPEATED(left, row, column) * factor));
    }
}

/* With more than one slice, each leaves its part of the sums in a row of `parts`, and the target is
 * untouched. The centres may be missing; they have a number for each sum, which is taken from that operand.
 */
KERNEL void sum_terms(MATRIX(target), int adds, float scale, MATRIX(left), MATRIX(right),
                      MATRIX(left_centres), MATRIX(right_centres), MATRIX(parts), SumPlan plan)
{
    SHARED_ARRAY(float, numbers);
    int slice = GROUP % plan.slices;
    int group = GROUP / plan.slices;
    Team team = plan.span > 1 ? team_along(plan.team_size, group) : team_down(plan.team_size, group);
    bool has_task = team.task < COUNT(target);
    float left_centre = has_task && IS_THERE(left_centres) ? FLAT(left_centres, team.task) : 0;
    float right_centre = has_task && IS_THERE(right_centres) ? FLAT(right_centres, team.task) : 0;
    unsigned terms = has_task ? plan.terms : 0;
    float sum = 0;
    for (unsigned term = slice * team.size + team.member; term < terms; term += plan.slices * team.size) {
        unsigned row = team.task / target.columns + term / plan.span * target.rows;
        unsigned column = team.task % target.columns + term % plan.span;
        if (row >= (unsigned)plan.rows)
            break;
        float factor = IS_THERE(right) ? REPEATED(right, row, column) - right_centre : 1;
        sum += (REPEATED(left, row, column) - left_centre) * factor;
    }
    sum = team_sum(team, numbers, sum);
    if (has_task && team.member == 0 && plan.slices > 1)
        AT(parts, slice, team.task) = sum;
    else if (has_task && team.member == 0)
        put(&NTH(target, team.task), adds, scale * sum);
}

/* Each group writes a row of `parts`. */
KERNEL void summarize(MATRIX(parts), MATRIX(matrix), float scale)
{
    SHARED_ARRAY(float, numbers);
    Team team = team_along(GROUP_SIZE, GROUP);
    float sum = 0;
    float absolute_sum = 0;
    float largest = 0;
    FOR_EACH(index, COUNT(matrix)) {
        float number = NTH(matrix, index);
        sum += scale * number;
        absolute_sum += scale * fabsf(number);
        largest = fmaxf(largest, fabsf(number));
    }
    sum = team_sum(team, numbers, sum);
    absolute_sum = team_sum(team, numbers, absolute_sum);
    largest = team_largest(team, numbers, largest);
    if (LANE == 0) {
        AT(parts, GROUP, SUMMARY_SUM) = sum;
        AT(parts, GROUP, SUMMARY_ABSOLUTE_SUM) = absolute_sum;
        AT(parts, GROUP, SUMMARY_LARGEST) = largest;
    }
}
