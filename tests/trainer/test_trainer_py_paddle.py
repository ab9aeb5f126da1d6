"""v1's API in ordinary Python, which cannot load a library that was built with sanitizers."""

import subprocess
import sys

import numpy as np
import pytest

from harness import BINARY, REPOSITORY
from harness.lab import FRAMEWORKS
from training import figures

pytestmark = pytest.mark.unsanitized

CONFIG = """
settings(batch_size=3, learning_rate=0.05, learning_method=AdamOptimizer())
words = embedding_layer(data_layer('word', 5), 4, 'words')
features = [last_seq(simple_lstm(words, 3)), data_layer('pairs', 3), data_layer('bag', 3), data_layer('x', 2)]
chances = fc_layer(features, 2, SoftmaxActivation())
if get_config_arg('predicts', bool):
    outputs(maxid_layer(chances), chances)
else:
    outputs(classification_cost(chances, data_layer('label', 2)))
"""
TYPES = "[integer_value_sequence(5), sparse_vector(3), sparse_binary_vector(3), dense_vector(2), integer_value(2)]"
SAMPLES = [([n % 5, 1, 2][: 1 + n % 3], [(n % 3, 0.5)], [0, n % 3], [n / 9, 1], n % 2) for n in range(9)]
SCRIPT = f"""
import numpy
from paddle.trainer.config_parser import parse_config
from paddle.trainer.PyDataProvider2 import *
from py_paddle import DataProviderConverter, swig_paddle as api
api.initPaddle('--use_gpu=0', '--trainer_count=2')
samples, convert = {SAMPLES}, DataProviderConverter({TYPES})
def make(arguments=''):
    config = parse_config('config.py', arguments)
    machine = api.GradientMachine.createFromConfigProto(config.model_config)
    machine.loadParameters('start')
    return config, machine
"""


@pytest.fixture
def start(trainer):
    trainer.config(CONFIG)
    trainer.samples(TYPES, SAMPLES)
    parameters = trainer.random_parameters()
    trainer.put(parameters)
    return parameters


PREDICTION = """
config, machine = make('predicts=1')
ids, chances = machine.forwardTest(convert(iter(samples)))
assert ids['value'] is None and chances['id'] is None
words = machine.getLayerOutputs(['words'])['words']['value']
starts = machine.getLayerOutput('words').getSlotSequenceStartPositions(0).getData()
numpy.savez('results', ids=ids['id'], chances=chances['value'], words=words, starts=starts)
"""


def assert_predicts(trainer, start, **python):
    ids, chances = trainer.predict("--init_model_path=start", "--config_args=predicts=1")
    trainer.python("-c", SCRIPT + PREDICTION, **python)
    with np.load(trainer.work / "results.npz") as results:
        assert results["ids"].tolist() == ids.ravel().tolist()
        np.testing.assert_allclose(results["chances"], chances, rtol=1e-5)
        assert results["words"].tolist() == [start["_words.w0"][id].tolist() for each in SAMPLES for id in each[0]]
        assert np.diff(results["starts"]).tolist() == [1, 2, 3] * 3


def test_prediction_through_the_wheel_equals_the_command_s(trainer, start):
    build = BINARY.parent.parent
    subprocess.run(
        [sys.executable, "make_wheel.py", build / "lib/stoker/python", "1.0", trainer.work],
        check=True,
        cwd=REPOSITORY / "trainer",
    )
    (wheel,) = trainer.work.glob("stoker_paddle-1.0-py3-none-linux_*.whl")
    subprocess.run([sys.executable, "-m", "wheel", "unpack", wheel, "-d", trainer.work], check=True)
    assert (trainer.work / "stoker_paddle-1.0/paddle/py.typed").exists()
    assert_predicts(trainer, start, path=trainer.work / "stoker_paddle-1.0")


@pytest.mark.extended("frameworks")
def test_prediction_in_another_python_that_has_a_newer_paddle(trainer, start):
    assert_predicts(trainer, start, program=FRAMEWORKS / "bin/python")


LOOPS = """
import os
batches = [convert(samples[first:first + 3]) for first in (0, 3, 6)]
def save(machine, folder):
    os.mkdir(folder)
    for parameter in machine.getParameters():
        parameter.save(folder + '/' + parameter.getName())

config, machine = make()
updater = api.ParameterUpdater.createLocalUpdater(api.OptimizationConfig.createFromProto(config.opt_config))
updater.init(machine)
evaluator, outputs, cost = machine.makeEvaluator(), api.Arguments.createArguments(0), 0
updater.startPass()
for batch in batches:
    machine.forward(batch, outputs, updater.startBatch(3))
    machine.backward()
    for parameter in machine.getParameters():
        assert parameter.getBuf(api.PARAMETER_GRADIENT).copyToNumpyArray().any()
        updater.update(parameter)
    updater.finishBatch(outputs.sum())
    machine.eval(evaluator)
    cost += outputs.sum()
updater.finishPass()
print(cost / 9, evaluator.getValue('classification_error_evaluator'))
save(machine, 'loop')

config, machine = make()
trainer = api.Trainer.create(config, machine)
trainer.startTrainPass()
for batch in batches:
    trainer.trainOneDataBatch(3, batch)
trainer.finishTrainPass()
save(machine, 'trainer')
"""


@pytest.mark.usefixtures("start")
def test_loops_in_python_train_as_the_command_does(trainer):
    (line,) = figures(trainer.train("--init_model_path=start", "--trainer_count=2"), "Pass")
    printed = [float(word) for word in trainer.python("-c", SCRIPT + LOOPS).split()]
    assert printed == pytest.approx([line["AvgCost"], line["classification_error_evaluator"]], rel=1e-5)
    for name, values in trainer.saved().items():
        assert trainer.saved("loop")[name].tolist() == trainer.saved("trainer")[name].tolist() == values.tolist()


MISUSE = """
config, machine = make()
def changed(change):
    batch = convert(samples)
    change(batch)
    machine.forwardTest(batch)
for attempt in [
    lambda: machine.getLayerOutputs('words'),
    lambda: convert([[[5], [], [], [0, 0], 0]]),
    lambda: convert([[[0], [], [], [0], 0]]),
    lambda: machine.forwardTest(convert([])),
    lambda: changed(lambda batch: batch.setSlotIds(4, api.IVector.create([2] * 9))),
    lambda: changed(lambda batch: batch.setSlotIds(4, api.IVector.create([0]))),
    lambda: changed(lambda batch: batch.setSlotValue(3, api.Matrix.createDenseFromNumpy(numpy.zeros((9, 3))))),
    lambda: changed(lambda batch: batch.setSlotSequenceStartPositions(0, api.IVector.create([0, 99]))),
    lambda: machine.backward(),
    lambda: machine.loadParameters('nowhere'),
]:
    try:
        attempt()
    except (RuntimeError, ValueError) as error:
        print(error)
weights = machine.getParameter(0).getBuf(api.PARAMETER_VALUE).toNumpyArrayInplace()
weights[:] = 7
machine.forwardTest(convert(samples))
assert (machine.getLayerOutputs('words')['words']['value'] == 7).all()
del machine
assert weights.sum() == 140
"""


@pytest.mark.usefixtures("start")
def test_misuse_raises_and_leaves_the_machine_working(trainer):
    expected = [
        "no outputs before a forward pass",
        "input 0: 5 is not an id from 0 to 4",
        "input 3: it has 1 values, and its size is 2",
        "input 'word': its sequences' starts",
        "layer '__cost_0__': it got the id 2, but there are only 2 classes",
        "the same number of samples",
        "layer 'x': its size is 2, but the data's is 3",
        "input 'word': its sequences' starts must rise from 0 to its 18 rows",
        "backward() must follow a forward() with PASS_TRAIN",
        "nowhere is not a folder of parameters",
    ]
    for line, error in zip(trainer.python("-c", SCRIPT + MISUSE).splitlines(), expected, strict=True):
        assert error in line
