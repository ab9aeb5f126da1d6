"""What the server and a runner cost while nothing happens."""

import time
from collections.abc import Iterator

from figures import Figure, Setting, make_fifo
from usage import context_switches, resident_mib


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


MEASUREMENTS = {"idle": idle_cost, "runner": runner_cost}
