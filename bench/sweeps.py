"""What a sweep costs: to accept, and for each trial beside xargs."""

import time
from collections.abc import Iterator
from functools import partial

from figures import Figure, Setting, milliseconds_since, take_turns, time_call
from queues import SLOTS, find_program

TRIALS = 10_000


def accept_sweep(setting: Setting) -> Iterator[Figure]:
    stoker = setting.stoker

    def accept() -> float:
        start = time.monotonic_ns()
        sweep = stoker.submit("sleep", "100", flags=["--sweep", f"i=1..{TRIALS}"])
        elapsed = milliseconds_since(start)
        stoker.remove(sweep)
        return elapsed

    (accepted,) = take_turns(setting.scale.rounds, accept)
    yield Figure(f"Accepting a sweep of {TRIALS:,} trials", "ms", accepted).under(1000)


def drain_sweep(setting: Setting) -> Iterator[Figure]:
    stoker = setting.stoker
    count = setting.scale.jobs

    def drain() -> None:
        stoker.wait(stoker.submit("true", flags=["--sweep", f"i=1..{count}"]))

    items = setting.folder / "items"
    items.write_text("i\n" * count)
    xargs = (find_program("xargs"), f"--arg-file={items}", f"-P{SLOTS}", "-n1", "true")
    drained, by_xargs = take_turns(
        setting.scale.rounds, partial(time_call, drain), partial(time_call, stoker.run, *xargs)
    )
    figure = Figure(f"A sweep of {count} `true`", "ms", drained, by_xargs)
    yield figure.at_least_times(1 / 3, 1 / figure.ratio, f"the speed of `xargs -P{SLOTS}`")


MEASUREMENTS = {"sweep-accept": accept_sweep, "sweep": drain_sweep}
