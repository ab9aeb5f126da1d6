"""What processes use, as /proc shows it. One that has gone counts for nothing."""

import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path


def read_all(pids: list[int], pattern: str) -> Iterator[str]:
    for pid in pids:
        with suppress(OSError):
            yield from [path.read_text() for path in Path(f"/proc/{pid}").glob(pattern)]


def add_up(pids: list[int], pattern: str, field: str) -> int:
    text = "".join(read_all(pids, pattern))
    return sum(map(int, re.findall(rf"^{field}:\s+(\d+)", text, re.MULTILINE)))


def children(pid: int) -> list[int]:
    return [int(child) for text in read_all([pid], "task/*/children") for child in text.split()]


def family(pid: int) -> list[int]:
    """A process and all below it."""
    return [pid, *(member for child in children(pid) for member in family(child))]


def resident_mib(pids: list[int]) -> float:
    return add_up(pids, "smaps_rollup", "Rss") / 1024


def proportional_mib(pids: list[int]) -> float:
    """A page that is shared is divided among the processes that have it."""
    return add_up(pids, "smaps_rollup", "Pss") / 1024


def peak_mib(pids: list[int]) -> float:
    return add_up(pids, "status", "VmHWM") / 1024


def context_switches(pids: list[int]) -> int:
    return add_up(pids, "task/*/status", r"\w+_ctxt_switches")


def processor_time(pids: list[int]) -> float:
    """In milliseconds, without their children's."""
    return sum(int(text.split()[0]) for text in read_all(pids, "task/*/schedstat")) / 1e6
