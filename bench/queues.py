"""Stoker and task-spooler behind one interface, each with two slots and a folder of its own."""

import json
import os
import shutil
import socket
import struct
import subprocess
import sys
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from harness.cgroups import CgroupParent
from usage import family

SLOTS = 2
PATIENCE = 60  # seconds
UNFINISHED = {"queued", "running"}


def execute(*words: str | Path, environment: dict[str, str] | None = None) -> str:
    """Runs a program by its path and returns its output, at less cost than the subprocess module's."""
    output, errors = os.memfd_create("output"), os.memfd_create("errors")
    try:
        actions = [(os.POSIX_SPAWN_DUP2, output, 1), (os.POSIX_SPAWN_DUP2, errors, 2)]
        child = os.posix_spawn(words[0], words, environment or os.environ, file_actions=actions)
        if os.waitpid(child, 0)[1] != 0:
            reason = os.pread(errors, os.fstat(errors).st_size, 0).decode(errors="replace")[-4000:]
            sys.exit(f"bench: {' '.join(map(str, words))} failed\n{reason}")
        return os.pread(output, os.fstat(output).st_size, 0).decode()
    finally:
        os.close(output)
        os.close(errors)


def find_program(name: str) -> str:
    return shutil.which(name) or sys.exit(f"bench: {name} is missing; run scripts/setup --all")


def poll(condition: Callable[[], object], seconds: float = PATIENCE) -> bool:
    """Says whether the condition came to hold in time. A costly one is asked less often, to disturb less."""
    deadline = time.monotonic() + seconds
    while True:
        asked = time.monotonic()
        if condition():
            return True
        now = time.monotonic()
        if now >= deadline:
            return False
        time.sleep(min(max(0.1, 10 * (now - asked)), 0.5, deadline - now))


@dataclass
class Progress:
    ended: int
    last_end: int = field(default_factory=time.monotonic_ns)  # when that was first seen


class Queue(ABC):
    name: str
    # Seconds after a job's end until the queue is as ready for another as after a long pause.
    rest = 0.02
    # Whether it looks for work by the clock, so that a start depends on the moment of its submit.
    has_timer = False
    # Seconds until it has surely saved what has happened.
    saving_delay = 0.0

    def __init__(self, program: str, folder: Path, **variables: str) -> None:
        folder.mkdir()
        self.program = program
        self.folder = folder
        self.environment = {"PATH": "/usr/bin:/bin", "HOME": str(folder), "LANG": "C.UTF-8", **variables}

    def run(self, *words: str | Path) -> str:
        return execute(*words, environment=self.environment)

    def attempt(self, *words: str | Path, **options: Any) -> subprocess.CompletedProcess[str]:
        """For a command that may fail, or that needs options of subprocess.run."""
        return subprocess.run(words, env=self.environment, capture_output=True, text=True, check=False, **options)

    def call(self, *arguments: str | Path) -> str:
        return self.run(self.program, *arguments)

    @abstractmethod
    def submit(self, *command: str | Path) -> str:
        """Returns the job's id."""

    def enqueue(self) -> str:
        """Adds a job, by the quickest way, where that is not what is measured."""
        return self.submit("true")

    @abstractmethod
    def states(self) -> dict[str, str]:
        """By id: queued, running, succeeded, or the queue's own word for another end."""

    def settle(self) -> bool:
        """Asks until no job is unfinished, and says whether that came in time."""
        return poll(lambda: UNFINISHED.isdisjoint(self.states().values()))

    def drain(self, jobs: list[str], seconds: float) -> Progress:
        """Returns when all of these have ended, or the time is up."""
        progress = Progress(0)

        def all_have_ended() -> bool:
            nonlocal progress
            states = self.states()
            ended = sum(states[job] not in UNFINISHED for job in jobs)
            if ended > progress.ended:
                progress = Progress(ended)
            return ended == len(jobs)

        poll(all_have_ended, seconds)
        return progress

    @abstractmethod
    def list_jobs(self) -> str:
        """Every unfinished job, as it is shown to a user."""

    @abstractmethod
    def cancel_all(self) -> None: ...

    @abstractmethod
    def version(self) -> str: ...

    @abstractmethod
    def daemons(self) -> list[int]:
        """The processes that stay when no job runs. The first one holds the queue."""

    @abstractmethod
    def recover(self) -> None:
        """Does what its user would after that one has died."""

    @abstractmethod
    def close(self) -> None: ...


class WaitingQueue(Queue):
    """One with a command that returns the moment that a job ends."""

    @abstractmethod
    def wait(self, job: str) -> None:
        """Fails unless the job succeeds."""

    def drain(self, jobs: list[str], seconds: float) -> Progress:
        for job in jobs[-SLOTS:]:
            self.wait(job)
        return Progress(len(jobs))

    @abstractmethod
    def last_lines(self, job: str) -> str: ...

    @abstractmethod
    def remove(self, job: str) -> None:
        """Removes an ended job's log."""


class Stoker(WaitingQueue):
    name = "Stoker"

    def __init__(self, program: Path, folder: Path) -> None:
        super().__init__(str(program), folder, STOKER_HOME=str(folder))
        self.cgroup: CgroupParent | None = None
        with suppress(OSError):
            self.cgroup = CgroupParent()
        self.configuration: dict[str, dict[str, object]] = {}
        self.configure("local", cpus=SLOTS, cgroup=self.cgroup.name if self.cgroup else "none")

    def configure(self, section: str, **keys: object) -> None:
        self.configuration.setdefault(section, {}).update(keys)
        (self.folder / "config.yaml").write_text(json.dumps(self.configuration))

    def ask(self, *arguments: str | Path) -> Any:
        return json.loads(self.call(*arguments, "--json"))

    def submit(self, *command: str | Path, flags: Sequence[str | Path] = ()) -> str:
        return self.call("submit", *flags, "--", *command).strip()

    def wait(self, job: str) -> None:
        self.call("wait", job)

    def last_lines(self, job: str) -> str:
        return self.call("logs", "-n", "10", job)

    def remove(self, job: str) -> None:
        self.call("delete", "--outputs", job)

    def states(self) -> dict[str, str]:
        words = {"pending": "running", "preparing": "running", "stopping": "running"}
        jobs = self.ask("list", "--all")
        return {str(job["id"]): words.get(job["state"], job["state"]) for job in jobs}

    def list_jobs(self) -> str:
        """The plain `list` shows only some of a long queue."""
        return self.call("list", "--status=queued,running")

    def cancel_all(self) -> None:
        self.call("stop", "--now", *(f"--status={state}" for state in ("queued", "preparing", "running")))

    def version(self) -> str:
        return self.call("--version").split()[1]

    def daemons(self) -> list[int]:
        return family(self.ask("server", "status")["pid"])

    def recover(self) -> None:
        self.call("server", "start")

    def close(self) -> None:
        try:
            self.cancel_all()
            self.call("server", "stop")
        finally:
            if self.cgroup:
                self.cgroup.remove()


class Spooler(WaitingQueue):
    name = "task-spooler"

    def __init__(self, folder: Path) -> None:
        self.socket = str(folder / "socket")
        variables = {"TS_SOCKET": self.socket, "TS_SLOTS": str(SLOTS), "TS_MAXFINISHED": "100000"}
        super().__init__(find_program("tsp"), folder, TMPDIR=str(folder), **variables)

    def submit(self, *command: str | Path) -> str:
        return self.call(*command).strip()

    def wait(self, job: str) -> None:
        self.call("-w", job)

    def last_lines(self, job: str) -> str:
        return self.call("-t", job)

    def remove(self, job: str) -> None:
        Path(self.call("-o", job).strip()).unlink()

    def states(self) -> dict[str, str]:
        rows = [line.split() for line in self.list_jobs().splitlines()[1:]]
        return {row[0]: "succeeded" if (row[1], row[3]) == ("finished", "0") else row[1] for row in rows}

    def list_jobs(self) -> str:
        return self.call("-l")

    def cancel_all(self) -> None:
        """The newest first, so that none starts in a freed slot."""
        for job, state in sorted(self.states().items(), key=lambda item: -int(item[0])):
            if state in UNFINISHED:
                self.call("-r" if state == "queued" else "-k", job)

    def version(self) -> str:
        return self.call("-V").split()[2].removeprefix("v")

    def daemons(self) -> list[int]:
        with socket.socket(socket.AF_UNIX) as connection:
            connection.connect(self.socket)
            return [struct.unpack("3i", connection.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, 12))[0]]

    def recover(self) -> None:
        """Any command starts its server."""
        self.list_jobs()

    def close(self) -> None:
        self.call("-K")
