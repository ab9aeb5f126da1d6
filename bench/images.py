"""Saving a container and pushing it, beside `docker commit` and `docker push` of the same one."""

import json
import time
from collections.abc import Iterator
from pathlib import Path

from figures import Figure, milliseconds_since, take_turns
from lab import IMAGE, Lab

PARTS = ("laptop", "docker", "registry")
CONFIGURATION = {"local": {"cgroup": "none", "engine": "docker"}, "images": {"registry": "registry.test/stoker"}}
# What installing a package leaves: many files that compress, and a new one each time, so that no layer is reused.
INSTALL = "mkdir /opt && cp -a /usr/lib /opt"
TOUCH = "date +%s%N >/opt/stamp"


def commit(lab: Lab, runs: int) -> Iterator[Figure]:
    image = IMAGE.replace("busybox", "python")
    job = lab.call("stoker", "submit", "-d", image, "--", "sleep", "3600").strip()
    while json.loads(lab.call("stoker", "show", "--json", job))["state"] in ("queued", "pending", "preparing"):
        time.sleep(0.1)
    lab.call("stoker", "exec", job, "--", "sh", "-c", INSTALL)
    container = lab.call("docker", "ps", "--quiet").strip()

    def measure(*commands: list[str]) -> float:
        lab.call("stoker", "exec", job, "--", "sh", "-c", TOUCH)
        start = time.monotonic_ns()
        for command in commands:
            lab.call(*command)
        return milliseconds_since(start)

    name = "registry.test/by-hand"
    measurements = (
        lambda: measure(["stoker", "commit", job, "saved"]),
        lambda: measure(["docker", "commit", container, name], ["docker", "push", name]),
    )
    take_turns(1, *measurements)
    stoker, docker = take_turns(min(runs, 5), *measurements)
    (saved,) = json.loads(lab.call("stoker", "image", "list", "--json"))
    yield Figure(f"commit and push {saved['size'] >> 20} MiB", "ms", stoker, docker).at_most_times(
        1, docker, "`docker commit` and `push`"
    )
    server = json.loads(lab.call("stoker", "server", "status", "--json"))["pid"]
    peak = Path(f"/proc/{server}/status").read_text().partition("VmHWM:")[2].split()[0]
    yield Figure("the server's memory meanwhile", "MiB", [int(peak) / 1024]).under(32)


MEASUREMENTS = (commit,)
