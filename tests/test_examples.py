"""The examples, trained by the real frameworks on the lab's two SSH hosts.

Each rank has data of its own, and the weight that they print is right only if all ranks' gradients were merged.
"""

import re

import pytest

from harness import REPOSITORY
from harness.lab import PATH

pytestmark = [pytest.mark.extended("lab", "frameworks"), pytest.mark.unsanitized]

# Seconds. Importing a framework is slow, and other tests share the processors.
TRAINING_PATIENCE = 600
ENVIRONMENT = {"PATH": f"/run/frameworks/bin:{PATH}", "OMP_NUM_THREADS": "1"}
RESULT = re.compile(r"rank (\d+) of (\d+) on ([\w-]+): w = ([\d.]+)")


def run_example(stoker, example, *arguments):
    """Submits from a copy of the example, and returns the job's output."""
    for path in (REPOSITORY / "examples" / example).glob("*.*"):
        stoker.write(path.name, path.read_bytes())
    return stoker.succeed(stoker.submit(*stoker.flags, *arguments), TRAINING_PATIENCE)


@pytest.fixture
def train(stoker_on):
    """Runs an example whose tasks are more than one host has room for."""

    def run(example, *arguments, tasks_per_host=1):
        stoker = stoker_on("ssh", cloud={"cpus": tasks_per_host, "env": ENVIRONMENT})
        return run_example(stoker, example, "-c", "1", *arguments)

    return run


def assert_merged(output, size):
    results = sorted(RESULT.findall(output))
    assert [(rank, seen_size) for rank, seen_size, _, _ in results] == [(str(n), str(size)) for n in range(size)]
    assert {host for _, _, host, _ in results} == {"box1", "box2"}
    assert {weight for _, _, _, weight in results} == {f"{(size + 1) / 2:.3f}"}


def test_torch_with_a_plain_script(train):
    assert_merged(train("torch", "stoker.yaml", "--processes", "2"), 4)


def test_torch_with_the_user_s_torchrun(train):
    assert_merged(train("torch", "stoker.yaml", "torchrun train.py"), 2)


@pytest.mark.extended("kubernetes")
def test_torch_in_two_pods(stoker_on):
    stoker = stoker_on("kubernetes", cloud={"env": ENVIRONMENT})
    mounts = ["--mount", "/run/frameworks:ro", "--mount", "/usr/lib/x86_64-linux-gnu:/lib/x86_64-linux-gnu:ro"]
    results = RESULT.findall(run_example(stoker, "torch", "stoker.yaml", "-d", stoker.image("python"), *mounts))
    assert sorted((rank, host[-2:], weight) for rank, _, host, weight in results) == [
        ("0", "-0", "1.500"),
        ("1", "-1", "1.500"),
    ]


def test_tensorflow_with_mirrored_workers(train):
    assert_merged(train("tensorflow", "-w", "2", "python", "all_reduce.py"), 2)


def test_tensorflow_with_a_chief_and_a_parameter_server(train):
    assert "w = 3.000, held by ps" in train("tensorflow", "stoker.yaml", tasks_per_host=2)


def test_jax(train):
    assert_merged(train("jax", "stoker.yaml"), 2)


def test_jax_counts_processes_as_stoker_does_and_not_as_slurm(stoker_on):
    stoker = stoker_on("slurm", cloud={"env": ENVIRONMENT})
    output = run_example(stoker, "jax", "stoker.yaml", "--replicas", "1", "--processes", "2")
    assert [(size, weight) for _, size, _, weight in RESULT.findall(output)] == [("2", "1.500")] * 2


def test_paddle_s_collective(train):
    assert_merged(train("paddle", "stoker.yaml"), 2)


def test_paddle_s_parameter_server(train):
    flags = ["--launcher", "paddle", "-p", "1", "-w", "2"]
    output = train("paddle", *flags, "python", "parameter_server.py", tasks_per_host=2)
    assert sorted(re.findall(r"worker (\d): w = ([\d.]+)", output)) == [("0", "3.000"), ("1", "3.000")]
