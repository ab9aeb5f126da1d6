"""What several measurements give Stoker to do."""

import os
import time
from collections.abc import Callable
from pathlib import Path

from figures import LOG_LINE, MIB, Setting, milliseconds_since
from queues import WaitingQueue


def make_files(top: Path, count: int, in_folder: int, lines: int = 0) -> Path:
    """From folder0/file0 on. No two that have lines are alike."""
    for number in range(count):
        folder = top / f"folder{number // in_folder}"
        if number % in_folder == 0:
            folder.mkdir(parents=True)
        (folder / f"file{number}").write_text(f"line of {number}\n" * lines)
    return top


def printing_command(setting: Setting) -> list[str | Path]:
    """Prints the whole log from the page cache, so that the producer is not what is measured."""
    piece = setting.folder / "lines"
    piece.write_text(LOG_LINE * (4 * MIB // len(LOG_LINE)))
    return ["cat", *[piece] * (setting.scale.log_mib // 4)]


def time_printing(queue: WaitingQueue, submit: Callable[[], str]) -> float:
    """From the submit to the job's end, with nothing else waiting for the disk."""
    os.sync()
    start = time.monotonic_ns()
    job = submit()
    queue.wait(job)
    elapsed = milliseconds_since(start)
    queue.remove(job)
    return elapsed
