"""PaddlePaddle v1's API for prediction and for custom training loops, on Stoker's engine."""

from py_paddle import swig_paddle
from py_paddle.dataprovider_converter import DataProviderConverter

__all__ = ["DataProviderConverter", "swig_paddle"]
