/* Batch normalization, and local response normalization across channels. */
#include "device/opencl/kernels.h"

/* A row for each plane, so that a sum into one column of `channels` rows goes over a whole channel. */
static Matrix planes_of(Matrix images, int64_t channels)
{
    return matrix_part(images, 0, images.rows * channels, images.columns / channels);
}

static Target as_column(Matrix numbers)
{
    return into(matrix_part(numbers, 0, matrix_count(numbers), 1));
}

static float share_of_one_input(Matrix input, int64_t channels)
{
    int64_t inputs = matrix_count(input) / channels;
    return 1 / (float)MAX(inputs, 1);
}

void opencl_batch_norm(Device *device, const BatchNorm *norm, Matrix output, Matrix input)
{
    int64_t channels = matrix_count(norm->scale);
    Matrix planes = planes_of(input, channels);
    float share = share_of_one_input(input, channels);
    if (norm->measures && input.rows == 0) {
        RUN(device, fill, norm->mean, 0);
        RUN(device, fill, norm->variance, 0);
    } else if (norm->measures) {
        opencl_sum(as_column(norm->mean), share, &(Terms){.left = planes});
        opencl_sum(as_column(norm->variance), share, &(Terms){planes, planes, norm->mean, norm->mean});
    }
    LAUNCH("batch_norm", matrix_count(input), MATRIX(output), MATRIX(input), MATRIX(norm->scale),
           MATRIX(norm->shift), MATRIX(norm->mean), MATRIX(norm->variance));
}

void opencl_batch_norm_backward(Device *device, const BatchNorm *norm, Target input_gradient, Matrix input,
                                Matrix output_gradient)
{
    if (input.rows == 0)
        return;
    int64_t channels = matrix_count(norm->scale);
    Matrix gradient = planes_of(output_gradient, channels);
    Matrix sums = device_take(device, 2, channels);
    opencl_sum(as_column(matrix_rows(sums, 0, 1)), 1, &(Terms){.left = gradient});
    opencl_sum(as_column(matrix_rows(sums, 1, 1)), 1,
               &(Terms){gradient, planes_of(input, channels), .right_centres = norm->mean});
    LAUNCH("batch_norm_backward", MAX(matrix_count(input_gradient.matrix), channels), MATRIX(sums),
           TARGET(input_gradient), MATRIX(input), MATRIX(output_gradient), MATRIX(norm->scale),
           MATRIX(norm->mean), MATRIX(norm->variance), MATRIX(norm->scale_gradient),
           MATRIX(norm->shift_gradient), FLOAT(norm->measures ? share_of_one_input(input, channels) : 0));
    device_give_back(device, &sums);
}

static void divide_by_neighbours(const ResponseNorm *norm, Matrix result, Matrix input, Matrix gradient,
                                 Matrix terms)
{
    LAUNCH("response_norm", matrix_count(result), MATRIX(result), MATRIX(input), MATRIX(gradient),
           MATRIX(terms), INT(norm->channels), INT(norm->window), FLOAT(norm->scale), FLOAT(norm->power));
}

void opencl_response_norm(Device *device G_GNUC_UNUSED, const ResponseNorm *norm, Matrix output, Matrix input)
{
    divide_by_neighbours(norm, output, input, NO_MATRIX, NO_MATRIX);
}

void opencl_response_norm_backward(Device *device, const ResponseNorm *norm, Matrix input_gradient,
                                   Matrix input, Matrix output_gradient)
{
    Matrix terms = device_take(device, input.rows, input.columns);
    divide_by_neighbours(norm, input_gradient, input, output_gradient, terms);
    LAUNCH("response_norm_backward", matrix_count(input_gradient), MATRIX(input_gradient), MATRIX(input),
           MATRIX(terms), INT(norm->channels), INT(norm->window), FLOAT(-2 * norm->scale * norm->power));
    device_give_back(device, &terms);
}
