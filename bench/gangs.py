"""Gangs on this machine. PyTorch comes from build/frameworks, which `scripts/setup --all` installs."""

import os
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import TextIO

from figures import Figure, Setting, build_stamp, make_fifo, require, take_turns
from queues import execute

FRAMEWORKS = Path(__file__).resolve().parents[1] / "build/frameworks/bin"
TASKS = 64

ALL_REDUCE = """
import sys, time
import torch
import torch.distributed as distributed

distributed.init_process_group("gloo")
total = torch.tensor([distributed.get_rank() + 1.0])
distributed.all_reduce(total)
finished = time.time_ns()
assert total.item() == 3
with open(sys.argv[1], "a") as stamps:
    print(finished, file=stamps)
distributed.destroy_process_group()
"""

# Each task stamps when it is ready, and again when it is signalled. One fails instead, once it is told to.
FAIL_ONE = """
trap 'exec "$0" "$1"' TERM
[ $STOKER_RANK = 2 ] || { sleep 1000 & }
"$0" "$1"
[ $STOKER_RANK = 2 ] || wait
read -r _ <"$2"
"$0" "$1"
exit 1
"""


@contextmanager
def stamps_at(path: Path) -> Iterator[TextIO]:
    """A FIFO that any number of writers may come to and leave."""
    with open(os.open(make_fifo(path), os.O_RDWR)) as stamps:
        yield stamps


def read_stamps(stamps: TextIO) -> list[int]:
    return sorted(int(stamps.readline()) for _ in range(TASKS))


def submit_gang(setting: Setting, *command: str | Path) -> str:
    return setting.stoker.submit(*command, flags=["--replicas", str(TASKS), "--cpu", "0"])


def first_all_reduce(setting: Setting) -> Iterator[Figure]:
    require((FRAMEWORKS / "torchrun").exists(), "PyTorch is missing; run scripts/setup --all")
    stoker = setting.stoker
    script = setting.folder / "all_reduce.py"
    script.write_text(ALL_REDUCE)
    stamps = setting.folder / "all-reduce-stamps"

    def by_stoker() -> None:
        flags = ("--launcher", "torch", "--processes", "2")
        stoker.wait(stoker.submit(FRAMEWORKS / "python", script, stamps, flags=flags))

    def by_torchrun() -> None:
        flags = ("--standalone", "--nproc-per-node=2", "--local-addr=127.0.0.1")
        environment = stoker.environment | {"GLOO_SOCKET_IFNAME": "lo"}
        execute(FRAMEWORKS / "python", FRAMEWORKS / "torchrun", *flags, script, stamps, environment=environment)

    def measure(run: Callable[[], None]) -> float:
        stamps.write_text("")
        start = time.time_ns()
        run()
        return (max(map(int, stamps.read_text().split())) - start) / 1e6

    ours, torchrun = take_turns(
        setting.scale.trainings, partial(measure, by_stoker), partial(measure, by_torchrun)
    )
    title = "submit to a first all-reduce, 2 processes"
    yield Figure(title, "ms", ours, torchrun).at_most_times(1, torchrun, "torchrun")


def gang_start(setting: Setting) -> Iterator[Figure]:
    stamp = build_stamp(setting.folder)
    fifo = setting.folder / "gang-starts"
    samples = []
    with stamps_at(fifo) as stamps:
        for _ in range(setting.scale.rounds):
            start = time.time_ns()
            job = submit_gang(setting, stamp, fifo)
            samples.append((read_stamps(stamps)[-1] - start) / 1e6)
            setting.stoker.wait(job)
    yield Figure(f"submit to main() in all of {TASKS} tasks", "ms", samples).under(1000)


def gang_failure(setting: Setting) -> Iterator[Figure]:
    stamp = build_stamp(setting.folder)
    fifo = setting.folder / "gang-signals"
    trigger = make_fifo(setting.folder / "gang-trigger")
    samples = []
    with stamps_at(fifo) as stamps:
        for _ in range(setting.scale.rounds):
            job = submit_gang(setting, "sh", "-c", FAIL_ONE, stamp, fifo, trigger)
            read_stamps(stamps)
            trigger.write_text("\n")
            failed, *signalled = read_stamps(stamps)
            samples.append((signalled[-1] - failed) / 1e6)
            setting.stoker.remove(job)
    yield Figure(f"a rank's failure to TERM in {TASKS - 1} others", "ms", samples).under(1000)


MEASUREMENTS = {
    "all-reduce": first_all_reduce,
    "gang-start": gang_start,
    "gang-failure": gang_failure,
}
