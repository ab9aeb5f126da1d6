"""The trainer beside PyTorch, from the same weights."""

from pathlib import Path

import numpy as np
import pytest

from harness.lab import FRAMEWORKS
from training import figures

# Its convolutions are large enough to be done in several blocks of images, and the last also of filters.
MODEL = """
settings(20, 0.002, learning_method=MomentumOptimizer(0.9), regularization=L2Regularization(0.05))
x = simple_img_conv_pool(data_layer('image', 169), 3, 16, 3, 'first', num_channel=1)
x = batch_norm_layer(img_conv_layer(x, 3, 256, 'second', act=LinearActivation(), padding=1), name='norm')
x = img_conv_layer(img_pool_layer(x, 2, stride=2), 3, 264, 'third', act=TanhActivation(), padding=1)
read = pooling_layer(simple_lstm(embedding_layer(data_layer('word', 20), 6, 'words'), 8, 'lstm'))
chances = fc_layer(concat_layer([fc_layer(x, 10, name='seen'), read]), 3, SoftmaxActivation(), 'last')
outputs(classification_cost(chances, data_layer('label', 3)))
"""


@pytest.mark.extended("frameworks")
@pytest.mark.unsanitized
def test_losses_track_pytorch(trainer):
    generator = np.random.default_rng(2)
    samples = [
        (generator.normal(label / 2, size=169), generator.integers(20, size=generator.integers(1, 6)), label)
        for label in generator.integers(3, size=160)
    ]
    trainer.config(MODEL.replace("0.002", "0", 1))
    trainer.samples("[dense_vector(169), integer_value_sequence(20), integer_value(3)]", samples[:1])
    trainer.train()
    start = trainer.put(trainer.saved())
    trainer.config(MODEL, "define_py_data_sources2(['train'], None, 'provider', 'process')\n")
    trainer.samples("[dense_vector(169), integer_value_sequence(20), integer_value(3)]", samples)
    ours = [line["CurrentCost"] for line in figures(trainer.train(start, "--log_period=1"), "Batch")]
    theirs = trainer.python(Path(__file__).with_name("twin.py"), program=FRAMEWORKS / "bin/python", path="")
    assert ours == pytest.approx([float(cost) for cost in theirs.split()], rel=1e-3)
    assert max(ours) - min(ours) > 0.2
