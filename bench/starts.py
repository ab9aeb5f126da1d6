"""How soon a job starts, and how soon many have run."""

import itertools
import math
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from figures import (
    Figure,
    Setting,
    build_stamp,
    make_fifo,
    milliseconds_since,
    require,
    spread_pauses,
    take_turns,
    time_start,
)
from queues import PATIENCE, UNFINISHED, Queue

# Of a round's time. In the rest, a queue with a slow command finishes what it was given.
SUBMITTING_SHARE = 0.75


@dataclass
class Batch:
    jobs: int
    milliseconds: float


def start_timer(queue: Queue, submit: Callable[[], str], fifo: Path) -> Callable[[], float]:
    pauses = spread_pauses(queue.rest) if queue.has_timer else itertools.repeat(queue.rest)

    def measure() -> float:
        jobs = []
        latency = time_start(lambda: jobs.append(submit()), fifo, next(pauses))
        queue.drain(jobs, PATIENCE)
        return latency

    return measure


def submit_many(submit: Callable[[], str], count: int, seconds: float) -> list[str]:
    deadline = time.monotonic() + seconds
    jobs = [submit()]
    while len(jobs) < count and time.monotonic() < deadline:
        jobs.append(submit())
    return jobs


def run_batch(queue: Queue, count: int, seconds: float = math.inf) -> Batch:
    """Timed up to the last end. Jobs that have not ended when the time is up are cancelled, and not counted."""
    start = time.monotonic_ns()
    jobs = submit_many(partial(queue.submit, "true"), count, seconds * SUBMITTING_SHARE)
    progress = queue.drain(jobs, seconds - milliseconds_since(start) / 1000)
    states = queue.states()
    require({states[job] for job in jobs} <= {"succeeded", *UNFINISHED}, f"a job of {queue.name} has failed")
    if progress.ended < len(jobs):
        queue.cancel_all()
    require(queue.settle(), f"jobs of {queue.name} do not end")
    return Batch(progress.ended, (progress.last_end - start) / 1e6)


def start_figure(what: str, stoker: list[float], spooler: list[float]) -> Figure:
    return Figure(f"submit to {what}", "ms", stoker, spooler).at_most_times(1, spooler, "tsp")


def batch_figure(count: int, *batches: list[Batch]) -> Figure:
    stoker, spooler = ([batch.milliseconds for batch in rounds] for rounds in batches)
    return Figure(f"{count} `true` jobs, one call each", "ms", stoker, spooler).at_most_times(1.5, spooler, "tsp")


def start_latency(setting: Setting) -> Iterator[Figure]:
    script = setting.folder / "stamp.sh"
    script.write_text('#!/bin/sh\ndate +%s%N >"$1"\n')
    script.chmod(0o755)
    fifo = make_fifo(setting.folder / "stamps")
    programs = {"a shell script's first line": script, "a static program's main()": build_stamp(setting.folder)}
    for what, program in programs.items():
        timers = (start_timer(queue, partial(queue.submit, program, fifo), fifo) for queue in setting.queues)
        yield start_figure(what, *take_turns(setting.scale.starts, *timers))


def many_jobs(setting: Setting) -> Iterator[Figure]:
    count = setting.scale.jobs
    rounds = (partial(run_batch, queue, count) for queue in setting.queues)
    yield batch_figure(count, *take_turns(setting.scale.rounds, *rounds))


MEASUREMENTS = {"start": start_latency, "jobs": many_jobs}
