"""Ready-made networks for sequences."""

from paddle.trainer_config_helpers.activations import SequenceSoftmaxActivation, TanhActivation
from paddle.trainer_config_helpers.layers.basic import concat_layer, fc_layer, scaling_layer
from paddle.trainer_config_helpers.layers.cells import (
    get_output_layer,
    gru_step_layer,
    grumemory,
    lstm_step_layer,
    lstmemory,
)
from paddle.trainer_config_helpers.layers.core import (
    Activation,
    Attribute,
    Bias,
    Extra,
    LayerOutput,
    Name,
    checked,
    name_for,
)
from paddle.trainer_config_helpers.layers.groups import memory, recurrent_group
from paddle.trainer_config_helpers.layers.mixed import (
    context_projection,
    full_matrix_projection,
    identity_projection,
    mixed_layer,
)
from paddle.trainer_config_helpers.layers.sequences import expand_layer, first_seq, last_seq, pooling_layer
from paddle.trainer_config_helpers.poolings import BasePoolingType, SumPooling


def sequence_conv_pool(
    input: LayerOutput,
    context_len: int,
    hidden_size: int,
    name: Name = None,
    context_start: int | None = None,
    pool_type: BasePoolingType | None = None,
    context_proj_layer_name: Name = None,
    context_proj_param_attr: Bias = False,
    fc_layer_name: Name = None,
    fc_param_attr: Attribute = None,
    fc_bias_attr: Bias = None,
    fc_act: Activation = None,
    pool_bias_attr: Bias = None,
    fc_attr: Extra = None,
    context_attr: Extra = None,
    pool_attr: Extra = None,
) -> LayerOutput:
    """A context NAME_conv_proj, a tanh layer NAME_conv_fc, and the largest of that over time."""
    name = name_for(name, "sequence_conv_pooling")
    window = context_projection(input, context_len, context_start, context_proj_param_attr)
    context = mixed_layer(
        input=window, name=context_proj_layer_name or f"{name}_conv_proj", layer_attr=context_attr
    )
    hidden = fc_layer(
        context, hidden_size, fc_act, fc_layer_name or f"{name}_conv_fc", fc_param_attr, fc_bias_attr, fc_attr
    )
    return pooling_layer(hidden, pool_type, name, pool_bias_attr, layer_attr=pool_attr)


text_conv_pool = sequence_conv_pool


def projected(
    source: LayerOutput, size: int, name: str, weight: Attribute, bias: Bias, extra: Extra
) -> LayerOutput:
    return mixed_layer(size, full_matrix_projection(source, param_attr=weight), name, None, bias, extra)


def final_rows(forward: LayerOutput, backward: LayerOutput, last: Extra, first: Extra) -> list[LayerOutput]:
    return [
        last_seq(forward, f"{forward.name}_last", layer_attr=last),
        first_seq(backward, f"{backward.name}_last", layer_attr=first),
    ]


def simple_lstm(
    input: LayerOutput,
    size: int,
    name: Name = None,
    reverse: bool = False,
    mat_param_attr: Attribute = None,
    bias_param_attr: Bias = None,
    inner_param_attr: Attribute = None,
    act: Activation = None,
    gate_act: Activation = None,
    state_act: Activation = None,
    mixed_layer_attr: Extra = None,
    lstm_cell_attr: Extra = None,
) -> LayerOutput:
    """A projection lstm_transform_NAME, without a bias, and then an lstmemory."""
    name = name_for(name, "lstm")
    gates = projected(input, 4 * size, f"lstm_transform_{name}", mat_param_attr, False, mixed_layer_attr)
    return lstmemory(
        gates, name, reverse, act, gate_act, None, state_act, bias_param_attr, inner_param_attr, lstm_cell_attr
    )


def bidirectional_lstm(
    input: LayerOutput,
    size: int,
    name: Name = None,
    return_seq: bool = False,
    fwd_mat_param_attr: Attribute = None,
    fwd_bias_param_attr: Bias = None,
    fwd_inner_param_attr: Attribute = None,
    fwd_act: Activation = None,
    fwd_gate_act: Activation = None,
    fwd_state_act: Activation = None,
    fwd_mixed_layer_attr: Extra = None,
    fwd_lstm_cell_attr: Extra = None,
    bwd_mat_param_attr: Attribute = None,
    bwd_bias_param_attr: Bias = None,
    bwd_inner_param_attr: Attribute = None,
    bwd_act: Activation = None,
    bwd_gate_act: Activation = None,
    bwd_state_act: Activation = None,
    bwd_mixed_layer_attr: Extra = None,
    bwd_lstm_cell_attr: Extra = None,
    last_seq_attr: Extra = None,
    first_seq_attr: Extra = None,
    concat_attr: Extra = None,
    concat_act: Activation = None,
) -> LayerOutput:
    """Joins two simple_lstm, NAME_fw and NAME_bw: the rows in which they end, or their whole sequences."""
    name = name_for(name, "bidirectional_lstm")
    forward = simple_lstm(
        input,
        size,
        f"{name}_fw",
        False,
        fwd_mat_param_attr,
        fwd_bias_param_attr,
        fwd_inner_param_attr,
        fwd_act,
        fwd_gate_act,
        fwd_state_act,
        fwd_mixed_layer_attr,
        fwd_lstm_cell_attr,
    )
    backward = simple_lstm(
        input,
        size,
        f"{name}_bw",
        True,
        bwd_mat_param_attr,
        bwd_bias_param_attr,
        bwd_inner_param_attr,
        bwd_act,
        bwd_gate_act,
        bwd_state_act,
        bwd_mixed_layer_attr,
        bwd_lstm_cell_attr,
    )
    both = [forward, backward] if return_seq else final_rows(forward, backward, last_seq_attr, first_seq_attr)
    return concat_layer(both, concat_act, name, concat_attr)


def lstmemory_unit(
    input: LayerOutput,
    name: Name = None,
    size: int | None = None,
    param_attr: Attribute = None,
    act: Activation = None,
    gate_act: Activation = None,
    state_act: Activation = None,
    mixed_bias_attr: Bias = None,
    lstm_bias_attr: Bias = None,
    mixed_layer_attr: Extra = None,
    lstm_layer_attr: Extra = None,
    get_output_layer_attr: Extra = None,
) -> LayerOutput:
    """An LSTM within the step of a recurrent group. Its input is already projected to four times its size."""
    name, size = name_for(name, "lstm_unit"), size or checked(input).size // 4
    previous, state = memory(name, size), memory(f"{name}_state", size)
    parts = [identity_projection(input), full_matrix_projection(previous, param_attr=param_attr)]
    gates = mixed_layer(4 * size, parts, f"{name}_input_recurrent", None, mixed_bias_attr, mixed_layer_attr)
    step = lstm_step_layer(gates, state, size, act, name, gate_act, state_act, lstm_bias_attr, lstm_layer_attr)
    get_output_layer(step, "state", f"{name}_state", get_output_layer_attr)
    return step


def lstmemory_group(
    input: LayerOutput,
    size: int | None = None,
    name: Name = None,
    reverse: bool = False,
    param_attr: Attribute = None,
    act: Activation = None,
    gate_act: Activation = None,
    state_act: Activation = None,
    mixed_bias_attr: Bias = None,
    lstm_bias_attr: Bias = None,
    mixed_layer_attr: Extra = None,
    lstm_layer_attr: Extra = None,
    get_output_layer_attr: Extra = None,
) -> LayerOutput:
    """A recurrent group NAME_recurrent_group of one lstmemory_unit."""
    name = name_for(name, "lstm_group")

    def step(row: LayerOutput) -> LayerOutput:
        return lstmemory_unit(
            row,
            name,
            size,
            param_attr,
            act,
            gate_act,
            state_act,
            mixed_bias_attr,
            lstm_bias_attr,
            mixed_layer_attr,
            lstm_layer_attr,
            get_output_layer_attr,
        )

    return checked(recurrent_group(step, input, reverse, f"{name}_recurrent_group"))


def gru_unit(
    input: LayerOutput,
    size: int | None = None,
    name: Name = None,
    gru_bias_attr: Bias = None,
    gru_param_attr: Attribute = None,
    act: Activation = None,
    gate_act: Activation = None,
    gru_layer_attr: Extra = None,
) -> LayerOutput:
    """A GRU within the step of a recurrent group. Its input is already projected to three times its size."""
    name, size = name_for(name, "gru_unit"), size or checked(input).size // 3
    return gru_step_layer(
        input, memory(name, size), size, act, name, gate_act, gru_bias_attr, gru_param_attr, gru_layer_attr
    )


def gru_group(
    input: LayerOutput,
    size: int | None = None,
    name: Name = None,
    reverse: bool = False,
    gru_bias_attr: Bias = None,
    gru_param_attr: Attribute = None,
    act: Activation = None,
    gate_act: Activation = None,
    gru_layer_attr: Extra = None,
) -> LayerOutput:
    """A recurrent group NAME_recurrent_group of one gru_unit."""
    name = name_for(name, "gru_group")

    def step(row: LayerOutput) -> LayerOutput:
        return gru_unit(row, size, name, gru_bias_attr, gru_param_attr, act, gate_act, gru_layer_attr)

    return checked(recurrent_group(step, input, reverse, f"{name}_recurrent_group"))


def simple_gru(
    input: LayerOutput,
    size: int,
    name: Name = None,
    reverse: bool = False,
    mixed_param_attr: Attribute = None,
    mixed_bias_param_attr: Bias = None,
    mixed_layer_attr: Extra = None,
    gru_bias_attr: Bias = None,
    gru_param_attr: Attribute = None,
    act: Activation = None,
    gate_act: Activation = None,
    gru_layer_attr: Extra = None,
) -> LayerOutput:
    """A projection NAME_transform and then a gru_group. simple_gru2 computes the same, faster."""
    name = name_for(name, "simple_gru")
    gates = projected(
        input, 3 * size, f"{name}_transform", mixed_param_attr, mixed_bias_param_attr, mixed_layer_attr
    )
    return gru_group(gates, size, name, reverse, gru_bias_attr, gru_param_attr, act, gate_act, gru_layer_attr)


def simple_gru2(
    input: LayerOutput,
    size: int,
    name: Name = None,
    reverse: bool = False,
    mixed_param_attr: Attribute = None,
    mixed_bias_attr: Bias = None,
    gru_param_attr: Attribute = None,
    gru_bias_attr: Bias = None,
    act: Activation = None,
    gate_act: Activation = None,
    mixed_layer_attr: Extra = None,
    gru_cell_attr: Extra = None,
) -> LayerOutput:
    """A projection NAME_transform and then a grumemory."""
    name = name_for(name, "simple_gru2")
    gates = projected(input, 3 * size, f"{name}_transform", mixed_param_attr, mixed_bias_attr, mixed_layer_attr)
    return grumemory(gates, name, reverse, act, gate_act, None, gru_bias_attr, gru_param_attr, gru_cell_attr)


def bidirectional_gru(
    input: LayerOutput,
    size: int,
    name: Name = None,
    return_seq: bool = False,
    fwd_mixed_param_attr: Attribute = None,
    fwd_mixed_bias_attr: Bias = None,
    fwd_gru_param_attr: Attribute = None,
    fwd_gru_bias_attr: Bias = None,
    fwd_act: Activation = None,
    fwd_gate_act: Activation = None,
    fwd_mixed_layer_attr: Extra = None,
    fwd_gru_cell_attr: Extra = None,
    bwd_mixed_param_attr: Attribute = None,
    bwd_mixed_bias_attr: Bias = None,
    bwd_gru_param_attr: Attribute = None,
    bwd_gru_bias_attr: Bias = None,
    bwd_act: Activation = None,
    bwd_gate_act: Activation = None,
    bwd_mixed_layer_attr: Extra = None,
    bwd_gru_cell_attr: Extra = None,
    last_seq_attr: Extra = None,
    first_seq_attr: Extra = None,
    concat_attr: Extra = None,
    concat_act: Activation = None,
) -> LayerOutput:
    """Joins two simple_gru2, NAME_fw and NAME_bw: the rows in which they end, or their whole sequences."""
    name = name_for(name, "bidirectional_gru")
    forward = simple_gru2(
        input,
        size,
        f"{name}_fw",
        False,
        fwd_mixed_param_attr,
        fwd_mixed_bias_attr,
        fwd_gru_param_attr,
        fwd_gru_bias_attr,
        fwd_act,
        fwd_gate_act,
        fwd_mixed_layer_attr,
        fwd_gru_cell_attr,
    )
    backward = simple_gru2(
        input,
        size,
        f"{name}_bw",
        True,
        bwd_mixed_param_attr,
        bwd_mixed_bias_attr,
        bwd_gru_param_attr,
        bwd_gru_bias_attr,
        bwd_act,
        bwd_gate_act,
        bwd_mixed_layer_attr,
        bwd_gru_cell_attr,
    )
    both = [forward, backward] if return_seq else final_rows(forward, backward, last_seq_attr, first_seq_attr)
    return concat_layer(both, concat_act, name, concat_attr)


def simple_attention(
    encoded_sequence: LayerOutput,
    encoded_proj: LayerOutput,
    decoder_state: LayerOutput,
    transform_param_attr: Attribute = None,
    softmax_param_attr: Attribute = None,
    weight_act: Activation = None,
    name: Name = None,
) -> LayerOutput:
    """The sum of encoded_sequence, weighted by a softmax of v . act(decoder_state W + encoded_proj)."""
    name = name_for(name, "simple_attention")
    query = projected(
        decoder_state, checked(encoded_proj).size, f"{name}_transform", transform_param_attr, False, None
    )
    parts = [
        identity_projection(expand_layer(query, encoded_sequence, f"{name}_expand")),
        identity_projection(encoded_proj),
    ]
    combined = mixed_layer(input=parts, name=f"{name}_combine", act=weight_act or TanhActivation())
    weights = fc_layer(combined, 1, SequenceSoftmaxActivation(), f"{name}_softmax", softmax_param_attr, False)
    return pooling_layer(
        scaling_layer(encoded_sequence, weights, f"{name}_scaling"), SumPooling(), f"{name}_pooling"
    )
