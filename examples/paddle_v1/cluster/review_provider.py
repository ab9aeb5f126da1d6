"""Made-up reviews. Among their words are three of praise (0 to 49) or three of blame (50 to 99)."""

import random
from collections.abc import Iterator
from typing import Any

from paddle.trainer.PyDataProvider2 import integer_value, integer_value_sequence, provider


def start(settings: Any, words: int, file_list: list[str], **others: Any) -> None:
    settings.logger.info("Reading %s", ", ".join(file_list))
    settings.words = words
    settings.input_types = [integer_value_sequence(words), integer_value(2)]


@provider(init_hook=start)
def reviews(settings: Any, part: str) -> Iterator[tuple[list[int], int]]:
    generator = random.Random(part)
    for _ in range(500):
        is_bad = generator.randrange(2)
        telling = generator.choices(range(50 * is_bad, 50 * is_bad + 50), k=3)
        yield telling + generator.choices(range(100, settings.words), k=generator.randrange(10)), is_bad
