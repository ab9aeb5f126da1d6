"""Evaluators, whose figures are logged beside the cost."""

from typing import Any

from paddle._checks import number, whole
from paddle._config import current
from paddle._errors import ConfigError, user_place
from paddle.trainer_config_helpers.layers.core import LayerOutput, Name, checked, name_for, require_size

__all__ = [
    "auc_evaluator",
    "chunk_evaluator",
    "classification_error_evaluator",
    "precision_recall_evaluator",
    "sum_evaluator",
]

# The letters of each type's tags, in the order of their ids.
CHUNK_SCHEMES = {"plain": "I", "IOB": "BI", "IOE": "IE", "IOBES": "BIES"}


def add_evaluator(kind: str, name: Name, layers: dict[str, LayerOutput | None], **settings: Any) -> None:
    config = current()
    name = name_for(name, f"{kind}_evaluator")
    given = {key: checked(layer, key) for key, layer in layers.items() if layer is not None or key != "weight"}
    if any(layer.group for layer in given.values()):
        raise ConfigError(f"evaluator '{name}' is inside a recurrent group; have the step return its input")
    if "weight" in given:
        require_size(name, given["weight"], 1)
    namesakes = sum(evaluator["given_name"] == name for evaluator in config.evaluators)
    config.evaluators.append(
        {
            "name": f"{name}_{namesakes}" if namesakes else name,
            "given_name": name,
            "type": kind,
            "place": user_place(),
        }
        | {key: layer.full_name for key, layer in given.items()}
        | {key: value for key, value in settings.items() if value is not None}
    )


def classification_error_evaluator(
    input: LayerOutput,
    label: LayerOutput,
    name: Name = None,
    weight: LayerOutput | None = None,
    top_k: int | None = None,
    threshold: float | None = None,
) -> None:
    """The share of rows whose label is not among the `top_k` (1) largest.

    For an input of size 1, or labels that are vectors, it is the share on the wrong side of `threshold` (0.5).
    """
    add_evaluator(
        "classification_error",
        name,
        {"input": input, "label": label, "weight": weight},
        top_k=whole(1 if top_k is None else top_k, "top_k"),
        threshold=number(0.5 if threshold is None else threshold, "threshold"),
    )


def auc_evaluator(
    input: LayerOutput, label: LayerOutput, name: Name = None, weight: LayerOutput | None = None
) -> None:
    """The area under the ROC curve of the input's last column, which is rounded to one of 65536 levels."""
    add_evaluator("auc", name, {"input": input, "label": label, "weight": weight})


def precision_recall_evaluator(
    input: LayerOutput,
    label: LayerOutput,
    positive_label: int | None = None,
    weight: LayerOutput | None = None,
    name: Name = None,
) -> None:
    """F1, with NAME.precision and NAME.recall: of one class, or their means over all."""
    last = max(checked(input).size, 2) - 1
    chosen = None if positive_label in (None, -1) else whole(positive_label, "positive_label", 0, last)
    add_evaluator(
        "precision_recall", name, {"input": input, "label": label, "weight": weight}, positive_label=chosen
    )


def sum_evaluator(input: LayerOutput, name: Name = None, weight: LayerOutput | None = None) -> None:
    """The mean of the rows' sums."""
    add_evaluator("sum", name, {"input": input, "weight": weight})


def chunk_evaluator(
    input: LayerOutput, label: LayerOutput, chunk_scheme: str, num_chunk_types: int, name: Name = None
) -> None:
    """F1 of whole chunks in sequences of tags, with NAME.precision and NAME.recall.

    A tag is its type times the scheme's count of letters, plus its letter: plain, IOB (B, I), IOE (I, E) or
    IOBES (B, I, E, S). The id after those is outside all chunks.
    """
    if chunk_scheme not in CHUNK_SCHEMES:
        raise ConfigError(f"chunk_scheme is {chunk_scheme!r}; use one of {', '.join(CHUNK_SCHEMES)}")
    types = whole(num_chunk_types, "num_chunk_types")
    add_evaluator(
        "chunk", name, {"input": input, "label": label}, letters=CHUNK_SCHEMES[chunk_scheme], types=types
    )
