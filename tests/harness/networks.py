"""Doing something in another network namespace."""

import ctypes
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import TypeVar

CLONE_NEWNET = 0x40000000
Result = TypeVar("Result")


def enter_network(namespace: str | Path) -> None:
    """Moves the calling thread, and what it starts from now on."""
    with open(namespace) as file:
        assert ctypes.CDLL(None).setns(file.fileno(), CLONE_NEWNET) == 0


def in_network(namespace: str | Path, function: Callable[[], Result]) -> Result:
    """The result of a function that runs there. A socket that it makes stays there."""
    with ThreadPoolExecutor(1, initializer=enter_network, initargs=(namespace,)) as thread:
        return thread.submit(function).result()
