"""Stoker and task-spooler behind one interface, each with two slots and a folder of its own."""

import json
import os
import shutil
import socket
import struct
import sys
from abc import ABC, abstractmethod
from contextlib import suppress
from pathlib import Path

from harness.cgroups import CgroupParent

SLOTS = 2


def execute(*words: str | Path, environment: dict[str, str] | None = None) -> str:
    """Runs a program by its path and returns its output, at less cost than the subprocess module's."""
    output, errors = os.memfd_create("output"), os.memfd_create("errors")
    try:
        actions = [(os.POSIX_SPAWN_DUP2, output, 1), (os.POSIX_SPAWN_DUP2, errors, 2)]
        child = os.posix_spawn(words[0], words, environment or os.environ, file_actions=actions)
        if os.waitpid(child, 0)[1] != 0:
            sys.exit(f"bench: {' '.join(map(str, words))} failed\n{os.pread(errors, 4096, 0).decode()}")
        return os.pread(output, os.fstat(output).st_size, 0).decode()
    finally:
        os.close(output)
        os.close(errors)


def find_program(name: str) -> str:
    return shutil.which(name) or sys.exit(f"bench: {name} is missing; run scripts/setup --all")


class Queue(ABC):
    def __init__(self, program: str, folder: Path, **variables: str) -> None:
        folder.mkdir()
        self.program = program
        self.folder = folder
        self.environment = {"PATH": "/usr/bin:/bin", "HOME": str(folder), "LANG": "C.UTF-8", **variables}

    def call(self, *arguments: str | Path) -> str:
        return execute(self.program, *arguments, environment=self.environment)

    @abstractmethod
    def submit(self, *command: str | Path) -> str:
        """Returns the job's id."""

    @abstractmethod
    def wait(self, job: str) -> None:
        """Fails unless the job succeeds."""

    @abstractmethod
    def last_lines(self, job: str) -> str: ...

    @abstractmethod
    def remove(self, job: str) -> None:
        """Removes an ended job's log."""

    @abstractmethod
    def count_succeeded(self) -> int: ...

    @abstractmethod
    def daemons(self) -> list[int]:
        """The processes that stay when no job runs."""

    @abstractmethod
    def close(self) -> None: ...


class Stoker(Queue):
    def __init__(self, program: Path, folder: Path) -> None:
        super().__init__(str(program), folder, STOKER_HOME=str(folder))
        self.cgroup: CgroupParent | None = None
        with suppress(OSError):
            self.cgroup = CgroupParent()
        config = {"local": {"cpus": SLOTS, "cgroup": self.cgroup.name if self.cgroup else "none"}}
        (folder / "config.yaml").write_text(json.dumps(config))

    def submit(self, *command: str | Path) -> str:
        return self.call("submit", "--", *command).strip()

    def wait(self, job: str) -> None:
        self.call("wait", job)

    def last_lines(self, job: str) -> str:
        return self.call("logs", "-n", "10", job)

    def remove(self, job: str) -> None:
        self.call("delete", "--outputs", job)

    def count_succeeded(self) -> int:
        return len(json.loads(self.call("list", "--all", "--status", "succeeded", "--json")))

    def daemons(self) -> list[int]:
        server = json.loads(self.call("server", "status", "--json"))["pid"]
        lists = Path(f"/proc/{server}/task").glob("*/children")
        return [server, *(int(child) for path in lists for child in path.read_text().split())]

    def close(self) -> None:
        try:
            self.call("stop", "--now", *(f"--status={state}" for state in ("queued", "preparing", "running")))
            self.call("server", "stop")
        finally:
            if self.cgroup:
                self.cgroup.remove()


class Spooler(Queue):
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

    def count_succeeded(self) -> int:
        rows = [line.split() for line in self.call("-l").splitlines()]
        return sum(row[1] == "finished" and row[3] == "0" for row in rows)

    def daemons(self) -> list[int]:
        with socket.socket(socket.AF_UNIX) as connection:
            connection.connect(self.socket)
            return [struct.unpack("3i", connection.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, 12))[0]]

    def close(self) -> None:
        self.call("-K")
