/* Convolution of any shape, as a product of the filters with a matrix of the images' patches. That matrix has
 * a row for each tap of a filter, and a column for each output pixel of a few images. */
#include "device/cpu/kernels.h"

enum {
    /* Products with fewer columns spend much of their time on packing the filters. */
    WANTED_COLUMNS = 512,
};

typedef struct Patches {
    const Geometry *geometry;
    int64_t pixels; /* of one output plane */
    int64_t images; /* that the matrices have room for */
    Matrix taps;
    Matrix planes; /* a row for each filter; missing if there is one image, which is used in place */
} Patches;

typedef struct Span {
    int64_t first;
    int64_t end;
} Span;

/* The outputs for which this tap is inside the image. */
INLINED Span span_inside(Axis axis, int64_t tap)
{
    int64_t shift = axis.padding - tap;
    int64_t first = MIN((MAX(shift, 0) + axis.stride - 1) / axis.stride, axis.output);
    int64_t end = (MAX(axis.input + shift, 0) + axis.stride - 1) / axis.stride;
    return (Span){first, CLAMP(end, first, axis.output)};
}

/* Copies a plane's pixels to one tap's row, or adds them back from there. */
INLINED void move_tap(const Geometry *geometry, float *restrict row, float *restrict plane, int64_t tap,
                      bool back)
{
    Axis y = geometry->y;
    Axis x = geometry->x;
    Span lines = span_inside(y, tap / x.window);
    Span columns = span_inside(x, tap % x.window);
    int64_t corner = (tap / x.window - y.padding) * x.input + tap % x.window - x.padding;
    if (!back && (lines.end - lines.first < y.output || columns.end - columns.first < x.output))
        memset(row, 0, y.output * x.output * sizeof(float));
    for (int64_t line = lines.first; line < lines.end; line++) {
        int64_t start = corner + line * y.stride * x.input;
        float *patch = row + line * x.output;
        for (int64_t column = columns.first; column < columns.end; column++) {
            if (back)
                plane[start + column * x.stride] += patch[column];
            else
                patch[column] = plane[start + column * x.stride];
        }
    }
}

VECTORIZED static void move_patches(const Patches *patches, Matrix images, bool back)
{
    const Geometry *geometry = patches->geometry;
    int64_t area = geometry->y.window * geometry->x.window;
    for (int64_t image = 0; image < images.rows; image++) {
        for (int64_t tap = 0; tap < patches->taps.rows; tap++) {
            float *plane = matrix_row(images, image) + tap / area * geometry->y.input * geometry->x.input;
            move_tap(geometry, matrix_row(patches->taps, tap) + image * patches->pixels, plane, tap % area,
                     back);
        }
    }
}

static Patches patches_take(Device *device, const Geometry *geometry)
{
    Patches patches = {.geometry = geometry, .pixels = geometry->y.output * geometry->x.output};
    patches.images = MAX(WANTED_COLUMNS / patches.pixels, 1);
    int64_t taps = geometry->channels * geometry->y.window * geometry->x.window;
    patches.taps = device_take(device, taps, patches.images * patches.pixels);
    if (patches.images > 1)
        patches.planes = device_take(device, geometry->filters, patches.images * patches.pixels);
    return patches;
}

static void patches_give_back(Device *device, Patches *patches)
{
    device_give_back(device, &patches->taps);
    device_give_back(device, &patches->planes);
}

static Matrix planes_of_image(const Patches *patches, Matrix outputs, int64_t image)
{
    return matrix_at(matrix_row(outputs, image), patches->geometry->filters, patches->pixels);
}

static Matrix columns_of_image(const Patches *patches, int64_t image)
{
    return matrix_columns(patches->planes, image * patches->pixels, patches->pixels);
}

static void convolve_some(Device *device, const Patches *patches, Target target, Matrix images,
                          Matrix filters)
{
    int64_t columns = images.rows * patches->pixels;
    Target planes = patches->planes.data ? into(matrix_columns(patches->planes, 0, columns))
                                         : (Target){planes_of_image(patches, target.matrix, 0), target.adds};
    move_patches(patches, images, false);
    device_multiply_groups(device, patches->geometry->groups, planes, filters,
                           matrix_columns(patches->taps, 0, columns), TRANSPOSE_NEITHER);
    for (int64_t image = 0; patches->planes.data && image < images.rows; image++) {
        Target output = {planes_of_image(patches, target.matrix, image), target.adds};
        device_copy(device, output, columns_of_image(patches, image));
    }
}

void cpu_convolve(Device *device, const Geometry *geometry, Target target, Matrix images, Matrix filters)
{
    if (winograd_suits(geometry)) {
        winograd_convolve(device, geometry, target, images, filters);
        return;
    }
    Patches patches = patches_take(device, geometry);
    for (int64_t first = 0; first < images.rows; first += patches.images) {
        int64_t count = MIN(patches.images, images.rows - first);
        Target outputs = {matrix_rows(target.matrix, first, count), target.adds};
        convolve_some(device, &patches, outputs, matrix_rows(images, first, count), filters);
    }
    patches_give_back(device, &patches);
}

static void convolve_some_backward(Device *device, const Patches *patches,
                                   const ConvolutionGradients *operands, int64_t first, int64_t count)
{
    Matrix taps = matrix_columns(patches->taps, 0, count * patches->pixels);
    Matrix planes = patches->planes.data ? matrix_columns(patches->planes, 0, taps.columns)
                                         : planes_of_image(patches, operands->output_gradient, first);
    for (int64_t image = 0; patches->planes.data && image < count; image++)
        device_copy(device, into(columns_of_image(patches, image)),
                    planes_of_image(patches, operands->output_gradient, first + image));
    if (operands->filter_gradient.data) {
        move_patches(patches, matrix_rows(operands->images, first, count), false);
        device_multiply_groups(device, patches->geometry->groups, onto(operands->filter_gradient), planes,
                               taps, TRANSPOSE_RIGHT);
    }
    Matrix image_gradient = matrix_rows(operands->image_gradient.matrix, first, count);
    if (image_gradient.data) {
        device_multiply_groups(device, patches->geometry->groups, into(taps), operands->filters, planes,
                               TRANSPOSE_LEFT);
        if (!operands->image_gradient.adds)
            cpu_fill(device, image_gradient, 0);
        move_patches(patches, image_gradient, true);
    }
}

void cpu_convolve_backward(Device *device, const Geometry *geometry, const ConvolutionGradients *operands)
{
    if (winograd_suits(geometry)) {
        winograd_convolve_backward(device, geometry, operands);
        return;
    }
    Patches patches = patches_take(device, geometry);
    int64_t images = operands->output_gradient.rows;
    for (int64_t first = 0; first < images; first += patches.images)
        convolve_some_backward(device, &patches, operands, first, MIN(patches.images, images - first));
    patches_give_back(device, &patches);
}
