"""Costs. Each gives a number for each row, and training minimizes their sum. `coeff` scales only the gradient."""

from collections.abc import Callable, Sequence
from typing import Any

from paddle._checks import as_list, number
from paddle._config import current
from paddle._errors import warn_once
from paddle.trainer_config_helpers.evaluators import classification_error_evaluator
from paddle.trainer_config_helpers.layers.basic import addto_layer, slope_intercept_layer
from paddle.trainer_config_helpers.layers.core import (
    Attribute,
    Extra,
    LayerOutput,
    Name,
    add_layer,
    add_parameter,
    checked,
    name_for,
    require_size,
)

Evaluator = Callable[..., None]


def add_cost(
    kind: str,
    name: str,
    inputs: tuple[LayerOutput, LayerOutput, LayerOutput | None],
    coeff: float,
    extra: Extra,
    **settings: Any,
) -> LayerOutput:
    """`inputs` are the prediction, the label and the rows' weights."""
    sources = [checked(inputs[0]), checked(inputs[1], "label")]
    if inputs[2] is not None:
        sources.append(checked(inputs[2], "weight"))
        require_size(name, sources[2], 1)
    return add_layer(kind, name, 1, sources, extra=extra, scale=number(coeff, "coeff"), **settings)


def classification_cost(
    input: LayerOutput,
    label: LayerOutput,
    weight: LayerOutput | None = None,
    name: Name = None,
    top_k: int | None = None,
    evaluator: Evaluator | Sequence[Evaluator] | None = classification_error_evaluator,
    layer_attr: Extra = None,
    coeff: float = 1.0,
) -> LayerOutput:
    """-log input[label], where the input has already been through a softmax. It adds the evaluators too."""
    cost = add_cost("cross_entropy", name_for(name, "cost"), (input, label, weight), coeff, layer_attr)
    last = checked(input).description
    if last["type"] == "mixed" and last.get("activation", "linear") in ("tanh", "relu"):
        warn_once("classification_cost takes probabilities; give its input act=SoftmaxActivation()")
    for function in as_list(evaluator or []):
        options = {"top_k": top_k} if function is classification_error_evaluator else {}
        function(input=input, label=label, weight=weight, name=function.__name__, **options)
        current().evaluators[-1]["cost"] = cost.full_name
    return cost


def cross_entropy(
    input: LayerOutput, label: LayerOutput, name: Name = None, coeff: float = 1.0, layer_attr: Extra = None
) -> LayerOutput:
    """-log input[label], where the input has already been through a softmax."""
    return add_cost("cross_entropy", name_for(name, "cross_entropy"), (input, label, None), coeff, layer_attr)


def regression_cost(
    input: LayerOutput,
    label: LayerOutput,
    weight: LayerOutput | None = None,
    name: Name = None,
    layer_attr: Extra = None,
) -> LayerOutput:
    """The sum of (input - label)^2, with no factor of a half."""
    return add_cost("squared_error", name_for(name, "regression_cost"), (input, label, weight), 1, layer_attr)


def mse_cost(
    input: LayerOutput,
    label: LayerOutput,
    weight: LayerOutput | None = None,
    name: Name = None,
    layer_attr: Extra = None,
) -> LayerOutput:
    """Another name for regression_cost."""
    return regression_cost(input, label, weight, name_for(name, "mse_cost"), layer_attr)


def multi_binary_label_cross_entropy(
    input: LayerOutput, label: LayerOutput, name: Name = None, coeff: float = 1.0, layer_attr: Extra = None
) -> LayerOutput:
    """The sum of the cross entropies of columns that have each been through a sigmoid."""
    name = name_for(name, "multi_binary_label_cross_entropy")
    return add_cost("binary_cross_entropy", name, (input, label, None), coeff, layer_attr)


def huber_cost(
    input: LayerOutput, label: LayerOutput, name: Name = None, coeff: float = 1.0, layer_attr: Extra = None
) -> LayerOutput:
    """For a score and a label of 0 or 1. With m = +-score: -4m below -1, (1 - m)^2 below 1, and then 0."""
    name = name_for(name, "huber_cost")
    require_size(name, checked(input), 1)
    return add_cost("huber", name, (input, label, None), coeff, layer_attr)


def sum_cost(input: LayerOutput, name: Name = None, layer_attr: Extra = None) -> LayerOutput:
    """The sum of each row."""
    return add_layer("sum_cost", name_for(name, "sum_cost"), 1, [checked(input)], extra=layer_attr)


def rank_cost(
    left: LayerOutput,
    right: LayerOutput,
    label: LayerOutput,
    weight: LayerOutput | None = None,
    name: Name = None,
    coeff: float = 1.0,
    layer_attr: Extra = None,
) -> LayerOutput:
    """log(1 + e^d) - label * d, where d = left - right and the label is the chance that left ranks higher."""
    name = name_for(name, "rank_cost")
    require_size(name, checked(left, "left"), 1)
    require_size(name, checked(right, "right"), 1)
    difference = addto_layer(
        [left, slope_intercept_layer(right, f"{name}+negated", -1)], name=f"{name}+difference"
    )
    return add_cost("logistic", name, (difference, label, weight), coeff, layer_attr)


def crf_weight(name: str, source: LayerOutput, size: int | None, attribute: Attribute) -> list[str]:
    require_size(name, source, size or source.size)
    return [add_parameter(name, "w0", source.size + 2, source.size, attribute)]


def crf_layer(
    input: LayerOutput,
    label: LayerOutput,
    size: int | None = None,
    weight: LayerOutput | None = None,
    param_attr: Attribute = None,
    name: Name = None,
    layer_attr: Extra = None,
) -> LayerOutput:
    """The negative log likelihood of each sequence of tags under a linear-chain CRF.

    Its parameter has a row of scores for being first, one for being last, and one for following each tag.
    """
    name = name_for(name, "crf_layer")
    weights = crf_weight(name, checked(input), size, param_attr)
    return add_cost("crf", name, (input, label, weight), 1, layer_attr, weights=weights)


def crf_decoding_layer(
    input: LayerOutput,
    size: int | None = None,
    label: LayerOutput | None = None,
    param_attr: Attribute = None,
    name: Name = None,
    layer_attr: Extra = None,
) -> LayerOutput:
    """The likeliest tags, as ids. With a label it also has a value, which is 1 where the tag is wrong.

    Give it the same ParamAttr(name=...) as the crf_layer.
    """
    name, source = name_for(name, "crf_decoding_layer"), checked(input)
    sources = [source] if label is None else [source, checked(label, "label")]
    weights = crf_weight(name, source, size, param_attr)
    return add_layer("crf_decoding", name, 1, sources, extra=layer_attr, weights=weights)
