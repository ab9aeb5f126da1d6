/* The helpers of layer.h. */
#include "layers/layer.h"

#include <inttypes.h>
#include <string.h>

static const LayerKind *const kind_tables[] = {
    basic_kinds,     projection_kinds, image_kinds, sequence_kinds,
    recurrent_kinds, group_kinds,      cost_kinds,  crf_kinds,
};

const LayerKind *layer_kind_find(const char *type)
{
    for (size_t table = 0; table < G_N_ELEMENTS(kind_tables); table++) {
        for (const LayerKind *kind = kind_tables[table]; kind->type; kind++) {
            if (g_strcmp0(kind->type, type) == 0)
                return kind;
        }
    }
    return NULL;
}

static bool make_dense(Frame *frame, const Layer *layer, Value *value, GError **error)
{
    if (value->rows > frame->network->most_numbers / value->width)
        return layer_fail(layer, error,
                          "its sparse input, made dense, is %" PRId64 " rows of size %" PRId64
                          ", more than the memory holds",
                          value->rows, value->width);
    g_autofree float *numbers = value_read(frame->device, value, value->width);
    RUN(frame->device, upload, frame_make_numbers(frame, value), numbers);
    return true;
}

static bool prepare_input(Frame *frame, const Layer *layer, size_t index, GError **error)
{
    unsigned needs = index < G_N_ELEMENTS(layer->kind->needs) ? layer->kind->needs[index] : 0;
    Value *input = frame_input(frame, layer, index);
    const Value *first = frame_input(frame, layer, 0);
    const char *name = frame->layers.items[layer->inputs.items[index]].name;
    if (!needs)
        return true;
    bool needs_dense = needs & NEED_NUMBERS && input->forms == FORM_SPARSE && !(needs & NEED_SPARSE_KEPT);
    if (needs_dense && !make_dense(frame, layer, input, error))
        return false;
    if (!(needs & NEED_IDS) && input->forms == FORM_IDS)
        return layer_fail(layer, error,
                          "'%s' gives ids, and numbers are needed; put an embedding_layer between them",
                          name);
    if (!(needs & NEED_NUMBERS) && !(input->forms & FORM_IDS))
        return layer_fail(layer, error, "'%s' gives numbers, and ids are needed; make it an integer_value",
                          name);
    if (needs & NEED_SEQUENCE && !input->sequences.starts)
        return layer_fail(layer, error, "'%s' is not a sequence; use a type that ends in _sequence", name);
    if (!(needs & NEED_OWN_ROWS) && input->rows != first->rows)
        return layer_fail(layer, error,
                          "'%s' has %" PRId64 " rows in this batch and '%s' has %" PRId64
                          "; a sequence has a row for each step, until it is pooled",
                          frame->layers.items[layer->inputs.items[0]].name, first->rows, name, input->rows);
    return true;
}

bool frame_prepare_inputs(Frame *frame, const Layer *layer, GError **error)
{
    for (size_t index = 0; index < layer->inputs.count; index++) {
        if (!prepare_input(frame, layer, index, error))
            return false;
    }
    return true;
}

bool layer_check_ids(const Layer *layer, const Value *value, int64_t limit, const char *what, GError **error)
{
    for (int64_t row = 0; row < value->rows; row++) {
        if (value->ids[row] < 0 || value->ids[row] >= limit)
            return layer_fail(layer, error, "it got the id %" PRId32 ", but there are only %" PRId64 " %s",
                              value->ids[row], limit, what);
    }
    return true;
}

Matrix frame_make_numbers(Frame *frame, Value *value)
{
    value->forms |= FORM_NUMBERS;
    value->numbers = device_take(frame->device, value->rows, value->width);
    return value->numbers;
}

Matrix frame_weight(const Frame *frame, const Parameter *parameter)
{
    return parameter ? frame->network->weights[parameter->index] : NO_MATRIX;
}

Matrix frame_weight_gradient(Frame *frame, const Parameter *parameter)
{
    if (!parameter)
        return NO_MATRIX;
    Gradient *gradient = &frame->network->gradients[parameter->index];
    gradient->is_everywhere = true;
    return gradient->matrix;
}

Matrix frame_weight_gradient_rows(Frame *frame, const Parameter *parameter, const int32_t *rows,
                                  int64_t count)
{
    Gradient *gradient = &frame->network->gradients[parameter->index];
    if (gradient->rows)
        g_array_append_vals(gradient->rows, rows, count);
    return gradient->matrix;
}

void *frame_scrap(Frame *frame, size_t size)
{
    void *scrap = g_malloc0(MAX(size, 1));
    g_ptr_array_add(frame->network->scraps, scrap);
    return scrap;
}

void frame_accumulate(Frame *frame, Target gradient, float scale, Matrix left, Matrix right)
{
    if (gradient.matrix.data)
        RUN(frame->device, combine, gradient, scale, left, right);
}

void frame_accumulate_product(Frame *frame, Target gradient, Matrix left, Matrix right,
                              Transposition transposition)
{
    if (gradient.matrix.data)
        RUN(frame->device, multiply, gradient, left, right, transposition);
}

const int32_t *frame_sequence_of_rows(Frame *frame, Sequences sequences)
{
    int32_t *owners = SCRAP(frame, int32_t, sequences.starts[sequences.count]);
    for (int32_t sequence = 0; sequence < sequences.count; sequence++) {
        for (int32_t row = sequences.starts[sequence]; row < sequences.starts[sequence + 1]; row++)
            owners[row] = sequence;
    }
    return owners;
}
