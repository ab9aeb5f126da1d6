"""The measurements. Those that are compared take turns, so that a slow spell of the machine hits all alike."""

import ctypes
import os
import re
import select
import statistics
import struct
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from queues import SLOTS, Queue, Spooler, Stoker, execute, find_program

MIB = 1 << 20
START_PATIENCE = 60  # seconds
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


@dataclass
class Setting:
    folder: Path
    stoker: Stoker
    spooler: Spooler
    scale: Scale

    @property
    def queues(self) -> list[Queue]:
        return [self.stoker, self.spooler]


@dataclass
class Figure:
    title: str
    unit: str
    stoker: list[float]
    peer: list[float] = field(default_factory=list)
    goal: str = ""
    met: bool | None = None

    def at_most_times(self, limit: float, base: list[float], name: str) -> "Figure":
        ratio = statistics.median(self.stoker) / statistics.median(base)
        self.goal = f"at most {limit} x {name}; is {ratio:.2f}"
        self.met = ratio <= limit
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


def take_turns(rounds: int, *measurements: Callable[[], float]) -> list[list[float]]:
    """Returns the samples of each measurement. Another one goes first in each round."""
    samples: list[list[float]] = [[] for _ in measurements]
    for round_number in range(rounds):
        for place in range(len(measurements)):
            index = (round_number + place) % len(measurements)
            samples[index].append(measurements[index]())
    return samples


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
        readable, _, _ = select.select([pipe], [], [], START_PATIENCE)
        require(bool(readable), f"a job has not started in {START_PATIENCE} s")
        os.set_blocking(pipe.fileno(), True)
        return (int(pipe.read()) - start) / 1e6


def start_latency(setting: Setting) -> Iterator[Figure]:
    stamp = build_stamp(setting.folder)
    script = setting.folder / "stamp.sh"
    script.write_text('#!/bin/sh\ndate +%s%N >"$1"\n')
    script.chmod(0o755)
    fifo = make_fifo(setting.folder / "stamps")

    def measure(job_program: Path, queue: Queue) -> float:
        jobs = []
        latency = time_start(lambda: jobs.append(queue.submit(job_program, fifo)), fifo, 0.02)
        queue.wait(jobs[0])
        return latency

    for title, program in (
        ("submit to a shell script's first line", script),
        ("submit to a static program's main()", stamp),
    ):
        stoker, spooler = take_turns(
            setting.scale.starts, *(partial(measure, program, queue) for queue in setting.queues)
        )
        yield Figure(title, "ms", stoker, spooler).at_most_times(1.5, spooler, "tsp")


def many_jobs(setting: Setting) -> Iterator[Figure]:
    count = setting.scale.jobs

    def measure(queue: Queue) -> float:
        before = queue.count_succeeded()
        start = time.monotonic_ns()
        jobs = [queue.submit("true") for _ in range(count)]
        for job in jobs[-SLOTS:]:
            queue.wait(job)
        elapsed = milliseconds_since(start)
        time.sleep(0.2)
        require(queue.count_succeeded() == before + count, "not every job succeeded")
        return elapsed

    stoker, spooler = take_turns(setting.scale.rounds, *(partial(measure, queue) for queue in setting.queues))
    yield Figure(f"{count} `true` jobs, one call each", "ms", stoker, spooler).at_most_times(3, spooler, "tsp")


def resident_mib(pids: list[int]) -> float:
    rollups = "".join(Path(f"/proc/{pid}/smaps_rollup").read_text() for pid in pids)
    return sum(map(int, re.findall(r"^Rss: +(\d+)", rollups, re.MULTILINE))) / 1024


def context_switches(pids: list[int]) -> int:
    statuses = "".join(path.read_text() for pid in pids for path in Path(f"/proc/{pid}/task").glob("*/status"))
    return sum(map(int, re.findall(r"ctxt_switches:\s+(\d+)", statuses)))


def count_wake_ups(groups: list[list[int]], seconds: float) -> list[list[float]]:
    time.sleep(seconds / 2)
    before = [context_switches(group) for group in groups]
    time.sleep(seconds)
    return [[context_switches(group) - count] for group, count in zip(groups, before, strict=True)]


def idle_cost(setting: Setting) -> Iterator[Figure]:
    """Taken after the jobs above, so it includes whatever those left in memory."""
    seconds = setting.scale.idle_seconds
    daemons = [queue.daemons() for queue in setting.queues]
    stoker, spooler = count_wake_ups(daemons, seconds)
    yield Figure(f"idle server: wake-ups in {seconds:g} s", "", stoker, spooler).none()
    stoker, spooler = ([resident_mib(group)] for group in daemons)
    yield Figure("idle server and its child: resident", "MiB", stoker, spooler).under(10)


def runner_cost(setting: Setting) -> Iterator[Figure]:
    """task-spooler's counterpart of a runner is the client that stays behind as the job's parent."""
    seconds = setting.scale.idle_seconds
    fifo = make_fifo(setting.folder / "parents")
    gate = make_fifo(setting.folder / "gate")
    jobs, parents = [], []
    for queue in setting.queues:
        jobs.append(queue.submit("sh", "-c", 'echo $PPID >"$0"; cat "$1"', fifo, gate))
        parents.append([int(fifo.read_text())])
    with gate.open("w"):
        wake_ups = count_wake_ups(parents, seconds)
        resident = [[resident_mib(group)] for group in parents]
    for queue, job in zip(setting.queues, jobs, strict=True):
        queue.wait(job)
    yield Figure("runner: resident", "MiB", resident[0], resident[1]).under(1)
    yield Figure(f"runner of a silent job: wake-ups in {seconds:g} s", "", wake_ups[0], wake_ups[1])


def printing_command(setting: Setting) -> list[str | Path]:
    """Prints the whole log from the page cache, so that the producer is not what is measured."""
    piece = setting.folder / "lines"
    piece.write_text(LOG_LINE * (4 * MIB // len(LOG_LINE)))
    return ["cat", *[piece] * (setting.scale.log_mib // 4)]


def large_output(setting: Setting) -> Iterator[Figure]:
    command = printing_command(setting)

    def through_queue(queue: Queue) -> float:
        os.sync()
        start = time.monotonic_ns()
        job = queue.submit(*command)
        queue.wait(job)
        elapsed = milliseconds_since(start)
        queue.remove(job)
        return elapsed

    def through_pipe() -> float:
        file = setting.folder / "piped"
        os.sync()
        start = time.monotonic_ns()
        execute("/bin/sh", "-c", '"$@" | cat >"$0"', file, *command)
        elapsed = milliseconds_since(start)
        file.unlink()
        return elapsed

    measurements = [partial(through_queue, queue) for queue in setting.queues]
    stoker, spooler, pipe = take_turns(setting.scale.rounds, *measurements, through_pipe)
    base = f"piping it to `cat >file` ({statistics.median(pipe):.0f} ms)"
    yield Figure(f"a job printing {setting.scale.log_mib} MiB", "ms", stoker, spooler).at_most_times(2, pipe, base)


def last_lines(setting: Setting) -> Iterator[Figure]:
    def measure(queue: Queue, job: str) -> float:
        start = time.monotonic_ns()
        lines = queue.last_lines(job)
        elapsed = milliseconds_since(start)
        require(lines == LOG_LINE * 10, "the last lines are wrong")
        return elapsed

    script = 'yes "$0" 2>/dev/null | head -n "$1"'
    counts = (str(size // len(LOG_LINE)) for size in (1024, setting.scale.log_mib * MIB))
    commands = [("sh", "-c", script, LOG_LINE.strip(), count) for count in counts]
    jobs = [(queue, queue.submit(*command)) for command in commands for queue in setting.queues]
    for queue, job in jobs:
        queue.wait(job)
    os.sync()
    small, spooler_small, large, spooler_large = take_turns(
        setting.scale.starts, *(partial(measure, *job) for job in jobs)
    )
    for queue, job in jobs:
        queue.remove(job)
    yield Figure("`logs -n 10` of 1 KiB", "ms", small, spooler_small)
    title = f"`logs -n 10` of {setting.scale.log_mib} MiB"
    yield Figure(title, "ms", large, spooler_large).at_most_times(1.25, small, "that of 1 KiB")


class OpenCounter:
    """Counts, with inotify, how often any process opens a file in these folders."""

    IN_OPEN = 0x20
    IN_ISDIR = 0x40000000
    EVENT = struct.Struct("iIII")

    def __init__(self, folders: list[Path]) -> None:
        libc = ctypes.CDLL(None)
        self.descriptor: int = libc.inotify_init1(os.O_NONBLOCK | os.O_CLOEXEC)
        for folder in folders:
            require(libc.inotify_add_watch(self.descriptor, bytes(folder), self.IN_OPEN) >= 0, "inotify failed")

    def take(self) -> int:
        """The count since the last call."""
        events = b""
        with suppress(BlockingIOError):
            while True:
                events += os.read(self.descriptor, MIB)
        count = offset = 0
        while offset < len(events):
            _, mask, _, name_size = self.EVENT.unpack_from(events, offset)
            count += not mask & self.IN_ISDIR
            offset += self.EVENT.size + name_size
        return count


def stored_files(stoker: Stoker) -> set[tuple[Path, int]]:
    return {(path, path.stat().st_ino) for path in (stoker.folder / "blobs").rglob("*") if path.is_file()}


def unchanged_project(setting: Setting) -> Iterator[Figure]:
    stoker, count = setting.stoker, setting.scale.files
    project = setting.folder / "project"
    folders = [project / f"module{number}" for number in range(count // 100)]
    for folder in folders:
        folder.mkdir(parents=True)
        for number in range(100):
            (folder / f"file{number}.txt").write_text(f"{folder.name} {number}\n" * 200)
    time.sleep(3)  # Stoker does not trust the times of a file that has only just changed
    opens = OpenCounter(folders)

    def submit() -> float:
        start = time.monotonic_ns()
        job = stoker.call("submit", "--package", project, "--", "true").strip()
        elapsed = milliseconds_since(start)
        stoker.wait(job)
        return elapsed

    yield Figure(f"{count} files: first submit", "ms", [submit()])
    stored = stored_files(stoker)
    require(opens.take() >= count and len(stored) >= count, "the first submit was not seen to read and store")
    yield Figure(f"{count} files: unchanged submit", "ms", [submit() for _ in range(setting.scale.rounds)])
    yield Figure(f"{count} files: opened again", "", [opens.take()]).none()
    yield Figure(f"{count} files: stored again", "", [len(stored_files(stoker) - stored)]).none()


MEASUREMENTS = {
    "start": start_latency,
    "jobs": many_jobs,
    "idle": idle_cost,
    "runner": runner_cost,
    "output": large_output,
    "tail": last_lines,
    "package": unchanged_project,
}
