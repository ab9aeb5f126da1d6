"""The engine's library, whose functions binding/binding.h describes."""

import atexit
import ctypes
import functools
import os
import weakref
from ctypes import c_bool, c_char_p, c_int, c_int64, c_size_t, c_void_p
from typing import Any

FORM_NUMBERS = 1
FORM_IDS = 2
FORM_SPARSE = 4


class Slot(ctypes.Structure):
    _fields_ = (
        *(("form", c_int), ("width", c_int64), ("rows", c_int64)),
        *(("starts", c_void_p), ("numbers", c_void_p), ("ids", c_void_p), ("row_starts", c_void_p)),
    )


class Batch(ctypes.Structure):
    _fields_ = (("samples", c_int64), ("slot_count", c_size_t), ("slots", ctypes.POINTER(Slot)))


class OutputShape(ctypes.Structure):
    _fields_ = (("forms", c_int64), ("rows", c_int64), ("width", c_int64), ("sequences", c_int64))


# The result, and the arguments after the engine.
SIGNATURES: dict[str, tuple[Any, ...]] = {
    "free": (None,),
    "open": (c_char_p, c_char_p, c_int64, c_int64, c_int64, c_bool),
    "finish": (None,),
    "randomize": (None,),
    "load": (c_char_p, c_char_p),
    "load_parameter": (c_char_p, c_int64, c_char_p),
    "save_parameter": (c_char_p, c_int64, c_char_p),
    "weight": (c_void_p, c_int64),
    "gradient": (c_void_p, c_int64),
    "read": (None, c_int64, c_bool, c_void_p),
    "write": (None, c_int64, c_bool, c_void_p),
    "forward": (c_char_p, ctypes.POINTER(Batch), c_bool),
    "backward": (None,),
    "output_shape": (None, c_int64, ctypes.POINTER(OutputShape)),
    "output": (None, c_int64, c_void_p, c_void_p, c_void_p),
    "totals": (c_void_p, ctypes.POINTER(c_int64)),
    "figures": (c_char_p, c_void_p),
    "start_updater": (c_char_p, c_char_p),
    "begin_batch": (None, c_int64, c_int64),
    "update": (None, c_int64),
    "end_batch": (None,),
    "catch_up": (None,),
    "use_average": (None, c_bool),
}


class EngineError(RuntimeError):
    """What the engine refused, with the layer or the file."""


@functools.cache
def library() -> ctypes.CDLL:
    """Python's lock is held through each call, which keeps two threads out of one engine."""
    loaded = ctypes.PyDLL(os.path.join(os.path.dirname(__file__), "libstoker-engine.so"))
    loaded.engine_new.restype = c_void_p
    for name, (result, *arguments) in SIGNATURES.items():
        function = getattr(loaded, f"engine_{name}")
        function.restype = result
        function.argtypes = [c_void_p, *arguments]
    return loaded


_engines: "weakref.WeakSet[Engine]" = weakref.WeakSet()


@atexit.register
def _finish_engines() -> None:
    for engine in _engines:
        engine.call("finish")


class Engine:
    def __init__(self) -> None:
        self._handle = library().engine_new()
        self.is_on_gpu = False
        weakref.finalize(self, library().engine_free, self._handle).atexit = False
        _engines.add(self)

    def call(self, name: str, *arguments: Any) -> Any:
        return getattr(library(), f"engine_{name}")(self._handle, *arguments)

    def require(self, name: str, *arguments: Any) -> None:
        """Calls a function that returns a message if it fails."""
        if message := self.call(name, *arguments):
            raise EngineError(message.decode(errors="replace"))

    def view(self, address: int, kind: Any, count: int) -> Any:
        """An array in the engine's memory, which keeps the engine alive."""
        array = (kind * count).from_address(address)
        array.engine = self
        return array
