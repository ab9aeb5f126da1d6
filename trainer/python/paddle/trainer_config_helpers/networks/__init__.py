"""Ready-made networks."""

from paddle.trainer_config_helpers.networks.images import (
    img_conv_group,
    simple_img_conv_pool,
    small_vgg,
    vgg_16_network,
)
from paddle.trainer_config_helpers.networks.sequences import (
    bidirectional_gru,
    bidirectional_lstm,
    gru_group,
    gru_unit,
    lstmemory_group,
    lstmemory_unit,
    sequence_conv_pool,
    simple_attention,
    simple_gru,
    simple_gru2,
    simple_lstm,
    text_conv_pool,
)

__all__ = [
    "bidirectional_gru",
    "bidirectional_lstm",
    "gru_group",
    "gru_unit",
    "img_conv_group",
    "lstmemory_group",
    "lstmemory_unit",
    "sequence_conv_pool",
    "simple_attention",
    "simple_gru",
    "simple_gru2",
    "simple_img_conv_pool",
    "simple_lstm",
    "small_vgg",
    "text_conv_pool",
    "vgg_16_network",
]
