"""`server backup` and `server restore`."""

import json
import shutil
import sqlite3
import stat
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from harness import processes, wait_until
from harness.hosts import SmallDisk
from harness.scripts import read_pid, until_file

NOTE = 'echo "$STOKER_JOB_NAME" >>"$RUNS"'


def noting(stoker, name, run="true", **spec):
    env = {"RUNS": str(stoker.work / "runs")}
    return stoker.submit_spec(name=name, run=f"{NOTE}; {run}", env=env, **spec)


def ends(stoker):
    return {job["name"]: (job["state"], job["cause"]) for job in stoker.jobs()}


def test_a_lost_home_comes_back_and_no_job_runs_twice(stoker, make_stoker):
    stoker.run("secret", "set", "TOKEN", input="hunter22")
    stoker.write("code/main.sh", 'echo "the code, and ${#TOKEN} letters"; echo made >"$STOKER_OUTPUT/model"')
    done = noting(stoker, "done", "sh main.sh", package="code", install=False, secrets=["TOKEN"])
    stoker.succeed(done)
    trials = {"parameters": {"x": [1, 2, 3]}, "parallel": 1}
    noting(stoker, "sweep", until_file("go"), sweep=trials)
    running = noting(stoker, "running", f"echo begun; {until_file('go')}", retries=3, resources={"cpu": 3})
    stoker.wait_until_ready(running, "begun")
    noting(stoker, "queued")
    noting(stoker, "follower", after=[running])
    events = stoker.json("events", done)
    assert "keep it private" in stoker.run("server", "backup", "backup", umask=0).stdout

    backup = stoker.work / "backup"
    assert not any(stat.S_IMODE(path.stat().st_mode) & 0o077 for path in (backup, *backup.rglob("*")))
    assert {path.name for path in backup.rglob("*")}.isdisjoint({"plan", "output", "code"})
    stoker.write("go")
    stoker.run("wait", "sweep", "running", "queued", "follower")
    runs = (stoker.work / "runs").read_text()

    other = make_stoker()
    restored = other.json("server", "restore", backup)
    assert (restored["stopped"], restored["followed"], restored["replaced"]) == (2, 3, None)
    other.run("wait", "sweep", "running", status=1)
    assert ends(other) == {
        "done": ("succeeded", None),
        "running": ("failed", "node-lost"),
        **dict.fromkeys(["sweep", "queued", "follower"], ("stopped", "user")),
    }
    assert "may have run since" in other.show("queued")["message"]
    assert (stoker.work / "runs").read_text() == runs
    assert other.json("events", done) == events
    assert other.logs(running).stdout == "begun\n"
    again = int(other.run("resubmit", done).stdout)
    assert other.succeed(again) == other.logs(done).stdout == "the code, and 8 letters\n"


def test_a_job_that_still_runs_is_picked_up_and_one_that_was_starting_is_not(stoker):
    stoker.run("secret", "set", "TOKEN", input="hunter22")
    lasting = noting(stoker, "lasting", f"echo $$ >pid; {until_file('go')}; echo late")
    read_pid(stoker.work / "pid")
    starting = noting(stoker, "starting", "echo $$ >other; exec sleep 1000")
    read_pid(stoker.work / "other")
    stoker.wait_for_state(starting, "running")
    stoker.run("server", "backup", "--no-logs", "backup")
    assert not (stoker.work / "backup/jobs").exists()
    # A backup seldom falls between a dispatch and its start.
    with closing(sqlite3.connect(stoker.work / "backup/database")) as database, database:
        change = "'$.state', 'pending', '$.tasks[0].state', 'pending', '$.tasks[0].record_offset', 0"
        database.execute(f"UPDATE jobs SET state = 'pending', folded = json_set(folded, {change}) WHERE id = 2")
    stoker.run("delete", "--outputs", starting)

    assert "server stop" in stoker.fail("server", "restore", "backup")
    stoker.run("server", "stop")
    assert "--force" in stoker.fail("server", "restore", "backup")
    (stoker.home / "stoker.db").write_bytes(b"ruined")
    assert "replaced-" in stoker.run("server", "restore", "--force", "backup").stdout
    (replaced,) = stoker.home.glob("replaced-*")
    assert {path.name for path in replaced.iterdir()} == {"stoker.db", "secrets.key"}
    assert stoker.wait(starting)["cause"] == "node-lost"
    stoker.write("go")
    assert stoker.succeed(lasting) == "late\n"
    assert (stoker.work / "runs").read_text() == "lasting\nstarting\n"


def test_a_backup_is_of_one_moment_while_jobs_come_and_go(stoker, make_stoker):
    api = stoker.api
    for number in range(40):
        api.post("/jobs", {"spec": {"run": ["true"], "env": {"PAD": f"{number:02}" * 25_000}}})
    with ThreadPoolExecutor(1) as pool:
        backup = pool.submit(stoker.run, "server", "backup", "backup")
        while not backup.done():
            api.post("/jobs", {"spec": {"run": ["true"]}})
        backup.result()
    with closing(sqlite3.connect(stoker.work / "backup/database")) as database:
        assert database.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
        counts = (
            "SELECT json_extract(folded, '$.event_count'), (SELECT count(*) FROM events WHERE id >> 20 = jobs.id)"
        )
        rows = database.execute(f"{counts} FROM jobs").fetchall()
    assert len(rows) >= 40
    assert all(folded == stored for folded, stored in rows)

    # A reader that gives up leaves nothing, and a server that dies under the command is started again.
    with api.stream("POST", "/server/snapshot"):
        assert "another backup" in stoker.fail("server", "backup", "second")
        stoker.kill_server()
    stoker.run("server", "backup", "third")
    assert not list(stoker.home.glob("*snapshot*"))
    other = make_stoker()
    other.run("server", "restore", stoker.work / "third")
    assert len(other.jobs()) == len(stoker.jobs())


def test_what_is_no_backup_is_refused_and_changes_nothing(stoker, make_stoker):
    stoker.run("run", "--", "true")
    stoker.run("server", "backup", "good")
    assert "not empty" in stoker.fail("server", "backup", "good")
    assert "another folder" in stoker.fail("server", "backup", stoker.home / "inside")
    (stoker.work / "link").symlink_to(stoker.home)
    assert "another folder" in stoker.fail("server", "backup", "link/new/inside")
    whole = (stoker.work / "good/database").read_bytes()
    other = make_stoker()
    for name, content, words in [
        ("backup.json", None, "not finished"),
        ("backup.json", json.dumps({"format": 99}), "newer Stoker"),
        ("database", None, "missing"),
        ("database", whole[: len(whole) // 2], "cannot use"),
        ("database", whole[:-8192] + b"\xff" * 8192, "cannot use"),
    ]:
        shutil.rmtree(stoker.work / "bad", ignore_errors=True)
        shutil.copytree(stoker.work / "good", stoker.work / "bad")
        (stoker.work / "bad" / name).unlink()
        if content:
            stoker.write(f"bad/{name}", content)
        assert words in other.fail("server", "restore", "bad")
        assert {path.name for path in other.home.iterdir()} <= {"config.yaml", "owner", "server.lock"}


@pytest.mark.extended("root")
def test_a_backup_does_not_fill_the_homes_disk(stoker, make_host):
    disk = SmallDisk(stoker, make_host())
    stoker.server()
    disk.fill()
    assert "a backup needs" in stoker.fail("server", "backup", "backup")
    disk.free()
    stoker.run("server", "backup", "backup")


@pytest.mark.extended("lab")
def test_a_teams_server_comes_back_with_its_users_and_their_keys(team_on):
    team = team_on("ssh")
    admin, alice = team.admin, team.alice
    alice.run("secret", "set", "TOKEN", input="hunter22")
    done = alice.submit(*alice.flags, alice.write("job.yaml", "run: echo ${#TOKEN}\nsecrets: [TOKEN]\n"))
    assert alice.succeed(done) == "8\n"
    lasting = alice.submit(*alice.flags, "-e", f"OF={team.folder.name}", "echo early; sleep 7777; echo late")
    alice.wait_until_ready(lasting, "early")
    admin.run("user", "promote", "alice")
    assert alice.api.request("POST", "/server/snapshot").status == 403
    admin.run("server", "backup", "backup")

    admin.run("server", "stop")
    for path in set(admin.home.iterdir()) - {team.key}:
        shutil.rmtree(path) if path.is_dir() else path.unlink()
    admin.run("server", "restore", "backup")
    admin.server()
    team.bob.log_in()
    processes.kill(*wait_until(lambda: admin.processes("7777")))
    assert alice.succeed(lasting) == "early\nlate\n"
    assert alice.logs(done).stdout == alice.succeed(int(alice.run("resubmit", done).stdout)) == "8\n"
