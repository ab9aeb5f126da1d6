"""Curves and usage: `stoker metrics`, `stoker top` and the page for Prometheus."""

import csv
import io
import json
import os
import re
import socket
from contextlib import closing

import pytest

from harness.devices import Nvml, card
from harness.lab import FRAMEWORKS, targets
from harness.terminal import Terminal
from harness.waiting import wait_until

FALLING = "for i in 1 2 3 4; do echo step=${i}0 loss=0.$((5 - i)) acc: 0.$i; done"
LONG_COUNT = 200_000
LONG = f"seq {LONG_COUNT} | sed 's/.*/step=& loss=1/; 77777s/1$/50/; 123456s/1$/nan/'"
SAMPLE = re.compile(r'(\w+)\{((?:\w+="(?:[^"\\]|\\[\\"n])*",?)+)\} (\S+)')

FRAMEWORK_SCRIPT = """
import json, numpy, tensorflow, keras
from torch.utils.tensorboard import SummaryWriter

with SummaryWriter("runs/torch") as writer:
    for step in range(3):
        writer.add_scalar("torch/simple", 0.1 * (step + 1), step)
        writer.add_scalar("torch/tensor", step, step, new_style=True, double_precision=True)
    writer.add_text("torch/text", "words", 0)
    writer.add_histogram("torch/histogram", numpy.arange(9.0), 0)
with tensorflow.summary.create_file_writer("runs/tf").as_default():
    tensorflow.summary.scalar("tf/scalar", 0.25, step=7)
    tensorflow.summary.scalar("tf/scalar", float("nan"), step=8)
    tensorflow.summary.histogram("tf/histogram", [1.0, 2.0], step=7)
    tensorflow.summary.flush()

model = keras.Sequential([keras.Input((1,)), keras.layers.Dense(1)])
model.compile("sgd", "mse")
x = numpy.linspace(0, 1, 16).reshape(-1, 1)
board = keras.callbacks.TensorBoard("runs/keras", write_graph=False)
history = model.fit(x, x, batch_size=4, epochs=3, validation_data=(x, x + 5), callbacks=[board]).history
open("history.json", "w").write(json.dumps(history))
"""


def finish(stoker, run, **spec):
    job = stoker.submit_spec(run=run, **spec)
    assert stoker.wait(job)["state"] == "succeeded", stoker.logs(job).stderr
    return job


def curves(stoker, job, *flags):
    return {curve["name"]: curve for curve in stoker.json("metrics", job, *flags)[0]["curves"]}


def rows(stoker, *arguments):
    return list(csv.DictReader(io.StringIO(stoker.run("metrics", *arguments, "--csv").stdout)))


def test_printed_lines_become_curves_with_a_plot_and_a_table(stoker):
    job = finish(stoker, FALLING)
    loss = curves(stoker, job)["loss"]
    assert loss["points"] == [[10, 0.4], [20, 0.3], [30, 0.2], [40, 0.1]]
    assert [loss[key] for key in ("count", "last", "min", "max", "thinned")] == [4, 0.1, 0.1, 0.4, False]

    shown = stoker.run("metrics", job).stdout
    lines = shown.splitlines()
    assert shown.isascii() and "\033" not in shown and max(map(len, lines)) == 80
    assert lines[0] == "loss" and lines[1].startswith("       0.4 |*") and lines[11].endswith("*")
    assert lines[13].split() == ["10", "40"]
    assert re.search(r"^acc +0.4 +0.1 +0.4 +40 +4 +stdout$", shown, re.MULTILINE)


def test_jobs_are_overlaid_and_compared(stoker):
    first = finish(stoker, FALLING, name="first")
    second = finish(stoker, "echo step=10 loss=1; echo step=20 loss=0.9; echo step=30 loss=nan", name="second")
    shown = stoker.run("metrics", first, second, "--name", "lo*").stdout
    assert "* 1 (first)" in shown and "o 2 (second)" in shown and "! NaN" in shown and "acc" not in shown
    assert re.search(r"^loss +2 \(second\) +NaN +0.9 +1 +30 +3 ", shown, re.MULTILINE)
    assert [row["job"] for row in rows(stoker, first, second, "-n", "LOSS")] == ["1"] * 4 + ["2"] * 3
    with closing(Terminal(stoker, "metrics", first, second, columns=50)) as terminal:
        terminal.expect("└" + "─" * 38 + "\r\n")
        assert terminal.wait() == 0


def test_json_lines_keep_their_names_in_every_format(stoker):
    name = 'a,"b"\n\033[31m损'
    lines = [{"step": 1, name: 0.1 + 0.2, "val": {"f1": float("inf")}}, {"step": 2, name: float("nan")}]
    stoker.write("lines", "".join(json.dumps(line) + "\n" for line in lines))
    job = finish(stoker, 'cat lines >>"$STOKER_METRICS"')
    assert curves(stoker, job)["val/f1"]["last"] == "Infinity"
    expected = [(name, "0.30000000000000004"), ("val/f1", "Infinity"), (name, "NaN")]
    assert [(row["name"], row["value"]) for row in rows(stoker, job)] == expected
    assert [(row["name"], str(row["value"])) for row in stoker.json("metrics", job, "--points", "all")] == expected
    assert "\033" not in stoker.run("metrics", job).stdout


def test_a_long_curve_is_thinned_but_exported_whole(stoker):
    job = finish(stoker, LONG)
    loss = curves(stoker, job, "--points", 100)["loss"]
    assert (loss["count"], loss["max"], loss["not_finite"], loss["thinned"]) == (LONG_COUNT, 50, 1, True)
    assert len(loss["points"]) <= 100 and [77777, 50] in loss["points"] and [123456, "NaN"] in loss["points"]
    assert [int(row["step"]) for row in rows(stoker, job)] == list(range(1, LONG_COUNT + 1))
    assert len(rows(stoker, job, "--points", 100)) == len(loss["points"])

    with stoker.api.stream("GET", f"/jobs/{job}/points") as abandoned:
        assert json.loads(abandoned.readline())["step"] == 1
    assert curves(stoker, job)["loss"]["count"] == LONG_COUNT


def test_a_running_job_is_read_on_from_where_it_was(stoker):
    os.mkfifo(stoker.work / "go")
    job = stoker.submit_spec(run="printf 'loss=1\\nloss=0.'; read _ <go; printf 25")
    stoker.wait_for_output(job, "loss=0.")
    assert curves(stoker, job)["loss"]["points"] == [[1, 1]]
    (log,) = stoker.home.glob("jobs/*/attempt-1-task-0/stdout")
    with log.open("r+") as overwritten:
        overwritten.write("loss=7")
    (stoker.work / "go").write_text("\n")
    stoker.wait(job)
    assert curves(stoker, job)["loss"]["points"] == [[1, 1], [2, 0.25]]
    stoker.run("server", "restart")
    assert curves(stoker, job)["loss"]["points"] == [[1, 7], [2, 0.25]]


def test_attempts_continue_one_curve(stoker):
    run = 'printf "loss=$STOKER_ATTEMPT"; [ "$STOKER_ATTEMPT" = 3 ]'
    job = finish(stoker, run, retries=2, retry_on=["any"])
    assert curves(stoker, job)["loss"]["points"] == [[1, 1], [2, 2], [3, 3]]
    assert [row["value"] for row in rows(stoker, job)] == ["1", "2", "3"]


def test_a_gang_has_curves_for_each_process(stoker):
    run = '[ "$RANK" = 0 ] || echo loss=$RANK'
    job = finish(stoker, run, replicas=2, launcher="torch", processes=2, resources={"cpu": 0})
    assert curves(stoker, job)["loss"]["last"] == 1
    assert curves(stoker, job, "--task", 1)["loss"]["last"] == 2
    every = sorted((row["task"], row["process"], row["value"]) for row in rows(stoker, job, "--all"))
    assert every == [("0", "1", "1"), ("1", "0", "2"), ("1", "1", "3")]


@pytest.mark.parametrize("target", targets("ssh", "slurm-login", sanitized=("ssh",)))
def test_curves_and_usage_come_from_other_machines(stoker_on, target):
    stoker = stoker_on(target)
    job = stoker.submit_spec(
        run='echo loss=0.5; echo \'{"acc": 1}\' >>"$STOKER_METRICS"; sleep 1000', package="none"
    )
    wait_until(lambda: curves(stoker, job).keys() == {"loss", "acc"}, "both curves")
    wait_until(lambda: stoker.json("top")["jobs"][0]["memory"], "a sample")


def test_a_finished_job_shows_the_memory_that_it_last_held(stoker):
    code = "import os, time\nheld = b'x' * (60 << 20)\nwhile not os.path.exists('go'): time.sleep(0.02)"
    job = stoker.submit("--", "python3", "-c", code)
    wait_until(lambda: (stoker.json("top")["jobs"][0]["memory"] or 0) > 60 << 20, "a sample")
    (stoker.work / "go").touch()
    assert stoker.wait(job)["state"] == "succeeded"
    held = [float(row["value"]) for row in rows(stoker, job, "--usage") if row["name"] == "memory"]
    assert held[-1] > 1 << 20


def test_mistakes_are_explained(stoker):
    job = finish(stoker, FALLING)
    assert "there are acc, loss" in stoker.fail("metrics", job, "--name", "los")
    assert "has no task '3'" in stoker.fail("metrics", job, "--task", 3, "--csv")
    assert "from 5 up" in stoker.fail("metrics", job, "--points", 2)
    assert "no job 99" in stoker.fail("metrics", 99)
    assert "not both" in stoker.fail("metrics", job, "--csv", "--json", status=2)
    assert "name jobs" in stoker.fail("metrics", status=2)
    silent = finish(stoker, "true")
    assert "has no curves" in stoker.run("metrics", silent).stderr
    assert stoker.json("metrics", silent, "--points", "all") == []


def scrape(stoker):
    samples = {}
    for line in stoker.run("metrics", "--prometheus").stdout.splitlines():
        if not line.startswith("# "):
            name, labels, value = SAMPLE.fullmatch(line).groups()
            assert (name, labels) not in samples
            samples[name, labels] = float(value)
    return samples


def test_top_and_prometheus_show_what_is_under_way(stoker):
    nvml = Nvml(stoker.root, card())
    stoker.env |= nvml.variables
    stoker.configure(local={"gpu_locks": str(stoker.root / "locks")})
    nvml.set_processes("use 0 75 2048")
    finish(stoker, "true")
    job = stoker.submit_spec(name='a"b\\c', run="echo step=5 loss=0.5 x=inf; sleep 1000", resources={"gpu": 1})
    waiting = stoker.submit_spec(run="true", resources={"cpu": 4})

    def measured():
        jobs = stoker.json("top")["jobs"]
        return jobs if jobs[0]["cpu"] is not None and jobs[0]["gpu"] and jobs[0]["loss"] else None

    running, queued = wait_until(measured, "two samples")
    assert (running["id"], queued["id"], queued["state"]) == (job, waiting, "queued")
    assert running["loss"] == running["tasks"][0]["loss"] == {"name": "loss", "value": 0.5, "step": 5}
    assert running["memory"] > 0 and (running["gpu"], running["gpu_memory"]) == (75, 2 << 30)
    wait_until(lambda: re.search(r"running .* 75% +2(\.0)?G +5 +0.5\n", stoker.run("top").stdout), "the row")
    assert "75% (peak 75%)" in stoker.run("metrics", job).stdout
    assert {row["name"] for row in rows(stoker, job, "--usage")} == {"cpu", "memory", "gpu", "gpu_memory"}

    labels = f'job_id="{job}",job_name="a\\"b\\\\c",cloud="local"'
    expected = {
        ("stoker_jobs", 'state="succeeded"'): 1,
        ("stoker_jobs", 'state="queued"'): 1,
        ("stoker_jobs", 'state="failed"'): 0,
        ("stoker_cloud_cpu_capacity_cores", 'cloud="local"'): 4,
        ("stoker_cloud_gpu_reserved", 'cloud="local"'): 1,
        ("stoker_task_gpu_utilization_ratio", f'{labels},task="main-0"'): 0.75,
        ("stoker_curve_value", f'{labels},name="loss"'): 0.5,
        ("stoker_curve_value", f'{labels},name="x"'): float("inf"),
    }
    wait_until(lambda: expected.items() <= scrape(stoker).items(), "the samples")
    with socket.socket(socket.AF_UNIX) as connection:
        connection.connect(stoker.server()["socket"])
        connection.sendall(b"GET /metrics HTTP/1.1\r\nHost: stoker\r\nConnection: close\r\n\r\n")
        assert b"text/plain; version=0.0.4" in connection.makefile("rb").read()


@pytest.mark.parametrize("key", ["q", "\x03"])
def test_top_redraws_and_restores_the_terminal(stoker, key):
    with closing(Terminal(stoker, "top")) as terminal:
        terminal.expect("0 unfinished jobs")
        stoker.submit_spec(run="echo loss=0.12$STOKER_RANK; sleep 1000", replicas=2)
        terminal.expect("main-1")
        terminal.expect("0.121")
        terminal.type(key)
        terminal.expect("\033[?25h\033[?1049l")
        assert terminal.wait() == 0


@pytest.mark.unsanitized
@pytest.mark.extended("frameworks")
def test_real_event_files_and_a_real_progress_bar(stoker):
    stoker.write("train.py", FRAMEWORK_SCRIPT)
    job = stoker.submit("--", FRAMEWORKS / "bin/python", "train.py")
    stoker.succeed(job, timeout=300)
    found = {name: curve["points"] for name, curve in curves(stoker, job).items()}
    history = json.loads((stoker.work / "history.json").read_text())
    assert found["torch/simple"] == [[0, 0.1], [1, 0.2], [2, 0.3]]
    assert found["torch/tensor"] == [[0, 0], [1, 1], [2, 2]]
    assert found["tf/scalar"] == [[7, 0.25], [8, "NaN"]]
    assert not [name for name in found if "text" in name or "histogram" in name]
    for name, key in (("epoch_loss", "loss"), ("validation/epoch_loss", "val_loss"), ("val_loss", "val_loss")):
        assert [value for _, value in found[name]] == pytest.approx(history[key], abs=1e-4)
    assert [step for step, _ in found["val_loss"]] == [4, 8, 12]
