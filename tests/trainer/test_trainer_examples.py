"""The examples learn what they should."""

import re

import pytest

from harness import PATIENCE
from training import EXAMPLES, figures


def run_example(trainer, name, *flags, **options):
    return trainer.train(f"--config={EXAMPLES / name / 'trainer_config.py'}", *flags, **options)


def test_the_line_is_recovered(trainer):
    run_example(trainer, "line", "--num_passes=30", "--saving_period=29")
    saved = trainer.saved("out/pass-00029")
    assert [*saved["w"], *saved["b"]] == pytest.approx([2, 0.3], abs=0.001)


@pytest.mark.unsanitized
@pytest.mark.parametrize("cell", ["lstm", "projections"])
def test_an_lstm_learns_the_order_of_words(trainer, cell):
    log = run_example(trainer, "text", "--num_passes=2", f"--config_args=cell={cell}")
    assert figures(log, "Test")[-1]["classification_error_evaluator"] < 0.02


@pytest.mark.unsanitized
def test_an_mlp_learns_fashion_mnist_and_predicts_in_python(trainer):
    log = run_example(trainer, "fashion_mnist", "--config_args=net=mlp")
    assert figures(log, "Test")[0]["classification_error_evaluator"] < 0.2
    lines = trainer.python(EXAMPLES / "fashion_mnist/predict.py", "out/pass-00000", "mlp")
    assert len(re.findall(r"class (\d), taken for \1", lines)) >= 8
    errors = re.findall(r"evaluator=(\S+)", trainer.python(EXAMPLES / "fashion_mnist/train_loop.py"))
    assert float(errors[-1]) < 0.22 < float(errors[0])


@pytest.mark.unsanitized
@pytest.mark.long
def test_the_tutorial_s_net_on_fashion_mnist_at_length(trainer):
    """PyTorch gets 15.7% wrong after as many passes."""
    log = run_example(trainer, "fashion_mnist", "--num_passes=3", "--trainer_count=2", timeout=60 * PATIENCE)
    assert figures(log, "Test")[-1]["classification_error_evaluator"] < 0.177
