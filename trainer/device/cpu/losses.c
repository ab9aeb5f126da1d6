/* Costs of rows, and their slopes. */
#include <math.h>

#include "device/cpu/kernels.h"
#include "device/formulas/losses.h"

void cpu_loss(Device *device G_GNUC_UNUSED, Loss loss, Matrix costs, Matrix input, Matrix labels)
{
    for (int64_t row = 0; row < input.rows; row++) {
        double sum = 0;
        for (int64_t column = 0; column < input.columns; column++)
            sum += loss_at(loss, matrix_row(input, row)[column], matrix_row(labels, row)[column]).cost;
        *matrix_row(costs, row) = (float)sum;
    }
}

void cpu_loss_backward(Device *device G_GNUC_UNUSED, Loss loss, Matrix input_gradient, Matrix input,
                       Matrix labels, Matrix cost_gradient)
{
    for (int64_t row = 0; row < input.rows; row++) {
        for (int64_t column = 0; column < input.columns; column++) {
            Point point = loss_at(loss, matrix_row(input, row)[column], matrix_row(labels, row)[column]);
            matrix_row(input_gradient, row)[column] += *matrix_row(cost_gradient, row) * point.slope;
        }
    }
}

void cpu_cross_entropy(Device *device G_GNUC_UNUSED, Matrix costs, Matrix input, const int32_t *labels)
{
    for (int64_t row = 0; row < input.rows; row++)
        *matrix_row(costs, row) = -logf(matrix_row(input, row)[labels[row]]);
}

void cpu_cross_entropy_backward(Device *device G_GNUC_UNUSED, Matrix input_gradient, Matrix input,
                                const int32_t *labels, Matrix cost_gradient)
{
    for (int64_t row = 0; row < input.rows; row++) {
        float probability = matrix_row(input, row)[labels[row]];
        matrix_row(input_gradient, row)[labels[row]] -= *matrix_row(cost_gradient, row) / probability;
    }
}
