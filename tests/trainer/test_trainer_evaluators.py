"""Every evaluator, on data whose answer is worked out by hand or by its definition."""

import itertools

import numpy as np
import pytest

from training import figures


def evaluate(trainer, types, samples, config):
    trainer.config(f"settings(batch_size=3)\n{config}")
    trainer.samples(types, samples)
    return figures(trainer.train("--job=test", "--trainer_count=2", trainer.put({})), "Pass")[0]


CLASSES = """
scores, label, flag, weight = data_layer('s', 3), data_layer('l', 3), data_layer('f', 2), data_layer('w', 1)
inputs(scores, label, flag, weight)
outputs(classification_cost(scores, label, evaluator=[classification_error_evaluator, precision_recall_evaluator]))
classification_error_evaluator(scores, label, 'top2', top_k=2)
classification_error_evaluator(scores, label, 'weighted', weight)
classification_error_evaluator(maxid_layer(scores), label, 'ids')
classification_error_evaluator(mixed_layer(1, identity_projection(scores, 2)), flag, 'binary', threshold=0.3)
precision_recall_evaluator(scores, label, 1, name='one')
auc_evaluator(scores, flag, 'auc')
sum_evaluator(scores * weight, 'sum')
"""


def test_evaluators_of_classes(trainer):
    generator = np.random.default_rng(5)
    scores = generator.dirichlet([1, 1, 1], 40).round(2) + 0.005
    labels, flags, weights = generator.integers(3, size=40), generator.integers(2, size=40), generator.random(40)
    types = "[dense_vector(3), integer_value(3), integer_value(2), dense_vector(1)]"
    result = evaluate(trainer, types, list(zip(scores, labels, flags, weights, strict=True)), CLASSES)

    guesses = scores.argmax(1)
    precisions = np.array([(labels[guesses == each] == each).mean() for each in range(3)])
    recalls = np.array([(guesses[labels == each] == each).mean() for each in range(3)])
    pairs = itertools.product(scores[flags == 1, 2], scores[flags == 0, 2])
    expected = {
        "AvgCost": -np.log(scores[range(40), labels]).mean(),
        "classification_error_evaluator": (guesses != labels).mean(),
        "ids": (guesses != labels).mean(),
        "top2": (np.argsort(-scores, kind="stable")[:, 2] == labels).mean(),
        "weighted": np.average(guesses != labels, weights=weights),
        "binary": ((scores[:, 2] > 0.3) != flags).mean(),
        "precision_recall_evaluator.precision": precisions.mean(),
        "precision_recall_evaluator.recall": recalls.mean(),
        "one": 2 / (1 / precisions[1] + 1 / recalls[1]),
        "auc": np.mean([(high > low) + (high == low) / 2 for high, low in pairs]),
        "sum": (scores.sum(1) * weights).mean(),
    }
    assert {name: result[name] for name in expected} == pytest.approx(expected, rel=1e-4)


# The guess and the truth, with two types of chunk, and the counts of chunks that are right, claimed and true.
CHUNKS = {
    "plain": ([0, 0, 2, 1, 0, 2], [0, 0, 1, 1, 0, 0], (1, 3, 3)),
    "IOB": ([0, 1, 0, 4, 3, 3], [0, 1, 1, 4, 2, 3], (1, 3, 2)),
    "IOE": ([0, 1, 0, 4, 2, 3], [0, 1, 1, 3, 2, 3], (3, 3, 4)),
    "IOBES": ([0, 1, 2, 3, 8, 7], [0, 2, 3, 3, 8, 3], (1, 3, 4)),
}


def test_chunks_in_each_scheme(trainer):
    config = "".join(
        f"pair = data_layer('{scheme}0', 9), data_layer('{scheme}1', 9)\n"
        f"outputs(pair); chunk_evaluator(*pair, '{scheme}', 2, '{scheme}')\n"
        for scheme in CHUNKS
    )
    sample = [tags for guess, truth, _ in CHUNKS.values() for tags in (guess, truth)]
    result = evaluate(trainer, "[integer_value_sequence(9)] * 8", [sample] * 3, config)
    for scheme, (_, _, (right, claimed, true)) in CHUNKS.items():
        found = [result[scheme], result[f"{scheme}.precision"], result[f"{scheme}.recall"]]
        assert found == pytest.approx([2 * right / (claimed + true), right / claimed, right / true], rel=1e-5), (
            scheme
        )
