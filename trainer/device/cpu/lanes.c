#include "device/cpu/lanes.h"

#ifdef __clang__
#define SHUFFLE(left, right, ...) __builtin_shufflevector(left, right, __VA_ARGS__)
#else
#define SHUFFLE(left, right, ...) __builtin_shuffle(left, right, (LaneMask){__VA_ARGS__})
#endif

INLINED void transpose(Lanes block[LANES])
{
    Lanes pairs[LANES];
    Lanes fours[LANES];
    for (int row = 0; row < LANES; row += 2) {
        pairs[row] = SHUFFLE(block[row], block[row + 1], 0, 8, 1, 9, 4, 12, 5, 13);
        pairs[row + 1] = SHUFFLE(block[row], block[row + 1], 2, 10, 3, 11, 6, 14, 7, 15);
    }
    for (int row = 0; row < LANES; row += 4) {
        fours[row] = SHUFFLE(pairs[row], pairs[row + 2], 0, 1, 8, 9, 4, 5, 12, 13);
        fours[row + 1] = SHUFFLE(pairs[row], pairs[row + 2], 2, 3, 10, 11, 6, 7, 14, 15);
        fours[row + 2] = SHUFFLE(pairs[row + 1], pairs[row + 3], 0, 1, 8, 9, 4, 5, 12, 13);
        fours[row + 3] = SHUFFLE(pairs[row + 1], pairs[row + 3], 2, 3, 10, 11, 6, 7, 14, 15);
    }
    for (int row = 0; row < LANES / 2; row++) {
        block[row] = SHUFFLE(fours[row], fours[row + 4], 0, 1, 2, 3, 8, 9, 10, 11);
        block[row + 4] = SHUFFLE(fours[row], fours[row + 4], 4, 5, 6, 7, 12, 13, 14, 15);
    }
}

VECTORIZED void lanes_from_planes(Lanes *pixels, Matrix planes)
{
    int64_t pixel = 0;
    for (; planes.rows == LANES && pixel + LANES <= planes.columns; pixel += LANES) {
        Lanes block[LANES];
        for (int lane = 0; lane < LANES; lane++)
            block[lane] = *(const Lanes *)(matrix_row(planes, lane) + pixel);
        transpose(block);
        for (int lane = 0; lane < LANES; lane++)
            pixels[pixel + lane] = block[lane];
    }
    for (; pixel < planes.columns; pixel++) {
        for (int lane = 0; lane < LANES; lane++)
            pixels[pixel][lane] = lane < planes.rows ? matrix_row(planes, lane)[pixel] : 0;
    }
}

VECTORIZED void lanes_to_planes(Target planes, const Lanes *pixels)
{
    Matrix matrix = planes.matrix;
    int64_t pixel = 0;
    for (; matrix.rows == LANES && pixel + LANES <= matrix.columns; pixel += LANES) {
        Lanes block[LANES];
        for (int lane = 0; lane < LANES; lane++)
            block[lane] = pixels[pixel + lane];
        transpose(block);
        for (int lane = 0; lane < LANES; lane++) {
            Lanes *place = (Lanes *)(matrix_row(matrix, lane) + pixel);
            if (planes.adds)
                block[lane] += *place;
            *place = block[lane];
        }
    }
    for (; pixel < matrix.columns; pixel++) {
        for (int lane = 0; lane < matrix.rows; lane++) {
            float *place = matrix_row(matrix, lane) + pixel;
            *place = planes.adds ? *place + pixels[pixel][lane] : pixels[pixel][lane];
        }
    }
}
