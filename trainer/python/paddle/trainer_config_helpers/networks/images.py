"""Ready-made networks for images."""

from collections.abc import Sequence

from paddle._checks import one_for_each
from paddle.trainer_config_helpers.activations import LinearActivation, ReluActivation, SoftmaxActivation
from paddle.trainer_config_helpers.attrs import ExtraAttr
from paddle.trainer_config_helpers.layers.basic import dropout_layer, fc_layer
from paddle.trainer_config_helpers.layers.core import (
    Activation,
    Attribute,
    Bias,
    Extra,
    LayerOutput,
    Name,
    name_for,
)
from paddle.trainer_config_helpers.layers.images import batch_norm_layer, img_conv_layer, img_pool_layer
from paddle.trainer_config_helpers.poolings import BasePoolingType

SMALL_VGG_GROUPS = [(64, [0.3, 0]), (128, [0.4, 0]), (256, [0.4, 0.4, 0]), (512, [0.4, 0.4, 0])]
VGG_16_GROUPS = [[64] * 2, [128] * 2, [256] * 3, [512] * 3, [512] * 3]


def simple_img_conv_pool(
    input: LayerOutput,
    filter_size: int,
    num_filters: int,
    pool_size: int,
    name: Name = None,
    pool_type: BasePoolingType | None = None,
    act: Activation = None,
    groups: int = 1,
    conv_stride: int = 1,
    conv_padding: int = 0,
    bias_attr: Bias = None,
    num_channel: int | None = None,
    param_attr: Attribute = None,
    shared_bias: bool = True,
    conv_layer_attr: Extra = None,
    pool_stride: int = 1,
    pool_padding: int = 0,
    pool_layer_attr: Extra = None,
) -> LayerOutput:
    """A convolution NAME_conv, with ReLU by default, and then a pool NAME_pool."""
    name = name_for(name, "conv_pool")
    convolved = img_conv_layer(
        input,
        filter_size,
        num_filters,
        f"{name}_conv",
        num_channel,
        act,
        groups,
        conv_stride,
        conv_padding,
        bias_attr,
        param_attr,
        shared_bias,
        conv_layer_attr,
    )
    return img_pool_layer(
        convolved, pool_size, f"{name}_pool", None, pool_type, pool_stride, pool_padding, pool_layer_attr
    )


def img_conv_group(
    input: LayerOutput,
    conv_num_filter: Sequence[int],
    pool_size: int,
    num_channels: int | None = None,
    conv_padding: int | Sequence[int] = 1,
    conv_filter_size: int | Sequence[int] = 3,
    conv_act: Activation | Sequence[Activation] = None,
    conv_with_batchnorm: bool | Sequence[bool] = False,
    conv_batchnorm_drop_rate: float | Sequence[float] = 0,
    pool_stride: int = 1,
    pool_type: BasePoolingType | None = None,
) -> LayerOutput:
    """Convolutions and then one pool. Each conv_* is one value, or a list with one for each convolution.

    With batch normalization, that carries the activation and the dropout.
    """
    count = len(conv_num_filter)
    paddings = one_for_each(conv_padding, count, "conv_padding")
    sizes = one_for_each(conv_filter_size, count, "conv_filter_size")
    activations = one_for_each(conv_act, count, "conv_act")
    normalizes = one_for_each(conv_with_batchnorm, count, "conv_with_batchnorm")
    drop_rates = one_for_each(conv_batchnorm_drop_rate, count, "conv_batchnorm_drop_rate")
    layer = input
    for index, filters in enumerate(conv_num_filter):
        act = LinearActivation() if normalizes[index] else activations[index]
        channels = None if index else num_channels
        layer = img_conv_layer(
            layer, sizes[index], filters, num_channels=channels, act=act, padding=paddings[index]
        )
        if normalizes[index]:
            layer = batch_norm_layer(layer, activations[index], layer_attr=ExtraAttr(drop_rate=drop_rates[index]))
    return img_pool_layer(layer, pool_size, pool_type=pool_type, stride=pool_stride)


def small_vgg(input_image: LayerOutput, num_channels: int, num_classes: int) -> LayerOutput:
    """Ten convolutions with batch normalization, in four groups, and then fc 512 and a softmax."""
    layer = input_image
    for filters, drop_rates in SMALL_VGG_GROUPS:
        layer = img_conv_group(
            layer,
            [filters] * len(drop_rates),
            pool_size=2,
            num_channels=num_channels if layer is input_image else None,
            conv_with_batchnorm=True,
            conv_batchnorm_drop_rate=drop_rates,
            pool_stride=2,
        )
    layer = dropout_layer(img_pool_layer(layer, 2, stride=2), 0.5)
    layer = fc_layer(layer, 512, LinearActivation(), layer_attr=ExtraAttr(drop_rate=0.5))
    return fc_layer(batch_norm_layer(layer), num_classes, SoftmaxActivation())


def vgg_16_network(input_image: LayerOutput, num_channels: int, num_classes: int = 1000) -> LayerOutput:
    """Thirteen convolutions in five groups, two fc 4096 with dropout, and a softmax."""
    layer = input_image
    for filters in VGG_16_GROUPS:
        layer = img_conv_group(layer, filters, 2, num_channels if layer is input_image else None, pool_stride=2)
    for _ in range(2):
        layer = fc_layer(layer, 4096, ReluActivation(), layer_attr=ExtraAttr(drop_rate=0.5))
    return fc_layer(layer, num_classes, SoftmaxActivation())
