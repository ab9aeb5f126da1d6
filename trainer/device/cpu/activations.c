/* Activations of whole rows, in loops that vectorize. */
#include <math.h>

#include "device/cpu/kernels.h"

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

#include "device/formulas/activations.h"

INLINED void apply_function(Activation activation, float *output, const float *input, int64_t count)
{
#pragma omp simd
    for (int64_t index = 0; index < count; index++)
        output[index] = activation_of(activation, input[index]);
}

INLINED void apply_slope(Activation activation, float *gradient, const float *at, int64_t count)
{
#pragma omp simd
    for (int64_t index = 0; index < count; index++)
        gradient[index] *= activation_slope(activation, at[index]);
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
        output[index] = softmax_term(input[index], largest);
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

static Matrix sequence_as_row(Matrix matrix, Sequences sequences, int64_t index)
{
    return matrix_part(matrix, sequences.starts[index], 1,
                       sequences.starts[index + 1] - sequences.starts[index]);
}

void cpu_sequence_softmax(Device *device, Matrix numbers, Sequences sequences)
{
    for (int64_t index = 0; index < sequences.count; index++) {
        Matrix row = sequence_as_row(numbers, sequences, index);
        cpu_activate(device, ACTIVATION_SOFTMAX, row, row);
    }
}

void cpu_sequence_softmax_backward(Device *device, Matrix gradient, Matrix output, Sequences sequences)
{
    for (int64_t index = 0; index < sequences.count; index++)
        cpu_activate_backward(device, ACTIVATION_SOFTMAX, sequence_as_row(gradient, sequences, index),
                              sequence_as_row(output, sequences, index));
}
