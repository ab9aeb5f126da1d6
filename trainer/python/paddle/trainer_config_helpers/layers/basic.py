"""Data, and layers that work on each row by itself."""

from collections.abc import Sequence

from paddle._checks import as_list, number, one_for_each, whole
from paddle._config import current
from paddle._errors import ConfigError
from paddle.trainer_config_helpers.attrs import ExtraLayerAttribute
from paddle.trainer_config_helpers.layers.core import (
    Activation,
    Attribute,
    Bias,
    Extra,
    LayerOutput,
    Layers,
    Name,
    Shape,
    activation_name,
    add_layer,
    checked,
    checked_list,
    layer_error,
    name_for,
    require_size,
)
from paddle.trainer_config_helpers.layers.mixed import (
    MixedLayer,
    Projection,
    full_matrix_projection,
    identity_projection,
    table_projection,
)


def data_layer(
    name: str, size: int, height: int | None = None, width: int | None = None, layer_attr: Extra = None
) -> LayerOutput:
    """An input. The provider decides whether it is dense, sparse or ids, and whether it is a sequence."""
    if current().group:
        raise layer_error(name, "declare it outside the step, and give it to recurrent_group")
    shape = Shape(None, whole(height, "height"), whole(width, "width")) if height or width else None
    if shape and height and width and whole(size, "size") % (height * width):
        raise layer_error(name, f"its size, {size}, is no multiple of its height times its width")
    return add_layer("data", name_for(name, "data"), whole(size, "size"), [], extra=layer_attr, shape=shape)


def fc_layer(
    input: Layers,
    size: int,
    act: Activation = None,
    name: Name = None,
    param_attr: Attribute | Sequence[Attribute] = None,
    bias_attr: Bias = None,
    layer_attr: Extra = None,
) -> LayerOutput:
    """act(x W + b), with a W for each input. The default activation is tanh."""
    sources = checked_list(input)
    attributes = one_for_each(param_attr, len(sources), "param_attr")
    bias = True if bias_attr is None else bias_attr
    layer = MixedLayer(
        name_for(name, "fc_layer"), whole(size, "size"), activation_name(act, "tanh"), bias, layer_attr
    )
    return layer.made_of(
        [full_matrix_projection(each, 0, attribute) for each, attribute in zip(sources, attributes, strict=True)]
    )


def embedding_layer(
    input: LayerOutput, size: int, name: Name = None, param_attr: Attribute = None, layer_attr: Extra = None
) -> LayerOutput:
    """A learned row for each id. The input's size is that of the vocabulary."""
    layer = MixedLayer(name_for(name, "embedding"), whole(size, "size"), "linear", False, layer_attr)
    return layer.made_of(table_projection(input, param_attr=param_attr))


def addto_layer(
    input: Layers, act: Activation = None, name: Name = None, bias_attr: Bias = None, layer_attr: Extra = None
) -> LayerOutput:
    """The sum of layers of one size. It is linear and has no bias by default."""
    sources = checked_list(input)
    shape = next((each.shape for each in reversed(sources) if each.shape.channels), sources[0].shape)
    layer = MixedLayer(name_for(name, "addto"), 0, activation_name(act), bias_attr, layer_attr)
    return layer.made_of([identity_projection(each) for each in sources], shape)


def dropout_layer(input: LayerOutput, dropout_rate: float, name: Name = None) -> LayerOutput:
    """Zeroes that share of the numbers in training, and multiplies all by 1 - dropout_rate in testing."""
    return addto_layer(
        input, name=name_for(name, "dropout"), layer_attr=ExtraLayerAttribute(drop_rate=dropout_rate)
    )


def concat_layer(
    input: Layers | Sequence[Projection],
    act: Activation = None,
    name: Name = None,
    layer_attr: Extra = None,
    bias_attr: Bias = None,
) -> LayerOutput:
    """Layers, or projections, side by side. It is linear and has no bias by default."""
    given: list[LayerOutput | Projection] = as_list(input)
    parts = [each if isinstance(each, Projection) else identity_projection(each) for each in given]
    sides = {(each.shape.height, each.shape.width) for each in given}
    layer = MixedLayer(name_for(name, "concat"), 0, activation_name(act), bias_attr, layer_attr)
    layer.joins_parts = True
    return layer.made_of(parts, Shape(None, *sides.pop()) if len(sides) == 1 else None)


def scaling_layer(
    input: LayerOutput, weight: LayerOutput, name: Name = None, layer_attr: Extra = None
) -> LayerOutput:
    """Each row times the single number of the same row of `weight`."""
    layer = MixedLayer(name_for(name, "scaling_layer"), 0, "linear", False, layer_attr)
    source, factor = checked(input), checked(weight, "weight")
    require_size(layer.name, factor, 1)
    return layer.made_of(Projection("product", [factor, source], source.size, scale=1.0))


def slope_intercept_layer(
    input: LayerOutput, name: Name = None, slope: float = 1.0, intercept: float = 0.0, layer_attr: Extra = None
) -> LayerOutput:
    """slope * x + intercept."""
    source = checked(input)
    name = name_for(name, "slope_intercept_layer")
    scale, shift = number(slope, "slope"), number(intercept, "intercept")
    return add_layer(
        "slope_intercept",
        name,
        source.size,
        [source],
        extra=layer_attr,
        shape=source.shape,
        scale=scale,
        shift=shift,
    )


def maxid_layer(input: LayerOutput, name: Name = None, layer_attr: Extra = None) -> LayerOutput:
    """The id of each row's largest number. Like that of other ids, its size is their range."""
    source = checked(input)
    return add_layer("max_id", name_for(name, "maxid_layer"), source.size, [source], extra=layer_attr)


def cos_sim(
    a: LayerOutput, b: LayerOutput, scale: float = 1, size: int = 1, name: Name = None, layer_attr: Extra = None
) -> LayerOutput:
    """scale times the cosine between a and each of the `size` vectors in b. v0.9's default scale was 5."""
    name, size = name_for(name, "cos_sim"), whole(size, "size")
    left, right = checked(a, "a"), checked(b, "b")
    require_size(name, right, left.size * size)
    return add_layer("cosine", name, size, [left, right], extra=layer_attr, scale=number(scale, "scale"))


def outer_names(layers: Sequence[Layers], function: str) -> list[str]:
    given = [layer for each in layers for layer in checked_list(each)]
    if not given or any(layer.group for layer in given):
        raise ConfigError(f"{function}() needs layers, from outside any recurrent group")
    return [layer.full_name for layer in given]


def inputs(*layers: Layers) -> None:
    """Fixes the order of a sample's values. Otherwise it is that in which a walk from `outputs` meets them."""
    config = current()
    for name in outer_names(layers, "inputs"):
        if config.layers[name]["type"] != "data" or name in config.inputs:
            raise layer_error(name, "inputs() takes data layers, each once")
        config.inputs.append(name)


def outputs(*layers: Layers) -> None:
    """Says what to compute. The sum of those that are costs is minimized; the others are for prediction."""
    config = current()
    config.outputs = list(dict.fromkeys(config.outputs + outer_names(layers, "outputs")))
