/* Layers between sequences and single rows. An empty sequence gives a row of zeros. */
#include <inttypes.h>
#include <math.h>

#include "layers/layer.h"

static void make_row_for_each_sequence(Frame *frame, Value *output)
{
    output->rows = output->sequences.count;
    output->sequences = (Sequences){0};
    frame_make_numbers(frame, output);
}

/* Makes the output by moving rows of the first input, and notes the moves for moves_backward(). */
static void add_moves(Frame *frame, const Layer *layer, Value *output, RowMoves moves)
{
    RowMoves *notes = SCRAP(frame, RowMoves, 1);
    *notes = moves;
    output->notes = notes;
    RUN(frame->device, fill, output->numbers, 0);
    RUN(frame->device, move_rows, onto(output->numbers), frame_input(frame, layer, 0)->numbers, moves);
}

static void moves_backward(Frame *frame, const Layer *layer, Value *output)
{
    const RowMoves *moves = output->notes;
    Matrix sum = value_gradient(frame->device, frame_input(frame, layer, 0));
    if (sum.data)
        RUN(frame->device, move_rows, onto(sum), output->gradient,
            (RowMoves){moves->count, moves->from, moves->to, moves->weights});
}

/* The sum is divided by the length to the layer's power: 0, 0.5 or 1. */
static bool sum_forward(Frame *frame, const Layer *layer, Value *output, GError **error G_GNUC_UNUSED)
{
    const Value *input = frame_input(frame, layer, 0);
    const int32_t *starts = input->sequences.starts;
    float *weights = SCRAP(frame, float, input->rows);
    for (int64_t sequence = 0; sequence < input->sequences.count; sequence++) {
        float weight = powf((float)(starts[sequence + 1] - starts[sequence]), -layer->power);
        for (int32_t row = starts[sequence]; row < starts[sequence + 1]; row++)
            weights[row] = weight;
    }
    make_row_for_each_sequence(frame, output);
    add_moves(frame, layer, output,
              (RowMoves){input->rows, frame_sequence_of_rows(frame, input->sequences), NULL, weights});
    return true;
}

static bool max_forward(Frame *frame, const Layer *layer, Value *output, GError **error G_GNUC_UNUSED)
{
    const Value *input = frame_input(frame, layer, 0);
    make_row_for_each_sequence(frame, output);
    RUN(frame->device, sequence_max, output->numbers, input->numbers, input->sequences);
    return true;
}

static void max_backward(Frame *frame, const Layer *layer, Value *output)
{
    Value *input = frame_input(frame, layer, 0);
    if (input->needs_gradient)
        RUN(frame->device, sequence_max_backward, value_gradient(frame->device, input), input->numbers,
            output->gradient, input->sequences);
}

/* The last row, or in reverse the first. */
static bool end_forward(Frame *frame, const Layer *layer, Value *output, GError **error G_GNUC_UNUSED)
{
    const int32_t *starts = output->sequences.starts;
    make_row_for_each_sequence(frame, output);
    int32_t *rows = SCRAP(frame, int32_t, output->rows);
    for (int64_t sequence = 0; sequence < output->rows; sequence++) {
        int32_t row = layer->reverse ? starts[sequence] : starts[sequence + 1] - 1;
        rows[sequence] = starts[sequence] < starts[sequence + 1] ? row : -1;
    }
    add_moves(frame, layer, output, (RowMoves){output->rows, .from = rows});
    return true;
}

static bool expand_forward(Frame *frame, const Layer *layer, Value *output, GError **error)
{
    const Value *pattern = frame_input(frame, layer, 1);
    if (output->rows != pattern->sequences.count)
        return layer_fail(layer, error,
                          "its input has %" PRId64 " rows for %" PRId64 " sequences; pool it first",
                          output->rows, pattern->sequences.count);
    output->rows = pattern->rows;
    output->sequences = pattern->sequences;
    frame_make_numbers(frame, output);
    add_moves(frame, layer, output,
              (RowMoves){output->rows, .from = frame_sequence_of_rows(frame, pattern->sequences)});
    return true;
}

/* What a memory starts from: for each sequence an id, or zeros to which a bias may be added. */
static bool boot_forward(Frame *frame, const Layer *layer, Value *output, GError **error G_GNUC_UNUSED)
{
    if (!json_object_get(layer->description, "id")) {
        make_row_for_each_sequence(frame, output);
        RUN(frame->device, fill, output->numbers, 0);
        return true;
    }
    int64_t rows = output->sequences.count;
    int32_t *ids = SCRAP(frame, int32_t, rows);
    for (int64_t row = 0; row < rows; row++)
        ids[row] = (int32_t)json_get_number(layer->description, "id");
    *output = (Value){.forms = FORM_IDS, .rows = rows, .width = layer->size, .ids = ids};
    return true;
}

#define NUMBER_SEQUENCE (NEED_NUMBERS | NEED_SEQUENCE)

const LayerKind sequence_kinds[] = {
    {"sequence_sum", {NUMBER_SEQUENCE}, .forward = sum_forward, .backward = moves_backward},
    {"sequence_max", {NUMBER_SEQUENCE}, .forward = max_forward, .backward = max_backward},
    {"sequence_end", {NUMBER_SEQUENCE}, .forward = end_forward, .backward = moves_backward},
    {"expand", {NEED_NUMBERS, NEED_ANY_SEQUENCE}, .forward = expand_forward, .backward = moves_backward},
    {"boot", {NEED_ANY_SEQUENCE}, .forward = boot_forward},
    {0},
};
