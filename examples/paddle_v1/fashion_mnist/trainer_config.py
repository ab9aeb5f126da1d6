"""Classifies Fashion-MNIST. --config_args=net=NAME chooses tutorial (the default), mlp or small_vgg."""

# ruff: noqa: F403, F405
from paddle.trainer_config_helpers import *

define_py_data_sources2(train_list=["train"], test_list=["t10k"], module="fashion_provider", obj="images")
settings(batch_size=128, learning_rate=1e-3, learning_method=AdamOptimizer())


def tutorial(image: LayerOutput) -> LayerOutput:
    features = simple_img_conv_pool(input=image, filter_size=3, num_filters=32, num_channel=1, pool_size=3)
    hidden = fc_layer(input=features, size=200, act=TanhActivation(), layer_attr=ExtraAttr(drop_rate=0.5))
    return fc_layer(input=hidden, size=10, act=SoftmaxActivation())


def mlp(image: LayerOutput) -> LayerOutput:
    hidden = fc_layer(input=image, size=128, act=ReluActivation())
    hidden = fc_layer(input=hidden, size=64, act=ReluActivation())
    return fc_layer(input=hidden, size=10, act=SoftmaxActivation())


def vgg(image: LayerOutput) -> LayerOutput:
    return small_vgg(input_image=image, num_channels=1, num_classes=10)


nets = {"tutorial": tutorial, "mlp": mlp, "small_vgg": vgg}
chances = nets[get_config_arg("net", str, "tutorial")](data_layer(name="pixel", size=28 * 28))

if get_config_arg("is_predict", bool, False):
    outputs(maxid_layer(chances), chances)
else:
    outputs(classification_cost(input=chances, label=data_layer(name="label", size=10)))
