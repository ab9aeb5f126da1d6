#include "layers/costs.h"

#include <inttypes.h>

enum {
    PREDICTION,
    LABEL,
    WEIGHT,
};

bool cost_weigh(Frame *frame, const Layer *layer, Value *output, GError **error)
{
    if (layer->inputs.count <= WEIGHT)
        return true;
    const Value *weights = frame_input(frame, layer, WEIGHT);
    if (weights->rows != output->rows)
        return layer_fail(layer, error, "it has %" PRId64 " weights for %" PRId64 " costs", weights->rows,
                          output->rows);
    RUN(frame->device, combine, into(output->numbers), 1, output->numbers, weights->numbers);
    return true;
}

void cost_weigh_backward(Frame *frame, const Layer *layer, Value *output)
{
    Matrix weights = layer->inputs.count > WEIGHT ? frame_input(frame, layer, WEIGHT)->numbers : NO_MATRIX;
    RUN(frame->device, combine, into(output->gradient), layer->scale, output->gradient, weights);
}

static bool cross_entropy_forward(Frame *frame, const Layer *layer, Value *output, GError **error)
{
    const Value *prediction = frame_input(frame, layer, PREDICTION);
    const Value *label = frame_input(frame, layer, LABEL);
    if (!layer_check_ids(layer, label, prediction->width, "classes, which is the size of its input", error))
        return false;
    RUN(frame->device, cross_entropy, frame_make_numbers(frame, output), prediction->numbers, label->ids);
    return cost_weigh(frame, layer, output, error);
}

static void cross_entropy_backward(Frame *frame, const Layer *layer, Value *output)
{
    Value *prediction = frame_input(frame, layer, PREDICTION);
    cost_weigh_backward(frame, layer, output);
    if (prediction->needs_gradient)
        RUN(frame->device, cross_entropy_backward, value_gradient(frame->device, prediction),
            prediction->numbers, frame_input(frame, layer, LABEL)->ids, output->gradient);
}

static Loss loss_of(const Layer *layer)
{
    return *(const Loss *)layer->kind->details;
}

static bool check_label(const Layer *layer, const Value *label, int64_t width, GError **error)
{
    if (label->forms & FORM_NUMBERS)
        return label->width == width ||
               layer_fail(layer, error, "its input has size %" PRId64 " and its label %" PRId64, width,
                          label->width);
    if (width == 1 && loss_of(layer) == LOSS_SQUARED)
        return true;
    return layer_check_ids(layer, label, MAX(width, 2), "classes", error);
}

static Matrix labels_of(const Frame *frame, const Layer *layer, const Value *output)
{
    return output->saved[LABEL].data ? output->saved[LABEL] : frame_input(frame, layer, LABEL)->numbers;
}

static bool loss_forward(Frame *frame, const Layer *layer, Value *output, GError **error)
{
    Device *device = frame->device;
    const Value *prediction = frame_input(frame, layer, PREDICTION);
    const Value *label = frame_input(frame, layer, LABEL);
    if (!check_label(layer, label, prediction->width, error))
        return false;
    if (!(label->forms & FORM_NUMBERS)) {
        g_autofree float *numbers = value_read(device, label, prediction->width);
        output->saved[LABEL] = device_take(device, label->rows, prediction->width);
        RUN(device, upload, output->saved[LABEL], numbers);
    }
    RUN(device, loss, loss_of(layer), frame_make_numbers(frame, output), prediction->numbers,
        labels_of(frame, layer, output));
    return cost_weigh(frame, layer, output, error);
}

/* As in v1, no gradient goes to a label. */
static void loss_backward(Frame *frame, const Layer *layer, Value *output)
{
    Value *prediction = frame_input(frame, layer, PREDICTION);
    cost_weigh_backward(frame, layer, output);
    if (prediction->needs_gradient)
        RUN(frame->device, loss_backward, loss_of(layer), value_gradient(frame->device, prediction),
            prediction->numbers, labels_of(frame, layer, output), output->gradient);
}

static bool sum_forward(Frame *frame, const Layer *layer, Value *output, GError **error G_GNUC_UNUSED)
{
    device_copy(frame->device, into(frame_make_numbers(frame, output)),
                frame_input(frame, layer, 0)->numbers);
    return true;
}

static void sum_backward(Frame *frame, const Layer *layer, Value *output)
{
    frame_accumulate(frame, value_gradient_target(frame->device, frame_input(frame, layer, 0)), 1,
                     output->gradient, NO_MATRIX);
}

#define LOSS(loss)                                             \
    {NEED_NUMBERS, NEED_NUMBERS | NEED_IDS, NEED_COST_WEIGHT}, \
        .details = &(const Loss){loss}, .forward = loss_forward, .backward = loss_backward

const LayerKind cost_kinds[] = {
    {"cross_entropy",
     {NEED_NUMBERS, NEED_IDS, NEED_COST_WEIGHT},
     .forward = cross_entropy_forward,
     .backward = cross_entropy_backward},
    {"squared_error", LOSS(LOSS_SQUARED)},
    {"binary_cross_entropy", LOSS(LOSS_BINARY_CROSS_ENTROPY)},
    {"huber", LOSS(LOSS_HUBER)},
    {"logistic", LOSS(LOSS_LOGISTIC)},
    {"sum_cost", {NEED_NUMBERS}, .forward = sum_forward, .backward = sum_backward},
    {0},
};
