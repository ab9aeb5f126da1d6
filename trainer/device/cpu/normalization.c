/* Batch normalization, and local response normalization across channels. */
#include <math.h>

#include "device/cpu/kernels.h"

enum {
    /* A band of this many columns, through all rows of a batch, stays in the cache between its passes. */
    BAND_COLUMNS = 512,
    BAND_ARRAYS = 4,
};

/* Some whole channels. Each array has a number for each column, so planes of any size vectorize alike. */
typedef struct Band {
    int64_t first_channel;
    int64_t channels;
    int64_t area;
    int64_t columns;
    float *restrict mean;
    float *restrict factor;
    float *restrict offset;
    float *restrict slope;
} Band;

static int64_t channels_of(const BatchNorm *norm)
{
    return matrix_count(norm->scale);
}

static Matrix band_storage(Device *device, const BatchNorm *norm, Matrix input)
{
    int64_t area = input.columns / channels_of(norm);
    return device_take(device, BAND_ARRAYS, MAX(BAND_COLUMNS / area, 1) * area);
}

static Band band_at(const BatchNorm *norm, Matrix storage, Matrix input, int64_t first_channel)
{
    int64_t area = input.columns / channels_of(norm);
    int64_t channels = MIN(storage.columns / area, channels_of(norm) - first_channel);
    return (Band){
        .first_channel = first_channel,
        .channels = channels,
        .area = area,
        .columns = channels * area,
        .mean = matrix_row(storage, 0),
        .factor = matrix_row(storage, 1),
        .offset = matrix_row(storage, 2),
        .slope = matrix_row(storage, 3),
    };
}

INLINED const float *band_row(Band band, Matrix matrix, int64_t row)
{
    return matrix_row(matrix, row) + band.first_channel * band.area;
}

INLINED void spread(Band band, float *array, int64_t channel, float number)
{
    for (int64_t pixel = 0; pixel < band.area; pixel++)
        array[channel * band.area + pixel] = number;
}

INLINED float channel_sum(Band band, const float *array, int64_t channel)
{
    double sum = 0;
    for (int64_t pixel = 0; pixel < band.area; pixel++)
        sum += array[channel * band.area + pixel];
    return (float)sum;
}

INLINED float inverse_deviation(const BatchNorm *norm, int64_t channel)
{
    return 1 / sqrtf(norm->variance.data[channel] + VARIANCE_EPSILON);
}

VECTORIZED static void measure_band(const BatchNorm *norm, Band band, Matrix input)
{
    float count = (float)MAX(input.rows * band.area, 1);
    memset(band.mean, 0, band.columns * sizeof(float));
    memset(band.factor, 0, band.columns * sizeof(float));
    for (int64_t row = 0; row < input.rows; row++) {
        const float *numbers = band_row(band, input, row);
        for (int64_t column = 0; column < band.columns; column++)
            band.mean[column] += numbers[column];
    }
    for (int64_t channel = 0; channel < band.channels; channel++) {
        float mean = channel_sum(band, band.mean, channel) / count;
        norm->mean.data[band.first_channel + channel] = mean;
        spread(band, band.mean, channel, mean);
    }
    for (int64_t row = 0; row < input.rows; row++) {
        const float *numbers = band_row(band, input, row);
        for (int64_t column = 0; column < band.columns; column++)
            band.factor[column] +=
                (numbers[column] - band.mean[column]) * (numbers[column] - band.mean[column]);
    }
    for (int64_t channel = 0; channel < band.channels; channel++)
        norm->variance.data[band.first_channel + channel] = channel_sum(band, band.factor, channel) / count;
}

INLINED void spread_statistics(const BatchNorm *norm, Band band)
{
    for (int64_t index = 0; index < band.channels; index++) {
        int64_t channel = band.first_channel + index;
        spread(band, band.mean, index, norm->mean.data[channel]);
        spread(band, band.factor, index, norm->scale.data[channel] * inverse_deviation(norm, channel));
        spread(band, band.offset, index, norm->shift.data ? norm->shift.data[channel] : 0);
    }
}

VECTORIZED static void normalize_band(const BatchNorm *norm, Band band, Matrix output, Matrix input)
{
    spread_statistics(norm, band);
    for (int64_t row = 0; row < input.rows; row++) {
        const float *numbers = band_row(band, input, row);
        float *results = (float *)band_row(band, output, row);
#pragma omp simd
        for (int64_t column = 0; column < band.columns; column++)
            results[column] =
                (numbers[column] - band.mean[column]) * band.factor[column] + band.offset[column];
    }
}

void cpu_batch_norm(Device *device, const BatchNorm *norm, Matrix output, Matrix input)
{
    Matrix storage = band_storage(device, norm, input);
    for (int64_t channel = 0; channel < channels_of(norm);) {
        Band band = band_at(norm, storage, input, channel);
        if (norm->measures)
            measure_band(norm, band, input);
        normalize_band(norm, band, output, input);
        channel += band.channels;
    }
    device_give_back(device, &storage);
}

/* Adds to the parameters' gradients. Leaves in `offset` and `slope` what the input's gradient loses because
 * the input also moves the mean and the variance. */
VECTORIZED static void sum_band_gradient(const BatchNorm *norm, Band band, Matrix input, Matrix gradient)
{
    spread_statistics(norm, band);
    memset(band.offset, 0, band.columns * sizeof(float));
    memset(band.slope, 0, band.columns * sizeof(float));
    for (int64_t row = 0; row < input.rows; row++) {
        const float *numbers = band_row(band, input, row);
        const float *gradients = band_row(band, gradient, row);
#pragma omp simd
        for (int64_t column = 0; column < band.columns; column++) {
            band.offset[column] += gradients[column];
            band.slope[column] += gradients[column] * (numbers[column] - band.mean[column]);
        }
    }
    float share = norm->measures ? 1 / (float)MAX(input.rows * band.area, 1) : 0;
    for (int64_t index = 0; index < band.channels; index++) {
        int64_t channel = band.first_channel + index;
        float shift_gradient = channel_sum(band, band.offset, index);
        float scale_gradient = channel_sum(band, band.slope, index) * inverse_deviation(norm, channel);
        if (norm->shift_gradient.data)
            norm->shift_gradient.data[channel] += shift_gradient;
        if (norm->scale_gradient.data)
            norm->scale_gradient.data[channel] += scale_gradient;
        spread(band, band.offset, index, share * shift_gradient);
        spread(band, band.slope, index, share * scale_gradient * inverse_deviation(norm, channel));
    }
}

VECTORIZED static void pass_band_gradient(Band band, Target target, Matrix input, Matrix gradient)
{
    for (int64_t row = 0; row < input.rows; row++) {
        const float *numbers = band_row(band, input, row);
        const float *gradients = band_row(band, gradient, row);
        float *results = (float *)band_row(band, target.matrix, row);
#pragma omp simd
        for (int64_t column = 0; column < band.columns; column++) {
            float lost = band.offset[column] + band.slope[column] * (numbers[column] - band.mean[column]);
            float result = band.factor[column] * (gradients[column] - lost);
            results[column] = target.adds ? results[column] + result : result;
        }
    }
}

void cpu_batch_norm_backward(Device *device, const BatchNorm *norm, Target input_gradient, Matrix input,
                             Matrix output_gradient)
{
    Matrix storage = band_storage(device, norm, input);
    for (int64_t channel = 0; channel < channels_of(norm);) {
        Band band = band_at(norm, storage, input, channel);
        sum_band_gradient(norm, band, input, output_gradient);
        if (input_gradient.matrix.data)
            pass_band_gradient(band, input_gradient, input, output_gradient);
        channel += band.channels;
    }
    device_give_back(device, &storage);
}

static Matrix planes_of(const ResponseNorm *norm, Matrix images, int64_t image)
{
    return matrix_at(matrix_row(images, image), norm->channels, images.columns / norm->channels);
}

static Matrix neighbours_of(const ResponseNorm *norm, Matrix planes, int64_t channel)
{
    int64_t first = channel - (norm->window - 1) / 2;
    return matrix_rows(planes, MAX(first, 0), MIN(first + norm->window, norm->channels) - MAX(first, 0));
}

static void find_divisors(Device *device, const ResponseNorm *norm, Matrix divisors, Matrix planes,
                          int64_t channel)
{
    Matrix neighbours = neighbours_of(norm, planes, channel);
    cpu_fill(device, divisors, 1);
    cpu_combine(device, onto(divisors), norm->scale, neighbours, neighbours);
}

void cpu_response_norm(Device *device, const ResponseNorm *norm, Matrix output, Matrix input)
{
    for (int64_t image = 0; image < input.rows; image++) {
        Matrix planes = planes_of(norm, input, image);
        for (int64_t channel = 0; channel < norm->channels; channel++) {
            Matrix result = matrix_at(matrix_row(planes_of(norm, output, image), channel), 1, planes.columns);
            find_divisors(device, norm, result, planes, channel);
            for (int64_t pixel = 0; pixel < planes.columns; pixel++)
                result.data[pixel] =
                    matrix_row(planes, channel)[pixel] * powf(result.data[pixel], -norm->power);
        }
    }
}

void cpu_response_norm_backward(Device *device, const ResponseNorm *norm, Matrix input_gradient, Matrix input,
                                Matrix output_gradient)
{
    Matrix terms = device_take(device, 1, input.columns / norm->channels);
    for (int64_t image = 0; image < input.rows; image++) {
        Matrix planes = planes_of(norm, input, image);
        Matrix results = planes_of(norm, input_gradient, image);
        for (int64_t channel = 0; channel < norm->channels; channel++) {
            const float *gradients = matrix_row(planes_of(norm, output_gradient, image), channel);
            find_divisors(device, norm, terms, planes, channel);
            for (int64_t pixel = 0; pixel < planes.columns; pixel++) {
                float direct = gradients[pixel] * powf(terms.data[pixel], -norm->power);
                matrix_row(results, channel)[pixel] += direct;
                terms.data[pixel] = direct * matrix_row(planes, channel)[pixel] / terms.data[pixel];
            }
            cpu_combine(device, onto(neighbours_of(norm, results, channel)), -2 * norm->scale * norm->power,
                        neighbours_of(norm, planes, channel), terms);
        }
    }
    device_give_back(device, &terms);
}
