"""Disk quotas and retention."""

from datetime import datetime, timedelta
from pathlib import Path

from harness.waiting import wait_until

MIB = 1 << 20


def sizes(stoker):
    return {part["kind"]: part["size"] // MIB for part in stoker.json("files", "usage")["parts"]}


def test_over_the_quota_one_can_read_and_delete_but_not_add(stoker):
    stoker.configure(disk={"quota": "5M"})
    stoker.write("code/data", b"1" * MIB)
    stoker.write("two", b"2" * 2 * MIB)
    stoker.run("files", "put", "two")
    (stoker.home / "userhome/twin").hardlink_to(stoker.home / "userhome/two")
    job = stoker.submit_spec(package="code", install=False, run="head -c 2M /dev/zero >$STOKER_OUTPUT/out")
    stoker.succeed(job)
    assert sizes(stoker) == {"home": 2, "jobs": 3, "packages": 1, "logs": 0}
    assert "used of a quota of 5M" in stoker.run("files", "usage").stdout

    stoker.run("server", "restart")
    for words in (["files", "put", "two", "more"], ["files", "mkdir", "more"], ["submit", "--", "true"]):
        assert "of your disk quota of 5M; `stoker files usage` shows where" in stoker.fail(*words)
    stoker.run("files", "get", "two", "back")
    stoker.run("delete", "--outputs", job)
    stoker.succeed(stoker.submit("--", "true"))

    with (stoker.work / "huge").open("wb") as huge:
        huge.truncate(1 << 40)
    assert "and 1T more will not fit" in stoker.fail("files", "put", "huge")
    assert "and 2M more will not fit" in stoker.fail("files", "put", "two", "more")
    assert stoker.run("files", "quota", "owner", "none").stdout == "the disk quota of owner is none\n"
    stoker.run("server", "restart")
    stoker.run("files", "put", "two", "more")
    assert "5M, the default" in stoker.run("files", "quota", "owner", "default").stdout
    stoker.fail("submit", "--", "true")
    assert stoker.run("files", "usage", "--all").stdout.splitlines()[1].split()[::2][:2] == ["owner", "5M"]


def test_ended_jobs_go_after_their_time_unless_they_are_needed(stoker):
    old = stoker.submit_spec(run="echo made >$STOKER_OUTPUT/file")
    stoker.succeed(old)
    output = Path(stoker.show(old)["output"])
    assert stoker.show(old)["kept_until"] is None
    running = stoker.submit("--", "sleep", "1000")
    needed = stoker.submit("--", "true")
    sweep = stoker.submit_spec(run="true", sweep={"parameters": {"x": [1]}})
    stoker.run("wait", sweep)
    waiting = stoker.submit_spec(run="true", after=[needed, sweep + 1, running])
    stoker.succeed(needed)

    stoker.configure(disk={"retention": "30d"})
    stoker.run("server", "restart")
    shown = stoker.show(old)
    kept = datetime.fromisoformat(shown["kept_until"]) - datetime.fromisoformat(shown["ended_at"])
    assert kept == timedelta(days=30)
    assert "Kept until" in stoker.run("show", old).stdout
    assert stoker.show(running)["kept_until"] is None

    stoker.configure(disk={"retention": "0.2s"})
    stoker.run("server", "restart")
    later = stoker.submit_spec(run="true", sweep={"parameters": {"x": [1, 2]}})
    wait_until(lambda: {job["id"] for job in stoker.jobs()} == {running, needed, sweep, waiting})
    assert not output.exists()
    stoker.fail("show", later + 1)
    stoker.run("stop", "--now", running)
    wait_until(lambda: not stoker.jobs())
