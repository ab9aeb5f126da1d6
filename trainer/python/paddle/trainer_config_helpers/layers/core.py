"""What every layer is made with."""

import math
import os
from collections.abc import Sequence
from typing import Any, NamedTuple

from paddle._checks import as_list, instance, whole
from paddle._config import Description, Group, current
from paddle._errors import ConfigError, user_place, warn_once
from paddle.trainer_config_helpers.activations import BaseActivation
from paddle.trainer_config_helpers.attrs import ExtraLayerAttribute, ParameterAttribute

Activation = BaseActivation | None
Attribute = ParameterAttribute | None
Bias = ParameterAttribute | bool | None
Extra = ExtraLayerAttribute | None
Name = str | None

PARAMETER_DEFAULTS = {
    "is_static": False,
    "sparse_update": False,
    "learning_rate": 1.0,
    "momentum": 0.0,
    "l1_rate": 0.0,
    "l2_rate": 0.0,
    "gradient_clipping_threshold": 0.0,
}
RESERVED_FILES = (".", "..", "done", "path.txt")
LONGEST_FILE_NAME = 255
LARGEST_PARAMETER = 2**40


class Shape(NamedTuple):
    """What is known of a row as an image."""

    channels: int | None = None
    height: int | None = None
    width: int | None = None


class LayerOutput:
    """A layer, as an input for others. It has a `name` and a `size`, and supports +, - and *."""

    def __init__(self, name: str, size: int) -> None:
        self.name = name
        self.size = size
        self.full_name = current().full_name(name)
        self.group: Group | None = current().group
        self.shape = Shape()
        self.description: Description = {}

    def __repr__(self) -> str:
        return f"the layer '{self.name}'"

    @property
    def num_filters(self) -> int | None:
        return self.shape.channels

    def finish(self) -> None:
        """Called before it is used."""

    def __add__(self, other: "LayerOutput | float") -> "LayerOutput":
        from paddle.trainer_config_helpers.layer_math import add

        return add(self, other)

    def __mul__(self, other: "LayerOutput | float") -> "LayerOutput":
        from paddle.trainer_config_helpers.layer_math import multiply

        return multiply(self, other)

    def __neg__(self) -> "LayerOutput":
        return self * -1

    def __sub__(self, other: "LayerOutput | float") -> "LayerOutput":
        return self + -other

    def __rsub__(self, other: float) -> "LayerOutput":
        return -self + other

    __radd__ = __add__
    __rmul__ = __mul__


Layers = LayerOutput | Sequence[LayerOutput]


def layer_error(name: str, problem: str) -> ConfigError:
    return ConfigError(f"layer '{name}': {problem}")


def checked(layer: object, argument: str = "input") -> LayerOutput:
    """The argument, which must be a layer, or a list of just one."""
    single = layer[0] if isinstance(layer, list | tuple) and len(layer) == 1 else layer
    result = instance(single, LayerOutput, argument, "a layer")
    result.finish()
    return result


def checked_list(layers: Layers) -> list[LayerOutput]:
    if not as_list(layers):
        raise ConfigError("input must be a layer or a list of layers, and is empty")
    return [checked(layer) for layer in as_list(layers)]


def require_size(name: str, layer: LayerOutput, size: int) -> None:
    if layer.size != size:
        raise layer_error(name, f"'{layer.name}' must have size {size}, and has {layer.size}")


def group_input_index(group: Group, layer: LayerOutput) -> int:
    if layer.group:
        raise ConfigError(f"{layer} is inside a step, and a layer from outside is needed here")
    if layer.full_name not in group.inputs:
        group.inputs.append(layer.full_name)
    return group.inputs.index(layer.full_name)


def reach(layer: LayerOutput) -> str:
    """The name by which the layers that are now being declared get at this one."""
    group = current().group
    if layer.group is group:
        return layer.full_name
    if layer.group or not group:
        raise ConfigError(f"{layer} is inside a recurrent group; have the step return it")
    if layer.full_name not in group.static_inputs:
        source = group_input_index(group, layer)
        inner = add_layer("static_input", f"{layer.name}+static", layer.size, [], source=source)
        group.static_inputs[layer.full_name] = inner.full_name
    return group.static_inputs[layer.full_name]


def activation_name(act: Activation, default: str = "linear", argument: str = "act") -> str:
    return default if act is None else instance(act, BaseActivation, argument, "an activation").name


def check_file_name(name: str) -> None:
    is_fit = isinstance(name, str) and name.isprintable() and len(os.fsencode(name)) <= LONGEST_FILE_NAME
    if not is_fit or "/" in name or name in (*RESERVED_FILES, os.path.basename(current().path)):
        raise ConfigError(f"the parameter {name!r} cannot be saved in a file of that name; rename it or its layer")


def add_parameter(
    layer: str,
    suffix: str,
    rows: int,
    columns: int,
    attribute: Attribute,
    initial: tuple[float, float] | None = None,
) -> str:
    """Declares a parameter, or finds a shared one. `initial` is the default mean and deviation."""
    config = current()
    given = instance(
        attribute or ParameterAttribute(), ParameterAttribute, "a parameter's attribute", "a ParamAttr"
    )
    name = given.name or f"_{config.full_name(layer)}.{suffix}"
    check_file_name(name)
    if rows * columns > LARGEST_PARAMETER:
        raise layer_error(layer, f"a parameter of {rows} x {columns} is over the limit of 2^40 numbers")
    center, spread = initial or (0.0, 1 / math.sqrt(rows))
    declared = {"name": name, "place": user_place(), "rows": rows, "columns": columns}
    declared |= given.initial or {"is_uniform": False, "center": center, "spread": spread}
    declared |= PARAMETER_DEFAULTS | config.parameter_defaults | given.settings
    first = config.parameters.setdefault(name, declared)
    if first["rows"] * first["columns"] != rows * columns:
        shapes = f"as {rows} x {columns}, and {first['place']} made it {first['rows']} x {first['columns']}"
        raise layer_error(layer, f"it needs the shared parameter '{name}' {shapes}")
    return name


def add_bias(layer: str, size: int, attribute: Bias, by_default: bool = True) -> str | None:
    if attribute is False or (attribute is None and not by_default):
        return None
    if attribute is None or attribute is True:
        return add_parameter(layer, "wbias", 1, size, None, initial=(0.0, 0.0))
    name = add_parameter(layer, "wbias", 1, size, attribute)
    if not attribute.initial:
        warn_once("as in v1, a bias whose ParamAttr has no initial_* starts as normal with deviation 1")
    return name


def describe_layer(
    layer: LayerOutput, kind: str, inputs: Sequence[LayerOutput], activation: str, extra: Extra, **settings: Any
) -> None:
    attributes = instance(
        extra or ExtraLayerAttribute(), ExtraLayerAttribute, "layer_attr", "an ExtraAttr"
    ).settings
    if activation.endswith("softmax") and "drop_rate" in attributes:
        raise layer_error(layer.name, "dropout cannot follow a softmax")
    if activation == "sequence_softmax" and layer.size != 1:
        raise layer_error(layer.name, f"SequenceSoftmaxActivation needs size 1, and it has {layer.size}")
    layer.description = {
        "name": layer.full_name,
        "type": kind,
        "place": user_place(),
        "size": whole(layer.size, f"the size of layer '{layer.name}'"),
        "inputs": [reach(source) for source in inputs],
        **({} if activation == "linear" else {"activation": activation}),
        **attributes,
        **{key: value for key, value in settings.items() if value is not None},
    }
    current().add_layer(layer.description)


def add_layer(
    kind: str,
    name: str,
    size: int,
    inputs: Sequence[LayerOutput],
    activation: str = "linear",
    extra: Extra = None,
    shape: Shape | None = None,
    **settings: Any,
) -> LayerOutput:
    """`kind` and `settings` are the engine's. A setting of None is left out."""
    layer = LayerOutput(name, size)
    layer.shape = shape or Shape()
    describe_layer(layer, kind, inputs, activation, extra, **settings)
    return layer


def name_for(name: Name, prefix: str) -> str:
    return current().name_for(name, prefix)
