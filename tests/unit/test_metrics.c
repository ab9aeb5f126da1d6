/* From bytes to curves: examples of what programs print, and seeded properties. */
#include <math.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include <cmocka.h>

#include "metrics/job_curves.h"
#include "metrics/numbers.h"
#include "metrics/stream_parser.h"

#define TEST(name) static void name(void **state G_GNUC_UNUSED)
#define NEXT_ATTEMPT "\f"

/* As TensorBoard's writer frames a loss of 0.1 at step 3. */
#define EVENT_FRAME                                                                        \
    "\x1a\x00\x00\x00\x00\x00\x00\x00\x12\x9b\xd8\x2d\x09\x00\x00\x00\x00\x00\x00\xf0\x3f" \
    "\x10\x03\x2a\x0d\x0a\x0b\x0a\x04\x6c\x6f\x73\x73\x15\xcd\xcc\xcc\x3d\x6c\x11\xff\xb0"

enum {
    SEED = 20260101,
};

typedef struct Example {
    const char *text;
    const char *curves;
} Example;

static const Example log_examples[] = {
    {"step=10 loss=0.5 acc: 0.9\nstep=20 loss = 2.5e-1, acc:.95", "acc 10:0.9 20:0.95; loss 10:0.5 20:0.25"},
    {"loss=3\nloss=-2\r\nloss=nan\nloss=-inf\n", "loss 1:3 2:-2 3:NaN 4:-Infinity"},
    {"\xef\xbb\xbf"
     "epoch 3/10\t\033[1;32mloss\033[0m: \033[31m0.5\033[0m\r\n",
     "loss 3:0.5"},
    {"iter 10: loss 3.25, time 100.5ms, lr 1e-3", "loss 10:3.25; lr 10:0.001"},
    {"step 0: train loss 4.5, val loss 4.75", "train_loss 0:4.5; val_loss 0:4.75"},
    {"val loss: 0.5, best val loss: 0.25", "best_val_loss 1:0.25; val_loss 1:0.5"},
    {"Train avg loss: 1\nTest avg loss: 2", "Test_avg_loss 1:2; Train_avg_loss 1:1"},
    {"val Loss: 0.5 Acc: 91.5%", "val_Acc 1:91.5; val_Loss 1:0.5"},
    {"step=1,000 tokens=1,234,567 took=12ms train/x=1.", "tokens 1000:1234567; took 1000:12; train/x 1000:1"},
    {"loss=tensor(0.5, device='cuda:0', grad_fn=<Mean>) x=np.float32(2.5)", "loss 1:0.5; x 1:2.5"},
    {"损失：0.5，精度=0.75", "损失 1:0.5; 精度 1:0.75"},
    {"2026-12-26 11:53:02,123 INFO train.py:12] global_step=7 step=1 loss=1.5", "loss 7:1.5"},
    {"Epoch [1/2], Step [50/100], Loss: 3\nEpoch [2/2], Step [50/100], Loss: 2", "Loss 50:3 150:2"},
    {"epoch 0 step 0 loss=4\nepoch 0 step 1 loss=3\nepoch 1 step 0 loss=2\nepoch 1 loss=1",
     "loss 0:4 1:3 2:2 2:1"},
    {"epoch 1 step 5/10 loss=2\nepoch 2 step 10/10 loss=1", "loss 5:2 10:1"},
    {"Train Epoch: 1 [640/60000 (1%)]\tLoss: 1.5", "Loss 640:1.5"},
    {"\rtrain:  10%|█    | 1/10 [00:01<00:09,  1.00it/s, loss=2]"
     "\rtrain:  10%|█    | 1/10 [00:01<00:09,  1.00it/s, loss=2]"
     "\rtrain: 100%|█████| 10/10 [00:10<00:00,  1.00it/s, loss=1]\n"
     "\rtrain:  10%|█    | 1/10 [00:01<00:09,  1.00it/s, loss=0.5]",
     "loss 1:2 10:1 11:0.5"},
    {"\rTraining: 37it [00:01, 30.00it/s, loss=0.5]", "loss 37:0.5"},
    {"Epoch 0:  50%|██  | 5/10 [00:01<00:01, 4.9it/s, v_num=3, train_loss=0.5]", "train_loss 5:0.5"},
    {"\rEpoch 0: 100%|████| 5/5 [00:01<00:00, 4.9it/s, v_num=0, loss=3]"
     "\rEpoch 0:   0%|    | 0/5 [00:00<?, ?it/s, v_num=0, loss=3]"
     "\rEpoch 1:   0%|    | 0/5 [00:00<?, ?it/s, v_num=0, loss=3]"
     "\rEpoch 1: 100%|████| 5/5 [00:01<00:00, 4.9it/s, v_num=0, loss=2]",
     "loss 5:3 10:2"},
    {"epoch 0 step 0/5 loss=3\nepoch 1 step 0/5 loss=2\nepoch 2 step 0/5 loss=1", "loss 0:3 5:2 10:1"},
    {"Epoch 1/2\n4/4 [====] - 1s 2ms/step - loss: 0.5\nEpoch 2/2\n4/4 [====] - ETA: 0s - loss: 0.25",
     "loss 4:0.5 8:0.25"},
    {"{'loss': 0.5, 'learning_rate': 5e-05, 'epoch': 0.25}\n{'loss': '0.25', 'epoch': '0.5'}",
     "learning_rate 0.25:5e-05; loss 0.25:0.5 0.5:0.25"},
    {"INFO {\"step\": 2, \"pid\": 7, \"time\": 1766750000.5, \"val\": {\"f1\": 0.5}}", "val/f1 2:0.5"},
    {"loss=1\nloss=2" NEXT_ATTEMPT "loss=3", "loss 1:1 2:2 3:3"},
    {"step 8/20 loss=1\nstep 9/20 loss=2" NEXT_ATTEMPT "step 6/20 loss=3", "loss 8:1 9:2 6:3"},
    {"epoch 1 step 4/4 loss=1\nepoch 2 step 3/4 loss=2" NEXT_ATTEMPT "epoch 2 step 1/4 loss=3",
     "loss 4:1 7:2 5:3"},

    {"started: 12:30:45 date=2026-12-26 elapsed: 0:00:05 time=1766750000.1 torch: 2.9.1", ""},
    {"master=10.0.0.1:29500 localhost:8080 cuda:0 at=0x7f3a pid=123 local_rank: 0 port: 80 sha=12ab", ""},
    {"/data/run=3/x.pt train.py:12 model.py: 40 http://example.org/a?page=2&n=3 --lr=0.1 OMP_NUM_THREADS=4",
     ""},
    {"(0): Linear(in_features=784, out_features=10)\nNamespace(lr=0.1)\nstatus: info", ""},
    {"Traceback (most recent call last):\n  File \"a.py\", line 3, in f\n    loss = 0.5\nValueError: size=3",
     ""},
    {"[rank1]: Traceback (most recent call last):\n[rank1]:     x = 5\n[rank1]: KeyError: 3\nloss=1",
     "loss 1:1"},
    {"a.py:3: UserWarning: workers=8 is a lot\n  n = 8\nstoker: limit=3", ""},
};

static const Example json_examples[] = {
    {"{\"step\": 5, \"loss\": NaN, \"a\": Infinity, \"b\": -Infinity}",
     "a 5:Infinity; b 5:-Infinity; loss 5:NaN"},
    {"\xef\xbb\xbf { \"a\" : { \"b\" : {\"c\":1} , \"e\": {}, \"d\":2 } , \"pid\": 3 }\r\n",
     "a/b/c 1:1; a/d 1:2; pid 1:3"},
    {"{\"s\": \"x}, \\\"y\", \"l\": [1, {\"z\": 2}], \"t\": true, \"n\": null, \"v\": 1}", "v 1:1"},
    {"{\"\\u635f\\ud83d\\ude00 \\\"\": 1}", "损😀 \" 1:1"},
    {"{\"a\": 1, \"b\": \nnot json\n[1]\n{\"a\": 2}", "a 1:2"},
};

static Curves *curves_of(Source source)
{
    return curves_new(&(Origin){.source = source}, 1);
}

static char *describe(const Curves *curves)
{
    GString *text = g_string_new(NULL);
    g_autoptr(GPtrArray) all = curves_select(curves, &(Selection){.every_origin = true});
    for (guint index = 0; index < all->len; index++) {
        const Series *series = all->pdata[index];
        g_string_append_printf(text, "%s%s", index ? "; " : "", series->name);
        g_autoptr(GArray) points = curve_thin(series->curve, CURVE_POINT_LIMIT);
        for (guint place = 0; place < points->len; place++) {
            number_append(g_string_append_c(text, ' '), g_array_index(points, Point, place).step);
            number_append(g_string_append_c(text, ':'), g_array_index(points, Point, place).value);
        }
    }
    return g_string_free(text, FALSE);
}

static void check_examples(Source source, const Example *examples, size_t count)
{
    for (const Example *example = examples; example < examples + count; example++) {
        g_autoptr(Curves) curves = curves_of(source);
        g_auto(GStrv) attempts = g_strsplit(example->text, NEXT_ATTEMPT, -1);
        for (char **attempt = attempts; *attempt; attempt++) {
            curves_feed(curves, 0, bytes_of_text(*attempt));
            curves_end_attempt(curves);
        }
        g_autofree char *found = describe(curves);
        assert_string_equal(found, example->curves);
    }
}

TEST(logs_give_their_metrics_and_nothing_else)
{
    check_examples(SOURCE_STDOUT, log_examples, G_N_ELEMENTS(log_examples));
}

TEST(json_lines_are_read_as_python_writes_them)
{
    check_examples(SOURCE_METRICS, json_examples, G_N_ELEMENTS(json_examples));
}

TEST(events_are_found_after_damage_and_named_by_their_split)
{
    Buffer frames = {0};
    buffer_append(&frames, "damage", strlen("damage"));
    const char *paths[] = {"/runs/train/events", "/runs/loss_val/events", "/runs/interval/events"};
    for (size_t index = 0; index < G_N_ELEMENTS(paths); index++) {
        buffer_append(&frames, EVENT_FRAME, sizeof EVENT_FRAME - 1);
        event_split_mark(&frames, frames.size - (sizeof EVENT_FRAME - 1), paths[index]);
    }
    g_autoptr(Curves) curves = curves_of(SOURCE_TENSORBOARD);
    curves_feed(curves, 0, buffer_bytes(&frames));
    buffer_clear(&frames);
    g_autofree char *found = describe(curves);
    assert_string_equal(found, "loss 3:0.1 3:0.1; val/loss 3:0.1");
}

static size_t pick(GRand *random, size_t count)
{
    return (size_t)g_rand_int_range(random, 0, (gint32)count);
}

/* Examples of every format, some cut and some with bytes changed. */
static GString *make_stream(GRand *random)
{
    GString *stream = g_string_new(NULL);
    for (int part = 0; part < 40; part++) {
        size_t start = stream->len;
        size_t kind = pick(random, 4);
        if (kind == 0)
            g_string_append_len(stream, EVENT_FRAME, sizeof EVENT_FRAME - 1);
        else if (kind == 1)
            g_string_append(stream, json_examples[pick(random, G_N_ELEMENTS(json_examples))].text);
        else
            g_string_append(stream, log_examples[pick(random, G_N_ELEMENTS(log_examples))].text);
        for (size_t changes = pick(random, 4); changes > 0; changes--)
            stream->str[start + pick(random, stream->len - start)] =
                g_rand_boolean(random) ? (char)pick(random, 256) : stream->str[pick(random, stream->len)];
        if (pick(random, 4) == 0)
            g_string_truncate(stream, start + pick(random, stream->len - start));
        g_string_append(stream, g_rand_boolean(random) ? "\n" : "");
    }
    return stream;
}

static char *read_in_pieces(Source source, const GString *stream, GRand *random, size_t longest)
{
    g_autoptr(Curves) curves = curves_of(source);
    for (size_t start = 0, size = 0; start < stream->len; start += size) {
        size = random ? 1 + pick(random, longest) : longest;
        size = MIN(size, stream->len - start);
        g_autofree uint8_t *piece = g_memdup2(stream->str + start, size);
        curves_feed(curves, 0, (Bytes){piece, size});
    }
    curves_end_attempt(curves);
    return describe(curves);
}

TEST(any_split_of_any_bytes_gives_the_same_curves)
{
    static const Source sources[] = {SOURCE_STDOUT, SOURCE_METRICS, SOURCE_TENSORBOARD, SOURCE_USAGE};
    g_autoptr(GRand) random = g_rand_new_with_seed(SEED);
    for (int round = 0; round < 300; round++) {
        g_autoptr(GString) stream = make_stream(random);
        for (size_t index = 0; index < G_N_ELEMENTS(sources); index++) {
            g_autofree char *whole = read_in_pieces(sources[index], stream, NULL, stream->len);
            g_autofree char *split = read_in_pieces(sources[index], stream, random, 1 + pick(random, 100));
            assert_string_equal(whole, split);
        }
    }
}

TEST(a_line_beyond_the_limit_is_passed_over)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(SEED);
    g_autoptr(GString) stream = g_string_new(NULL);
    g_string_printf(stream, "%*s\n%*s\nloss=3", METRIC_LINE_LIMIT, "loss=1", METRIC_LINE_LIMIT + 1, "loss=2");
    g_autofree char *whole = read_in_pieces(SOURCE_STDOUT, stream, NULL, stream->len);
    g_autofree char *split = read_in_pieces(SOURCE_STDOUT, stream, random, 5000);
    assert_string_equal(whole, "loss 1:1 2:3");
    assert_string_equal(split, whole);
}

TEST(numbers_read_back_exactly)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(SEED);
    for (int round = 0; round < 20000; round++) {
        g_autofree char *text =
            g_strdup_printf("%.*fe%d", (int)pick(random, 18), g_rand_double_range(random, -99, 99),
                            g_rand_int_range(random, -30, 30));
        double value = 0;
        assert_string_equal(number_scan(text, &value), "");
        assert_true(value == g_ascii_strtod(text, NULL));
        assert_true((float)number_from_float((float)value) == (float)value);
        g_autoptr(GString) written = g_string_new(NULL);
        number_append(written, value);
        assert_true(value == g_ascii_strtod(written->str, NULL));
    }
}

static bool has_step(const GArray *points, int step)
{
    for (guint index = 0; index < points->len; index++) {
        if (g_array_index(points, Point, index).step == step)
            return true;
    }
    return false;
}

TEST(thinning_keeps_the_ends_the_spikes_and_a_nan)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(SEED);
    for (int round = 0; round < 60; round++) {
        int count = g_rand_int_range(random, 3, round % 2 ? 2000 : 100000);
        int high = (int)pick(random, (size_t)count);
        int low = (high + 1) % count;
        int diverged = (high + 2 + (int)pick(random, (size_t)count - 2)) % count;
        g_autoptr(Curve) curve = curve_new();
        size_t size = 0;
        for (int step = 0; step < count; step++) {
            double value = step == high       ? 9
                           : step == low      ? -9
                           : step == diverged ? NAN
                                              : g_rand_double(random);
            size += curve_add(curve, (Point){step, value}, round % 3 != 0);
        }
        size_t limit = CURVE_BUCKET_POINTS + pick(random, 3000);
        g_autoptr(GArray) points = curve_thin(curve, limit);
        assert_true(points->len <= limit && size < 128 * 1024);
        assert_true(curve_count(curve) == count && curve_min(curve) == -9 && curve_max(curve) == 9);
        assert_true(has_step(points, 0) && has_step(points, count - 1));
        assert_true(has_step(points, high) && has_step(points, low) && has_step(points, diverged));
        for (guint index = 1; index < points->len; index++)
            assert_true(g_array_index(points, Point, index - 1).step <
                        g_array_index(points, Point, index).step);
    }
}

TEST(a_short_curve_knows_its_value_at_every_step)
{
    g_autoptr(Curve) curve = curve_new();
    for (int index = 1; index <= CURVE_BUCKET_LIMIT; index++)
        (void)curve_add(curve, (Point){10.0 * index, index}, true);
    double value = 0;
    for (int index = 1; index <= CURVE_BUCKET_LIMIT; index++)
        assert_true(curve_at_step(curve, 10.0 * index - index % 10, &value) && value == index);
    assert_false(curve_at_step(curve, curve_last_step(curve) + 1, &value));
}

TEST(the_default_view_prefers_what_was_recorded_and_then_the_first_rank)
{
    const Origin origins[] = {
        {0, 0, SOURCE_STDOUT}, {0, 0, SOURCE_STDERR}, {1, 0, SOURCE_STDOUT}, {1, 0, SOURCE_METRICS}};
    const char *texts[] = {"a=1 lr=1 Loss=1\n", "lr=2\nlr=2\n", "a=3 b=3 Loss=3\n", "{\"a\": 4}\n"};
    g_autoptr(Curves) curves = curves_new(origins, G_N_ELEMENTS(origins));
    for (size_t index = 0; index < G_N_ELEMENTS(texts); index++)
        curves_feed(curves, index, bytes_of_text(texts[index]));
    assert_true(curve_last(curves_find(curves, "a")) == 4);
    assert_true(curve_last(curves_find(curves, "b")) == 3);
    assert_true(curve_last(curves_find(curves, "lr")) == 2);
    assert_true(curve_last(curves_find(curves, "loss")) == 1);
    assert_null(curves_find(curves, "c"));
}

TEST(many_names_do_not_crowd_out_the_loss)
{
    g_autoptr(Curves) curves = curves_of(SOURCE_STDOUT);
    for (int index = 0; index < 2 * STREAM_CURVE_LIMIT; index++) {
        g_autofree char *line = g_strdup_printf("setting%d=1\n", index);
        curves_feed(curves, 0, bytes_of_text(line));
    }
    curves_feed(curves, 0, bytes_of_text("loss=1\n"));
    g_autoptr(GPtrArray) all = curves_select(curves, &(Selection){0});
    assert_int_equal(all->len, STREAM_CURVE_LIMIT + 1);
    assert_true(curves_are_crowded(curves) && curves_find(curves, "loss"));
}

TEST(cpu_use_is_the_rate_between_two_samples_of_an_attempt)
{
    g_autoptr(Curves) curves = curves_of(SOURCE_USAGE);
    curves_feed(curves, 0, bytes_of_text("1000000 0 5\n3000000 3000000 7 80 9 1\n"));
    curves_end_attempt(curves);
    curves_feed(curves, 0, bytes_of_text("9000000 100 6\n9000000 100 0\n"));
    const Curve *cpu = curves_usage(curves, 0, USAGE_CPU)->curve;
    assert_true(curve_count(cpu) == 1 && curve_last(cpu) == 1.5 && curve_last_step(cpu) == 2);
    assert_true(curve_last_step(curves_usage(curves, 0, USAGE_MEMORY)->curve) == 8);
    assert_true(curve_last(curves_usage(curves, 0, USAGE_MEMORY)->curve) == 6);
    assert_true(curve_last(curves_usage(curves, 0, USAGE_GPU)->curve) == 80);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(logs_give_their_metrics_and_nothing_else),
        cmocka_unit_test(json_lines_are_read_as_python_writes_them),
        cmocka_unit_test(events_are_found_after_damage_and_named_by_their_split),
        cmocka_unit_test(any_split_of_any_bytes_gives_the_same_curves),
        cmocka_unit_test(a_line_beyond_the_limit_is_passed_over),
        cmocka_unit_test(numbers_read_back_exactly),
        cmocka_unit_test(thinning_keeps_the_ends_the_spikes_and_a_nan),
        cmocka_unit_test(a_short_curve_knows_its_value_at_every_step),
        cmocka_unit_test(the_default_view_prefers_what_was_recorded_and_then_the_first_rank),
        cmocka_unit_test(many_names_do_not_crowd_out_the_loss),
        cmocka_unit_test(cpu_use_is_the_rate_between_two_samples_of_an_attempt),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
