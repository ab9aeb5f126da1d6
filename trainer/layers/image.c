/* Convolutions, which are parts of a mixed layer, and the pooling and normalization of images. */
#include "layers/layer.h"

static Matrix as_filters(const Layer *part, Matrix numbers)
{
    return matrix_part(numbers, 0, part->geometry.filters, matrix_count(numbers) / part->geometry.filters);
}

static Matrix filters_of(const Frame *frame, const Layer *part)
{
    return as_filters(part, frame_weight(frame, part->weights[0]));
}

static Matrix filter_gradient_of(Frame *frame, const Layer *part)
{
    return as_filters(part, frame_weight_gradient(frame, part->weights[0]));
}

static bool convolution_project(Frame *frame, const Layer *part, Target output, GError **error G_GNUC_UNUSED)
{
    RUN(frame->device, convolve, &part->geometry, output, frame_input(frame, part, 0)->numbers,
        filters_of(frame, part));
    return true;
}

static void convolution_backward(Frame *frame, const Layer *part, Matrix gradient)
{
    Value *input = frame_input(frame, part, 0);
    ConvolutionGradients operands = {
        .images = input->numbers,
        .filters = filters_of(frame, part),
        .output_gradient = gradient,
        .image_gradient = value_gradient_target(frame->device, input),
        .filter_gradient = filter_gradient_of(frame, part),
    };
    RUN(frame->device, convolve_backward, &part->geometry, &operands);
}

/* The geometry is that of the convolution from this part's output to its input, which is run backward. */
static bool transposed_project(Frame *frame, const Layer *part, Target output, GError **error G_GNUC_UNUSED)
{
    ConvolutionGradients operands = {
        .filters = filters_of(frame, part),
        .output_gradient = frame_input(frame, part, 0)->numbers,
        .image_gradient = output,
    };
    RUN(frame->device, convolve_backward, &part->geometry, &operands);
    return true;
}

static void transposed_backward(Frame *frame, const Layer *part, Matrix gradient)
{
    Value *input = frame_input(frame, part, 0);
    ConvolutionGradients operands = {
        .images = gradient,
        .output_gradient = input->numbers,
        .filter_gradient = filter_gradient_of(frame, part),
    };
    RUN(frame->device, convolve_backward, &part->geometry, &operands);
    if (input->needs_gradient)
        RUN(frame->device, convolve, &part->geometry, value_gradient_target(frame->device, input), gradient,
            filters_of(frame, part));
}

/* Each row has filters of its own, from the second input. */
static bool operator_project(Frame *frame, const Layer *part, Target output, GError **error G_GNUC_UNUSED)
{
    for (int64_t row = 0; row < output.matrix.rows; row++)
        RUN(frame->device, convolve, &part->geometry,
            (Target){matrix_rows(output.matrix, row, 1), output.adds},
            matrix_rows(frame_input(frame, part, 0)->numbers, row, 1),
            as_filters(part, matrix_rows(frame_input(frame, part, 1)->numbers, row, 1)));
    return true;
}

static void operator_backward(Frame *frame, const Layer *part, Matrix gradient)
{
    Value *images = frame_input(frame, part, 0);
    Value *filters = frame_input(frame, part, 1);
    for (int64_t row = 0; row < gradient.rows; row++) {
        ConvolutionGradients operands = {
            .images = matrix_rows(images->numbers, row, 1),
            .filters = as_filters(part, matrix_rows(filters->numbers, row, 1)),
            .output_gradient = matrix_rows(gradient, row, 1),
            .image_gradient = onto(matrix_rows(value_gradient(frame->device, images), row, 1)),
            .filter_gradient = as_filters(part, matrix_rows(value_gradient(frame->device, filters), row, 1)),
        };
        RUN(frame->device, convolve_backward, &part->geometry, &operands);
    }
}

static Pooling pooling_of(const Layer *layer)
{
    return json_get_flag(layer->description, "averages") ? POOLING_AVERAGE : POOLING_MAX;
}

static bool pool_forward(Frame *frame, const Layer *layer, Value *output, GError **error G_GNUC_UNUSED)
{
    RUN(frame->device, pool, &layer->geometry, pooling_of(layer), frame_make_numbers(frame, output),
        frame_input(frame, layer, 0)->numbers);
    return true;
}

static void pool_backward(Frame *frame, const Layer *layer, Value *output)
{
    Value *input = frame_input(frame, layer, 0);
    RUN(frame->device, pool_backward, &layer->geometry, pooling_of(layer),
        value_gradient_target(frame->device, input), input->numbers, output->gradient);
}

/* The weights of batch normalization. The batch's own statistics are saved under the same numbers. */
enum {
    SCALE,
    MEAN,
    VARIANCE,
};

static BatchNorm batch_norm_of(const Frame *frame, const Layer *layer, const Value *output)
{
    bool measures = output->saved[MEAN].data;
    return (BatchNorm){
        .scale = frame_weight(frame, layer->weights[SCALE]),
        .shift = frame_weight(frame, layer->bias),
        .mean = measures ? output->saved[MEAN] : frame_weight(frame, layer->weights[MEAN]),
        .variance = measures ? output->saved[VARIANCE] : frame_weight(frame, layer->weights[VARIANCE]),
        .measures = measures,
    };
}

static bool measures_batch(const Frame *frame, const Layer *layer)
{
    const json_t *choice = json_object_get(layer->description, "use_global_stats");
    return json_is_boolean(choice) ? json_is_false(choice) : frame->network->is_training;
}

static bool batch_norm_forward(Frame *frame, const Layer *layer, Value *output, GError **error G_GNUC_UNUSED)
{
    Device *device = frame->device;
    for (size_t index = MEAN; measures_batch(frame, layer) && index <= VARIANCE; index++)
        output->saved[index] = device_take(device, 1, parameter_size(layer->weights[index]));
    BatchNorm norm = batch_norm_of(frame, layer, output);
    RUN(device, batch_norm, &norm, frame_make_numbers(frame, output), frame_input(frame, layer, 0)->numbers);

    float kept = (float)description_number(layer->description, "moving_average_fraction");
    for (size_t index = MEAN; norm.measures && frame->network->moves_statistics && index <= VARIANCE;
         index++) {
        Matrix moving = frame_weight(frame, layer->weights[index]);
        device_scale(device, moving, kept);
        RUN(device, combine, onto(moving), 1 - kept, output->saved[index], NO_MATRIX);
        frame->network->has_moved[layer->weights[index]->index] = true;
    }
    return true;
}

static void batch_norm_backward(Frame *frame, const Layer *layer, Value *output)
{
    Value *input = frame_input(frame, layer, 0);
    BatchNorm norm = batch_norm_of(frame, layer, output);
    norm.scale_gradient = frame_weight_gradient(frame, layer->weights[SCALE]);
    norm.shift_gradient = frame_weight_gradient(frame, layer->bias);
    RUN(frame->device, batch_norm_backward, &norm, value_gradient_target(frame->device, input),
        input->numbers, output->gradient);
}

static ResponseNorm response_norm_of(const Layer *layer)
{
    return (ResponseNorm){layer->geometry.channels, layer->length, layer->scale, layer->power};
}

static bool response_norm_forward(Frame *frame, const Layer *layer, Value *output,
                                  GError **error G_GNUC_UNUSED)
{
    ResponseNorm norm = response_norm_of(layer);
    RUN(frame->device, response_norm, &norm, frame_make_numbers(frame, output),
        frame_input(frame, layer, 0)->numbers);
    return true;
}

static void response_norm_backward(Frame *frame, const Layer *layer, Value *output)
{
    Value *input = frame_input(frame, layer, 0);
    ResponseNorm norm = response_norm_of(layer);
    RUN(frame->device, response_norm_backward, &norm, value_gradient(frame->device, input), input->numbers,
        output->gradient);
}

const LayerKind image_kinds[] = {
    {"convolution", {NEED_NUMBERS}, .project = convolution_project, .project_backward = convolution_backward},
    {"transposed_convolution",
     {NEED_NUMBERS},
     .project = transposed_project,
     .project_backward = transposed_backward},
    {"convolution_operator",
     {NEED_NUMBERS, NEED_NUMBERS},
     .project = operator_project,
     .project_backward = operator_backward},
    {"pool", {NEED_NUMBERS}, .forward = pool_forward, .backward = pool_backward},
    {"batch_norm",
     {NEED_NUMBERS},
     .adds_own_bias = true,
     .forward = batch_norm_forward,
     .backward = batch_norm_backward},
    {"response_norm", {NEED_NUMBERS}, .forward = response_norm_forward, .backward = response_norm_backward},
    {0},
};
