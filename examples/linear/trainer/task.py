"""Fits a line to noisy samples of y = 2x + 10 by gradient descent, and saves it as model.json."""

from __future__ import annotations

import argparse
import json
import os
import random
from pathlib import Path
from statistics import fmean
from typing import NamedTuple

TRUE_WEIGHT = 2.0
TRUE_BIAS = 10.0
NOISE = 0.3
STEPS_PER_REPORT = 20


class Sample(NamedTuple):
    x: float
    y: float


class Model(NamedTuple):
    weight: float
    bias: float

    def error(self, sample: Sample) -> float:
        return self.weight * sample.x + self.bias - sample.y

    def loss(self, samples: list[Sample]) -> float:
        """The mean squared error."""
        return fmean(self.error(sample) ** 2 for sample in samples)

    def descend(self, samples: list[Sample], rate: float) -> Model:
        """The model one step down the gradient of the loss."""
        weight_gradient = 2 * fmean(self.error(sample) * sample.x for sample in samples)
        bias_gradient = 2 * fmean(self.error(sample) for sample in samples)
        return Model(self.weight - rate * weight_gradient, self.bias - rate * bias_gradient)


def draw_samples(count: int, generator: random.Random) -> list[Sample]:
    inputs = [generator.uniform(-1, 1) for _ in range(count)]
    return [Sample(x, TRUE_WEIGHT * x + TRUE_BIAS + generator.gauss(0, NOISE)) for x in inputs]


def train(samples: list[Sample], steps: int, rate: float) -> Model:
    model = Model(weight=0.0, bias=0.0)
    for step in range(steps):
        if step % STEPS_PER_REPORT == 0:
            print(f"step={step} loss={model.loss(samples):.4f}")
        model = model.descend(samples, rate)
    return model


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--steps", type=int, default=200, help="gradient steps")
    parser.add_argument("--lr", type=float, default=0.05, help="learning rate")
    parser.add_argument("--samples", type=int, default=1000, help="size of the training set")
    parser.add_argument("--seed", type=int, default=0, help="seed of the samples")
    return parser.parse_args()


def main() -> None:
    arguments = parse_arguments()
    generator = random.Random(arguments.seed)
    model = train(draw_samples(arguments.samples, generator), arguments.steps, arguments.lr)
    test_loss = model.loss(draw_samples(arguments.samples, generator))
    print(f"weight={model.weight:.3f} bias={model.bias:.3f} test_loss={test_loss:.4f}")

    path = Path(os.environ.get("STOKER_OUTPUT", ".")) / "model.json"
    path.write_text(json.dumps({**model._asdict(), "test_loss": test_loss}, indent=2) + "\n")


if __name__ == "__main__":
    main()
