"""A long history and queue, and many running jobs, each at two sizes. docs/scale.md has the method."""

import itertools
import os
import signal
import sqlite3
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from figures import LOG_LINE, Figure, make_fifo, require, take_turns, time_call
from harness.history import copy_job
from queues import SLOTS, Stoker, find_program, poll
from report import describe_machine, print_table
from usage import peak_mib, processor_time

GROWTH = 10  # from the smaller size to the larger
# A cost for each job should not grow at all. This allows for noise, deeper trees and colder caches.
SAME_COST = 1.5
PATIENCE = 120  # seconds
# Waiting on a pipe, unlike `sleep`, takes no process.
PRINTER = 'echo "$0"; : <"$1"; read -t "$3" <>"$2"; while :; do echo "$0"; read -t 1 <>"$2"; done'
NO_SLOT = ["--cpu", "0"]
ARGUMENTS = ["train.py", "--data", "/datasets/imagenet", "--lr", "0.1", "--epochs", "90"]


@dataclass
class Sizes:
    ended: int
    queued: int
    running: int
    calls: int
    rounds: int
    batch: int  # jobs that are run in a round


FULL = Sizes(ended=1_000_000, queued=100_000, running=1000, calls=200, rounds=5, batch=100)
QUICK = Sizes(ended=2000, queued=1000, running=10, calls=3, rounds=1, batch=4)


def count_jobs(stoker: Stoker, kind: str) -> int:
    return int(stoker.ask("server", "status")["jobs"][kind])


def server_and_link(stoker: Stoker) -> list[int]:
    """Without the runners, which are below the link."""
    return stoker.daemons()[:2]


def await_condition(holds: Callable[[], bool], what: str) -> None:
    require(poll(holds, PATIENCE), f"{what} took over {PATIENCE} s")


def steps(marks: tuple[float, ...], count: int) -> list[float]:
    return [(later - earlier) / count for earlier, later in itertools.pairwise(marks)]


def compare(title: str, unit: str, samples: list[list[float]], limit: float, base: str) -> Figure:
    """The samples are those of the larger case, and of its base."""
    return Figure(title, unit, samples[0], samples[1]).at_most_times(limit, samples[1], base)


# A long history and a long queue


def block(stoker: Stoker) -> str:
    """Holds every slot. Its time limit gives `show` a start to estimate."""
    job = stoker.submit("sleep", "86400", flags=["--cpu", str(SLOTS), "--priority", "1", "--timeout", "1d"])
    await_condition(lambda: stoker.ask("show", job)["state"] == "running", "a start")
    return job


class History:
    """A server whose jobs are copies of two real ones, since running them all would take an hour."""

    def __init__(self, stoker: Stoker, ended: int, queued: int) -> None:
        self.stoker = stoker
        succeeded = stoker.submit("true", *ARGUMENTS)
        stoker.wait(succeeded)
        self.blocker = block(stoker)
        waiting = stoker.submit("true", *ARGUMENTS)
        stoker.call("server", "stop")
        self.ended = copy_job(stoker.folder, int(succeeded), ended)
        self.queued = copy_job(stoker.folder, int(waiting), queued)
        stoker.call("server", "start")
        require(count_jobs(stoker, "queued") == queued + 1, "the server has not taken up its queue")

    def drain(self, sizes: Sizes) -> tuple[list[float], list[float]]:
        """The time for each job in each round, by the clock and of the server's processors."""
        stoker, pids = self.stoker, server_and_link(self.stoker)
        stoker.call("stop", "--now", self.blocker)
        marks = []
        for number in range(sizes.rounds + 1):
            stoker.wait(str(self.queued[number * sizes.batch]))
            marks.append((time.monotonic_ns() / 1e6, processor_time(pids)))
        self.blocker = block(stoker)
        wall, used = zip(*marks, strict=True)
        return steps(wall, sizes.batch), steps(used, sizes.batch)

    def close(self) -> None:
        """Stopping the whole queue would take minutes, so the server forgets it."""
        self.stoker.call("server", "stop")
        with closing(sqlite3.connect(self.stoker.folder / "stoker.db")) as database, database:
            database.execute("DELETE FROM jobs WHERE id >= ? AND state = 'queued'", [self.queued[0]])


def commands(empty: Stoker, one: History, full: History, sizes: Sizes) -> Iterator[Figure]:
    def beside(title: str, base: Stoker, words: Callable[[History], list[str]]) -> Figure:
        calls = (partial(time_call, full.stoker.call, *words(full)), partial(time_call, base.call, *words(one)))
        return compare(title, "ms", take_turns(sizes.calls, *calls), 2, "an empty server's")

    require(len(full.stoker.call("list").splitlines()) > 30, "the list is too short")
    yield beside("  `list`", empty, lambda _: ["list"])
    yield beside("  `show` of an ended job", one.stoker, lambda h: ["show", str(h.ended[len(h.ended) // 2])])
    yield beside("  `show` of the first queued job", one.stoker, lambda h: ["show", str(h.queued[0])])
    yield beside("  `show` of the last", one.stoker, lambda h: ["show", str(h.queued[-1])])
    yield beside("  `submit`", one.stoker, lambda _: ["submit", "--", "true", *ARGUMENTS])


def long_history(make_stoker: Callable[[], Stoker], sizes: Sizes) -> Iterator[Figure]:
    with ExitStack() as stack:
        empty = stack.enter_context(closing(make_stoker()))
        empty.call("server", "start")
        one, tenth, full = (
            stack.enter_context(closing(History(stack.enter_context(closing(make_stoker())), ended, queued)))
            for ended, queued in (
                (1, 1),
                (sizes.ended // GROWTH, sizes.queued // GROWTH),
                (sizes.ended, sizes.queued),
            )
        )
        os.sync()
        restarts = take_turns(
            sizes.rounds, *(partial(time_call, h.stoker.call, "server", "restart") for h in (full, tenth))
        )
        title = f"{sizes.ended:,} ended, {sizes.queued:,} queued: restart"
        yield Figure(title, "ms", restarts[0]).under(2000)
        yield compare("  beside a tenth of them", "ms", restarts, GROWTH, "that")
        yield from commands(empty, one, full, sizes)
        (wall, used), (tenth_wall, tenth_used) = full.drain(sizes), tenth.drain(sizes)
        yield compare("  running a queued job", "ms", [wall, tenth_wall], SAME_COST, "that with a tenth")
        yield compare("  the server's processor time in that", "ms", [used, tenth_used], SAME_COST, "that")
        memory = [[peak_mib(server_and_link(h.stoker))] for h in (full, tenth)]
        yield Figure("  the server's peak memory, beside a tenth", "MiB", memory[0], memory[1]).under(200)


# Many running jobs


class Crowd:
    """Jobs that each have a `logs -f`, and print a line a second once the gate is open. One more is queued."""

    def __init__(self, stoker: Stoker, count: int) -> None:
        self.stoker = stoker
        self.count = count
        self.followers: list[int] = []
        self.output = stoker.folder / "followed"
        self.gate = make_fifo(stoker.folder / "gate")
        self.silence = make_fifo(stoker.folder / "silence")

    def start(self) -> float:
        """Returns the server's processor time for each job."""
        stoker = self.stoker
        block(stoker)
        stoker.submit("true")
        pids = server_and_link(stoker)
        before = processor_time(pids)
        for number in range(self.count):
            phase = f"{number / self.count:.3f}"
            command = [
                find_program("bash"),
                "-c",
                PRINTER,
                LOG_LINE.strip(),
                str(self.gate),
                str(self.silence),
                phase,
            ]
            self.follow(stoker.submit(*command, flags=NO_SLOT))
        await_condition(lambda: self.count_lines() == self.count, "starting the jobs")
        return (processor_time(pids) - before) / self.count

    def follow(self, job: str) -> None:
        flags = os.O_WRONLY | os.O_CREAT | os.O_APPEND
        actions = [
            (os.POSIX_SPAWN_OPEN, 1, self.output, flags, 0o600),
            (os.POSIX_SPAWN_OPEN, 2, os.devnull, flags, 0),
        ]
        words = [self.stoker.program, "logs", "-f", job]
        self.followers.append(os.posix_spawn(words[0], words, self.stoker.environment, file_actions=actions))

    def count_lines(self) -> int:
        return self.output.stat().st_size // len(LOG_LINE)

    def cost_of_line(self) -> float:
        """The server's processor time, in microseconds."""
        pids = server_and_link(self.stoker)
        before, lines = processor_time(pids), self.count_lines()
        await_condition(lambda: self.count_lines() >= lines + self.count, "printing")
        return (processor_time(pids) - before) * 1000 / (self.count_lines() - lines)

    def run_one_more(self) -> None:
        self.stoker.wait(self.stoker.submit("true", flags=NO_SLOT))

    def close(self) -> None:
        for follower in self.followers:
            os.kill(follower, signal.SIGKILL)
            os.waitpid(follower, 0)


def measure_crowd(make_stoker: Callable[[], Stoker], count: int, sizes: Sizes) -> dict[str, list[float]]:
    """The two sizes cannot take turns, since one's jobs would be a load on the other."""
    with closing(make_stoker()) as stoker, closing(Crowd(stoker, count)) as crowd, ExitStack() as stack:
        samples = {"start": [crowd.start()]}
        stack.enter_context(crowd.gate.open("w"))
        samples["line"] = [crowd.cost_of_line() for _ in range(sizes.rounds)]
        samples["list"] = [time_call(stoker.call, "list") for _ in range(sizes.calls)]
        samples["whole"] = [time_call(stoker.call, "list", "-s", "running") for _ in range(4 * sizes.rounds)]
        samples["job"] = [time_call(crowd.run_one_more) for _ in range(sizes.batch)]
        samples["memory"] = [peak_mib(server_and_link(stoker))]
        samples["restart"] = [time_call(stoker.call, "server", "restart") for _ in range(sizes.rounds)]
        require(count_jobs(stoker, "active") == count + 1, "not every job is still running")
    return samples


def many_running(make_stoker: Callable[[], Stoker], sizes: Sizes) -> Iterator[Figure]:
    tenth = measure_crowd(make_stoker, sizes.running // GROWTH, sizes)
    full = measure_crowd(make_stoker, sizes.running, sizes)
    listing = Figure(f"{sizes.running:,} running and followed: `list`", "ms", full["list"], tenth["list"])
    listing.goal = "nine in ten under 20 ms"
    listing.met = sorted(full["list"])[len(full["list"]) * 9 // 10] < 20
    yield listing
    for key, title, unit, limit in (
        ("whole", "`list -s running`", "ms", GROWTH),
        ("job", "one more job, from submit to its end", "ms", SAME_COST),
        ("start", "server's time to start and follow one", "ms", SAME_COST),
        ("line", "server's time to relay a line", "us", SAME_COST),
        ("restart", "restart", "ms", GROWTH),
        ("memory", "the server's peak memory", "MiB", GROWTH),
    ):
        yield compare(f"  {title}", unit, [full[key], tenth[key]], limit, "that with a tenth")


def measure_scale(binary: Path, quick: bool) -> None:
    sizes = QUICK if quick else FULL
    with tempfile.TemporaryDirectory(prefix="stoker-bench-") as name:
        folder = Path(name)
        homes = (folder / f"stoker-{number}" for number in itertools.count())
        machine = describe_machine(folder)
        print(f"{machine} Medians, with quartiles, of {sizes.calls} short or {sizes.rounds} long runs.")
        for measurement in (long_history, many_running):
            print_table("Base", measurement(lambda: Stoker(binary, next(homes)), sizes))
