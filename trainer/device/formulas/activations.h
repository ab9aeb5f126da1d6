/* Activations and their slopes. The limits on their inputs are v1's, and keep the costs' logarithms finite.
 * Every comparison lets a NaN through, so that it reaches the cost and is reported. Whoever includes this
 * supplies exponential(), which is only asked for -87..88. */
#pragma once

#include "device/formulas/operations.h"

#define SCALED_TANH_OUTER 1.7159F
#define SCALED_TANH_INNER (2.0F / 3)
#define RELU_BOUND 24.0F

INLINED float limited(float x, float lowest, float highest)
{
    float raised = lowest > x ? lowest : x;
    return highest < raised ? highest : raised;
}

INLINED float hyperbolic_tangent(float x)
{
    float power = exponential(limited(2 * x, -40, 40));
    return (power - 1) / (power + 1);
}

INLINED float activation_of(Activation activation, float x)
{
    switch (activation) {
    case ACTIVATION_TANH:
        return hyperbolic_tangent(x);
    case ACTIVATION_SIGMOID:
        return 1 / (1 + exponential(-limited(x, -40, 13)));
    case ACTIVATION_RELU:
        return x < 0 ? 0 : x;
    case ACTIVATION_BOUNDED_RELU:
        return limited(x, 0, RELU_BOUND);
    case ACTIVATION_SOFT_RELU:
        return log1pf(expf(limited(x, -40, 40)));
    case ACTIVATION_SCALED_TANH:
        return SCALED_TANH_OUTER * hyperbolic_tangent(SCALED_TANH_INNER * x);
    case ACTIVATION_ABS:
        return fabsf(x);
    case ACTIVATION_SQUARE:
        return x * x;
    case ACTIVATION_EXP:
        return expf(x);
    case ACTIVATION_LOG:
        return logf(x);
    case ACTIVATION_SQRT:
        return sqrtf(x);
    case ACTIVATION_RECIPROCAL:
        return 1 / x;
    default:
        return x;
    }
}

INLINED float activation_slope(Activation activation, float at)
{
    switch (activation) {
    case ACTIVATION_TANH:
        return 1 - at * at;
    case ACTIVATION_SIGMOID:
        return at * (1 - at);
    case ACTIVATION_RELU:
        return at > 0 ? 1 : 0;
    case ACTIVATION_BOUNDED_RELU:
        return at > 0 && at < RELU_BOUND ? 1 : 0;
    case ACTIVATION_SOFT_RELU:
        return -expm1f(-at);
    case ACTIVATION_SCALED_TANH:
        return SCALED_TANH_INNER * (SCALED_TANH_OUTER - at * at / SCALED_TANH_OUTER);
    case ACTIVATION_ABS:
        return (float)((at > 0) - (at < 0));
    case ACTIVATION_SQUARE:
        return 2 * at;
    case ACTIVATION_EXP:
        return at;
    case ACTIVATION_LOG:
        return expf(-at);
    case ACTIVATION_SQRT:
        return at > 0 ? 0.5F / at : 0;
    case ACTIVATION_RECIPROCAL:
        return -at * at;
    default:
        return 1;
    }
}

INLINED float softmax_term(float x, float largest)
{
    return exponential(limited(x - largest, -64, 1));
}
