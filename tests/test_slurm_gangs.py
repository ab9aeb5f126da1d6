"""Gangs on Slurm, through the lab's real cluster. What they do on every cloud is in test_conformance.py."""

import json
import re
import struct
from contextlib import contextmanager

import pytest

from harness import processes, wait_until

pytestmark = pytest.mark.extended("lab")

QUICK = {"poll_interval": "0.2s"}
# No node has the cores for two such tasks.
APART = {"cpu": 5}
UNEQUAL = {"chief": {"resources": {"cpu": 2}}, "worker": {"replicas": 2}}


@pytest.fixture
def stoker(stoker_on):
    return stoker_on("slurm", cloud=QUICK)


def submit(stoker, **spec):
    return stoker.submit_spec(**{"cloud": "far", "package": "none"} | spec)


def outcome(stoker, job):
    ended = stoker.wait(job)
    return ended["state"], ended["cause"]


def tasks(stoker, job, key):
    return [task[key] for task in stoker.show(job)["tasks"]]


def wait_until_all_run(stoker, job):
    wait_until(lambda: set(tasks(stoker, job, "state")) == {"running"}, "all tasks to run")


def assert_slurm_is_clear(stoker):
    wait_until(lambda: not stoker.slurm_jobs(), "Slurm's jobs to end")


def test_each_task_has_its_roles_resources_and_its_own_gpus(stoker):
    roles = {
        "worker": {"replicas": 2, "resources": {"cpu": 2, "memory": "3G", "gpu": 1}},
        "reader": {},
        "judge": {"resources": {"cpu": 2, "memory": "3G", "gpu": 1}},
    }
    run = """echo "$STOKER_ROLE ${SLURM_CPUS_PER_TASK:-1} $(hostname):$CUDA_VISIBLE_DEVICES"
        scontrol show job $SLURM_JOB_ID >&2"""
    job = submit(stoker, run=run, roles=roles)
    stoker.succeed(job)
    lines = [stoker.logs(job, "--task", rank).stdout.rpartition(" ") for rank in range(4)]
    assert [line[0] for line in lines] == ["worker 2", "worker 2", "reader 1", "judge 2"]
    components = re.findall(r"NumTasks=(\d).*?MinMemoryCPU=(\S+)", stoker.logs(job, "--task", 0).stderr, re.DOTALL)
    assert components == [("3", "1.50G"), ("1", "1000M")]
    cards = [line[2].strip() for line in lines]
    assert re.fullmatch(r"n\d:", cards.pop(2))
    assert len(set(cards)) == 3
    assert all(re.fullmatch(r"n[23]:[01]", card) for card in cards)
    assert_slurm_is_clear(stoker)


def test_a_dry_run_shows_what_slurm_would_be_sent(stoker):
    roles = {
        "ps": {"resources": {"npu": 2}},
        "worker": {"replicas": 3, "resources": {"gpu": "a100:4"}},
        "other": {},
    }
    path = stoker.write(
        "job.json", json.dumps({"cloud": "far:gpu", "run": "true", "timeout": "1h", "roles": roles})
    )
    request = stoker.json("submit", "--dry-run", "--no-check", path)["request"]
    components = [set(words.split()) for words in " ".join(request["command"]).split(" : ")]
    assert [words >= {"--partition=gpu", "--no-requeue"} for words in components] == [True] * 3
    assert components[0] >= {"sbatch", "--ntasks=1", "--ntasks-per-node=1", "--gres=npu:2"}
    assert components[1] >= {"--ntasks=3", "--gpus-per-task=a100:4"}
    assert re.findall(r"^srun .* --het-group=(\d)", request["script"], re.MULTILINE) == ["0", "1", "2"]
    assert "sbatch --parsable" in stoker.run("submit", "--dry-run", "--no-check", path).stdout
    assert not stoker.slurm_jobs()


def test_a_gang_waits_as_one_and_is_refused_or_stopped_whole(stoker):
    held = submit(stoker, run="true", roles=UNEQUAL, timeout="1h", slurm={"options": ["--begin=now+1hour"]})
    wait_until(lambda: re.match(r"Slurm job \d+ is pending: BeginTime", stoker.show(held)["message"] or ""))
    assert stoker.run("events", held).stdout.count("BeginTime") <= 1
    stoker.run("update", held, "--timeout", "30s")
    limits = ["squeue", "--noheader", "--format=%l", "--job", stoker.show(held)["scheduler_id"]]
    wait_until(lambda: stoker.lab.run("login", *limits).split() == ["1:00", "1:00"], "the lower limits")
    stoker.run("stop", held)
    assert outcome(stoker, held) == ("stopped", "user")

    unchecked = {"run": "true", "check": False}
    refused = {
        "node configuration is not available": submit(stoker, **unchecked, replicas=5, resources={"gpu": 1}),
        "time limit is 1h": submit(stoker, **unchecked, roles=UNEQUAL, cloud="far:gpu", timeout="2h"),
    }
    for words, job in refused.items():
        assert outcome(stoker, job) == ("failed", "start")
        assert words in stoker.show(job)["message"]
    assert not stoker.slurm_jobs()


def test_no_task_is_blamed_when_slurm_ends_the_gang(stoker):
    """The lab can neither preempt nor fail a node in a moment, so cancelled jobs are given other states."""
    causes = {
        "CANCELLED": ("stopped", "user"),
        "PREEMPTED": ("failed", "preempted"),
        "NODE_FAIL": ("failed", "node-lost"),
    }
    saves_slowly = "trap 'sleep $STOKER_RANK; echo saved; exit 1' TERM; echo ready; while :; do sleep 1; done"
    edits = stoker.write("edits")
    stoker.write(stoker.root / "bin/squeue", f'#!/bin/sh\n/usr/bin/squeue "$@" | sed -Ef {edits}\n', 0o755)
    stoker.env["PATH"] = f"{stoker.root}/bin:{stoker.env['PATH']}"
    for state, expected in causes.items():
        job = submit(stoker, run=saves_slowly, roles=UNEQUAL)
        wait_until(lambda job=job: stoker.logs(job).stdout.count("ready") == 3, "all tasks to be ready")
        edits.write_text(f"s/CANCELLED/{state}/\n")
        stoker.lab.run("login", "scancel", stoker.show(job)["scheduler_id"])
        assert outcome(stoker, job) == expected
        ended = stoker.show(job)
        assert (ended["first_failure"], "Slurm" in ended["message"]) == (None, True), ended
        assert stoker.logs(job).stdout.count("saved") == 3
    assert_slurm_is_clear(stoker)


def test_the_task_that_goes_over_its_own_memory_is_named(stoker):
    """Slurm would let it have what its neighbour on the node leaves unused."""
    run = """[ $STOKER_RANK = 1 ] && exec python3 -c "import time; held = b'x' * (120 << 20); time.sleep(999)"
        sleep 7777"""
    job = submit(stoker, run=run, replicas=5, resources={"memory": "100M"}, slurm={"options": ["--nodes=1"]})
    assert outcome(stoker, job) == ("failed", "out-of-memory")
    assert stoker.show(job)["first_failure"] == 1
    assert_slurm_is_clear(stoker)


@pytest.mark.parametrize("rank", [0, 1])
def test_a_killed_runner_ends_the_gang_and_the_allocation(stoker, rank):
    job = submit(stoker, run="exec sleep 777$STOKER_RANK", replicas=2, resources=APART)
    wait_until_all_run(stoker, job)
    assert len(set(tasks(stoker, job, "host"))) == 2
    (sleeper,) = wait_until(lambda: stoker.processes(f"777{rank}"))
    processes.kill(processes.parent_of(sleeper))
    assert outcome(stoker, job) == ("failed", "node-lost")
    assert stoker.show(job)["first_failure"] == rank
    assert stoker.processes("7770") + stoker.processes("7771") == []
    assert_slurm_is_clear(stoker)


@contextmanager
def port_closed(lab, port):
    rule = ["ipproto", "tcp", "dport", port, "prohibit"]
    lab.run("login", "ip", "rule", "add", *rule, user="root")
    try:
        yield
    finally:
        lab.run("login", "ip", "rule", "delete", *rule, user="root")


def test_srun_reaches_any_task_whose_port_is_closed(stoker):
    roles = {"chief": {}, "worker": {"replicas": 2, "resources": APART}}
    job = submit(stoker, run="sleep 7777", roles=roles)
    wait_until_all_run(stoker, job)
    for rank, host in enumerate(tasks(stoker, job, "host")):
        (records,) = stoker.lab.path("login", stoker.remote_root).glob(f"jobs/*/*-task-{rank}/records")
        (port,) = struct.unpack_from("<q", records.read_bytes().rpartition(struct.pack("<HI", 164, 8))[2])
        inside = "echo $STOKER_RANK $(hostname); squeue --noheader --steps --format=%j"
        with port_closed(stoker.lab, port):
            seen = stoker.run("exec", job, "--task", rank, inside).stdout
        assert seen.startswith(f"{rank} {host}\n")
        assert "stoker-runner" in seen


def test_a_gang_ends_and_is_forgotten_behind_a_cut_link_to_a_csh_login(stoker_on):
    stoker = stoker_on("slurm-login", account="labcsh", own_laptop=True)
    gate = stoker.remote_root / "gate"
    run = f"until [ -e {gate} ]; do sleep 0.1; done; [ $STOKER_RANK = 1 ] || exec sleep 7777; seq 50000; exit 3"
    job = submit(stoker, run=run, replicas=2)
    wait_until_all_run(stoker, job)
    listing = ["squeue", "--noheader", "--states=all", "--format=%i"]
    slurm_id = stoker.show(job)["scheduler_id"]
    (far_end,) = stoker.processes("serve", "--shared")
    with stoker.link_cut():
        stoker.lab.path("login", gate).touch()
        wait_until(lambda: "unreachable" in (stoker.show(job)["message"] or ""), "the link to be missed")
        wait_until(lambda: slurm_id not in stoker.lab.run("login", *listing).split(), "Slurm to forget the job")
        assert stoker.show(job)["state"] == "running"
        # The login node would take minutes to notice that nobody is there.
        processes.kill(far_end)
    assert (*outcome(stoker, job), stoker.show(job)["exit_code"]) == ("failed", "exit", 3)
    assert stoker.logs(job, "--task", 1).stdout.split() == [str(number) for number in range(1, 50001)]


@pytest.mark.extended("lab", "apptainer")
def test_roles_have_images_of_their_own_and_a_wrong_one_stops_all(stoker_on):
    stoker = stoker_on("slurm+apptainer", cloud=QUICK)
    roles = {"host": {}, "python": {"image": stoker.image("python")}, "busybox": {"image": stoker.image()}}
    run = "echo $SLURM_PROCID; for name in python3 srun; do command -v $name; done; true"
    good = submit(stoker, run=run, roles=roles)
    wrong = submit(stoker, run="echo ran", roles=roles | {"python": {"image": "/no/such.sif"}})
    stoker.succeed(good)
    assert [stoker.logs(good, "--task", rank).stdout.split() for rank in range(3)] == [
        ["0", "/usr/bin/python3", "/usr/bin/srun"],
        ["1", "/usr/bin/python3"],
        ["2"],
    ]
    assert outcome(stoker, wrong) == ("failed", "start")
    assert re.match(r"python-0 .*/no/such.sif", stoker.show(wrong)["message"], re.DOTALL)
    assert stoker.logs(wrong).stdout == ""
    assert_slurm_is_clear(stoker)
