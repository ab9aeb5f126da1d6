"""Kills the server and its `stoker-runner serve` at seeded moments under load, and checks the first four promises.

The seed fixes the work and the pauses between kills; where each kill lands still varies from run to run.
"""

import os
import random
import signal
import sqlite3
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from dataclasses import dataclass

import pytest

from harness import processes
from harness.scripts import escapee

SLOTS = 4
SUBMITTERS = 3

# A task holds one of SLOTS locks, and so does the child that it leaves behind. If no lock is free, the task was
# given a CPU before all the processes of an earlier one were gone. In a gang that is to fail, the last rank does
# so once all have printed everything, and the others block.
JOB = f"""
echo "$STOKER_JOB_NAME/$STOKER_RANK" >>started
for slot in $(seq {SLOTS}) none; do
    [ $slot = none ] && echo "$STOKER_JOB_NAME" >>crowded && break
    exec 5>>slot-$slot && flock --nonblock 5 && break
done
seq $1
{escapee("pid-$STOKER_JOB_ID-$STOKER_RANK")}
sleep $2
echo last
[ $3 = 0 ] && exit
echo >>printed-$STOKER_JOB_ID
[ $STOKER_RANK = $((STOKER_SIZE - 1)) ] || exec sleep 1000
until [ $(wc -l <printed-$STOKER_JOB_ID) = $STOKER_SIZE ]; do sleep 0.01; done
exit $3
"""


@dataclass
class Work:
    name: str
    lines: int
    seconds: float
    exit_code: int
    fate: str  # "finish", or the command that ends it: "stop" or "delete"
    replicas: int
    id: int = 0

    def output(self):
        return "".join(f"{number}\n" for number in range(1, self.lines + 1)) + "last\n"


def make_work(generator, name):
    fate = generator.choices(["finish", "stop", "delete"], [8, 1, 1])[0]
    seconds = generator.choice([0, 0, 0.05, 0.2]) if fate == "finish" else 1000
    replicas = generator.choice([1, 1, 1, 2, 3])
    return Work(name, generator.choice([1, 100, 20_000]), seconds, generator.choice([0, 0, 3]), fate, replicas)


def submit_until(done, stoker, seed):
    """No command may fail: each is expected to ride out a crash by itself."""
    generator = random.Random(seed)
    accepted = []
    while not done.is_set():
        work = make_work(generator, f"job-{seed}-{len(accepted)}")
        arguments = ["sh", "job.sh", work.lines, work.seconds, work.exit_code]
        work.id = stoker.submit("-n", work.name, "--replicas", work.replicas, "--grace", "0s", "--", *arguments)
        accepted.append(work)
        if work.fate != "finish":
            stoker.run(work.fate, work.id)
        elif generator.random() < 0.3:
            assert stoker.logs(work.id, "--follow", "--task", work.replicas - 1).stdout == work.output()
    return accepted


def kill_at_random(stoker, generator, count, submitters):
    while count > 0 and not any(submitter.done() for submitter in submitters):
        time.sleep(generator.expovariate(1 / 0.15))
        server, link = stoker.servers(), stoker.processes("serve")
        victims = generator.choice([server, server, link, server + link])
        for pid in victims:
            with suppress(ProcessLookupError):
                os.kill(pid, signal.SIGKILL)
        count -= bool(victims)


def run_load(stoker, seed, kills):
    done = threading.Event()
    with ThreadPoolExecutor(SUBMITTERS) as pool:
        submitters = [pool.submit(submit_until, done, stoker, f"{seed}.{index}") for index in range(SUBMITTERS)]
        try:
            kill_at_random(stoker, random.Random(seed), kills, submitters)
        finally:
            done.set()
        return [work for submitter in submitters for work in submitter.result()]


def check_job(api, work, starts):
    job = api.get(f"/jobs/{work.id}?wait=true")
    ranks = range(work.replicas)
    outputs = [
        api.request("GET", f"/jobs/{work.id}/logs?stream=stdout&task={rank}").body.decode() for rank in ranks
    ]
    if work.fate == "stop":
        assert (job["state"], job["cause"]) == ("stopped", "user"), job
        assert all(map(work.output().startswith, outputs))
        return
    expected = ("failed", "exit", 3) if work.exit_code else ("succeeded", None, 0)
    assert (job["state"], job["cause"], job["exit_code"]) == expected, job
    assert [task["collateral"] for task in job["tasks"]] == [bool(work.exit_code)] * ranks[-1] + [False], job
    assert outputs == [work.output()] * work.replicas
    assert all(f"{work.name}/{rank}" in starts for rank in ranks)


@pytest.mark.parametrize(("seed", "cgroups"), [(1, True), (2, False)])
def test_the_promises_hold_through_crashes(make_stoker, request, seed, cgroups):
    stoker = make_stoker(cgroups=cgroups)
    stoker.configure(local={"cpus": SLOTS})
    stoker.write("job.sh", JOB)
    accepted = run_load(stoker, seed, kills=1000 if request.config.getoption("--long") else 50)
    kept = [work for work in accepted if work.fate != "delete"]
    assert len(kept) >= 10
    stoker.run("wait", *(work.id for work in kept), status=1, timeout=600)

    starts = (stoker.work / "started").read_text().split()
    assert len(starts) == len(set(starts)), "a task ran twice"
    assert {job["id"]: job["name"] for job in stoker.jobs()} == {work.id: work.name for work in kept}
    api = stoker.api
    for work in kept:
        check_job(api, work, starts)

    assert not (stoker.work / "crowded").exists()
    assert not [pid for pid in stoker.processes() if processes.arguments_of(pid) == ["sleep", "1000"]]
    assert not list(stoker.scratch.iterdir())
    stoker.run("server", "stop")
    with closing(sqlite3.connect(stoker.home / "stoker.db")) as database:
        assert database.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
