/* Batch normalization once its sums are found, and local response normalization across channels. */
#include "device/opencl/kernels/dialect.h"

#include "device/formulas/operations.h"

INLINED float inverse_deviation(float variance)
{
    return 1 / sqrtf(variance + VARIANCE_EPSILON);
}

KERNEL void batch_norm(MATRIX(output), MATRIX(input), MATRIX(scale), MATRIX(shift), MATRIX(mean),
                       MATRIX(variance))
{
    unsigned area = input.columns / COUNT(scale);
    FOR_EACH(index, COUNT(input)) {
        unsigned channel = index % input.columns / area;
        float factor = FLAT(scale, channel) * inverse_deviation(FLAT(variance, channel));
        FLAT(output, index) = (FLAT(input, index) - FLAT(mean, channel)) * factor +
                              (IS_THERE(shift) ? FLAT(shift, channel) : 0);
    }
}

/* For each channel, `sums` has the sum of the gradient, and in a second row that of the gradient times the
 * input less its mean. `share` is what one input counts in the mean, or 0 if that is not the batch's. */
KERNEL void batch_norm_backward(MATRIX(sums), MATRIX(input_gradient), int adds, MATRIX(input),
                                MATRIX(gradient), MATRIX(scale), MATRIX(mean), MATRIX(variance),
                                MATRIX(scale_gradient), MATRIX(shift_gradient), float share)
{
    FOR_EACH(channel, COUNT(scale_gradient))
        FLAT(scale_gradient, channel) += AT(sums, 1, channel) * inverse_deviation(FLAT(variance, channel));
    FOR_EACH(channel, COUNT(shift_gradient))
        FLAT(shift_gradient, channel) += AT(sums, 0, channel);
    unsigned area = input.columns / sums.columns;
    FOR_EACH(index, COUNT(input_gradient)) {
        unsigned channel = index % input.columns / area;
        float inverse = inverse_deviation(FLAT(variance, channel));
        float slope = AT(sums, 1, channel) * inverse * inverse;
        float lost = share * (AT(sums, 0, channel) + slope * (FLAT(input, index) - FLAT(mean, channel)));
        put(&FLAT(input_gradient, index), adds,
            FLAT(scale, channel) * inverse * (FLAT(gradient, index) - lost));
    }
}

/* The sum at one pixel over the channels from `before` below its own, `window` of them, as far as there are
 * any. */
INLINED float sum_channels(GLOBAL const float *image, int column, int channels, int area, int before,
                           int window, bool squares)
{
    int first = column / area - before;
    float sum = 0;
    for (int channel = max(first, 0); channel < min(first + window, channels); channel++) {
        float number = image[channel * area + column % area];
        sum += squares ? number * number : number;
    }
    return sum;
}

/* With a gradient, it adds to `result` what that gives each input directly, and leaves in `terms` what
 * response_norm_backward() passes on through the divisors. */
KERNEL void response_norm(MATRIX(result), MATRIX(input), MATRIX(gradient), MATRIX(terms), int channels,
                          int window, float scale, float power)
{
    FOR_EACH(index, COUNT(input)) {
        GLOBAL const float *image = &AT(input, index / input.columns, 0);
        float squares = sum_channels(image, index % input.columns, channels, input.columns / channels,
                                     (window - 1) / 2, window, true);
        float divisor = 1 + scale * squares;
        float factor = powf(divisor, -power);
        if (IS_THERE(gradient)) {
            float direct = NTH(gradient, index) * factor;
            NTH(result, index) += direct;
            NTH(terms, index) = direct * NTH(input, index) / divisor;
        } else {
            NTH(result, index) = NTH(input, index) * factor;
        }
    }
}

/* An even window is lopsided, and here it is seen from the other side. */
KERNEL void response_norm_backward(MATRIX(input_gradient), MATRIX(input), MATRIX(terms), int channels,
                                   int window, float factor)
{
    FOR_EACH(index, COUNT(input)) {
        GLOBAL const float *image = &AT(terms, index / input.columns, 0);
        float sum = sum_channels(image, index % input.columns, channels, input.columns / channels, window / 2,
                                 window, false);
        NTH(input_gradient, index) += factor * NTH(input, index) * sum;
    }
}
