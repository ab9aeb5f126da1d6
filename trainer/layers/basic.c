/* Data, the mixed layer of which most others are made, and layers that need no more than a row. */
#include <inttypes.h>

#include "layers/layer.h"

static const int32_t *rebased(Frame *frame, const int32_t *starts, int64_t count)
{
    int32_t *result = SCRAP(frame, int32_t, count + 1);
    for (int64_t index = 0; index <= count; index++)
        result[index] = starts[index] - starts[0];
    return result;
}

static Sparse sparse_rows(Frame *frame, const Slot *slot, int64_t first_row, int64_t rows)
{
    int32_t first = slot->row_starts[first_row];
    const int32_t *row_starts = rebased(frame, slot->row_starts + first_row, rows);
    return (Sparse){
        .count = row_starts[rows],
        .row_starts = row_starts,
        .rows = frame_sequence_of_rows(frame, (Sequences){rows, row_starts}),
        .columns = slot->ids + first,
        .values = slot->numbers ? slot->numbers + first : NULL,
    };
}

static bool data_forward(Frame *frame, const Layer *layer, Value *output, GError **error)
{
    Share share = frame->network->share;
    const Slot *slot = &share.batch->slots[layer->source];
    if (slot->form != FORM_IDS && slot->width != layer->size)
        return layer_fail(layer, error, "its size is %" PRId64 ", but the data's is %" PRId64, layer->size,
                          slot->width);
    int64_t first_row = slot->starts ? slot->starts[share.first] : share.first;
    output->forms = slot->form;
    output->rows = slot->starts ? slot->starts[share.first + share.count] - first_row : share.count;
    if (slot->starts)
        output->sequences = (Sequences){share.count, rebased(frame, slot->starts + share.first, share.count)};
    if (slot->form == FORM_IDS)
        output->ids = slot->ids + first_row;
    else if (slot->form == FORM_SPARSE)
        output->sparse = sparse_rows(frame, slot, first_row, output->rows);
    else
        RUN(frame->device, upload, frame_make_numbers(frame, output),
            slot->numbers + first_row * slot->width);
    return true;
}

static bool check_rows(Frame *frame, const Layer *layer, GError **error)
{
    const Value *first = frame_input(frame, layer, 0);
    for (size_t index = 1; index < layer->inputs.count; index++) {
        if (frame_input(frame, layer, index)->rows != first->rows)
            return layer_fail(layer, error,
                              "'%s' has %" PRId64 " rows in this batch and '%s' has %" PRId64
                              "; pool the sequence, or use expand_layer on the other",
                              frame->layers.items[layer->inputs.items[0]].name, first->rows,
                              frame->layers.items[layer->inputs.items[index]].name,
                              frame_input(frame, layer, index)->rows);
    }
    return true;
}

/* Parts either all lie on one another, or follow one another. */
static bool mixed_forward(Frame *frame, const Layer *layer, Value *output, GError **error)
{
    if (!check_rows(frame, layer, error))
        return false;
    Matrix numbers = frame_make_numbers(frame, output);
    for (size_t index = 0; index < layer->parts.count; index++) {
        const Layer *part = &layer->parts.items[index];
        Target target = {matrix_columns(numbers, part->column, part->size), index > 0 && part->column == 0};
        if (!frame_prepare_inputs(frame, part, error) || !part->kind->project(frame, part, target, error))
            return false;
    }
    return true;
}

static void mixed_backward(Frame *frame, const Layer *layer, Value *output)
{
    for (size_t index = 0; index < layer->parts.count; index++) {
        const Layer *part = &layer->parts.items[index];
        part->kind->project_backward(frame, part, matrix_columns(output->gradient, part->column, part->size));
    }
}

static bool slope_forward(Frame *frame, const Layer *layer, Value *output, GError **error G_GNUC_UNUSED)
{
    Matrix numbers = frame_make_numbers(frame, output);
    RUN(frame->device, fill, numbers, layer->shift);
    RUN(frame->device, combine, onto(numbers), layer->scale, frame_input(frame, layer, 0)->numbers,
        NO_MATRIX);
    return true;
}

static void slope_backward(Frame *frame, const Layer *layer, Value *output)
{
    Target gradient = value_gradient_target(frame->device, frame_input(frame, layer, 0));
    frame_accumulate(frame, gradient, layer->scale, output->gradient, NO_MATRIX);
}

static bool max_id_forward(Frame *frame, const Layer *layer, Value *output, GError **error G_GNUC_UNUSED)
{
    int32_t *ids = SCRAP(frame, int32_t, output->rows);
    RUN(frame->device, largest_columns, ids, frame_input(frame, layer, 0)->numbers);
    output->forms = FORM_IDS;
    output->ids = ids;
    return true;
}

enum {
    COSINES,
    INVERSE_LEFT_NORMS,
    INVERSE_RIGHT_NORMS,
};

/* The right input holds `size` vectors in each row, and the left one is compared with each. */
static Matrix right_vector(const Layer *layer, Matrix right, int64_t index)
{
    int64_t width = right.columns / layer->size;
    return matrix_columns(right, index * width, width);
}

static void find_inverse_norms(Device *device, Matrix result, Matrix vectors)
{
    RUN(device, combine, into(result), 1, vectors, vectors);
    RUN(device, activate, ACTIVATION_SQRT, result, result);
    RUN(device, activate, ACTIVATION_RECIPROCAL, result, result);
}

static bool cosine_forward(Frame *frame, const Layer *layer, Value *output, GError **error G_GNUC_UNUSED)
{
    Device *device = frame->device;
    Matrix left = frame_input(frame, layer, 0)->numbers;
    Matrix cosines = output->saved[COSINES] = device_take(device, output->rows, layer->size);
    Matrix left_norms = output->saved[INVERSE_LEFT_NORMS] = device_take(device, output->rows, 1);
    Matrix right_norms = output->saved[INVERSE_RIGHT_NORMS] = device_take(device, output->rows, layer->size);
    find_inverse_norms(device, left_norms, left);
    for (int64_t index = 0; index < layer->size; index++) {
        Matrix right = right_vector(layer, frame_input(frame, layer, 1)->numbers, index);
        find_inverse_norms(device, matrix_columns(right_norms, index, 1), right);
        RUN(device, combine, into(matrix_columns(cosines, index, 1)), 1, left, right);
    }
    RUN(device, combine, into(cosines), 1, cosines, left_norms);
    RUN(device, combine, into(cosines), 1, cosines, right_norms);
    RUN(device, combine, into(frame_make_numbers(frame, output)), layer->scale, cosines, NO_MATRIX);
    return true;
}

typedef struct Vectors {
    Matrix numbers;
    Matrix inverse_norms;
    Matrix gradient;
} Vectors;

/* The slope of a cosine by one's own vector is other / (|own| |other|) - cosine * own / |own|^2. */
static void pass_cosine_gradient(Frame *frame, Vectors own, Vectors other, Matrix cosines, Matrix gradient)
{
    Device *device = frame->device;
    Matrix factors = device_take(device, gradient.rows, 1);
    RUN(device, combine, into(factors), 1, gradient, own.inverse_norms);
    RUN(device, combine, into(factors), 1, factors, other.inverse_norms);
    frame_accumulate(frame, onto(own.gradient), 1, other.numbers, factors);
    RUN(device, combine, into(factors), 1, own.inverse_norms, own.inverse_norms);
    RUN(device, combine, into(factors), 1, factors, gradient);
    RUN(device, combine, into(factors), 1, factors, cosines);
    frame_accumulate(frame, onto(own.gradient), -1, own.numbers, factors);
    device_give_back(device, &factors);
}

static void cosine_backward(Frame *frame, const Layer *layer, Value *output)
{
    Value *first = frame_input(frame, layer, 0);
    Value *second = frame_input(frame, layer, 1);
    Vectors left = {first->numbers, output->saved[INVERSE_LEFT_NORMS], value_gradient(frame->device, first)};
    device_scale(frame->device, output->gradient, layer->scale);
    for (int64_t index = 0; index < layer->size; index++) {
        Vectors right = {
            right_vector(layer, second->numbers, index),
            matrix_columns(output->saved[INVERSE_RIGHT_NORMS], index, 1),
            right_vector(layer, value_gradient(frame->device, second), index),
        };
        Matrix cosines = matrix_columns(output->saved[COSINES], index, 1);
        Matrix gradient = matrix_columns(output->gradient, index, 1);
        pass_cosine_gradient(frame, left, right, cosines, gradient);
        pass_cosine_gradient(frame, right, left, cosines, gradient);
    }
}

static Value *other_output(Frame *frame, const Layer *layer)
{
    return &frame_input(frame, layer, 0)->others[layer->source];
}

static bool get_output_forward(Frame *frame, const Layer *layer, Value *output, GError **error G_GNUC_UNUSED)
{
    const Value *other = other_output(frame, layer);
    output->forms = other->forms;
    output->ids = other->ids;
    output->needs_gradient = other->needs_gradient;
    if (other->forms & FORM_NUMBERS)
        device_copy(frame->device, into(frame_make_numbers(frame, output)), other->numbers);
    return true;
}

static void get_output_backward(Frame *frame, const Layer *layer, Value *output)
{
    Target gradient = value_gradient_target(frame->device, other_output(frame, layer));
    frame_accumulate(frame, gradient, 1, output->gradient, NO_MATRIX);
}

const LayerKind basic_kinds[] = {
    {"data", .forward = data_forward},
    {"mixed", .forward = mixed_forward, .backward = mixed_backward},
    {"slope_intercept", {NEED_NUMBERS}, .forward = slope_forward, .backward = slope_backward},
    {"max_id", {NEED_NUMBERS}, .forward = max_id_forward},
    {"cosine", {NEED_NUMBERS, NEED_NUMBERS}, .forward = cosine_forward, .backward = cosine_backward},
    {"get_output", .forward = get_output_forward, .backward = get_output_backward},
    {0},
};
