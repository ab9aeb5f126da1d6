/* The cost of one number, and its slope. */
#pragma once

#include "device/formulas/operations.h"

typedef struct Point {
    float cost;
    float slope;
} Point;

INLINED Point point_of(float cost, float slope)
{
    Point point = {cost, slope};
    return point;
}

/* A term whose factor is 0 is left out, since its logarithm may be infinite. */
INLINED Point binary_cross_entropy(float x, float label)
{
    Point point = point_of(0, 0);
    if (label != 0)
        point = point_of(-label * logf(x), -label / x);
    if (label != 1) {
        point.cost -= (1 - label) * log1pf(-x);
        point.slope += (1 - label) / (1 - x);
    }
    return point;
}

INLINED Point huber(float x, float label)
{
    float side = 2 * label - 1;
    float margin = side * x;
    if (margin >= 1)
        return point_of(0, 0);
    if (margin < -1)
        return point_of(-4 * margin, -4 * side);
    return point_of((1 - margin) * (1 - margin), -2 * (1 - margin) * side);
}

INLINED Point logistic(float x, float label)
{
    return point_of((x > 0 ? x : 0) + log1pf(expf(-fabsf(x))) - label * x, 1 / (1 + expf(-x)) - label);
}

INLINED Point loss_at(Loss loss, float x, float label)
{
    switch (loss) {
    case LOSS_BINARY_CROSS_ENTROPY:
        return binary_cross_entropy(x, label);
    case LOSS_HUBER:
        return huber(x, label);
    case LOSS_LOGISTIC:
        return logistic(x, label);
    default:
        return point_of((x - label) * (x - label), 2 * (x - label));
    }
}
