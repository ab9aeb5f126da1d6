/* Kernels that treat a matrix number by number. */
#include <math.h>

#include "device/cpu/kernels.h"
#include "device/formulas/dropout.h"

/* What `combine` does to each row. */
typedef enum RowForm {
    FORM_CONSTANT,
    FORM_SCALED,
    FORM_PRODUCT,
    FORM_SUM,
    FORM_DOT,
} RowForm;

/* `left` is the wider operand. If `right` is a single column and `left` is not, it only scales each row. */
typedef struct Combination {
    Target target;
    float scale;
    Matrix left;
    Matrix right;
    int64_t rows;
    int64_t columns;
} Combination;

VECTORIZED void cpu_fill(Device *device G_GNUC_UNUSED, Matrix matrix, float number)
{
    for (int64_t row = 0; row < matrix.rows; row++) {
        float *numbers = matrix_row(matrix, row);
        for (int64_t column = 0; column < matrix.columns; column++)
            numbers[column] = number;
    }
}

VECTORIZED void cpu_clamp(Device *device G_GNUC_UNUSED, Matrix matrix, float limit)
{
    for (int64_t row = 0; row < matrix.rows; row++) {
        float *numbers = matrix_row(matrix, row);
        for (int64_t column = 0; column < matrix.columns; column++)
            numbers[column] = CLAMP(numbers[column], -limit, limit);
    }
}

VECTORIZED Summary cpu_summarize(Device *device G_GNUC_UNUSED, Matrix matrix)
{
    double sum = 0;
    double absolute_sum = 0;
    float largest = 0;
    for (int64_t row = 0; row < matrix.rows; row++) {
        const float *numbers = matrix_row(matrix, row);
#pragma omp simd reduction(+ : sum, absolute_sum) reduction(max : largest)
        for (int64_t column = 0; column < matrix.columns; column++) {
            sum += numbers[column];
            absolute_sum += fabsf(numbers[column]);
            largest = MAX(largest, fabsf(numbers[column]));
        }
    }
    return (Summary){sum, absolute_sum, largest};
}

INLINED float row_term(RowForm form, const float *left, const float *right, int64_t column)
{
    if (form == FORM_CONSTANT)
        return 1;
    return form == FORM_PRODUCT || form == FORM_DOT ? left[column] * right[column] : left[column];
}

INLINED void combine_row(RowForm form, bool adds, float *result, float scale, const float *left,
                         const float *right, int64_t columns)
{
    if (form == FORM_SUM || form == FORM_DOT) {
        float sum = 0;
#pragma omp simd reduction(+ : sum)
        for (int64_t column = 0; column < columns; column++)
            sum += row_term(form, left, right, column);
        *result = (adds ? *result : 0) + scale * sum;
        return;
    }
#pragma omp simd
    for (int64_t column = 0; column < columns; column++)
        result[column] = (adds ? result[column] : 0) + scale * row_term(form, left, right, column);
}

INLINED int64_t next_row(Matrix matrix, int64_t row)
{
    return row + 1 < matrix.rows ? row + 1 : 0;
}

INLINED void combine_rows(RowForm form, const Combination *combination)
{
    Combination it = *combination;
    int64_t target_row = 0;
    int64_t left_row = 0;
    int64_t right_row = 0;
    for (int64_t row = 0; row < it.rows; row++) {
        const float *left = matrix_row(it.left, left_row);
        const float *right = matrix_row(it.right, right_row);
        float scale = form == FORM_PRODUCT || form == FORM_DOT ? it.scale : it.scale * right[0];
        combine_row(form, it.target.adds || row >= it.target.matrix.rows,
                    matrix_row(it.target.matrix, target_row), form == FORM_CONSTANT ? scale * left[0] : scale,
                    left, right, it.columns);
        target_row = next_row(it.target.matrix, target_row);
        left_row = next_row(it.left, left_row);
        right_row = next_row(it.right, right_row);
    }
}

VECTORIZED static void combine(const Combination *combination)
{
    bool has_two_rows = combination->right.columns > 1;
    if (combination->left.columns < combination->columns)
        combine_rows(FORM_CONSTANT, combination);
    else if (combination->target.matrix.columns < combination->columns && has_two_rows)
        combine_rows(FORM_DOT, combination);
    else if (combination->target.matrix.columns < combination->columns)
        combine_rows(FORM_SUM, combination);
    else if (has_two_rows)
        combine_rows(FORM_PRODUCT, combination);
    else
        combine_rows(FORM_SCALED, combination);
}

void cpu_combine(Device *device, Target target, float scale, Matrix left, Matrix right)
{
    float one = 1;
    if (!right.data)
        right = matrix_at(&one, 1, 1);
    if (matrix_count(target.matrix) == 0 || left.rows == 0 || right.rows == 0) {
        if (!target.adds)
            cpu_fill(device, target.matrix, 0);
        return;
    }
    bool swaps = right.columns > left.columns;
    combine(&(Combination){
        .target = target,
        .scale = scale,
        .left = swaps ? right : left,
        .right = swaps ? left : right,
        .rows = MAX(target.matrix.rows, MAX(left.rows, right.rows)),
        .columns = MAX(target.matrix.columns, MAX(left.columns, right.columns)),
    });
}

VECTORIZED void cpu_drop(Device *device G_GNUC_UNUSED, Matrix matrix, float rate, uint64_t key)
{
    for (int64_t row = 0; row < matrix.rows; row++) {
        float *numbers = matrix_row(matrix, row);
        uint32_t first = (uint32_t)key + (uint32_t)(row * matrix.columns);
        for (int32_t column = 0; column < (int32_t)matrix.columns; column++)
            numbers[column] = is_dropped(rate, first + (uint32_t)column, key >> 32) ? 0 : numbers[column];
    }
}
