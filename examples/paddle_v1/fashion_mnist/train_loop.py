"""Trains the MLP for 200 batches in a loop of our own: forward, backward, update."""

import itertools
from pathlib import Path

from fashion_provider import PIXELS, read
from paddle.trainer.config_parser import parse_config
from paddle.trainer.PyDataProvider2 import dense_vector, integer_value
from py_paddle import DataProviderConverter
from py_paddle import swig_paddle as api

config = parse_config(Path(__file__).with_name("trainer_config.py"), "net=mlp")
machine = api.GradientMachine.createFromConfigProto(config.model_config)
updater = api.ParameterUpdater.createLocalUpdater(api.OptimizationConfig.createFromProto(config.opt_config))
updater.init(machine)
converter = DataProviderConverter([dense_vector(PIXELS), integer_value(10)])
evaluator = machine.makeEvaluator()
outputs = api.Arguments.createArguments(0)

samples = read("train")
updater.startPass()
for step in range(1, 201):
    batch = list(itertools.islice(samples, 128))
    machine.forward(converter(batch), outputs, updater.startBatch(len(batch)))
    machine.backward()
    for parameter in machine.getParameters():
        updater.update(parameter)
    updater.finishBatch(outputs.sum())
    machine.eval(evaluator)
    if step % 50 == 0:
        print(f"step={step} loss={outputs.sum() / len(batch):.3f} {evaluator}")
        evaluator.start()
updater.finishPass()
