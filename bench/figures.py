"""What measurements are made of. Compared ones take turns, so that a slow spell of the machine hits all alike."""

import itertools
import math
import os
import select
import statistics
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import TypeVar

from queues import PATIENCE, Spooler, Stoker, WaitingQueue, execute, find_program

Sample = TypeVar("Sample")

MIB = 1 << 20
GOLDEN_RATIO = (1 + math.sqrt(5)) / 2
LOG_LINE = "epoch 12 step 34567 loss 0.012345 accuracy 0.987654 rate 0.0001\n"


@dataclass
class Scale:
    starts: int
    rounds: int
    jobs: int
    idle_seconds: float
    log_mib: int
    files: int
    trainings: int
    upload_mib: int
    home_upload_mib: int
    queued: int
    cap_seconds: float


FULL = Scale(
    starts=200,
    rounds=5,
    jobs=500,
    idle_seconds=10,
    log_mib=1024,
    files=10_000,
    trainings=9,
    upload_mib=2048,
    home_upload_mib=5120,
    queued=900,  # task-spooler is full below 1,000
    cap_seconds=8,
)
QUICK = Scale(
    starts=10,
    rounds=2,
    jobs=20,
    idle_seconds=0.5,
    log_mib=16,
    files=200,
    trainings=1,
    upload_mib=40,
    home_upload_mib=48,
    queued=5,
    cap_seconds=1,
)


@dataclass
class Setting:
    folder: Path
    stoker: Stoker
    spooler: Spooler
    scale: Scale

    @property
    def queues(self) -> list[WaitingQueue]:
        return [self.stoker, self.spooler]

    def another_stoker(self, name: str) -> closing[Stoker]:
        """For what must not be in other measurements, or needs another configuration."""
        return closing(Stoker(Path(self.stoker.program), self.folder / name))


@contextmanager
def open_setting(binary: Path, folder: Path, scale: Scale) -> Iterator[Setting]:
    """Both queues have run a job."""
    with closing(Spooler(folder / "tsp")) as spooler, closing(Stoker(binary, folder / "stoker")) as stoker:
        setting = Setting(folder, stoker, spooler, scale)
        for queue in setting.queues:
            queue.wait(queue.submit("true"))
        yield setting


@dataclass
class Figure:
    title: str
    unit: str
    stoker: list[float]
    peer: list[float] = field(default_factory=list)
    goal: str = ""
    met: bool | None = None

    @property
    def ratio(self) -> float:
        return statistics.median(self.stoker) / statistics.median(self.peer)

    def at_most_times(self, limit: float, base: list[float], name: str) -> "Figure":
        ratio = statistics.median(self.stoker) / statistics.median(base)
        self.goal = f"at most {limit} x {name}; is {ratio:.2f}"
        self.met = ratio <= limit
        return self

    def at_least_times(self, limit: float, ratio: float, name: str) -> "Figure":
        self.goal = f"at least {limit:.2g} x {name}; is {ratio:.2f}"
        self.met = ratio >= limit
        return self

    def adds_at_most(self, limit: float, name: str) -> "Figure":
        added = statistics.median(self.stoker) - statistics.median(self.peer)
        self.goal = f"adds at most {limit} {self.unit} to {name}; adds {added:.0f}"
        self.met = added <= limit
        return self

    def under(self, limit: float) -> "Figure":
        self.goal = f"under {limit} {self.unit}"
        self.met = max(self.stoker) < limit
        return self

    def none(self) -> "Figure":
        self.goal = "none"
        self.met = max(self.stoker) == 0
        return self


def take_turns(rounds: int, *measurements: Callable[[], Sample], seconds: float = math.inf) -> list[list[Sample]]:
    """Returns the samples of each measurement. Another goes first in each round, and no round begins late."""
    deadline = time.monotonic() + seconds
    samples: list[list[Sample]] = [[] for _ in measurements]
    for round_number in range(rounds):
        for place in range(len(measurements)):
            index = (round_number + place) % len(measurements)
            samples[index].append(measurements[index]())
        if time.monotonic() > deadline:
            break
    return samples


def time_call(function: Callable[..., object], *arguments: object) -> float:
    """In milliseconds."""
    start = time.monotonic_ns()
    function(*arguments)
    return milliseconds_since(start)


def milliseconds_since(start: int) -> float:
    return (time.monotonic_ns() - start) / 1e6


def require(condition: bool, what: str) -> None:
    if not condition:
        raise SystemExit(f"bench: {what}")


def make_fifo(path: Path) -> Path:
    os.mkfifo(path)
    return path


def build_stamp(folder: Path) -> Path:
    stamp = folder / "stamp"
    execute(find_program("musl-gcc"), "-O2", "-static", "-o", stamp, Path(__file__).with_name("stamp.c"))
    return stamp


def time_start(submit: Callable[[], object], fifo: Path, pause: float) -> float:
    """Milliseconds from `submit` to the time that its job writes to the pipe."""
    time.sleep(pause)  # lets the last job's clean-up finish
    start = time.time_ns()
    submit()
    with open(os.open(fifo, os.O_RDONLY | os.O_NONBLOCK), "rb") as pipe:
        readable, _, _ = select.select([pipe], [], [], PATIENCE)
        require(bool(readable), f"a job has not started in {PATIENCE} s")
        os.set_blocking(pipe.fileno(), True)
        return (int(pipe.read()) - start) / 1e6


def spread_pauses(rest: float) -> Iterator[float]:
    """Pauses of at least `rest` that end in all parts of a second alike, however many are taken."""
    for number in itertools.count():
        yield rest + (number * GOLDEN_RATIO - time.time() - rest) % 1
