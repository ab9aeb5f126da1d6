"""Every layer against its formula, and its gradient against finite differences.

A case is a config's expression and what it should give. In the first, P() and B() name the case's own weights and
biases, which `p` then holds in that order. For the gradient check each input is first multiplied by learned
numbers, so that what a layer passes back is checked too.
"""

import math
import re
from types import SimpleNamespace

import numpy as np
import pytest

from formulas import (
    context,
    convolve,
    convolve_transposed,
    crf_cost,
    crf_decode,
    gru,
    lstm,
    pool,
    recur,
    response_norm,
    sigmoid,
    softmax,
)

LENGTHS = [3, 1, 4, 2, 4]
COUNT = len(LENGTHS)
RANDOM = np.random.default_rng(7)


def normal(*shape):
    return RANDOM.normal(size=shape).astype("f").astype(float)


# Each input's type, and its data.
INPUTS = {
    "x": ("dense_vector(4)", normal(COUNT, 4)),
    "y": ("dense_vector(4)", normal(COUNT, 4)),
    "long": ("dense_vector(12)", normal(COUNT, 12)),
    "one": ("dense_vector(1)", normal(COUNT, 1) * 2),
    "other": ("dense_vector(1)", normal(COUNT, 1)),
    "weight": ("dense_vector(1)", abs(normal(COUNT, 1))),
    "label": ("integer_value(4)", np.array([0, 3, 1, 1, 2])),
    "flag": ("integer_value(2)", np.array([0, 1, 1, 0, 1])),
    "bag": ("sparse_binary_vector(4)", [[0, 2], [], [3], [1, 2, 3], [0]]),
    "pairs": ("sparse_vector(4)", [[(1, 0.5), (1, 2)], [(0, -1)], [], [(3, 1.5), (2, 1)], [(2, 3)]]),
    "seq": ("dense_vector_sequence(3)", [normal(length, 3) for length in LENGTHS]),
    "wide": ("dense_vector_sequence(12)", [normal(length, 12) for length in LENGTHS]),
    "tags": ("integer_value_sequence(3)", [RANDOM.integers(3, size=length) for length in LENGTHS]),
    "bags": ("sparse_binary_vector_sequence(3)", [[[step % 3, 1] for step in range(n)] for n in LENGTHS]),
    "source": ("dense_vector_sequence(3)", [normal(length, 3) for length in LENGTHS[::-1]]),
    "image": ("dense_vector(168)", normal(COUNT, 4, 7, 6)),
    "deep": ("dense_vector(672)", normal(COUNT, 16, 7, 6)),
    "bank": ("dense_vector(32)", normal(COUNT, 32)),
}
d = SimpleNamespace(**{name: data for name, (_, data) in INPUTS.items()})
BAG = np.array([np.bincount(row, minlength=4) for row in d.bag])
BAGS = [np.array([np.bincount(row, minlength=3) for row in rows]) for rows in d.bags]
PAIRS = np.array([[sum(value for at, value in row if at == column) for column in range(4)] for row in d.pairs])
NOT_LEARNED = ("weight", "label", "flag", "bag", "pairs", "tags", "bags")

PRELUDE = """
settings(batch_size=5)
linear, tanh, sigmoid, soft = LinearActivation(), TanhActivation(), SigmoidActivation(), SoftmaxActivation()
def P(**options):
    global count
    count += 1
    return ParamAttr(name='%s.%d' % (case, count), initial_std=0.3, **options)
B = P
def activated(layer, act):
    return addto_layer(layer, act=act)
def learned(layer):
    scales = ParamAttr(name=case + '.' + layer.name, initial_mean=1, initial_std=0.1)
    result = mixed_layer(input=dotmul_projection(layer, scales))
    result.shape = layer.shape
    return result
def summed(*parts, **options):
    with mixed_layer(**options) as layer:
        for part in parts:
            layer += part
    return layer
def accumulate(row, name='total', **boot):
    return addto_layer([row, memory(name, 3, **boot)], act=tanh, name=name)
def attend(row, encoded):
    looked = simple_attention(encoded, encoded, memory('seen', 3), P(), P())
    return addto_layer([row, looked], name='seen')
def feed_back(row):
    last = embedding_layer(memory('best', 3, boot_with_const_id=2), 3, param_attr=P())
    scores = addto_layer([row, last])
    maxid_layer(scores, name='best')
    return scores
def carry(row, encoded):
    held = slope_intercept_layer(memory('held', 3, is_seq=True, boot_layer=encoded), 'held', slope=0.5)
    return row + pooling_layer(held, SumPooling())
"""


def each(function, *batches):
    return [function(*items) for items in zip(*batches, strict=True)]


def cosine(left, right):
    return (left * right).sum(-1) / np.linalg.norm(left, axis=-1) / np.linalg.norm(right, axis=-1)


def batch_norm(x, scale, shift, axes):
    return (x - x.mean(axes, keepdims=True)) / np.sqrt(x.var(axes, keepdims=True) + 1e-5) * scale + shift


def planes(numbers):
    return numbers.reshape(1, -1, 1, 1)


def huber(margin):
    return np.where(margin < -1, -4 * margin, np.maximum(1 - margin, 0) ** 2)


def accumulated(sequence, start):
    rows = [start]
    for row in sequence:
        rows.append(np.tanh(row + rows[-1]))
    return np.array(rows[1:])


def attended(sequence, encoded, transform, scorer):
    def cell(row, seen, state):
        return row + softmax((np.tanh(seen @ transform + encoded) @ scorer).ravel()) @ encoded, state

    return recur([sequence], 3, cell)[0]


def fed_back(sequence, table):
    rows = [np.eye(3)[2]]
    for row in sequence:
        rows.append(row + table[rows[-1].argmax()])
    return np.array(rows[1:])


def peepholes_only(bias):
    return np.concatenate([np.zeros(12), bias.ravel()])


ACTIVATIONS = {
    "activated(x, IdentityActivation())": lambda p: d.x,
    "activated(x, tanh)": lambda p: np.tanh(d.x),
    "activated(x, sigmoid)": lambda p: sigmoid(d.x),
    "activated(long, soft)": lambda p: softmax(d.long),
    "activated(x, ReluActivation())": lambda p: np.maximum(d.x, 0),
    "activated(x * 30, BReluActivation()) * 0.03": lambda p: np.clip(d.x * 30, 0, 24) * 0.03,
    "activated(x, SoftReluActivation())": lambda p: np.log1p(np.exp(d.x)),
    "activated(x, STanhActivation())": lambda p: 1.7159 * np.tanh(d.x * 2 / 3),
    "activated(x, AbsActivation())": lambda p: abs(d.x),
    "activated(x, SquareActivation())": lambda p: d.x**2,
    "activated(x, ExpActivation())": lambda p: np.exp(d.x),
    "activated(x * x + 1, LogActivation())": lambda p: np.log(d.x**2 + 1),
    "layer_math.reciprocal(layer_math.sqrt(x * x + 1))": lambda p: (d.x**2 + 1) ** -0.5,
}
ROWS = {
    "fc_layer([x, long], 3, param_attr=[P(), P()], bias_attr=B())": lambda p: np.tanh(
        d.x @ p[0] + d.long @ p[1] + p[2]
    ),
    "fc_layer([bag, pairs], 3, linear, param_attr=[P(), P()], bias_attr=False)": lambda p: (
        BAG @ p[0] + PAIRS @ p[1]
    ),
    "embedding_layer(label, 3, param_attr=P())": lambda p: p[0][d.label],
    "summed(full_matrix_projection(x, 3, P()), trans_full_matrix_projection(y, 0, P()),"
    " table_projection(label, 0, P()), bias_attr=B())": lambda p: d.x @ p[0] + d.y @ p[1].T + p[2][d.label] + p[3],
    "summed(identity_projection(x), identity_projection(long, 5), identity_projection(pairs))": lambda p: (
        d.x + d.long[:, 5:9] + PAIRS
    ),
    "summed(dotmul_projection(x, P()), scaling_projection(y, P()), dotmul_operator(x, y, 0.5))": lambda p: (
        d.x * p[0] + d.y * p[1] + 0.5 * d.x * d.y
    ),
    "addto_layer([x, y, x], bias_attr=B())": lambda p: 2 * d.x + d.y + p[0],
    "concat_layer([x, one, y], act=tanh)": lambda p: np.tanh(np.hstack([d.x, d.one, d.y])),
    "concat_layer([full_matrix_projection(x, 2, P()), table_projection(label, 3, P())],"
    " bias_attr=B())": lambda p: np.hstack([d.x @ p[0], p[1][d.label]]) + p[2],
    "embedding_layer(maxid_layer(pairs), 2, param_attr=P())": lambda p: p[0][PAIRS.argmax(1)],
    "dropout_layer(long, 0.25)": lambda p: d.long * 0.75,
    "cos_sim(x, y, 5)": lambda p: 5 * cosine(d.x, d.y),
    "cos_sim(x, long, size=3)": lambda p: cosine(d.x[:, None], d.long.reshape(-1, 3, 4)),
    "scaling_layer(x, one)": lambda p: d.x * d.one,
    "slope_intercept_layer(x, slope=-2, intercept=0.5)": lambda p: 0.5 - 2 * d.x,
    "(1 - x) * y + one - 0.5 * other * x": lambda p: (1 - d.x) * d.y + d.one - 0.5 * d.other * d.x,
}
COSTS = {
    "classification_cost(activated(x, soft), label, weight)": lambda p: (
        -np.log(softmax(d.x)[range(COUNT), d.label]) * d.weight.T[0]
    ),
    "cross_entropy(activated(x, soft), label)": lambda p: -np.log(softmax(d.x)[range(COUNT), d.label]),
    "regression_cost(x, pairs, weight)": lambda p: ((d.x - PAIRS) ** 2 * d.weight).sum(1),
    "mse_cost(one, flag)": lambda p: (d.one.T[0] - d.flag) ** 2,
    "multi_binary_label_cross_entropy(activated(x, sigmoid), bag)": lambda p: (
        -np.log(np.where(BAG, sigmoid(d.x), sigmoid(-d.x))).sum(1)
    ),
    "huber_cost(one, flag)": lambda p: huber(d.one.T[0] * (2 * d.flag - 1)),
    "sum_cost(x)": lambda p: d.x.sum(1),
    "rank_cost(one, other, flag, weight)": lambda p: (
        (np.log1p(np.exp(d.one - d.other)) - d.flag[:, None] * (d.one - d.other)) * d.weight
    ),
    "crf_layer(seq, tags, weight=weight, param_attr=P())": lambda p: each(
        lambda s, t, w: w * crf_cost(s, t, p[0]), d.seq, d.tags, d.weight
    ),
}
IMAGES = {
    "img_conv_layer(image, 3, 2, param_attr=P(), bias_attr=B())": lambda p: np.maximum(
        convolve(d.image, p[0]) + planes(p[1]), 0
    ),
    "img_conv_layer(image, (2, 3), 6, act=tanh, groups=2, stride=(1, 2), padding=1, padding_y=2, param_attr=P(),"
    " bias_attr=B(), shared_biases=False)": lambda p: np.tanh(
        convolve(d.image, p[0], (3, 2), (2, 1), (2, 1), 2).reshape(COUNT, -1) + p[1]
    ),
    "img_conv_layer(image, 3, 2, act=linear, padding=9, param_attr=P(), bias_attr=False)": lambda p: convolve(
        d.image, p[0], padding=(9, 9)
    ),
    "img_conv_layer(image, 3, 2, act=linear, stride=2, padding=1, trans=True,"
    " param_attr=P(), bias_attr=False)": lambda p: convolve_transposed(d.image, p[0], 3, 2, 1),
    "summed(conv_projection(image, 2, 2, param_attr=P()), conv_operator(image, bank, 2, 2))": lambda p: (
        convolve(d.image, p[0], (2, 2))
        + each(lambda image, bank: convolve(image[None], bank, (2, 2))[0], d.image, d.bank)
    ),
    "img_pool_layer(image, 3)": lambda p: pool(d.image, np.nanmax, 3, 1),
    "img_pool_layer(image, 3, stride=2, padding=1)": lambda p: pool(d.image, np.nanmax, 3, 2, 1),
    "img_pool_layer(image, 2, stride=2, ceil_mode=False)": lambda p: pool(d.image, np.nanmax, 2, 2, 0, math.floor),
    "img_pool_layer(image, 3, pool_type=AvgPooling(), stride=2, padding=1)": lambda p: pool(
        d.image, np.nanmean, 3, 2, 1
    ),
    "img_cmrnorm_layer(image, 3, 0.9)": lambda p: response_norm(d.image, 3, 0.9, 0.75),
    "img_cmrnorm_layer(image, 2, 0.5, 2)": lambda p: response_norm(d.image, 2, 0.5, 2),
    "batch_norm_layer(image, linear, num_channels=4, param_attr=P(), bias_attr=B(),"
    " use_global_stats=False)": lambda p: batch_norm(d.image, planes(p[0]), planes(p[1]), (0, 2, 3)),
    "batch_norm_layer(x, param_attr=P(), bias_attr=B(), use_global_stats=False)": lambda p: np.maximum(
        batch_norm(d.x, p[0], p[1], 0), 0
    ),
}
WINOGRAD = {
    "img_conv_layer(deep, 3, 24, act=linear, padding=1, param_attr=P(), bias_attr=False)": lambda p: convolve(
        d.deep, p[0], padding=(1, 1)
    ),
    "concat_layer([identity_projection(x), conv_projection(deep, 3, 16, param_attr=P())])": lambda p: np.hstack(
        [d.x, convolve(d.deep, p[0]).reshape(COUNT, -1)]
    ),
    "img_conv_layer(deep, 3, 16, act=linear, trans=True, param_attr=P(), bias_attr=False)": lambda p: (
        convolve_transposed(d.deep, p[0], 3, 1, 0)
    ),
}
POOLED = {
    "pooling_layer(seq)": lambda p: [s.max(0) for s in d.seq],
    "pooling_layer(seq, AvgPooling(), bias_attr=B())": lambda p: [s.mean(0) for s in d.seq] + p[0],
    "pooling_layer(seq, SumPooling())": lambda p: [s.sum(0) for s in d.seq],
    "pooling_layer(seq, SquareRootNPooling())": lambda p: [s.sum(0) / len(s) ** 0.5 for s in d.seq],
    "last_seq(seq)": lambda p: [s[-1] for s in d.seq],
    "first_seq(seq)": lambda p: [s[0] for s in d.seq],
    "text_conv_pool(seq, 3, 2, fc_param_attr=P(), fc_bias_attr=False)": lambda p: [
        np.tanh(context(s, -1, 3) @ p[0]).max(0) for s in d.seq
    ],
    "bidirectional_lstm(seq, 2, fwd_mat_param_attr=P(), fwd_inner_param_attr=P(), fwd_bias_param_attr=B(),"
    " bwd_mat_param_attr=P(), bwd_inner_param_attr=P(), bwd_bias_param_attr=B())": lambda p: [
        [lstm([s @ p[0]], *p[1:3])[0][-1], lstm([s @ p[3]], *p[4:6], reverse=True)[0][0]] for s in d.seq
    ],
    "bidirectional_gru(seq, 2, fwd_mixed_param_attr=P(), fwd_gru_param_attr=P(), fwd_gru_bias_attr=B(),"
    " bwd_mixed_param_attr=P(), bwd_gru_param_attr=P(), bwd_gru_bias_attr=B())": lambda p: [
        [gru([s @ p[0]], *p[1:3])[0][-1], gru([s @ p[3]], *p[4:6], reverse=True)[0][0]] for s in d.seq
    ],
}
SEQUENCES = {
    "expand_layer(x, tags, bias_attr=B())": lambda p: np.repeat(d.x, LENGTHS, 0) + p[0],
    "fc_layer(seq, 1, SequenceSoftmaxActivation(), param_attr=P(), bias_attr=False)": lambda p: [
        softmax((s @ p[0]).T).T for s in d.seq
    ],
    "summed(context_projection(seq, 4))": lambda p: [context(s, -2, 4) for s in d.seq],
    "summed(context_projection(seq, 5, -3, P()))": lambda p: [context(s, -3, 5, p[0]) for s in d.seq],
    "summed(context_projection(seq, 2, 1, P()))": lambda p: [context(s, 1, 2, p[0]) for s in d.seq],
    "lstmemory(wide, param_attr=P(), bias_attr=B())": lambda p: lstm(d.wide, *p),
    "lstmemory(wide, reverse=True, act=sigmoid, state_act=linear, param_attr=P(), bias_attr=B())": lambda p: lstm(
        d.wide, *p, reverse=True, act=sigmoid, state_act=lambda state: state
    ),
    "grumemory(wide, param_attr=P(), bias_attr=B())": lambda p: gru(d.wide, *p),
    "grumemory(wide, reverse=True, param_attr=P(), bias_attr=B())": lambda p: gru(d.wide, *p, reverse=True),
    "recurrent_layer(seq, param_attr=P(), bias_attr=B())": lambda p: recur(
        d.seq, 3, lambda row, last, _: (np.tanh(row + last @ p[0] + p[1][0]), None)
    ),
}
GROUPS = {
    "recurrent_group(accumulate, seq, reverse=True)": lambda p: [
        accumulated(s[::-1], np.zeros(3))[::-1] for s in d.seq
    ],
    "(lambda boot: recurrent_group(lambda row: accumulate(row, boot_layer=boot), seq))"
    "(last_seq(source))": lambda p: each(lambda s, source: accumulated(s, source[-1]), d.seq, d.source),
    "recurrent_group(lambda row: accumulate(row, boot_bias=B(), boot_bias_active_type=sigmoid), seq)": lambda p: [
        accumulated(s, sigmoid(p[0][0])) for s in d.seq
    ],
    "concat_layer(recurrent_group(lambda row, fixed: [row * one, fixed * 2, row],"
    " [seq, StaticInput(x)]))": lambda p: np.hstack(
        [np.vstack(each(np.multiply, d.seq, d.one)), np.repeat(d.x, LENGTHS, 0) * 2, np.vstack(d.seq)]
    ),
    "recurrent_group(lambda tag, words: summed(table_projection(tag, 2, P()),"
    " full_matrix_projection(words, 2, P())), [tags, bags])": lambda p: each(
        lambda tags, bags: p[0][tags] + bags @ p[1], d.tags, BAGS
    ),
    "recurrent_group(attend, [seq, StaticInput(source, is_seq=True)])": lambda p: each(
        lambda s, source: attended(s, source, *p), d.seq, d.source
    ),
    "recurrent_group(feed_back, seq)": lambda p: [fed_back(s, p[0]) for s in d.seq],
    "recurrent_group(carry, [seq, StaticInput(source, is_seq=True)])": lambda p: each(
        lambda s, source: s + np.outer(0.5 ** np.arange(1, len(s) + 1), source.sum(0)), d.seq, d.source
    ),
    "lstmemory_group(wide, param_attr=P(), lstm_bias_attr=B())": lambda p: lstm(
        d.wide, p[0], peepholes_only(p[1]), state_act=sigmoid
    ),
    "simple_gru(seq, 2, mixed_param_attr=P(), gru_param_attr=P(), gru_bias_attr=B())": lambda p: gru(
        [s @ p[0] for s in d.seq], *p[1:]
    ),
}


def random_shapes(count):
    """Convolutions and pools with windows, strides and padding of all sorts."""
    generator = np.random.default_rng(11)
    for _ in range(count):
        window, stride, padding = (
            generator.integers(low, high, 2).tolist() for low, high in [(1, 7), (1, 5), (0, 4)]
        )
        groups = int(generator.choice([1, 2, 4]))
        yield (
            f"img_conv_layer(image, {window[::-1]}, 4, act=linear, groups={groups}, stride={stride[::-1]},"
            f" padding={padding[::-1]}, param_attr=P(), bias_attr=False)",
            lambda p, shape=(window, stride, padding, groups): convolve(d.image, p[0], *shape),
        )
        size, step, margin = max(window), min(window), min(*padding, max(window) - min(window))
        yield (
            f"img_pool_layer(image, {size}, pool_type=AvgPooling(), stride={step}, padding={margin})",
            lambda p, shape=(size, step, margin): pool(d.image, np.nanmean, *shape),
        )


FAMILIES = {
    "shapes": dict(random_shapes(8)),
    "activations": ACTIVATIONS,
    "rows": ROWS,
    "costs": COSTS,
    "images": IMAGES,
    "winograd": WINOGRAD,
    "pooled": POOLED,
    "sequences": SEQUENCES,
    "groups": GROUPS,
}


def prepare(trainer, expressions, finish="outputs(results)", learns_inputs=False, inputs=INPUTS):
    """Writes a config with the inputs that the expressions use, and their provider."""
    used = {name: each for name, each in inputs.items() if re.search(rf"\b{name}\b", " ".join(expressions))}
    lines = [PRELUDE, "data, results = {}, []"]
    for name, (input_type, _) in used.items():
        sides = ", 7, 6" if name in ("image", "deep") else ""
        lines.append(f"data['{name}'] = data_layer('{name}', {re.search(r'[0-9]+', input_type)[0]}{sides})")
    lines.append("inputs(*data.values())")
    for index, expression in enumerate(expressions):
        lines.append(f"case, count = 'case{index}', -1")
        for name in filter(lambda name: re.search(rf"\b{name}\b", expression), used):
            lines.append(
                f"{name} = {'learned' if learns_inputs and name not in NOT_LEARNED else ''}(data['{name}'])"
            )
        lines.append(f"results.append({expression})")
    trainer.config("\n".join([*lines, finish, ""]))
    types = ", ".join(input_type for input_type, _ in used.values())
    samples = [dict(zip(used, row, strict=True)) for row in zip(*(data for _, data in used.values()), strict=True)]
    for sample in samples:
        sample |= {name: sample[name].ravel() for name in ("image", "deep") if name in sample}
    trainer.samples(f"[{types}]", samples)


def as_rows(expected, count):
    pieces = [np.ravel(piece) for piece in expected]
    return np.concatenate(pieces).reshape(count, -1)


@pytest.mark.parametrize("family", FAMILIES)
def test_layers_follow_their_formulas(trainer, family):
    cases = FAMILIES[family]
    prepare(trainer, cases)
    parameters = trainer.random_parameters()
    # Batch normalization measures each thread's share by itself.
    results = trainer.predict(trainer.put(parameters), f"--trainer_count={1 if family == 'images' else 2}")
    assert len(results) == len(cases)
    for index, (expression, formula) in enumerate(cases.items()):
        own = [parameters[name] for name in sorted(parameters) if name.startswith(f"case{index}.")]
        expected = as_rows(formula(own), len(results[index]))
        np.testing.assert_allclose(
            results[index], expected, rtol=3e-5, atol=1e-5 * abs(expected).max(), err_msg=expression
        )


@pytest.mark.parametrize("family", FAMILIES)
def test_gradients_equal_finite_differences(trainer, family):
    scored = "fc_layer(each, 1, linear, bias_attr=False)"
    prepare(trainer, FAMILIES[family], f"outputs([sum_cost({scored}) for each in results])", learns_inputs=True)
    differences = dict(re.findall(r"\] (\S+) diff=(\S+)", trainer.train("--job=checkgrad", "--trainer_count=2")))
    assert {name.split(".")[0] for name in differences} >= {f"case{n}" for n in range(len(FAMILIES[family]))}
    assert {name: value for name, value in differences.items() if not float(value) < 0.01} == {}


def test_checkgrad_finds_a_gradient_that_is_a_tenth_too_large(trainer):
    prepare(trainer, ["cross_entropy(activated(x, soft), label, coeff=1.1)"], learns_inputs=True)
    log = trainer.train("--job=checkgrad", status=1)
    assert re.search(r"case0\.x diff=0\.09\d+ \*\*\*", log)


def test_layers_that_give_ids(trainer):
    decoders = [
        "crf_decoding_layer(seq, param_attr=ParamAttr('crf'))",
        "crf_decoding_layer(seq, 3, tags, ParamAttr('crf'))",
    ]
    prepare(trainer, ["maxid_layer(seq)", *decoders])
    weight = normal(5, 3)
    largest, decoded, errors = trainer.predict(trainer.put({"crf": weight}))
    assert largest.ravel().tolist() == np.vstack(d.seq).argmax(1).tolist()
    assert decoded.tolist() == np.vstack([crf_decode(scores, weight) for scores in d.seq]).tolist()
    assert errors.ravel().tolist() == (decoded.ravel() != np.concatenate(d.tags)).tolist()


def test_a_mixed_layer_equals_an_fc_layer(trainer):
    mixed = "summed(full_matrix_projection(x, 3, P()), full_matrix_projection(y, 3, P()), act=tanh, bias_attr=B())"
    prepare(
        trainer,
        ["fc_layer([x, y], 3, param_attr=[P(), P()], bias_attr=B())", mixed],
        "outputs([sum_cost(each) for each in results])",
    )
    parameters = trainer.random_parameters()
    trainer.train(trainer.put({name: parameters[name.replace("case1", "case0")] for name in parameters}))
    saved = trainer.saved()
    for index in range(3):
        assert (
            saved[f"case0.{index}"].tolist()
            == saved[f"case1.{index}"].tolist()
            != parameters[f"case0.{index}"].ravel().tolist()
        )


LSTM_OF_PROJECTIONS = """
def step(row):
    output, state = memory('output', 3), memory('state', 3)
    def gate(block, act, peeped=None):
        with mixed_layer(size=3, act=act, bias_attr=ParamAttr('bias%d' % block, initial_std=0)) as layer:
            layer += identity_projection(row, offset=3 * block)
            layer += full_matrix_projection(output, param_attr=ParamAttr('weight%d' % block))
            if peeped:
                layer += dotmul_projection(peeped, ParamAttr('bias%d' % (block + 3)))
        return layer
    taken = dotmul_operator(gate(0, tanh), gate(1, sigmoid, state))
    new = summed(taken, dotmul_operator(gate(2, sigmoid, state), state), name='state')
    return summed(dotmul_operator(gate(3, sigmoid, new), activated(new, tanh)), name='output')
outputs(sum_cost(results[0]), sum_cost(recurrent_group(step, wide)))
"""


def test_an_lstm_of_projections_learns_as_lstmemory_does(trainer):
    def split(weight, bias):
        blocks = {f"weight{n}": block for n, block in enumerate(np.hsplit(weight.reshape(3, 12), 4))}
        return blocks | {f"bias{n}": block for n, block in enumerate(bias.reshape(7, 3))}

    prepare(trainer, ["lstmemory(wide, param_attr=P(), bias_attr=B())"], LSTM_OF_PROJECTIONS + "settings(2, 0.1)")
    start = {"case0.0": normal(3, 12), "case0.1": normal(21)}
    trainer.train(trainer.put(start | split(*start.values())))
    saved = trainer.saved()
    assert abs(saved["case0.1"] - start["case0.1"]).min() > 1e-4
    for name, block in split(saved["case0.0"], saved["case0.1"]).items():
        np.testing.assert_allclose(saved[name], block.ravel(), atol=1e-5, err_msg=name)


def test_an_empty_sequence_gives_zeros(trainer):
    layers = ["pooling_layer(seq)", "pooling_layer(seq, AvgPooling())", "last_seq(simple_lstm(seq, 3))"]
    layers += ["first_seq(recurrent_group(accumulate, seq))", "text_conv_pool(seq, 3, 3)"]
    inputs = {"seq": ("dense_vector_sequence(3)", [[], [], normal(2, 3), []])}
    prepare(trainer, layers, "outputs(results, sum_cost(concat_layer(results)))", True, inputs)
    trainer.train("--trainer_count=2")
    for result in trainer.predict("--test_pass=0", "--trainer_count=2"):
        assert result.any(1).tolist() == [False, False, True, False]


def test_dropout_masks_in_training_and_clipping_limits_the_gradient(trainer):
    trainer.config("""
        settings(batch_size=1, learning_rate=1)
        extra = ExtraAttr(drop_rate=0.3, error_clipping_threshold=0.25)
        x = mixed_layer(input=dotmul_projection(data_layer('x', 4000), ParamAttr('w')), layer_attr=extra)
        outputs(sum_cost(x))
        """)
    trainer.samples("[dense_vector(4000)]", [[1] * 4000] * 2)
    trainer.train(trainer.put({"w": np.zeros(4000)}))
    steps = trainer.saved()["w"] / -0.25
    assert [(steps == kept).mean() for kept in (0, 1, 2)] == pytest.approx([0.09, 0.42, 0.49], abs=0.025)


def test_batch_norm_tests_with_its_moving_statistics(trainer):
    prepare(
        trainer,
        ["batch_norm_layer(image, linear, 'norm', 4, use_global_stats=get_config_arg('g', bool))"],
        "outputs(results, sum_cost(results[0])); settings(5, 0)",
        True,
    )
    trainer.train(
        "--num_passes=2",
        trainer.put({"case0.image": np.ones(168), "_norm.w0": np.ones(4)}),
        "--load_missing_parameter_strategy=zero",
    )
    saved = trainer.saved("out/pass-00001")
    mean, variance = 0.19 * d.image.mean((0, 2, 3)), 0.19 * d.image.var((0, 2, 3))
    np.testing.assert_allclose([saved["_norm.w1"], saved["_norm.w2"]], [mean, variance], atol=1e-6)
    expected = (d.image - planes(mean)) / np.sqrt(planes(variance) + 1e-5)
    np.testing.assert_allclose(trainer.predict("--test_pass=1")[0], expected.reshape(COUNT, -1), atol=1e-4)
    trainer.train("--job=checkgrad", "--init_model_path=out/pass-00001", "--config_args=g=1")
