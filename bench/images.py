"""Saving a container and pushing it, beside `docker commit` and `docker push` of the same one."""

from collections.abc import Iterator

from figures import Figure, require, take_turns, time_call
from lab import IMAGE, Lab
from queues import poll
from usage import peak_mib

PARTS = ("laptop", "docker", "registry")
CONFIGURATION = {"local": {"cgroup": "none", "engine": "docker"}, "images": {"registry": "registry.test/stoker"}}
# What installing a package leaves: many files that compress, and a new one each time, so that no layer is reused.
INSTALL = "mkdir /opt && cp -a /usr/lib /opt"
TOUCH = "date +%s%N >/opt/stamp"


def commit(lab: Lab, runs: int) -> Iterator[Figure]:
    image = IMAGE.replace("busybox", "python")
    job = lab.call("stoker", "submit", "-d", image, "--", "sleep", "3600").strip()
    require(poll(lambda: lab.ask("show", job)["state"] == "running"), "the container has not started")
    lab.call("stoker", "exec", job, "--", "sh", "-c", INSTALL)
    container = lab.call("docker", "ps", "--quiet").strip()

    def measure(*commands: list[str]) -> float:
        lab.call("stoker", "exec", job, "--", "sh", "-c", TOUCH)
        return sum(time_call(lab.call, *command) for command in commands)

    name = "registry.test/by-hand"
    measurements = (
        lambda: measure(["stoker", "commit", job, "saved"]),
        lambda: measure(["docker", "commit", container, name], ["docker", "push", name]),
    )
    take_turns(1, *measurements)
    stoker, docker = take_turns(min(runs, 5), *measurements)
    (saved,) = lab.ask("image", "list")
    yield Figure(f"commit and push {saved['size'] >> 20} MiB", "ms", stoker, docker).at_most_times(
        1, docker, "`docker commit` and `push`"
    )
    server = lab.ask("server", "status")["pid"]
    yield Figure("the server's memory meanwhile", "MiB", [peak_mib([server])]).under(32)


MEASUREMENTS = (commit,)
