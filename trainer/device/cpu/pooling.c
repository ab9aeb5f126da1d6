/* Pooling of images, on eight planes at once. */
#include "device/cpu/kernels.h"

/* The part of a window that is inside the image, along one axis. */
typedef struct Reach {
    int64_t first;
    int64_t end;
    int64_t padded_length; /* padding counts, and what hangs over it does not */
} Reach;

typedef struct Window {
    Reach y;
    Reach x;
    int64_t width; /* of the image */
} Window;

INLINED Reach reach_of(Axis axis, int64_t output)
{
    int64_t first = output * axis.stride - axis.padding;
    int64_t end = MIN(first + axis.window, axis.input + axis.padding);
    return (Reach){MAX(first, 0), MIN(end, axis.input), end - first};
}

INLINED bool is_empty(Window window)
{
    return window.y.first >= window.y.end || window.x.first >= window.x.end;
}

INLINED float area_of(Window window)
{
    return (float)(window.y.padded_length * window.x.padded_length);
}

INLINED Lanes pool_window(Pooling pooling, Window window, const Lanes *pixels)
{
    Lanes result = {0};
    if (pooling == POOLING_MAX)
        result = pixels[window.y.first * window.width + window.x.first];
    for (int64_t y = window.y.first; y < window.y.end; y++) {
        for (int64_t x = window.x.first; x < window.x.end; x++) {
            Lanes pixel = pixels[y * window.width + x];
            if (pooling == POOLING_MAX)
                result = lanes_choose(pixel > result, pixel, result);
            else
                result += pixel;
        }
    }
    if (pooling == POOLING_AVERAGE)
        result /= area_of(window);
    return result;
}

INLINED void spread_over_window(Pooling pooling, Window window, Lanes *gradients, const Lanes *pixels,
                                Lanes gradient)
{
    Lanes largest = pooling == POOLING_MAX ? pool_window(pooling, window, pixels) : (Lanes){0};
    if (pooling == POOLING_AVERAGE)
        gradient /= area_of(window);
    for (int64_t y = window.y.first; y < window.y.end; y++) {
        for (int64_t x = window.x.first; x < window.x.end; x++) {
            int64_t pixel = y * window.width + x;
            if (pooling == POOLING_MAX) {
                LaneMask wins = pixels[pixel] == largest;
                gradients[pixel] += (Lanes)(wins & (LaneMask)gradient);
                gradient = (Lanes)(~wins & (LaneMask)gradient);
            } else {
                gradients[pixel] += gradient;
            }
        }
    }
}

VECTORIZED static void pool_planes(Geometry geometry, Pooling pooling, Lanes *outputs, const Lanes *pixels)
{
    for (int64_t y = 0; y < geometry.y.output; y++) {
        for (int64_t x = 0; x < geometry.x.output; x++) {
            Window window = {reach_of(geometry.y, y), reach_of(geometry.x, x), geometry.x.input};
            *outputs++ = is_empty(window) ? (Lanes){0} : pool_window(pooling, window, pixels);
        }
    }
}

VECTORIZED static void spread_over_planes(Geometry geometry, Pooling pooling, Lanes *gradients,
                                          const Lanes *pixels, const Lanes *output_gradients)
{
    memset(gradients, 0, geometry.y.input * geometry.x.input * sizeof(Lanes));
    for (int64_t y = 0; y < geometry.y.output; y++) {
        for (int64_t x = 0; x < geometry.x.output; x++) {
            Window window = {reach_of(geometry.y, y), reach_of(geometry.x, x), geometry.x.input};
            if (!is_empty(window))
                spread_over_window(pooling, window, gradients, pixels,
                                   output_gradients[y * geometry.x.output + x]);
        }
    }
}

/* Up to LANES planes from `first` on, counting through all the images. */
static Matrix planes_of(const Geometry *geometry, Matrix images, int64_t first)
{
    int64_t area = images.columns / geometry->channels;
    return matrix_part(images, first * area, MIN(LANES, images.rows * geometry->channels - first), area);
}

static Matrix take_pixels(Device *device, const Geometry *geometry, Matrix images)
{
    return device_take(device, images.columns / geometry->channels, LANES);
}

void cpu_pool(Device *device, const Geometry *geometry, Pooling pooling, Matrix output, Matrix images)
{
    Matrix pixels = take_pixels(device, geometry, images);
    Matrix outputs = take_pixels(device, geometry, output);
    for (int64_t first = 0; first < images.rows * geometry->channels; first += LANES) {
        lanes_from_planes((Lanes *)pixels.data, planes_of(geometry, images, first));
        pool_planes(*geometry, pooling, (Lanes *)outputs.data, (Lanes *)pixels.data);
        lanes_to_planes(into(planes_of(geometry, output, first)), (Lanes *)outputs.data);
    }
    device_give_back(device, &pixels);
    device_give_back(device, &outputs);
}

void cpu_pool_backward(Device *device, const Geometry *geometry, Pooling pooling, Target image_gradient,
                       Matrix images, Matrix output_gradient)
{
    Matrix pixels = take_pixels(device, geometry, images);
    Matrix gradients = take_pixels(device, geometry, images);
    Matrix outputs = take_pixels(device, geometry, output_gradient);
    for (int64_t first = 0; first < images.rows * geometry->channels; first += LANES) {
        if (pooling == POOLING_MAX)
            lanes_from_planes((Lanes *)pixels.data, planes_of(geometry, images, first));
        lanes_from_planes((Lanes *)outputs.data, planes_of(geometry, output_gradient, first));
        spread_over_planes(*geometry, pooling, (Lanes *)gradients.data, (Lanes *)pixels.data,
                           (Lanes *)outputs.data);
        Target planes = {planes_of(geometry, image_gradient.matrix, first), image_gradient.adds};
        lanes_to_planes(planes, (Lanes *)gradients.data);
    }
    device_give_back(device, &pixels);
    device_give_back(device, &gradients);
    device_give_back(device, &outputs);
}
