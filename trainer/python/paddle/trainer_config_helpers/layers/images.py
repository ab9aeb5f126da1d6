"""Layers on images, each of which is one row, as [channel][y][x]."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from paddle._checks import instance, number, one_for_each, whole
from paddle._config import Description
from paddle.trainer_config_helpers.attrs import ParameterAttribute
from paddle.trainer_config_helpers.layers.core import (
    Activation,
    Attribute,
    Bias,
    Extra,
    LayerOutput,
    Name,
    Shape,
    activation_name,
    add_bias,
    add_layer,
    add_parameter,
    checked,
    layer_error,
    name_for,
    require_size,
)
from paddle.trainer_config_helpers.layers.mixed import MixedLayer, Projection
from paddle.trainer_config_helpers.poolings import BasePoolingType, MaxPooling

# One number, or those for x and y.
Pair = int | Sequence[int]


class Image(NamedTuple):
    channels: int
    height: int
    width: int


class Slide(NamedTuple):
    """How a window moves along one axis."""

    window: int
    stride: int
    padding: int

    def over(self, name: str, side: int, rounds_up: bool = False) -> Description:
        room = side + 2 * self.padding - self.window
        output = (-(-room // self.stride) if rounds_up else room // self.stride) + 1
        if output < 1:
            raise layer_error(name, f"its window of {self.window} is larger than its input's side of {side}")
        return {"input": side, "output": output, **self._asdict()}

    def before(self, name: str, side: int) -> Description:
        """The axis whose output has this side."""
        original = (side - 1) * self.stride + self.window - 2 * self.padding
        return self.over(name, whole(original, f"the output's side of layer '{name}'"))


def sides(value: Pair, y_value: int | None, argument: str, least: int) -> tuple[int, int]:
    x, y = one_for_each(value, 2, argument)
    return whole(y if y_value is None else y_value, argument, least), whole(x, argument, least)


def slides(
    window: tuple[Pair, int | None], stride: tuple[Pair, int | None], padding: tuple[Pair, int | None]
) -> tuple[Slide, Slide]:
    """For y and x, from each argument and its twin for y."""
    parts = sides(*window, "a window's size", 1), sides(*stride, "stride", 1), sides(*padding, "padding", 0)
    return Slide(*(part[0] for part in parts)), Slide(*(part[1] for part in parts))


def image_of(name: str, source: LayerOutput, num_channels: int | None, given_width: int | None = None) -> Image:
    known, height, width = source.shape
    area = height * width if height and width else 0
    inferred = known or (source.size // area if area and source.size >= area else None)
    if num_channels is None and inferred is None:
        raise layer_error(name, f"give it num_channels, since '{source.name}' does not say how many it has")
    channels = whole(inferred if num_channels is None else num_channels, "num_channels")
    if given_width or not height or not width or channels * area != source.size:
        width = whole(given_width, "img_width") if given_width else max(math.isqrt(source.size // channels), 1)
        height = source.size // channels // width
    if channels * height * width != source.size:
        problem = f"'{source.name}', of size {source.size}, is not {channels} square planes"
        raise layer_error(name, f"{problem}; check num_channels, or give data_layer a height and a width")
    return Image(channels, height, width)


def convolution(
    name: str,
    source: LayerOutput,
    num_channels: int | None,
    num_filters: int,
    moves: tuple[Slide, Slide],
    groups: int = 1,
    transposed: bool = False,
) -> Projection:
    """A part without its filters. A transposed one is described as the convolution that it undoes."""
    image = image_of(name, source, num_channels)
    outputs, groups = whole(num_filters, "num_filters"), whole(groups, "groups")
    if image.channels % groups or outputs % groups:
        raise layer_error(name, f"groups must divide its {image.channels} channels and its {outputs} filters")
    axis = Slide.before if transposed else Slide.over
    y, x = axis(moves[0], name, image.height), axis(moves[1], name, image.width)
    side = "input" if transposed else "output"
    channels, filters = (outputs, image.channels) if transposed else (image.channels, outputs)
    kind = "transposed_convolution" if transposed else "convolution"
    size = outputs * y[side] * x[side]
    part = Projection(kind, [source], size, channels=channels, filters=filters, groups=groups, y=y, x=x)
    part.shape = Shape(outputs, y[side], x[side])
    return part


def filter_shape(part: Projection) -> tuple[int, int]:
    settings = part.settings
    return settings["filters"], settings["channels"] // settings["groups"] * settings["y"]["window"] * settings[
        "x"
    ]["window"]


def with_filters(part: Projection, attribute: Attribute) -> Projection:
    channels = part.settings["channels" if part.kind == "convolution" else "filters"]
    deviation = math.sqrt(2 / (part.settings["x"]["window"] ** 2 * channels))
    return part.with_weight(lambda _: filter_shape(part), attribute, initial=(0.0, deviation))


def img_conv_layer(
    input: LayerOutput,
    filter_size: Pair,
    num_filters: int,
    name: Name = None,
    num_channels: int | None = None,
    act: Activation = None,
    groups: int = 1,
    stride: Pair = 1,
    padding: Pair = 0,
    bias_attr: Bias = None,
    param_attr: Attribute = None,
    shared_biases: bool = True,
    layer_attr: Extra = None,
    filter_size_y: int | None = None,
    stride_y: int | None = None,
    padding_y: int | None = None,
    trans: bool = False,
    layer_type: str | None = None,
) -> LayerOutput:
    """A convolution, or with `trans` its transpose. The default activation is ReLU.

    An output side is floor((in + 2 padding - filter_size) / stride) + 1. `layer_type` has no effect.
    """
    name = name_for(name, "conv")
    moves = slides((filter_size, filter_size_y), (stride, stride_y), (padding, padding_y))
    part = convolution(name, checked(input), num_channels, num_filters, moves, groups, trans)
    layer = MixedLayer(name, 0, activation_name(act, "relu"), True if bias_attr is None else bias_attr, layer_attr)
    layer.shares_bias = shared_biases
    return layer.made_of(with_filters(part, param_attr), part.shape)


def conv_projection(
    input: LayerOutput,
    filter_size: Pair,
    num_filters: int,
    num_channels: int | None = None,
    stride: Pair = 1,
    padding: Pair = 0,
    filter_size_y: int | None = None,
    stride_y: int | None = None,
    padding_y: int | None = None,
    groups: int = 1,
    param_attr: Attribute = None,
) -> Projection:
    """A convolution as a part of a mixed layer."""
    moves = slides((filter_size, filter_size_y), (stride, stride_y), (padding, padding_y))
    part = convolution("conv_projection", checked(input), num_channels, num_filters, moves, groups)
    return with_filters(part, param_attr)


def conv_operator(
    img: LayerOutput,
    filter: LayerOutput,
    filter_size: Pair,
    num_filters: int,
    num_channels: int | None = None,
    stride: Pair = 1,
    padding: Pair = 0,
    filter_size_y: int | None = None,
    stride_y: int | None = None,
    padding_y: int | None = None,
) -> Projection:
    """A convolution of each image with the filters in the same row of another layer."""
    moves = slides((filter_size, filter_size_y), (stride, stride_y), (padding, padding_y))
    part = convolution("conv_operator", checked(img, "img"), num_channels, num_filters, moves)
    filters = checked(filter, "filter")
    require_size("conv_operator", filters, math.prod(filter_shape(part)))
    return Projection("convolution_operator", [*part.inputs, filters], part.size, **part.settings)


def img_pool_layer(
    input: LayerOutput,
    pool_size: int,
    name: Name = None,
    num_channels: int | None = None,
    pool_type: BasePoolingType | None = None,
    stride: int = 1,
    padding: int = 0,
    layer_attr: Extra = None,
    pool_size_y: int | None = None,
    stride_y: int | None = None,
    padding_y: int | None = None,
    ceil_mode: bool = True,
    *,
    img_width: int | None = None,
) -> LayerOutput:
    """Max or average pooling. The stride is 1 by default, and the output's side is rounded up.

    An average counts padding as zeros, and leaves out what hangs over that.
    """
    name, source = name_for(name, "pool"), checked(input)
    power = instance(pool_type or MaxPooling(), BasePoolingType, "pool_type", "MaxPooling() or AvgPooling()").power
    if power not in (None, 1):
        raise layer_error(name, "images are pooled by MaxPooling or AvgPooling")
    channels, height, width = image_of(name, source, num_channels, img_width)
    along_y, along_x = slides((pool_size, pool_size_y), (stride, stride_y), (padding, padding_y))
    y, x = along_y.over(name, height, ceil_mode), along_x.over(name, width, ceil_mode)
    shape = Shape(channels, y["output"], x["output"])
    size = channels * y["output"] * x["output"]
    return add_layer(
        "pool",
        name,
        size,
        [source],
        extra=layer_attr,
        shape=shape,
        channels=channels,
        y=y,
        x=x,
        averages=power == 1,
    )


def batch_norm_layer(
    input: LayerOutput,
    act: Activation = None,
    name: Name = None,
    num_channels: int | None = None,
    bias_attr: Bias = None,
    param_attr: Attribute = None,
    layer_attr: Extra = None,
    batch_norm_type: str | None = None,
    moving_average_fraction: float = 0.9,
    use_global_stats: bool | None = None,
) -> LayerOutput:
    """Normalizes each channel, or each number if the input is no image. The default activation is ReLU.

    Training uses the statistics of each thread's share of the batch, and testing their moving averages, unless
    `use_global_stats` says otherwise. `batch_norm_type` has no effect.
    """
    name, source = name_for(name, "batch_norm"), checked(input)
    channels = whole(num_channels or source.num_filters or source.size, "num_channels")
    if source.size % channels:
        raise layer_error(name, f"{channels} channels do not divide the size of '{source.name}', {source.size}")
    scale = add_parameter(name, "w0", 1, channels, param_attr, initial=(1.0, 0.0))
    static = ParameterAttribute(is_static=True)
    moving = [add_parameter(name, suffix, 1, channels, static, initial=(0.0, 0.0)) for suffix in ("w1", "w2")]
    return add_layer(
        "batch_norm",
        name,
        source.size,
        [source],
        activation_name(act, "relu"),
        layer_attr,
        source.shape._replace(channels=channels),
        weights=[scale, *moving],
        bias=add_bias(name, channels, bias_attr),
        moving_average_fraction=number(moving_average_fraction, "moving_average_fraction", 0, 1),
        use_global_stats=None if use_global_stats is None else bool(use_global_stats),
    )


def img_cmrnorm_layer(
    input: LayerOutput,
    size: int,
    scale: float = 0.0128,
    power: float = 0.75,
    name: Name = None,
    num_channels: int | None = None,
    layer_attr: Extra = None,
) -> LayerOutput:
    """x / (1 + scale * the mean of x^2 over `size` neighbouring channels) ^ power."""
    name, source, window = name_for(name, "crmnorm"), checked(input), whole(size, "size")
    image = image_of(name, source, num_channels)
    return add_layer(
        "response_norm",
        name,
        source.size,
        [source],
        extra=layer_attr,
        shape=Shape(*image),
        channels=image.channels,
        length=window,
        scale=number(scale, "scale", least=0) / window,
        power=number(power, "power"),
    )
