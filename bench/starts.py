"""How soon a job starts, and how soon many have run."""

import time
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from figures import Figure, Setting, build_stamp, make_fifo, milliseconds_since, require, take_turns, time_start
from queues import SLOTS, Queue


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
        yield Figure(title, "ms", stoker, spooler).at_most_times(1, spooler, "tsp")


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
    yield Figure(f"{count} `true` jobs, one call each", "ms", stoker, spooler).at_most_times(1.5, spooler, "tsp")


MEASUREMENTS = {"start": start_latency, "jobs": many_jobs}
