"""Preparing images, which are arrays with their channels first. It needs numpy, and Pillow for JPEG."""

import io
from typing import Any

import numpy

Image = Any


def decode_jpeg(jpeg_string: bytes | str) -> Image:
    """Text is taken as the bytes that a pickle of Python 2 held."""
    import PIL.Image

    data = jpeg_string.encode("latin-1") if isinstance(jpeg_string, str) else jpeg_string
    pixels = numpy.array(PIL.Image.open(io.BytesIO(data)))
    return pixels.transpose(2, 0, 1) if pixels.ndim == 3 else pixels


def flip(im: Image) -> Image:
    """From left to right."""
    return im[..., ::-1]


def crop_img(im: Image, inner_size: int, color: bool = True, test: bool = True) -> Image:
    """The central square, or for training a random one, flipped half of the time. Pads a small image with 0."""
    lacking = [max(inner_size - side, 0) for side in im.shape[-2:]]
    padded = numpy.pad(im, [(0, 0)] * (im.ndim - 2) + [(count // 2, count - count // 2) for count in lacking])
    spare = [side - inner_size for side in padded.shape[-2:]]
    top, left = (count // 2 if test else numpy.random.randint(count + 1) for count in spare)
    square = padded[..., top : top + inner_size, left : left + inner_size]
    return square if test or numpy.random.randint(2) else flip(square)


def load_meta(meta_path: str, mean_img_size: int, crop_size: int, color: bool = True) -> Image:
    """The centre of the mean image, which is `data_mean` in a numpy archive."""
    with numpy.load(meta_path) as archive:
        mean = archive["data_mean"].reshape([3] * color + [mean_img_size, mean_img_size])
    return crop_img(mean, crop_size).astype("float32")


def preprocess_img(im: Image, img_mean: Image, crop_size: int, is_train: bool, color: bool = True) -> Image:
    """Crops, subtracts the mean, and flattens."""
    return (crop_img(im.astype("float32"), crop_size, color, test=not is_train) - img_mean).flatten()
