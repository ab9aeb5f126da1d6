"""Arithmetic on layers: what +, - and * do, and functions such as layer_math.exp(layer)."""

from collections.abc import Callable

from paddle._errors import ConfigError
from paddle.trainer_config_helpers.layers.basic import scaling_layer, slope_intercept_layer
from paddle.trainer_config_helpers.layers.core import LayerOutput, checked, name_for
from paddle.trainer_config_helpers.layers.mixed import (
    MixedLayer,
    Projection,
    dotmul_operator,
    identity_projection,
    mixed_layer,
)


def common_size(left: LayerOutput, right: LayerOutput) -> int:
    if checked(left).size != checked(right).size and 1 not in (left.size, right.size):
        sizes = f"'{left.name}' has {left.size} and '{right.name}' {right.size}"
        raise ConfigError(f"arithmetic on layers needs equal sizes, or one of size 1; {sizes}")
    return max(left.size, right.size)


def add(layer: LayerOutput, other: LayerOutput | float) -> LayerOutput:
    if not isinstance(other, LayerOutput):
        return slope_intercept_layer(layer, intercept=other)
    size = common_size(layer, other)
    return mixed_layer(input=[Projection("identity", [each], size) for each in (layer, other)])


def multiply(layer: LayerOutput, other: LayerOutput | float) -> LayerOutput:
    if not isinstance(other, LayerOutput):
        return slope_intercept_layer(layer, slope=other)
    if common_size(layer, other) == layer.size == other.size > 1:
        return mixed_layer(input=dotmul_operator(layer, other))
    return scaling_layer(other, weight=layer) if layer.size == 1 else scaling_layer(layer, weight=other)


def unary(activation: str) -> Callable[..., LayerOutput]:
    def apply(input: LayerOutput, name: str | None = None) -> LayerOutput:
        return MixedLayer(name_for(name, activation), 0, activation, False, None).made_of(
            identity_projection(input)
        )

    return apply


abs = unary("abs")
exp = unary("exp")
log = unary("log")
reciprocal = unary("reciprocal")
relu = unary("relu")
sigmoid = unary("sigmoid")
sqrt = unary("sqrt")
square = unary("square")
tanh = unary("tanh")
