"""The link over real ssh: installing the runner, failures, signing in, and a server on another machine."""

import fcntl
import json
import os
import platform
import secrets
import shutil
from contextlib import closing, suppress

import pytest

from harness import RUNNER, processes
from harness.lab import PASSWORD
from harness.terminal import Terminal
from harness.waiting import wait_until

pytestmark = pytest.mark.extended("lab")

ONE_HOST = {"hosts": ["box1"]}
OTHER_PROCESSOR = "aarch64" if platform.machine() == "x86_64" else "x86_64"


def run_there(stoker, *command):
    return stoker.run("run", *stoker.flags, "-u", "none", "--", *command).stdout


def refusal(stoker):
    error = stoker.fail("submit", *stoker.flags, "-u", "none", "--", "true")
    assert stoker.jobs() == []
    return error


def installed(stoker):
    return list(stoker.lab.path("box1", stoker.remote_root / "bin").iterdir())


def ssh_children(stoker):
    children = processes.children_of(stoker.server()["pid"])
    return [pid for pid in children if processes.arguments_of(pid)[:1] == ["ssh"]]


def shared_connections(stoker):
    """The ssh processes that hold one, on a laptop that is the test's own."""
    network = stoker.lab.run(stoker.host, "readlink", "/proc/self/ns/net").strip()
    found = []
    for pid in processes.mentioning("[mux]"):
        with suppress(OSError):
            found += [pid] if os.readlink(f"/proc/{pid}/ns/net") == network else []
    return found


def answering(stoker, answer):
    """The variables with which ssh gets its answers from a program, in place of a person at a terminal."""
    program = stoker.write("answer", f'#!/bin/sh\necho "$1" >>{stoker.root}/asked\necho {answer}\n', 0o755)
    return {"SSH_ASKPASS": str(program), "SSH_ASKPASS_REQUIRE": "force"}


# The runner


@pytest.mark.unsanitized
@pytest.mark.parametrize("account", ["lab", "labcsh"])
def test_the_runner_is_installed_once_and_mended_under_any_shell(stoker_on, account):
    stoker = stoker_on("ssh", cloud=ONE_HOST, account=account)
    odd = stoker.remote_root / 'it\'s $HOME; `a` "b" !c 文'
    stoker.configure(clouds={"far": stoker.config["clouds"]["far"] | {"root": str(odd)}})
    assert run_there(stoker, "hostname") == "box1\n"
    folder = stoker.lab.path("box1", odd / "bin")
    (runner,) = folder.iterdir()
    assert runner.read_bytes() == RUNNER.read_bytes()
    first = runner.stat()

    stoker.run("server", "restart")
    run_there(stoker, "true")
    assert (runner.stat().st_ino, runner.stat().st_ctime_ns) == (first.st_ino, first.st_ctime_ns)

    runner.unlink()
    runner.write_bytes(RUNNER.read_bytes()[:1000])
    stoker.run("server", "restart")
    run_there(stoker, "true")
    assert [path.read_bytes() == RUNNER.read_bytes() for path in folder.iterdir()] == [True]


def test_links_that_install_at_the_same_time_leave_one_runner(stoker_on):
    stoker = stoker_on("ssh", cloud={"hosts": ["box1", "lab@box1", "ssh://box1:22", "ssh://lab@box1"]})
    sites = stoker.json("cloud", "connect", "far")["sites"]
    assert [site["connected"] for site in sites] == [True] * 4
    assert len(installed(stoker)) == 1


def test_an_upload_that_is_cut_short_installs_nothing(stoker_on, own_lab):
    """The host's `head` is a stand-in for a connection that ends early."""
    stoker = stoker_on("ssh", cloud=ONE_HOST)
    head = own_lab.disk("box1") / "bin/head"
    head.write_text("#!/bin/sh\nexec /usr/bin/head -c 50000\n")
    head.chmod(0o755)
    assert "cannot install stoker-runner" in refusal(stoker)
    assert installed(stoker) == []
    head.unlink()
    run_there(stoker, "true")


def test_gc_removes_the_runners_that_nothing_needs(stoker_on):
    stoker = stoker_on("ssh", cloud=ONE_HOST)
    job = stoker.submit(*stoker.flags, "-u", "none", "sleep 1000")
    stoker.wait_for_state(job, "running")
    (own,) = installed(stoker)
    old, connected, young = (own.with_name(f"stoker-runner-{digit * 16}") for digit in "123")
    foreign = own.with_name("stoker-runner-aarch64")
    for path in (old, connected, young, foreign):
        path.touch()
        os.chown(path, own.stat().st_uid, -1)
    for path in (own, old, connected, foreign):
        os.utime(path, (0, 0))
    assert stoker.json("gc")["runners"] == 0

    stoker.run("stop", job)
    stoker.wait(job)
    with connected.open() as held:
        fcntl.flock(held, fcntl.LOCK_SH)
        assert "1 old runner" in stoker.run("gc").stdout
    assert set(installed(stoker)) == {own, connected, young, foreign}


def test_another_processor_needs_its_own_runner(stoker_on, own_lab):
    """The host's `uname` is a stand-in for such a machine."""
    stoker = stoker_on("ssh", cloud=ONE_HOST)
    uname = own_lab.disk("box1") / "bin/uname"
    uname.write_text(f'#!/bin/sh\n[ "$1" = -m ] && echo {OTHER_PROCESSOR} || echo Linux\n')
    uname.chmod(0o755)
    folder = stoker.root / "programs"
    folder.mkdir()
    for name in ("stoker", "stoker-runner"):
        shutil.copy(RUNNER.with_name(name), folder)
    stoker.binary = folder / "stoker"
    wanted = folder / f"stoker-runner-{OTHER_PROCESSOR}"
    error = refusal(stoker)
    assert "box1" in error
    assert str(wanted) in error

    wanted.write_bytes(RUNNER.read_bytes() + b"other")
    run_there(stoker, "true")
    assert [path.read_bytes()[-5:] for path in installed(stoker)] == [b"other"]


# Failures


@pytest.mark.parametrize(
    ("cloud", "words"),
    [
        ({"hosts": ["nowhere"]}, ["nowhere", "Could not resolve hostname", "name and port"]),
        ({"sshOptions": ["-p", "2"]}, ["box1", "Connection refused", "name and port"]),
        ({"sshOptions": ["-oHostKeyAlias=new"]}, ["box1", "Host key verification failed", "cloud connect far"]),
        ({"sshOptions": ["-oPubkeyAuthentication=no"]}, ["box1", "Permission denied", "ssh-copy-id"]),
        ({"sshOptions": ["-oNonsense=1"]}, ["box1", "Bad configuration option"]),
        ({"root": "/usr/stoker"}, ["box1", "/usr/stoker", "Permission denied", "`root`"]),
    ],
)
def test_a_host_that_cannot_be_used_is_named_with_the_cause_and_the_fix(stoker_on, cloud, words):
    stoker = stoker_on("ssh", cloud=ONE_HOST | cloud)
    error = refusal(stoker)
    assert [word for word in words if word not in error] == [], error
    wait_until(lambda: not ssh_children(stoker))


def test_a_job_ends_behind_a_cut_link_through_a_jump_host(stoker_on):
    quick = ["-J", "box2", "-oServerAliveInterval=1", "-oServerAliveCountMax=1"]
    stoker = stoker_on("ssh", cloud=ONE_HOST | {"sshOptions": quick}, own_laptop=True)
    gate = stoker.remote_root / "gate"
    script = f"echo begun; until [ -e {gate} ]; do sleep 0.05; done; seq 50000; exit 7"
    job = stoker.submit(*stoker.flags, "-u", "none", script)
    stoker.wait_for_output(job, "begun")
    (ssh,) = ssh_children(stoker)
    (jump,) = processes.children_of(ssh)
    with stoker.link_cut():
        processes.wait_until_gone(ssh, jump)
        assert stoker.show(job)["state"] == "running"
        stoker.lab.run("box1", "touch", gate)
        wait_until(lambda: not stoker.processes("run"), "the end of the runner")
    assert stoker.wait(job)["exit_code"] == 7
    assert stoker.logs(job).stdout.split() == ["begun", *map(str, range(1, 50001))]


# Signing in


def test_a_password_is_asked_for_once(stoker_on):
    stoker = stoker_on("ssh", cloud=ONE_HOST, account="labpass")
    assert "stoker cloud connect far" in refusal(stoker)
    assert "could not sign in to box1" in stoker.fail("cloud", "connect", "far", env=answering(stoker, "wrong"))
    (stoker.root / "asked").unlink()
    try:
        for _ in range(2):
            connected = stoker.run("cloud", "connect", "far", env=answering(stoker, PASSWORD))
            assert connected.stdout == "connected to box1\n"
        stoker.run("server", "restart")
        assert run_there(stoker, "id", "-un") == "labpass\n"
        assert (stoker.root / "asked").read_text().count("password") == 1
    finally:
        closed = stoker.json("cloud", "disconnect", "far")
    assert closed == ["box1"]
    wait_until(lambda: not ssh_children(stoker))
    assert "Permission denied" in stoker.fail("submit", *stoker.flags, "-u", "none", "--", "true")


def test_connecting_needs_a_known_cloud(stoker_on):
    stoker = stoker_on("ssh")
    assert "name a cloud" in stoker.fail("cloud", "connect", status=2)
    for verb in ("connect", "disconnect"):
        assert "a/b" in stoker.fail("cloud", verb, "a/b")
    assert stoker.run("cloud", "connect", "local").stdout == "connected to local\n"


# A server on another machine


@pytest.fixture
def log_in(stoker_on):
    """Gives box1 a copy of Stoker and a home for it, and returns a laptop that has logged in there."""
    laptops = []

    def log_in(*flags, account="lab", **options):
        stoker = stoker_on("local", **options)
        stoker.lab.up("ssh")
        stoker.far = stoker.lab.disk("box1") / f"{stoker.root.name} it's"
        stoker.lab.run("box1", "mkdir", stoker.far, user=account)
        (stoker.far / "config.yaml").write_text("local: {cpus: 1, cgroup: none}")
        for name in ("stoker", "stoker-runner"):
            shutil.copy(RUNNER.with_name(name), stoker.far)
        laptops.append(stoker)
        places = ["--program", stoker.far / "stoker", "--home", stoker.far]
        stoker.run("login", f"ssh://{account}@box1", *places, *flags)
        return stoker

    yield log_in
    for stoker in laptops:
        stoker.run("stop", "--now", "-s", "queued,running", status=None)
        stoker.run("server", "stop", status=None)
        stoker.run("logout")
        wait_until(lambda: not processes.mentioning(stoker.far), "the end of the far server")  # noqa: B023
        shutil.rmtree(stoker.far)


def test_after_a_login_jobs_run_there_on_a_copy_of_the_folder(log_in):
    stoker = log_in(account="labcsh")
    payload = secrets.token_bytes(3_000_000)
    stoker.write("data", payload)
    script = 'hostname; echo "$OF_LAPTOP,$GIVEN,$HOME"; cp data "$STOKER_OUTPUT"'
    ran = stoker.run("run", "-e", "GIVEN", script, env={"OF_LAPTOP": "a", "GIVEN": "b"})
    assert ran.stdout == "box1\n,b,/home/labcsh\n"
    assert f"a copy of {stoker.work}" in ran.stderr
    stoker.run("get", 1)
    assert (stoker.work / "job-1/data").read_bytes() == payload
    assert stoker.run("run", "--workdir", stoker.far, "pwd").stdout == f"{stoker.far}\n"
    assert not (stoker.home / "server.log").exists()

    assert stoker.json("list", "--here") == []
    assert stoker.run("cloud", "connect", "local").stdout == "connected to local\n"
    assert len(stoker.jobs()) == 2


def test_after_a_login_the_server_commands_and_doctor_are_about_that_machine(log_in):
    stoker = log_in()
    status = stoker.json("server", "status")
    assert (status["host"], status["home"]) == ("box1", str(stoker.far))
    assert str(stoker.far) in json.dumps(stoker.json("doctor"))
    assert "ssh://lab@box1" in stoker.run("server", "stop").stderr
    assert not processes.is_alive(status["pid"])
    assert stoker.json("server", "status", status=1)["running"] is False

    (stoker.far / "config.yaml").write_text("nonsense: 1")
    assert "nonsense" in stoker.fail("list")
    (stoker.far / "config.yaml").write_text("local: {cgroup: none}")
    assert stoker.json("login")["server"]["pid"] != status["pid"]

    stoker.run("server", "stop")
    stoker.run("logout")
    assert stoker.server()["host"] == "laptop"


def test_after_a_login_a_clouds_questions_come_to_this_terminal(log_in):
    stoker = log_in(account="labcsh")
    far = {"type": "ssh", "hosts": ["labpass@box2"], "root": stoker.root.name}
    (stoker.far / "config.yaml").write_text(json.dumps({"local": {"cgroup": "none"}, "clouds": {"far": far}}))
    stoker.run("server", "restart")
    try:
        with closing(Terminal(stoker, "cloud", "connect", "far")) as terminal:
            terminal.expect("password:")
            terminal.type(f"{PASSWORD}\r")
            terminal.expect("connected to labpass@box2")
            assert terminal.wait() == 0
        stoker.run("server", "restart")
        assert stoker.run("run", "--cloud", "far", "-u", "none", "id -un").stdout == "labpass\n"
    finally:
        closed = stoker.run("cloud", "disconnect", "far")
    assert "signed out of far" in closed.stdout
    wait_until(lambda: not list(stoker.lab.path("box1", "/tmp").glob("stoker-script.*")))


def test_after_a_login_terminals_and_tunnels_lead_there(log_in):
    stoker = log_in()
    assert stoker.run("shell", "hostname; cat; exit 3", input="typed", status=3).stdout == "box1\ntyped"
    job = stoker.submit("sleep 1000")
    stoker.wait_for_state(job, "running")
    port = json.loads(stoker.spawn("forward", job, "0:22", "--json").stdout.readline())["local_port"]
    assert stoker.lab.run("laptop", "bash", "-c", f"head -n1 </dev/tcp/127.0.0.1/{port}").startswith("SSH-2.0")


def test_the_queue_goes_on_without_the_laptop(log_in):
    stoker = log_in("--ssh-options", "-J box2", own_laptop=True)
    gate = stoker.far / "gate"
    first = stoker.submit("--workdir", stoker.far, "echo begun; until [ -e gate ]; do sleep 0.05; done; echo end")
    stoker.submit("--workdir", stoker.far, "touch", "second")
    follower = stoker.spawn("logs", "-f", first)
    assert follower.stdout.readline() == "begun\n"
    inside = stoker.run("exec", first, "--", "sh", "-c", "cat; hostname; exit 3", input="in ", status=3)
    assert inside.stdout == "in box1\n"
    (master,) = shared_connections(stoker)
    with stoker.link_cut():
        processes.kill(master)
        gate.touch()
        wait_until((stoker.far / "second").exists)
    assert follower.communicate()[0] == "end\n"
    (renewed,) = shared_connections(stoker)
    stoker.succeed(first)
    assert shared_connections(stoker) == [renewed]


def test_a_login_that_fails_changes_nothing(stoker_on):
    stoker = stoker_on("ssh", own_laptop=True)
    for url in ("box1", "ftp://box1", "ssh://", "ssh://-oProxyCommand=x", "ssh://box1/path"):
        assert "ssh://HOST" in stoker.fail("login", url, status=2)
    assert "Could not resolve hostname nowhere" in stoker.fail("login", "ssh://nowhere")
    assert "there is no /no/stoker on ssh://box1" in stoker.fail("login", "ssh://box1", "--program", "/no/stoker")
    assert stoker.json("login")["url"] is None
    wait_until(lambda: not shared_connections(stoker))


def test_a_second_login_node_reaches_the_first_ones_server(stoker_on):
    stoker = stoker_on("slurm")
    del stoker.config["clouds"]
    stoker.configure()
    job = stoker.submit("hostname")
    first = stoker.prefix
    stoker.prefix = stoker.lab.prefix("n1", stoker.work)
    shutil.copy(RUNNER.with_name("stoker"), stoker.root)
    stoker.binary = stoker.root / "stoker"
    try:
        assert "`stoker login ssh://login`" in stoker.fail("list")
        stoker.run("login", "ssh://login")
        assert stoker.succeed(job) == "login\n"
        second, stoker.prefix = stoker.prefix, first
        assert stoker.json("login")["url"] is None
        stoker.prefix = second
    finally:
        stoker.run("logout")
        stoker.prefix = first
