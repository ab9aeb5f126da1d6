"""The measurements of Slurm, SSH and Docker jobs. The lab's network has no delay, so they show Stoker's own."""

import os
import subprocess
import time
from collections.abc import Callable, Iterator
from pathlib import Path

from figures import (
    Figure,
    build_stamp,
    require,
    spread_pauses,
    take_turns,
    time_call,
    time_start,
)
from lab import IMAGE, Lab

PARTS = ("laptop", "ssh", "slurm", "docker")
CONFIGURATION = {
    "local": {"cgroup": "none", "engine": "docker"},
    "clouds": {"slurm": {"type": "slurm", "loginNode": "login"}, "ssh": {"type": "ssh", "hosts": ["box1"]}},
}


def slurm_start(lab: Lab, runs: int) -> Iterator[Figure]:
    """Slurm starts batch jobs once a second, so both ways submit at the same, evenly spread, parts of a second."""
    stamp, fifo = lab.make_probe("cluster", "start")
    script = stamp.with_name("job.sbatch")
    script.write_text(f"#!/bin/sh\nexec {stamp} {fifo}\n")
    lab.call("stoker", "wait", lab.submit("slurm", "true"))

    def timer(submit: Callable[[], str]) -> Callable[[], float]:
        pauses = spread_pauses(0.3)
        return lambda: time_start(submit, fifo, next(pauses))

    stoker, by_hand = take_turns(
        runs,
        timer(lambda: lab.submit("slurm", stamp, fifo)),
        timer(lambda: lab.call("ssh", "login", "sbatch", script)),
    )
    yield Figure("Slurm: submit to first instruction", "ms", stoker, by_hand).adds_at_most(
        150, "`ssh login sbatch`"
    )


def docker_run(lab: Lab, runs: int) -> Iterator[Figure]:
    def measure(*command: str) -> float:
        time.sleep(0.3)
        return time_call(lab.call, *command, IMAGE, "true")

    measurements = (lambda: measure("stoker", "run", "-d"), lambda: measure("docker", "run", "--rm"))
    take_turns(1, *measurements)
    stoker, docker = take_turns(runs, *measurements)
    yield Figure("Docker: run `true`", "ms", stoker, docker).at_most_times(1.2, docker, "`docker run --rm`")


def log_delay(lab: Lab, runs: int) -> Iterator[Figure]:
    """The job prints the time, which all of the lab's hosts share. Its pauses let a follower slow down."""
    for cloud, disk in (("slurm", "cluster"), ("ssh", "box1")):
        script = 'for _ in $(seq "$1"); do sleep 0.73; "$0" /dev/stdout | cat; done'
        job = lab.submit(cloud, "sh", "-c", script, build_stamp(lab.disk(disk)), str(runs))
        follow = [*lab.prefix, "stoker", "logs", "--follow", job]
        with subprocess.Popen(follow, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as follower:
            delays = [(time.time_ns() - int(line)) / 1e6 for line in follower.stdout or ()]
        require(len(delays) == runs, "log lines are missing")
        yield Figure(f"{cloud}: a log line's way to the laptop", "ms", delays).under(1000)


def one_edit(lab: Lab, _runs: int) -> Iterator[Figure]:
    count = 1000
    blobs = lab.disk("box1") / "home/lab/.stoker/cache/blobs"
    for number in range(count):
        lab.write(f"project/data/{number}.txt", os.urandom(8192).hex())

    def submit() -> tuple[set[tuple[Path, int]], float]:
        before = lab.bytes_sent()
        lab.call("stoker", "wait", lab.submit("ssh", "true"))
        kib = (lab.bytes_sent() - before) / 1024
        return {(path, path.stat().st_ino) for path in blobs.rglob("*") if path.is_file()}, kib

    stored, first_kib = submit()
    require(len(stored) >= count, "the first submit was not seen to store its files")
    edit = "print('edited')\n"
    lab.write("project/train.py", edit)
    stored_again, second_kib = submit()
    sent = [path.read_bytes() for path, _ in stored_again - stored]
    require(edit.encode() in sent, "the edited file was not seen to arrive")
    project = {path.read_bytes() for path in (lab.home / "project/data").iterdir()}
    yield Figure(f"{count} files: first submit sends", "KiB", [first_kib])
    yield Figure("after one edit: sends, with the file list", "KiB", [second_kib])
    yield Figure("after one edit: other files sent", "", [len(project.intersection(sent))]).none()


MEASUREMENTS = (slurm_start, docker_run, log_delay, one_edit)
