"""Training loops written in Python."""

import json
from collections.abc import Mapping
from typing import Any

from paddle._errors import logger
from paddle.trainer.config_parser import TrainerConfig

from py_paddle._arguments import Arguments, Array
from py_paddle._engine import Engine
from py_paddle._machine import PASS_TEST, PASS_TRAIN, GradientMachine, Parameter


class OptimizationConfig(dict[str, Any]):
    @staticmethod
    def createFromProto(protoObj: Mapping[str, Any]) -> "OptimizationConfig":
        """From parse_config(...).opt_config."""
        return OptimizationConfig(protoObj)


class ParameterOptimizer:
    @staticmethod
    def create(config: Mapping[str, Any]) -> "ParameterOptimizer":
        return ParameterOptimizer()

    def getParameterTypes(self) -> list[int]:
        """What v1's scripts pass on to createFromConfigProto(), which needs none."""
        return []


class ParameterUpdater:
    """The config's optimizer. For each batch: startBatch, forwardBackward, update each parameter, finishBatch."""

    def __init__(self, config: Mapping[str, Any]) -> None:
        self._config = config
        self._machine: GradientMachine | None = None
        self._pass = 0
        self._is_in_batch = False

    @staticmethod
    def createLocalUpdater(config: Mapping[str, Any]) -> "ParameterUpdater":
        return ParameterUpdater(config)

    def _engine(self) -> Engine:
        if not self._machine:
            raise RuntimeError("call init(machine) on the updater first")
        return self._machine.engine

    def init(self, gm: GradientMachine) -> None:
        """A machine has one updater at a time."""
        if not gm.learns:
            raise ValueError("this machine was made with CREATE_MODE_TESTING, and cannot learn")
        gm.engine.require("start_updater", json.dumps(self._config).encode())
        self._machine = gm

    def startPass(self) -> None:
        self._engine()

    def finishPass(self, cost: float = 0) -> None:
        self.catchUpWith()
        self._pass += 1

    def startBatch(self, batchSize: int) -> int:
        self._engine().call("begin_batch", batchSize, self._pass)
        self._is_in_batch = True
        return PASS_TRAIN

    def update(self, param: Parameter) -> None:
        """Applies the parameter's gradient, and zeroes that."""
        if param.engine is not self._engine() or not self._is_in_batch:
            raise RuntimeError("update() takes a parameter of the updater's machine, after startBatch()")
        self._engine().call("update", param.getID())

    def finishBatch(self, cost: float = 0) -> None:
        self._engine().call("end_batch")
        self._is_in_batch = False

    def catchUpWith(self) -> None:
        """Gives the rows of sparse parameters the decay that they have missed."""
        self._engine().call("catch_up")

    def apply(self) -> None:
        """Puts the model average, if there is one, in place of the weights until restore()."""
        self._engine().call("use_average", True)

    def restore(self) -> None:
        self._engine().call("use_average", False)


class Period:
    """The cost and the evaluation of some batches."""

    def __init__(self, machine: GradientMachine) -> None:
        self.evaluator = machine.makeEvaluator()
        self.batches = 0
        self.samples = 0
        self.cost = 0.0

    def add(self, samples: int, outputs: Arguments) -> None:
        self.evaluator.add_last_batch()
        self.batches += 1
        self.samples += samples
        self.cost += outputs.sum()

    def describe(self, cost_name: str) -> str:
        return f"samples={self.samples} {cost_name}={self.cost / max(self.samples, 1):g} Eval: {self.evaluator}"


class Trainer:
    """A ready-made step of training or testing, which logs each pass and each test. It saves nothing."""

    def __init__(self, config: TrainerConfig, machine: GradientMachine) -> None:
        self._machine = machine
        self._updater = ParameterUpdater(config.opt_config)
        self._updater.init(machine)
        self._outputs = Arguments()
        self._passes = 0
        self._training = Period(machine)
        self._testing = Period(machine)

    @staticmethod
    def create(config: TrainerConfig, model: GradientMachine) -> "Trainer":
        return Trainer(config, model)

    def startTrain(self) -> None:
        """There is nothing to do, here or in finishTrain()."""

    finishTrain = startTrain

    def startTrainPass(self) -> None:
        self._training = Period(self._machine)

    def trainOneDataBatch(self, batchSize: int, args: Arguments) -> None:
        self._machine.forwardBackward(
            args, self._outputs, self._updater.startBatch(batchSize), self._updater.update
        )
        self._updater.finishBatch()
        self._training.add(batchSize, self._outputs)

    def finishTrainPass(self) -> None:
        self._updater.finishPass()
        logger.info(
            " Pass=%d Batch=%d %s", self._passes, self._training.batches, self._training.describe("AvgCost")
        )
        self._passes += 1

    def startTestPeriod(self) -> None:
        self._testing = Period(self._machine)
        self._updater.apply()

    def testOneDataBatch(self, batchSize: int, args: Arguments) -> None:
        self._machine.forward(args, self._outputs, PASS_TEST)
        self._testing.add(batchSize, self._outputs)

    def finishTestPeriod(self) -> None:
        self._updater.restore()
        logger.info(" Test %s", self._testing.describe("cost"))

    def getForwardOutput(self) -> list[dict[str, Array]]:
        return [slot.as_dict() for slot in self._outputs.slots]
