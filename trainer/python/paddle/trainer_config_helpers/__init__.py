"""All that a config is written with: `from paddle.trainer_config_helpers import *`."""

# ruff: noqa: F403

from paddle.trainer.config_parser import get_config_arg as get_config_arg
from paddle.trainer.config_parser import logger as logger
from paddle.trainer_config_helpers import layer_math as layer_math
from paddle.trainer_config_helpers.activations import *
from paddle.trainer_config_helpers.attrs import *
from paddle.trainer_config_helpers.data_sources import *
from paddle.trainer_config_helpers.evaluators import *
from paddle.trainer_config_helpers.layers import *
from paddle.trainer_config_helpers.networks import *
from paddle.trainer_config_helpers.optimizers import *
from paddle.trainer_config_helpers.poolings import *
