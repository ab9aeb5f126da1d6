"""Passes, logs, saves and resuming."""

import json
import os
import re
import signal

import numpy as np
import pytest

from harness import BINARY, wait_until
from training import LINE, figures

MODEL = """
settings(batch_size=4, learning_rate=0.01, learning_method=RMSPropOptimizer(), learning_rate_decay_a=0.01,
         learning_rate_decay_b=1, model_average=ModelAverage(0.5, 3))
hidden = fc_layer(data_layer('x', 2), 8, layer_attr=ExtraAttr(drop_rate=get_config_arg('drop', float, 0.25)))
outputs(classification_cost(fc_layer(hidden, 2, SoftmaxActivation()), data_layer('label', 2)))
"""
# While the file `stall` is there, the second pass never gets past its 30th sample.
PROVIDER = """
import os, random, time
@provider(input_types=[dense_vector(2), integer_value(2)], min_pool_size=8)
def process(settings, entry):
    settings.passes = getattr(settings, 'passes', 0) + 1
    generator = random.Random(entry)
    for index in range(42):
        while (entry, settings.passes, index) == ('train', 2, 30) and os.path.exists('stall'):
            time.sleep(0.01)
        x = generator.random(), generator.random()
        yield x, int(x[0] > x[1])
"""


@pytest.fixture
def small(trainer):
    trainer.config(MODEL)
    trainer.provider(PROVIDER)
    return trainer


def folders(trainer, name="out"):
    return sorted(os.listdir(trainer.work / name))


def as_lists(parameters):
    return {name: values.tolist() for name, values in parameters.items()}


def test_the_log_and_the_saves_are_v1_s(small):
    flags = ["--num_passes=2", "--log_period=5", "--dot_period=2", "--show_parameter_stats_period=10"]
    log = small.stoker.run(*small.words(*flags), "--trainer_config", "2", "--use_gpu=0", program="paddle").stderr
    assert "--trainer_config is taken as --trainer_count" in log
    text = re.sub(r"^I\d{4} \d\d:\d\d:\d\d\.\d{6} +\d+ \w+\.c:\d+\] ", "", log, flags=re.MULTILINE)
    shapes = re.sub(r"(?<!Batch)(?<!samples)(?<!Pass)=[-\d.e]+", "=X", text).splitlines()
    error = "classification_error_evaluator=X "
    assert shapes[shapes.index("..") :][:12] == [
        "..",
        f" Batch=5 samples=20 AvgCost=X CurrentCost=X Eval: {error} CurrentEval: {error}",
        "..",
        *(
            f"___fc_layer_{n}__.{kind} avg_abs_val=X max_val=X avg_abs_grad=X max_grad=X"
            for n in "01"
            for kind in ("w0", "wbias")
        ),
        f" Batch=10 samples=40 AvgCost=X CurrentCost=X Eval: {error} CurrentEval: {error}",
        f" Pass=0 Batch=11 samples=42 AvgCost=X Eval: {error}",
        f" Test samples=42 cost=X Eval: {error}",
        "Saving parameters to out/pass-00000",
        "..",
    ]
    first, second = figures(log, "Batch")[:2]
    assert second["AvgCost"] == pytest.approx((first["CurrentCost"] + second["CurrentCost"]) / 2, rel=1e-5)
    assert folders(small) == ["pass-00000", "pass-00001"]
    assert folders(small, "out/pass-00001")[4:] == ["config.py", "done", "path.txt"]
    assert (small.work / "out/pass-00001/path.txt").read_text() == "config.py"

    tested = figures(small.train("--job=test", "--test_pass=0", "--num_passes=9"), "Pass")
    assert [(line["Pass"], line["AvgCost"]) for line in tested] == [
        (number, pytest.approx(line["cost"], rel=1e-5)) for number, line in enumerate(figures(log, "Test"))
    ]
    small.write("models", "out/pass-00001\r\n")
    assert figures(small.train("--job=test", "--model_list=models"), "Pass")[0]["AvgCost"] == tested[1]["AvgCost"]


def test_a_test_that_fails_loses_neither_the_pass_nor_earlier_predictions(small):
    small.provider(PROVIDER.replace("range(42)", "range(42 if entry == 'train' else 0)"))
    assert "gave no test samples" in small.train("--num_passes=1", status=1)
    assert folders(small) == ["pass-00000"]
    kept = small.write("predictions", "earlier")
    small.train("--job=test", "--init_model_path=mistyped", "--feat_file=predictions", status=1)
    assert kept.read_text() == "earlier"


def test_periods_of_saving_and_testing(small):
    log = small.train("--num_passes=4", "--saving_period=2", "--saving_period_by_batches=10", "--test_period=6")
    assert folders(small) == [f"pass-0000{name}" for name in ("0", "0-010", "1-010", "2", "2-010", "3-010")]
    assert len(figures(log, "Test")) == 8
    assert "the last pass, 3, will not be saved" in log
    small.write("only/pass-00002/stale")
    small.train("--num_passes=3", "--save_only_one", "--save_dir=only")
    assert folders(small, "only") == ["pass-00002"]
    assert as_lists(small.saved("only/pass-00002")) == as_lists(small.saved("out/pass-00002"))


@pytest.mark.unsanitized
def test_a_tester_waits_for_each_save(small):
    flags = ["--job=test", "--test_pass=0", "--num_passes=2", "--test_wait", "--feat_file=costs"]
    tester = small.stoker.spawn(*small.words(*flags))
    wait_until((small.work / "costs").exists, "the tester to start")
    costs = [line["cost"] for line in figures(small.train("--num_passes=2"), "Test")]
    assert [line["AvgCost"] for line in figures(tester.communicate()[1], "Pass")] == costs
    assert len((small.work / "costs").read_text().splitlines()) == 2 * 42


@pytest.mark.unsanitized
def test_a_missing_parameter_may_start_at_random(small):
    small.train("--save_dir=fresh")
    small.train(small.put({}), "--load_missing_parameter_strategy=rand")
    assert as_lists(small.saved()) == as_lists(small.saved("fresh/pass-00000"))


def test_threads_give_the_same_model(small):
    small.train("--config_args=drop=0")
    small.train("--config_args=drop=0", "--trainer_count=3", "--save_dir=three")
    for name, values in small.saved().items():
        np.testing.assert_allclose(small.saved("three/pass-00000")[name], values, atol=1e-5)


def test_start_pass_goes_on_from_the_save_before(trainer):
    trainer.config(LINE + "settings(2, 0.01)")
    trainer.samples("[dense_vector(2), dense_vector(1)]", [([n, 1], [n % 3]) for n in range(5)], "")
    trainer.train("--num_passes=2")
    whole = as_lists(trainer.saved("out/pass-00001"))
    assert [line["Pass"] for line in figures(trainer.train("--num_passes=2", "--start_pass=1"), "Pass")] == [1]
    assert as_lists(trainer.saved("out/pass-00001")) == whole
    (trainer.work / "out/pass-00000/done").unlink()
    assert "needs the finished save out/pass-00000" in trainer.fail("--num_passes=2", "--start_pass=1")


def test_term_saves_and_resume_goes_on_exactly(small):
    undisturbed = small.train("--num_passes=3", "--save_dir=whole")
    small.write("stall")
    process = small.stoker.spawn(*small.words("--num_passes=3", "--log_period=1"))
    while process.stderr.readline().count("Saving") == 0 or "Batch=1 " not in process.stderr.readline():
        assert process.poll() is None
    process.terminate()
    assert re.search(r"Saving parameters to out/pass-00001-00\d", process.communicate()[1])
    assert process.returncode == -signal.SIGTERM

    (small.work / "stall").unlink()
    checkpoint = (small.work / "out/.checkpoint").read_bytes()
    resumed = small.train("--num_passes=3", "--resume")
    assert figures(resumed, "Pass") == figures(undisturbed, "Pass")[1:]
    assert as_lists(small.saved("out/pass-00002")) == as_lists(small.saved("whole/pass-00002"))

    small.write("out/.checkpoint", checkpoint[:-1])
    assert small.fail("--resume") == "out/.checkpoint is truncated or damaged; remove it to start afresh"
    small.config(MODEL.replace("RMSProp", "AdaDelta"))
    assert "is for other parameters" in small.fail("--resume")


def test_a_retry_passes_over_another_job_s_checkpoint(small):
    small.train(env={"STOKER_JOB_ID": "1", "STOKER_ATTEMPT": "1"})
    assert "Pass=0" in small.train(env={"STOKER_JOB_ID": "2", "STOKER_ATTEMPT": "2"})


def test_a_job_resumes_by_itself_on_retry_and_has_curves(small):
    stoker = small.stoker
    small.train("--num_passes=3", "--save_dir=whole")
    stall = small.write("stall")
    command = [str(BINARY), *small.words("--num_passes=3", "--log_period=5")]
    job = stoker.submit_spec(run=command, retries=1, retry_on=["any"])
    wait_until(lambda: stoker.logs(job).stderr.count(" Batch=5 ") == 2, "the second pass")
    (pid,) = stoker.processes("train")
    os.kill(pid, signal.SIGKILL)
    stall.unlink()
    stoker.succeed(job)
    assert "Resuming pass 1 after 0 batches" in stoker.logs(job).stderr
    assert as_lists(small.saved("out/pass-00002")) == as_lists(small.saved("whole/pass-00002"))

    points = json.loads(stoker.run("metrics", job, "--json", "--points", "all").stdout)
    assert [point["step"] for point in points if point["name"] == "test/loss"] == [11, 22, 33]
    assert {"loss", "classification_error_evaluator"} < {point["name"] for point in points}


def test_timing_saves_nothing(small):
    (line,) = figures(small.train("--job=time", "--test_period=7"), "Batches")
    assert (line["Batches"], line["samples"]) == (7, 28)
    assert line["samples_per_second"] == pytest.approx(4000 / line["ms_per_batch"], rel=1e-3)
    assert not (small.work / "out").exists()


@pytest.mark.unsanitized
def test_dump_config_has_v1_s_names_and_sizes(trainer):
    trainer.config("""
        print('not part of the description')
        label = data_layer('label', 10)
        image = data_layer('image', get_config_arg('side', int) ** 2)
        pooled = simple_img_conv_pool(image, 3, 32, 3, num_channel=1)
        nets = [small_vgg(image, 1, 10), vgg_16_network(image, 1, 10), fc_layer(pooled, 10, SoftmaxActivation())]
        outputs([classification_cost(net, label) for net in nets])
        """)
    description = trainer.describe("side=28")
    layers = {layer["name"]: layer for layer in description["layers"]}
    sizes = {each["name"]: each["rows"] * each["columns"] for each in description["parameters"]}
    assert description["inputs"] == ["image", "label"]
    assert (layers["__conv_pool_0___pool"]["size"], sizes["___conv_pool_0___conv.w0"]) == (18432, 288)
    assert [layers[f"__pool_{n}__"]["x"]["output"] for n in range(10)] == [14, 7, 4, 2, 1] * 2
    assert [layers[f"__batch_norm_{n}__"].get("drop_rate", 0) for n in range(11)] == [
        0.3,
        0,
        0.4,
        0,
        0.4,
        0.4,
        0,
        0.4,
        0.4,
        0,
        0,
    ]
    assert (sizes["___conv_22__.w0"], sizes["___fc_layer_3__.w0"]) == (512 * 512 * 9, 4096 * 4096)


@pytest.mark.unsanitized
def test_inputs_are_in_the_order_of_a_walk_that_goes_through_steps(trainer):
    trainer.config("""
        e, d, c, b, a, unused = (data_layer(name, 2) for name in 'edcbaz')
        def step(row, fixed):
            return addto_layer([memory('sum', 2), fixed, memory('sum', 2, boot_layer=b), row], name='sum')
        group = recurrent_group(step, [c, StaticInput(a)])
        outputs(mixed_layer(input=[dotmul_operator(group, d), identity_projection(e)]))
        """)
    assert trainer.describe()["inputs"] == list("abcde")


@pytest.mark.unsanitized
def test_the_help_and_paddle_s_other_commands(stoker):
    assert "--num_passes=100" in stoker.run("help", "train").stdout
    assert "--nics=" in stoker.run("pserver", "--help", program="paddle").stdout
    assert "there is no merge_model: a pass folder" in stoker.fail(
        "merge_model", "--model_dir=a", program="paddle"
    )
