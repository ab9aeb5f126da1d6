"""2000 new points for each pass."""

import random
from collections.abc import Iterator

from paddle.trainer.PyDataProvider2 import dense_vector, provider


@provider(input_types=[dense_vector(1), dense_vector(1)])
def points(settings: object, entry: str) -> Iterator[tuple[list[float], list[float]]]:
    for _ in range(2000):
        x = random.random()
        yield [x], [2 * x + 0.3]
