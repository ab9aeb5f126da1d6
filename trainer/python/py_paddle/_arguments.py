"""Batches going into a GradientMachine and outputs coming out, in numpy arrays."""

from collections.abc import Iterable
from typing import Any

import numpy

from py_paddle import _engine

Array = Any


class Vector:
    """An array of float32. That of a parameter is the engine's own memory."""

    dtype: Any = numpy.float32

    def __init__(self, array: Array) -> None:
        self.array = array

    @classmethod
    def create(cls, data: Iterable[float], useGpu: bool = False) -> Any:
        return cls(numpy.array(list(data), cls.dtype))

    @classmethod
    def createVectorFromNumpy(cls, data: Array, copy: bool = True, useGpu: bool = False) -> Any:
        return cls(numpy.array(data, cls.dtype).ravel())

    createCpuVectorFromNumpy = createVectorFromNumpy

    def getSize(self) -> int:
        return int(self.array.size)

    __len__ = getSize

    def getData(self) -> list[Any]:
        return list(self.array.ravel().tolist())

    def toNumpyArrayInplace(self) -> Array:
        return self.array

    def copyToNumpyArray(self) -> Array:
        return self.array.copy()

    def copyFromNumpyArray(self, data: Array) -> None:
        if numpy.size(data) != self.array.size:
            raise ValueError(f"it holds {self.array.size} values, and was given {numpy.size(data)}")
        self.array[...] = numpy.reshape(data, self.array.shape)

    def copyFrom(self, other: "Vector") -> None:
        self.copyFromNumpyArray(other.array)


class IVector(Vector):
    """An array of int32."""

    dtype = numpy.int32


class Matrix(Vector):
    """Rows of float32."""

    @staticmethod
    def createDenseFromNumpy(data: Array, copy: bool = True, useGpu: bool = False) -> "Matrix":
        array = numpy.array(data, numpy.float32, order="C")
        if array.ndim != 2:
            raise ValueError(f"a Matrix has two dimensions, and this array has {array.ndim}")
        return Matrix(array)

    createCpuDenseFromNumpy = createDenseFromNumpy

    @staticmethod
    def createDense(data: Iterable[float], height: int, width: int, useGpu: bool = False) -> "Matrix":
        return Matrix(numpy.array(list(data), numpy.float32).reshape(height, width))

    def getHeight(self) -> int:
        return int(self.array.shape[0])

    def getWidth(self) -> int:
        return int(self.array.shape[1])

    toNumpyMatInplace = Vector.toNumpyArrayInplace
    copyToNumpyMat = Vector.copyToNumpyArray
    copyFromNumpyMat = Vector.copyFromNumpyArray


class SparseRows:
    """`values` of None are all ones."""

    def __init__(self, width: int, row_starts: Array, columns: Array, values: Array | None) -> None:
        self.width = width
        self.row_starts = row_starts
        self.columns = columns
        self.values = values


def address(array: Array | None) -> int | None:
    return None if array is None else int(array.ctypes.data)


class Slot:
    """One input or output of a whole batch."""

    def __init__(self) -> None:
        self.value: Matrix | None = None
        self.ids: IVector | None = None
        self.sparse: SparseRows | None = None
        self.starts: IVector | None = None

    def rows(self) -> int:
        if self.sparse:
            return len(self.sparse.row_starts) - 1
        given = self.ids if self.value is None else self.value
        if given is None:
            raise ValueError("it has neither values nor ids")
        return len(given.array)

    def samples(self) -> int:
        return self.rows() if self.starts is None else len(self.starts) - 1

    def as_dict(self) -> dict[str, Array]:
        arrays = {"value": self.value, "id": self.ids}
        return {key: None if vector is None else vector.array for key, vector in arrays.items()}

    def for_engine(self, kept: list[Array]) -> _engine.Slot:
        """Points to copies, which it adds to `kept`, since the backward pass reads them again."""

        def keep(array: Array | None, kind: Any) -> int | None:
            kept.append(None if array is None else numpy.array(array, kind, order="C"))
            return address(kept[-1])

        slot = _engine.Slot(rows=self.rows())
        if self.starts is not None:
            starts = self.starts.array
            if len(starts) < 2 or starts[0] != 0 or starts[-1] != slot.rows or (numpy.diff(starts) < 0).any():
                raise ValueError(f"its sequences' starts must rise from 0 to its {slot.rows} rows")
            slot.starts = keep(starts, numpy.int32)
        if self.sparse:
            slot.form, slot.width = _engine.FORM_SPARSE, self.sparse.width
            slot.row_starts = keep(self.sparse.row_starts, numpy.int32)
            slot.ids = keep(self.sparse.columns, numpy.int32)
            slot.numbers = keep(self.sparse.values, numpy.float32)
        elif self.value is not None:
            slot.form, slot.width = _engine.FORM_NUMBERS, self.value.getWidth()
            slot.numbers = keep(self.value.array, numpy.float32)
        elif self.ids is not None:
            slot.form, slot.ids = _engine.FORM_IDS, keep(self.ids.array, numpy.int32)
        return slot


class Arguments:
    """A slot for each input, or for each output."""

    def __init__(self, slots: Iterable[Slot] = ()) -> None:
        self.slots = list(slots)

    @staticmethod
    def createArguments(slotNum: int) -> "Arguments":
        return Arguments(Slot() for _ in range(slotNum))

    def resize(self, slotNum: int) -> None:
        self.slots = self.slots[:slotNum] + [Slot() for _ in range(len(self.slots), slotNum)]

    def getSlotNum(self) -> int:
        return len(self.slots)

    def getBatchSize(self, idx: int = 0) -> int:
        return self.slots[idx].rows()

    def getSlotValue(self, idx: int) -> Matrix | None:
        return self.slots[idx].value

    def getSlotIds(self, idx: int) -> IVector | None:
        return self.slots[idx].ids

    def getSlotSequenceStartPositions(self, idx: int) -> IVector | None:
        return self.slots[idx].starts

    def setSlotValue(self, idx: int, mat: Matrix) -> None:
        self.slots[idx].value = mat

    def setSlotIds(self, idx: int, vec: IVector) -> None:
        self.slots[idx].ids = vec

    def setSlotSequenceStartPositions(self, idx: int, vec: IVector) -> None:
        self.slots[idx].starts = vec

    def sum(self) -> float:
        """Of all values: for the outputs of a training config, the batch's cost."""
        return sum(float(slot.value.array.sum(dtype=float)) for slot in self.slots if slot.value is not None)

    sumCosts = sum
