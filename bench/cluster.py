"""The measurements of Kubernetes jobs, on the lab's cluster, with its shared claim and without."""

import itertools
import json
import time
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from figures import Figure, require, take_turns, time_start
from lab import IMAGE, Lab
from queues import poll

KUBECONFIG = "/run/lab/kubernetes/stoker.yaml"
KUBECTL = ("/run/kubernetes/bin/kubectl", "--kubeconfig", KUBECONFIG)
PARTS = ("laptop", "kubernetes")
CLOUD = {"type": "kubernetes", "kubeconfig": KUBECONFIG, "link_image": IMAGE}
CLOUDS = {"storage": CLOUD | {"storage": "shared"}, "no-storage": CLOUD}
CONFIGURATION = {"local": {"cgroup": "none"}, "clouds": CLOUDS}
FLAGS = ("--cpu", "0", "--image", IMAGE)
WATCHES = 2 * len(CLOUDS)


def bare_job(folder: Path, command: list[str]) -> str:
    container = {
        "name": "main",
        "image": IMAGE,
        "command": command,
        "volumeMounts": [{"name": "stamps", "mountPath": str(folder)}],
    }
    volume = {"name": "stamps", "hostPath": {"path": str(folder)}}
    pod = {"restartPolicy": "Never", "containers": [container], "volumes": [volume]}
    spec = {"ttlSecondsAfterFinished": 0, "template": {"spec": pod}}
    return json.dumps(
        {"apiVersion": "batch/v1", "kind": "Job", "metadata": {"generateName": "bare-"}, "spec": spec}
    )


def start(lab: Lab, runs: int) -> Iterator[Figure]:
    stamp, fifo = lab.make_probe("kubernetes", "start")
    folder, command = stamp.parent, [str(stamp), str(fifo)]
    lab.write("bare.json", bare_job(folder, command))

    flags = (*FLAGS, "--mount", f"{folder}:{folder}")
    creators = [partial(lab.submit, cloud, *command, flags=flags) for cloud in CLOUDS]
    creators.append(partial(lab.call, *KUBECTL, "create", "--filename", "../bare.json"))
    measurements = [partial(time_start, create, fifo, 4) for create in creators]
    take_turns(1, *measurements)
    *samples, kubectl = take_turns(runs, *measurements)
    for cloud, stoker in zip(CLOUDS, samples, strict=True):
        figure = Figure(f"{cloud}: submit to first instruction", "ms", stoker, kubectl)
        yield figure.at_most_times(1.5, kubectl, "`kubectl create` of a Job")


def count_calls(lab: Lab) -> int:
    """As the API server has logged them."""
    return (lab.disk("kubernetes") / "audit.log").read_text().count("\n")


def start_idle_jobs(lab: Lab, count: int) -> None:
    before = count_calls(lab)
    for _, cloud in zip(range(count), itertools.cycle(CLOUDS)):
        lab.submit(cloud, "sleep", "1000", flags=FLAGS)
    require(
        poll(lambda: not lab.ask("list", "--status=queued,pending,preparing"), 300), "the jobs have not started"
    )
    require(count_calls(lab) >= before + count, "the API server's log lacks the calls that made the jobs")


def idle_calls(lab: Lab, runs: int) -> Iterator[Figure]:
    """Half of the jobs are on each cloud. A watch is renewed every ten minutes, which may fall in either count."""
    seconds = 2 * runs

    def calls_with(jobs: int, new: int) -> float:
        start_idle_jobs(lab, new)
        time.sleep(2)
        before = count_calls(lab)
        time.sleep(seconds)
        running = lab.ask("list", "--status=running")
        require(len(running) == jobs, f"{len(running)} jobs are running, not {jobs}")
        return count_calls(lab) - before

    few, many = calls_with(2, new=2), calls_with(20, new=18)
    goal = f"no more, but to renew {WATCHES} watches"
    yield Figure(f"API calls in {seconds} s with 2 idle jobs", "", [few])
    yield Figure(f"API calls in {seconds} s with 20 idle jobs", "", [many], goal=goal, met=many <= few + WATCHES)


MEASUREMENTS = (start, idle_calls)
