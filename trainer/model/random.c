#include "model/random.h"

#include <math.h>

static float signed_fraction(uint64_t bits)
{
    return (float)(int32_t)(uint32_t)bits * 0x1p-31F;
}

void random_fill_uniform(Random *random, float *numbers, int64_t count)
{
    for (int64_t index = 0; index < count; index++)
        numbers[index] = signed_fraction(random_next(random));
}

/* Marsaglia's polar method. The points are all found first, which needs no branch. */
void random_fill_normal(Random *random, float *numbers, int64_t count)
{
    int64_t paired = count - count % 2;
    for (int64_t index = 0; index < paired;) {
        uint64_t bits = random_next(random);
        float x = numbers[index] = signed_fraction(bits);
        float y = numbers[index + 1] = signed_fraction(bits >> 32);
        index += 2 * ((x * x + y * y < 1) & (bits != 0));
    }
    for (int64_t index = 0; index < paired; index += 2) {
        float square = numbers[index] * numbers[index] + numbers[index + 1] * numbers[index + 1];
        float factor = sqrtf(fabsf(2 * logf(square) / square));
        numbers[index] *= factor;
        numbers[index + 1] *= factor;
    }
    if (paired < count) {
        float pair[2];
        random_fill_normal(random, pair, 2);
        numbers[paired] = pair[0];
    }
}
