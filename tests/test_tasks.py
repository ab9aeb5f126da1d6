"""The server's part in a job of several tasks: starting all or none, orders, lost tasks, and whom it blames."""

import json
import os
import signal
import uuid

import pytest

from harness import processes
from harness.scripts import read_pid, until_file
from harness.waiting import wait_until

pytestmark = pytest.mark.static_runner

in_lab = pytest.mark.extended("lab")

HOLD = "echo $PPID >runner-$STOKER_RANK; echo $$ >shell-$STOKER_RANK; echo ready; exec sleep 1000"


def end_of(shown):
    return shown["state"], shown["cause"]


def of_tasks(shown, key):
    return [task[key] for task in shown["tasks"]]


def outputs(stoker, job):
    return [stoker.logs(job, "--task", rank).stdout for rank in of_tasks(stoker.show(job), "rank")]


def hold_gang(stoker, size=3, **spec):
    """Returns the job, its runners and its commands' processes."""
    job = stoker.submit_spec(run=HOLD, replicas=size, **spec)
    runners, shells = (
        [read_pid(stoker.work / f"{name}-{rank}") for rank in range(size)] for name in ("runner", "shell")
    )
    stoker.wait_for_state(job, "running")
    return job, runners, shells


def submit_in_lab(stoker, **spec):
    return stoker.submit(stoker.write("job.json", json.dumps({"cloud": stoker.cloud, **spec})))


# Blame


def test_the_first_failure_is_named_with_its_last_lines(stoker):
    """Rank 0 fails too, as soon as it is told to stop."""
    script = f"""
        case $STOKER_RANK in
        0) trap 'echo lost my peer >&2; exit 9' TERM; touch ready; while sleep 0.02; do :; done; sleep 1000 ;;
        2) {until_file("ready")}; seq 100 >&2; printf '10%%\\r99%%\\r\\033[2Jloss is NaN\\n' >&2; exit 3 ;;
        *) exec sleep 1000 ;;
        esac"""
    job = stoker.submit_spec(run=script, roles={"chief": {}, "worker": {"replicas": 3}})
    ended = stoker.wait(job)
    assert (*end_of(ended), ended["exit_code"]) == ("failed", "exit", 3)
    assert ended["message"].startswith("worker-1 (rank 2) failed first: the command exited with 3; 3 other tasks")
    assert of_tasks(ended, "collateral") == [True, True, False, True]
    assert ended["last_lines"].split("\n") == [*map(str, range(92, 101)), "\\x1b[2Jloss is NaN"]
    assert "The last lines of worker-1 (rank 2):\n    92\n" in stoker.logs(job).stderr

    stoker.run("server", "restart")
    assert stoker.show(job) == ended


def test_a_failed_process_is_named_and_quoted(stoker):
    script = '[ $STOKER_PROCESS = 1 ] || exec sleep 1000; echo "only on stdout"; exit 4'
    ended = stoker.wait(stoker.submit_spec(run=script, processes=3))
    assert (ended["message"], ended["last_lines"]) == ("process 1 exited with 4", "only on stdout")


def test_a_failed_setup_lets_no_task_run(stoker):
    setup = "if [ $STOKER_RANK = 1 ]; then echo no such module; exit 5; fi"
    ended = stoker.wait(stoker.submit_spec(setup=setup, run="touch ran", replicas=3))
    assert (*end_of(ended), ended["last_lines"]) == ("failed", "setup", "no such module")
    assert of_tasks(ended, "collateral") == [True, False, True]
    assert not (stoker.work / "ran").exists()


def test_a_stopped_service_and_a_tolerated_failure_fail_nothing(stoker):
    roles = {
        "ps": {"run": "exec sleep 1000", "service": True},
        "worker": {"run": "exit $STOKER_ROLE_INDEX", "replicas": 2, "min_failed": 2},
    }
    ended = stoker.wait(stoker.submit_spec(roles=roles))
    assert (*end_of(ended), ended["exit_code"]) == ("succeeded", None, 0)
    assert of_tasks(ended, "state") == ["stopped", "succeeded", "failed"]
    assert not any(of_tasks(ended, "collateral"))
    assert "1 of its 3 tasks failed" in ended["message"]


def test_a_late_task_is_to_blame(stoker):
    setup = "if [ $STOKER_RANK = 1 ]; then sleep 1000; fi"
    ended = stoker.wait(stoker.submit_spec(setup=setup, run="true", replicas=2, start_timeout="1s"))
    assert end_of(ended) == ("failed", "start")
    assert "start_timeout" in ended["message"]


# Starting


@pytest.mark.parametrize("broken", [0, 1])
def test_a_task_that_cannot_start_stops_the_rest(stoker, broken):
    stoker.configure(local={"engine": "docker", "engine_socket": str(stoker.root / "no-engine.sock")})
    roles = {"a": {}, "b": {}, "c": {"replicas": 2}}
    roles["ab"[broken]] = {"image": "busybox"}
    ended = stoker.wait(stoker.submit_spec(run="touch ran", workdir=str(stoker.work), roles=roles))
    assert end_of(ended) == ("failed", "start")
    assert f"(rank {broken}) could not start" in ended["message"]
    assert of_tasks(ended, "collateral") == [rank != broken for rank in range(4)]
    assert not (stoker.work / "ran").exists()


def test_tasks_share_the_cores_unless_they_ask_for_some(stoker):
    job = stoker.submit("--replicas", 16, "--", "true")
    stoker.succeed(job)
    assert stoker.show(job)["roles"][0]["cpu"] == 0.25
    assert "can never start" in stoker.fail("submit", "--replicas", 16, "--cpu", 1, "--", "true")


def test_a_task_that_has_ended_gives_up_its_place(stoker):
    job = stoker.submit("--replicas", 4, f"[ $STOKER_RANK = 2 ] || {until_file('go')}")
    whole = stoker.submit("--replicas", 4, "--", "true")
    urgent = stoker.submit("--priority", 1, "--", "echo", "in the gap")
    assert stoker.succeed(urgent) == "in the gap\n"
    stoker.run("server", "restart")
    assert stoker.show(whole)["state"] == "queued"
    stoker.write("go")
    stoker.run("wait", job, whole)


# Orders


def test_a_stop_reaches_every_task(stoker):
    job, _, shells = hold_gang(stoker)
    queued = stoker.submit("--replicas", 4, "--", "true")
    for stopped in (queued, job):
        stoker.run("stop", stopped)
        ended = stoker.wait(stopped)
        assert end_of(ended) == ("stopped", "user")
        assert set(of_tasks(ended, "state")) == {"stopped"}
        assert not any(of_tasks(ended, "collateral"))
    assert not any(map(processes.is_alive, shells))


def test_a_new_timeout_reaches_every_task(stoker):
    job, _, _ = hold_gang(stoker, timeout="1h")
    stoker.run("update", job, "--timeout", "2h")
    orders = [folder / "orders" for folder in stoker.home.glob("jobs/*/attempt-1-task-*")]
    wait_until(lambda: [path.is_symlink() for path in orders] == [True] * 3, "the orders of all tasks")
    stoker.run("update", job, "--timeout", "1s")
    ended = stoker.wait(job)
    assert end_of(ended) == ("failed", "timeout")
    assert of_tasks(ended, "cause") == ["timeout"] * 3


# Losses


@pytest.mark.parametrize(("rank", "server"), [(0, "up"), (1, "up"), (0, "down"), (2, "down")])
def test_a_killed_runner_is_to_blame(stoker, rank, server):
    job, runners, shells = hold_gang(stoker)
    if server == "down":
        stoker.kill_server()
    processes.kill(runners[rank])
    processes.wait_until_gone(*runners)
    ended = stoker.wait(job)
    assert end_of(ended) == ("failed", "node-lost")
    assert ended["message"].startswith(f"rank {rank} failed first: the runner (pid {runners[rank]}) died")
    assert of_tasks(ended, "collateral") == [other != rank for other in range(3)]
    assert not any(map(processes.is_alive, shells))
    assert not list(stoker.scratch.iterdir())


@pytest.mark.extended("root")
def test_a_reboot_loses_the_whole_gang(stoker, make_host):
    job, _, _ = hold_gang(stoker)
    stoker.kill_server()
    processes.kill(*stoker.processes())
    rebooted = make_host()
    rebooted.run(
        "mount", "--bind", stoker.write("boot_id", f"{uuid.uuid4()}\n"), "/proc/sys/kernel/random/boot_id"
    )
    stoker.prefix = rebooted.prefix(stoker.work)
    ended = stoker.wait(job)
    assert of_tasks(ended, "cause") == ["node-lost"] * 3
    assert "restarted" in ended["message"]


# Containers


@in_lab
def test_each_role_has_its_own_image(stoker_on):
    stoker = stoker_on("docker")
    stoker.write("data", "shipped\n")
    roles = {
        "small": {"image": stoker.image("busybox"), "replicas": 2},
        "large": {"image": stoker.image("python")},
        "host": {},
    }
    job = submit_in_lab(stoker, run="echo ${STOKER_IMAGE:-none} $(cat data)", install=False, roles=roles)
    stoker.succeed(job)
    images = [stoker.image("busybox")] * 2 + [stoker.image("python"), "none"]
    assert outputs(stoker, job) == [f"{image} shipped\n" for image in images]
    assert stoker.containers() == []


@in_lab
def test_a_killed_container_ends_its_gang(stoker_on):
    stoker = stoker_on("docker")
    job = submit_in_lab(stoker, run="sleep 1000", image=stoker.image(), replicas=2, grace="1s")
    stoker.wait_for_state(job, "running")
    stoker.lab.engine("laptop", "docker", "kill", stoker.containers()[0])
    ended = stoker.wait(job)
    assert end_of(ended) == ("failed", "node-lost")
    assert "its container was killed" in ended["message"]
    assert sorted(of_tasks(ended, "collateral")) == [False, True]
    assert stoker.containers() == []


# Hosts that share no folder


def on_two_hosts(stoker_on, **options):
    """Each host has room for two tasks."""
    return stoker_on("ssh", cloud={"cpus": 2}, **options)


def remote_files(stoker, pattern):
    return [
        path for host in stoker.target.hosts for path in stoker.lab.path(host, stoker.remote_root).glob(pattern)
    ]


@in_lab
def test_a_gang_meets_across_hosts_and_resumes_on_them(stoker_on):
    stoker = on_two_hosts(stoker_on)
    stoker.write(
        "count", "hostname >>visits-$STOKER_RANK-$STOKER_PROCESS; cat visits-$STOKER_RANK-$STOKER_PROCESS"
    )
    job = submit_in_lab(stoker, run="sh count", replicas=4, processes=2, install=False)
    stoker.succeed(job)
    hosts = of_tasks(stoker.show(job), "host")
    assert sorted(hosts) == ["box1", "box1", "box2", "box2"]
    assert remote_files(stoker, "jobs/*/*/*stdout") == []

    resumed = int(stoker.run("resubmit", job, "--resume").stdout)
    stoker.succeed(resumed)
    assert [output.count(host) for output, host in zip(outputs(stoker, resumed), hosts, strict=True)] == [4] * 4
    stoker.run("delete", "--outputs", job, resumed)
    assert remote_files(stoker, "jobs/*") == []


@in_lab
def test_a_failure_while_the_server_is_away_is_told_afterwards(stoker_on):
    stoker = on_two_hosts(stoker_on)
    script = f"[ $STOKER_RANK = 3 ] || exec sleep 1000; {until_file('go')}; echo out of patience >&2; exit 7"
    job = submit_in_lab(stoker, run=script, replicas=4, install=False)
    stoker.wait_for_state(job, "running")
    runners = stoker.processes("run")
    assert len(runners) == 4
    stoker.kill_server()
    for folder in remote_files(stoker, "jobs/*/code"):
        (folder / "go").touch()
    processes.wait_until_gone(*runners)
    ended = stoker.wait(job)
    assert (ended["exit_code"], ended["last_lines"]) == (7, "out of patience")
    assert of_tasks(ended, "collateral") == [True, True, True, False]


@in_lab
def test_a_gang_that_needs_a_host_which_does_not_answer_is_refused(stoker_on):
    stoker = stoker_on("ssh", cloud={"cpus": 2, "hosts": ["box1", "ssh://box2:1"]})
    error = stoker.fail("submit", *stoker.flags, "-u", "none", "--replicas", 4, "--cpu", 1, "--", "true")
    assert "ssh://box2:1 is unreachable" in error
    assert stoker.jobs() == []


def link_processes(stoker, host):
    network = stoker.lab.run(host, "readlink", "/proc/self/ns/net").strip()
    return [pid for pid in stoker.processes("serve") if os.readlink(f"/proc/{pid}/ns/net") == network]


@in_lab
def test_a_server_that_returns_brings_the_gang_together(stoker_on):
    """One host hears nothing of the job until the other has opened the meeting and the server has died."""
    stoker = on_two_hosts(stoker_on)
    stoker.succeed(submit_in_lab(stoker, run="true", replicas=4, package="none"))
    wait_until(lambda: not remote_files(stoker, "jobs/*/*-gang"), "the removal of that gang's folders")
    links = {host: link_processes(stoker, host) for host in stoker.target.hosts}
    everywhere = [pid for pids in links.values() for pid in pids]
    try:
        for pid in everywhere:
            os.kill(pid, signal.SIGSTOP)
        job = submit_in_lab(stoker, run="hostname", replicas=4, package="none")
        hosts = of_tasks(stoker.show(job), "host")
        for pid in links[hosts[0]]:
            os.kill(pid, signal.SIGCONT)
        wait_until(lambda: remote_files(stoker, "jobs/*/*/meeting"), "the meeting file")
        stoker.kill_server()
    finally:
        processes.kill(*everywhere)
    stoker.succeed(job)
    assert outputs(stoker, job) == [f"{host}\n" for host in hosts]
    assert set(hosts) == set(links)


@in_lab
def test_a_host_that_is_away_holds_back_only_the_jobs_end(stoker_on):
    stoker = on_two_hosts(stoker_on)
    job = submit_in_lab(stoker, run="exec sleep 1000", replicas=4, package="none")
    hosts = of_tasks(stoker.wait_for_state(job, "running"), "host")
    cloud = stoker.config["clouds"]["far"]
    stoker.configure(clouds={"far": cloud | {"hosts": hosts[-1:]}})
    stoker.run("server", "restart")
    stoker.run("stop", job, status=None)
    wait_until(lambda: not stoker.processes("run"), "the end of all runners")
    assert f"{hosts[0]} is no longer in the configuration" in stoker.show(job)["message"]

    stoker.configure(clouds={"far": cloud})
    stoker.run("server", "restart")
    assert end_of(stoker.wait(job)) == ("stopped", "user")
