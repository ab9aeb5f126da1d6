"""The chaos run (docs/faults.md). With --long it has ten rounds or more, and a seed of its own."""

import os
import re
import secrets
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from chaos import Chaos
from harness import BINARY, wait_until
from harness.hosts import SmallDisk

# Seconds between faults.
LOCAL_PAUSE = 0.04
REMOTE_PAUSE = 0.3
# KiB. The server remembers the keys of its newest 10,000 jobs, and SQLite has a cache of 512 KiB.
MEMORY_SLACK = 1536
# The heap keeps the size of its peak, which the first round may not reach.
WARMING_ROUNDS = 3


@pytest.fixture
def is_long(request):
    return request.config.getoption("--long")


@pytest.fixture
def seed(is_long):
    return int(os.environ.get("STOKER_TEST_SEED") or (secrets.randbits(32) if is_long else 1))


class Footprint:
    """Of an idle server and its link, after each round."""

    def __init__(self, stoker):
        self.stoker = stoker
        self.descriptors = []
        self.memory = []

    def _measure(self):
        """False while the link is being replaced, or a connection is still being closed."""
        pids = [*self.stoker.servers(), *self.stoker.processes("serve")]
        try:
            statuses = "".join(Path(f"/proc/{pid}/status").read_text() for pid in pids)
            self.descriptors[-1] = sum(len(os.listdir(f"/proc/{pid}/fd")) for pid in pids)
        except OSError:
            return False
        self.memory[-1] = sum(map(int, re.findall(r"RssAnon:\s*(\d+)", statuses)))
        return len(pids) == 2 and self.descriptors[-1] <= self.descriptors[0]

    def check(self):
        self.descriptors.append(0)
        self.memory.append(0)
        try:
            wait_until(self._measure, "the descriptors to be closed")
        finally:
            print(f"the server and its link, by round: descriptors {self.descriptors}, KiB {self.memory}")
        # A sanitizer holds freed memory back, and finds leaks by itself.
        if "sanitize" not in BINARY.parts:
            assert self.memory[-1] <= max(self.memory[:WARMING_ROUNDS]) + MEMORY_SLACK


def check_database(stoker, home):
    stoker.run("server", "stop")
    copy = stoker.write("copy.db", (home / "stoker.db").read_bytes())
    with closing(sqlite3.connect(copy)) as database:
        assert database.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
        for table in ("jobs", "tasks", "events", "documents"):
            assert database.execute(f"SELECT count(*) FROM {table}").fetchone() == (0,), table


@pytest.mark.extended("root")
def test_server_kills(stoker, make_host, seed, is_long):
    disk = SmallDisk(stoker, make_host())
    chaos = Chaos(stoker, seed, {"server": 20, "link": 4, "runner": 4, "disk": 1}, LOCAL_PAUSE, disk)
    footprint = Footprint(stoker)
    for _ in range(10 if is_long else 1):
        chaos.round(server=100 if is_long else 40, link=2, runner=2, disk=1)
        stoker.run("server", "restart")
        footprint.check()
    check_database(stoker, disk.home)


def test_one_server_without_cgroups(make_stoker, seed, is_long):
    stoker = make_stoker(cgroups=False)
    server = stoker.server()["pid"]
    chaos = Chaos(stoker, seed, {"link": 1, "runner": 1}, LOCAL_PAUSE)
    footprint = Footprint(stoker)
    for _ in range(10 if is_long else 2):
        chaos.round(link=30 if is_long else 5, runner=30 if is_long else 5)
        footprint.check()
    assert stoker.server()["pid"] == server
    chaos.weights["server"] = 4
    chaos.round(server=100 if is_long else 15)
    check_database(stoker, stoker.home)


@pytest.mark.extended("lab")
def test_ssh_hosts(stoker_on, seed, is_long):
    stoker = stoker_on("ssh", cloud={"hosts": ["box1"], "cpus": 4})
    chaos = Chaos(stoker, seed, {"server": 4, "link": 4, "runner": 4, "disk": 1}, REMOTE_PAUSE, SmallDisk(stoker))
    for _ in range(10 if is_long else 1):
        chaos.round(server=10 if is_long else 3, link=3, runner=1, disk=1)


@pytest.mark.extended("lab")
@pytest.mark.unsanitized
def test_slurm(own_lab, stoker_on, seed, is_long):
    stoker = stoker_on("slurm-login")
    # After a crash, Slurm takes the jobs that had just ended to run still. They must not fill the nodes.
    configuration = own_lab.folder / "public/etc/slurm/slurm.conf"
    roomy = configuration.read_text().replace("Default=YES", "Default=YES OverSubscribe=FORCE:100")
    configuration.write_text(roomy.replace("PerCPU=1000", "PerCPU=50").replace("MinJobAge=5", "MinJobAge=300"))
    own_lab.restart_slurm_controller()
    chaos = Chaos(stoker, seed, {"server": 4, "link": 4, "runner": 4, "slurmctld": 1}, REMOTE_PAUSE)
    for _ in range(10 if is_long else 1):
        chaos.round(server=10 if is_long else 3, link=3, runner=1, slurmctld=2)


@pytest.mark.extended("lab", "kubernetes")
@pytest.mark.unsanitized
def test_kubernetes(own_lab, stoker_on, seed, is_long):
    stoker = stoker_on("kubernetes")
    chaos = Chaos(stoker, seed, {"server": 4, "link": 2, "runner": 4, "api_server": 1}, REMOTE_PAUSE)
    for _ in range(3 if is_long else 1):
        chaos.round(server=10 if is_long else 2, runner=1, api_server=1)
