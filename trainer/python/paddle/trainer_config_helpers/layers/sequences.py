"""Layers between sequences and single rows."""

from paddle._checks import instance
from paddle._errors import NESTED_SEQUENCES, ConfigError
from paddle.trainer_config_helpers.layers.core import (
    Bias,
    Extra,
    LayerOutput,
    Name,
    add_bias,
    add_layer,
    checked,
    name_for,
)
from paddle.trainer_config_helpers.poolings import BasePoolingType, MaxPooling

FLAT = "non-seq"


class AggregateLevel:
    """EACH_SEQUENCE is for nested sequences, which are not supported."""

    EACH_TIMESTEP = FLAT
    EACH_SEQUENCE = "seq"


class ExpandLevel:
    """FROM_SEQUENCE is for nested sequences, which are not supported."""

    FROM_TIMESTEP = FLAT
    FROM_SEQUENCE = "seq"


def flat(layer: LayerOutput, level: str) -> LayerOutput:
    if level != FLAT:
        raise ConfigError(NESTED_SEQUENCES)
    return checked(layer)


def pooling_layer(
    input: LayerOutput,
    pooling_type: BasePoolingType | None = None,
    name: Name = None,
    bias_attr: Bias = None,
    agg_level: str = AggregateLevel.EACH_TIMESTEP,
    layer_attr: Extra = None,
) -> LayerOutput:
    """One row for each sequence: by default, the largest of each column."""
    name, source = name_for(name, "seq_pooling"), flat(input, agg_level)
    power = instance(pooling_type or MaxPooling(), BasePoolingType, "pooling_type", "such as MaxPooling()").power
    kind = "sequence_max" if power is None else "sequence_sum"
    bias = add_bias(name, source.size, bias_attr, by_default=False)
    return add_layer(kind, name, source.size, [source], extra=layer_attr, power=power, bias=bias)


def last_seq(
    input: LayerOutput, name: Name = None, agg_level: str = AggregateLevel.EACH_TIMESTEP, layer_attr: Extra = None
) -> LayerOutput:
    """The last row of each sequence."""
    source = flat(input, agg_level)
    return add_layer("sequence_end", name_for(name, "last_seq"), source.size, [source], extra=layer_attr)


def first_seq(
    input: LayerOutput, name: Name = None, agg_level: str = AggregateLevel.EACH_TIMESTEP, layer_attr: Extra = None
) -> LayerOutput:
    """The first row of each sequence."""
    name, source = name_for(name, "first_seq"), flat(input, agg_level)
    return add_layer("sequence_end", name, source.size, [source], extra=layer_attr, reverse=True)


def expand_layer(
    input: LayerOutput,
    expand_as: LayerOutput,
    name: Name = None,
    bias_attr: Bias = False,
    expand_level: str = ExpandLevel.FROM_TIMESTEP,
    layer_attr: Extra = None,
) -> LayerOutput:
    """Repeats each row for every step of the matching sequence of `expand_as`."""
    name, source = name_for(name, "expand_layer"), flat(input, expand_level)
    bias = add_bias(name, source.size, bias_attr, by_default=False)
    return add_layer(
        "expand", name, source.size, [source, checked(expand_as, "expand_as")], extra=layer_attr, bias=bias
    )
