"""Ways to pool. Images take the largest or the average, and sequences any."""

__all__ = [
    "AvgPooling",
    "BasePoolingType",
    "CudnnAvgPooling",
    "CudnnMaxPooling",
    "MaxPooling",
    "SquareRootNPooling",
    "SumPooling",
]


class BasePoolingType:
    # A sum is divided by the count to this power. None takes the largest instead.
    power: float | None = None


class MaxPooling(BasePoolingType):
    """The largest."""


class AvgPooling(BasePoolingType):
    """The mean."""

    power = 1.0


class SumPooling(BasePoolingType):
    """The sum."""

    power = 0.0


class SquareRootNPooling(BasePoolingType):
    """The sum over the square root of the length."""

    power = 0.5


CudnnMaxPooling = MaxPooling
CudnnAvgPooling = AvgPooling
