"""Activations."""

__all__ = [
    "AbsActivation",
    "BReluActivation",
    "BaseActivation",
    "ExpActivation",
    "IdentityActivation",
    "LinearActivation",
    "LogActivation",
    "ReciprocalActivation",
    "ReluActivation",
    "STanhActivation",
    "SequenceSoftmaxActivation",
    "SigmoidActivation",
    "SoftReluActivation",
    "SoftmaxActivation",
    "SqrtActivation",
    "SquareActivation",
    "TanhActivation",
]


class BaseActivation:
    name = "linear"

    def __repr__(self) -> str:
        return f"{type(self).__name__}()"


class LinearActivation(BaseActivation):
    """x."""

    name = "linear"


class TanhActivation(BaseActivation):
    """tanh(x)."""

    name = "tanh"


class SigmoidActivation(BaseActivation):
    """1 / (1 + e^-x), with x limited to -40..13."""

    name = "sigmoid"


class SoftmaxActivation(BaseActivation):
    """e^x over the sum of that in the row."""

    name = "softmax"


class SequenceSoftmaxActivation(BaseActivation):
    """A softmax over each sequence of a layer of size 1."""

    name = "sequence_softmax"


class ReluActivation(BaseActivation):
    """max(x, 0)."""

    name = "relu"


class BReluActivation(BaseActivation):
    """x, limited to 0..24."""

    name = "brelu"


class SoftReluActivation(BaseActivation):
    """log(1 + e^x), with x limited to -40..40."""

    name = "softrelu"


class STanhActivation(BaseActivation):
    """1.7159 tanh(2x / 3)."""

    name = "stanh"


class AbsActivation(BaseActivation):
    """|x|."""

    name = "abs"


class SquareActivation(BaseActivation):
    """x^2."""

    name = "square"


class ExpActivation(BaseActivation):
    """e^x."""

    name = "exp"


class LogActivation(BaseActivation):
    """The natural logarithm."""

    name = "log"


class SqrtActivation(BaseActivation):
    """The square root."""

    name = "sqrt"


class ReciprocalActivation(BaseActivation):
    """1 / x."""

    name = "reciprocal"


IdentityActivation = LinearActivation
