"""The mixed layer, and the projections and operators that it sums."""

from collections.abc import Callable, Sequence
from typing import Any

from paddle._checks import as_list, instance, number, whole
from paddle._config import Description
from paddle._errors import ConfigError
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
    add_parameter,
    checked,
    describe_layer,
    layer_error,
    name_for,
    reach,
)


class Projection:
    """A part of a mixed layer. A size of 0 is to be the layer's."""

    def __init__(self, kind: str, inputs: Sequence[LayerOutput], size: int, **settings: Any) -> None:
        self.kind = kind
        self.inputs = inputs
        self.size = whole(size, "size", least=0)
        self.settings = settings
        self.shape = Shape()
        self._weight_shape: Callable[[int], tuple[int, int]] | None = None
        self._attribute: Attribute = None
        self._initial: tuple[float, float] | None = None

    def __repr__(self) -> str:
        return "a projection, which belongs in a mixed_layer"

    def with_weight(
        self,
        shape: Callable[[int], tuple[int, int]],
        attribute: Attribute,
        initial: tuple[float, float] | None = None,
    ) -> "Projection":
        """`shape` gives the weight's rows and columns for the part's size."""
        self._weight_shape = shape
        self._attribute = attribute
        self._initial = initial
        return self

    def describe(self, layer: str, index: int, size: int, column: int) -> Description:
        source = self.inputs[0]
        if self.kind == "identity" and self.size == 0 and self.settings["offset"] + size > source.size:
            problem = f"{size} numbers from offset {self.settings['offset']} are not within '{source.name}'"
            raise layer_error(layer, f"{problem}, of size {source.size}")
        part = {"type": self.kind, "size": size, "inputs": [reach(each) for each in self.inputs], **self.settings}
        if self._weight_shape:
            rows, columns = self._weight_shape(size)
            part["weights"] = [add_parameter(layer, f"w{index}", rows, columns, self._attribute, self._initial)]
        return part | ({"column": column} if column else {})


class MixedLayer(LayerOutput):
    """A layer that takes parts with += until it is used, or its `with` block ends."""

    def __init__(self, name: str, size: int, activation: str, bias: Bias, extra: Extra) -> None:
        super().__init__(name, whole(size, "size", least=0))
        self.activation = activation
        self.bias = bias
        self.extra = extra
        self.parts: list[Projection] = []
        self.joins_parts = False  # side by side, rather than in a sum
        self.shares_bias = False  # within each channel

    def __iadd__(self, part: "Projection | LayerOutput | float") -> Any:
        if self.description and not isinstance(part, Projection):
            return self + part
        if self.description:
            raise layer_error(self.name, "it is finished, and takes no more parts")
        example = "a projection or an operator, such as identity_projection(layer)"
        self.parts.append(instance(part, Projection, "a part of a mixed_layer", example))
        return self

    def __enter__(self) -> "MixedLayer":
        return self

    def __exit__(self, kind: type[BaseException] | None, *_: object) -> None:
        if kind is None:
            self.finish()

    def _part_sizes(self) -> list[int]:
        sizes = [part.size for part in self.parts]
        if not self.joins_parts:
            self.size = self.size or next(filter(None, sizes), 0)
            sizes = [size or self.size for size in sizes]
        if 0 in sizes or not sizes:
            raise layer_error(self.name, "give it a size" if sizes else "it has no parts; add them with +=")
        if self.joins_parts:
            self.size = sum(sizes)
        elif set(sizes) != {self.size}:
            described = ", ".join(
                f"{size} from '{part.inputs[0].name}'" for size, part in zip(sizes, self.parts, strict=True)
            )
            raise layer_error(self.name, f"all that it sums must have size {self.size}, and it has {described}")
        return sizes

    def finish(self) -> None:
        if self.description:
            return
        sizes = self._part_sizes()
        parts = [
            part.describe(self.name, index, sizes[index], sum(sizes[:index]) if self.joins_parts else 0)
            for index, part in enumerate(self.parts)
        ]
        if self.shape == Shape() and not self.joins_parts:
            self.shape = self.parts[0].shape
        bias_size = self.shape.channels if self.shares_bias and self.shape.channels else self.size
        bias = add_bias(self.name, bias_size, self.bias, by_default=False)
        inputs = [source for part in self.parts for source in part.inputs]
        describe_layer(self, "mixed", inputs, self.activation, self.extra, parts=parts, bias=bias)

    def made_of(self, parts: Projection | Sequence[Projection], shape: Shape | None = None) -> "MixedLayer":
        self.shape = shape or Shape()
        for part in as_list(parts):
            self.__iadd__(part)
        self.finish()
        return self


def mixed_layer(
    size: int = 0,
    input: Projection | Sequence[Projection] | None = None,
    name: Name = None,
    act: Activation = None,
    bias_attr: Bias = False,
    layer_attr: Extra = None,
) -> MixedLayer:
    """The sum of projections and operators: those of `input`, or those added with += in a `with` block.

    It is linear and has no bias by default. A size of 0 is taken from its parts.
    """
    layer = MixedLayer(name_for(name, "mixed"), size, activation_name(act), bias_attr, layer_attr)
    return layer if input is None else layer.made_of(input)


def full_matrix_projection(input: LayerOutput, size: int = 0, param_attr: Attribute = None) -> Projection:
    """x W, with W stored as [in][out]."""
    source = checked(input)
    return Projection("full_matrix", [source], size).with_weight(lambda out: (source.size, out), param_attr)


def trans_full_matrix_projection(input: LayerOutput, size: int = 0, param_attr: Attribute = None) -> Projection:
    """x times the transpose of W, which is stored as [out][in]."""
    source = checked(input)
    return Projection("transposed_matrix", [source], size).with_weight(lambda out: (out, source.size), param_attr)


def table_projection(input: LayerOutput, size: int = 0, param_attr: Attribute = None) -> Projection:
    """The row of W for each id."""
    source = checked(input)
    return Projection("table", [source], size).with_weight(lambda out: (source.size, out), param_attr)


def identity_projection(input: LayerOutput, offset: int | None = None) -> Projection:
    """x itself, or as much of it from `offset` on as the mixed layer's size."""
    source = checked(input)
    if offset is None:
        return Projection("identity", [source], source.size)
    return Projection("identity", [source], 0, offset=whole(offset, "offset", least=0))


def dotmul_projection(input: LayerOutput, param_attr: Attribute = None) -> Projection:
    """x times a learned vector, number by number."""
    source = checked(input)
    return Projection("weighted", [source], source.size).with_weight(lambda out: (1, out), param_attr)


def scaling_projection(input: LayerOutput, param_attr: Attribute = None) -> Projection:
    """x times a learned number."""
    source = checked(input)
    return Projection("weighted", [source], source.size).with_weight(lambda _: (1, 1), param_attr)


def context_projection(
    input: LayerOutput, context_len: int, context_start: int | None = None, padding_attr: Bias = False
) -> Projection:
    """Joins `context_len` rows of a sequence, from `context_start` after each row; by default it is centred.

    Beyond the ends are zeros, or learned rows if `padding_attr` is a ParamAttr or True.
    """
    source = checked(input)
    length = whole(context_len, "context_len")
    start = -(length - 1) // 2 if context_start is None else whole(context_start, "context_start", least=-(2**30))
    part = Projection("context", [source], source.size * length, offset=start, length=length)
    padding_rows = max(-start, 0) + max(start + length - 1, 0)
    if padding_attr is False or padding_rows == 0:
        return part
    attribute = padding_attr if isinstance(padding_attr, ParameterAttribute) else ParameterAttribute(initial_std=0)
    return part.with_weight(lambda _: (padding_rows, source.size), attribute)


def dotmul_operator(
    a: LayerOutput | None = None, b: LayerOutput | None = None, scale: float = 1, **old_names: LayerOutput
) -> Projection:
    """scale * a * b, number by number. They were once called x and y."""
    left = checked(old_names.get("x", a), "a")
    right = checked(old_names.get("y", b), "b")
    if left.size != right.size:
        raise ConfigError(
            f"dotmul_operator needs equal sizes; '{left.name}' has {left.size}, '{right.name}' {right.size}"
        )
    return Projection("product", [left, right], left.size, scale=number(scale, "scale"))
