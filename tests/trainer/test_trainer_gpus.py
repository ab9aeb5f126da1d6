"""--use_gpu, on two devices of PoCL. The CPU is the reference, since its own tests hold it to the formulas."""

import os
import re
import signal
import subprocess

import numpy as np
import pytest

import pocl
from harness import REPOSITORY
from harness.devices import Nvml, card, uuid
from test_trainer_layers import FAMILIES, prepare
from training import LINE, figures

pytestmark = pocl.MARKS

KERNELS = REPOSITORY / "trainer/device/opencl/kernels"
STAND_INS = REPOSITORY / "tests/stand_ins"
OCLGRIND = "/usr/lib/oclgrind/liboclgrind-rt-icd.so"
# CLBlast's kernels take it too long.
SIMULATED = (
    "fill* summarize combine move_rows activations largest* sequences pooling batch* response* losses updates"
)
TWO = "--trainer_count=2"


@pytest.fixture
def trainer(trainer):
    trainer.stoker.env |= pocl.VARIABLES
    trainer.stoker.env.pop("CUDA_VISIBLE_DEVICES", None)
    return trainer


@pytest.fixture(scope="module")
def cards(tmp_path_factory):
    """The variables under which PoCL's devices pass for GPUs."""
    layer = tmp_path_factory.mktemp("opencl") / "layer.so"
    subprocess.run(["cc", "-shared", "-fPIC", "-o", layer, STAND_INS / "opencl_layer.c"], check=True)
    return {"OPENCL_LAYERS": str(layer), "STOKER_OPENCL_TYPE": None}


def on_gpus(trainer, *flags, **options):
    return trainer.train("--use_gpu", *flags, timeout=pocl.COMPILING, **options)


def assert_same(actual, expected):
    assert actual.keys() == expected.keys()
    for name, values in expected.items():
        np.testing.assert_allclose(actual[name], values, rtol=1e-4, atol=2e-5, err_msg=name)


def assert_same_figures(actual, expected):
    assert figures(expected, "Pass")
    for start in ("Pass", "Test"):
        assert figures(actual, start) == [pytest.approx(line, rel=1e-4) for line in figures(expected, start)]


def run_twins(*words, **variables):
    program = pocl.BUILD / "trainer/kernel_twins"
    result = subprocess.run([program, *words], env=variables, capture_output=True, text=True, check=False)
    assert result.returncode == 0, result.stdout + result.stderr
    return result


@pytest.mark.parametrize("words", [[], pytest.param(["long*"], marks=pytest.mark.long)], ids=["usual", "large"])
def test_each_kernel_equals_its_twin_on_the_cpu(words):
    assert "GPU 1 (" in run_twins(*words, PATH=os.environ["PATH"], **pocl.VARIABLES).stdout


@pytest.mark.long
@pytest.mark.parametrize("family", SIMULATED.split())
def test_no_lanes_race_or_leave_their_buffers(family):
    """PoCL runs a group's lanes one after another, so it would forgive a missing barrier. Oclgrind does not."""
    variables = {
        "OCL_ICD_VENDORS": OCLGRIND,
        "OCLGRIND_DATA_RACES": "1",
        "OCLGRIND_CHECK_API": "1",
        "OCLGRIND_MAX_ERRORS": "3",
    }
    result = run_twins(family, **variables)
    assert "Oclgrind" in result.stdout
    assert result.stderr.splitlines() == ["[  PASSED  ] 1 test(s)."]


def test_the_kernels_compile_as_cuda():
    source = "".join(f'#include "{path}"\n' for path in KERNELS.glob("*.cl"))
    as_cuda = ["-x", "cuda", "--cuda-device-only", "--cuda-gpu-arch=sm_70", "-nocudainc", "-nocudalib"]
    includes = ["-I", REPOSITORY / "trainer", "-include", STAND_INS / "cuda_prelude.cuh"]
    command = ["clang", *as_cuda, *includes, "-Wall", "-Werror", "-Wdouble-promotion", "-Wno-unknown-cuda-version"]
    assembly = subprocess.check_output([*command, "-S", "-o", "-", "-"], input=source, text=True)
    host = "".join(path.read_text() for path in KERNELS.parent.glob("*.c"))
    launched = set(re.findall(r'LAUNCH\w*\("(\w+)"', host))
    assert set(re.findall(r"\.entry (\w+)", assembly)) == launched != set()


def test_every_layer_learns_on_two_gpus_as_on_two_threads(trainer):
    cases = [case for family in FAMILIES.values() for case in family] + ["batch_norm_layer(image, num_channels=4)"]
    scored = "fc_layer(each, 1, layer_attr=ExtraAttr(drop_rate=0.2, error_clipping_threshold=0.5))"
    prepare(trainer, cases, f"settings(5, 0.001)\noutputs([sum_cost({scored}) for each in results])", True)
    expected = trainer.train(TWO, "--num_passes=2", "--save_dir=cpu")
    assert_same_figures(on_gpus(trainer, TWO, "--num_passes=2"), expected)
    assert_same(trainer.saved("out/pass-00001"), trainer.saved("cpu/pass-00001"))


MODEL = """
settings(8, 0.02, learning_method=AdaGradOptimizer(), model_average=ModelAverage(0.5, 3))
table = ParamAttr('table', sparse_update=True, l2_rate=0.01)
word = embedding_layer(data_layer('word', get_config_arg('words', int, 40)), 5, param_attr=table)
words = last_seq(simple_lstm(word, 3))
image = simple_img_conv_pool(data_layer('image', 49), 3, 4, 2, num_channel=1)
chances = fc_layer([words, image], 3, SoftmaxActivation(), 'chances')
label = data_layer('label', 3)
precision_recall_evaluator(chances, label)
outputs(chances if get_config_arg('predicts', bool) else classification_cost(chances, label))
"""
TYPES = "[integer_value_sequence(40), dense_vector(49), integer_value(3)]"
RANDOM = np.random.default_rng(5)
# The last batch has one sample, so the second GPU sits it out.
SAMPLES = [
    (RANDOM.integers(40, size=1 + n % 4).tolist(), RANDOM.normal(size=49).tolist(), n % 3) for n in range(25)
]


@pytest.fixture
def mixed(trainer):
    """A convolution, an LSTM and a sparse embedding, whose model average is tested and saved."""
    trainer.config(MODEL)
    trainer.samples(TYPES, SAMPLES)
    return trainer


def test_two_gpus_equal_one_and_the_cpu(mixed):
    flags = ["--num_passes=2", "--test_period=2"]
    expected = mixed.train(*flags, "--save_dir=cpu")
    one = on_gpus(mixed, *flags, "--save_dir=one", "--gpu_id=1")
    assert re.findall(r"Using GPU (\d)", one) == ["1"]
    assert_same_figures(one, expected)
    assert_same(mixed.saved("one/pass-00001"), mixed.saved("cpu/pass-00001"))

    # The first pass comes from the CPU's checkpoint.
    mixed.train(*flags, "--num_passes=1", "--resume")
    two = on_gpus(mixed, TWO, *flags, "--resume", "--show_parameter_stats_period=2")
    assert re.findall(r"Using GPU (\d)", two) == ["0", "1"]
    assert "weights on 2 GPUs" in two
    assert figures(two, "Test") == [pytest.approx(line, rel=1e-4) for line in figures(one, "Test")[3:]]
    assert_same(mixed.saved("out/pass-00001"), mixed.saved("one/pass-00001"))


def test_the_other_jobs(mixed):
    mixed.train("--num_passes=2")
    assert_same_figures(
        on_gpus(mixed, TWO, "--job=test", "--test_pass=0", "--num_passes=2"),
        mixed.train("--job=test", "--test_pass=0", "--num_passes=2"),
    )
    predicting = ["--test_pass=1", "--config_args=predicts=1"]
    np.testing.assert_allclose(mixed.predict("--use_gpu", TWO, *predicting), mixed.predict(*predicting), rtol=1e-4)
    assert figures(on_gpus(mixed, TWO, "--job=time", "--test_period=3"), "Batches")[0]["samples"] == 24
    differences = re.findall(r"diff=(\S+)", on_gpus(mixed, TWO, "--job=checkgrad"))
    assert len(differences) == len(mixed.saved())
    assert max(map(float, differences)) < 0.01


def test_term_saves_and_a_gpu_repeats_itself_exactly(mixed):
    process = mixed.stoker.spawn(*mixed.words("--use_gpu", TWO, "--num_passes=100000", "--save_dir=stopped"))
    while "Saving" not in process.stderr.readline():
        assert process.poll() is None
    process.terminate()
    process.communicate()
    assert process.returncode == -signal.SIGTERM
    assert (mixed.work / "stopped/.checkpoint").exists()
    on_gpus(mixed, TWO)
    for name, values in mixed.saved().items():
        assert values.tolist() == mixed.saved("stopped/pass-00000")[name].tolist()


def test_only_samples_costs_and_used_rows_cross_the_bus(mixed, cards):
    def traffic_of_a_batch(*flags):
        logs = [on_gpus(mixed, "--job=time", f"--test_period={count}", *flags, env=cards) for count in (1, 11)]
        few, many = (np.array(re.search(r"up=(\d+) down=(\d+) waits=(\d+)", log).groups(), int) for log in logs)
        return ((many - few) / 10).tolist()

    # The images, and some ids for each word. The waits are for the cost, two evaluators, and the timer's two.
    up, down, waits = traffic_of_a_batch()
    assert 8 * 49 * 4 < up < 8 * 49 * 4 + 2000
    assert (down, waits) == (3 * 4 + 2 * 8 * 4, 5)
    dense = sum(
        each["rows"] * each["columns"] for each in mixed.describe()["parameters"] if each["name"] != "table"
    )
    _, down, _ = traffic_of_a_batch(TWO, "--config_args=words=20000")
    assert 2 * dense * 4 < down < 2 * dense * 4 + 1000


SCRIPT = f"""
import os, numpy
from paddle.trainer.config_parser import parse_config
from paddle.trainer.PyDataProvider2 import *
from py_paddle import DataProviderConverter, swig_paddle as api
samples, convert = {SAMPLES}, DataProviderConverter({TYPES})
def run(*flags):
    api.initPaddle(*flags)
    config = parse_config('config.py', '')
    machine = api.GradientMachine.createFromConfigProto(config.model_config)
    outputs, last = api.Arguments.createArguments(0), machine.getParameters()[-1]
    machine.forwardTest(convert(samples))
    last.getBuf(api.PARAMETER_VALUE).copyFromNumpyArray([1, -2, 0.5])
    machine.forwardBackward(convert(samples), outputs, api.PASS_TRAIN)
    found = [last.getBuf(api.PARAMETER_GRADIENT).getData(), machine.getLayerOutputs('chances')['chances']['value']]
    trainer = api.Trainer.create(config, machine)
    for first in (0, 8):
        trainer.trainOneDataBatch(8, convert(samples[first:first + 8]))
    return last, found + [each.getBuf(api.PARAMETER_VALUE).copyToNumpyArray() for each in machine.getParameters()]
_, expected = run('--use_gpu=0')
last, actual = run('--use_gpu=true', '--trainer_count=2')
assert api.isUsingGpu()
for pair in zip(actual, expected, strict=True):
    numpy.testing.assert_allclose(*pair, rtol=1e-4, atol=2e-5)
in_place = last.getBuf(api.PARAMETER_VALUE).toNumpyArrayInplace
for mistake in (in_place, lambda: run('--gpu_id=1'), lambda: run('--use_gpu=maybe')):
    try:
        mistake()
    except (api.EngineError, ValueError) as error:
        print(error)
"""


def test_py_paddle_on_two_gpus_equals_the_cpu(mixed):
    assert mixed.python("-c", SCRIPT).splitlines() == [
        "it is in a GPU's memory; use copyToNumpyArray() and copyFromNumpyArray()",
        "--trainer_count=2 from --gpu_id=1 needs 3 GPUs, and there are only 2; lower those flags",
        "--use_gpu cannot be 'maybe'; use true or false",
    ]


@pytest.fixture
def line(trainer):
    trainer.config("print('use_gpu', get_config_arg('use_gpu', bool))" + LINE + "settings(2, 0.01)")
    trainer.samples("[dense_vector(2), dense_vector(1)]", [([n, 1], [n]) for n in range(4)])
    return trainer


def test_which_cards_are_used(line, cards):
    def used(mask, *flags, vendor="Mesa", **variables):
        variables |= cards | {
            "CUDA_VISIBLE_DEVICES": mask,
            "STAND_IN_VENDOR": vendor,
            "POCL_DEVICES": "pthread " * 3,
        }
        # With no model to test it stops once it has named them.
        result = line.stoker.run(
            *line.words("--use_gpu", "--job=test", *flags), env=variables, status=None, timeout=pocl.COMPILING
        )
        assert "use_gpu True" in result.stdout
        return (
            "".join(re.findall(r"Using GPU \d \(Card (\d)\)", result.stderr))
            or re.search("stoker: (.*)", result.stderr)[1]
        )

    assert used("2, 0", TWO) == "20"
    assert used(f"{uuid(2)},{uuid(1)[:6]}", "--gpu_id=1") == "1"
    assert used("2,0", TWO, vendor="NVIDIA Corporation", STAND_IN_SHOWN="20") == "20"
    assert used("2", vendor="Advanced Micro Devices, Inc.", STAND_IN_SHOWN="2", ROCR_VISIBLE_DEVICES="2") == "2"
    assert used(uuid(1), vendor="NVIDIA Corporation") == "1"
    assert used(None, STAND_IN_INTEL="1", STAND_IN_SHOWN="21") == "2"
    assert used(None, STAND_IN_INTEL="1", STAND_IN_SHOWN="21", STOKER_OPENCL_PLATFORM="intel") == "0"
    assert used(None, STAND_IN_INTEL="1", STAND_IN_SHOWN="21", STAND_IN_OLD="2") == "0"
    for mask in ("1,7,0", "1,1", "1,GPU-0", "1,-1,2"):
        assert (
            used(mask, TWO) == f"--trainer_count=2 from --gpu_id=0 needs 2 GPUs, and there is only 1"
            f" with CUDA_VISIBLE_DEVICES='{mask}'; lower those flags"
        )
    assert used(uuid(5)).startswith(f"there is no GPU to use, with CUDA_VISIBLE_DEVICES='{uuid(5)[:20]}")
    assert used("", vendor="NVIDIA Corporation", STAND_IN_SHOWN="").endswith(
        "give the job a GPU, as with `stoker run -g 1`, or use --use_gpu=false"
    )


def test_a_job_trains_on_the_card_that_stoker_gives_it(line, cards):
    stoker = line.stoker
    stoker.env |= Nvml(line.work, card("NVIDIA A10"), card("NVIDIA H100")).variables | {
        "OPENCL_LAYERS": cards["OPENCL_LAYERS"]
    }
    del stoker.env["STOKER_OPENCL_TYPE"]
    stoker.configure(local={"gpu_locks": str(stoker.root / "locks")})
    command = ["--", stoker.binary, *line.words("--use_gpu")]
    assert "Using GPU 0 (Card 1)" in stoker.run("run", "-g", "H100:1", *command, timeout=pocl.COMPILING).stderr
    assert "give the job a GPU" in stoker.fail("run", *command)


def test_without_a_gpu_it_stops_and_says_why(line, cards):
    def error(*flags, **variables):
        log = on_gpus(line, *flags, env=variables, status=1)
        assert not list(line.work.glob("out/*"))
        return re.search("stoker: (.*)", log)[1]

    assert error(STOKER_OPENCL_TYPE=None) == (
        "there is no GPU to use; OpenCL has 'Portable Computing Language' (GPUs: 0, CPUs: 2); "
        "install your card's OpenCL driver, or use --use_gpu=false"
    )
    assert "OpenCL finds no driver" in error(OCL_ICD_VENDORS=str(line.work))
    assert "with STOKER_OPENCL_PLATFORM='nvidia'" in error(STOKER_OPENCL_PLATFORM="nvidia")
    assert error(STOKER_OPENCL_TYPE="tpu") == "STOKER_OPENCL_TYPE cannot be 'tpu'; use gpu or cpu"
    assert "has work-groups of 64, and the kernels need 256" in error(POCL_MAX_WORK_GROUP_SIZE="64")
    for library, package in [("libOpenCL.so.1", "ocl-icd-libopencl1"), ("libclblast.so.1", "libclblast1")]:
        line.write(f"{package}/{library}")
        assert package + ")" in error(LD_LIBRARY_PATH=str(line.work / package), STOKER_OPENCL_PLATFORM="portable")

    line.config(LINE.replace("fc_layer(x,", "fc_layer(fc_layer(x, 300000, name='wide'),") + "settings(2)")
    assert "more than the memory of GPU 0 (Card 0)" in error(**cards, STAND_IN_MEMORY="9000000")
    assert "'_wide.w0' is 2 x 300000, and GPU 0 (Card 0) holds at most" in error(
        "--job=test", **cards, STAND_IN_MEMORY="9000000"
    )
    assert re.match(r"GPU 0 \(Card 0\): allocate \d+ MiB: out of memory", error(**cards, STAND_IN_ROOM="9000000"))
