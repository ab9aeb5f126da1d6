"""Writing a very large log, and reading its end."""

import os
import statistics
import time
from collections.abc import Iterator
from functools import partial

from figures import LOG_LINE, MIB, Figure, Setting, milliseconds_since, require, take_turns, time_call
from queues import WaitingQueue, execute
from workloads import printing_command, time_printing


def large_output(setting: Setting) -> Iterator[Figure]:
    command = printing_command(setting)

    def through_pipe() -> float:
        file = setting.folder / "piped"
        os.sync()
        elapsed = time_call(execute, "/bin/sh", "-c", '"$@" | cat >"$0"', file, *command)
        file.unlink()
        return elapsed

    measurements = [partial(time_printing, queue, partial(queue.submit, *command)) for queue in setting.queues]
    stoker, spooler, pipe = take_turns(setting.scale.rounds, *measurements, through_pipe)
    base = f"piping it to `cat >file` ({statistics.median(pipe):.0f} ms)"
    yield Figure(f"a job printing {setting.scale.log_mib} MiB", "ms", stoker, spooler).at_most_times(2, pipe, base)


def last_lines(setting: Setting) -> Iterator[Figure]:
    def measure(queue: WaitingQueue, job: str) -> float:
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


MEASUREMENTS = {"output": large_output, "tail": last_lines}
