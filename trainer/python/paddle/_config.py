"""What a config has declared so far."""

from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from paddle._errors import ConfigError, user_place

Description = dict[str, Any]

MOST_LAYERS = 10_000


class Group:
    """A recurrent group whose step is being described."""

    def __init__(self, name: str) -> None:
        self.name = name
        self.layers: dict[str, Description] = {}
        self.inputs: list[str] = []  # outer layers
        self.static_inputs: dict[str, str] = {}  # the inner layer for each outer one


class DataSource:
    def __init__(self, entries: str | list[Any], module: Any, function: Any, arguments: dict[str, Any]) -> None:
        self.entries = entries  # or the file that lists them
        self.module = module
        self.function = function
        self.arguments = arguments
        self.place = user_place()


class Config:
    """Layers and parameters are by name, in the order of their declaration."""

    def __init__(self, path: str, arguments: dict[str, str]) -> None:
        self.path = path
        self.arguments = arguments
        self.layers: dict[str, Description] = {}
        self.parameters: dict[str, Description] = {}
        self.evaluators: list[Description] = []
        self.inputs: list[str] = []
        self.outputs: list[str] = []
        self.optimizer: Description | None = None
        self.parameter_defaults: Description = {}
        self.sources: dict[str, DataSource] = {}  # "train" and "test"
        self.group: Group | None = None
        self.counts: Counter[str] = Counter()

    def name_for(self, name: str | None, prefix: str) -> str:
        if name is None:
            self.counts[prefix] += 1
            return f"__{prefix}_{self.counts[prefix] - 1}__"
        if not isinstance(name, str) or not name or not name.isprintable():
            raise ConfigError(f"a name must be printable text, and is {name!r}")
        return name

    def full_name(self, name: str) -> str:
        return f"{name}@{self.group.name}" if self.group else name

    def add_layer(self, layer: Description) -> None:
        layers = self.group.layers if self.group else self.layers
        if layer["name"] in layers:
            raise ConfigError(f"there is already a layer '{layer['name']}', at {layers[layer['name']]['place']}")
        if len(layers) >= MOST_LAYERS:
            raise ConfigError(f"a model has at most {MOST_LAYERS} layers")
        layers[layer["name"]] = layer

    @contextmanager
    def within(self, group: Group | None) -> Iterator[None]:
        outer, self.group = self.group, group
        try:
            yield
        finally:
            self.group = outer


_running: list[Config] = []


def current() -> Config:
    if not _running:
        raise ConfigError("this is for a config; run it with `stoker train --config=FILE` or parse_config()")
    return _running[-1]


@contextmanager
def running(config: Config) -> Iterator[None]:
    _running.append(config)
    try:
        yield
    finally:
        _running.pop()
