/* Kernels that move rows, or choose among rows or columns. */
#include "device/cpu/kernels.h"

VECTORIZED void cpu_move_rows(Device *device G_GNUC_UNUSED, Target target, Matrix source, RowMoves moves)
{
    int64_t columns = target.matrix.columns;
    for (int64_t move = 0; move < moves.count; move++) {
        int64_t to = moves.to ? moves.to[move] : move;
        int64_t from = moves.from ? moves.from[move] : move;
        if (to < 0 || (from < 0 && target.adds))
            continue;
        float *restrict result = matrix_row(target.matrix, to);
        const float *restrict row = matrix_row(source, MAX(from, 0));
        float weight = moves.weights ? moves.weights[move] : 1;
        if (from < 0) {
            memset(result, 0, columns * sizeof(float));
        } else if (target.adds) {
            for (int64_t column = 0; column < columns; column++)
                result[column] += weight * row[column];
        } else {
            for (int64_t column = 0; column < columns; column++)
                result[column] = weight * row[column];
        }
    }
}

void cpu_largest_columns(Device *device G_GNUC_UNUSED, int32_t *ret_columns, Matrix matrix)
{
    for (int64_t row = 0; row < matrix.rows; row++) {
        const float *numbers = matrix_row(matrix, row);
        int32_t best = 0;
        for (int32_t column = 1; column < matrix.columns; column++)
            best = numbers[column] > numbers[best] ? column : best;
        ret_columns[row] = best;
    }
}

/* Finds each column's largest number, and the first row that has it. An empty sequence gives 0 and -1. */
VECTORIZED static void find_largest(float *restrict largest, int32_t *restrict rows, Matrix input,
                                    int32_t first, int32_t end)
{
    for (int64_t column = 0; column < input.columns; column++) {
        largest[column] = first < end ? matrix_row(input, first)[column] : 0;
        rows[column] = first < end ? first : -1;
    }
    for (int32_t row = first + 1; row < end; row++) {
        const float *numbers = matrix_row(input, row);
        for (int64_t column = 0; column < input.columns; column++) {
            int32_t wins = -(numbers[column] > largest[column]);
            rows[column] = (row & wins) | (rows[column] & ~wins);
            largest[column] = MAX(numbers[column], largest[column]);
        }
    }
}

void cpu_sequence_max(Device *device G_GNUC_UNUSED, Matrix output, Matrix input, Sequences sequences)
{
    g_autofree int32_t *rows = g_new(int32_t, input.columns);
    for (int64_t index = 0; index < sequences.count; index++)
        find_largest(matrix_row(output, index), rows, input, sequences.starts[index],
                     sequences.starts[index + 1]);
}

void cpu_sequence_max_backward(Device *device G_GNUC_UNUSED, Matrix input_gradient, Matrix input,
                               Matrix output_gradient, Sequences sequences)
{
    g_autofree int32_t *rows = g_new(int32_t, input.columns);
    g_autofree float *largest = g_new(float, input.columns);
    for (int64_t index = 0; index < sequences.count; index++) {
        find_largest(largest, rows, input, sequences.starts[index], sequences.starts[index + 1]);
        for (int64_t column = 0; column < input.columns && rows[column] >= 0; column++)
            matrix_row(input_gradient, rows[column])[column] += matrix_row(output_gradient, index)[column];
    }
}
