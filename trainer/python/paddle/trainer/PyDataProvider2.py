"""Data providers: the `provider` decorator, and the types of inputs."""

import collections
import functools
import itertools
import logging
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, NamedTuple

from paddle import _old_modules as cPickle
from paddle._checks import whole
from paddle._errors import NESTED_SEQUENCES, ConfigError, describe_place

# v1's star import also brought these modules, and providers rely on that.
__all__ = [
    "CacheType",
    "DataType",
    "InputType",
    "SequenceType",
    "cPickle",
    "collections",
    "dense_slot",
    "dense_vector",
    "dense_vector_sequence",
    "dense_vector_sub_sequence",
    "functools",
    "index_slot",
    "integer_sequence",
    "integer_value",
    "integer_value_sequence",
    "integer_value_sub_sequence",
    "itertools",
    "logging",
    "provider",
    "sparse_binary_vector",
    "sparse_binary_vector_sequence",
    "sparse_binary_vector_sub_sequence",
    "sparse_non_value_slot",
    "sparse_value_slot",
    "sparse_vector",
    "sparse_vector_sequence",
    "sparse_vector_sub_sequence",
]


class SequenceType:
    NO_SEQUENCE = 0
    SEQUENCE = 1
    SUB_SEQUENCE = 2


class DataType:
    Dense = 0
    SparseNonValue = 1
    SparseValue = 2
    Index = 3


class CacheType:
    NO_CACHE = 0
    CACHE_PASS_IN_MEM = 1


class InputType(NamedTuple):
    dim: int
    seq_type: int
    type: int


InputTypes = Sequence[InputType] | Mapping[str, InputType]
Generator = Callable[[Any, Any], Iterable[Any]]


def input_type(dim: int, seq_type: int, data_type: int) -> InputType:
    if seq_type == SequenceType.SUB_SEQUENCE:
        raise ConfigError(NESTED_SEQUENCES)
    return InputType(whole(dim, "an input's size"), whole(seq_type, "seq_type", 0, 1), data_type)


def dense_vector(dim: int, seq_type: int = SequenceType.NO_SEQUENCE) -> InputType:
    """`dim` numbers: a list, or fastest a numpy array of float32."""
    return input_type(dim, seq_type, DataType.Dense)


def integer_value(value_range: int, seq_type: int = SequenceType.NO_SEQUENCE) -> InputType:
    """An id from 0 to `value_range` - 1."""
    return input_type(value_range, seq_type, DataType.Index)


def sparse_binary_vector(dim: int, seq_type: int = SequenceType.NO_SEQUENCE) -> InputType:
    """A list of the columns that are 1. One that is there twice counts twice."""
    return input_type(dim, seq_type, DataType.SparseNonValue)


def sparse_vector(dim: int, seq_type: int = SequenceType.NO_SEQUENCE) -> InputType:
    """A list of (column, value)."""
    return input_type(dim, seq_type, DataType.SparseValue)


def dense_vector_sequence(dim: int) -> InputType:
    """A list of dense vectors."""
    return dense_vector(dim, SequenceType.SEQUENCE)


def integer_value_sequence(value_range: int) -> InputType:
    """A list of ids."""
    return integer_value(value_range, SequenceType.SEQUENCE)


def sparse_binary_vector_sequence(dim: int) -> InputType:
    """A list of sparse binary vectors."""
    return sparse_binary_vector(dim, SequenceType.SEQUENCE)


def sparse_vector_sequence(dim: int) -> InputType:
    """A list of sparse vectors."""
    return sparse_vector(dim, SequenceType.SEQUENCE)


def dense_vector_sub_sequence(dim: int) -> InputType:
    """Nested sequences are not supported, and this says so."""
    return dense_vector(dim, SequenceType.SUB_SEQUENCE)


integer_value_sub_sequence = dense_vector_sub_sequence
sparse_binary_vector_sub_sequence = dense_vector_sub_sequence
sparse_vector_sub_sequence = dense_vector_sub_sequence
dense_slot = dense_vector
index_slot = integer_value
sparse_non_value_slot = sparse_binary_vector
sparse_value_slot = sparse_vector
integer_sequence = integer_value_sequence


class Provider:
    """A generator with its options, which `provider` describes."""

    def __init__(self, generator: Generator, options: dict[str, Any]) -> None:
        self.generator = generator
        self.options = options
        self.__name__ = getattr(generator, "__name__", "provider")
        code = getattr(generator, "__code__", None)
        self.place = describe_place(code.co_filename, code.co_firstlineno) if code else self.__name__


def provider(
    input_types: InputTypes | None = None,
    should_shuffle: bool | str | None = None,
    pool_size: int = -1,
    min_pool_size: int = -1,
    can_over_batch_size: bool = True,
    calc_batch_size: Callable[[Any], int] | None = None,
    cache: int = CacheType.NO_CACHE,
    check: bool = False,
    check_fail_continue: bool = False,
    init_hook: Callable[..., object] | None = None,
    **others: Any,
) -> Callable[[Generator], Provider]:
    """Makes a provider of `generator(settings, entry)`, which yields the samples of one entry of a list.

    input_types: a list in the order of the model's inputs, or a dict by the names of its data layers.
    should_shuffle: None shuffles the training data only.
    pool_size, min_pool_size: each sample is drawn from as many as the smaller says; -1 is the whole pass.
    calc_batch_size: gives a sample's weight toward the size of a batch, which may overshoot if
        can_over_batch_size.
    cache: CacheType.CACHE_PASS_IN_MEM runs the generator for one pass only.
    check, check_fail_continue: samples are always checked; with both, a bad one is skipped with a warning.
    init_hook: called first, with `settings` and the keywords file_list, is_train, input_order and those of
        `args`. It may set `settings.input_types`.
    """
    if callable(input_types):
        raise ConfigError("@provider needs its brackets, as in @provider(input_types=[dense_vector(784)])")
    options = {
        "input_types": others.get("slots") if input_types is None else input_types,
        "should_shuffle": should_shuffle,
        "pool_size": pool_size,
        "min_pool_size": min_pool_size,
        "can_over_batch_size": can_over_batch_size,
        "calc_batch_size": calc_batch_size,
        "cache": cache,
        "check": check,
        "check_fail_continue": check_fail_continue,
        "init_hook": init_hook,
    }
    return lambda generator: Provider(generator, options)
