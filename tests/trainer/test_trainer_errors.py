"""Each mistake ends the trainer with one line that has its place and its cause."""

import json
import shutil
import struct

import pytest

from harness import BINARY
from training import LINE

X = "x = data_layer('x', 6)\n"
# Line 4 of a config, after X, and its error.
CONFIG_MISTAKES = {
    "fc_layr(x, 3)": "name 'fc_layr' is not defined; did you mean 'fc_layer'?",
    "nce_layer(x)": "this trainer does not have v1's nce_layer",
    "fc_layer(x, 7 / 2)": "size must be a whole number, and is 3.5; to round down, divide with //",
    "data_layer('image', 784, 20, 30)": "784, is no multiple of its height times its width",
    "fc_layer(x, 0)": "size must be from 1 to",
    "fc_layer(x, 3, TanhActivation)": "act is the class TanhActivation; write TanhActivation()",
    "fc_layer('x', 3)": "input must be a layer, and is 'x'",
    "fc_layer(x, 3, sise=1)": "unexpected keyword argument 'sise'",
    "fc_layer(x, 3, name='x')": "there is already a layer 'x', at config.py:3",
    "fc_layer(x, 3, name='a/b')": "the parameter '_a/b.w0' cannot be saved in a file of that name",
    "fc_layer(x, 3, SoftmaxActivation(), 'f', layer_attr=ExtraAttr(drop_rate=0.5))": "'f': dropout cannot follow",
    "[fc_layer(x, size, param_attr=ParamAttr('w')) for size in (2, 3)]": "shared parameter 'w' as 6 x 3",
    "addto_layer([x, fc_layer(x, 3, name='f')], name='a')": "must have size 6, and it has 6 from 'x', 3 from 'f'",
    "mixed_layer(input=full_matrix_projection(x), name='m')": "layer 'm': give it a size",
    "mixed_layer(4, identity_projection(x, 3))": "4 numbers from offset 3 are not within 'x', of size 6",
    "mixed_layer(6, [x])": "must be a projection or an operator",
    "lstmemory(x, name='l')": "layer 'l': its input must be 4 times its size, and 'x' has size 6",
    "img_conv_layer(x, 1, 1, 'c')": "layer 'c': give it num_channels",
    "img_conv_layer(x, 1, 1, 'c', 4)": "layer 'c': 'x', of size 6, is not 4 square planes",
    "img_conv_layer(x, 5, 1, 'c', 1)": "layer 'c': its window of 5 is larger than its input's side of 3",
    "recurrent_group(lambda row: row + memory('lost', 6), x)": "remembers 'lost', but the step has no layer",
    "recurrent_group(lambda row: fc_layer([row, memory('f', 2)], 3, name='f'), x)": "has size 2, but 'f' has 3",
    "recurrent_group(lambda row: recurrent_group(lambda y: y, row), x)": "nested sequences are not supported",
    "SubsequenceInput(x)": "nested sequences are not supported",
    "last_seq(x, agg_level=AggregateLevel.EACH_SEQUENCE)": "nested sequences are not supported",
    "beam_search(None, x, 0, 1, 3)": "beam search is not supported",
    "settings(1, learning_rate_schedule='manual')": "write it as LIMIT:FACTOR",
    "outputs(embedding_layer(x, 2, param_attr=ParamAttr(sparse_update=True, momentum=0.9)))": "has sparse_update",
    "outputs(fc_layer(x, 2, param_attr=ParamAttr(l1_rate=1, momentum=0.9)))": "both l1_rate and momentum",
    "fc_layer(x, 3": "SyntaxError",
}
EXPLAIN = """
import json, sys
from paddle._errors import explain
from paddle.trainer.config_parser import parse_config
head = open('config.py').read()
for line in sys.argv[1:]:
    with open('config.py', 'w') as file:
        file.write(head + line)
    try:
        parse_config('config.py')
    except Exception as error:
        print(json.dumps(explain(error)))
"""


@pytest.mark.unsanitized
def test_mistakes_in_a_config(trainer):
    trainer.config(X)
    errors = map(json.loads, trainer.python("-c", EXPLAIN, *CONFIG_MISTAKES).splitlines())
    for error, expected in zip(errors, CONFIG_MISTAKES.values(), strict=True):
        assert error.startswith("config.py:4: ")
        assert expected in error


@pytest.mark.parametrize(
    ("config", "error"),
    [
        (X + "fc_layr(x, 3)", "config.py:4: NameError: name 'fc_layr' is not defined; did you mean 'fc_layer'?"),
        (X + "print 'old'\nfc_layer(x, -1)", "config.py:5: size must be from 1"),
        (X + "outputs(x)", "config.py does not call settings(batch_size=...)"),
        (X + "outputs(x); settings(1)", "config.py: its outputs reach no cost layer"),
        (
            X + "outputs(fc_layer(fc_layer(x, 10**6), 10**6, name='f')); settings(1)",
            "largest is '_f.w0', of 1000000 x",
        ),
    ],
)
def test_a_config_that_cannot_be_trained(trainer, config, error):
    trainer.config(config)
    assert error in trainer.fail()


# The type of x, a sample, the cost, and the error.
DATA_MISTAKES = [
    (
        "dense_vector(5)",
        [0] * 5,
        "x",
        "config.py:3: layer 'x': its size is 6, but the provider at provider.py:3 gives it 5",
    ),
    (
        "dense_vector(6)",
        [0] * 5,
        "x",
        "provider.py:6: sample 1 of 'train': input 'x': it has 5 values, and its size is 6",
    ),
    ("dense_vector(6)", [0] * 5 + ["1"], "x", "input 'x': '1' is not a number"),
    ("dense_vector(6)", [0] * 5 + [float("nan")], "x", "input 'x': it has a NaN or an infinity"),
    ("integer_value_sequence(6)", [0, 6], "x", "input 'x': step 1: 6 is not an id from 0 to 5"),
    ("integer_value_sequence(6)", 3, "x", "3 is not a list with an item for each step"),
    ("sparse_vector(6)", [[1, 2, 3]], "x", "[1, 2, 3] is not a pair of an id and a value"),
    ("dense_vector_sub_sequence(6)", [], "x", "provider.py:3: nested sequences are not supported"),
    (
        "integer_value(6)",
        1,
        "fc_layer(x, 2, name='f')",
        "config.py:4: layer 'f': 'x' gives ids, and numbers are needed",
    ),
    ("integer_value(9)", 7, "embedding_layer(x, 2, 'e')", "layer 'e': it got the id 7, but there are only 6 rows"),
    ("dense_vector(6)", [0] * 6, "embedding_layer(x, 2, 'e')", "layer 'e': 'x' gives numbers, and ids are needed"),
    ("dense_vector(6)", [0] * 6, "last_seq(x, 'l')", "layer 'l': 'x' is not a sequence"),
    (
        "dense_vector_sequence(6)",
        [[0] * 6] * 2,
        "addto_layer([x, last_seq(x, 'l')])",
        "'x' has 2 rows in this batch and 'l' has 1",
    ),
    (
        "dense_vector(6)",
        [0] * 6,
        "regression_cost(fc_layer(x, 2), x, name='c')",
        "'c': its input has size 2 and its label 6",
    ),
    ("dense_vector(6)", [-1] * 6, "fc_layer(layer_math.log(x, 'log'), 2)", "layer 'log': its output holds a NaN"),
]


@pytest.mark.parametrize(("input_type", "sample", "cost", "error"), DATA_MISTAKES, ids=range(len(DATA_MISTAKES)))
def test_data_that_does_not_fit(trainer, input_type, sample, cost, error):
    trainer.config(f"{X}outputs(sum_cost({cost})); settings(2)")
    trainer.samples(f"[{input_type}]", [sample])
    assert error in trainer.fail()


@pytest.mark.parametrize(
    ("body", "error"),
    [
        ("yield [1, 2], [1]; yield 1 / 0", "provider.py:4: ZeroDivisionError: division by zero"),
        (
            "yield [1, 2], [1], [1]",
            "provider.py:4: sample 1 of 'train': it must be a tuple with a value for each of x, y",
        ),
        ("yield from []", "the provider gave no training samples in pass 0"),
        ("raise SystemExit(0)", "provider.py:4: SystemExit: 0"),
    ],
)
def test_a_provider_that_fails(trainer, body, error):
    trainer.config(LINE + "settings(2)")
    trainer.provider(f"@provider([dense_vector(2), dense_vector(1)])\ndef process(settings, entry):\n    {body}")
    assert trainer.fail().startswith(error)


@pytest.mark.unsanitized
def test_a_missing_config_list_or_provider(trainer):
    assert trainer.fail() == "read the config config.py: No such file or directory"
    trainer.config(LINE + "settings(2)")
    assert trainer.fail().startswith("config.py:2: there is no module 'provider'")
    trainer.config(LINE + "settings(2)", "define_py_data_sources2('train.list', None, 'provider', 'process')\n")
    assert trainer.fail() == "config.py:2: read the list train.list: No such file or directory"


def test_a_run_that_diverges_names_the_layer_and_saves_nothing(trainer):
    trainer.config(LINE + "settings(1, 1e4)")
    trainer.samples("[dense_vector(2), dense_vector(1)]", [([1, 2], [3])] * 50)
    error = trainer.fail()
    assert "config.py:5: layer '__regression_cost_0__': its output holds a NaN or an infinity; lower" in error
    assert error.startswith("pass 0, batch ")
    assert list((trainer.work / "out").iterdir()) == []


@pytest.mark.parametrize(
    ("content", "error"),
    [
        (struct.pack("<iIQf", 0, 4, 2, 1), "start/w is truncated: it has 20 bytes, and should have 24"),
        (b"\0\0", "start/w is truncated: it has 2 bytes"),
        (
            struct.pack("<iIQ", 0, 4, 2**63),
            "start/w has 9223372036854775808 values, but the config gives that parameter 2",
        ),
        (struct.pack("<iIQdd", 0, 8, 2, 1, 1), "start/w is not a parameter file of version 0 with 4-byte values"),
        (struct.pack("<iIQff", 0, 4, 2, 1, float("nan")), "start/w holds a NaN"),
        (None, "start/w is missing; --load_missing_parameter_strategy"),
    ],
    ids=range(6),
)
def test_a_bad_parameter_file(trainer, content, error):
    trainer.config(LINE + "settings(2)")
    trainer.samples("[dense_vector(2), dense_vector(1)]", [([1, 2], [3])])
    trainer.write("start/w" if content else "start/other", content or "")
    assert trainer.fail("--init_model_path=start").startswith(error)


def test_mistakes_in_the_flags(trainer):
    for flag, error in {
        "--num_pases=3": "unknown flag --num_pases; did you mean --num_passes?",
        "--trainer_count=0": "--trainer_count cannot be '0'; use a whole number from 1 to 256",
        "--job=predict": "--job cannot be 'predict'; use train, test, time or checkgrad",
        "--save_only_one=maybe": "use true or false",
        "--pservers=box:x": "--pservers cannot have 'box:x'",
        "--seed": "--seed needs a value",
        "config.py": "unexpected argument 'config.py'",
    }.items():
        assert error in trainer.fail(flag, status=2)


@pytest.mark.unsanitized
def test_a_build_without_the_trainer_says_so(trainer):
    trainer.stoker.binary = trainer.work / "stoker"
    shutil.copy(BINARY, trainer.stoker.binary)
    assert "was built without its trainer" in trainer.fail()
