"""The measurements of Kubernetes jobs, on the lab's cluster with its shared claim."""

import json
import time
from collections.abc import Callable, Iterator
from pathlib import Path

from figures import Figure, build_stamp, make_fifo, take_turns
from remote import IMAGE, Lab

KUBECONFIG = "/run/lab/kubernetes/stoker.yaml"
KUBECTL = ("/run/kubernetes/bin/kubectl", "--kubeconfig", KUBECONFIG)
PARTS = ("laptop", "kubernetes")
CLOUD = {"type": "kubernetes", "kubeconfig": KUBECONFIG, "storage": "shared", "image": IMAGE, "link_image": IMAGE}
CONFIGURATION = {"local": {"cgroup": "none"}, "clouds": {"k8s": CLOUD}}


def submit(lab: Lab, *words: str | Path) -> str:
    return lab.call("stoker", "submit", "--cloud", "k8s", "--cpu", "0", *words).strip()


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
    folder = lab.disk("kubernetes") / "stamps"
    folder.mkdir()
    command = [str(build_stamp(folder)), str(fifo := make_fifo(folder / "fifo"))]
    lab.write("bare.json", bare_job(folder, command))

    def measure(create: Callable[[], str]) -> float:
        time.sleep(4)  # lets the last pod go
        began = time.time_ns()
        create()
        return (int(fifo.read_text()) - began) / 1e6

    measurements = (
        lambda: measure(lambda: submit(lab, "--mount", f"{folder}:{folder}", "--", *command)),
        lambda: measure(lambda: lab.call(*KUBECTL, "create", "--filename", "../bare.json")),
    )
    take_turns(1, *measurements)
    stoker, kubectl = take_turns(runs, *measurements)
    figure = Figure("Kubernetes: submit to first instruction", "ms", stoker, kubectl)
    yield figure.at_most_times(1.5, kubectl, "`kubectl create` of a Job")


def count_connections(lab: Lab) -> int:
    """Each API call is a connection of its own, and nothing else on the laptop opens one."""
    lines = Path(f"/proc/{lab.laptop}/net/snmp").read_text().splitlines()
    names, counts = (line.split() for line in lines if line.startswith("Tcp:"))
    return int(counts[names.index("ActiveOpens")])


def idle_calls(lab: Lab, runs: int) -> Iterator[Figure]:
    seconds = 2 * runs

    def calls_with(jobs: int) -> float:
        while (
            len(json.loads(lab.call("stoker", "list", "--json", "--status=queued,pending,preparing,running")))
            < jobs
        ):
            submit(lab, "--", "sleep", "1000")
        while len(json.loads(lab.call("stoker", "list", "--json", "--status=running"))) < jobs:
            time.sleep(0.5)
        time.sleep(2)
        before = count_connections(lab)
        time.sleep(seconds)
        return count_connections(lab) - before

    few, many = calls_with(1), calls_with(20)
    yield Figure(f"API calls in {seconds} s with 1 idle job", "", [few])
    yield Figure(f"API calls in {seconds} s with 20 idle jobs", "", [many], goal="no more", met=many <= few)


MEASUREMENTS = (start, idle_calls)
