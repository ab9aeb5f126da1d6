"""The classes of v1's API, under the name of the module that SWIG made of them."""

from py_paddle._arguments import Arguments, IVector, Matrix, Vector
from py_paddle._engine import EngineError
from py_paddle._machine import (
    CREATE_MODE_NORMAL,
    CREATE_MODE_TESTING,
    PARAMETER_GRADIENT,
    PARAMETER_VALUE,
    PASS_TEST,
    PASS_TRAIN,
    Evaluator,
    GradientMachine,
    Parameter,
    initPaddle,
    isUsingGpu,
)
from py_paddle._training import OptimizationConfig, ParameterOptimizer, ParameterUpdater, Trainer

__all__ = [
    "CREATE_MODE_NORMAL",
    "CREATE_MODE_TESTING",
    "PARAMETER_GRADIENT",
    "PARAMETER_VALUE",
    "PASS_TEST",
    "PASS_TRAIN",
    "Arguments",
    "EngineError",
    "Evaluator",
    "GradientMachine",
    "IVector",
    "Matrix",
    "OptimizationConfig",
    "Parameter",
    "ParameterOptimizer",
    "ParameterUpdater",
    "Trainer",
    "Vector",
    "initPaddle",
    "isUsingGpu",
]
