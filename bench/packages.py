"""Submitting a project of many files, and the same again."""

import ctypes
import os
import struct
import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from figures import (
    MIB,
    Figure,
    Setting,
    milliseconds_since,
    require,
)
from queues import Stoker
from workloads import make_files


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
    project = make_files(setting.folder / "project", count, 100, lines=200)
    time.sleep(3)  # Stoker does not trust the times of a file that has only just changed
    opens = OpenCounter(list(project.iterdir()))

    def submit() -> float:
        start = time.monotonic_ns()
        job = stoker.submit("true", flags=["--package", project])
        elapsed = milliseconds_since(start)
        stoker.wait(job)
        return elapsed

    yield Figure(f"{count} files: first submit", "ms", [submit()])
    stored = stored_files(stoker)
    require(opens.take() >= count and len(stored) >= count, "the first submit was not seen to read and store")
    yield Figure(f"{count} files: unchanged submit", "ms", [submit() for _ in range(setting.scale.rounds)])
    yield Figure(f"{count} files: opened again", "", [opens.take()]).none()
    yield Figure(f"{count} files: stored again", "", [len(stored_files(stoker) - stored)]).none()


MEASUREMENTS = {"package": unchanged_project}
