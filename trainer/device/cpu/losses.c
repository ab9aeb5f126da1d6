/* Costs of rows, and their slopes. */
#include <math.h>

#include "device/cpu/kernels.h"

typedef struct Point {
    float cost;
    float slope;
} Point;

static Point squared(float x, float label)
{
    return (Point){(x - label) * (x - label), 2 * (x - label)};
}

/* A term whose factor is 0 is left out, since its logarithm may be infinite. */
static Point binary_cross_entropy(float x, float label)
{
    Point point = {0};
    if (label != 0)
        point = (Point){-label * logf(x), -label / x};
    if (label != 1) {
        point.cost -= (1 - label) * log1pf(-x);
        point.slope += (1 - label) / (1 - x);
    }
    return point;
}

static Point huber(float x, float label)
{
    float sign = 2 * label - 1;
    float margin = sign * x;
    if (margin >= 1)
        return (Point){0, 0};
    if (margin < -1)
        return (Point){-4 * margin, -4 * sign};
    return (Point){(1 - margin) * (1 - margin), -2 * (1 - margin) * sign};
}

static Point logistic(float x, float label)
{
    return (Point){MAX(x, 0) + log1pf(expf(-fabsf(x))) - label * x, 1 / (1 + expf(-x)) - label};
}

static Point (*const losses[])(float x, float label) = {
    [LOSS_SQUARED] = squared,
    [LOSS_BINARY_CROSS_ENTROPY] = binary_cross_entropy,
    [LOSS_HUBER] = huber,
    [LOSS_LOGISTIC] = logistic,
};

void cpu_loss(Device *device G_GNUC_UNUSED, Loss loss, Matrix costs, Matrix input, Matrix labels)
{
    for (int64_t row = 0; row < input.rows; row++) {
        double sum = 0;
        for (int64_t column = 0; column < input.columns; column++)
            sum += losses[loss](matrix_row(input, row)[column], matrix_row(labels, row)[column]).cost;
        *matrix_row(costs, row) = (float)sum;
    }
}

void cpu_loss_backward(Device *device G_GNUC_UNUSED, Loss loss, Matrix input_gradient, Matrix input,
                       Matrix labels, Matrix cost_gradient)
{
    for (int64_t row = 0; row < input.rows; row++) {
        for (int64_t column = 0; column < input.columns; column++) {
            Point point = losses[loss](matrix_row(input, row)[column], matrix_row(labels, row)[column]);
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
