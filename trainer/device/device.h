/* The one table of kernels through which layers and optimizers compute.
 *
 * A Matrix is in the device's memory. Every other array (ids, rows, weights of rows) is in the host's, and is
 * free again when the kernel returns. A Device belongs to one thread at a time.
 *
 * A kind of device has units: each GPU is one, and the CPU as a whole. A unit runs kernels in the order of
 * the calls, whichever thread or Device they come from, but perhaps only after they have returned. A kernel's
 * matrices are all on the Device's unit. The exceptions are `upload`, `download`, `fill`, `combine`,
 * `move_rows` and the updates, which run where their target is; and the left operand of `combine` and the
 * source of `move_rows`, which may be on yet another unit. */
#pragma once

#include "base/error.h"
#include "device/formulas/operations.h"
#include "device/matrix.h"

/* Calls a kernel: RUN(device, fill, matrix, 0). */
#define RUN(device, kernel, ...) ((device)->kind->kernel((device), __VA_ARGS__))

typedef struct Device Device;

typedef enum Transposition {
    TRANSPOSE_NEITHER,
    TRANSPOSE_LEFT,
    TRANSPOSE_RIGHT,
} Transposition;

/* Move number i takes row from[i], times weights[i], to row to[i]. A NULL `from` or `to` stands for i, NULL
 * weights for 1, and a `from` of -1 for a row of zeros. A `to` of -1 goes nowhere. */
typedef struct RowMoves {
    int64_t count;
    const int32_t *to;
    const int32_t *from;
    const float *weights;
} RowMoves;

/* Sequence i has the rows from starts[i] up to starts[i + 1]. */
typedef struct Sequences {
    int64_t count;
    const int32_t *starts; /* NULL: the rows are not sequences */
} Sequences;

typedef struct Axis {
    int64_t input;
    int64_t output;
    int64_t window;
    int64_t stride;
    int64_t padding;
} Axis;

/* A window that slides over images, each of which is one row, as [channel][y][x]. */
typedef struct Geometry {
    int64_t channels;
    int64_t filters;
    int64_t groups;
    Axis y;
    Axis x;
} Geometry;

/* The operands of a convolution's backward pass. Either result may be missing. */
typedef struct ConvolutionGradients {
    Matrix images;
    Matrix filters;
    Matrix output_gradient;
    Target image_gradient;
    Matrix filter_gradient; /* added to */
} ConvolutionGradients;

/* Each matrix has one number for each channel. The kernels' other matrices have no gaps between rows. */
typedef struct BatchNorm {
    Matrix scale;
    Matrix shift; /* may be missing */
    Matrix mean;
    Matrix variance;
    bool measures; /* the mean and the variance are the batch's own, and the forward kernel writes them */
    Matrix scale_gradient; /* both are added to, and may be missing */
    Matrix shift_gradient;
} BatchNorm;

/* y = x * (1 + scale * the sum of x^2 over `window` neighbouring channels) ^ -power. */
typedef struct ResponseNorm {
    int64_t channels;
    int64_t window;
    float scale;
    float power;
} ResponseNorm;

typedef enum StateIndex {
    STATE_VELOCITY, /* or Adam's M; may be missing without momentum */
    STATE_SQUARES,  /* A, V or U */
    STATE_EXTRA,    /* RMSProp's F, AdaDelta's D */
    STATE_COUNT,
} StateIndex;

/* Single rows of one length, or for `update_rows` a whole parameter's. */
typedef struct UpdateOperands {
    Matrix value;
    Matrix gradient; /* left as zeros */
    Matrix state[STATE_COUNT];
} UpdateOperands;

/* Rows of a sparse parameter, none of them twice. */
typedef struct UpdatedRows {
    int64_t count;
    const int32_t *rows;
    const float *elapsed; /* batches since each was last updated, by which its penalties are multiplied */
} UpdatedRows;

/* A sum that is not finite means that some number is not. */
typedef struct Summary {
    double sum;
    double absolute_sum;
    float absolute_max;
} Summary;

typedef struct UnitFacts {
    const char *name;
    int64_t memory_size;  /* in bytes */
    int64_t most_numbers; /* in one matrix */
} UnitFacts;

/* A kernel that fails, or finds no memory, ends the process. */
typedef struct DeviceKind {
    int64_t update_chunk; /* the numbers whose gradients are best merged and applied at once */

    bool (*prepare)(GError **error);
    /* Readies a unit for each thread, from `first` on. NULL if all threads share unit 0. */
    bool (*open)(size_t first, size_t count, GError **error);
    UnitFacts (*describe)(size_t unit);
    /* Gives zeros. */
    float *(*allocate)(Device *device, int64_t count);
    void (*free)(Device *device, float *data, int64_t count);
    /* Waits until the unit has run all that it was given. */
    void (*finish)(Device *device);
    void (*upload)(Device *device, Matrix to, const float *from);
    void (*download)(Device *device, float *to, Matrix from);

    void (*fill)(Device *device, Matrix matrix, float number);
    void (*clamp)(Device *device, Matrix matrix, float limit);
    Summary (*summarize)(Device *device, Matrix matrix);
    /* scale * left * right, number by number; `right` may be missing. An operand with fewer rows than another
     * is repeated, and so is a single column. A target with fewer rows, or a single column, gets the sums. */
    void (*combine)(Device *device, Target target, float scale, Matrix left, Matrix right);
    void (*multiply)(Device *device, Target target, Matrix left, Matrix right, Transposition transposition);
    /* Rows of the target that no move names stay as they are. */
    void (*move_rows)(Device *device, Target target, Matrix source, RowMoves moves);
    /* Zeroes a share of the numbers, which the key chooses. */
    void (*drop)(Device *device, Matrix matrix, float rate, uint64_t key);

    void (*activate)(Device *device, Activation activation, Matrix output, Matrix input);
    /* `at` is the output, or the input for the kinds of activation_needs_input(). */
    void (*activate_backward)(Device *device, Activation activation, Matrix gradient, Matrix at);
    /* Over each sequence of a single column without gaps. */
    void (*sequence_softmax)(Device *device, Matrix numbers, Sequences sequences);
    void (*sequence_softmax_backward)(Device *device, Matrix gradient, Matrix output, Sequences sequences);

    void (*largest_columns)(Device *device, int32_t *ret_columns, Matrix matrix);
    void (*sequence_max)(Device *device, Matrix output, Matrix input, Sequences sequences);
    void (*sequence_max_backward)(Device *device, Matrix input_gradient, Matrix input, Matrix output_gradient,
                                  Sequences sequences);

    void (*convolve)(Device *device, const Geometry *geometry, Target target, Matrix images, Matrix filters);
    void (*convolve_backward)(Device *device, const Geometry *geometry, const ConvolutionGradients *operands);
    void (*pool)(Device *device, const Geometry *geometry, Pooling pooling, Matrix output, Matrix images);
    void (*pool_backward)(Device *device, const Geometry *geometry, Pooling pooling, Target image_gradient,
                          Matrix images, Matrix output_gradient);
    void (*batch_norm)(Device *device, const BatchNorm *norm, Matrix output, Matrix input);
    /* `input_gradient` may be missing. */
    void (*batch_norm_backward)(Device *device, const BatchNorm *norm, Target input_gradient, Matrix input,
                                Matrix output_gradient);
    void (*response_norm)(Device *device, const ResponseNorm *norm, Matrix output, Matrix input);
    void (*response_norm_backward)(Device *device, const ResponseNorm *norm, Matrix input_gradient,
                                   Matrix input, Matrix output_gradient);

    /* A cost is one column. The backward kernels add to the input's gradient. */
    void (*loss)(Device *device, Loss loss, Matrix costs, Matrix input, Matrix labels);
    void (*loss_backward)(Device *device, Loss loss, Matrix input_gradient, Matrix input, Matrix labels,
                          Matrix cost_gradient);
    void (*cross_entropy)(Device *device, Matrix costs, Matrix input, const int32_t *labels);
    void (*cross_entropy_backward)(Device *device, Matrix input_gradient, Matrix input, const int32_t *labels,
                                   Matrix cost_gradient);

    void (*update)(Device *device, const Update *update, const UpdateOperands *operands);
    void (*update_rows)(Device *device, const Update *update, const UpdateOperands *operands,
                        UpdatedRows rows);
} DeviceKind;

struct Device {
    const DeviceKind *kind;
    size_t unit;
    GArray *slabs;
};

extern const DeviceKind cpu_device;
extern const DeviceKind opencl_device;

static inline bool activation_needs_input(Activation activation)
{
    return activation == ACTIVATION_ABS || activation == ACTIVATION_SQUARE;
}

Device *device_new(const DeviceKind *kind, size_t unit);
void device_free(Device *device);

/* Its contents are undefined. It goes back to the same device, in the same shape. */
Matrix device_take(Device *device, int64_t rows, int64_t columns);
Matrix device_take_zeros(Device *device, int64_t rows, int64_t columns);
/* Accepts a missing matrix, and leaves one. */
void device_give_back(Device *device, Matrix *matrix);

/* To be freed with g_free(). */
float *device_read(Device *device, Matrix matrix);
void device_add_from_host(Device *device, Matrix matrix, const float *numbers);
/* Both are `combine`. */
void device_copy(Device *device, Target target, Matrix source);
void device_scale(Device *device, Matrix matrix, float factor);
/* `multiply` for each of so many equal groups of all three matrices' rows. */
void device_multiply_groups(Device *device, int64_t groups, Target target, Matrix left, Matrix right,
                            Transposition transposition);
