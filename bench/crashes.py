"""What becomes of a queue's jobs when its daemon is killed, and started again."""

import os
import signal
import time
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

from figures import require
from harness.processes import is_alive
from queues import SLOTS, Queue, poll

JUST_ACCEPTED = 3

# Notes its process, waits for the gate beside it, and notes its end.
JOB = """#!/bin/sh
echo $$ >"$1.new" && mv "$1.new" "$1.began"
until [ -e "${0%/*}/gate" ]; do sleep 0.1; done
echo >>"$1.ended"
"""


@dataclass
class Fate:
    ends: list[int]  # how often each job came to its end, by its own account
    shown: Counter[str]  # the states that the queue gives them


def write_job(folder: Path) -> Path:
    folder.mkdir()
    script = folder / "job"
    script.write_text(JOB)
    script.chmod(0o755)
    return script


def fill_slots(queue: Queue, script: Path) -> dict[str, Path]:
    """Returns each job with the stem of its notes, once all of them run."""
    stems = [script.with_name(f"running-{number}") for number in range(SLOTS)]
    jobs = {queue.submit(script, stem): stem for stem in stems}
    have_begun = poll(lambda: all(stem.with_suffix(".began").exists() for stem in stems))
    require(have_begun, f"{queue.name} has not filled its slots")
    return jobs


def fate_of(jobs: dict[str, Path], states: dict[str, str]) -> Fate:
    notes = [stem.with_suffix(".ended") for stem in jobs.values()]
    ends = [len(note.read_text()) if note.exists() else 0 for note in notes]
    return Fate(ends, Counter(states.get(job, "missing") for job in jobs))


def kill_daemon(queue: Queue) -> tuple[Fate, Fate]:
    """The fates of jobs that have run for a while, and of those that were accepted just before the kill."""
    script = write_job(queue.folder / "crash")
    running = fill_slots(queue, script)
    time.sleep(queue.saving_delay)
    daemon = queue.daemons()[0]
    stems = [script.with_name(f"accepted-{number}") for number in range(JUST_ACCEPTED)]
    accepted = {queue.submit(script, stem): stem for stem in stems}
    os.kill(daemon, signal.SIGKILL)
    poll(lambda: not is_alive(daemon))

    queue.recover()
    script.with_name("gate").touch()
    queue.settle()
    # The queue may have lost sight of some.
    poll(lambda: not any(is_alive(int(note.read_text())) for note in script.parent.glob("*.began")))
    states = queue.states()
    return fate_of(running, states), fate_of(accepted, states)
