/* Runs layers forward and backward, with what all kinds share: bias, activation, dropout and clipping. */
#include <inttypes.h>

#include "layers/layer.h"

/* A bias that is shorter than a row has one number for each plane of an image. */
static void add_or_sum_bias(Frame *frame, Matrix rows, Matrix bias, bool sums)
{
    int64_t count = matrix_count(bias);
    bool is_shared = count < rows.columns;
    Matrix planes = is_shared ? matrix_part(rows, 0, rows.rows * count, rows.columns / count) : rows;
    Matrix numbers = is_shared ? matrix_part(bias, 0, count, 1) : matrix_part(bias, 0, 1, count);
    device_copy(frame->device, onto(sums ? numbers : planes), sums ? planes : numbers);
}

static bool activate(Frame *frame, const Layer *layer, Value *output, GError **error)
{
    Device *device = frame->device;
    if (layer->activation == ACTIVATION_SEQUENCE_SOFTMAX) {
        if (!output->sequences.starts)
            return layer_fail(layer, error, "SequenceSoftmaxActivation needs a sequence, and this is none");
        RUN(device, sequence_softmax, output->numbers, output->sequences);
    } else if (activation_needs_input(layer->activation)) {
        output->activation_input = output->numbers;
        RUN(device, activate, layer->activation, frame_make_numbers(frame, output), output->activation_input);
    } else if (layer->activation != ACTIVATION_LINEAR) {
        RUN(device, activate, layer->activation, output->numbers, output->numbers);
    }
    return true;
}

static void activate_backward(Frame *frame, const Layer *layer, Value *output)
{
    Device *device = frame->device;
    if (layer->activation == ACTIVATION_SEQUENCE_SOFTMAX) {
        RUN(device, sequence_softmax_backward, output->gradient, output->numbers, output->sequences);
    } else if (layer->activation != ACTIVATION_LINEAR) {
        Matrix at = output->activation_input.data ? output->activation_input : output->numbers;
        RUN(device, activate_backward, layer->activation, output->gradient, at);
    }
}

static bool finish_output(Frame *frame, const Layer *layer, Value *output, GError **error)
{
    if (layer->bias && !layer->kind->adds_own_bias)
        add_or_sum_bias(frame, output->numbers, frame_weight(frame, layer->bias), false);
    if (!activate(frame, layer, output, error))
        return false;
    if (layer->drop_rate > 0 && frame->network->is_training) {
        output->dropout_key = random_next(&frame->network->dropout);
        RUN(frame->device, drop, output->numbers, layer->drop_rate, output->dropout_key);
    } else if (layer->drop_rate > 0) {
        device_scale(frame->device, output->numbers, 1 - layer->drop_rate);
    }
    return true;
}

/* Dropout has zeroed outputs from which the activation's slope is found, but only where the gradient is 0. */
static void finish_output_backward(Frame *frame, const Layer *layer, Value *output)
{
    if (layer->error_clipping > 0)
        RUN(frame->device, clamp, output->gradient, layer->error_clipping);
    if (layer->drop_rate > 0)
        RUN(frame->device, drop, output->gradient, layer->drop_rate, output->dropout_key);
    activate_backward(frame, layer, output);
    Matrix bias_gradient = layer->kind->adds_own_bias ? NO_MATRIX : frame_weight_gradient(frame, layer->bias);
    if (bias_gradient.data)
        add_or_sum_bias(frame, output->gradient, bias_gradient, true);
}

static Value start_output(const Frame *frame, const Layer *layer)
{
    Value output = {.width = layer->size, .needs_gradient = layer->learns};
    for (size_t index = layer->inputs.count; index-- > 0;) {
        const Value *input = frame_input(frame, layer, index);
        output.needs_gradient |= input->needs_gradient;
        if (input->sequences.starts || input->rows != output.rows)
            output.sequences = input->sequences;
        output.rows = input->rows;
    }
    return output;
}

static bool forward_layer(Frame *frame, const Layer *layer, Value *output, GError **error)
{
    if (!frame_prepare_inputs(frame, layer, error))
        return false;
    *output = start_output(frame, layer);
    /* The size of a layer that gives ids is their range, and takes no room. */
    bool makes_numbers = layer->kind->backward != NULL;
    if (makes_numbers && output->rows > frame->network->most_numbers / layer->size)
        return layer_fail(layer, error, "%" PRId64 " rows of size %" PRId64 " are more than the memory holds",
                          output->rows, layer->size);
    if (!layer->kind->forward(frame, layer, output, error))
        return false;
    if (output->forms & FORM_NUMBERS)
        return finish_output(frame, layer, output, error);
    output->needs_gradient = false;
    return true;
}

bool frame_forward(Frame *frame, GError **error)
{
    for (size_t index = 0; index < frame->layers.count; index++) {
        if (!forward_layer(frame, &frame->layers.items[index], &frame->values[index], error))
            return false;
    }
    return true;
}

static void clear_layer(Frame *frame, size_t index)
{
    const LayerKind *kind = frame->layers.items[index].kind;
    if (kind->clear && frame->values[index].notes)
        kind->clear(frame, &frame->values[index]);
    value_clear(frame->device, &frame->values[index]);
}

static bool has_any_gradient(const Value *value)
{
    for (size_t index = 0; index < value->other_count; index++) {
        if (value->others[index].gradient.data)
            return true;
    }
    return value->gradient.data;
}

void frame_backward(Frame *frame)
{
    for (size_t index = frame->layers.count; index-- > 0;) {
        const Layer *layer = &frame->layers.items[index];
        Value *output = &frame->values[index];
        if (output->gradient.data)
            finish_output_backward(frame, layer, output);
        if (!frame->network->keeps_values)
            device_give_back(frame->device, &output->numbers);
        if (layer->kind->backward && has_any_gradient(output))
            layer->kind->backward(frame, layer, output);
        if (!frame->network->keeps_values)
            clear_layer(frame, index);
        BackwardWatcher watcher = frame->network->watcher;
        if (watcher.tell && !frame->unrolling)
            watcher.tell(watcher.context, index);
    }
}

void frame_clear(Frame *frame)
{
    for (size_t index = 0; index < frame->layers.count; index++)
        clear_layer(frame, index);
}
