"""Configs and providers in Python 2."""

import pytest

from training import figures

OLD_CONFIG = """\ufeff# -*- coding: utf-8 -*-
from paddle.trainer_config_helpers import *
import sys, cPickle, helper
words = cPickle.load(open('words.pkl'))
print 'words:', sorted(words.iteritems()),
print "%d's" % len(words) # print this
print >>sys.stdout, 7 / 2, 7 / 2.0, -7 / 2, 010, 5L, 1 <> 2, ur'\\d'
for index in xrange(2):
\tif index: print index; print
        else:
\t\tprint ('a'), (
\t\t\t'b')
try:
    raise ValueError, 'print "no"'
except ValueError, error:
    print error
size = 9
size /= 2
print size, words.keys()[0], words.has_key('x'), range(2) + map(ord, b'a'), iter([3]).next(), helper.half(5)
define_py_data_sources2(['a'], None, 'provider', 'process')
settings(batch_size=128 / 3)
outputs(sum_cost(data_layer('x', size / 3)))
"""
OLD_PROVIDER = """
@provider(input_types=[dense_vector(1)])
def process(settings, entry):
    for number in xrange(len(cPickle.loads(cPickle.dumps('abcd')))):
        yield [number / 2]
"""


def test_a_config_a_module_and_a_provider_in_python_2(trainer):
    trainer.write("config.py", OLD_CONFIG.replace("\n", "\r\n"))
    trainer.write("helper.py", "def half(number):\n    return long(number) / 2\n")
    trainer.write("words.pkl", b"(dp0\nS'caf\\xe9'\np1\nI1\ns.")
    trainer.provider(OLD_PROVIDER)
    result = trainer.stoker.run(*trainer.words())
    assert result.stdout.splitlines() == [
        "words: [('café', 1)] 1's",
        "3 3.5 -4 8 5 True \\d",
        "a b",
        "1",
        "",
        'print "no"',
        "4 café False [0, 1, 97] 3 2",
    ]
    assert figures(result.stderr, "Pass")[0]["AvgCost"] == 0.5


@pytest.mark.unsanitized
def test_division_stays_true_where_the_file_is_not_certainly_old(trainer):
    modules = {
        "plain": "",
        "future": "from __future__ import division\nprint 'old'",
        "both": "try:\n    xrange\nexcept NameError:\n    pass",
        "mixed": "name = f'{xrange(1)}'",
        "six": "import types\ntypes.SimpleNamespace(iteritems=len).iteritems({})",
    }
    for name, text in modules.items():
        trainer.write(f"module_{name}.py", f"{text}\nassert 7 / 2 == 3.5\n")
    trainer.config("".join(f"import module_{name}\n" for name in modules) + "outputs(data_layer('x', 128 / 2))")
    assert trainer.describe()["layers"][0]["size"] == 64


REWRITING = """
import ast, random, sys
from paddle._python2 import compile_file
from paddle._python2_syntax import modernize
generator = random.Random(1)
pieces = sys.argv[1:]
for _ in range(1500):
    source = ''.join(generator.choices(pieces, k=generator.randrange(9)))
    assert modernize(source).count('\\n') == source.count('\\n'), source
    try:
        compile_file(source.encode(), 'file')
    except SyntaxError:
        pass
for module in (ast, random):
    source = open(module.__file__).read()
    assert ast.dump(ast.parse(modernize(source))) == ast.dump(ast.parse(source))
print('done')
"""


@pytest.mark.unsanitized
def test_rewriting_keeps_lines_never_crashes_and_leaves_new_code_alone(trainer):
    pieces = [
        "print",
        " ",
        " ",
        ",",
        ">>",
        "x",
        "\n",
        "\t",
        "(",
        ")",
        "'",
        '"""',
        "#",
        ":",
        ";",
        "\\",
        "raise",
        "except",
    ]
    assert trainer.python("-Wignore", "-c", REWRITING, *pieces, "01", "/=", "xrange") == "done\n"
