"""The tests' lab: hosts that are namespaces with no route out."""

import ctypes
import json
import os
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any, BinaryIO

from figures import build_stamp, make_fifo, require
from queues import execute, find_program

COMMAND = Path(__file__).resolve().parents[1] / "tests/lab/lab"
IMAGE = "localhost/busybox:test"


def enter_namespaces(namespaces: Sequence[BinaryIO]) -> None:
    libc = ctypes.CDLL(None, use_errno=True)
    for namespace in namespaces:
        if libc.setns(namespace.fileno(), 0) != 0:
            raise OSError(ctypes.get_errno(), f"cannot enter {namespace.name}")


class Lab:
    """Commands run on the lab's laptop, as its ordinary user, in a project of one file."""

    def __init__(self, binary: Path) -> None:
        require(os.geteuid() == 0, "the lab needs root")
        self.binary = binary
        self.folder = Path(tempfile.mkdtemp(prefix="stoker-lab-"))
        self.home = self.disk("laptop") / "home/lab"
        self.prefix: list[str] = []

    def disk(self, name: str) -> Path:
        return self.folder / "disks" / name

    def start(self, parts: tuple[str, ...], configuration: object) -> None:
        execute(COMMAND, "up", self.folder, *parts, environment={"STOKER_BIN": str(self.binary)})
        self.laptop = int((self.folder / "hosts/laptop.pid").read_text())
        owner = self.home.stat()
        self.prefix = [
            *(find_program("nsenter"), f"--target={self.laptop}", "--net", "--uts", "--mount"),
            *(f"--setuid={owner.st_uid}", f"--setgid={owner.st_gid}"),
            *("env", "-i", "--chdir=/home/lab/project", "PATH=/usr/local/bin:/usr/bin:/bin", "HOME=/home/lab"),
        ]
        self.write(".config/stoker/config.yaml", json.dumps(configuration))
        self.write("project/train.py", "pass\n")

    def write(self, name: str, text: str) -> None:
        path = self.home / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)

    def call(self, *words: str | Path) -> str:
        return execute(*self.prefix, *words)

    def ask(self, *arguments: str) -> Any:
        return json.loads(self.call("stoker", *arguments, "--json"))

    def submit(self, cloud: str, *command: str | Path, flags: Sequence[str] = ()) -> str:
        return self.call("stoker", "submit", "--cloud", cloud, *flags, "--", *command).strip()

    def make_probe(self, disk: str, name: str) -> tuple[Path, Path]:
        """A program that writes the time, and the pipe that it writes to."""
        folder = self.disk(disk) / name
        folder.mkdir()
        fifo = make_fifo(folder / "fifo")
        fifo.chmod(0o666)
        return build_stamp(folder), fifo

    @contextmanager
    def on_laptop(self) -> Iterator[None]:
        """Moves this process there, as root, so that what it starts is not slowed by a command that enters."""
        with ExitStack() as way_back:
            way_back.callback(os.chdir, Path.cwd())
            own, its = (
                [way_back.enter_context(open(f"/proc/{pid}/ns/{kind}", "rb")) for kind in ("net", "uts", "mnt")]
                for pid in ("self", self.laptop)
            )
            way_back.callback(enter_namespaces, own)
            enter_namespaces(its)
            yield

    def bytes_sent(self) -> int:
        interfaces = Path(f"/proc/{self.laptop}/net/dev").read_text()
        return int(interfaces.partition("eth0:")[2].split()[8])

    def close(self) -> None:
        execute(COMMAND, "down", self.folder)
