/* Kernels that go by rows which the host names, or that name columns to the host. */
#include "device/opencl/kernels.h"

enum {
    MOVE_ITEMS = sizeof(Move) / sizeof(float),
};

static int compare_targets(const void *left, const void *right, void *unused G_GNUC_UNUSED)
{
    return ((const Move *)left)->to - ((const Move *)right)->to;
}

/* Those that do anything, by their target. The sort is stable, so sums are made in the CPU's order. */
static GArray *list_moves(RowMoves moves, bool adds)
{
    GArray *list = g_array_sized_new(FALSE, FALSE, sizeof(Move), moves.count);
    bool is_sorted = true;
    for (int index = 0; index < moves.count; index++) {
        Move move = {moves.to ? moves.to[index] : index, moves.from ? moves.from[index] : index,
                     moves.weights ? moves.weights[index] : 1};
        if (move.to < 0 || (move.from < 0 && adds))
            continue;
        is_sorted = is_sorted && (list->len == 0 || g_array_index(list, Move, list->len - 1).to <= move.to);
        g_array_append_val(list, move);
    }
    if (!is_sorted)
        g_array_sort_with_data(list, compare_targets, NULL);
    return list;
}

static void move_within(Card *card, Target target, Matrix source, RowMoves moves)
{
    g_autoptr(GArray) list = list_moves(moves, target.adds);
    /* Many moves may meet in few rows, and so be more numbers than a kernel can count. */
    int64_t most = INT32_MAX / target.matrix.columns;
    for (int64_t first = 0; first < list->len; first += most) {
        int64_t count = MIN(most, list->len - first);
        Matrix sent = card_send(card, SCRATCH_INDICES, &g_array_index(list, Move, first), count, MOVE_ITEMS);
        LAUNCH("move_rows", count * target.matrix.columns, TARGET(target), MATRIX(source), ARRAY(sent),
               INT(count));
    }
}

/* The row that each move takes, to be freed. */
static float *fetch_rows(Matrix source, RowMoves moves)
{
    g_autoptr(Card) card = card_lock(source);
    Matrix rows = card_scratch(card, SCRATCH_TRANSIT, moves.count, source.columns);
    move_within(card, into(rows), source, (RowMoves){moves.count, .from = moves.from});
    float *numbers = g_new(float, matrix_count(rows));
    card_receive(card, numbers, rows);
    return numbers;
}

void opencl_move_rows(Device *device G_GNUC_UNUSED, Target target, Matrix source, RowMoves moves)
{
    if (moves.count == 0 || matrix_count(target.matrix) == 0)
        return;
    g_autofree float *fetched = is_on_another_card(source, target.matrix) ? fetch_rows(source, moves) : NULL;
    g_autoptr(Card) card = card_lock(target.matrix);
    if (fetched) {
        source = card_send(card, SCRATCH_TRANSIT, fetched, moves.count, source.columns);
        moves.from = NULL;
    }
    move_within(card, target, source, moves);
}

void opencl_largest_columns(Device *device G_GNUC_UNUSED, int32_t *ret_columns, Matrix matrix)
{
    if (matrix.rows == 0)
        return;
    g_autoptr(Card) card = card_lock(matrix);
    Matrix columns = card_scratch(card, SCRATCH_INDICES, matrix.rows, 1);
    LAUNCH_TEAMS("largest_columns", matrix.rows, matrix.columns, MATRIX(matrix), ARRAY(columns));
    card_receive(card, ret_columns, columns);
}

static Matrix send_starts(Card *card, Sequences sequences)
{
    return card_send(card, SCRATCH_INDICES, sequences.starts, sequences.count + 1, 1);
}

void opencl_sequence_softmax(Device *device G_GNUC_UNUSED, Matrix numbers, Sequences sequences)
{
    if (numbers.rows == 0)
        return;
    g_autoptr(Card) card = card_lock(numbers);
    Matrix starts = send_starts(card, sequences);
    LAUNCH_TEAMS("softmax", sequences.count, numbers.rows / sequences.count, MATRIX(numbers), MATRIX(numbers),
                 ARRAY(starts), INT(sequences.count));
}

void opencl_sequence_softmax_backward(Device *device G_GNUC_UNUSED, Matrix gradient, Matrix output,
                                      Sequences sequences)
{
    if (output.rows == 0)
        return;
    g_autoptr(Card) card = card_lock(output);
    Matrix starts = send_starts(card, sequences);
    LAUNCH_TEAMS("softmax_backward", sequences.count, output.rows / sequences.count, MATRIX(gradient),
                 MATRIX(output), ARRAY(starts), INT(sequences.count));
}

static void find_largest(Matrix pooled, Matrix input, Matrix input_gradient, Sequences sequences)
{
    if (sequences.count == 0)
        return;
    g_autoptr(Card) card = card_lock(pooled);
    Matrix starts = send_starts(card, sequences);
    LAUNCH("sequence_max", matrix_count(pooled), MATRIX(pooled), MATRIX(input), MATRIX(input_gradient),
           ARRAY(starts));
}

void opencl_sequence_max(Device *device G_GNUC_UNUSED, Matrix output, Matrix input, Sequences sequences)
{
    find_largest(output, input, NO_MATRIX, sequences);
}

void opencl_sequence_max_backward(Device *device G_GNUC_UNUSED, Matrix input_gradient, Matrix input,
                                  Matrix output_gradient, Sequences sequences)
{
    if (input.rows > 0)
        find_largest(output_gradient, input, input_gradient, sequences);
}

static void update_weights(const Update *update, const UpdateOperands *operands, Matrix rows, int64_t count)
{
    const Matrix *state = operands->state;
    LAUNCH("update_weights", count * operands->value.columns, MATRIX(operands->value),
           MATRIX(operands->gradient), MATRIX(state[STATE_VELOCITY]), MATRIX(state[STATE_SQUARES]),
           MATRIX(state[STATE_EXTRA]), VALUE(Update, *update), ARRAY(rows), INT(count));
}

void opencl_update(Device *device G_GNUC_UNUSED, const Update *update, const UpdateOperands *operands)
{
    update_weights(update, operands, NO_MATRIX, 1);
}

void opencl_update_rows(Device *device G_GNUC_UNUSED, const Update *update, const UpdateOperands *operands,
                        UpdatedRows rows)
{
    g_autoptr(GArray) list =
        list_moves((RowMoves){rows.count, .to = rows.rows, .weights = rows.elapsed}, false);
    g_autoptr(Card) card = card_lock(operands->value);
    update_weights(update, operands, card_send(card, SCRATCH_INDICES, list->data, list->len, MOVE_ITEMS),
                   list->len);
}
