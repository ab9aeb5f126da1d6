"""Providers and their options. The model's output is its input, so a prediction shows what it was fed."""

import pytest

from harness import wait_until
from training import figures

ECHO = """
settings(batch_size=4, learning_rate=0)
outputs(sum_cost(data_layer('x', 1)))
"""


def order_of(trainer, *flags):
    return trainer.predict(trainer.put({}), *flags)[0].ravel().astype(int).tolist()


def counter(options, count=40):
    return f"""
        @provider(input_types=[dense_vector(1)], {options})
        def process(settings, entry):
            print('reading', entry)
            for number in range({count}):
                yield [number]
        """


def batch_costs(log):
    return [line["CurrentCost"] for line in figures(log, "Batch")]


def test_test_data_keeps_its_order_and_its_last_short_batch(trainer):
    trainer.config(ECHO)
    trainer.provider(counter("", 9))
    assert order_of(trainer, "--trainer_count=2") == list(range(9))


def test_training_data_is_shuffled_anew_by_pass_and_by_seed(trainer):
    trainer.config(ECHO)
    trainer.provider(counter(""))
    log = trainer.train("--num_passes=2", "--log_period=1")
    costs = batch_costs(log)
    assert [line["AvgCost"] for line in figures(log, "Pass")] == [19.5, 19.5]
    assert sorted(costs[:10]) != costs[:10] != costs[10:]
    assert batch_costs(trainer.train("--log_period=1")) == costs[:10]
    assert batch_costs(trainer.train("--log_period=1", "--seed=2")) != costs[:10]


def test_a_pool_limits_how_far_a_sample_moves_forward(trainer):
    trainer.config(ECHO)
    trainer.provider(counter("should_shuffle=True, pool_size=10", 300))
    order = order_of(trainer)
    assert sorted(order) == list(range(300))
    assert max(number - place for place, number in enumerate(order)) == 9


def test_entries_are_interleaved_and_an_endless_one_can_be_trained_on(trainer):
    trainer.config(ECHO, "define_py_data_sources2(range(200), None, 'provider', 'process')\n")
    trainer.provider("""
        @provider(input_types=[dense_vector(1)], min_pool_size=4)
        def process(settings, entry):
            while True:
                yield [entry]
        """)
    process = trainer.stoker.spawn(*trainer.words("--log_period=1"))
    costs = batch_costs("".join(process.stderr.readline() for _ in range(20)))
    process.terminate()
    assert "Saving parameters" in process.communicate()[1]
    assert len(set(costs)) > 10


@pytest.mark.parametrize(("cache", "readings"), [("NO_CACHE", 3), ("CACHE_PASS_IN_MEM", 1)])
def test_a_cache_runs_the_generator_once(trainer, cache, readings):
    trainer.config(ECHO)
    trainer.provider(counter(f"cache=CacheType.{cache}, min_pool_size=8"))
    result = trainer.stoker.run(*trainer.words("--num_passes=3"))
    assert result.stdout.count("reading train") == result.stdout.count("reading test") == readings
    assert [(line["samples"], line["AvgCost"]) for line in figures(result.stderr, "Pass")] == [(40, 19.5)] * 3


@pytest.mark.parametrize(("overshoots", "samples"), [(True, [4, 5, 6]), (False, [3, 4, 5, 6])])
def test_samples_may_have_weights_in_a_batch(trainer, overshoots, samples):
    trainer.config(ECHO)
    options = f"should_shuffle=False, calc_batch_size=lambda sample: sample[0], can_over_batch_size={overshoots}"
    trainer.provider(counter(options, 6))
    assert [line["samples"] for line in figures(trainer.train("--log_period=1"), "Batch")] == samples


def test_the_provider_runs_ahead_of_the_training(trainer):
    """The test's provider holds the trainer up, and by then the next pass is being read."""
    trainer.config(ECHO)
    trainer.provider("""
        import os, time
        @provider(input_types=[dense_vector(1)])
        def process(settings, entry):
            settings.passes = getattr(settings, 'passes', 0) + 1
            open('%s-%d' % (entry, settings.passes), 'w').close()
            while entry == 'test' and not os.path.exists('go'):
                time.sleep(0.01)
            yield from [[1]] * 40
        """)
    process = trainer.stoker.spawn(*trainer.words("--num_passes=2"))
    wait_until(
        lambda: (trainer.work / "test-1").exists() and (trainer.work / "train-2").exists(), "both to be read"
    )
    trainer.write("go")
    assert len(figures(process.communicate()[1], "Test")) == 2
    assert not (trainer.work / "train-3").exists()


def test_the_hook_gets_the_list_the_order_and_its_own_arguments(trainer):
    trainer.write("lists/train.list", "\ufeffdata/één \r\n\r\n  b\r\n")
    trainer.write("test.list", " \n")
    trainer.config(
        """
        settings(batch_size=4)
        label = data_layer('label', 1)
        outputs(regression_cost(data_layer('x', 1), label))
        """,
        "define_py_data_sources2('lists/train.list', 'test.list', 'provider', 'process', ({'n': 1}, {'n': 3}))\n",
    )
    trainer.provider("""
        def hook(settings, n, file_list, is_train, input_order):
            settings.logger.info('%r', (file_list, is_train, input_order))
            settings.n = n
            settings.input_types = {'label': dense_vector(1), 'unused': integer_value(1), 'x': dense_vector(1)}
        @provider(init_hook=hook, input_types=[], use_seq=True)
        def process(settings, entry):
            yield {'label': [1], 'x': [1 + settings.n]}
        """)
    log = trainer.train()
    assert "(['data/één', 'b'], True, ['x', 'label'])" in log
    assert "([' '], False, ['x', 'label'])" in log
    assert (figures(log, "Pass")[0]["AvgCost"], figures(log, "Test")[0]["cost"]) == (1, 9)


def test_numpy_arrays_of_any_kind_and_iterators_are_read(trainer):
    trainer.config("settings(batch_size=4)\noutputs(data_layer('x', 4), data_layer('id', 9))")
    trainer.provider("""
        import numpy
        @provider(input_types=[dense_vector(4), integer_value(9)])
        def process(settings, entry):
            yield numpy.arange(4, dtype='f').reshape(2, 2), numpy.int64(7)
            yield numpy.arange(4.0), numpy.uint8(7)
            yield numpy.arange(8, dtype='f')[::2] / 2, 7.0
            yield [numpy.arange(4, dtype='>f'), [7]]
            yield map(int, '0123'), 7
        """)
    values, ids = trainer.predict(trainer.put({}))
    assert (values.tolist(), ids.tolist()) == ([[0, 1, 2, 3]] * 5, [[7]] * 5)


def test_bad_samples_may_be_skipped(trainer):
    trainer.config(ECHO)
    trainer.samples("[dense_vector(1)]", [[1], [1, 2], "a", [3]], "check=True, check_fail_continue=True")
    log = trainer.train()
    assert "provider.py:6: skipped sample 2 of 'train': input 'x': it has 2 values, and its size is 1" in log
    assert figures(log, "Pass")[0]["AvgCost"] == 2


def test_a_provider_may_use_the_active_virtual_environment(trainer):
    version = trainer.python("-c", "import sys; print('python%d.%d' % sys.version_info[:2])").strip()
    trainer.write(f"venv/lib/{version}/site-packages/library.py", "SAMPLE = [5]")
    trainer.write(f"venv/lib/{version}/site-packages/paddle/__init__.py", "raise ImportError('the newer Paddle')")
    trainer.config(ECHO)
    trainer.provider("import library\nprocess = provider([dense_vector(1)])(lambda *_: [library.SAMPLE])")
    assert figures(trainer.train(env={"VIRTUAL_ENV": str(trainer.work / "venv")}), "Pass")[0]["AvgCost"] == 5


IMAGES = """
import io, numpy, PIL.Image
from paddle.utils import image_util
pixels = numpy.arange(3 * 6 * 6).reshape(3, 6, 6)
numpy.savez('meta', data_mean=pixels.ravel())
mean = image_util.load_meta('meta.npz', 6, 4, 1)
assert (mean == pixels[:, 1:5, 1:5]).all()
assert image_util.preprocess_img(pixels + 1, mean, 4, False).tolist() == [1] * 48
corners = {image_util.preprocess_img(pixels, 0, 4, True)[0] for _ in range(600)}
assert corners == {6 * y + x for y in range(3) for x in range(6)}
assert image_util.crop_img(numpy.ones((2, 2)), 4).sum(0).tolist() == [0, 2, 2, 0]
jpeg = io.BytesIO()
PIL.Image.new('RGB', (5, 7), 'red').save(jpeg, 'JPEG')
decoded = image_util.decode_jpeg(jpeg.getvalue().decode('latin-1'))
print(decoded.shape, decoded[:, 0, 0].argmax())
"""


@pytest.mark.unsanitized
def test_image_util_crops_flips_and_decodes(trainer):
    assert trainer.python("-c", IMAGES) == "(3, 7, 5) 0\n"
