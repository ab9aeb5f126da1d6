"""A model at work: GradientMachine, with its parameters and its evaluator."""

import ctypes
import json
import os
import time
from collections.abc import Callable, Iterable, Mapping
from typing import Any

import numpy

from py_paddle import _engine
from py_paddle._arguments import Arguments, Array, IVector, Matrix, Slot, Vector, address

PASS_TRAIN = 0
PASS_TEST = 1
PARAMETER_VALUE = 0
PARAMETER_GRADIENT = 1
CREATE_MODE_NORMAL = 0
CREATE_MODE_TESTING = 4

MOST_THREADS = 256

Path = str | os.PathLike[str]

_flags = {"trainer_count": 1, "seed": 1, "use_gpu": 0, "gpu_id": 0}
_SWITCHES = dict.fromkeys(("true", "1", "yes", "t", "y"), 1) | dict.fromkeys(("false", "0", "no", "f", "n"), 0)


def initPaddle(*flags: str) -> None:
    """Takes --trainer_count, --seed, --use_gpu and --gpu_id for the machines that are made afterwards."""
    for flag in flags:
        name, has_value, value = flag.lstrip("-").partition("=")
        if name in ("use_gpu", "nouse_gpu") and not has_value:
            name, value = "use_gpu", str(name == "use_gpu")
        if name == "use_gpu" and value.lower() not in _SWITCHES:
            raise ValueError(f"--use_gpu cannot be {value!r}; use true or false")
        if name == "trainer_count" and not 1 <= int(value) <= MOST_THREADS:
            raise ValueError(f"--trainer_count must be from 1 to {MOST_THREADS}")
        if name == "gpu_id" and not 0 <= int(value) < MOST_THREADS:
            raise ValueError(f"--gpu_id must be from 0 to {MOST_THREADS - 1}")
        if name in _flags:
            _flags[name] = _SWITCHES[value.lower()] if name == "use_gpu" else int(value)


def isUsingGpu() -> bool:
    return bool(_flags["use_gpu"])


class GpuVector(Vector):
    """A parameter's value or gradient on a GPU. Each use copies it from there or to there."""

    def __init__(self, parameter: "Parameter", is_gradient: bool) -> None:
        self._parameter = parameter
        self._is_gradient = is_gradient

    def _copy(self, direction: str, numbers: Array) -> None:
        self._parameter.engine.call(direction, self._parameter.getID(), self._is_gradient, address(numbers))

    def __getattr__(self, name: str) -> Array:
        """What Vector's other methods read as `array`."""
        if name != "array":
            raise AttributeError(name)
        return self.copyToNumpyArray()

    def getSize(self) -> int:
        return self._parameter.getSize()

    __len__ = getSize

    def toNumpyArrayInplace(self) -> Array:
        raise _engine.EngineError("it is in a GPU's memory; use copyToNumpyArray() and copyFromNumpyArray()")

    def copyToNumpyArray(self) -> Array:
        numbers = numpy.empty(self.getSize(), self.dtype)
        self._copy("read", numbers)
        return numbers

    def copyFromNumpyArray(self, data: Array) -> None:
        checked = Vector(numpy.empty(self.getSize(), self.dtype))
        checked.copyFromNumpyArray(data)
        self._copy("write", checked.array)


class Parameter:
    def __init__(self, engine: _engine.Engine, index: int, description: Mapping[str, Any]) -> None:
        self.engine = engine
        self._index = index
        self.description = description

    def getID(self) -> int:
        return self._index

    def getName(self) -> str:
        return str(self.description["name"])

    def getSize(self) -> int:
        return int(self.description["rows"] * self.description["columns"])

    __len__ = getSize

    def getBuf(self, type: int) -> Vector:
        """The engine's own PARAMETER_VALUE, or the PARAMETER_GRADIENT so far."""
        place = self.engine.call({PARAMETER_VALUE: "weight", PARAMETER_GRADIENT: "gradient"}[type], self._index)
        if not place:
            raise ValueError(f"'{self.getName()}' has no gradient: it is static, or its machine is for testing")
        if self.engine.is_on_gpu:
            return GpuVector(self, type == PARAMETER_GRADIENT)
        return Vector(numpy.ctypeslib.as_array(self.engine.view(place, ctypes.c_float, self.getSize())))

    def setValueUpdated(self) -> None:
        """There is nothing to do: a change to the value counts at once."""

    def save(self, filename: Path) -> bool:
        self.engine.require("save_parameter", self._index, os.fsencode(filename))
        return True

    def load(self, filename: Path) -> bool:
        self.engine.require("load_parameter", self._index, os.fsencode(filename))
        return True


class Evaluator:
    """The config's evaluators, over the batches that were given to GradientMachine.eval() since start()."""

    def __init__(self, engine: _engine.Engine) -> None:
        self._engine = engine
        self._totals = numpy.zeros_like(self._last_totals())

    def _last_totals(self) -> Array:
        count = ctypes.c_int64()
        place = self._engine.call("totals", count)
        return numpy.ctypeslib.as_array(self._engine.view(place, ctypes.c_double, count.value))

    def _figures(self) -> dict[str, float]:
        return dict(json.loads(self._engine.call("figures", address(self._totals))))

    def add_last_batch(self) -> None:
        self._totals += self._last_totals()

    def start(self) -> None:
        self._totals[:] = 0

    def finish(self) -> None:
        """There is nothing to do: the figures are always current."""

    def getNames(self) -> list[str]:
        return list(self._figures())

    def getValue(self, name: str) -> float:
        return self._figures()[name]

    def toString(self) -> str:
        return "".join(f"{name}={value:g} " for name, value in self._figures().items())

    __str__ = toString


class GradientMachine:
    """A model with its parameters, which start at random."""

    def __init__(self, model_config: Mapping[str, Any], learns: bool) -> None:
        if not isinstance(model_config, Mapping) or "layers" not in model_config:
            raise TypeError("a GradientMachine is made of parse_config(...).model_config")
        self.engine = _engine.Engine()
        seed = _flags["seed"] or time.time_ns()
        self.engine.is_on_gpu = isUsingGpu()
        units = _flags["trainer_count"], _flags["gpu_id"] if isUsingGpu() else -1
        self.engine.require("open", json.dumps(model_config).encode(), *units, seed, learns)
        self.engine.call("randomize")
        self.learns = learns
        self._inputs: list[str] = model_config["inputs"]
        self._outputs: list[str] = model_config["outputs"]
        self._layers = {layer["name"]: index for index, layer in enumerate(model_config["layers"])}
        self._parameters = [Parameter(self.engine, *each) for each in enumerate(model_config["parameters"])]
        self._batch: list[Any] = []  # all that the engine's last batch points to
        self._can_go_backward = False

    @staticmethod
    def createFromConfigProto(
        protoObj: Mapping[str, Any], createMode: int = CREATE_MODE_NORMAL, paramTypes: Iterable[int] = ()
    ) -> "GradientMachine":
        """From parse_config(...).model_config. CREATE_MODE_TESTING saves the memory of the gradients."""
        return GradientMachine(protoObj, learns=createMode != CREATE_MODE_TESTING)

    def start(self) -> None:
        """There is nothing to do, here or in finish() and onPassEnd()."""

    finish = start
    onPassEnd = start

    def randParameters(self) -> None:
        self.engine.call("randomize")

    def loadParameters(self, path: Path) -> None:
        """From a pass folder."""
        self.engine.require("load", os.fsencode(path))

    def getParameters(self) -> list[Parameter]:
        return list(self._parameters)

    def getNonStaticParameters(self) -> list[Parameter]:
        return [parameter for parameter in self._parameters if not parameter.description["is_static"]]

    def getParameterSize(self) -> int:
        return len(self._parameters)

    def getParameter(self, i: int) -> Parameter:
        return self._parameters[i]

    def _make_batch(self, arguments: Arguments, kept: list[Any]) -> _engine.Batch:
        if not isinstance(arguments, Arguments) or len(arguments.slots) < len(self._inputs):
            raise ValueError(f"it needs Arguments, as from a DataProviderConverter, for {', '.join(self._inputs)}")
        slots = (_engine.Slot * len(self._inputs))()
        for index, name in enumerate(self._inputs):
            try:
                slots[index] = arguments.slots[index].for_engine(kept)
            except ValueError as error:
                raise ValueError(f"input '{name}': {error}") from None
        counts = {slot.samples() for slot in arguments.slots[: len(self._inputs)]}
        if len(counts) != 1 or 0 in counts:
            raise ValueError(f"all inputs need the same number of samples, and some; they have {sorted(counts)}")
        return _engine.Batch(counts.pop(), len(slots), slots)

    def _output(self, name: str) -> Slot:
        if name not in self._layers:
            raise KeyError(
                f"there is no layer '{name}' outside recurrent groups; there are {', '.join(self._layers)}"
            )
        if not self._batch:
            raise RuntimeError("there are no outputs before a forward pass")
        shape = _engine.OutputShape()
        self.engine.call("output_shape", self._layers[name], shape)
        slot = Slot()
        if shape.forms & _engine.FORM_NUMBERS:
            slot.value = Matrix(numpy.zeros((shape.rows, shape.width), numpy.float32))
        if shape.forms & _engine.FORM_IDS:
            slot.ids = IVector(numpy.zeros(shape.rows, numpy.int32))
        if shape.sequences >= 0:
            slot.starts = IVector(numpy.zeros(shape.sequences + 1, numpy.int32))
        places = (None if each is None else address(each.array) for each in (slot.value, slot.ids, slot.starts))
        self.engine.call("output", self._layers[name], *places)
        return slot

    def forward(self, inArgs: Arguments, outArgs: Arguments, passType: int) -> None:
        """Puts the outputs in `outArgs`. PASS_TRAIN uses dropout and the batch's statistics."""
        kept: list[Any] = []
        batch = self._make_batch(inArgs, kept)
        self._batch, self._can_go_backward = [], False
        self.engine.require("forward", batch, passType == PASS_TRAIN)
        self._batch, self._can_go_backward = [batch, kept], self.learns and passType == PASS_TRAIN
        outArgs.slots = [self._output(name) for name in self._outputs]

    def backward(self, callback: Callable[[Parameter], object] | None = None) -> None:
        """Adds to the gradients, and then calls `callback` with each parameter that has one."""
        if not self._can_go_backward:
            raise RuntimeError("backward() must follow a forward() with PASS_TRAIN, on a machine that learns")
        self._can_go_backward = False
        self.engine.call("backward")
        for parameter in self.getNonStaticParameters() if callback else []:
            callback(parameter)  # type: ignore[misc]

    def forwardBackward(
        self,
        inArgs: Arguments,
        outArgs: Arguments,
        passType: int,
        callback: Callable[[Parameter], object] | None = None,
    ) -> None:
        self.forward(inArgs, outArgs, passType)
        self.backward(callback)

    def forwardTest(self, inArgs: Arguments) -> list[dict[str, Array]]:
        """For each output, its `value` (rows of numbers) and its `id`, of which one may be None."""
        outputs = Arguments()
        self.forward(inArgs, outputs, PASS_TEST)
        return [slot.as_dict() for slot in outputs.slots]

    def getLayerOutput(self, layerName: str) -> Arguments:
        return Arguments([self._output(layerName)])

    def getLayerOutputs(self, layerNames: str | Iterable[str]) -> dict[str, dict[str, Array]]:
        """Any layers' outputs from the last forward pass, as forwardTest() gives them."""
        names = [layerNames] if isinstance(layerNames, str) else layerNames
        return {name: self._output(name).as_dict() for name in names}

    def makeEvaluator(self) -> Evaluator:
        return Evaluator(self.engine)

    def eval(self, evaluator: Evaluator) -> None:
        """Adds the last forward pass to an evaluator of this machine."""
        evaluator.add_last_batch()
