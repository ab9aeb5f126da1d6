"""What the runners of a gang do among themselves. test_tasks.py has the server's part."""

import os
import socket
import sys
from contextlib import suppress
from pathlib import Path

import pytest

from harness import processes
from harness.scripts import read_pid, until_file
from harness.waiting import wait_until
from harness.wheels import build_wheel

pytestmark = pytest.mark.static_runner

PYTHON = [sys.executable, "-S"]

# Every process connects to the culprit, which crashes. It exits only when the others have, of their resets.
RESET = """
import os, select, socket, struct, sys
me = os.environ[sys.argv[1]]
if me == "2":
    with socket.create_server(("127.0.0.1", 0)) as listener:
        with open("port.new", "w") as file:
            file.write(str(listener.getsockname()[1]))
        os.rename("port.new", "port")
        peers = [listener.accept()[0] for _ in range(3)]
    exits = [os.pidfd_open(int(peer.recv(16))) for peer in peers]
    print("loss is NaN", file=sys.stderr)
    for peer in peers:
        peer.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
        peer.close()
    select.select(exits, [], [])
    os._exit(3)
while not os.path.exists("port"):
    select.select([], [], [], 0.01)
peer = socket.create_connection(("127.0.0.1", int(open("port").read())))
peer.sendall(str(os.getpid()).encode())
try:
    peer.recv(1)
except OSError as error:
    print(error, file=sys.stderr)
    os._exit(1)
"""


def submit(stoker, **spec):
    return stoker.submit_spec(**{"resources": {"cpu": 0}} | spec)


def of_tasks(shown, key):
    return [task[key] for task in shown["tasks"]]


def wait_for_files(stoker, pattern, count):
    wait_until(lambda: len(list(stoker.work.glob(pattern))) == count, f"{count} files {pattern}")


def by_rank(*scripts):
    return "case $STOKER_RANK in " + "".join(f"{rank}) {code} ;; " for rank, code in enumerate(scripts)) + "esac"


# Starting


def test_nothing_runs_until_every_setup_has_ended(stoker):
    setup = f"touch began-$STOKER_RANK; [ $STOKER_RANK != 1 ] || {{ {until_file('go')}; }}; touch set-$STOKER_RANK"
    job = submit(stoker, replicas=3, setup=setup, run="ls set-* | wc -l >saw-$STOKER_RANK")
    wait_for_files(stoker, "set-*", 2)
    assert stoker.show(job)["state"] == "preparing"
    stoker.write("go")
    stoker.succeed(job)
    assert [path.read_text() for path in stoker.work.glob("saw-*")] == ["3\n"] * 3


def test_processes_start_from_what_the_setup_left(stoker):
    setup = "mkdir inner; cd inner; umask 027; export MASTER_PORT=7 ADDED=yes"
    run = 'echo "$RANK $MASTER_PORT $ADDED $(umask) ${PWD##*/}"'
    job = submit(stoker, launcher="torch", processes=2, setup=setup, run=run)
    lines = sorted(line.split()[-5:] for line in stoker.succeed(job).splitlines())
    assert lines == [[rank, "7", "yes", "0027", "inner"] for rank in "01"]


def test_a_shared_copy_is_unpacked_and_installed_once(stoker):
    wheel = build_wheel(stoker.work / "project/wheels", "alpha")
    stoker.write("project/requirements.txt", f"--no-index\n./wheels/{wheel.name}\n")
    job = submit(stoker, package="project", replicas=4, run="python -c 'import alpha; print(alpha.VALUE)'")
    assert [line.split()[-1] for line in stoker.succeed(job).splitlines()] == ["1.0"] * 4
    told = stoker.run("events", job).stdout
    assert (told.count("unpacking the package"), told.count("installing Python packages")) == (1, 1)


def test_a_role_without_steps_waits_for_one_that_has_some(stoker):
    stoker.write("project/data", "here\n")
    roles = {"plain": {}, "prepared": {"setup": "touch prepared"}}
    job = submit(stoker, package="project", roles=roles, run="test -e prepared && cat data")
    assert stoker.succeed(job).count("here\n") == 2


def test_a_large_gang_meets_under_a_low_limit_on_descriptors(stoker):
    stoker.prefix = ["prlimit", "--nofile=40:4096"]
    job = submit(stoker, replicas=48, run="ulimit -n")
    assert [line.split()[-1] for line in stoker.succeed(job).splitlines()] == ["40"] * 48


# Ports


def test_twenty_gangs_meet_on_ports_of_their_own(stoker, cleanups):
    """All know their ports before any binds one, as when a framework takes long to load."""
    with suppress(OSError):
        cleanups.enter_context(socket.create_server(("127.0.0.1", 29500)))
    os.mkfifo(stoker.work / "never")
    run = "me=$STOKER_JOB_ID-$RANK; echo $MASTER_ADDR $MASTER_PORT >$me; mv $me at-$me; exec cat never"
    jobs = [submit(stoker, launcher="torch", replicas=2, run=run) for _ in range(20)]
    wait_for_files(stoker, "at-*", 40)

    first, last = map(int, Path("/proc/sys/net/ipv4/ip_local_port_range").read_text().split())
    ports = set()
    for job in jobs:
        (endpoint,) = {(stoker.work / f"at-{job}-{rank}").read_text() for rank in (0, 1)}
        address, port = endpoint.split()
        assert address == "127.0.0.1"
        assert not first <= int(port) <= last or first <= 20000
        with socket.socket() as listener:
            listener.bind((address, int(port)))
        with socket.socket(socket.AF_UNIX) as name, pytest.raises(OSError, match="in use"):
            name.bind(f"\0stoker-port-{port}")
        ports.add(int(port))
    assert len(ports - {29500}) == 20


def test_a_port_is_held_until_the_process_starts(stoker):
    setup = f"echo $MASTER_PORT >port; {until_file('go')}"
    bind = "import os, socket; socket.socket().bind(('127.0.0.1', int(os.environ['MASTER_PORT'])))"
    job = submit(stoker, launcher="torch", setup=setup, run=[*PYTHON, "-c", bind])
    port = read_pid(stoker.work / "port")
    with pytest.raises(OSError, match="in use"):
        socket.create_server(("127.0.0.1", port))
    stoker.write("go")
    stoker.succeed(job)


# Ending


def test_the_others_are_stopped_when_one_fails(stoker):
    blocked = "touch ready-$STOKER_RANK; exec sleep 1000"
    crash = f"{'; '.join(until_file(f'ready-{rank}') for rank in (0, 1, 3))}; echo loss is NaN >&2; exit 1"
    ended = stoker.wait(submit(stoker, replicas=4, run=by_rank(blocked, blocked, crash, blocked)))
    assert (ended["state"], ended["exit_code"], ended["last_lines"]) == ("failed", 1, "loss is NaN")
    assert ended["message"].startswith("rank 2 failed first")
    assert of_tasks(ended, "collateral") == [True, True, False, True]


def test_peers_that_die_of_a_reset_are_collateral_though_they_exit_first(stoker):
    ended = stoker.wait(submit(stoker, replicas=4, run=[*PYTHON, "-c", RESET, "STOKER_RANK"]))
    assert (ended["exit_code"], ended["last_lines"]) == (3, "loss is NaN")
    assert ended["message"].startswith("rank 2 failed first")
    assert of_tasks(ended, "collateral") == [True, True, False, True]


def test_the_same_holds_for_the_processes_of_one_task(stoker):
    ended = stoker.wait(submit(stoker, processes=4, run=[*PYTHON, "-c", RESET, "STOKER_PROCESS"]))
    assert ended["exit_code"] == 3
    assert "process 2" in ended["message"]


def test_a_reset_that_nothing_explains_is_the_failure(stoker):
    run = by_rank("exec sleep 1000", "echo 'download: Connection reset by peer' >&2; exit 4")
    ended = stoker.wait(submit(stoker, replicas=2, run=run))
    assert (ended["exit_code"], of_tasks(ended, "collateral")) == (4, [True, False])


@pytest.mark.parametrize("order", [("ps", "worker"), ("worker", "ps")], ids=["hub serves", "hub leaves first"])
def test_a_service_is_stopped_only_when_every_worker_has_ended(stoker, order):
    save = f"{until_file('go')}; kill -0 $(cat server) && echo saved >model"
    roles = {
        "ps": {"service": True, "run": "echo $$ >server; exec sleep 1000"},
        "worker": {"replicas": 2, "run": f"if [ $STOKER_ROLE_INDEX = 0 ]; then echo $$ >first; else {save}; fi"},
    }
    job = submit(stoker, roles={name: roles[name] for name in order})
    server = read_pid(stoker.work / "server")
    processes.wait_until_gone(read_pid(stoker.work / "first"))
    stoker.wait_for_state(job, "running")
    stoker.write("go")
    stoker.succeed(job)
    assert (stoker.work / "model").read_text() == "saved\n"
    assert not processes.is_alive(server)
    assert "left running" not in stoker.logs(job).stderr


@pytest.mark.parametrize(
    ("rule", "scripts", "state"),
    [
        ({"min_succeeded": 2}, ["true", "sleep 1000", "true"], "succeeded"),
        ({"min_failed": 2}, ["exit 1", "true", "true"], "succeeded"),
        ({"min_failed": 2}, ["sleep 1000", "exit 1", "exit 1"], "failed"),
        ({"min_failed": "none"}, ["exit 1", "exit 1", "exit 1"], "failed"),
        ({"min_failed": 3, "min_succeeded": 2}, ["true", "exit 1", "exit 1"], "failed"),
    ],
)
def test_a_role_has_its_ending_rule(stoker, rule, scripts, state):
    job = submit(stoker, roles={"worker": {"replicas": 3, "run": by_rank(*scripts), **rule}})
    assert stoker.wait(job)["state"] == state


def test_a_stop_reaches_a_hub_whose_own_task_has_ended(stoker):
    job = submit(stoker, replicas=2, run=by_rank("echo $$ >first", "exec sleep 1000"))
    processes.wait_until_gone(read_pid(stoker.work / "first"))
    stoker.wait_for_state(job, "running")
    stoker.run("stop", job)
    assert stoker.wait(job)["state"] == "stopped"


def test_a_gang_that_fails_while_the_server_is_away_stops_itself(stoker):
    graceful = "trap 'touch saved-$STOKER_RANK; exit' TERM; touch ready-$STOKER_RANK; sleep 1000 & wait"
    crash = f"{until_file('go')}; echo bad batch >&2; exit 5"
    job = submit(stoker, replicas=3, run=by_rank(graceful, crash, graceful))
    wait_for_files(stoker, "ready-*", 2)
    stoker.wait_for_state(job, "running")
    stoker.kill_server()
    stoker.write("go")
    wait_until(lambda: not stoker.processes("run"), "the runners to end")
    assert sorted(path.name for path in stoker.work.glob("saved-*")) == ["saved-0", "saved-2"]

    ended = stoker.wait(job)
    assert (ended["state"], ended["exit_code"], ended["last_lines"]) == ("failed", 5, "bad batch")
    assert of_tasks(ended, "collateral") == [True, False, True]
