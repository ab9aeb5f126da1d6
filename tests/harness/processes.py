"""Processes, as /proc shows them. A zombie counts as gone, since a container's init may never reap it."""

import os
import signal
from contextlib import suppress
from pathlib import Path

from harness.waiting import wait_until


def _read(pid, name):
    try:
        return Path(f"/proc/{pid}/{name}").read_bytes()
    except OSError:
        return b""


def _status_fields(pid):
    return _read(pid, "stat").rpartition(b")")[2].split()


def _all():
    return [int(name) for name in os.listdir("/proc") if name.isdigit()]


def is_alive(pid: int) -> bool:
    fields = _status_fields(pid)
    # A process whose first thread is a zombie holds its files until its other threads have ended.
    return bool(fields) and (fields[0] not in (b"Z", b"X") or int(fields[17]) > 1)


def is_leak_checker(pid):
    """LeakSanitizer's helper looks like its parent, which waits for ever if it is killed."""
    exit_signal = _status_fields(pid)[35:36]
    return exit_signal == [b"0"]


def state_of(pid):
    return b"".join(_status_fields(pid)[:1]).decode()


def parent_of(pid):
    fields = _status_fields(pid)
    return int(fields[1]) if fields else None


def children_of(pid):
    return [child for child in _all() if parent_of(child) == pid and is_alive(child)]


def arguments_of(pid: int) -> list[str]:
    return [os.fsdecode(argument) for argument in _read(pid, "cmdline").split(b"\0")[:-1]]


def variables_of(pid):
    return dict(os.fsdecode(entry).partition("=")[::2] for entry in _read(pid, "environ").split(b"\0"))


def mentions(pid, path):
    """Whether the process has this path in its arguments or its environment."""
    text = os.fsencode(path)
    return text in _read(pid, "cmdline") or text in _read(pid, "environ")


def mentioning(path):
    return [pid for pid in _all() if mentions(pid, path)]


def wait_until_gone(*pids):
    wait_until(lambda: not any(map(is_alive, pids)), f"the end of processes {pids}")


def kill(*pids):
    """Ends the processes so that none sees another die, and returns once they are gone."""
    for number in (signal.SIGSTOP, signal.SIGKILL):
        for pid in pids:
            with suppress(ProcessLookupError):
                os.kill(pid, number)
    wait_until_gone(*pids)
