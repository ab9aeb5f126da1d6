/* Convolution and pooling. A convolution is one product of the filters with the patches of many images. */
#include "device/opencl/kernels.h"

enum {
    /* Numbers in the patches of one product, unless a single image has more. */
    MOST_PATCH_NUMBERS = 1 << 24,
};

#define SLIDE(axis) VALUE(Slide, slide_of(axis))
#define WINDOW(geometry) SLIDE((geometry)->y), SLIDE((geometry)->x)

/* Both matrices have a column for each output pixel of some images. */
typedef struct Round {
    int64_t first;
    int64_t images;
    int64_t area;
    Matrix patches; /* a row for each tap */
    Matrix planes;  /* a row for each filter */
} Round;

static Slide slide_of(Axis axis)
{
    return (Slide){(int)axis.input, (int)axis.output, (int)axis.window, (int)axis.stride, (int)axis.padding};
}

/* Starts from zeros, and returns false, with nothing held, once all the images have had their turn. */
static bool next_round(Device *device, const Geometry *geometry, int64_t images, Round *round)
{
    int64_t taps = geometry->channels * geometry->y.window * geometry->x.window;
    device_give_back(device, &round->patches);
    device_give_back(device, &round->planes);
    round->area = geometry->y.output * geometry->x.output;
    round->first += round->images;
    round->images = MAX(MOST_PATCH_NUMBERS / (MAX(taps, geometry->filters) * round->area), 1);
    round->images = MIN(round->images, images - round->first);
    if (round->images == 0)
        return false;
    round->patches = device_take(device, taps, round->images * round->area);
    round->planes = device_take(device, geometry->filters, round->images * round->area);
    return true;
}

static Matrix rows_in(const Round *round, Matrix images)
{
    return matrix_rows(images, round->first, round->images);
}

static void gather_patches(const Geometry *geometry, const Round *round, Matrix images)
{
    LAUNCH("gather_patches", matrix_count(round->patches), MATRIX(round->patches),
           MATRIX(rows_in(round, images)), WINDOW(geometry));
}

static void transpose_planes(const Round *round, Target target, Matrix source)
{
    LAUNCH("transpose_blocks", matrix_count(source), TARGET(target), MATRIX(source), INT(round->area));
}

void opencl_convolve(Device *device, const Geometry *geometry, Target target, Matrix images, Matrix filters)
{
    for (Round round = {0}; next_round(device, geometry, images.rows, &round);) {
        gather_patches(geometry, &round, images);
        device_multiply_groups(device, geometry->groups, into(round.planes), filters, round.patches,
                               TRANSPOSE_NEITHER);
        transpose_planes(&round, (Target){rows_in(&round, target.matrix), target.adds}, round.planes);
    }
}

void opencl_convolve_backward(Device *device, const Geometry *geometry, const ConvolutionGradients *operands)
{
    for (Round round = {0}; next_round(device, geometry, operands->output_gradient.rows, &round);) {
        transpose_planes(&round, into(round.planes), rows_in(&round, operands->output_gradient));
        if (operands->filter_gradient.data) {
            gather_patches(geometry, &round, operands->images);
            device_multiply_groups(device, geometry->groups, onto(operands->filter_gradient), round.planes,
                                   round.patches, TRANSPOSE_RIGHT);
        }
        Target target = {rows_in(&round, operands->image_gradient.matrix), operands->image_gradient.adds};
        if (target.matrix.data) {
            device_multiply_groups(device, geometry->groups, into(round.patches), operands->filters,
                                   round.planes, TRANSPOSE_LEFT);
            LAUNCH("sum_patches", matrix_count(target.matrix), TARGET(target), MATRIX(round.patches),
                   WINDOW(geometry));
        }
    }
}

void opencl_pool(Device *device G_GNUC_UNUSED, const Geometry *geometry, Pooling pooling, Matrix output,
                 Matrix images)
{
    LAUNCH("pool", matrix_count(output), MATRIX(output), MATRIX(images), ARRAY(NO_MATRIX), INT(pooling),
           WINDOW(geometry));
}

void opencl_pool_backward(Device *device G_GNUC_UNUSED, const Geometry *geometry, Pooling pooling,
                          Target image_gradient, Matrix images, Matrix output_gradient)
{
    if (matrix_count(image_gradient.matrix) == 0)
        return;
    g_autoptr(Card) card = card_lock(images);
    Matrix winners = NO_MATRIX;
    if (pooling == POOLING_MAX) {
        winners = card_scratch(card, SCRATCH_INDICES, output_gradient.rows, output_gradient.columns);
        LAUNCH("pool", matrix_count(winners), MATRIX(output_gradient), MATRIX(images), ARRAY(winners),
               INT(pooling), WINDOW(geometry));
    }
    LAUNCH("pool_backward", matrix_count(images), TARGET(image_gradient), MATRIX(output_gradient),
           ARRAY(winners), WINDOW(geometry));
}
