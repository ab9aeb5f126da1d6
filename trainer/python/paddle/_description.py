"""From what a config declared to the description that the engine runs; docs/trainer-design.md has its form."""

from collections.abc import Iterable, Iterator

from paddle._config import Config, DataSource, Description
from paddle._errors import ConfigError, warn_once

FORMAT = 1
COST_TYPES = {"cross_entropy", "squared_error", "binary_cross_entropy", "huber", "logistic", "sum_cost", "crf"}
ADAM_METHODS = ("adam", "adamax")
EVALUATOR_INPUTS = ("input", "label", "weight")


def walk(layers: dict[str, Description], names: Iterable[str]) -> list[Description]:
    """The layers behind these, in the order in which a depth-first walk meets them."""
    seen: dict[str, Description] = {}
    waiting = list(names)[::-1]
    while waiting:
        name = waiting.pop()
        if name not in seen:
            layer = seen[name] = layers[name]
            waiting += (group_inputs(layers, layer) if layer["type"] == "group" else layer["inputs"])[::-1]
    return list(seen.values())


def group_inputs(layers: dict[str, Description], group: Description) -> list[str]:
    """A walk goes through the step, so the inputs that it meets there come first."""
    inner = walk({layer["name"]: layer for layer in group["step"]}, group["outputs"])
    met = [group["inputs"][layer["source"]] for layer in inner if not layer["inputs"]]
    return [*(name for name in met if layers[name]["type"] != "boot"), *group["inputs"]]


def data_layers_behind(config: Config, names: Iterable[str]) -> list[str]:
    return [layer["name"] for layer in walk(config.layers, names) if layer["type"] == "data"]


def with_inner_layers(layers: Iterable[Description]) -> Iterator[Description]:
    for layer in layers:
        yield layer
        yield from with_inner_layers([*layer.get("parts", []), *layer.get("step", [])])


def find_objective(config: Config) -> list[str]:
    """The outputs that are costs, or are made of them."""
    costly: set[str] = set()
    for name, layer in config.layers.items():
        is_cost = any(inner["type"] in COST_TYPES for inner in with_inner_layers([layer]))
        if is_cost or not costly.isdisjoint(layer["inputs"]):
            costly.add(name)
    return [name for name in config.outputs if name in costly]


def evaluator_inputs(evaluator: Description) -> list[str]:
    return [evaluator[key] for key in EVALUATOR_INPUTS if key in evaluator]


def find_inputs(config: Config, objective: list[str]) -> list[str]:
    needed = data_layers_behind(config, config.outputs)
    if not config.inputs:
        wanted = [evaluator for evaluator in config.evaluators if objective and "cost" not in evaluator]
        evaluated = [name for evaluator in wanted for name in evaluator_inputs(evaluator)]
        return data_layers_behind(config, [*config.outputs, *evaluated])
    for name in needed:
        if name not in config.inputs:
            raise ConfigError(f"inputs() leaves out '{name}', which outputs() needs", config.layers[name]["place"])
    return config.inputs


def computable_layers(config: Config, inputs: list[str]) -> dict[str, Description]:
    layers: dict[str, Description] = {}
    for name, layer in config.layers.items():
        if name in inputs:
            layers[name] = {**layer, "source": inputs.index(name)}
        elif layer["type"] != "data" and all(source in layers for source in layer["inputs"]):
            layers[name] = layer
    return layers


def used_parameters(config: Config, layers: Iterable[Description]) -> list[Description]:
    used = {name for layer in with_inner_layers(layers) for name in [*layer.get("weights", []), layer.get("bias")]}
    return [parameter for name, parameter in config.parameters.items() if name in used]


def fit_to_method(parameter: Description, method: str) -> Description:
    name, place = parameter["name"], parameter["place"]
    momentum = 0 if method in ADAM_METHODS else parameter["momentum"]
    if parameter["is_static"]:
        return parameter
    if parameter["l1_rate"] and momentum:
        raise ConfigError(f"'{name}' has both l1_rate and momentum, which v1 does not combine", place)
    if parameter["sparse_update"] and (momentum or method in (*ADAM_METHODS, "adadelta")):
        problem = f"'{name}' has sparse_update, which works without momentum, Adam, Adamax and AdaDelta only"
        raise ConfigError(f"{problem}; leave it out, or use AdaGradOptimizer", place)
    if method in ADAM_METHODS and parameter["l2_rate"] and not parameter["l1_rate"]:
        warn_once(f"as in v1, {method.capitalize()} ignores L2 regularization", place)
    return {**parameter, "momentum": momentum}


def describe_source(source: DataSource) -> Description:
    return {
        "list": source.entries if isinstance(source.entries, str) else len(source.entries),
        "module": getattr(source.module, "__name__", str(source.module)),
        "obj": getattr(source.function, "__name__", str(source.function)),
    }


def describe(config: Config) -> Description:
    if not config.outputs:
        raise ConfigError("it never calls outputs(), which says what to train or predict", config.path)
    objective = find_objective(config)
    inputs = find_inputs(config, objective)
    layers = computable_layers(config, inputs)
    method = config.optimizer["method"] if config.optimizer else "momentum"
    description = {
        "format": FORMAT,
        "inputs": inputs,
        "outputs": config.outputs,
        "objective": objective,
        "layers": list(layers.values()),
        "parameters": [fit_to_method(parameter, method) for parameter in used_parameters(config, layers.values())],
        "evaluators": [
            each for each in config.evaluators if all(name in layers for name in evaluator_inputs(each))
        ],
        "data": {purpose: describe_source(source) for purpose, source in config.sources.items()},
    }
    return description | ({"optimizer": config.optimizer} if config.optimizer else {})
