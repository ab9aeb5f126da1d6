"""Classifies sequences with an LSTM. --config_args=cell=projections builds the same LSTM from its parts."""

# ruff: noqa: F403, F405, PLW2901
from paddle.trainer_config_helpers import *

WORDS = 20
SIZE = 16

define_py_data_sources2(["train"], ["test"], module="text_provider", obj="sentences", args={"words": WORDS})
settings(batch_size=32, learning_rate=1e-2, learning_method=AdamOptimizer(), gradient_clipping_threshold=25)


def gate(word: LayerOutput, previous: LayerOutput, state: LayerOutput | None, act: BaseActivation) -> LayerOutput:
    with mixed_layer(size=SIZE, act=act, bias_attr=True) as layer:
        layer += full_matrix_projection(word)
        layer += full_matrix_projection(previous)
        if state:
            layer += dotmul_projection(state, param_attr=ParamAttr(initial_std=0))
    return layer


def lstm_step(word: LayerOutput) -> LayerOutput:
    previous = memory(name="output", size=SIZE)
    previous_state = memory(name="state", size=SIZE)
    candidate = gate(word, previous, None, TanhActivation())
    with mixed_layer(name="state") as state:
        state += dotmul_operator(candidate, gate(word, previous, previous_state, SigmoidActivation()))
        state += dotmul_operator(previous_state, gate(word, previous, previous_state, SigmoidActivation()))
    output_gate = gate(word, previous, state, SigmoidActivation())
    return mixed_layer(name="output", input=dotmul_operator(layer_math.tanh(state), output_gate))


words = embedding_layer(input=data_layer(name="word", size=WORDS), size=SIZE)
if get_config_arg("cell", str, "lstm") == "projections":
    states = recurrent_group(step=lstm_step, input=words)
else:
    states = simple_lstm(input=words, size=SIZE)
chances = fc_layer(input=last_seq(states), size=2, act=SoftmaxActivation())
outputs(classification_cost(input=chances, label=data_layer(name="label", size=2)))
