"""Attributes of parameters and of layers."""

from paddle._checks import number
from paddle._config import Description
from paddle._errors import ConfigError, warn_once

__all__ = ["ExtraAttr", "ExtraLayerAttribute", "ParamAttr", "ParameterAttribute"]


def initial_values(
    std: float | None, mean: float | None, highest: float | None, lowest: float | None
) -> Description:
    if std is not None or mean is not None:
        spread = number(0.01 if std is None else std, "initial_std", least=0)
        return {"is_uniform": False, "center": number(mean or 0, "initial_mean"), "spread": spread}
    if highest is None and lowest is None:
        return {}
    if highest is None or lowest is None:
        raise ConfigError("initial_min and initial_max go together")
    center = (number(lowest, "initial_min") + number(highest, "initial_max", least=lowest)) / 2
    return {"is_uniform": True, "center": center, "spread": highest - center}


class ParameterAttribute:
    """How a parameter starts and learns. Equal names share one parameter, which the first defines.

    It starts as normal with initial_mean (0) and initial_std (0.01), or as uniform from initial_min to
    initial_max. With none of them it is normal, with a deviation of 1 / sqrt(its first dimension).
    learning_rate multiplies that of `settings`; l2_rate, momentum and gradient_clipping_threshold replace its.
    With sparse_update, only the rows that a batch used are updated.
    """

    def __init__(
        self,
        name: str | None = None,
        is_static: bool = False,
        initial_std: float | None = None,
        initial_mean: float | None = None,
        initial_max: float | None = None,
        initial_min: float | None = None,
        l1_rate: float | None = None,
        l2_rate: float | None = None,
        learning_rate: float | None = None,
        momentum: float | None = None,
        gradient_clipping_threshold: float | None = None,
        sparse_update: bool = False,
    ) -> None:
        self.name = name
        self.initial = initial_values(initial_std, initial_mean, initial_max, initial_min)
        if is_static and self.initial:
            warn_once("as in v1, a static parameter ignores its initial_* arguments; learning_rate=0 keeps them")
            self.initial = {}
        rates = {
            "l1_rate": l1_rate,
            "l2_rate": l2_rate,
            "learning_rate": learning_rate,
            "momentum": momentum,
            "gradient_clipping_threshold": gradient_clipping_threshold,
        }
        self.settings: Description = {
            key: number(rate, key, least=0) for key, rate in rates.items() if rate is not None
        }
        self.settings |= {"is_static": bool(is_static), "sparse_update": bool(sparse_update)}


class ExtraLayerAttribute:
    """What happens at a layer's output.

    Its gradient is limited to +-error_clipping_threshold. In training, drop_rate of the numbers become 0; in
    testing, all are multiplied by 1 - drop_rate. `device` has no effect.
    """

    def __init__(
        self,
        error_clipping_threshold: float | None = None,
        drop_rate: float | None = None,
        device: int | None = None,
    ) -> None:
        self.settings: Description = {}
        if error_clipping_threshold:
            self.settings["error_clipping_threshold"] = number(error_clipping_threshold, "the threshold", least=0)
        if drop_rate:
            self.settings["drop_rate"] = number(drop_rate, "drop_rate", 0, 1)


ParamAttr = ParameterAttribute
ExtraAttr = ExtraLayerAttribute
