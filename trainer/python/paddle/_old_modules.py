"""Python 2's cPickle and cStringIO."""

import io
import pickle
from pickle import HIGHEST_PROTOCOL, PickleError, PicklingError, UnpicklingError, dumps
from typing import Any

__all__ = [
    "HIGHEST_PROTOCOL",
    "PickleError",
    "PicklingError",
    "StringIO",
    "UnpicklingError",
    "dump",
    "dumps",
    "load",
    "loads",
]


def load(file: Any, **options: Any) -> Any:
    """Reads Python 2's pickles too, and from a file that was opened as text."""
    return pickle.load(getattr(file, "buffer", file), **{"encoding": "latin-1", **options})


def loads(data: bytes | str, **options: Any) -> Any:
    return load(io.BytesIO(data.encode("latin-1") if isinstance(data, str) else data), **options)


def dump(value: Any, file: Any, protocol: int | None = None) -> None:
    pickle.dump(value, getattr(file, "buffer", file), protocol)


def StringIO(data: bytes | str = "") -> io.BytesIO | io.StringIO:
    return io.BytesIO(data) if isinstance(data, bytes) else io.StringIO(data)
