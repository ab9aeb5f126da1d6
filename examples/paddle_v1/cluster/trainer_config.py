"""Tells good reviews from bad ones by their words. Of the large table, only a batch's rows cross the network."""

# ruff: noqa: F403, F405
from paddle.trainer_config_helpers import *

WORDS = 100_000

define_py_data_sources2("train.list", ["test"], module="review_provider", obj="reviews", args={"words": WORDS})
settings(
    batch_size=50,
    learning_rate=0.05,
    learning_method=AdaGradOptimizer(),
    is_async=get_config_arg("is_async", bool, False),
)

table = ParamAttr(name="table", sparse_update=True)
words = embedding_layer(input=data_layer(name="word", size=WORDS), size=16, param_attr=table)
hidden = fc_layer(input=pooling_layer(words, SumPooling()), size=32)
chances = fc_layer(input=hidden, size=2, act=SoftmaxActivation())
outputs(classification_cost(input=chances, label=data_layer(name="label", size=2)))
