"""Checks of the arguments that a config gives."""

import math
from collections.abc import Sequence
from typing import Any, TypeVar

from paddle._errors import ConfigError

LARGEST_SIZE = 2**31 - 1

Item = TypeVar("Item")


def number(value: Any, name: str, least: float = -math.inf, most: float = math.inf) -> float:
    if isinstance(value, str | bytes) or not hasattr(value, "__float__") or not math.isfinite(value):
        raise ConfigError(f"{name} must be a number, and is {value!r}")
    if not least <= value <= most:
        bounds = f"at least {least}" if most == math.inf else f"from {least} to {most}"
        raise ConfigError(f"{name} must be {bounds}, and is {value}")
    return float(value)


def whole(value: Any, name: str, least: int = 1, most: int = LARGEST_SIZE) -> int:
    """Takes 64.0 too, since Python 2 gave 64 for 128 / 2."""
    checked = number(value, name, least, most)
    if not checked.is_integer():
        raise ConfigError(f"{name} must be a whole number, and is {value}; to round down, divide with //")
    return int(checked)


def instance(value: object, kind: type[Item], name: str, example: str) -> Item:
    if isinstance(value, type) and issubclass(value, kind):
        raise ConfigError(f"{name} is the class {value.__name__}; write {value.__name__}()")
    if not isinstance(value, kind):
        raise ConfigError(f"{name} must be {example}, and is {value!r}")
    return value


def as_list(value: Item | Sequence[Item]) -> list[Item]:
    return list(value) if isinstance(value, Sequence) and not isinstance(value, str) else [value]


def one_for_each(value: Item | Sequence[Item], count: int, name: str) -> list[Item]:
    if not isinstance(value, list | tuple):
        return as_list(value) * count
    if len(value) != count:
        raise ConfigError(f"{name} must be one value or a list of {count}, and has {len(value)}")
    return list(value)
