/* Each of a GPU's kernels against the CPU's, on seeded shapes. test_trainer_gpus.py runs this, and anyone may
 * on a card. Every operand lies inside a larger matrix, all of which is compared, so a stray write shows. */
#include <math.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>

#include <cmocka.h>

#include "device/device.h"

enum {
    CPU,
    GPU,
    OTHER_GPU,
    ROUNDS = 24,
    MARGIN = 3,
};

typedef struct Twin {
    Matrix on[2];
} Twin;

typedef struct Storage {
    Twin whole;
    Device *holder;
} Storage;

static Device *devices[3];
static GRand *source;
static GArray *storages;

/* In the arguments, ON(twin) is the matrix of the side whose turn it is. */
#define BOTH(kernel, ...)                     \
    for (int side = CPU; side <= GPU; side++) \
    RUN(devices[side], kernel, __VA_ARGS__)
#define ON(twin) ((twin).on[side])
#define TO(twin, adds) ((Target){ON(twin), adds})
#define NO_TWIN ((Twin){0})

static int64_t between(int64_t least, int64_t most)
{
    return g_rand_int_range(source, (int)least, (int)most + 1);
}

static bool coin(void)
{
    return g_rand_boolean(source);
}

/* Around the sizes of teams and groups. */
static int64_t odd_size(void)
{
    static const int64_t sizes[] = {1, 1, 2, 3, 7, 31, 33, 64, 255, 257, 601};
    return sizes[between(0, G_N_ELEMENTS(sizes) - 1)];
}

static int64_t few_rows(void)
{
    return coin() ? between(1, 5) : between(6, 70);
}

typedef struct Contents {
    float least;
    float most;
    bool is_whole; /* which makes ties */
    bool has_no_gaps;
    bool is_elsewhere; /* on the other GPU */
} Contents;

static Twin make(int64_t rows, int64_t columns, Contents contents)
{
    int64_t stride = contents.has_no_gaps || coin() ? columns : columns + between(1, MARGIN);
    int64_t first = between(0, MARGIN);
    int64_t count = first + rows * stride + MARGIN;
    g_autofree float *numbers = g_new(float, count);
    for (int64_t index = 0; index < count; index++) {
        double number = contents.least + (contents.most - contents.least) * g_rand_double(source);
        numbers[index] = (float)(contents.is_whole ? round(number) : number);
    }
    Storage storage = {.holder = devices[contents.is_elsewhere ? OTHER_GPU : GPU]};
    Twin view;
    for (int side = CPU; side <= GPU; side++) {
        Device *device = side == CPU ? devices[CPU] : storage.holder;
        ON(storage.whole) = device_take(device, 1, count);
        RUN(device, upload, ON(storage.whole), numbers);
        ON(view) = (Matrix){ON(storage.whole).data + first, rows, columns, stride};
    }
    g_array_append_val(storages, storage);
    return view;
}

static Twin any(int64_t rows, int64_t columns)
{
    return make(rows, columns, (Contents){.least = -2, .most = 2});
}

static Twin packed(int64_t rows, int64_t columns)
{
    return make(rows, columns, (Contents){-2, 2, .has_no_gaps = true});
}

static Twin positive(int64_t rows, int64_t columns)
{
    return make(rows, columns, (Contents){0.05F, 0.95F, .has_no_gaps = true});
}

static Twin tied(int64_t rows, int64_t columns)
{
    return make(rows, columns, (Contents){-3, 3, .is_whole = true, .has_no_gaps = true});
}

/* What is not added to must not be read. */
static Twin result(Twin twin, bool adds)
{
    if (!adds)
        BOTH(fill, ON(twin), NAN);
    return twin;
}

static void assert_close(double actual, double expected, double scale, const char *what)
{
    bool is_close = isfinite(expected) ? fabs(actual - expected) <= 2e-5 * (fabs(expected) + scale)
                                       : actual == expected || (isnan(actual) && isnan(expected));
    if (!is_close)
        fail_msg("%s: the GPU has %.9g, and the CPU %.9g", what, actual, expected);
}

/* Compares and frees all the twins. `terms` is the length of the longest sum, with which rounding grows. */
static void compare(int64_t terms)
{
    double scale = sqrt((double)terms) / 4 + (double)terms / 200;
    for (size_t index = 0; index < storages->len; index++) {
        Storage *storage = &g_array_index(storages, Storage, index);
        g_autofree float *actual = device_read(storage->holder, storage->whole.on[GPU]);
        g_autofree char *what = g_strdup_printf("operand %zu", index);
        for (int64_t place = 0; place < storage->whole.on[CPU].columns; place++)
            assert_close(actual[place], storage->whole.on[CPU].data[place], scale, what);
        device_give_back(devices[CPU], &storage->whole.on[CPU]);
        device_give_back(storage->holder, &storage->whole.on[GPU]);
    }
    g_array_set_size(storages, 0);
}

static int32_t *ids_between(int64_t count, int64_t least, int64_t most)
{
    int32_t *ids = g_new(int32_t, count + 1);
    for (int64_t index = 0; index < count; index++)
        ids[index] = (int32_t)between(least, most);
    return ids;
}

#define TEST(name) static void name(void **state G_GNUC_UNUSED)

/* The sizes at the end fill the outbox twice, and then are too large for it. */
TEST(transfers)
{
    const int64_t sizes[][2] = {{0, 3}, {1, 1}, {7, 33}, {70, 5}, {5, 257}, {3, 900001}, {1, 4200001}};
    for (size_t index = 0; index < G_N_ELEMENTS(sizes); index++) {
        Twin from = any(sizes[index][0], sizes[index][1]);
        Twin to = any(sizes[index][0], sizes[index][1]);
        for (int side = CPU; side <= GPU; side++) {
            g_autofree float *numbers = device_read(devices[side], ON(from));
            RUN(devices[side], upload, ON(to), numbers);
        }
        compare(0);
    }
}

TEST(fill_clamp_and_drop)
{
    for (int round = 0; round < ROUNDS; round++) {
        Twin twins[] = {any(round, odd_size()), any(few_rows(), odd_size()), any(few_rows(), odd_size())};
        uint64_t key = (uint64_t)g_rand_int(source) << 32 | (UINT32_MAX - round);
        BOTH(fill, ON(twins[0]), 0.5F);
        BOTH(fill, matrix_columns(ON(twins[1]), 0, 1), NAN);
        BOTH(clamp, ON(twins[1]), 1.25F);
        BOTH(drop, ON(twins[2]), 0.3F, key);
        compare(0);
    }
}

TEST(summarize)
{
    const float firsts[] = {0, 0, 0, 3e38F, INFINITY, NAN};
    for (int round = 0; round < ROUNDS; round++) {
        Twin twin = any(round ? few_rows() : 0, odd_size());
        Summary found[2];
        BOTH(fill, matrix_columns(ON(twin), 0, 1), firsts[round % G_N_ELEMENTS(firsts)]);
        for (int side = CPU; side <= GPU; side++)
            found[side] = RUN(devices[side], summarize, ON(twin));
        assert_close(found[GPU].sum, found[CPU].sum, found[CPU].absolute_sum / 10, "sum");
        assert_close(found[GPU].absolute_sum, found[CPU].absolute_sum, 0, "absolute sum");
        if (!isnan(found[CPU].sum))
            assert_close(found[GPU].absolute_max, found[CPU].absolute_max, 0, "largest");
        compare(0);
    }
}

static Twin operand_within(int64_t rows, int64_t columns, bool is_elsewhere)
{
    int64_t own_rows = coin() ? rows : coin() ? 1 : between(1, rows);
    return make(own_rows, between(0, 2) ? columns : 1, (Contents){-2, 2, .is_elsewhere = is_elsewhere});
}

/* One round in eight has sums that are long enough to be sliced. */
TEST(combine)
{
    for (int round = 0; round < 8 * ROUNDS; round++) {
        int64_t rows = round % 8 ? few_rows() : between(3000, 9000);
        int64_t columns = round % 8 ? odd_size() : between(1, 9);
        bool adds = coin();
        Twin target = result(operand_within(rows, columns, false), adds);
        Twin left = round % 31 ? operand_within(rows, columns, round % 5 == 0) : any(0, columns);
        Twin right = coin() ? operand_within(rows, columns, false) : NO_TWIN;
        BOTH(combine, TO(target, adds), -0.75F, ON(left), ON(right));
        compare(16 * rows * columns / matrix_count(target.on[CPU]));
    }
}

static void compare_products(int64_t rows, int64_t columns, int64_t depth, Transposition transposition,
                             bool adds)
{
    Twin target = result(any(rows, columns), adds);
    Twin left = transposition == TRANSPOSE_LEFT ? any(depth, rows) : any(rows, depth);
    Twin right = transposition == TRANSPOSE_RIGHT ? any(columns, depth) : any(depth, columns);
    BOTH(multiply, TO(target, adds), ON(left), ON(right), transposition);
    compare(depth);
}

TEST(multiply)
{
    for (int round = 0; round < ROUNDS; round++)
        compare_products(round == 1 ? 0 : few_rows(), odd_size(), round % 7 ? odd_size() : 0, round % 3,
                         coin());
}

/* CLBlast has other kernels for these, which take long to compile. */
TEST(long_multiply_in_slices_and_large)
{
    for (int round = 0; round < 6; round++) {
        compare_products(between(1, 32), between(1, 32), round < 3 ? 8192 : 9001, round % 3, round % 2);
        compare_products(between(900, 1000), between(900, 1000), between(900, 1000), round % 3, round % 2);
    }
}

TEST(move_rows)
{
    for (int round = 0; round < 2 * ROUNDS; round++) {
        int64_t count = round ? few_rows() : 0;
        int64_t columns = odd_size();
        Twin target = any(count + 1, columns);
        Twin rows = make(count + 1, columns, (Contents){-2, 2, .is_elsewhere = coin()});
        g_autofree int32_t *to = ids_between(count, -1, coin() ? count : 1);
        g_autofree int32_t *from = ids_between(count, -1, count);
        const float *weights = packed(1, count).on[CPU].data;
        RowMoves moves = {count, round & 1 ? to : NULL, round & 2 ? from : NULL, round & 4 ? weights : NULL};
        BOTH(move_rows, TO(target, round & 8), ON(rows), moves);
        compare(count);
    }
}

TEST(activations)
{
    for (int round = 0; round < 4 * (ACTIVATION_RECIPROCAL + 1); round++) {
        Activation activation = round / 4 == ACTIVATION_SEQUENCE_SOFTMAX ? ACTIVATION_SOFTMAX : round / 4;
        int64_t rows = few_rows();
        int64_t columns = odd_size();
        float reach = round % 2 && activation != ACTIVATION_EXP ? 100 : 2;
        Twin input =
            make(rows, columns, (Contents){.least = activation >= ACTIVATION_LOG ? 0.1F : -reach, reach});
        Twin output = coin() ? input : result(any(rows, columns), false);
        Twin gradient = any(rows, columns);
        Twin at = any(rows, columns);
        BOTH(fill, matrix_part(ON(input), 0, 1, round % 4 == 3), NAN);
        BOTH(activate, activation, ON(output), ON(input));
        BOTH(activate_backward, activation, ON(gradient), ON(at));
        compare(columns);
    }
}

TEST(largest_columns)
{
    for (int round = 0; round < ROUNDS; round++) {
        int64_t rows = round ? few_rows() : 0;
        Twin twin = (coin() ? tied : any)(rows, odd_size());
        g_autofree int32_t *found = g_new0(int32_t, 2 * rows + 1);
        BOTH(fill, matrix_rows(ON(twin), 0, round % 2), NAN);
        BOTH(largest_columns, found + side * rows, ON(twin));
        assert_memory_equal(found, found + rows, rows * sizeof *found);
        compare(0);
    }
}

TEST(sequences)
{
    for (int round = 0; round < ROUNDS; round++) {
        int64_t count = few_rows();
        int64_t columns = odd_size();
        g_autofree int32_t *starts = g_new0(int32_t, count + 1);
        for (int64_t index = 0; index < count; index++)
            starts[index + 1] = starts[index] + (int32_t)between(0, round % 6 * (round == 5 ? 30 : 1));
        Twin input = (coin() ? tied : any)(starts[count], columns);
        Twin output = result(any(count, columns), false);
        Twin gradients[] = {any(starts[count], columns), any(count, columns)};
        BOTH(sequence_max, ON(output), ON(input), (Sequences){count, starts});
        BOTH(sequence_max_backward, ON(gradients[0]), ON(input), ON(gradients[1]),
             (Sequences){count, starts});
        Twin scores[] = {packed(starts[count], 1), packed(starts[count], 1)};
        BOTH(sequence_softmax, ON(scores[0]), (Sequences){count, starts});
        BOTH(sequence_softmax_backward, ON(scores[1]), ON(scores[0]), (Sequences){count, starts});
        compare(1);
    }
}

/* Rounded up, a window may hang over the padding or miss the image. */
static Axis any_axis(bool rounds_up)
{
    Axis axis = {.input = between(1, 13), .stride = between(1, 3), .padding = between(0, 3)};
    axis.window = between(1, MIN(5, axis.input + 2 * axis.padding));
    axis.output =
        (axis.input + 2 * axis.padding - axis.window + (rounds_up ? axis.stride - 1 : 0)) / axis.stride + 1;
    return axis;
}

static void compare_convolutions(Geometry geometry, int64_t count, bool has_images, bool has_filters)
{
    int64_t inputs = geometry.channels * geometry.y.input * geometry.x.input;
    int64_t area = geometry.y.output * geometry.x.output;
    int64_t taps = geometry.channels / geometry.groups * geometry.y.window * geometry.x.window;
    bool adds = coin();
    Twin images = any(count, inputs);
    Twin filters = packed(geometry.filters, taps);
    Twin output = result(any(count, geometry.filters * area), adds);
    Twin gradient = any(count, geometry.filters * area);
    Twin image_gradient = has_images ? result(any(count, inputs), adds) : NO_TWIN;
    Twin filter_gradient = has_filters ? packed(geometry.filters, taps) : NO_TWIN;
    BOTH(convolve, &geometry, TO(output, adds), ON(images), ON(filters));
    BOTH(convolve_backward, &geometry,
         &(ConvolutionGradients){ON(images), ON(filters), ON(gradient), TO(image_gradient, adds),
                                 ON(filter_gradient)});
    compare(MAX(count * area, taps * geometry.filters));
}

TEST(convolution)
{
    for (int round = 0; round < ROUNDS; round++) {
        int64_t groups = between(1, 3);
        Geometry geometry = {groups * between(1, 3), groups * between(1, 4), groups, any_axis(false),
                             any_axis(false)};
        compare_convolutions(geometry, round % 6, round % 4 != 1, round % 4 != 2);
    }
}

TEST(long_convolution_of_more_patches_than_one_product_takes)
{
    Axis axis = {.input = 60, .output = 60, .window = 11, .stride = 1, .padding = 5};
    compare_convolutions((Geometry){3, 2, 1, axis, axis}, 15, true, true);
}

TEST(pooling)
{
    for (int round = 0; round < 2 * ROUNDS; round++) {
        Geometry geometry = {between(1, 11), .y = any_axis(coin()), .x = any_axis(coin())};
        int64_t inputs = geometry.channels * geometry.y.input * geometry.x.input;
        int64_t outputs = geometry.channels * geometry.y.output * geometry.x.output;
        Pooling pooling = round % 2 ? POOLING_MAX : POOLING_AVERAGE;
        bool adds = coin();
        Twin images = (coin() ? tied : packed)(round % 5, inputs);
        Twin output = result(packed(round % 5, outputs), false);
        Twin gradients[] = {result(packed(round % 5, inputs), adds), packed(round % 5, outputs)};
        BOTH(pool, &geometry, pooling, ON(output), ON(images));
        BOTH(pool_backward, &geometry, pooling, TO(gradients[0], adds), ON(images), ON(gradients[1]));
        compare(25);
    }
}

/* The inputs are far from 0, where a variance from the sum of squares would be lost. */
TEST(batch_norm)
{
    for (int round = 0; round < ROUNDS; round++) {
        int64_t rows = round == 1 ? 0 : between(8, 70);
        int64_t channels = between(1, 9);
        int64_t columns = channels * odd_size();
        bool adds = coin();
        Twin input = make(rows, columns, (Contents){8, 12, .has_no_gaps = true});
        Twin output = result(packed(rows, columns), false);
        Twin gradient = packed(rows, columns);
        Twin input_gradient = round % 5 ? result(packed(rows, columns), adds) : NO_TWIN;
        Twin own[6];
        for (size_t index = 0; index < G_N_ELEMENTS(own); index++)
            own[index] = index > 2 && !between(0, 2) ? NO_TWIN : positive(1, channels);
        BatchNorm norms[2];
        for (int side = CPU; side <= GPU; side++)
            norms[side] = (BatchNorm){ON(own[0]), ON(own[3]), ON(own[1]), ON(own[2]),
                                      round % 3,  ON(own[4]), ON(own[5])};
        BOTH(batch_norm, &norms[side], ON(output), ON(input));
        BOTH(batch_norm_backward, &norms[side], TO(input_gradient, adds), ON(input), ON(gradient));
        compare(16 * rows * columns / channels);
    }
}

TEST(response_norm)
{
    for (int round = 0; round < ROUNDS; round++) {
        ResponseNorm norm = {between(1, 9), between(1, 6), 0.3F, 0.75F};
        int64_t columns = norm.channels * odd_size();
        Twin input = any(round % 4, columns);
        Twin output = result(any(round % 4, columns), false);
        Twin gradients[] = {any(round % 4, columns), any(round % 4, columns)};
        BOTH(response_norm, &norm, ON(output), ON(input));
        BOTH(response_norm_backward, &norm, ON(gradients[0]), ON(input), ON(gradients[1]));
        compare(norm.window);
    }
}

TEST(losses)
{
    for (int round = 0; round < ROUNDS; round++) {
        Loss loss = round % (LOSS_LOGISTIC + 1);
        int64_t rows = round == 5 ? 0 : few_rows();
        int64_t columns = odd_size();
        Twin chances = positive(rows, columns);
        Twin input = loss == LOSS_BINARY_CROSS_ENTROPY ? chances : any(rows, columns);
        Twin labels = make(rows, columns, (Contents){0, 1, .is_whole = coin()});
        Twin costs[] = {result(any(rows, 1), false), result(any(rows, 1), false)};
        Twin gradients[] = {any(rows, columns), any(rows, 1)};
        g_autofree int32_t *ids = ids_between(rows, 0, columns - 1);
        BOTH(loss, loss, ON(costs[0]), ON(input), ON(labels));
        BOTH(loss_backward, loss, ON(gradients[0]), ON(input), ON(labels), ON(gradients[1]));
        BOTH(cross_entropy, ON(costs[1]), ON(chances), ids);
        BOTH(cross_entropy_backward, ON(gradients[0]), ON(chances), ids, ON(gradients[1]));
        compare(columns);
    }
}

static Update any_update(Method method, bool is_sparse)
{
    bool may_rest = is_sparse && method < METHOD_ADADELTA;
    return (Update){
        .method = method,
        .rate = 0.1F,
        .correction = 1.5F,
        .momentum = 0.9F,
        .rho = 0.95F,
        .epsilon = 1e-3F,
        .clipping = coin() ? 1 : 0,
        .decay = coin() ? 0.2F : 0,
        .l1 = coin() ? 0.5F : 0,
        .l2 = coin() ? 0.3F : 0,
        .is_first = coin(),
        .only_penalizes = may_rest && coin(),
    };
}

TEST(updates)
{
    const UpdatedRows chosen = {3, (const int32_t[]){4, 0, 2}, (const float[]){1, 7, 2}};
    for (int round = 0; round < 16 * (METHOD_ADAMAX + 1); round++) {
        int64_t rows = round % 2 ? 5 : 1;
        int64_t columns = odd_size();
        Update update = any_update(round / 16, rows > 1);
        bool has_extra = update.method == METHOD_RMSPROP || update.method == METHOD_ADADELTA;
        Twin value = packed(rows, columns);
        Twin gradient = update.only_penalizes ? NO_TWIN : (coin() ? tied : packed)(rows, columns);
        Twin velocity = update.method >= METHOD_ADAM || coin() ? packed(rows, columns) : NO_TWIN;
        Contents sizes = {update.method == METHOD_ADAMAX ? 0 : 1, 2, coin(), .has_no_gaps = true};
        Twin squares = update.method != METHOD_MOMENTUM ? make(rows, columns, sizes) : NO_TWIN;
        Twin extra = has_extra ? positive(rows, columns) : NO_TWIN;
        for (int side = CPU; side <= GPU; side++) {
            UpdateOperands operands = {ON(value), ON(gradient), {ON(velocity), ON(squares), ON(extra)}};
            if (rows > 1)
                RUN(devices[side], update_rows, &update, &operands, chosen);
            else
                RUN(devices[side], update, &update, &operands);
        }
        compare(1);
    }
}

static int reseed(void **state G_GNUC_UNUSED)
{
    g_rand_set_seed(source, 11);
    g_array_set_size(storages, 0);
    return 0;
}

#define SEEDED(name) cmocka_unit_test_setup(name, reseed)

/* An argument is a pattern of the tests to run. Without one, it leaves out the long ones. */
int main(int argc, char **argv)
{
    g_autoptr(GError) error = NULL;
    if (!cpu_device.prepare(&error) || !opencl_device.prepare(&error) || !opencl_device.open(0, 1, &error)) {
        fprintf(stderr, "%s\n", error->message);
        return 1;
    }
    devices[CPU] = device_new(&cpu_device, 0);
    devices[GPU] = device_new(&opencl_device, 0);
    devices[OTHER_GPU] = device_new(&opencl_device, opencl_device.open(1, 1, NULL) ? 1 : 0);
    printf("On %s and %s\n", opencl_device.describe(0).name,
           opencl_device.describe(devices[OTHER_GPU]->unit).name);
    source = g_rand_new();
    storages = g_array_new(FALSE, FALSE, sizeof(Storage));
    const struct CMUnitTest tests[] = {
        SEEDED(transfers),       SEEDED(fill_clamp_and_drop),
        SEEDED(summarize),       SEEDED(combine),
        SEEDED(multiply),        SEEDED(long_multiply_in_slices_and_large),
        SEEDED(move_rows),       SEEDED(activations),
        SEEDED(largest_columns), SEEDED(sequences),
        SEEDED(convolution),     SEEDED(long_convolution_of_more_patches_than_one_product_takes),
        SEEDED(pooling),         SEEDED(batch_norm),
        SEEDED(response_norm),   SEEDED(losses),
        SEEDED(updates),
    };
    if (argc > 1)
        cmocka_set_test_filter(argv[1]);
    else
        cmocka_set_skip_filter("long*");
    int failures = cmocka_run_group_tests(tests, NULL, NULL);
    for (size_t index = 0; index < G_N_ELEMENTS(devices); index++)
        device_free(devices[index]);
    return failures;
}
