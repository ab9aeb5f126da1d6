"""From samples to the Arguments that a GradientMachine takes."""

import itertools
from collections.abc import Iterable, Sequence
from typing import Any

import numpy
from paddle.trainer.PyDataProvider2 import DataType, InputType

from py_paddle._arguments import Arguments, Array, IVector, Matrix, Slot, SparseRows

__all__ = ["DataProviderConverter"]


def starts_of(lists: Sequence[Sequence[Any]]) -> Array:
    return numpy.array([0, *itertools.accumulate(map(len, lists))], numpy.int32)


def checked_ids(values: Sequence[Any], limit: int) -> Array:
    ids = numpy.array(values, float).reshape(len(values))
    wrong = ids[~((ids >= 0) & (ids < limit) & (ids == numpy.floor(ids)))]
    if wrong.size:
        raise ValueError(f"{wrong[0]:g} is not an id from 0 to {limit - 1}")
    return ids.astype(numpy.int32)


def checked_numbers(values: Sequence[Any], width: int) -> Array:
    numbers = numpy.array(values, numpy.float32)
    if numbers.size != len(values) * width:
        raise ValueError(f"it has {numbers.size // len(values)} values, and its size is {width}")
    if not numpy.isfinite(numbers).all():
        raise ValueError("it has a NaN or an infinity")
    return numbers.reshape(len(values), width)


def sparse_rows(rows: Sequence[Any], input_type: InputType) -> SparseRows:
    lists = [list(row) for row in rows]
    entries = list(itertools.chain.from_iterable(lists))
    if input_type.type == DataType.SparseNonValue:
        return SparseRows(input_type.dim, starts_of(lists), checked_ids(entries, input_type.dim), None)
    columns = checked_ids([column for column, _ in entries], input_type.dim)
    return SparseRows(
        input_type.dim, starts_of(lists), columns, checked_numbers([value for _, value in entries], 1)
    )


def make_slot(values: list[Any], input_type: InputType) -> Slot:
    slot = Slot()
    rows = values
    if input_type.seq_type:
        sequences = [list(value) for value in values]
        slot.starts = IVector(starts_of(sequences))
        rows = list(itertools.chain.from_iterable(sequences))
    if input_type.type == DataType.Dense:
        slot.value = Matrix(checked_numbers(rows, input_type.dim))
    elif input_type.type == DataType.Index:
        slot.ids = IVector(checked_ids(rows, input_type.dim))
    else:
        slot.sparse = sparse_rows(rows, input_type)
    return slot


class DataProviderConverter:
    """Converts samples, each of which is a list with a value for each of `input_types`."""

    def __init__(self, input_types: Sequence[InputType]) -> None:
        self.input_types = list(input_types)
        if not all(isinstance(each, InputType) for each in self.input_types):
            raise TypeError("DataProviderConverter takes a list of types, such as [dense_vector(784)]")

    def convert(self, dat: Iterable[Iterable[Any]], argument: Arguments | None = None) -> Arguments:
        samples = [list(sample) for sample in dat]
        for index, sample in enumerate(samples):
            if len(sample) < len(self.input_types):
                raise ValueError(f"sample {index} has {len(sample)} values, for {len(self.input_types)} inputs")
        result = argument or Arguments()
        result.slots = []
        for index, input_type in enumerate(self.input_types):
            try:
                result.slots.append(make_slot([sample[index] for sample in samples], input_type))
            except (TypeError, ValueError) as error:
                raise ValueError(
                    f"input {index}: {error}; a sample is a list with a value for each input"
                ) from None
        return result

    __call__ = convert
