"""A provider with its list of entries, as the engine reads it (data/provider.c)."""

import importlib
import itertools
import json
import os
import pickle
from collections.abc import Iterator, Mapping
from types import SimpleNamespace
from typing import Any

from paddle._checks import whole
from paddle._config import DataSource
from paddle._errors import ConfigError, describe_place, logger, warn_once
from paddle.trainer.config_parser import TrainerConfig
from paddle.trainer.PyDataProvider2 import CacheType, DataType, InputType, Provider

FORMS = {
    DataType.Dense: "dense",
    DataType.Index: "id",
    DataType.SparseNonValue: "sparse_binary",
    DataType.SparseValue: "sparse",
}
LARGEST_LIST = 256 << 20
MOST_REPORTED_SAMPLES = 10


def read_entries(declared: DataSource, config_path: str) -> list[Any]:
    """A line of spaces alone is an entry, since that is how v1's demos say that there are no files."""
    if not isinstance(declared.entries, str):
        return declared.entries
    beside_config = os.path.join(os.path.dirname(config_path), declared.entries)
    path = (
        beside_config
        if os.path.exists(beside_config) and not os.path.exists(declared.entries)
        else declared.entries
    )
    try:
        with open(path, "rb") as file:
            data = file.read(LARGEST_LIST + 1)
    except OSError as error:
        raise ConfigError(f"read the list {path}: {error.strerror}", declared.place) from None
    if len(data) > LARGEST_LIST:
        raise ConfigError(f"{path} is larger than the limit of 256 MiB for a list", declared.place)
    is_wide = data[:2] in (b"\xff\xfe", b"\xfe\xff")
    text = data.decode("utf-16", "replace") if is_wide else data.decode("utf-8-sig", "surrogateescape")
    lines = [line for line in text.replace("\r", "\n").split("\n") if line]
    entries = [line.strip() for line in lines if line.strip()] or lines[:1]
    if not entries:
        raise ConfigError(f"the list {path} is empty; give it a line for each entry", declared.place)
    return entries


def find_provider(declared: DataSource) -> Provider:
    found = declared.function
    if isinstance(found, str):
        try:
            module = (
                importlib.import_module(declared.module) if isinstance(declared.module, str) else declared.module
            )
        except ModuleNotFoundError as error:
            if error.name != declared.module.partition(".")[0] and error.name != declared.module:
                raise
            problem = f"there is no module '{declared.module}' in this folder or beside the config"
            raise ConfigError(f"{problem}; name it without .py", declared.place) from None
        found = getattr(module, found, None)
    if not isinstance(found, Provider):
        raise ConfigError(f"'{declared.module}' has no @provider named '{declared.function}'", declared.place)
    return found


def copied(arguments: dict[str, Any]) -> Any:
    """Each provider gets its own copy of what can be copied, as in v1."""
    try:
        return pickle.loads(pickle.dumps(arguments))
    except (pickle.PickleError, TypeError, AttributeError):
        return arguments


class Source:
    def __init__(self, config: TrainerConfig, is_train: bool, share: int, shares: int) -> None:
        declared = config.declared.sources["train" if is_train else "test"]
        self.is_train = is_train
        self.names: list[str] = config.description["inputs"]
        self.entries = read_entries(declared, config.declared.path)
        self.sample_share = (0, 1)
        if len(self.entries) >= shares:
            self.entries = self.entries[share::shares]
        elif shares > 1:
            self.sample_share = (share, shares)
            problem = f"the train_list has fewer entries than the {shares} trainers, so each reads all samples"
            warn_once(f"{problem} and keeps one in {shares}; more entries would be faster", declared.place)
        self.provider = find_provider(declared)
        self.settings = SimpleNamespace(**self.provider.options, logger=logger, file_list=self.entries)
        self.skipped = 0
        if self.settings.init_hook:
            given = {"file_list": self.entries, "is_train": is_train, "input_order": self.names}
            self.call_hook(given, copied(declared.arguments))
        declared_types = getattr(self.settings, "slots", None) or self.settings.input_types
        self.keys = list(declared_types) if isinstance(declared_types, Mapping) else []
        self.types = self.order_types(declared_types)
        self.sample_length = len(declared_types)
        for name, input_type in zip(self.names, self.types, strict=True):
            self.check_type(config.declared.layers[name], input_type)

    def call_hook(self, given: dict[str, Any], arguments: dict[str, Any]) -> None:
        try:
            self.settings.init_hook(self.settings, **(given | arguments))
        except TypeError as error:
            if error.__traceback__ and error.__traceback__.tb_next:
                raise
            advice = f"it is called with {', '.join(given | arguments)}, so give it **kwargs"
            raise ConfigError(f"{error}; {advice}", self.provider.place) from None

    def order_types(self, types: Any) -> list[Any]:
        place = self.provider.place
        wanted = f"the model's inputs are {', '.join(self.names)}"
        if isinstance(types, Mapping):
            if missing := [name for name in self.names if name not in types]:
                raise ConfigError(f"input_types has no '{missing[0]}'; {wanted}", place)
            return [types[name] for name in self.names]
        if not isinstance(types, list | tuple) or isinstance(types, InputType):
            raise ConfigError("give input_types, as a list or a dict, to @provider or in its init_hook", place)
        if len(types) < len(self.names):
            raise ConfigError(f"input_types has only {len(types)}, and {wanted}", place)
        if len(types) > len(self.names):
            warn_once(f"input_types has {len(types)}, and {wanted}; the rest are not used", place)
        return list(types[: len(self.names)])

    def check_type(self, layer: dict[str, Any], input_type: Any) -> None:
        if not isinstance(input_type, InputType):
            problem = f"the type of '{layer['name']}' is {input_type!r}, and not one such as dense_vector(784)"
            raise ConfigError(problem, self.provider.place)
        if input_type.type != DataType.Index and input_type.dim != layer["size"]:
            problem = f"layer '{layer['name']}': its size is {layer['size']}, but the provider at "
            problem += f"{self.provider.place} gives it {input_type.dim}"
            order = "" if self.keys else f"; the inputs are in the order {', '.join(self.names)}"
            raise ConfigError(problem + order, layer["place"])

    def shuffles(self) -> bool:
        choice = self.settings.should_shuffle
        if isinstance(choice, str):
            return choice.lower() in ("1", "t", "true", "on")
        return self.is_train if choice is None else bool(choice)

    def summarize(self) -> str:
        slots = [
            {"name": name, "form": FORMS[each.type], "size": each.dim, "is_sequence": bool(each.seq_type)}
            for name, each in zip(self.names, self.types, strict=True)
        ]
        summary = {
            "slots": slots,
            "entries": len(self.entries),
            "shuffles": self.shuffles(),
            "caches": self.settings.cache == CacheType.CACHE_PASS_IN_MEM,
            "can_over_batch_size": bool(self.settings.can_over_batch_size),
            "pool_size": whole(self.settings.pool_size, "pool_size", least=-1),
            "min_pool_size": whole(self.settings.min_pool_size, "min_pool_size", least=-1),
            "weighs": self.settings.calc_batch_size is not None,
            "takes_tuples": self.sample_length == len(self.names) > 1,
        }
        return json.dumps(summary)

    def open(self, entry: int) -> Iterator[Any]:
        samples = self.provider.generator(self.settings, self.entries[entry])
        if not hasattr(samples, "__iter__"):
            raise ConfigError(f"the provider returned {samples!r}; it must yield its samples", self.provider.place)
        share, shares = self.sample_share
        return itertools.islice(samples, (share + entry) % shares, None, shares) if shares > 1 else iter(samples)

    def arrange(self, sample: Any) -> tuple[Any, ...] | str:
        """A value for each input, or what is wrong with the sample."""
        if isinstance(sample, dict):
            missing = [name for name in self.names if name not in sample]
            return f"it has no '{missing[0]}'" if missing else tuple(sample[name] for name in self.names)
        if self.sample_length == 1:
            return (sample,)
        if not isinstance(sample, list | tuple) or len(sample) not in (self.sample_length, len(self.names)):
            return f"it must be a tuple with a value for each of {', '.join(self.names)}"
        if self.keys and len(sample) > len(self.names):
            if [key for key in self.keys if key in self.names] != list(self.names):
                return "it has more values than the model has inputs, whose order differs; yield a dict"
            return tuple(sample[self.keys.index(name)] for name in self.names)
        return tuple(sample[: len(self.names)])

    def weigh(self, sample: Any) -> int:
        return whole(self.settings.calc_batch_size(sample), "what calc_batch_size returns", least=0)

    def reject(self, generator: Any, entry: int, position: int, problem: bytes) -> None:
        frame = getattr(generator, "gi_frame", None)
        place = describe_place(frame.f_code.co_filename, frame.f_lineno) if frame else self.provider.place
        message = f"sample {position} of {self.entries[entry]!r}: {problem.decode(errors='replace')}"
        if not (self.settings.check and self.settings.check_fail_continue):
            raise ConfigError(message, place)
        self.skipped += 1
        if self.skipped <= MOST_REPORTED_SAMPLES:
            ending = "; further ones are skipped in silence" if self.skipped == MOST_REPORTED_SAMPLES else ""
            logger.warning("%s: skipped %s%s", place, message, ending)
