"""Every optimizer, regulariser and schedule against its formula, on a model whose gradient is known."""

import numpy as np
import pytest

from training import figures

RANDOM = np.random.default_rng(3)
BATCH = 2
ROWS = RANDOM.normal(size=(6, 3)).round(3)
START = np.array([0.5, -0.25, 0.02])
RATE = 0.05

# Each has a parameter of its own, whose cost is the sum of (w * x)^2.
ATTRIBUTES = {
    "plain": {},
    "slow": {"learning_rate": 0.5},
    "decayed": {"l2_rate": 0.7},
    "clipped": {"gradient_clipping_threshold": 0.3},
    "lasso": {"l1_rate": 0.4, "l2_rate": 0.7, "momentum": 0},
}


def prepare(trainer, settings):
    trainer.config(f"""
        settings(batch_size={BATCH}, learning_rate={RATE}, {settings})
        x = data_layer('x', 3)
        for name, options in {ATTRIBUTES}.items():
            scaled = mixed_layer(input=dotmul_projection(x, ParamAttr(name, **options)), act=SquareActivation())
            outputs(sum_cost(scaled))
        outputs(sum_cost(mixed_layer(input=dotmul_projection(x, ParamAttr('static', is_static=True)))))
        """)
    trainer.samples("[dense_vector(3)]", ROWS)
    return trainer.put(dict.fromkeys([*ATTRIBUTES, "static"], START))


def scale(method, state, g, step):
    squares, extra = state["squares"], state["extra"]
    if method == "AdaGrad":
        squares += g * g
        return 1 / np.sqrt(squares + 1e-6)
    squares[:] = g * g if step == 1 and method != "AdaDelta" else 0.9 * squares + 0.1 * g * g
    if method == "RMSProp":
        extra[:] = 0.9 * extra + 0.1 * g
        return 1 / np.sqrt(squares - extra**2 + 1e-3)
    if method == "AdaDelta":
        result = np.sqrt((extra + 1e-3) / (squares + 1e-3))
        extra[:] = 0.9 * extra + 0.1 * (result * g) ** 2
        return result
    return 1 / np.sqrt(squares + 1e-3) if method == "DecayedAdaGrad" else 1


def adam_step(method, state, g, step):
    state["velocity"] = 0.8 * state["velocity"] + 0.2 * g
    mean = state["velocity"] / (1 - 0.8**step)
    if method == "Adamax":
        state["squares"] = np.maximum(0.9 * state["squares"], abs(g))
        return np.divide(mean, state["squares"], out=np.zeros(3), where=state["squares"] > 0)
    state["squares"] = 0.9 * state["squares"] + 0.1 * g * g
    return mean * np.sqrt(1 - 0.9**step) / (np.sqrt(state["squares"]) + 1e-3)


def history(method, options, schedule=lambda samples, pass_number: RATE):
    """The weights after each batch of two passes."""
    w = START
    state = {name: np.zeros(3) for name in ("velocity", "squares", "extra")}
    l1, l2, limit = (
        options.get("l1_rate", 0),
        options.get("l2_rate", 0),
        options.get("gradient_clipping_threshold"),
    )
    for step, rows in enumerate(np.split(np.vstack([ROWS, ROWS]), 6), 1):
        g = np.clip(2 * w * (rows**2).sum(0), -(limit or np.inf), limit or np.inf)
        rate = schedule(step * BATCH, (step - 1) // 3) * options.get("learning_rate", 1)
        if method.startswith("Adam"):
            w = w - rate * adam_step(method, state, g, step)
        else:
            rate = rate * scale(method, state, g, step)
            state["velocity"] = options.get("momentum", 0) * state["velocity"] - rate * (g + (0 if l1 else l2) * w)
            w = w + state["velocity"]
        if l1:
            w = np.sign(w) * np.maximum(abs(w) - rate * l1, 0) / (1 + rate * l2)
        yield w


def assert_follows(trainer, method, defaults, **options):
    saved = trainer.saved("out/pass-00001")
    for name, attributes in ATTRIBUTES.items():
        *_, expected = history(method, defaults | attributes, **options)
        np.testing.assert_allclose(saved[name], expected, atol=3e-6, err_msg=name)
    np.testing.assert_allclose(saved["static"], START, atol=1e-8)


METHODS = {
    "Momentum": "0.6",
    "AdaGrad": "",
    "DecayedAdaGrad": "0.9, 1e-3",
    "RMSProp": "0.9, 1e-3",
    "AdaDelta": "0.9, 1e-3",
    "Adam": "0.8, 0.9, 1e-3",
    "Adamax": "0.8, 0.9",
}


@pytest.mark.parametrize("method", METHODS)
def test_an_optimizer_follows_its_formula(trainer, method):
    start = prepare(
        trainer,
        f"learning_method={method}Optimizer({METHODS[method]}), regularization=L2Regularization(0.1),"
        " gradient_clipping_threshold=2, learning_rate_decay_a=0.1, learning_rate_decay_b=0.5",
    )
    log = trainer.train(start, "--num_passes=2", "--trainer_count=2")
    is_scheduled = method not in ("AdaGrad", "Adam", "Adamax")
    defaults = {"l2_rate": 0.1, "gradient_clipping_threshold": 2, "momentum": 0.6 * (method == "Momentum")}
    assert_follows(trainer, method, defaults, schedule=lambda n, _: RATE * (1 + 0.1 * n) ** (-0.5 * is_scheduled))
    assert log.count(f"{method} ignores L2") == method.startswith("Adam")
    assert log.count(f"{method} ignores the learning rate schedule") == (not is_scheduled)


SCHEDULES = {
    "constant": (1, 1, "", lambda n, _: RATE),
    "caffe_poly": (9, 2, "", lambda n, _: RATE * max(1 - n / 9, 0) ** 2),
    "exp": (0.5, 5, "", lambda n, _: RATE * 0.5 ** (n / 5)),
    "discexp": (0.5, 5, "", lambda n, _: RATE * 0.5 ** (n // 5)),
    "linear": (0.005, 0.01, "", lambda n, _: max(RATE - 0.005 * n, 0.01)),
    "manual": (0, 0, "4:1,8:0.5,9:0.1", lambda n, _: RATE * (1 if n <= 4 else 0.5 if n <= 8 else 0.1)),
    "pass_manual": (0, 0, "0:1, 5:0.3", lambda _, pass_number: RATE * (0.3 if pass_number else 1)),
}


@pytest.mark.unsanitized
@pytest.mark.parametrize("name", SCHEDULES)
def test_a_schedule_follows_its_formula(trainer, name):
    a, b, arguments, schedule = SCHEDULES[name]
    choice = f"learning_rate_schedule='{name}', learning_rate_args='{arguments}'"
    trainer.train(
        prepare(trainer, f"{choice}, learning_rate_decay_a={a}, learning_rate_decay_b={b}"), "--num_passes=2"
    )
    assert_follows(trainer, "Momentum", {}, schedule=schedule)


def test_saves_and_tests_use_the_model_average(trainer):
    log = trainer.train(
        prepare(trainer, "model_average=ModelAverage(0.5, max_average_window=2)"), "--num_passes=2"
    )
    weights = list(history("Momentum", {}))
    np.testing.assert_allclose(trainer.saved()["plain"], np.mean(weights[:3], 0), atol=1e-6)
    saved = trainer.saved("out/pass-00001")
    np.testing.assert_allclose(saved["plain"], np.mean(weights[4:], 0), atol=1e-6)
    cost = sum(((saved[name] * ROWS) ** 2).sum() for name in ATTRIBUTES) + (START * ROWS).sum()
    assert figures(log, "Test")[1]["cost"] == pytest.approx(cost / len(ROWS), rel=1e-4)


def test_sparse_updates_touch_used_rows_and_catch_up_on_decay(trainer):
    trainer.config("""
        settings(batch_size=2, learning_rate=0.1)
        word = data_layer('word', 4)
        for name, options in {'dense': {}, 'sparse': {'sparse_update': True},
                              'decayed': {'sparse_update': True, 'l2_rate': 0.5}}.items():
            outputs(sum_cost(embedding_layer(word, 1, param_attr=ParamAttr(name, **options))))
        """)
    trainer.samples("[integer_value(4)]", [0, 0, 1, 0, 2, 0])
    trainer.train(trainer.put(dict.fromkeys(["dense", "sparse", "decayed"], np.ones(4))), "--trainer_count=2")
    saved = trainer.saved()
    assert saved["sparse"].tolist() == saved["dense"].tolist() == pytest.approx([0.6, 0.9, 0.9, 1])
    always = ((0.8 / 1.05 - 0.1) / 1.05 - 0.1) / 1.05
    assert saved["decayed"] == pytest.approx([always, 0.9 / 1.1 / 1.05, 0.9 / 1.15, 1 / 1.15])


def test_initial_values_have_v1_s_distributions(trainer):
    trainer.config("""
        settings(batch_size=1, learning_rate=0)
        x = data_layer('x', 400)
        outputs(sum_cost(concat_layer([
            fc_layer(x, 100, name='plain'),
            fc_layer(fc_layer(x, 2), 9000, None, 'given', ParamAttr(initial_mean=3), ParamAttr()),
            fc_layer(x, 100, name='even', param_attr=ParamAttr(initial_min=1, initial_max=2)),
            batch_norm_layer(img_conv_layer(x, 5, 100, 'conv', 16), name='norm'),
        ])))
        """)
    trainer.samples("[dense_vector(400)]", [[0] * 400])
    assert "starts as normal with deviation 1" in trainer.train()
    saved = trainer.saved()
    expected = {
        "_plain.w0": (0, 0.05),
        "_plain.wbias": (0, 0),
        "_given.w0": (3, 0.01),
        "_given.wbias": (0, 1),
        "_even.w0": (1.5, 12**-0.5),
        "_conv.w0": (0, (2 / 400) ** 0.5),
        "_norm.w0": (1, 0),
        "_norm.w1": (0, 0),
    }
    for name, (mean, deviation) in expected.items():
        assert (saved[name].mean(), saved[name].std()) == pytest.approx((mean, deviation), abs=0.04 * deviation), (
            name
        )
    assert 1 <= saved["_even.w0"].min() < saved["_even.w0"].max() <= 2
    assert (abs(saved["_plain.w0"]) > 0.1).mean() == pytest.approx(0.0455, abs=0.005)
