"""Made-up sentences, whose class is whether word 0 comes before word 1. A bag of words cannot tell."""

import random
from collections.abc import Iterator
from typing import Any

from paddle.trainer.PyDataProvider2 import integer_value, integer_value_sequence, provider


def start(settings: Any, words: int, **others: Any) -> None:
    settings.words = words
    settings.input_types = [integer_value_sequence(words), integer_value(2)]


@provider(init_hook=start)
def sentences(settings: Any, part: str) -> Iterator[tuple[list[int], int]]:
    generator = random.Random(part)
    for _ in range(2000 if part == "train" else 200):
        sentence = [0, 1, *generator.choices(range(2, settings.words), k=generator.randrange(10))]
        generator.shuffle(sentence)
        yield sentence, int(sentence.index(0) < sentence.index(1))
