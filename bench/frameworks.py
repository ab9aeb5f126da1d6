"""The measurements of jobs in frameworks, on the lab's Slurm through its login node."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial

from figures import Figure, take_turns, time_start
from lab import Lab

PARTS = ("laptop", "slurm")
CONFIGURATION = {"local": {"cgroup": "none"}, "clouds": {"slurm": {"type": "slurm", "loginNode": "login"}}}
RAY_SETUP = "export PATH=/run/ray/bin:$PATH; echo {} >~/ray_bootstrap_config.yaml"


def launch(lab: Lab, *flags: str) -> str:
    return lab.call("stoker", "framework", "launch", "--cloud", "slurm", "--wait", *flags).strip()


def mpi_start(lab: Lab, runs: int) -> Iterator[Figure]:
    stamp, fifo = lab.make_probe("cluster", "mpi")
    framework = launch(lab, "--type", "mpi", "--replicas", "2")
    for title, package in (("no package", "none"), ("a package", ".")):
        submit = partial(lab.call, "stoker", "submit", "-f", framework, "-u", package, "--", stamp, fifo)
        times = [time_start(submit, fifo, 0.2) for _ in range(runs + 1)][1:]
        yield Figure(f"mpi, {title}: submit to first instruction", "ms", times).under(50)
    lab.call("stoker", "framework", "stop", framework)


def ray_start(lab: Lab, runs: int) -> Iterator[Figure]:
    """Ray's own command runs on the head, and so has the shorter way."""
    stamp, fifo = lab.make_probe("cluster", "ray")
    framework = launch(lab, "--type", "ray", "-M", "4G", "--setup", RAY_SETUP)
    commands = (
        ("stoker", "submit", "-f", framework, "-u", "none"),
        ("stoker", "exec", framework, "--", "ray", "job", "submit", "--no-wait"),
    )
    with ThreadPoolExecutor() as background:
        submits = [partial(background.submit, lab.call, *command, "--", stamp, fifo) for command in commands]
        measurements = [partial(time_start, submit, fifo, 2) for submit in submits]
        take_turns(1, *measurements)
        stoker, ray = take_turns(runs, *measurements)
    yield Figure("Ray: submit to first instruction", "ms", stoker, ray).at_most_times(1, ray, "`ray job submit`")


MEASUREMENTS = (mpi_start, ray_start)
