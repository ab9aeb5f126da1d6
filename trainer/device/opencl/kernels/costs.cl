/* Costs of rows, and their slopes. */
#include "device/opencl/kernels/teams.h"

#include "device/formulas/losses.h"

KERNEL void sum_losses(MATRIX(costs), MATRIX(input), MATRIX(labels), int loss, int team_size)
{
    SHARED_ARRAY(float, numbers);
    Team team = team_along(team_size, GROUP);
    float sum = 0;
    FOR_EACH_IN_TEAM(column, team, team.task < input.rows ? input.columns : 0)
        sum += loss_at((Loss)loss, AT(input, team.task, column), AT(labels, team.task, column)).cost;
    sum = team_sum(team, numbers, sum);
    if (team.task < input.rows && team.member == 0)
        AT(costs, team.task, 0) = sum;
}

KERNEL void loss_backward(MATRIX(input_gradient), MATRIX(input), MATRIX(labels), MATRIX(cost_gradient),
                          int loss)
{
    FOR_EACH(index, COUNT(input)) {
        Point point = loss_at((Loss)loss, NTH(input, index), NTH(labels, index));
        NTH(input_gradient, index) += AT(cost_gradient, index / input.columns, 0) * point.slope;
    }
}

KERNEL void cross_entropy(MATRIX(costs), MATRIX(input), GLOBAL const int *labels)
{
    FOR_EACH(row, input.rows)
        AT(costs, row, 0) = -logf(AT(input, row, labels[row]));
}

KERNEL void cross_entropy_backward(MATRIX(input_gradient), MATRIX(input), GLOBAL const int *labels,
                                   MATRIX(cost_gradient))
{
    FOR_EACH(row, input.rows)
        AT(input_gradient, row, labels[row]) -= AT(cost_gradient, row, 0) / AT(input, row, labels[row]);
}
