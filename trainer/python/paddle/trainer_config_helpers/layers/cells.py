"""Recurrent cells, along whole sequences or for one step of a recurrent group."""

from paddle._checks import whole
from paddle._config import Description, current
from paddle._errors import warn_once
from paddle.trainer_config_helpers.layers.core import (
    Activation,
    Attribute,
    Bias,
    Extra,
    LayerOutput,
    Name,
    activation_name,
    add_bias,
    add_layer,
    add_parameter,
    checked,
    layer_error,
    name_for,
    require_size,
)

UNFIT_FOR_GATES = ("softmax", "sequence_softmax", "abs", "square")


def hidden_size(name: str, source: LayerOutput, blocks: int, size: int | None) -> int:
    if source.size % blocks or (size is not None and whole(size, "size") * blocks != source.size):
        problem = f"its input must be {blocks} times its size, and '{source.name}' has size {source.size}"
        raise layer_error(name, f"{problem}; project to that first")
    return source.size // blocks


def gate_activations(name: str, cell: Activation, gate: Activation, state: str | None = None) -> Description:
    names = {
        "cell_activation": activation_name(cell, "tanh"),
        "gate_activation": activation_name(gate, "sigmoid", "gate_act"),
        "state_activation": state,
    }
    for unfit in set(names.values()).intersection(UNFIT_FOR_GATES):
        raise layer_error(name, f"a gated cell cannot use the activation {unfit}")
    return names


def lstmemory(
    input: LayerOutput,
    name: Name = None,
    reverse: bool = False,
    act: Activation = None,
    gate_act: Activation = None,
    size: int | None = None,
    state_act: Activation = None,
    bias_attr: Bias = None,
    param_attr: Attribute = None,
    layer_attr: Extra = None,
) -> LayerOutput:
    """An LSTM with peepholes, whose size is a quarter of its input's.

    The input is already projected, to the candidate and the input, forget and output gates.
    """
    name, source = name_for(name, "lstmemory"), checked(input)
    hidden = hidden_size(name, source, 4, None)
    if size is not None and size != hidden:
        warn_once(f"as in v1, lstmemory ignores its size, and has a quarter of its input's: {hidden}")
    return add_layer(
        "lstm",
        name,
        hidden,
        [source],
        extra=layer_attr,
        weights=[add_parameter(name, "w0", hidden, 4 * hidden, param_attr)],
        bias=add_bias(name, 7 * hidden, bias_attr),
        reverse=bool(reverse),
        **gate_activations(name, act, gate_act, activation_name(state_act, "tanh", "state_act")),
    )


def grumemory(
    input: LayerOutput,
    name: Name = None,
    reverse: bool = False,
    act: Activation = None,
    gate_act: Activation = None,
    size: int | None = None,
    bias_attr: Bias = None,
    param_attr: Attribute = None,
    layer_attr: Extra = None,
) -> LayerOutput:
    """A GRU, whose size is a third of its input's.

    The input is already projected, to the update gate, the reset gate and the candidate.
    """
    name, source = name_for(name, "gru"), checked(input)
    hidden = hidden_size(name, source, 3, None)
    if size is not None and size != hidden:
        warn_once(f"as in v1, grumemory ignores its size, and has a third of its input's: {hidden}")
    return add_layer(
        "gru",
        name,
        hidden,
        [source],
        extra=layer_attr,
        weights=[add_parameter(name, "w0", hidden, 3 * hidden, param_attr)],
        bias=add_bias(name, 3 * hidden, bias_attr),
        reverse=bool(reverse),
        **gate_activations(name, act, gate_act),
    )


def recurrent_layer(
    input: LayerOutput,
    act: Activation = None,
    bias_attr: Bias = None,
    param_attr: Attribute = None,
    name: Name = None,
    reverse: bool = False,
    layer_attr: Extra = None,
) -> LayerOutput:
    """h = act(x + previous h W + b). The default activation is tanh."""
    name, source, activation = name_for(name, "recurrent_layer"), checked(input), activation_name(act, "tanh")
    if activation == "sequence_softmax":
        raise layer_error(name, "a cell cannot use the activation sequence_softmax")
    return add_layer(
        "recurrent",
        name,
        source.size,
        [source],
        extra=layer_attr,
        weights=[add_parameter(name, "w0", source.size, source.size, param_attr)],
        bias=add_bias(name, source.size, bias_attr),
        reverse=bool(reverse),
        cell_activation=activation,
    )


def lstm_step_layer(
    input: LayerOutput,
    state: LayerOutput,
    size: int | None = None,
    act: Activation = None,
    name: Name = None,
    gate_act: Activation = None,
    state_act: Activation = None,
    bias_attr: Bias = None,
    layer_attr: Extra = None,
) -> LayerOutput:
    """One step of an LSTM, from its four summed blocks and its previous state. Its bias is the peepholes.

    get_output_layer(step, "state") gives the new state. Unlike lstmemory's, state_act is a sigmoid by default.
    """
    name, source, previous = name_for(name, "lstm_step_layer"), checked(input), checked(state, "state")
    hidden = hidden_size(name, source, 4, size)
    require_size(name, previous, hidden)
    if state_act is None:
        warn_once("as in v1, the state_act of lstm_step_layer is a sigmoid by default, where lstmemory has tanh")
    return add_layer(
        "lstm_step",
        name,
        hidden,
        [source, previous],
        extra=layer_attr,
        bias=add_bias(name, 3 * hidden, bias_attr),
        **gate_activations(name, act, gate_act, activation_name(state_act, "sigmoid", "state_act")),
    )


def gru_step_layer(
    input: LayerOutput,
    output_mem: LayerOutput,
    size: int | None = None,
    act: Activation = None,
    name: Name = None,
    gate_act: Activation = None,
    bias_attr: Bias = None,
    param_attr: Attribute = None,
    layer_attr: Extra = None,
) -> LayerOutput:
    """One step of a GRU, from its projected input and its previous output."""
    name, source, previous = name_for(name, "gru_step_layer"), checked(input), checked(output_mem, "output_mem")
    hidden = hidden_size(name, source, 3, size)
    require_size(name, previous, hidden)
    return add_layer(
        "gru_step",
        name,
        hidden,
        [source, previous],
        extra=layer_attr,
        weights=[add_parameter(name, "w0", hidden, 3 * hidden, param_attr)],
        bias=add_bias(name, 3 * hidden, bias_attr),
        **gate_activations(name, act, gate_act),
    )


def get_output_layer(
    input: LayerOutput, arg_name: str, name: Name = None, layer_attr: Extra = None
) -> LayerOutput:
    """A layer's other output. There is one: the "state" of lstm_step_layer."""
    name, source = name_for(name, "get_output_layer"), checked(input)
    if source.description["type"] != "lstm_step" or arg_name != "state" or source.group is not current().group:
        raise layer_error(name, f"'{source.name}' has no output {arg_name!r} here; lstm_step_layer has 'state'")
    return add_layer("get_output", name, source.size, [source], extra=layer_attr, source=0)
