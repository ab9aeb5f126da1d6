/* The parts of a mixed layer: projections, which have a weight, and operators, which have two inputs.
 * A shared parameter may have been declared in another shape, so each part views it in its own. */
#include "layers/layer.h"

static Matrix shaped(Matrix weight, int64_t rows, int64_t columns)
{
    return matrix_part(weight, 0, rows, columns);
}

static Matrix weight_of(const Frame *frame, const Layer *part, int64_t rows, int64_t columns)
{
    return shaped(frame_weight(frame, part->weights[0]), rows, columns);
}

static Target gradient_of(Frame *frame, const Layer *part, int64_t rows, int64_t columns)
{
    return onto(shaped(frame_weight_gradient(frame, part->weights[0]), rows, columns));
}

/* For a part that adds to scattered places. */
static Target cleared(Frame *frame, Target output)
{
    if (!output.adds)
        RUN(frame->device, fill, output.matrix, 0);
    return onto(output.matrix);
}

static void add_to_weight_rows(Frame *frame, const Layer *part, Matrix gradient, RowMoves moves)
{
    const Parameter *parameter = part->weights[0];
    Matrix sum = parameter->columns == part->size
                     ? frame_weight_gradient_rows(frame, parameter, moves.to, moves.count)
                     : gradient_of(frame, part, parameter_size(parameter) / part->size, part->size).matrix;
    if (sum.data)
        RUN(frame->device, move_rows, onto(sum), gradient, moves);
}

static bool matrix_project(Frame *frame, const Layer *part, Target output, GError **error G_GNUC_UNUSED)
{
    const Value *input = frame_input(frame, part, 0);
    Matrix weight = weight_of(frame, part, input->width, part->size);
    Sparse sparse = input->sparse;
    if (input->forms & FORM_SPARSE)
        RUN(frame->device, move_rows, cleared(frame, output), weight,
            (RowMoves){sparse.count, sparse.rows, sparse.columns, sparse.values});
    else
        RUN(frame->device, multiply, output, input->numbers, weight, TRANSPOSE_NEITHER);
    return true;
}

static void matrix_backward(Frame *frame, const Layer *part, Matrix gradient)
{
    Value *input = frame_input(frame, part, 0);
    Sparse sparse = input->sparse;
    if (input->forms & FORM_SPARSE) {
        add_to_weight_rows(frame, part, gradient,
                           (RowMoves){sparse.count, sparse.columns, sparse.rows, sparse.values});
        return;
    }
    frame_accumulate_product(frame, gradient_of(frame, part, input->width, part->size), input->numbers,
                             gradient, TRANSPOSE_LEFT);
    frame_accumulate_product(frame, value_gradient_target(frame->device, input), gradient,
                             weight_of(frame, part, input->width, part->size), TRANSPOSE_RIGHT);
}

static bool transposed_project(Frame *frame, const Layer *part, Target output, GError **error G_GNUC_UNUSED)
{
    const Value *input = frame_input(frame, part, 0);
    RUN(frame->device, multiply, output, input->numbers, weight_of(frame, part, part->size, input->width),
        TRANSPOSE_RIGHT);
    return true;
}

static void transposed_backward(Frame *frame, const Layer *part, Matrix gradient)
{
    Value *input = frame_input(frame, part, 0);
    frame_accumulate_product(frame, gradient_of(frame, part, part->size, input->width), gradient,
                             input->numbers, TRANSPOSE_LEFT);
    frame_accumulate_product(frame, value_gradient_target(frame->device, input), gradient,
                             weight_of(frame, part, part->size, input->width), TRANSPOSE_NEITHER);
}

static bool table_project(Frame *frame, const Layer *part, Target output, GError **error)
{
    const Value *input = frame_input(frame, part, 0);
    int64_t rows = parameter_size(part->weights[0]) / part->size;
    if (!layer_check_ids(part, input, rows, "rows in its table, which is the size of its input", error))
        return false;
    RUN(frame->device, move_rows, output, weight_of(frame, part, rows, part->size),
        (RowMoves){input->rows, .from = input->ids});
    return true;
}

static void table_backward(Frame *frame, const Layer *part, Matrix gradient)
{
    const Value *input = frame_input(frame, part, 0);
    add_to_weight_rows(frame, part, gradient, (RowMoves){input->rows, .to = input->ids});
}

/* An input of one column is repeated across the output. */
static bool identity_project(Frame *frame, const Layer *part, Target output, GError **error G_GNUC_UNUSED)
{
    const Value *input = frame_input(frame, part, 0);
    device_copy(frame->device, output,
                matrix_columns(input->numbers, part->offset, MIN(part->size, input->width)));
    return true;
}

static void identity_backward(Frame *frame, const Layer *part, Matrix gradient)
{
    Value *input = frame_input(frame, part, 0);
    Target sum = input->width <= part->size
                     ? value_gradient_target(frame->device, input)
                     : onto(matrix_columns(value_gradient(frame->device, input), part->offset, part->size));
    frame_accumulate(frame, sum, 1, gradient, NO_MATRIX);
}

/* The weight is a row, or one number. */
static bool weighted_project(Frame *frame, const Layer *part, Target output, GError **error G_GNUC_UNUSED)
{
    Matrix weight = weight_of(frame, part, 1, parameter_size(part->weights[0]));
    RUN(frame->device, combine, output, 1, frame_input(frame, part, 0)->numbers, weight);
    return true;
}

static void weighted_backward(Frame *frame, const Layer *part, Matrix gradient)
{
    Value *input = frame_input(frame, part, 0);
    int64_t count = parameter_size(part->weights[0]);
    frame_accumulate(frame, gradient_of(frame, part, 1, count), 1, gradient, input->numbers);
    frame_accumulate(frame, value_gradient_target(frame->device, input), 1, gradient,
                     weight_of(frame, part, 1, count));
}

/* Either input may have one column. */
static bool product_project(Frame *frame, const Layer *part, Target output, GError **error G_GNUC_UNUSED)
{
    RUN(frame->device, combine, output, part->scale, frame_input(frame, part, 0)->numbers,
        frame_input(frame, part, 1)->numbers);
    return true;
}

static void product_backward(Frame *frame, const Layer *part, Matrix gradient)
{
    for (size_t index = 0; index < 2; index++)
        frame_accumulate(frame, value_gradient_target(frame->device, frame_input(frame, part, index)),
                         part->scale, gradient, frame_input(frame, part, 1 - index)->numbers);
}

/* For each row, where one block of its context comes from: a row of the input, or else a row of the learned
 * padding, which has those before the start and then those after the end. The other is -1. */
typedef struct Context {
    int32_t *input_rows;
    int32_t *padding_rows;
} Context;

static Context context_find(Frame *frame, const Layer *part, const Value *input, int64_t block)
{
    Context context = {SCRAP(frame, int32_t, input->rows), SCRAP(frame, int32_t, input->rows)};
    int64_t rows_before = MAX(-part->offset, 0);
    for (int64_t sequence = 0; sequence < input->sequences.count; sequence++) {
        int32_t first = input->sequences.starts[sequence];
        int32_t end = input->sequences.starts[sequence + 1];
        for (int32_t row = first; row < end; row++) {
            int64_t source = row + part->offset + block;
            bool is_inside = source >= first && source < end;
            context.input_rows[row] = is_inside ? (int32_t)source : -1;
            context.padding_rows[row] =
                is_inside ? -1 : (int32_t)(rows_before + source - (source < first ? first : end));
        }
    }
    return context;
}

static Matrix padding_of(Matrix weight, const Value *input)
{
    return shaped(weight, matrix_count(weight) / input->width, input->width);
}

static bool context_project(Frame *frame, const Layer *part, Target output, GError **error G_GNUC_UNUSED)
{
    const Value *input = frame_input(frame, part, 0);
    Matrix padding = padding_of(frame_weight(frame, part->weights[0]), input);
    for (int64_t block = 0; block < part->length; block++) {
        Context context = context_find(frame, part, input, block);
        Target columns = {matrix_columns(output.matrix, block * input->width, input->width), output.adds};
        RUN(frame->device, move_rows, columns, input->numbers,
            (RowMoves){input->rows, .from = context.input_rows});
        if (padding.data)
            RUN(frame->device, move_rows, onto(columns.matrix), padding,
                (RowMoves){input->rows, .from = context.padding_rows});
    }
    return true;
}

static void context_backward(Frame *frame, const Layer *part, Matrix gradient)
{
    Value *input = frame_input(frame, part, 0);
    Matrix sum = value_gradient(frame->device, input);
    Matrix padding = padding_of(frame_weight_gradient(frame, part->weights[0]), input);
    for (int64_t block = 0; block < part->length; block++) {
        Context context = context_find(frame, part, input, block);
        Matrix columns = matrix_columns(gradient, block * input->width, input->width);
        if (sum.data)
            RUN(frame->device, move_rows, onto(sum), columns,
                (RowMoves){input->rows, .to = context.input_rows});
        if (padding.data)
            RUN(frame->device, move_rows, onto(padding), columns,
                (RowMoves){input->rows, .to = context.padding_rows});
    }
}

const LayerKind projection_kinds[] = {
    {"full_matrix",
     {NEED_NUMBERS | NEED_SPARSE_KEPT},
     .project = matrix_project,
     .project_backward = matrix_backward},
    {"transposed_matrix",
     {NEED_NUMBERS},
     .project = transposed_project,
     .project_backward = transposed_backward},
    {"table", {NEED_IDS}, .project = table_project, .project_backward = table_backward},
    {"identity", {NEED_NUMBERS}, .project = identity_project, .project_backward = identity_backward},
    {"weighted", {NEED_NUMBERS}, .project = weighted_project, .project_backward = weighted_backward},
    {"product",
     {NEED_NUMBERS, NEED_NUMBERS},
     .project = product_project,
     .project_backward = product_backward},
    {"context",
     {NEED_NUMBERS | NEED_SEQUENCE},
     .project = context_project,
     .project_backward = context_backward},
    {0},
};
