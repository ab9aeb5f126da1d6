"""The personal server: it starts by itself, exists once per home, and is not needed by running jobs."""

import os
import shutil
import signal
import sqlite3
import stat
from contextlib import closing
from pathlib import Path

import pytest

from harness import BINARY, PATIENCE, REPOSITORY, RUNNER, processes, wait_until
from harness.scripts import read_pid, until_file


def database_of(stoker):
    (path,) = stoker.home.glob("*.db")
    return path


def test_twenty_first_commands_share_one_server(stoker):
    racers = [stoker.spawn("submit", "--", "true") for _ in range(20)]
    results = [(*racer.communicate(timeout=PATIENCE), racer.returncode) for racer in racers]
    assert [status for _, _, status in results] == [0] * 20, results
    jobs = sorted(int(stdout) for stdout, _, _ in results)
    assert jobs == list(range(1, 21))
    stoker.run("wait", *jobs)
    assert stoker.servers() == [stoker.server()["pid"]]


def test_status_and_stop_start_no_server(stoker):
    stoker.run("server", "status", status=1)
    stoker.run("server", "stop")
    assert stoker.processes() == []


def test_the_server_leaves_its_starters_session_folder_and_descriptors(stoker):
    reading, writing = os.pipe()
    stoker.run("list", pass_fds=[writing])
    os.close(writing)
    with os.fdopen(reading, "rb") as pipe:
        os.set_blocking(reading, False)
        assert pipe.read() == b""
    pid = stoker.server()["pid"]
    assert os.getsid(pid) != os.getsid(0)
    assert Path(f"/proc/{pid}/cwd").resolve() != stoker.work


def test_socket_and_database_are_the_owners_alone(stoker):
    stoker.run("list", umask=0)
    for path in (Path(stoker.server()["socket"]), database_of(stoker)):
        assert stat.S_IMODE(path.stat().st_mode) & 0o077 == 0, path


def test_the_default_home_is_private(stoker):
    user = Path(stoker.env["HOME"])
    (user / ".config/stoker").mkdir(parents=True)
    (stoker.home / "config.yaml").rename(user / ".config/stoker/config.yaml")
    del stoker.env["STOKER_HOME"]
    stoker.run("run", "--", "true", umask=0)
    assert stoker.server()["home"] == str(user / ".local/state/stoker")
    assert stoker.api.get("/clouds")[0]["cpus"] == 4
    assert stat.S_IMODE((user / ".local/state/stoker").stat().st_mode) == 0o700


def test_a_unit_that_serves_another_home_does_not_keep_this_one_from_a_server(stoker):
    """A script stands in for a systemd whose HOME is not the command's."""
    user = Path(stoker.env["HOME"])
    (user / ".config/stoker").mkdir(parents=True)
    (stoker.home / "config.yaml").rename(user / ".config/stoker/config.yaml")
    del stoker.env["STOKER_HOME"]
    stoker.write("config/systemd/user/default.target.wants/stoker.service")
    systemctl = stoker.write("bin/systemctl", '#!/bin/sh\necho "$@" >asked\n', mode=0o755)
    stoker.run(
        "list", env={"XDG_CONFIG_HOME": str(stoker.work / "config"), "PATH": f"{systemctl.parent}:/usr/bin"}
    )
    assert (stoker.work / "asked").read_text() == "--user start stoker.service\n"


def test_a_home_too_deep_for_a_socket(make_stoker):
    stoker = make_stoker(home_name="/".join(["a folder with 训练 in its name"] * 8))
    assert stoker.succeed(stoker.submit("--", "echo", "deep")) == "deep\n"
    socket = Path(stoker.server()["socket"])
    assert stat.S_IMODE(socket.parent.stat().st_mode) == 0o700
    stoker.run("server", "stop")
    assert not socket.exists()


def test_a_second_server_is_refused(stoker):
    pid = stoker.server()["pid"]
    assert "already" in stoker.fail("server", "run")
    assert stoker.server()["pid"] == pid


def test_a_server_in_the_foreground_ends_cleanly_on_term(stoker):
    server = stoker.spawn("server", "run")
    wait_until(lambda: stoker.run("server", "status", status=None).returncode == 0, "the server")
    assert stoker.server()["pid"] == server.pid
    server.send_signal(signal.SIGTERM)
    assert server.wait(PATIENCE) == 0


def test_a_bad_configuration_is_reported_by_the_first_command(stoker):
    (stoker.home / "config.yaml").write_text("local:\n  cpuz: 2\n")
    error = stoker.fail("list")
    assert all(part in error for part in ("config.yaml:2", "cpuz", "cpus")), error


def test_a_link_that_dies_while_the_server_starts_is_opened_again(stoker):
    died = stoker.work / "died"
    stoker.write("bin/stoker-runner", f'#!/bin/sh\nmkdir {died} 2>&- && exit 1\nexec {RUNNER} "$@"\n', 0o755)
    stoker.binary = Path(shutil.copy(BINARY, stoker.work / "bin"))
    assert stoker.succeed(stoker.submit("--", "echo", "started")) == "started\n"
    assert died.exists()


def test_a_link_that_dies_while_a_submit_waits_for_it_is_opened_again(stoker):
    die = stoker.work / "die"
    stoker.write("bin/stoker-runner", f'#!/bin/sh\nrmdir {die} 2>&- && exit 1\nexec {RUNNER} "$@"\n', 0o755)
    stoker.binary = Path(shutil.copy(BINARY, stoker.work / "bin"))
    stoker.run("list")
    die.mkdir()
    (link,) = stoker.processes("serve")
    os.kill(link, signal.SIGKILL)
    wait_until(lambda: not Path(f"/proc/{link}/fd/0").exists())
    stoker.run("list")
    assert stoker.succeed(stoker.submit("--", "echo", "started")) == "started\n"
    assert not die.exists()


def test_a_newer_database_is_refused_and_left_alone(stoker):
    stoker.run("run", "--", "true")
    stoker.run("server", "stop")
    with closing(sqlite3.connect(database_of(stoker))) as database:
        database.execute("PRAGMA user_version = 9999")
    before = database_of(stoker).read_bytes()
    assert "newer Stoker" in stoker.fail("list")
    assert database_of(stoker).read_bytes() == before


@pytest.mark.parametrize("how", ["stop", "kill"])
def test_jobs_go_on_without_the_server(stoker, how):
    ending = stoker.submit_spec(run=f"echo before; echo $$ >ending; {until_file('go')}; echo after; exit 3")
    overdue = stoker.submit_spec(run="echo $$ >overdue; sleep 1000", timeout="3s")
    lasting = stoker.submit_spec(run="echo $$ >lasting; sleep 1000", resources={"cpu": 2})
    waiting = stoker.submit("-c", "2", "--", "echo", "waited")
    pids = {name: read_pid(stoker.work / name) for name in ("ending", "overdue", "lasting")}

    if how == "stop":
        stoker.run("server", "stop")
    else:
        stoker.kill_server()
    stoker.write("go")
    processes.wait_until_gone(pids["ending"], pids["overdue"])
    assert stoker.servers() == []

    assert stoker.wait(ending)["exit_code"] == 3
    assert stoker.logs(ending).stdout == "before\nafter\n"
    assert stoker.wait(overdue)["cause"] == "timeout"
    assert stoker.succeed(waiting) == "waited\n"
    assert processes.is_alive(pids["lasting"])
    stoker.run("stop", lasting)
    assert stoker.wait(lasting)["state"] == "stopped"


def test_the_first_answer_of_a_new_server_is_current(stoker):
    job = stoker.submit_spec(run=f"echo $PPID >runner; {until_file('go')}")
    runner = read_pid(stoker.work / "runner")
    stoker.run("server", "stop")
    stoker.write("go")
    processes.wait_until_gone(runner)
    assert stoker.show(job)["state"] == "succeeded"


# A home that two hosts share


@pytest.fixture
def hosts(stoker, make_host):
    """The command prefixes of login-a and login-b. Commands run on the first until a test says otherwise."""
    prefixes = []
    for name in ("login-a", "login-b"):
        host = make_host()
        host.run("hostname", name)
        prefixes.append(host.prefix(stoker.work))
    stoker.prefix = prefixes[0]
    return prefixes


@pytest.mark.extended("root")
@pytest.mark.parametrize("first_server", ["alive", "dead"])
def test_a_second_host_is_told_where_the_server_runs(stoker, hosts, first_server):
    stoker.server()
    if first_server == "dead":
        stoker.kill_server()
    stoker.prefix = hosts[1]
    errors = [stoker.fail(*command) for command in (["list"], ["submit", "true"], ["server", "status"])]
    stoker.prefix = hosts[0]
    assert all("login-a" in error and "server takeover" in error for error in errors), errors
    assert stoker.jobs() == []


@pytest.mark.extended("root")
def test_of_two_hosts_that_race_one_wins(stoker, hosts):
    racers = []
    for stoker.prefix in hosts * 3:
        racers.append(stoker.spawn("list"))
    statuses = [racer.wait(PATIENCE) for racer in racers]
    assert statuses in ([0, 1] * 3, [1, 0] * 3)
    stoker.prefix = hosts[statuses.index(0)]


@pytest.mark.extended("root")
def test_an_idle_server_that_is_stopped_frees_the_home(stoker, hosts):
    stoker.run("run", "--", "true")
    stoker.run("server", "stop")
    stoker.prefix = hosts[1]
    assert len(stoker.jobs()) == 1


@pytest.mark.extended("root")
def test_takeover_from_a_dead_host(stoker, hosts):
    lost = stoker.submit_spec(run="echo once | tee -a runs; sleep 1000", resources={"cpu": 4})
    waiting = stoker.submit("--", "hostname")
    stoker.wait_for_output(lost, "once")
    processes.kill(*stoker.processes())

    stoker.prefix = hosts[1]
    stoker.run("server", "takeover")
    assert stoker.wait(lost)["cause"] == "node-lost"
    assert stoker.logs(lost).stdout == (stoker.work / "runs").read_text() == "once\n"
    assert stoker.succeed(waiting) == "login-b\n"


@pytest.mark.extended("root")
def test_takeover_from_a_live_host_needs_force_and_fences_its_server(stoker, hosts):
    stoker.run("run", "-n", "before", "--", "true")
    old_server = stoker.server()["pid"]

    stoker.prefix = hosts[1]
    error = stoker.fail("server", "takeover")
    assert "login-a" in error
    assert "--force" in error
    stoker.run("server", "takeover", "--force")
    stoker.run("run", "-n", "after", "--", "true")

    stoker.prefix = hosts[0]
    assert "login-b" in stoker.fail("submit", "-n", "fenced", "--", "true")
    processes.wait_until_gone(old_server)
    stoker.prefix = hosts[1]
    stoker.kill_server()
    assert [job["name"] for job in stoker.jobs()] == ["after", "before"]


def test_a_database_of_version_1_opens_whole(stoker):
    with closing(sqlite3.connect(stoker.home / "stoker.db")) as database:
        database.executescript((REPOSITORY / "tests/data/database-1.sql").read_text())
    assert [(job["name"], job["state"]) for job in stoker.jobs()] == [("second", "failed"), ("first", "succeeded")]
    assert [event["type"] for event in stoker.json("events", "first")][-2:] == ["running", "ended"]
    assert [job["id"] for job in stoker.api.get("/search/jobs?text=exit")["jobs"]] == [2]
    again = int(stoker.run("resubmit", "second").stdout)
    assert (again, stoker.wait(again)["exit_code"]) == (3, 3)


def test_gc_removes_the_folder_of_a_job_that_was_never_stored(stoker):
    stoker.run("run", "--", "true")
    (own,) = stoker.home.glob("jobs/*")
    (own / "attempt-1-task-0/records").unlink()
    for path in ("1-stray/attempt-1-task-0/plan", "7-later/attempt-1-task-0/records", "8-deleted/output/model"):
        stoker.write(stoker.home / "jobs" / path)
    stoker.run("gc")
    assert {path.name for path in stoker.home.glob("jobs/*")} == {own.name, "7-later", "8-deleted"}
