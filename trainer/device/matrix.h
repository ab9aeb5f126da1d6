/* Views of numbers in a device's memory. Only that device's kernels may read or write through `data`. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef struct Matrix {
    float *data; /* NULL: there is no such matrix */
    int64_t rows;
    int64_t columns;
    int64_t stride; /* from one row to the next */
} Matrix;

/* Where a kernel puts its result: in place of what the matrix holds, or added to that. */
typedef struct Target {
    Matrix matrix;
    bool adds;
} Target;

#define NO_MATRIX ((Matrix){0})

static inline Target into(Matrix matrix)
{
    return (Target){matrix, false};
}

static inline Target onto(Matrix matrix)
{
    return (Target){matrix, true};
}

static inline Matrix matrix_at(float *data, int64_t rows, int64_t columns)
{
    return (Matrix){data, rows, columns, columns};
}

static inline int64_t matrix_count(Matrix matrix)
{
    return matrix.rows * matrix.columns;
}

static inline float *matrix_row(Matrix matrix, int64_t row)
{
    return matrix.data + row * matrix.stride;
}

/* Each view of a missing matrix is missing too. */
static inline Matrix matrix_rows(Matrix matrix, int64_t first, int64_t count)
{
    return matrix.data ? (Matrix){matrix_row(matrix, first), count, matrix.columns, matrix.stride} : matrix;
}

static inline Matrix matrix_columns(Matrix matrix, int64_t first, int64_t count)
{
    return matrix.data ? (Matrix){matrix.data + first, matrix.rows, count, matrix.stride} : matrix;
}

/* Another shape for the numbers from `first` on, of a matrix with no gaps between its rows. */
static inline Matrix matrix_part(Matrix matrix, int64_t first, int64_t rows, int64_t columns)
{
    return matrix.data ? matrix_at(matrix.data + first, rows, columns) : matrix;
}
