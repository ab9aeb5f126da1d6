/* 3x3 convolution by Winograd's minimal filtering, F(4x4, 3x3), at a quarter of the multiplications.
 *
 * A 6x6 tile of the input and a filter are each turned into 36 points. At each point, the sum over channels
 * is one matrix product, and the 36 results give a 4x4 tile of the output. The interpolation points are 0,
 * 1, -1, 2, -2 and infinity. All three transforms are linear, so the backward pass uses their transposes. */
#include "device/cpu/kernels.h"

enum {
    TAPS = 3,
    OUTPUT_SIDE = 4,
    SIDE = 6,
    POINTS = SIDE * SIDE,
    FEWEST_CHANNELS = 16,
    WANTED_TILES = 128,     /* in one product */
    FILTER_BLOCK = 1 << 15, /* filters times channels that are held in transformed form */
    SET_SKEW = 2 * LANES,   /* keeps the points' matrices out of each other's cache sets */
};

/* Each turns a line of vectors, `step` apart in both arrays, into another. */
typedef void LineTransform(Lanes *restrict to, const Lanes *restrict from, int step);

/* A matrix for each point, with a row for each tile or filter. */
typedef struct Points {
    Matrix storage;
    int64_t rows;
    int64_t columns;
} Points;

/* The planes on one side of the convolution, and how tiles lie on them. */
typedef struct Tiling {
    int64_t height;
    int64_t width;
    int64_t padding_y;
    int64_t padding_x;
    int64_t tiles_y;
    int64_t tiles_x;
    Lanes *pixels; /* room for one plane */
} Tiling;

typedef struct Work {
    Device *device;
    Tiling input;
    Tiling output;
    int64_t images;  /* at once */
    int64_t filters; /* at once */
    Matrix pixels;
    Points input_points;
    Points output_points;
    Points filter_points;
} Work;

INLINED void input_line(Lanes *restrict to, const Lanes *restrict from, int step)
{
    Lanes even_1 = from[4 * step] - 4 * from[2 * step];
    Lanes odd_1 = from[3 * step] - 4 * from[step];
    Lanes even_2 = from[4 * step] - from[2 * step];
    Lanes odd_2 = 2 * (from[3 * step] - from[step]);
    to[0] = 4 * from[0] - 5 * from[2 * step] + from[4 * step];
    to[step] = even_1 + odd_1;
    to[2 * step] = even_1 - odd_1;
    to[3 * step] = even_2 + odd_2;
    to[4 * step] = even_2 - odd_2;
    to[5 * step] = 4 * from[step] - 5 * from[3 * step] + from[5 * step];
}

INLINED void input_line_transposed(Lanes *restrict to, const Lanes *restrict from, int step)
{
    Lanes sum_1 = from[step] + from[2 * step];
    Lanes difference_1 = from[step] - from[2 * step];
    Lanes sum_2 = from[3 * step] + from[4 * step];
    Lanes difference_2 = 2 * (from[3 * step] - from[4 * step]);
    to[0] = 4 * from[0];
    to[step] = 4 * (from[5 * step] - difference_1) - difference_2;
    to[2 * step] = -5 * from[0] - 4 * sum_1 - sum_2;
    to[3 * step] = difference_1 + difference_2 - 5 * from[5 * step];
    to[4 * step] = from[0] + sum_1 + sum_2;
    to[5 * step] = from[5 * step];
}

INLINED void output_line(Lanes *restrict to, const Lanes *restrict from, int step)
{
    Lanes sum_1 = from[step] + from[2 * step];
    Lanes difference_1 = from[step] - from[2 * step];
    Lanes sum_2 = from[3 * step] + from[4 * step];
    Lanes difference_2 = from[3 * step] - from[4 * step];
    to[0] = from[0] + sum_1 + sum_2;
    to[step] = difference_1 + 2 * difference_2;
    to[2 * step] = sum_1 + 4 * sum_2;
    to[3 * step] = difference_1 + 8 * difference_2 + from[5 * step];
}

INLINED void output_line_transposed(Lanes *restrict to, const Lanes *restrict from, int step)
{
    Lanes even_1 = from[0] + from[2 * step];
    Lanes odd_1 = from[step] + from[3 * step];
    Lanes even_2 = from[0] + 4 * from[2 * step];
    Lanes odd_2 = 2 * from[step] + 8 * from[3 * step];
    to[0] = from[0];
    to[step] = even_1 + odd_1;
    to[2 * step] = even_1 - odd_1;
    to[3 * step] = even_2 + odd_2;
    to[4 * step] = even_2 - odd_2;
    to[5 * step] = from[3 * step];
}

INLINED void filter_line(Lanes *restrict to, const Lanes *restrict from, int step)
{
    Lanes even_1 = (-1.0F / 6) * (from[0] + from[2 * step]);
    Lanes even_2 = (1.0F / 24) * from[0] + (1.0F / 6) * from[2 * step];
    to[0] = 0.25F * from[0];
    to[step] = even_1 - (1.0F / 6) * from[step];
    to[2 * step] = even_1 + (1.0F / 6) * from[step];
    to[3 * step] = even_2 + (1.0F / 12) * from[step];
    to[4 * step] = even_2 - (1.0F / 12) * from[step];
    to[5 * step] = from[2 * step];
}

INLINED void filter_line_transposed(Lanes *restrict to, const Lanes *restrict from, int step)
{
    Lanes sum_1 = (1.0F / 6) * (from[step] + from[2 * step]);
    Lanes sum_2 = from[3 * step] + from[4 * step];
    to[0] = 0.25F * from[0] - sum_1 + (1.0F / 24) * sum_2;
    to[step] = (1.0F / 6) * (from[2 * step] - from[step]) + (1.0F / 12) * (from[3 * step] - from[4 * step]);
    to[2 * step] = (1.0F / 6) * sum_2 - sum_1 + from[5 * step];
}

/* In place. A square smaller than the tile is in its top left corner. */
INLINED void transform_tile(LineTransform *transform, Lanes tile[POINTS], int from_side, int to_side)
{
    Lanes halfway[POINTS];
    for (int column = 0; column < from_side; column++)
        transform(halfway + column, tile + column, SIDE);
    for (int row = 0; row < to_side; row++)
        transform(tile + row * SIDE, halfway + row * SIDE, 1);
}

static Points points_take(Device *device, int64_t rows, int64_t columns)
{
    return (Points){device_take(device, POINTS, rows * columns + SET_SKEW), rows, columns};
}

static Matrix point_matrix(Points points, int point, int64_t rows, int64_t columns)
{
    return (Matrix){matrix_row(points.storage, point), rows, columns, points.columns};
}

INLINED void store_tile(Points points, int64_t row, int64_t column, const Lanes tile[POINTS])
{
    for (int point = 0; point < POINTS; point++)
        *(Lanes *)(matrix_row(points.storage, point) + row * points.columns + column) = tile[point];
}

INLINED void load_tile(Points points, int64_t row, int64_t column, Lanes tile[POINTS])
{
    for (int point = 0; point < POINTS; point++)
        tile[point] = *(const Lanes *)(matrix_row(points.storage, point) + row * points.columns + column);
}

/* Copies a square from the plane, with zeros beyond its edges, or adds it to the plane. */
INLINED void move_square(const Tiling *tiling, int64_t index, Lanes tile[POINTS], int side, bool to_plane)
{
    int64_t top = index / tiling->tiles_x * OUTPUT_SIDE - tiling->padding_y;
    int64_t left = index % tiling->tiles_x * OUTPUT_SIDE - tiling->padding_x;
    for (int y = 0; y < side; y++) {
        for (int x = 0; x < side; x++) {
            bool is_inside = (uint64_t)(top + y) < (uint64_t)tiling->height &&
                             (uint64_t)(left + x) < (uint64_t)tiling->width;
            int64_t pixel = (top + y) * tiling->width + left + x;
            if (!to_plane)
                tile[y * SIDE + x] = is_inside ? tiling->pixels[pixel] : (Lanes){0};
            else if (is_inside)
                tiling->pixels[pixel] += tile[y * SIDE + x];
        }
    }
}

INLINED void images_to_points(LineTransform *transform, int side, Tiling tiling, Points points, Matrix images)
{
    int64_t area = tiling.height * tiling.width;
    int64_t tiles = tiling.tiles_y * tiling.tiles_x;
    for (int64_t image = 0; image < images.rows; image++) {
        for (int64_t channel = 0; channel < images.columns / area; channel += LANES) {
            lanes_from_planes(tiling.pixels,
                              matrix_at(matrix_row(images, image) + channel * area, LANES, area));
            for (int64_t index = 0; index < tiles; index++) {
                Lanes tile[POINTS];
                move_square(&tiling, index, tile, side, false);
                transform_tile(transform, tile, side, SIDE);
                store_tile(points, image * tiles + index, channel, tile);
            }
        }
    }
}

INLINED void points_to_images(LineTransform *transform, int side, Tiling tiling, Points points, Target images)
{
    int64_t area = tiling.height * tiling.width;
    int64_t tiles = tiling.tiles_y * tiling.tiles_x;
    for (int64_t image = 0; image < images.matrix.rows; image++) {
        for (int64_t channel = 0; channel < images.matrix.columns / area; channel += LANES) {
            memset(tiling.pixels, 0, area * sizeof(Lanes));
            for (int64_t index = 0; index < tiles; index++) {
                Lanes tile[POINTS];
                load_tile(points, image * tiles + index, channel, tile);
                transform_tile(transform, tile, SIDE, side);
                move_square(&tiling, index, tile, side, true);
            }
            Matrix planes = matrix_at(matrix_row(images.matrix, image) + channel * area, LANES, area);
            lanes_to_planes((Target){planes, images.adds}, tiling.pixels);
        }
    }
}

VECTORIZED static void transform_inputs(const Work *work, Matrix images)
{
    images_to_points(input_line, SIDE, work->input, work->input_points, images);
}

VECTORIZED static void gather_input_gradient(const Work *work, Target gradient)
{
    points_to_images(input_line_transposed, SIDE, work->input, work->input_points, gradient);
}

VECTORIZED static void gather_outputs(const Work *work, Target outputs)
{
    points_to_images(output_line, OUTPUT_SIDE, work->output, work->output_points, outputs);
}

VECTORIZED static void transform_output_gradient(const Work *work, Matrix gradient)
{
    images_to_points(output_line_transposed, OUTPUT_SIDE, work->output, work->output_points, gradient);
}

INLINED Matrix taps_of(Matrix filters, int64_t filter, int64_t channel)
{
    return matrix_at(matrix_row(filters, filter) + channel * TAPS * TAPS, LANES, TAPS * TAPS);
}

VECTORIZED static void transform_filters(Points points, Matrix filters)
{
    for (int64_t filter = 0; filter < filters.rows; filter++) {
        for (int64_t channel = 0; channel < points.columns; channel += LANES) {
            Lanes taps[TAPS * TAPS];
            Lanes tile[POINTS];
            lanes_from_planes(taps, taps_of(filters, filter, channel));
            for (int tap = 0; tap < TAPS * TAPS; tap++)
                tile[tap / TAPS * SIDE + tap % TAPS] = taps[tap];
            transform_tile(filter_line, tile, TAPS, SIDE);
            store_tile(points, filter, channel, tile);
        }
    }
}

VECTORIZED static void gather_filter_gradient(Points points, Matrix gradient)
{
    for (int64_t filter = 0; filter < gradient.rows; filter++) {
        for (int64_t channel = 0; channel < points.columns; channel += LANES) {
            Lanes taps[TAPS * TAPS];
            Lanes tile[POINTS];
            load_tile(points, filter, channel, tile);
            transform_tile(filter_line_transposed, tile, SIDE, TAPS);
            for (int tap = 0; tap < TAPS * TAPS; tap++)
                taps[tap] = tile[tap / TAPS * SIDE + tap % TAPS];
            lanes_to_planes(onto(taps_of(gradient, filter, channel)), taps);
        }
    }
}

static Work work_take(Device *device, const Geometry *geometry)
{
    Axis y = geometry->y;
    Axis x = geometry->x;
    int64_t tiles_y = (y.output + OUTPUT_SIDE - 1) / OUTPUT_SIDE;
    int64_t tiles_x = (x.output + OUTPUT_SIDE - 1) / OUTPUT_SIDE;
    int64_t tiles = tiles_y * tiles_x;
    Work work = {
        .device = device,
        .images = (WANTED_TILES + tiles - 1) / tiles,
        .filters = MIN(MAX(FILTER_BLOCK / geometry->channels / LANES, 1) * LANES, geometry->filters),
        .pixels = device_take(device, MAX(y.input * x.input, y.output * x.output), LANES),
    };
    Lanes *pixels = (Lanes *)work.pixels.data;
    work.input = (Tiling){y.input, x.input, y.padding, x.padding, tiles_y, tiles_x, pixels};
    work.output = (Tiling){y.output, x.output, 0, 0, tiles_y, tiles_x, pixels};
    work.input_points = points_take(device, work.images * tiles, geometry->channels);
    work.output_points = points_take(device, work.images * tiles, work.filters);
    work.filter_points = points_take(device, work.filters, geometry->channels);
    return work;
}

static void work_give_back(Work *work)
{
    device_give_back(work->device, &work->pixels);
    device_give_back(work->device, &work->input_points.storage);
    device_give_back(work->device, &work->output_points.storage);
    device_give_back(work->device, &work->filter_points.storage);
}

/* Some of the filters, on some of the images. */
typedef struct Share {
    int64_t first_filter;
    int64_t filters;
    int64_t first_image;
    int64_t images;
} Share;

static Matrix outputs_of_share(const Work *work, Share share, Matrix outputs)
{
    int64_t area = work->output.height * work->output.width;
    Matrix rows = matrix_rows(outputs, share.first_image, share.images);
    return matrix_columns(rows, share.first_filter * area, share.filters * area);
}

static Matrix inputs_at(const Work *work, Share share, int point)
{
    int64_t tiles = share.images * work->input.tiles_y * work->input.tiles_x;
    return point_matrix(work->input_points, point, tiles, work->input_points.columns);
}

static Matrix outputs_at(const Work *work, Share share, int point)
{
    return point_matrix(work->output_points, point, inputs_at(work, share, point).rows, share.filters);
}

static Matrix filters_at(Points points, Share share, int point)
{
    return point_matrix(points, point, share.filters, points.columns);
}

static void convolve_share(const Work *work, Share share, Target target, Matrix images)
{
    transform_inputs(work, matrix_rows(images, share.first_image, share.images));
    for (int point = 0; point < POINTS; point++)
        cpu_multiply(work->device, into(outputs_at(work, share, point)), inputs_at(work, share, point),
                     filters_at(work->filter_points, share, point), TRANSPOSE_RIGHT);
    gather_outputs(work, (Target){outputs_of_share(work, share, target.matrix), target.adds});
}

static void convolve_share_backward(const Work *work, Share share, const ConvolutionGradients *operands,
                                    Points filter_gradient)
{
    Matrix image_gradient = matrix_rows(operands->image_gradient.matrix, share.first_image, share.images);
    transform_output_gradient(work, outputs_of_share(work, share, operands->output_gradient));
    if (operands->filter_gradient.data)
        transform_inputs(work, matrix_rows(operands->images, share.first_image, share.images));
    for (int point = 0; point < POINTS; point++) {
        Matrix inputs = inputs_at(work, share, point);
        Matrix outputs = outputs_at(work, share, point);
        Target sum = {filters_at(filter_gradient, share, point), share.first_image > 0};
        if (operands->filter_gradient.data)
            cpu_multiply(work->device, sum, outputs, inputs, TRANSPOSE_LEFT);
        if (image_gradient.data)
            cpu_multiply(work->device, into(inputs), outputs, filters_at(work->filter_points, share, point),
                         TRANSPOSE_NEITHER);
    }
    bool adds = operands->image_gradient.adds || share.first_filter > 0;
    if (image_gradient.data)
        gather_input_gradient(work, (Target){image_gradient, adds});
}

bool winograd_suits(const Geometry *geometry)
{
    return geometry->y.window == TAPS && geometry->x.window == TAPS && geometry->y.stride == 1 &&
           geometry->x.stride == 1 && geometry->groups == 1 && geometry->channels % LANES == 0 &&
           geometry->filters % LANES == 0 && MIN(geometry->channels, geometry->filters) >= FEWEST_CHANNELS;
}

void winograd_convolve(Device *device, const Geometry *geometry, Target target, Matrix images, Matrix filters)
{
    Work work = work_take(device, geometry);
    for (Share share = {0}; share.first_filter < geometry->filters; share.first_filter += work.filters) {
        share.filters = MIN(work.filters, geometry->filters - share.first_filter);
        transform_filters(work.filter_points, matrix_rows(filters, share.first_filter, share.filters));
        for (share.first_image = 0; share.first_image < images.rows; share.first_image += work.images) {
            share.images = MIN(work.images, images.rows - share.first_image);
            convolve_share(&work, share, target, images);
        }
    }
    work_give_back(&work);
}

void winograd_convolve_backward(Device *device, const Geometry *geometry,
                                const ConvolutionGradients *operands)
{
    int64_t images = operands->output_gradient.rows;
    Work work = work_take(device, geometry);
    Points filter_gradient = points_take(device, work.filters, geometry->channels);
    for (Share share = {0}; share.first_filter < geometry->filters; share.first_filter += work.filters) {
        share.filters = MIN(work.filters, geometry->filters - share.first_filter);
        if (operands->image_gradient.matrix.data)
            transform_filters(work.filter_points,
                              matrix_rows(operands->filters, share.first_filter, share.filters));
        for (share.first_image = 0; share.first_image < images; share.first_image += work.images) {
            share.images = MIN(work.images, images - share.first_image);
            convolve_share_backward(&work, share, operands, filter_gradient);
        }
        if (operands->filter_gradient.data && images > 0)
            gather_filter_gradient(filter_gradient,
                                   matrix_rows(operands->filter_gradient, share.first_filter, share.filters));
    }
    device_give_back(device, &filter_gradient.storage);
    work_give_back(&work);
}
