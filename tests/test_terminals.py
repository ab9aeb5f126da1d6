"""exec, shell and forward."""

import json
import os
import random
import signal
import socket
import struct
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from harness import processes
from harness.lab import targets
from harness.scripts import escapee, read_pid, until_file
from harness.terminal import Terminal, WebSocket
from harness.waiting import PATIENCE, wait_until

pytestmark = pytest.mark.static_runner

NOBODY = 65534
# Answers each connection, once its input has ended, with that input reversed.
MIRROR = """
import socketserver
class Mirror(socketserver.StreamRequestHandler):
    def handle(self):
        self.wfile.write(self.rfile.read()[::-1])
socketserver.TCPServer.request_queue_size = 128
server = socketserver.ThreadingTCPServer(("127.0.0.1", 0), Mirror)
print(server.server_address[1], "ready")
server.serve_forever()
"""


def start(stoker, *flags, script=None):
    job = stoker.submit(*flags, "--", "sh", "-c", script or until_file("finish"))
    stoker.wait_for_state(job, "running")
    return job


@pytest.fixture
def terminal(cleanups):
    return lambda *arguments, **size: cleanups.enter_context(closing(Terminal(*arguments, **size)))


def is_gone(pid):
    return not processes.arguments_of(pid)


# exec


def test_pipes_carry_every_byte_and_the_exit_code(stoker):
    job = start(stoker)
    data = random.Random(1).randbytes(3_000_000)
    words = ["sh", "-c", 'cat; printf "%s|" "$@" >&2; exit 9', "sh", "", "a b&c=%+", b"\xff\n"]
    result = stoker.run("exec", job, "--", *words, input=data, text=False, status=9)
    assert result.stdout == data
    assert result.stderr == b"|a b&c=%+|\xff\n|"
    assert stoker.run("exec", job, input="echo from a $((1 + 1))nd shell").stdout == "from a 2nd shell\n"
    assert stoker.run("exec", job, "--task", "0", "test -t 0 || echo pipes").stdout == "pipes\n"
    stoker.run("exec", job, "kill -KILL $$", status=137)
    assert "no-such-program is not on PATH" in stoker.fail("exec", job, "no-such-program", status=127)
    stoker.write("finish")
    assert stoker.succeed(job) == ""


def test_a_session_starts_as_the_command_did_after_one_setup(stoker):
    setup = "echo once >>count; export MADE='by\nsetup'; unset DROPPED; mkdir deeper; cd deeper; umask 027"
    job = start(stoker, "--setup", setup, "-e", "DROPPED=1", script="sleep 1000")
    report = 'echo "$MADE ${DROPPED-unset} $STOKER_JOB_ID ${OUTSIDE-unset}"; pwd; umask; cat ../count'
    shown = stoker.run("exec", job, report, env={"OUTSIDE": "1"}).stdout
    assert shown == f"by\nsetup unset {job} unset\n{stoker.work}/deeper\n0027\nonce\n"


@pytest.mark.parametrize("cgroups", [False, pytest.param(True, marks=pytest.mark.extended("root"))])
def test_a_session_over_the_memory_limit_dies_and_the_job_does_not(make_stoker, cgroups):
    stoker = make_stoker(cgroups=cgroups)
    job = start(stoker, "-M", "50M")
    hog = "import time; held = b'x' * 200_000_000; time.sleep(1000)"
    stoker.run("exec", job, "--", sys.executable, "-c", hog, status=137)
    stoker.write("finish")
    stoker.succeed(job)


def test_a_terminal_has_size_keys_and_an_exit_code(stoker, terminal):
    user = terminal(stoker, "exec", start(stoker), rows=31, columns=101)
    user.type("echo $TERM-$(stty size)\n")
    user.expect("vt100-31 101")
    user.type("""sh -c 'trap "stty size" WINCH; echo wait""ing; while :; do sleep 0.02; done'\n""")
    user.expect("waiting")
    user.resize(40, 120)
    user.expect("40 120")
    user.type("\x03")
    user.expect("^C")
    user.type("exit 5\n")
    assert user.wait() == 5


def test_a_signal_overtakes_input_that_nobody_reads(stoker):
    job = start(stoker)
    with open("/dev/zero") as endless:
        client = stoker.spawn("exec", job, "trap 'exit 3' INT; echo on; " + until_file("never"), stdin=endless)
    assert client.stdout.readline() == "on\n"
    client.send_signal(signal.SIGINT)
    assert client.wait(PATIENCE) == 3


def test_a_killed_client_hangs_up_its_command(stoker):
    job = start(stoker)
    client = stoker.spawn("exec", job, "echo $$ >pid; exec yes")
    pid = read_pid(stoker.work / "pid")
    client.kill()
    wait_until(lambda: is_gone(pid), "the command to end")
    assert stoker.show(job)["state"] == "running"


def test_sessions_end_with_the_job_and_do_not_hold_it_open(stoker, terminal):
    job = start(stoker, "--grace", "1h")
    stoker.run("exec", job, escapee("daemon"))
    daemon = read_pid(stoker.work / "daemon")
    user = terminal(stoker, "exec", job, "trap '' TERM HUP; echo inside; sleep 1000")
    user.expect("inside")
    assert not is_gone(daemon)
    stoker.write("finish")
    stoker.succeed(job)
    user.expect(f"job {job}: it is ending")
    assert user.wait() == 1
    assert is_gone(daemon)


def test_only_a_running_job_can_be_entered(stoker):
    running = start(stoker, "-c", "4")
    queued = stoker.submit("true")
    assert f"job {queued} is queued" in stoker.fail("exec", queued)
    assert f"job {queued} is queued" in stoker.fail("forward", queued, "0:80")
    assert "has no task '3'" in stoker.fail("exec", running, "--task", "3")
    assert "from 1 to 65535" in stoker.fail("forward", running, "70000", status=2)
    stoker.write("finish")
    stoker.wait(running)
    assert f"job {running} has succeeded" in stoker.fail("exec", running, "true")


def test_the_runner_wants_its_secret_and_outlasts_a_crowd(make_stoker, cleanups):
    stoker = make_stoker(home_name="long" * 40)
    job = start(stoker)
    token = stoker.run("exec", job, "printenv", "STOKER_TASK_TOKEN").stdout.strip()
    (path,) = stoker.home.rglob(".socket")
    assert path.stat().st_mode & 0o077 == path.with_name("records").stat().st_mode & 0o077 == 0
    handle = os.open(path, os.O_PATH)
    cleanups.callback(os.close, handle)

    def call():
        caller = cleanups.enter_context(socket.socket(socket.AF_UNIX))
        caller.connect(f"/proc/self/fd/{handle}")
        caller.settimeout(PATIENCE)
        return caller

    for guess in (b"", token.encode()):
        caller = call()
        caller.sendall(guess[:32].ljust(33, b"\0"))
        assert caller.recv(1) == b""
    crowd = [call() for _ in range(100)]
    assert stoker.run("exec", job, "echo", "in").stdout == "in\n"
    assert crowd[0].recv(1) == b""


def test_any_websocket_client_can_use_a_terminal(stoker):
    job = start(stoker)
    with closing(WebSocket(stoker.server()["socket"], f"/jobs/{job}/terminal?arg=cat")) as client:
        assert client.receive() == (2, b"\x05")
        client.send(b"hello?", first_byte=0x89)
        assert client.receive() == (10, b"hello?")
        client.send(b"\0in two ", first_byte=0x02)
        client.send(b"frames", first_byte=0x80)
        client.send(b"\0")
        assert list(iter(client.receive, (8, b"\x03\xe8"))) == [
            (2, b"\x06\x0d\0\0\0"),
            (2, b"\x01in two frames"),
            (2, b"\x08\0"),
        ]


# shell


def test_a_shell_says_why_it_waits_and_its_job_ends_with_it(stoker, terminal):
    start(stoker, "-c", "4")
    stoker.write("job.yaml", "module: never.run\nargs: [x]\nsetup: export MADE=by-setup\n")
    user = terminal(stoker, "shell", "job.yaml", "-c", "2", "--grace", "1h")
    user.expect("job 2 is queued: ")
    stoker.write("finish")
    user.type("echo $MADE-$STOKER_JOB_NAME; nohup sleep 1000 & exit 4\n")
    user.expect("by-setup-shell")
    assert user.wait() == 4
    assert stoker.show(2)["state"] == "succeeded"


def test_a_killed_shell_ends_its_job_whether_that_runs_or_waits(stoker):
    running = stoker.spawn("shell", "-c", "4", "echo in; sleep 1000")
    assert running.stdout.readline() == "in\n"
    waiting = stoker.spawn("shell")
    assert "is queued" in waiting.stderr.readline()
    waiting.kill()
    assert stoker.wait(2)["state"] == "stopped"
    running.kill()
    assert stoker.wait(1)["state"] == "succeeded"


def test_a_shell_whose_setup_fails_says_so(stoker):
    assert "job 1 has failed" in stoker.fail("shell", "--setup", "false")


# forward


def forward(stoker, job, port):
    client = stoker.spawn("forward", job, f"0:{port}", "--json")
    return client, json.loads(client.stdout.readline())["local_port"]


def start_mirror(stoker):
    job = stoker.submit("--", sys.executable, "-c", MIRROR)
    port = int(stoker.wait_for_output(job, "ready").split()[0])
    stoker.wait_for_state(job, "running")
    return job, port


def ask(port, question):
    with socket.create_connection(("127.0.0.1", port), PATIENCE) as connection:
        connection.sendall(question)
        connection.shutdown(socket.SHUT_WR)
        with connection.makefile("rb") as answer:
            return answer.read()


def test_a_tunnel_carries_many_half_closed_connections_and_ends_with_the_job(stoker):
    job, port = start_mirror(stoker)
    client, local = forward(stoker, job, port)
    questions = [random.Random(size).randbytes(size) for size in (0, 5_000_000, *range(1, 40_000, 1000))]
    with ThreadPoolExecutor(len(questions)) as pool:
        answers = list(pool.map(lambda question: ask(local, question), questions))
    assert answers == [question[::-1] for question in questions]
    assert "choose another, or 0 for any" in stoker.fail("forward", job, f"{local}:{port}")
    stoker.run("stop", job)
    assert client.wait(PATIENCE) == 0
    assert client.stderr.read().endswith("stopped\n")


def test_a_tunnel_to_a_closed_port_says_so(stoker):
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        port = reserved.getsockname()[1]
        client, local = forward(stoker, start(stoker), port)
        with pytest.raises(OSError, match=r"reset|not connected"):
            ask(local, b"")
        assert f"nothing listens on its port {port}" in client.stderr.readline()


@pytest.mark.extended("root")
def test_a_tunnel_turns_away_other_users(stoker):
    client, local = forward(stoker, *start_mirror(stoker))
    visit = ["bash", "-c", f"exec 3<>/dev/tcp/127.0.0.1/{local}; cat <&3"]
    other = subprocess.run(visit, user=NOBODY, cwd="/", capture_output=True, timeout=PATIENCE, check=False)
    assert b"reset" in other.stderr
    assert "turned away" in client.stderr.readline()
    assert ask(local, b"mine") == b"enim"


# Other clouds


@pytest.mark.parametrize("target", targets("ssh", "slurm", "docker", "podman", "slurm+apptainer"))
def test_a_shell_is_the_same_everywhere(stoker_on, terminal, target):
    stoker = stoker_on(target)
    user = terminal(stoker, "shell", *stoker.flags, "--setup", "export MADE=by-setup", rows=31, columns=101)
    user.type("echo $MADE-$(stty size); touch $STOKER_OUTPUT/made; exit 4\n")
    user.expect("by-setup-31 101")
    assert user.wait() == 4
    assert stoker.show(1)["state"] == "succeeded"


@pytest.mark.extended("lab")
def test_on_slurm_the_port_wants_the_secret_and_srun_gets_around_a_firewall(stoker_on, cleanups):
    stoker = stoker_on("slurm")
    job = start(stoker, *stoker.flags, script="sleep 1000")
    node = stoker.show(job)["host"]
    (records,) = stoker.lab.path("login", stoker.remote_root).rglob("records")
    port_field = struct.pack("<HI", 164, 8)
    (port,) = struct.unpack_from("<q", records.read_bytes().partition(port_field)[2])
    guess = f"exec 3<>/dev/tcp/{node}/{port}; printf %033d 0 >&3; cat <&3"
    assert stoker.lab.run("login", "bash", "-c", guess) == ""

    steps = "squeue --noheader --steps --format=%j"
    assert "stoker-runner" not in stoker.run("exec", job, steps).stdout
    rule = ["ipproto", "tcp", "dport", port, "prohibit"]
    stoker.lab.run("login", "ip", "rule", "add", *rule, user="root")
    cleanups.callback(stoker.lab.run, "login", "ip", "rule", "delete", *rule, user="root")
    assert "stoker-runner" in stoker.run("exec", job, steps).stdout
    data = random.Random(1).randbytes(1_000_000)
    assert stoker.run("exec", job, "cat; exit 6", input=data, text=False, status=6).stdout == data
    wait_until(lambda: "stoker-runner" not in stoker.lab.run("login", *steps.split()), "srun to end")
