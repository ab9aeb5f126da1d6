"""What a job does is the same on every cloud and engine.

Each test runs on all targets of the lab, and so makes several checks of each job. Jobs use only what BusyBox has.
"""

import json
import os
import random
import re
import signal

import pytest

from harness import PATIENCE, processes, wait_until
from harness.lab import TARGETS, UID, targets
from harness.wheels import build_wheel

SANITIZED = ("ssh", "slurm-login", "docker", "kubernetes-storageless")
on_every_target = pytest.mark.parametrize("target", targets(sanitized=SANITIZED))
WITH_ENGINE = [name for name, target in TARGETS.items() if target.engine]

AWKWARD = ["", " two  words ", 'it\'s "so"', "$HOME `id` $(id) !! %j \\", "a\nb\r\n", "*", "--", "训练", "a,b=c"]
# A job waits here until the test calls release().
HOLD = "{ sleep 7777; } 2>/dev/null"
ESCAPEE = """(setsid sh -c "trap '' TERM HUP; exec sleep 8888" &)"""


def submit(stoker, *arguments, image="busybox", **options):
    """The variable lets the harness recognise the job's processes, whatever paths they see."""
    mark = f"LAB_HOME={stoker.root.name}"
    return stoker.submit(*stoker.flags_for(image), "-e", mark, *arguments, **options)


def submit_spec(stoker, image="busybox", **spec):
    return submit(stoker, stoker.write(".job.json", json.dumps(spec, ensure_ascii=False)), image=image)


def outcome(stoker, job):
    ended = stoker.wait(job)
    return ended["state"], ended["cause"], ended["exit_code"], ended["signal"]


def holder(stoker):
    """Waits for a job to reach HOLD, and returns that process."""
    (pid,) = wait_until(lambda: stoker.processes("7777"), "the job to reach its hold")
    return pid


def release(stoker):
    processes.kill(holder(stoker))


def runner_above(pid):
    while "runner" not in os.path.basename(processes.arguments_of(pid)[0]):
        pid = processes.parent_of(pid)
    return pid


def assert_nothing_is_left(stoker):
    """The job's processes are gone by the time it has ended; the engine and Slurm may take a moment longer."""
    assert stoker.processes("7777") + stoker.processes("8888") == []
    wait_until(lambda: not stoker.containers(), "the containers to be removed")
    wait_until(lambda: not stoker.slurm_jobs(), "Slurm's jobs to end")


@on_every_target
def test_text_arrives_as_it_is_and_outcomes_are_exact(stoker_on, target):
    stoker = stoker_on(target, cloud={"env": {"FROM_CLOUD": "cloud"}, "setup": "export FROM_SETUP=setup"})
    arguments = [*map(str.encode, AWKWARD), b"\xff\xe9"]
    value, name = "".join(AWKWARD), "训练 %j 'a'/$b"
    script = """printf '%s\\0' "$@" "$VALUE" "$FROM_CLOUD" "$FROM_SETUP" "$STOKER_JOB_NAME" "$STOKER_JOB_ID"
                touch "$STOKER_SCRATCH/file" && echo complaint >&2; exit 137"""
    exits = submit(stoker, "-n", name, "-e", f"VALUE={value}", "--", "sh", "-c", script, "sh", *arguments)
    killed = submit(stoker, "--", "sh", "-c", "kill -KILL $$")
    unprepared = submit_spec(stoker, setup="echo preparing; false", run="echo ran")
    late = submit_spec(stoker, run="trap 'exit 0' TERM; sleep 7777 & wait", timeout="2s")

    assert outcome(stoker, exits) == ("failed", "exit", 137, None)
    log = stoker.logs(exits, text=False)
    variables = [value, "cloud", "setup", name, str(exits)]
    assert log.stdout.split(b"\0") == [*arguments, *map(str.encode, variables), b""]
    assert b"complaint\n" in log.stderr
    assert stoker.show(exits)["cloud"] == stoker.cloud

    assert outcome(stoker, killed) == ("failed", "signal", 137, signal.SIGKILL)
    assert outcome(stoker, unprepared)[:2] == ("failed", "setup")
    log = stoker.logs(unprepared)
    assert (log.stdout, "preparing\n" in log.stderr) == ("", True)
    assert outcome(stoker, late)[:2] == ("failed", "timeout")
    assert_nothing_is_left(stoker)


@on_every_target
def test_a_packaged_job_from_submit_to_delete(stoker_on, target):
    stoker = stoker_on(target)
    script = f"""#!/bin/sh
        cat "data/训练 set"; {ESCAPEE}; {HOLD}
        mkdir saved; echo 1 >saved/checkpoint; seq 100000 >"$STOKER_OUTPUT/model"; echo done"""
    stoker.write("project/train", script, mode=0o755)
    stoker.write("project/data/训练 set", "as submitted\n")
    job = submit(stoker, "-u", "project", "--grace", "0.2s", "--", "./train")
    stoker.write("project/data/训练 set", "edited\n")

    follower = stoker.spawn("logs", "-f", job)
    assert stoker.wait_for_output(job, "\n") == follower.stdout.readline() == "as submitted\n"
    assert stoker.show(job)["state"] == "running"
    release(stoker)
    assert follower.communicate(timeout=PATIENCE)[0] == "done\n"
    assert outcome(stoker, job) == ("succeeded", None, 0, None)
    assert_nothing_is_left(stoker)
    states = list(dict.fromkeys(event["state"] for event in stoker.json("events", job)))
    assert states == ["queued", "pending", "preparing", "running", "stopping", "succeeded"]

    stoker.run("get", job, "-o", "got")
    got = stoker.work / "got"
    assert {str(path.relative_to(got)): path.read_text() for path in got.rglob("*") if path.is_file()} == {
        "model": "".join(f"{number}\n" for number in range(1, 100001)),
        "saved/checkpoint": "1\n",
    }
    assert not (stoker.work / "project/saved").exists()

    def made():
        folders = [stoker.lab.path(host, stoker.remote_root or stoker.home) for host in stoker.target.hosts]
        return [path for folder in folders for name in ("model", "checkpoint") for path in folder.rglob(name)]

    assert [path.stat().st_uid for path in made()] == [UID, UID]
    stoker.run("delete", "--outputs", job)
    assert stoker.jobs() == []
    wait_until(lambda: not made(), "the job's files to be deleted")


@pytest.mark.parametrize("target", targets(sanitized=("ssh", "kubernetes-storageless")))
def test_a_python_environment_is_built_once(stoker_on, target):
    stoker = stoker_on(target, cloud={"hosts": ["box1"]} if target == "ssh" else None)
    wheel = build_wheel(stoker.work, "needed", "4.2")
    stoker.write(f"project/{wheel.name}", wheel.read_bytes())
    stoker.write("project/requirements.txt", f"./{wheel.name}\n")
    has_cache = target != "kubernetes-storageless"
    for edit, step in (("first", "built"), ("second", "cached" if has_cache else "built")):
        stoker.write("project/task.py", f"import needed; print({edit!r}, needed.VALUE)")
        job = submit_spec(stoker, image="python", package="project", module="task", env={"PIP_NO_INDEX": "1"})
        assert stoker.succeed(job) == f"{edit} 4.2\n"
        assert re.search(rf"requirements.txt \(pip\): {step} in", stoker.logs(job).stderr)


@on_every_target
def test_exec_forward_and_stop(stoker_on, target):
    stoker = stoker_on(target)
    port = random.randrange(20000, 30000)
    script = f"""trap 'sleep 1; echo saved' TERM
        echo served >"$STOKER_SCRATCH/page"; busybox httpd -p 127.0.0.1:{port} -h "$STOKER_SCRATCH" || exit
        {ESCAPEE}; echo ready; while :; do {HOLD}; done"""
    job = submit_spec(stoker, run=["sh", "-c", script], grace="3s", env={"GREETING": "hello"})
    stoker.wait_for_output(job, "ready")

    inside = 'read -r line; echo "$GREETING $line $1"; cat "$STOKER_SCRATCH/page"; exit 7'
    result = stoker.run("exec", job, "--", "sh", "-c", inside, "sh", "$a 'b'", input="typed\n", status=7)
    assert result.stdout == "hello typed $a 'b'\nserved\n"

    tunnel = stoker.spawn("forward", job, f"{port - 10000}:{port}")
    fetch = ["curl", "--silent", f"http://127.0.0.1:{port - 10000}/page"]
    assert wait_until(lambda: stoker.lab.run(stoker.host, *fetch, status=None), "the tunnel") == "served\n"
    tunnel.terminate()

    stoker.run("stop", job)
    assert outcome(stoker, job) == ("stopped", "user", 137, signal.SIGKILL)
    assert stoker.logs(job).stdout == "ready\nsaved\n"
    assert_nothing_is_left(stoker)


@on_every_target
def test_a_job_outlives_the_server_but_not_its_runner(stoker_on, target):
    stoker = stoker_on(target)
    job = submit(stoker, "--", "sh", "-c", f"echo started; {HOLD}; seq 200000; exit 3")
    shell = processes.parent_of(holder(stoker))
    runner = runner_above(shell)
    stoker.kill_server()
    release(stoker)
    # With nowhere to leave the log, a runner waits for the server.
    processes.wait_until_gone(shell if target == "kubernetes-storageless" else runner)
    assert outcome(stoker, job) == ("failed", "exit", 3, None)
    assert stoker.logs(job).stdout.split() == ["started", *map(str, range(1, 200001))]
    assert_nothing_is_left(stoker)

    job = submit(stoker, "--", "sh", "-c", f"echo started; {HOLD}")
    stoker.wait_for_output(job, "started")
    processes.kill(runner_above(holder(stoker)))
    assert outcome(stoker, job)[:2] == ("failed", "node-lost")
    assert stoker.logs(job).stdout == "started\n"
    assert_nothing_is_left(stoker)


def gang_home(stoker_on, target):
    """Three tasks of one core fit, and on SSH hosts they need both."""
    return stoker_on(
        target,
        cloud=None if "slurm" in target or "kubernetes" in target else {"cpus": 2 if target == "ssh" else 3},
    )


@on_every_target
def test_workers_reach_their_service_which_then_is_stopped(stoker_on, target):
    stoker = gang_home(stoker_on, target)
    find_server = r"""server=$(echo "$TF_CONFIG" | sed 's/.*"ps": *\["\([^"]*\).*/\1/')"""
    serve = f'{find_server}; echo "from $STOKER_ROLE" >page; {ESCAPEE}; exec busybox httpd -f -p "$server"'
    fetch = f"""{find_server}; until page=$(busybox wget -qO- "http://$server/page"); do sleep 0.1; done
        echo "$STOKER_RANK of $STOKER_SIZE $page"; [ "$STOKER_ROLE_INDEX" = 0 ] || {HOLD} || true"""
    roles = {
        "ps": {"run": serve, "service": True, "resources": {"memory": "200M"}},
        "worker": {"run": fetch, "replicas": 2},
    }
    job = submit_spec(stoker, launcher="tensorflow", roles=roles, resources={"cpu": 1}, grace="0.2s")
    holder(stoker)
    states = ["running", "succeeded", "running"]
    wait_until(lambda: [task["state"] for task in stoker.show(job)["tasks"]] == states, "one worker to end")
    for task, rank in (("ps-0", 0), ("worker-1", 2)):
        assert stoker.run("exec", job, "--task", task, "--", "sh", "-c", "echo $STOKER_RANK").stdout == f"{rank}\n"
    release(stoker)
    assert outcome(stoker, job) == ("succeeded", None, 0, None)
    assert [stoker.logs(job, "--task", rank).stdout for rank in (1, 2)] == ["1 of 3 from ps\n", "2 of 3 from ps\n"]
    assert_nothing_is_left(stoker)


@on_every_target
def test_a_failed_rank_stops_its_gang_without_the_server_and_is_named(stoker_on, target):
    stoker = gang_home(stoker_on, target)
    script = f"""if [ "$STOKER_RANK" = 1 ]; then {HOLD}; echo "it broke" >&2; exit 7; fi
        trap 'echo saved; exit 1' TERM; sleep 8888 & wait"""
    job = submit_spec(stoker, run=script, replicas=3, resources={"cpu": 1})
    holder(stoker)
    others = wait_until(lambda: len(found := stoker.processes("8888")) == 2 and found, "the other ranks")
    stoker.kill_server()
    release(stoker)
    processes.wait_until_gone(*others)

    assert outcome(stoker, job) == ("failed", "exit", 7, None)
    ended = stoker.show(job)
    assert (ended["first_failure"], ended["last_lines"]) == (1, "it broke")
    assert [task["collateral"] for task in ended["tasks"]] == [True, False, True]
    assert stoker.logs(job, "--task", 2).stdout == "saved\n"
    assert_nothing_is_left(stoker)


@pytest.mark.parametrize("target", targets(*WITH_ENGINE, sanitized=SANITIZED))
def test_an_image_needs_no_shell_and_no_libc(stoker_on, target):
    stoker = stoker_on(target)
    assert stoker.succeed(submit(stoker, "--", "/echo", "a  b", image="bare")) == "a  b\n"
