"""`settings`, and its optimizers. Gradients are summed over the batch, never averaged."""

from collections.abc import Sequence

from paddle._checks import LARGEST_SIZE, as_list, instance, number, whole
from paddle._config import Description, current
from paddle._errors import ConfigError, warn_once

__all__ = [
    "AdaDeltaOptimizer",
    "AdaGradOptimizer",
    "AdamOptimizer",
    "AdamaxOptimizer",
    "BaseSGDOptimizer",
    "DecayedAdaGradOptimizer",
    "L2Regularization",
    "ModelAverage",
    "MomentumOptimizer",
    "RMSPropOptimizer",
    "settings",
]

SCHEDULES = ("constant", "poly", "caffe_poly", "exp", "discexp", "linear", "manual", "pass_manual")
UNSCHEDULED_METHODS = {"adam": "Adam", "adamax": "Adamax", "adagrad": "AdaGrad"}
BELOW_ONE = 0.9999999


class BaseSGDOptimizer:
    def __init__(self, method: str, momentum: float | None = None, **constants: float) -> None:
        self.momentum = number(momentum or 0, "momentum", least=0)
        self.description: Description = {"method": method}
        for name, value in constants.items():
            self.description[name] = number(value, name, 0, BELOW_ONE if name.startswith("beta") else 1)


class MomentumOptimizer(BaseSGDOptimizer):
    """Plain gradient descent, with momentum if it is given. `sparse` has no effect."""

    def __init__(self, momentum: float | None = None, sparse: bool = False) -> None:
        super().__init__("momentum", momentum)


class AdaGradOptimizer(BaseSGDOptimizer):
    """Divides by the root of the sum of all squared gradients. It ignores the schedule."""

    def __init__(self) -> None:
        super().__init__("adagrad", epsilon=1e-6)


class DecayedAdaGradOptimizer(BaseSGDOptimizer):
    """Divides by the root of a moving mean of the squared gradients."""

    def __init__(self, rho: float = 0.95, epsilon: float = 1e-6) -> None:
        super().__init__("decayed_adagrad", rho=rho, epsilon=epsilon)


class RMSPropOptimizer(BaseSGDOptimizer):
    """Divides by the root of a moving variance of the gradients."""

    def __init__(self, rho: float = 0.95, epsilon: float = 1e-6) -> None:
        super().__init__("rmsprop", rho=rho, epsilon=epsilon)


class AdaDeltaOptimizer(BaseSGDOptimizer):
    """AdaDelta, whose step is still multiplied by the learning rate."""

    def __init__(self, rho: float = 0.95, epsilon: float = 1e-6) -> None:
        super().__init__("adadelta", rho=rho, epsilon=epsilon)


class AdamOptimizer(BaseSGDOptimizer):
    """Adam. It ignores L2 regularization and the schedule."""

    def __init__(self, beta1: float = 0.9, beta2: float = 0.999, epsilon: float = 1e-8) -> None:
        super().__init__("adam", beta1=beta1, beta2=beta2, epsilon=epsilon)


class AdamaxOptimizer(BaseSGDOptimizer):
    """Adam with the largest gradient in place of the mean square. It ignores the same."""

    def __init__(self, beta1: float, beta2: float) -> None:
        super().__init__("adamax", beta1=beta1, beta2=beta2)


class L2Regularization:
    """Adds rate times each weight, and each bias, to its gradient."""

    def __init__(self, rate: float) -> None:
        self.rate = number(rate, "the rate of L2Regularization", least=0)


class ModelAverage:
    """Has tests and saves use the mean of the weights over the present and the previous window of batches.

    A window closes once it has min(10000, max_average_window) batches, and either max_average_window or
    average_window times all batches so far.
    """

    def __init__(
        self, average_window: float, max_average_window: int | None = None, do_average_in_cpu: bool = False
    ) -> None:
        longest = LARGEST_SIZE if max_average_window is None else max_average_window
        self.description = {
            "average_window": number(average_window, "average_window", least=0),
            "max_average_window": whole(min(longest, LARGEST_SIZE), "max_average_window"),
        }


def parse_segments(text: str) -> list[tuple[float, float]]:
    try:
        pairs = [item.split(":") for item in text.split(",") if item.strip()] or [[]]
        return [(number(float(limit), "a limit"), number(float(factor), "a factor")) for limit, factor in pairs]
    except ValueError:
        raise ConfigError(f"learning_rate_args is '{text}'; write it as LIMIT:FACTOR,LIMIT:FACTOR") from None


def describe_schedule(method: str, name: str, a: float, b: float, arguments: str) -> Description:
    if name not in SCHEDULES:
        raise ConfigError(f"learning_rate_schedule is {name!r}; use one of {', '.join(SCHEDULES)}")
    is_constant = name == "constant" or (name == "poly" and (a == 0 or b == 0))
    if method in UNSCHEDULED_METHODS and not is_constant:
        warn_once(f"as in v1, {UNSCHEDULED_METHODS[method]} ignores the learning rate schedule")
    if method in UNSCHEDULED_METHODS or is_constant:
        return {"schedule": "constant"}
    if name.endswith("manual"):
        return {"schedule": name, "segments": parse_segments(arguments)}
    if (name == "caffe_poly" and a == 0) or (name.endswith("exp") and b == 0):
        raise ConfigError(
            f"the schedule {name} divides by learning_rate_decay_{'ab'[name != 'caffe_poly']}, which is 0"
        )
    return {
        "schedule": name,
        "decay_a": number(a, "learning_rate_decay_a", least=0),
        "decay_b": number(b, "learning_rate_decay_b"),
    }


def settings(
    batch_size: int,
    learning_rate: float = 1e-3,
    learning_rate_decay_a: float = 0,
    learning_rate_decay_b: float = 0,
    learning_rate_schedule: str = "poly",
    learning_rate_args: str = "",
    learning_method: BaseSGDOptimizer | None = None,
    regularization: L2Regularization | Sequence[L2Regularization] | None = None,
    is_async: bool = False,
    model_average: ModelAverage | None = None,
    gradient_clipping_threshold: float | None = None,
    *,
    average_window: float = 0,
    max_average_window: int | None = None,
    do_average_in_cpu: bool = False,
) -> None:
    """Chooses the batch size and the optimizer.

    Momentum, regularization and clipping apply to the parameters that are declared after this call, biases
    included. Clipping limits each number of the gradient. With `is_async`, parameter servers apply each
    trainer's gradient as it comes.
    """
    config = current()
    method = instance(learning_method or MomentumOptimizer(), BaseSGDOptimizer, "learning_method", "an optimizer")
    average = model_average or ModelAverage(average_window, max_average_window)
    schedule = (learning_rate_schedule, learning_rate_decay_a, learning_rate_decay_b, learning_rate_args)
    config.optimizer = {
        "batch_size": whole(batch_size, "batch_size"),
        "learning_rate": number(learning_rate, "learning_rate", least=0),
        "is_async": bool(is_async),
        **method.description,
        **describe_schedule(method.description["method"], *schedule),
        **instance(average, ModelAverage, "model_average", "a ModelAverage").description,
    }
    penalty = as_list(regularization or L2Regularization(0))[-1]
    config.parameter_defaults = {
        "momentum": method.momentum,
        "l2_rate": instance(penalty, L2Regularization, "regularization", "an L2Regularization").rate,
        "gradient_clipping_threshold": number(gradient_clipping_threshold or 0, "the threshold", least=0),
    }
    if config.parameters and any(config.parameter_defaults.values()):
        warn_once("as in v1, the layers above settings() do not get its momentum, regularization or clipping")
