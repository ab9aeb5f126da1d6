"""Recurrent groups, which run any layers once for each step of a sequence."""

from collections.abc import Callable, Sequence
from typing import Any, NoReturn

from paddle._checks import as_list, whole
from paddle._config import Group, current
from paddle._errors import NESTED_SEQUENCES, ConfigError
from paddle.trainer_config_helpers.layers.core import (
    Activation,
    Bias,
    LayerOutput,
    Name,
    activation_name,
    add_bias,
    add_layer,
    checked,
    checked_list,
    describe_layer,
    group_input_index,
    layer_error,
    name_for,
    reach,
    require_size,
)


class StaticInput:
    """An input of a recurrent group that is the same at every step: a row, or a whole sequence."""

    def __init__(self, input: LayerOutput, is_seq: bool = False, size: int | None = None) -> None:
        self.input = checked(input)


def SubsequenceInput(input: LayerOutput) -> NoReturn:
    """Nested sequences are not supported, and this says so."""
    raise ConfigError(NESTED_SEQUENCES)


def beam_search(*arguments: Any, **options: Any) -> NoReturn:
    """Beam search is not supported, and this says so."""
    raise ConfigError("beam search is not supported; a model can be trained and scored here, but not generate")


GeneratedInput = beam_search


def default_boot(
    group: Group, name: str, size: int, bias: Bias, act: Activation, first_id: int | None
) -> LayerOutput:
    """An outer layer, which is named as v1 names the memory so that its bias is too."""
    with current().within(None):
        sequence = LayerOutput(group.inputs[0], 1)
        name = f"{name}@{group.name}"
        if first_id is not None:
            return add_layer("boot", name, size, [sequence], id=whole(first_id, "boot_with_const_id", 0, size - 1))
        parameter = add_bias(name, size, bias, by_default=False)
        return add_layer(
            "boot", name, size, [sequence], activation_name(act) if parameter else "linear", bias=parameter
        )


def memory(
    name: str,
    size: int,
    is_seq: bool = False,
    boot_layer: LayerOutput | None = None,
    boot_bias: Bias = None,
    boot_bias_active_type: Activation = None,
    boot_with_const_id: int | None = None,
) -> LayerOutput:
    """What the layer of that name, which the step declares later, gave at the step before.

    At first it is `boot_layer`, a learned and activated `boot_bias`, the id `boot_with_const_id`, or zeros.
    """
    config = current()
    group = config.group
    if not group:
        raise ConfigError("memory() belongs in the step of a recurrent_group")
    link, size = config.full_name(name_for(name, "memory")), whole(size, "size")
    own_name = f"{name}+delay1"
    while config.full_name(own_name) in group.layers:
        own_name += "+"
    if (boot_layer is not None) + bool(boot_bias) + (boot_with_const_id is not None) > 1 or (
        is_seq and not boot_layer
    ):
        raise layer_error(
            own_name, "give it one of boot_layer, boot_bias and boot_with_const_id; is_seq needs the first"
        )
    if boot_layer is None:
        boot = default_boot(group, own_name, size, boot_bias, boot_bias_active_type, boot_with_const_id)
    else:
        boot = outer_layer(group, checked(boot_layer, "boot_layer"))
    require_size(own_name, boot, size)
    return add_layer("memory", own_name, size, [], source=group_input_index(group, boot), link=link)


def outer_layer(group: Group, layer: LayerOutput) -> LayerOutput:
    """The layer behind a static input, or else the layer itself."""
    if layer.description["type"] != "static_input":
        return layer
    with current().within(None):
        return LayerOutput(group.inputs[layer.description["source"]], layer.size)


def step_argument(group: Group, given: LayerOutput | StaticInput, position: int) -> LayerOutput:
    kind, layer = ("static_input", given.input) if isinstance(given, StaticInput) else ("step_input", given)
    source = group_input_index(group, layer)
    return add_layer(kind, f"{layer.name}+input{position}", layer.size, [], shape=layer.shape, source=source)


def check_memories(group: Group) -> None:
    for layer in group.layers.values():
        if layer["type"] != "memory":
            continue
        linked = group.layers.get(layer["link"])
        name = layer["link"].removesuffix(f"@{group.name}")
        if not linked:
            raise ConfigError(
                f"memory() remembers '{name}', but the step has no layer of that name", layer["place"]
            )
        if linked["size"] != layer["size"]:
            raise ConfigError(
                f"memory() has size {layer['size']}, but '{name}' has {linked['size']}", layer["place"]
            )


def outer_result(group: Group, inner: LayerOutput, position: int) -> LayerOutput:
    """Outside, a step's result has the name that it had inside, if that is free."""
    name = f"{group.name}+output{position}" if inner.name in current().layers else inner.name
    result = LayerOutput(name, inner.size)
    result.shape = inner.shape
    return result


def recurrent_group(
    step: Callable[..., Any],
    input: LayerOutput | StaticInput | Sequence[LayerOutput | StaticInput],
    reverse: bool = False,
    name: Name = None,
    targetInlink: LayerOutput | None = None,
) -> Any:
    """Runs the layers that `step` declares at each step of sequences, and returns its results as sequences.

    `step` is called once, with an argument for each input. Those that are not a StaticInput must be sequences
    of equal lengths. Any other outer layer that it uses is static too.
    """
    config = current()
    if config.group:
        raise ConfigError(f"a recurrent_group cannot be within another: {NESTED_SEQUENCES}")
    given = [each if isinstance(each, StaticInput) else checked(each) for each in as_list(input)]
    sequences = [each for each in given if isinstance(each, LayerOutput)]
    group = Group(name_for(name, "recurrent_group"))
    if not sequences:
        raise layer_error(group.name, "it needs an input that is a sequence, and not a StaticInput")
    group_input_index(group, sequences[0])
    with config.within(group):
        results = checked_list(step(*(step_argument(group, each, index) for index, each in enumerate(given))))
        names = [reach(result) for result in results]
    check_memories(group)

    first = outer_result(group, results[0], 0)
    sources = [LayerOutput(source, 1) for source in group.inputs]
    steps = list(group.layers.values())
    describe_layer(first, "group", sources, "linear", None, reverse=bool(reverse), step=steps, outputs=names)
    layers = [first]
    for index, result in enumerate(results[1:]):
        layers.append(outer_result(group, result, index + 1))
        describe_layer(layers[-1], "get_output", [first], "linear", None, source=index)
    return first if len(layers) == 1 else layers
