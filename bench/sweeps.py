"""What a sweep costs: to accept, and for each trial beside xargs."""

import subprocess
import time
from collections.abc import Iterator

from figures import Figure, Setting, milliseconds_since, take_turns
from queues import SLOTS, find_program

TRIALS = 10_000


def accept_sweep(setting: Setting) -> Iterator[Figure]:
    stoker = setting.stoker

    def accept() -> float:
        start = time.monotonic_ns()
        sweep = stoker.call("submit", "--sweep", f"i=1..{TRIALS}", "sleep", "100").strip()
        elapsed = milliseconds_since(start)
        stoker.remove(sweep)
        return elapsed

    (accepted,) = take_turns(setting.scale.rounds, accept)
    yield Figure(f"Accepting a sweep of {TRIALS:,} trials", "ms", accepted).under(1000)


def drain_sweep(setting: Setting) -> Iterator[Figure]:
    stoker = setting.stoker
    count = setting.scale.jobs

    def drain() -> float:
        start = time.monotonic_ns()
        stoker.call("wait", stoker.call("submit", "--sweep", f"i=1..{count}", "true").strip())
        return milliseconds_since(start)

    def run_xargs() -> float:
        start = time.monotonic_ns()
        command = [find_program("xargs"), f"-P{SLOTS}", "-n1", find_program("true")]
        subprocess.run(command, input="i\n" * count, text=True, check=True)
        return milliseconds_since(start)

    drained, by_xargs = take_turns(setting.scale.rounds, drain, run_xargs)
    figure = Figure(f"A sweep of {count} `true`", "ms", drained, by_xargs)
    yield figure.at_least_times(1 / 3, 1 / figure.ratio, f"the speed of `xargs -P{SLOTS}`")


MEASUREMENTS = {"sweep-accept": accept_sweep, "sweep": drain_sweep}
