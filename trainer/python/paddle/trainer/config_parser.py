"""Runs a config, and gives what it describes."""

import os
from collections.abc import Callable
from typing import Any, TypeVar, overload

from paddle import _python2
from paddle._config import Config, Description, current, running
from paddle._description import describe
from paddle._errors import ConfigError, logger

__all__ = ["ConfigError", "TrainerConfig", "get_config_arg", "logger", "parse_config"]

Value = TypeVar("Value")

STANDARD_ARGUMENTS = "trainer_id=0,local=1,with_cost=1,use_gpu=0,parallel_nn=0,cudnn_version=0"
TRUTHS = {"1": True, "true": True, "True": True, "0": False, "false": False, "False": False}
LARGEST_CONFIG = 16 << 20


class Section(dict[str, Any]):
    """A part of the description, whose keys are also attributes."""

    def __getattr__(self, name: str) -> Any:
        if name not in self:
            raise AttributeError(name)
        return self[name]


class TrainerConfig:
    """`model_config` makes a GradientMachine, and `opt_config` a ParameterUpdater."""

    def __init__(self, declared: Config) -> None:
        self.declared = declared
        self.description: Description = describe(declared)
        self.opt_config = Section(declared.optimizer or {})
        self.model_config = Section(
            self.description,
            layers=[Section(layer) for layer in self.description["layers"]],
            parameters=[Section(parameter) for parameter in self.description["parameters"]],
            input_layer_names=self.description["inputs"],
            output_layer_names=self.description["outputs"],
        )


@overload
def get_config_arg(name: str, type: Callable[[str], Value]) -> Value | None: ...
@overload
def get_config_arg(name: str, type: Callable[[str], Value], default: Value) -> Value: ...
def get_config_arg(name: str, type: Callable[[str], Any], default: Any = None) -> Any:
    """A value of --config_args, converted by `type`. A bool is written 1, true, True, 0, false or False."""
    text = current().arguments.get(name)
    if text is None:
        return default
    try:
        return TRUTHS[text] if type is bool else type(text)
    except (KeyError, ValueError):
        raise ConfigError(f"--config_args has {name}={text}, which is no {type.__name__}") from None


def split_arguments(text: str) -> dict[str, str]:
    arguments = {}
    for item in filter(str.strip, text.split(",")):
        key, equals, value = item.partition("=")
        if not equals:
            raise ConfigError(f"--config_args has '{item}'; write it as KEY=VALUE,KEY=VALUE")
        arguments[key.strip()] = value.strip()
    return arguments


def import_folders(path: str) -> list[str]:
    """Where a config's own modules and its providers are."""
    return [os.getcwd(), os.path.dirname(os.path.abspath(path))]


def read_config(path: str) -> bytes:
    try:
        with open(path, "rb") as file:
            data = file.read(LARGEST_CONFIG + 1)
    except OSError as error:
        raise ConfigError(f"read the config {path}: {error.strerror}") from None
    if len(data) > LARGEST_CONFIG:
        raise ConfigError(f"{path} is larger than the limit of 16 MiB for a config")
    return data


def parse_config(
    config_file: str | os.PathLike[str] | Callable[[], object], config_arg_str: str = ""
) -> TrainerConfig:
    """Runs a config, which is a file or a function, with arguments as in --config_args."""
    path = config_file.__name__ if callable(config_file) else os.fspath(config_file)
    config = Config(path, split_arguments(f"{STANDARD_ARGUMENTS},{config_arg_str or ''}"))
    with running(config), _python2.importing(import_folders(path)):
        if callable(config_file):
            config_file()
        else:
            names = {
                "__name__": "__config__",
                "__file__": path,
                "get_config_arg": get_config_arg,
                "logger": logger,
            }
            _python2.run_file(read_config(path), path, names)
    return TrainerConfig(config)
