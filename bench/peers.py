"""Stoker beside other job queues, on the same work. docs/benchmark.md has the method.

Stoker and task-spooler take turns. Each of the others then has the machine to itself, in a new lab.
"""

import math
import os
import re
import shutil
import subprocess
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from crashes import JUST_ACCEPTED, Fate, fill_slots, kill_daemon, write_job
from figures import (
    Scale,
    build_stamp,
    make_fifo,
    open_setting,
    require,
    take_turns,
    time_call,
)
from lab import Lab
from peer_queues import Pueue, Ray, Slurm, TunedSlurm
from queues import PATIENCE, SLOTS, Queue
from report import describe_machine, describe_number, describe_samples, describe_verdict, print_columns, print_row
from starts import Batch, batch_figure, run_batch, start_figure, start_timer, submit_many
from sweeps import drain_sweep
from usage import proportional_mib, resident_mib

REPOSITORY = Path(__file__).resolve().parents[1]
# The lab's disk, by a path that is short enough for Ray's sockets.
DISK = Path("/run/disk")
PEERS: dict[str, Callable[[Path], Queue]] = {"pueue": Pueue, "slurm": Slurm, "slurm-tuned": TunedSlurm, "ray": Ray}
WIDTHS = (20, 36, 48, 34, 17, 29, 40)


@dataclass
class Limits:
    """Of one measurement of one queue. It ends at whichever comes first."""

    starts: int
    rounds: int
    lists: int
    round_seconds: float = math.inf

    @property
    def seconds(self) -> float:
        return self.rounds * self.round_seconds


@dataclass
class Result:
    name: str
    memory: tuple[float, float]
    starts: list[float]
    batches: list[Batch]
    fates: tuple[Fate, Fate]
    queued: int
    lists: list[float]


def install_peers() -> None:
    def is_installed() -> bool:
        programs = ("tsp", "sbatch", "munge", "ssh-keygen", "musl-gcc")
        folders = (REPOSITORY / "build" / name / "installed" for name in ("pueue", "ray"))
        return all(map(shutil.which, programs)) and all(map(Path.exists, folders))

    if not is_installed():
        subprocess.run([REPOSITORY / "scripts/setup", "--peers"], check=False)
        require(is_installed(), "scripts/setup --peers could not install every peer")


@contextmanager
def new_host(binary: Path) -> Iterator[Path]:
    """Moves to a host of a new lab, whose end kills all that was started there. Gives Stoker's path on it."""
    with closing(Lab(binary)) as lab:
        lab.start(("laptop",), {})
        build_stamp(lab.disk("laptop"))
        with lab.on_laptop():
            os.chdir(DISK)
            yield Path("/run/stoker", binary.resolve().name)


def idle_memory(queue: Queue, seconds: float) -> tuple[float, float]:
    queue.drain([queue.submit("true")], PATIENCE)
    time.sleep(seconds)
    daemons = queue.daemons()
    return resident_mib(daemons), proportional_mib(daemons)


def fill_queue(queue: Queue, count: int, seconds: float) -> int:
    """Returns how many jobs wait."""
    fill_slots(queue, write_job(queue.folder / "full"))
    jobs = submit_many(queue.enqueue, count, seconds)
    words = set(re.findall(r"[\w-]+", queue.list_jobs()))
    require(words.issuperset(jobs), f"{queue.name} does not list every job")
    return len(jobs)


def compare(queues: Sequence[Queue], scale: Scale, limits: Limits) -> list[Result]:
    fifo = make_fifo(DISK / "stamps")
    memory = [idle_memory(queue, scale.idle_seconds / 5) for queue in queues]
    timers = (start_timer(queue, partial(queue.submit, DISK / "stamp", fifo), fifo) for queue in queues)
    starts = take_turns(limits.starts, *timers, seconds=limits.seconds)
    rounds = (partial(run_batch, queue, scale.jobs, limits.round_seconds) for queue in queues)
    batches = take_turns(limits.rounds, *rounds)
    fates = [kill_daemon(queue) for queue in queues]
    queued = [fill_queue(queue, scale.queued, limits.round_seconds) for queue in queues]
    listers = (partial(time_call, queue.list_jobs) for queue in queues)
    lists = take_turns(limits.lists, *listers, seconds=limits.round_seconds)
    names = [f"{queue.name} {queue.version()}" for queue in queues]
    return [Result(*fields) for fields in zip(names, memory, starts, batches, fates, queued, lists, strict=True)]


def describe_batches(batches: list[Batch]) -> str:
    rates = [batch.jobs / batch.milliseconds * 1000 for batch in batches]
    counts = [batch.jobs for batch in batches]
    jobs = " to ".join(map(str, sorted({min(counts), max(counts)})))
    return f"{describe_samples(rates, 'jobs/s')}, {len(batches)} × {jobs} jobs"


def describe_fate(fate: Fate) -> str:
    ended = sum(count > 0 for count in fate.ends)
    twice = " (some twice)" if max(fate.ends) > 1 else ""
    listed = ", ".join(f"{count} {state}" for state, count in fate.shown.items())
    return f"{ended} finish{twice}; listed: {listed}"


def print_result(result: Result) -> None:
    cells = (
        result.name,
        f"{describe_samples(result.starts, 'ms')}, {len(result.starts)} jobs",
        describe_batches(result.batches),
        f"{describe_samples(result.lists, 'ms')}, {result.queued} jobs",
        " / ".join(map(describe_number, result.memory)) + " MiB",
        *map(describe_fate, result.fates),
    )
    print_row(cells, WIDTHS)


def print_heading(scale: Scale, limits: Limits) -> None:
    print(
        f"Medians, with quartiles. Each queue has {SLOTS} slots. For those after task-spooler, the starts are"
        f" capped at {limits.seconds:g} s, and a round of jobs and the filling of the queue at"
        f" {limits.round_seconds:g} s.\n"
    )
    titles = (
        "Queue",
        "Submit to first instruction",
        f"{scale.jobs} jobs, one call each",
        f"List with {scale.queued} queued",
        "Idle: RSS / PSS",
        f"After `kill -9`: {SLOTS} running",
        f"After `kill -9`: {JUST_ACCEPTED} just accepted",
    )
    print_columns(titles, WIDTHS)


def measure_peers(binary: Path, names: list[str], scale: Scale) -> None:
    require(os.geteuid() == 0, "--peers needs root, for the lab")
    install_peers()
    limits = Limits(scale.starts // 20 + 2, scale.rounds // 2 + 1, scale.rounds, scale.cap_seconds)
    with new_host(binary) as program, open_setting(program, DISK, scale) as setting:
        print(describe_machine(DISK, setting.stoker), end=" ")
        print_heading(scale, limits)
        (sweep,) = drain_sweep(setting)
        stoker, spooler = compare(setting.queues, scale, Limits(scale.starts, scale.rounds, scale.starts))
    print_result(stoker)
    print_result(spooler)
    for name in names:
        with new_host(binary), closing(PEERS[name](DISK / name)) as queue:
            print_result(*compare([queue], scale, limits))
    print()
    for figure in (
        start_figure("first instruction", stoker.starts, spooler.starts),
        batch_figure(scale.jobs, stoker.batches, spooler.batches),
        sweep,
    ):
        values = " against ".join(describe_samples(side, figure.unit) for side in (figure.stoker, figure.peer))
        print(f"- {figure.title.capitalize()}: {values}. Goal: {figure.goal}, {describe_verdict(figure)}.")
