/* Matrix products, by CLBlast. */
#include "device/opencl/kernels.h"

enum {
    /* About the side of the square of the result that CLBlast gives to one group. */
    TILE = 32,
    TILES_FOR_EACH_CORE = 4,
    SHALLOWEST_SLICE = 2048,
};

typedef struct Operand {
    Place place;
    size_t stride;
    CLBlastTranspose transpose;
    size_t depth_stride; /* from one term of a sum to the next */
} Operand;

typedef struct Product {
    Operand left;
    Operand right;
    int64_t depth;
} Product;

/* Before 1.6.1, CLBlast's caches fail when two threads fill them at once. A call only queues its work. */
static GMutex clblast_lock;

static Operand operand_of(Matrix matrix, bool is_transposed, bool is_left)
{
    return (Operand){place_of(matrix.data), matrix.stride,
                     is_transposed ? CLBlastTransposeYes : CLBlastTransposeNo,
                     is_transposed == is_left ? matrix.stride : 1};
}

/* CLBlast would otherwise allocate a buffer for each large product. */
static void multiply_whole(Card *card, Target target, Product product)
{
    Matrix result = target.matrix;
    Place place = place_of(result.data);
    Operand left = product.left;
    Operand right = product.right;
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&clblast_lock);
    size_t size = 0;
    CLBlastStatusCode status = api.CLBlastSGemmTempBufferSize(
        CLBlastLayoutRowMajor, left.transpose, right.transpose, result.rows, result.columns, product.depth,
        left.place.first, left.stride, right.place.first, right.stride, place.first, result.stride,
        &card->queue, &size);
    card_check(card, status, "multiply");
    Matrix scratch = card_scratch(card, SCRATCH_PRODUCT, 1, divide_up((int64_t)size, sizeof(float)));
    status = api.CLBlastSgemmWithTempBuffer(
        CLBlastLayoutRowMajor, left.transpose, right.transpose, result.rows, result.columns, product.depth, 1,
        left.place.buffer, left.place.first, left.stride, right.place.buffer, right.place.first, right.stride,
        target.adds ? 1 : 0, place.buffer, place.first, result.stride, &card->queue, NULL,
        place_of(scratch.data).buffer);
    card_check(card, status, "multiply");
}

/* Multiplies equal slices of the depth side by side, and sums them. Returns the terms that are left over. */
static Product multiply_slices(Card *card, Target target, Product product, int64_t slices)
{
    Matrix result = target.matrix;
    Matrix parts = card_scratch(card, SCRATCH_PRODUCT, slices * result.rows, result.columns);
    Operand left = product.left;
    Operand right = product.right;
    int64_t depth = product.depth / slices;
    g_mutex_lock(&clblast_lock);
    CLBlastStatusCode status = api.CLBlastSgemmStridedBatched(
        CLBlastLayoutRowMajor, left.transpose, right.transpose, result.rows, result.columns, depth, 1,
        left.place.buffer, left.place.first, left.stride, depth * left.depth_stride, right.place.buffer,
        right.place.first, right.stride, depth * right.depth_stride, 0, place_of(parts.data).buffer, 0,
        parts.stride, matrix_count(result), slices, &card->queue, NULL);
    g_mutex_unlock(&clblast_lock);
    card_check(card, status, "multiply");
    opencl_sum(target, 1, &(Terms){.left = parts});
    left.place.first += slices * depth * left.depth_stride;
    right.place.first += slices * depth * right.depth_stride;
    return (Product){left, right, product.depth - slices * depth};
}

/* A filter's gradient is a small result of long sums, which in one piece would leave most of a card idle. */
static int64_t slices_for(const Card *card, Matrix result, int64_t depth)
{
    int64_t tiles = divide_up(result.rows, TILE) * divide_up(result.columns, TILE);
    return MIN(card->cores * TILES_FOR_EACH_CORE / tiles, depth / SHALLOWEST_SLICE);
}

void opencl_multiply(Device *device, Target target, Matrix left, Matrix right, Transposition transposition)
{
    int64_t depth = transposition == TRANSPOSE_LEFT ? left.rows : left.columns;
    if (depth == 0 && !target.adds)
        RUN(device, fill, target.matrix, 0);
    if (depth == 0 || matrix_count(target.matrix) == 0)
        return;
    g_autoptr(Card) card = card_lock(target.matrix);
    Product product = {operand_of(left, transposition == TRANSPOSE_LEFT, true),
                       operand_of(right, transposition == TRANSPOSE_RIGHT, false), depth};
    int64_t slices = slices_for(card, target.matrix, depth);
    if (slices > 1) {
        product = multiply_slices(card, target, product, slices);
        target.adds = true;
    }
    if (product.depth > 0)
        multiply_whole(card, target, product);
}
