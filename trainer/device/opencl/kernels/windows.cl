/* Windows that slide over images: the patches of a convolution, and pooling. Going backward, each lane has a
 * pixel of the input and collects from the windows that cover it, so no two lanes write to one place. */
#include "device/opencl/kernels/dialect.h"

#include "device/formulas/operations.h"

typedef struct Pixel {
    int channel;
    int y;
    int x;
} Pixel;

typedef struct Span {
    int first;
    int end;
} Span;

INLINED Pixel pixel_at(unsigned column, unsigned height, unsigned width)
{
    Pixel pixel = {(int)(column / width / height), (int)(column / width % height), (int)(column % width)};
    return pixel;
}

INLINED int window_start(Slide axis, int output)
{
    return output * axis.stride - axis.padding;
}

/* The inputs that a window has inside the image. */
INLINED Span inputs_of(Slide axis, int output)
{
    int first = window_start(axis, output);
    Span span = {max(first, 0), min(first + axis.window, axis.input)};
    return span;
}

/* Padding counts, and what hangs over it does not. */
INLINED int padded_length(Slide axis, int output)
{
    return min(axis.window, axis.input + axis.padding - window_start(axis, output));
}

INLINED Span outputs_that_cover(Slide axis, int input)
{
    int padded = input + axis.padding;
    Span span = {padded < axis.window ? 0 : (padded - axis.window) / axis.stride + 1,
                 min(padded / axis.stride + 1, axis.output)};
    return span;
}

/* `patches` has a row for each tap of a filter, and a column for each output pixel of all the images. */
KERNEL void gather_patches(MATRIX(patches), MATRIX(images), Slide y, Slide x)
{
    FOR_EACH(index, COUNT(patches)) {
        Pixel tap = pixel_at(index / patches.columns, y.window, x.window);
        Pixel output = pixel_at(index % patches.columns, y.output, x.output);
        int image = output.channel;
        int line = window_start(y, output.y) + tap.y;
        int column = window_start(x, output.x) + tap.x;
        bool is_inside = line >= 0 && line < y.input && column >= 0 && column < x.input;
        NTH(patches, index) =
            is_inside ? AT(images, image, (tap.channel * y.input + line) * x.input + column) : 0;
    }
}

KERNEL void sum_patches(MATRIX(images), int adds, MATRIX(patches), Slide y, Slide x)
{
    FOR_EACH(index, COUNT(images)) {
        int image = index / images.columns;
        Pixel pixel = pixel_at(index % images.columns, y.input, x.input);
        Span lines = outputs_that_cover(y, pixel.y);
        Span columns = outputs_that_cover(x, pixel.x);
        float sum = 0;
        for (int line = lines.first; line < lines.end; line++) {
            int tap_line = pixel.channel * y.window + pixel.y - window_start(y, line);
            for (int column = columns.first; column < columns.end; column++)
                sum += AT(patches, tap_line * x.window + pixel.x - window_start(x, column),
                          (image * y.output + line) * x.output + column);
        }
        put(&NTH(images, index), adds, sum);
    }
}

/* The source's rows are blocks of `area` numbers. Block j of its row i goes to block i of the target's row j.
 */
KERNEL void transpose_blocks(MATRIX(target), int adds, MATRIX(source), int area)
{
    FOR_EACH(index, COUNT(target)) {
        unsigned row = index / target.columns;
        unsigned column = index % target.columns;
        put(&AT(target, row, column), adds, AT(source, column / area, row * area + column % area));
    }
}

/* With `winners`, it writes there which column of the image had each largest input, and leaves the output. */
KERNEL void pool(MATRIX(output), MATRIX(images), GLOBAL int *winners, int pooling, Slide y, Slide x)
{
    FOR_EACH(index, COUNT(output)) {
        int image = index / output.columns;
        Pixel pixel = pixel_at(index % output.columns, y.output, x.output);
        Span lines = inputs_of(y, pixel.y);
        Span columns = inputs_of(x, pixel.x);
        int winner = -1;
        float largest = 0;
        float sum = 0;
        for (int line = lines.first; line < lines.end; line++) {
            for (int column = columns.first; column < columns.end; column++) {
                int place = (pixel.channel * y.input + line) * x.input + column;
                float number = AT(images, image, place);
                bool wins = winner < 0 || number > largest;
                winner = wins ? place : winner;
                largest = wins ? number : largest;
                sum += number;
            }
        }
        if (winners)
            winners[index] = winner;
        else if (pooling == POOLING_MAX || winner < 0)
            NTH(output, index) = largest;
        else
            NTH(output, index) = sum / (float)(padded_length(y, pixel.y) * padded_length(x, pixel.x));
    }
}

/* Without `winners`, it is that of the average. */
KERNEL void pool_backward(MATRIX(image_gradient), int adds, MATRIX(output_gradient),
                          GLOBAL const int *winners, Slide y, Slide x)
{
    FOR_EACH(index, COUNT(image_gradient)) {
        int image = index / image_gradient.columns;
        int place = index % image_gradient.columns;
        Pixel pixel = pixel_at(place, y.input, x.input);
        Span lines = outputs_that_cover(y, pixel.y);
        Span columns = outputs_that_cover(x, pixel.x);
        float sum = 0;
        for (int line = lines.first; line < lines.end; line++) {
            for (int column = columns.first; column < columns.end; column++) {
                int output = (pixel.channel * y.output + line) * x.output + column;
                float gradient = AT(output_gradient, image, output);
                if (!winners)
                    sum += gradient / (float)(padded_length(y, line) * padded_length(x, column));
                else if (winners[image * output_gradient.columns + output] == place)
                    sum += gradient;
            }
        }
        put(&AT(image_gradient, image, place), adds, sum);
    }
}
