"""The trainer beside PyTorch on the CPU: the same nets, optimizer, batch size and amount of data."""

import os
import re
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from datetime import datetime
from functools import partial
from pathlib import Path

from figures import Figure, Setting, require, take_turns

HERE = Path(__file__).resolve().parent
TORCH_PYTHON = HERE.parent / "build/frameworks/bin/python"
BATCH_SIZE = 128
ROUNDS = 3
# The batches in a pass, and the passes. The first WARM_UP batches are not timed.
NETS = {"mlp": (50, 40), "tutorial": (32, 1), "small_vgg": (5, 1), "lstm": (22, 1)}
QUICK_NETS = {"mlp": (50, 2)}
WARM_UP = 2

CONFIG = """
from paddle.trainer_config_helpers import *

net = get_config_arg("net", str)
arguments = {"count": get_config_arg("samples", int), "are_words": net == "lstm"}
define_py_data_sources2(["made up"], None, "provider", "samples", arguments)
settings(batch_size=128, learning_rate=1e-3, learning_method=AdamOptimizer())

x = data_layer("x", 10000 if net == "lstm" else 784)
if net == "mlp":
    x = fc_layer(fc_layer(x, 128, ReluActivation()), 64, ReluActivation())
elif net == "tutorial":
    x = fc_layer(simple_img_conv_pool(x, 3, 32, 3, num_channel=1), 200, layer_attr=ExtraAttr(drop_rate=0.5))
elif net == "lstm":
    x = pooling_layer(simple_lstm(embedding_layer(x, 128), 128))
chances = small_vgg(x, 1, 10) if net == "small_vgg" else fc_layer(x, 10, SoftmaxActivation())
outputs(classification_cost(chances, data_layer("label", 10)))
"""
PROVIDER = """
import numpy
from paddle.trainer.PyDataProvider2 import *

def start(settings, count, are_words, **others):
    settings.count, settings.are_words = count, are_words
    settings.input_types = [integer_value_sequence(10000) if are_words else dense_vector(784), integer_value(10)]

@provider(init_hook=start, cache=CacheType.CACHE_PASS_IN_MEM)
def samples(settings, entry):
    random = numpy.random.default_rng(1)
    for index in range(settings.count):
        x = random.integers(10000, size=100).tolist() if settings.are_words else random.random(784, "f") * 2 - 1
        yield x, index % 10
"""


@dataclass
class Run:
    samples_per_second: float
    peak_mib: float
    first_start: float  # milliseconds from the command to its first batch
    first_end: float


def run_and_time(command: list[str], folder: Path, batches: int) -> Run:
    """Both programs log, with the time of day, when they begin training and as each batch ends."""
    start = time.time()
    process = subprocess.Popen(command, cwd=folder, stderr=subprocess.PIPE, text=True)
    log = process.stderr.read() if process.stderr else ""
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    stamps = re.findall(r"^I(\d{4} [\d:.]+) .*\] (?:Training| Batch=)", log, re.MULTILINE)
    require(process.returncode == 0 and len(stamps) == batches + 1, f"{command[0]} failed:\n{log[-2000:]}")
    year = datetime.fromtimestamp(start).year
    times = [datetime.strptime(f"{year} {stamp}", "%Y %m%d %H:%M:%S.%f").timestamp() - start for stamp in stamps]
    rate = (batches - WARM_UP) * BATCH_SIZE / (times[-1] - times[WARM_UP])
    return Run(rate, usage.ru_maxrss / 1024, times[0] * 1000, times[1] * 1000)


def compare(
    binary: Path, folder: Path, net: str, sizes: tuple[int, int], threads: int, rounds: int
) -> list[list[Run]]:
    """Stoker's runs and PyTorch's, which take turns to go first."""
    batches, passes = sizes
    samples = batches * BATCH_SIZE
    flags = [f"--config_args=net={net},samples={samples}", f"--num_passes={passes}", f"--trainer_count={threads}"]
    commands = [
        [str(binary), "train", "--config=config.py", "--save_dir=", "--log_period=1", *flags],
        [str(TORCH_PYTHON), str(HERE / "trainer_torch.py"), net, str(samples), str(passes), str(threads)],
    ]
    return take_turns(rounds, *(partial(run_and_time, command, folder, batches * passes) for command in commands))


def figures_of(title: str, ours: list[Run], theirs: list[Run]) -> list[Figure]:
    """The speed comes first."""

    def figure(name: str, unit: str, value: Callable[[Run], float]) -> Figure:
        return Figure(f"{title}: {name}", unit, list(map(value, ours)), list(map(value, theirs)))

    speed = figure("samples", "/s", lambda run: run.samples_per_second)
    memory = figure("peak memory", "MiB", lambda run: run.peak_mib)
    return [
        speed.at_least_times(1, speed.ratio, "PyTorch"),
        memory.at_most_times(0.5, memory.peer, "PyTorch"),
        figure("first batch begins", "ms", lambda run: run.first_start).under(300),
        figure("first batch ends", "ms", lambda run: run.first_end),
    ]


def measure_trainer(setting: Setting) -> Iterator[Figure]:
    binary = Path(setting.stoker.program)
    if not TORCH_PYTHON.exists() or not binary.with_name("stoker-train").exists():
        print("bench: the trainer is not measured; that needs it and scripts/setup --all", file=sys.stderr)
        return
    folder = setting.folder / "trainer"
    folder.mkdir()
    (folder / "config.py").write_text(CONFIG)
    (folder / "provider.py").write_text(PROVIDER)
    is_quick = setting.scale.trainings == 1
    ratios = []
    for net, sizes in (QUICK_NETS if is_quick else NETS).items():
        for threads in [1] if is_quick else [1, 2]:
            ours, theirs = compare(binary, folder, net, sizes, threads, 1 if is_quick else ROUNDS)
            figures = figures_of(f"{net}, {threads} thread{'s' * (threads > 1)}", ours, theirs)
            ratios.append(figures[0].ratio)
            yield from figures
    mean = statistics.geometric_mean(ratios)
    yield Figure("Speed, as the geometric mean", "x", [mean]).at_least_times(1.5, mean, "PyTorch")


MEASUREMENTS = {"trainer": measure_trainer}
