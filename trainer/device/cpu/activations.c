/* Activations and their slopes. The limits on their inputs are v1's, and keep the costs' logarithms finite.
 * Every comparison lets a NaN through, so that it reaches the cost and is reported. */
#include <math.h>

#include "device/cpu/kernels.h"

#define SCALED_TANH_OUTER 1.7159F
#define SCALED_TANH_INNER (2.0F / 3)
#define RELU_BOUND 24.0F

/* e^x for x within -87..88, in operations that vectorize: 2^n times Taylor's series of the rest. */
INLINED float exponential(float x)
{
    const float rounder = 0x1.8p23F; /* adding it leaves the nearest whole number in the low bits */
    const float log_2_high = 0x1.62ep-1F;
    const float log_2_low = (float)(G_LN2 - log_2_high);
    float shifted = x * (float)(1 / G_LN2) + rounder;
    float whole = shifted - rounder;
    float rest = x - whole * log_2_high - whole * log_2_low;
    float tail = 1.0F / 24 + rest * (1.0F / 120 + rest * (1.0F / 720));
    float series = 1 + rest * (1 + rest * (0.5F + rest * (1.0F / 6 + rest * tail)));
    union {
        float number;
        uint32_t bits;
    } power = {shifted};
    power.bits = (power.bits + 127) << 23;
    return series * power.number;
}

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

INLINED float function(Activation activation, float x)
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

INLINED float slope(Activation activation, float at)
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

INLINED void apply_function(Activation activation, float *output, const float *input, int64_t count)
{
#pragma omp simd
    for (int64_t index = 0; index < count; index++)
        output[index] = function(activation, input[index]);
}

INLINED void apply_slope(Activation activation, float *gradient, const float *at, int64_t count)
{
#pragma omp simd
    for (int64_t index = 0; index < count; index++)
        gradient[index] *= slope(activation, at[index]);
}

INLINED void softmax(float *output, const float *input, int64_t count)
{
    float largest = -INFINITY;
    float sum = 0;
#pragma omp simd reduction(max : largest)
    for (int64_t index = 0; index < count; index++)
        largest = MAX(largest, input[index]);
#pragma omp simd reduction(+ : sum)
    for (int64_t index = 0; index < count; index++) {
        output[index] = exponential(limited(input[index] - largest, -64, 1));
        sum += output[index];
    }
    for (int64_t index = 0; index < count; index++)
        output[index] /= sum;
}

INLINED void softmax_backward(float *gradient, const float *output, int64_t count)
{
    float dot = 0;
#pragma omp simd reduction(+ : dot)
    for (int64_t index = 0; index < count; index++)
        dot += gradient[index] * output[index];
#pragma omp simd
    for (int64_t index = 0; index < count; index++)
        gradient[index] = output[index] * (gradient[index] - dot);
}

/* Naming the common activations gives each a loop of its own, which the compiler vectorizes. */
VECTORIZED void cpu_activate(Device *device G_GNUC_UNUSED, Activation activation, Matrix output, Matrix input)
{
    for (int64_t row = 0; row < input.rows; row++) {
        float *to = matrix_row(output, row);
        const float *from = matrix_row(input, row);
        if (activation == ACTIVATION_SOFTMAX)
            softmax(to, from, input.columns);
        else if (activation == ACTIVATION_RELU)
            apply_function(ACTIVATION_RELU, to, from, input.columns);
        else if (activation == ACTIVATION_TANH)
            apply_function(ACTIVATION_TANH, to, from, input.columns);
        else if (activation == ACTIVATION_SIGMOID)
            apply_function(ACTIVATION_SIGMOID, to, from, input.columns);
        else
            apply_function(activation, to, from, input.columns);
    }
}

VECTORIZED void cpu_activate_backward(Device *device G_GNUC_UNUSED, Activation activation, Matrix gradient,
                                      Matrix at)
{
    for (int64_t row = 0; row < at.rows; row++) {
        float *to = matrix_row(gradient, row);
        const float *from = matrix_row(at, row);
        if (activation == ACTIVATION_SOFTMAX)
            softmax_backward(to, from, at.columns);
        else if (activation == ACTIVATION_RELU)
            apply_slope(ACTIVATION_RELU, to, from, at.columns);
        else if (activation == ACTIVATION_TANH)
            apply_slope(ACTIVATION_TANH, to, from, at.columns);
        else if (activation == ACTIVATION_SIGMOID)
            apply_slope(ACTIVATION_SIGMOID, to, from, at.columns);
        else
            apply_slope(activation, to, from, at.columns);
    }
}
