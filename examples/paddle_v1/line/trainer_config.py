"""Finds w and b of y = 2x + 0.3."""

# ruff: noqa: F403, F405
from paddle.trainer_config_helpers import *

define_py_data_sources2(train_list=["no file"], test_list=None, module="line_provider", obj="points")
settings(batch_size=12, learning_rate=1e-3, learning_method=MomentumOptimizer())

x = data_layer(name="x", size=1)
y = data_layer(name="y", size=1)
weight = ParamAttr(name="w")
bias = ParamAttr(name="b", initial_std=0)
prediction = fc_layer(input=x, size=1, act=LinearActivation(), param_attr=weight, bias_attr=bias)
outputs(regression_cost(input=prediction, label=y))
