"""Zalando Research's Fashion-MNIST, from Debian's package dataset-fashion-mnist."""

import gzip
from collections.abc import Iterator
from typing import Any

import numpy
from paddle.trainer.PyDataProvider2 import CacheType, dense_vector, integer_value, provider

FOLDER = "/usr/share/datasets/fashion-mnist"
PIXELS = 28 * 28


def read(part: str) -> Iterator[tuple[Any, int]]:
    """Yields each image, with its pixels in -1..1, and its class."""
    with (
        gzip.open(f"{FOLDER}/{part}-images-idx3-ubyte.gz") as pixels,
        gzip.open(f"{FOLDER}/{part}-labels-idx1-ubyte.gz") as labels,
    ):
        pixels.seek(16)
        labels.seek(8)
        while some_labels := labels.read(256):
            block = numpy.frombuffer(pixels.read(len(some_labels) * PIXELS), numpy.uint8).reshape(-1, PIXELS)
            yield from zip(block.astype(numpy.float32) / 127.5 - 1, some_labels, strict=True)


@provider(
    input_types={"pixel": dense_vector(PIXELS), "label": integer_value(10)},
    cache=CacheType.CACHE_PASS_IN_MEM,
    min_pool_size=1024,
)
def images(settings: object, part: str) -> Iterator[dict[str, Any]]:
    for image, label in read(part):
        yield {"pixel": image, "label": label}
