"""Drives `stoker train`, and reads and writes its files."""

import json
import re
import struct
import subprocess
import textwrap

import numpy

from harness import BINARY, PATIENCE, REPOSITORY

PACKAGES = BINARY.parent.parent / "lib/stoker/python"
EXAMPLES = REPOSITORY / "examples/paddle_v1"
CONFIG_HEAD = "from paddle.trainer_config_helpers import *\n"
PROVIDER_HEAD = "from paddle.trainer.PyDataProvider2 import *\n"
SOURCES = "define_py_data_sources2(['train'], ['test'], 'provider', 'process')\n"
# With SOURCES, the first line of a test's own text is line 3.
LINE = """
x = data_layer('x', 2)
y = fc_layer(x, 1, LinearActivation(), param_attr=ParamAttr(name='w'), bias_attr=False)
outputs(regression_cost(y, data_layer('y', 1)))
"""


def read_parameter(path):
    data = path.read_bytes()
    assert struct.unpack("<iIQ", data[:16]) == (0, 4, (len(data) - 16) // 4)
    return numpy.frombuffer(data, "<f4", offset=16).astype(float)


def write_parameter(path, values):
    numbers = numpy.asarray(values, "<f4")
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(struct.pack("<iIQ", 0, 4, numbers.size) + numbers.tobytes())


def figures(log, start):
    """The NAME=NUMBER pairs of each log line that starts so. Of two with one name, the first counts."""
    lines = re.findall(rf"^I\d{{4}} [\d:.]{{15}} +\d+ \w+\.c:\d+\]  ({start}.*)", log, re.MULTILINE)
    return [{name: float(value) for name, value in re.findall(r"(\S+)=(\S+)", line)[::-1]} for line in lines]


class Trainer:
    def __init__(self, stoker):
        self.stoker = stoker
        self.work = stoker.work
        self.write = stoker.write

    def config(self, text, sources=SOURCES):
        self.write("config.py", CONFIG_HEAD + sources + textwrap.dedent(text).lstrip("\n"))

    def provider(self, text):
        self.write("provider.py", PROVIDER_HEAD + textwrap.dedent(text).lstrip("\n"))

    def samples(self, types, samples, options="should_shuffle=False"):
        """A provider that gives these samples for every entry. `types` is Python's text."""
        self.write("samples.json", json.dumps(samples, default=lambda array: array.tolist()))
        self.provider(f"""
            import json
            @provider(input_types={types}, {options})
            def process(settings, entry):
                with open("samples.json") as file:
                    yield from json.load(file)
            """)

    def words(self, *flags):
        return ["train", "--config=config.py", "--num_passes=1", "--save_dir=out", "--dot_period=0", *flags]

    def train(self, *flags, **options):
        """Returns the log."""
        return self.stoker.run(*self.words(*flags), **options).stderr

    def fail(self, *flags, status=1):
        """Returns the error's own line."""
        return re.search(r"^stoker: (.*)", self.train(*flags, status=status), re.MULTILINE)[1]

    def describe(self, *arguments):
        return json.loads(self.stoker.run("dump_config", "config.py", *arguments).stdout)

    def saved(self, folder="out/pass-00000"):
        others = ("done", "path.txt", "config.py", "trainer_config.py")
        return {
            path.name: read_parameter(path) for path in (self.work / folder).iterdir() if path.name not in others
        }

    def put(self, parameters, folder="start"):
        """Writes a folder of parameters, and returns the flag that loads it."""
        (self.work / folder).mkdir(exist_ok=True)
        for name, values in parameters.items():
            write_parameter(self.work / folder / name, values)
        return f"--init_model_path={folder}"

    def random_parameters(self, scale=0.5):
        generator = numpy.random.default_rng(1)
        return {
            each["name"]: generator.normal(0, scale, (each["rows"], each["columns"])).astype("f").astype(float)
            for each in self.describe()["parameters"]
        }

    def predict(self, *flags):
        """Each output's rows."""
        self.train("--job=test", "--predict_output_dir=predictions", *flags)
        lines = (self.work / "predictions/rank-00000").read_text().splitlines()
        assert all(line.endswith(";") for line in lines)
        columns = zip(*(line[:-1].split(";") for line in lines), strict=True)
        return [numpy.array([row.split(" ") for row in rows], float) for rows in columns]

    def python(self, *arguments, path=PACKAGES, program="/usr/bin/python3"):
        """Runs ordinary Python with the trainer's packages, and returns its output."""
        variables = {"PYTHONPATH": str(path), "OPENBLAS_NUM_THREADS": "1", "PYTHONDONTWRITEBYTECODE": "1"}
        result = subprocess.run(
            [program, *map(str, arguments)],
            cwd=self.work,
            env=self.stoker.env | variables,
            capture_output=True,
            text=True,
            timeout=10 * PATIENCE,
            check=False,
        )
        assert result.returncode == 0, result.stderr
        return result.stdout
