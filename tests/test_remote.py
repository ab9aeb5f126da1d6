"""What makes a job on another machine behave like a local one, over real ssh."""

from pathlib import Path

import pytest

from harness import PATIENCE, processes, wait_until

pytestmark = pytest.mark.extended("lab")

ONE_HOST = {"hosts": ["box1"]}


def test_a_remote_job_gets_the_folder_but_not_the_environment(stoker_on):
    stoker = stoker_on("ssh", cloud=ONE_HOST | {"env": {"LAYER": "cloud", "FROM_CLOUD": "cloud"}})
    stoker.write("data", "shipped\n")
    script = 'cat data; echo "$PRIVATE|$HOME|$LAYER|$FROM_CLOUD|$STOKER_LOGOUT"'

    plan = stoker.json("submit", "--dry-run", *stoker.flags, "-m", "task")
    assert plan["plan"]["workdir"].startswith(f"{stoker.remote_root}/jobs/")
    assert plan["package"]["files"] == 1

    stoker.env["PRIVATE"] = "not-for-the-cloud"
    result = stoker.run("submit", *stoker.flags, "-e", "LAYER=job", script)
    assert f"a copy of {stoker.work}" in result.stderr
    assert "needs the server until it is handed to far" in result.stderr
    job = int(result.stdout)
    assert stoker.succeed(job) == "shipped\n|/home/lab|job|cloud|\n"
    shown = stoker.show(job)
    assert (shown["cloud"], shown["group"], shown["host"], shown["site"]) == ("far", None, "box1", "box1")
    assert not any(b"not-for-the-cloud" in path.read_bytes() for path in stoker.home.glob("*.db*"))

    bare = stoker.submit(*stoker.flags, "-u", "none", "--", "pwd")
    assert stoker.succeed(bare) == stoker.show(bare)["output"] + "\n"


def test_workdir_python_and_scratch_are_paths_on_the_cloud(stoker_on):
    stoker = stoker_on("ssh", cloud=ONE_HOST)
    folder = stoker.remote_root.name + "/mine"
    script = f"mkdir -p {folder} && cd {folder} && printf '#!/bin/sh\\necho $PWD $*' >python && chmod +x python"
    stoker.lab.run("box1", "sh", "-c", script)
    job = stoker.submit(*stoker.flags, "--workdir", f"~/{folder}", "--python", f"~/{folder}/python", "-m", "task")
    assert stoker.succeed(job) == f"/home/lab/{folder} -m task\n"
    stoker.configure(clouds={"far": stoker.config["clouds"]["far"] | {"scratch": f"~/{folder}"}})
    stoker.run("server", "restart")
    assert stoker.succeed(stoker.submit(*stoker.flags, 'dirname "$STOKER_SCRATCH"')) == f"/home/lab/{folder}\n"
    assert "does not exist" in stoker.run("submit", "--workdir", f"~/{folder}", "true", status=1).stderr


def numbers(first, last):
    return "".join(f"{number}\n" for number in range(first, last + 1))


def gate(stoker, name):
    """Shell code that waits for `open_gate`."""
    return f"until [ -e {stoker.remote_root}/{name} ]; do sleep 0.05; done"


def open_gate(stoker, name):
    stoker.lab.path("box1", stoker.remote_root / name).touch()


def on_box(stoker, pattern):
    return list(stoker.lab.path("box1", stoker.remote_root).glob(pattern))


def test_a_job_that_ends_while_server_and_link_are_away_loses_nothing(stoker_on):
    stoker = stoker_on("ssh", cloud=ONE_HOST, own_laptop=True)
    script = f"echo first; {gate(stoker, 'go')}; seq 300000; echo complaint >&2; echo last; exit 3"
    job = stoker.submit(*stoker.flags, script)
    stoker.wait_for_output(job, "first")
    (runner,) = stoker.processes("run")
    stoker.run("server", "stop")
    with stoker.link_cut():
        open_gate(stoker, "go")
        processes.wait_until_gone(runner)
        assert stoker.logs(job).stdout == "first\n"
        assert stoker.show(job)["state"] == "running"
    ended = stoker.wait(job)
    assert (ended["state"], ended["cause"], ended["exit_code"]) == ("failed", "exit", 3)
    assert on_box(stoker, "jobs/*/*/std*") == []
    with stoker.link_cut():
        log = stoker.logs(job)
        assert (log.stdout, "complaint\n" in log.stderr) == (f"first\n{numbers(1, 300000)}last\n", True)
        assert stoker.logs(job, "-n", 1).stdout == "last\n"


def test_a_follower_sees_each_byte_once_whatever_breaks(stoker_on):
    stoker = stoker_on("ssh", cloud=ONE_HOST)
    parts = [f"seq {100000 * part + 1} {100000 * (part + 1)}; {gate(stoker, part)}" for part in range(4)]
    job = stoker.submit(*stoker.flags, "; ".join(parts))
    follower = stoker.spawn("logs", "-f", job)
    seen = follower.stdout.readline()
    for part in range(4):
        open_gate(stoker, str(part))
        if part % 2:
            stoker.kill_server()
        else:
            (link,) = wait_until(lambda: links_of(stoker), "the link")
            processes.kill(link)
        seen += "".join(follower.stdout.readline() for _ in range(100000 if part < 3 else 1))
    assert seen + follower.stdout.read() == numbers(1, 400000)
    assert follower.wait(PATIENCE) == 0
    assert stoker.succeed(job) == numbers(1, 400000)


def links_of(stoker):
    server = stoker.server()["pid"]
    children = Path(f"/proc/{server}/task/{server}/children").read_text().split()
    return [int(child) for child in children if processes.arguments_of(int(child))[:1] == ["ssh"]]


def test_nothing_hangs_while_a_host_is_unreachable(stoker_on):
    stoker = stoker_on("ssh", cloud=ONE_HOST | {"cpus": 2}, own_laptop=True)
    script = 'echo made >"$STOKER_OUTPUT/file"; echo ready; sleep 7777'
    stopped, deleted = (stoker.submit(*stoker.flags, script) for _ in range(2))
    for job in (stopped, deleted):
        stoker.wait_for_output(job, "ready")
    with stoker.link_cut():
        commands = [("stop", stopped), ("delete", deleted), ("get", stopped), ("gc",)]
        running = [stoker.spawn(*command) for command in commands]
        said = ["".join(command.communicate(timeout=PATIENCE)) for command in running]
        assert [command.returncode for command in running] == [0, 0, 1, 0]
        assert "will be stopped later, since box1 is unreachable" in said[0]
        assert "will be deleted later, since box1 is unreachable" in said[1]
        assert "box1 is unreachable" in said[2]
        assert "skipped box1 of cloud far" in said[3]
        shown = stoker.show(stopped)
        assert (shown["state"], "unreachable" in shown["message"]) == ("stopping", True)
        log = stoker.logs(stopped)
        assert (log.stdout, "may be behind" in log.stderr) == ("ready\n", True)
    assert stoker.wait(stopped)["state"] == "stopped"
    wait_until(lambda: len(stoker.jobs()) == 1, "the deletion")
    assert stoker.processes("7777") == []

    output = stoker.show(stopped)["output"]
    assert f"its files stay in box1:{output}\n" in stoker.run("delete", stopped).stdout
    assert list((stoker.home / "logs").iterdir()) == []


def test_a_resubmit_sends_only_what_changed_and_gc_reaches_every_host(stoker_on):
    stoker = stoker_on("ssh", cloud={"cpus": 1})

    def blobs(host):
        cache = stoker.lab.path(host, stoker.remote_root / "cache/blobs")
        return {path: path.stat().st_ctime_ns for path in cache.rglob("*") if path.is_file() and not path.suffix}

    for number in range(20):
        stoker.write(f"file{number}", str(number))
    job = stoker.submit(*stoker.flags, "cat file7")
    assert stoker.succeed(job) == "7"
    before = blobs("box1") | blobs("box2")
    host = stoker.show(job)["site"]
    stoker.write("file7", "edited")
    holder = stoker.submit(*stoker.flags, "cat file7; sleep 7777")
    stoker.wait_for_output(holder, "edited")
    assert [path.read_text() for path, _ in blobs(host).items() - before.items()] == ["edited"]

    assert stoker.succeed(stoker.submit(*stoker.flags, "cat file7")) == "edited"
    assert blobs("box1") and blobs("box2")
    assert stoker.json("gc")["skipped"] == []
    assert blobs("box1") == blobs("box2") == {}


def findings_of(stoker, status):
    return {finding["check"]: finding for finding in stoker.json("doctor", status=status)}


def rows_of(result):
    return [line.split() for line in result.stdout.splitlines()]


def test_a_dead_cloud_is_named_and_the_others_are_listed(stoker_on):
    stoker = stoker_on("ssh", cloud={"hosts": ["box1", "box2", "nowhere"]})
    silent = {"type": "ssh", "hosts": ["box1"], "sshOptions": ["-o", "ProxyCommand=sleep 20"]}
    stoker.configure(clouds=stoker.config["clouds"] | {"silent": silent})
    stoker.wait_for_output(stoker.submit(*stoker.flags, "echo ready; sleep 7777"), "ready")
    result = stoker.run("cloud", "list")
    assert rows_of(result) == [
        ["NAME", "TYPE", "GROUP", "NODE(IDLE/TOTAL)", "GPU(FREE/TOTAL)"],
        ["local", "local", "-", "1/1", "-"],
        ["far", "ssh", "-", "1/3", "-"],
        ["silent", "ssh", "-", "unreachable", "-"],
    ]
    assert "far: nowhere is unreachable: ssh to nowhere failed" in result.stderr
    assert "silent: box1 is unreachable" in result.stderr


def test_doctor_checks_each_host(stoker_on):
    stoker = stoker_on("ssh", cloud={"hosts": ["box1", "nowhere"], "engine_socket": "/run/absent.sock"})
    findings = findings_of(stoker, status=0)
    assert findings["far/box1 link"]["status"] == findings["far/box1 root"]["status"] == "ok"
    assert findings["far/nowhere link"]["status"] == findings["far/box1 containers"]["status"] == "warning"
    assert "clouds.far.cgroup" in findings["far/box1 limits"]["fix"]
    assert [path.name for path in on_box(stoker, "*")] == ["bin"]

    stoker.lab.run("box1", "chmod", "500", stoker.remote_root)
    root = findings_of(stoker, status=1)["far/box1 root"]
    assert (root["status"], "Permission denied" in root["detail"]) == ("fault", True)
    assert "clouds.far.root" in root["fix"]


def test_a_log_that_cannot_be_read_does_not_keep_a_job_from_ending(stoker_on):
    stoker = stoker_on("ssh", cloud=ONE_HOST)
    job = stoker.submit(*stoker.flags, f"echo first; {gate(stoker, 'go')}")
    stoker.wait_for_output(job, "first")
    (original,) = on_box(stoker, "jobs/*/*/stdout")
    original.chmod(0)
    open_gate(stoker, "go")
    assert stoker.succeed(job) == "first\n"
    assert "could not be copied whole" in stoker.run("events", job).stdout
    assert original.exists()


def test_a_whole_home_is_never_shipped_and_a_local_job_can_move(stoker_on):
    stoker = stoker_on("ssh", cloud=ONE_HOST)
    assert "whole home" in stoker.fail("submit", *stoker.flags, "true", env={"HOME": str(stoker.work)})
    assert stoker.jobs() == []
    stoker.write("project/data", "mine")
    job = stoker.submit("-u", "none", "--", "true")
    assert stoker.succeed(job) == ""
    assert "which are on local" in stoker.fail("resubmit", job, "--resume", *stoker.flags)
    job = stoker.submit("cat project/data")
    assert stoker.succeed(job) == "mine"
    assert stoker.succeed(int(stoker.run("resubmit", job, *stoker.flags).stdout)) == "mine"


def test_opus_clouds_are_listed_and_checked(stoker_on):
    stoker = stoker_on("slurm-login")
    path = Path(stoker.env["HOME"], ".opus/opus_conf.yaml")
    stoker.write(
        path,
        """clouds:
          far: {type: slurm, loginNode: nowhere}
          theirs: {type: slurm, loginNode: login, env: {DATA: /data}, other: key}
          here: {type: slurm}
          pods: {type: nomad}
        """,
    )
    partitions = stoker.lab.run("login", "sinfo", "--noheader", "--format=%R %D").splitlines()
    clouds = {cloud["name"]: cloud for cloud in stoker.json("cloud", "list")}
    assert list(clouds) == ["local", "far", "theirs", "here"]
    for name in ("far", "theirs"):
        assert [f"{group['name']} {group['nodes']}" for group in clouds[name]["groups"]] == partitions
    findings = findings_of(stoker, status=1)
    assert (findings["opus"]["status"], "clouds.pods" in findings["opus"]["detail"]) == ("warning", True)
    assert findings["theirs commands"]["status"] == "ok"
    assert findings["here scheduler"]["status"] == "fault"

    stoker.write(path, "clouds: [")
    stoker.run("server", "restart")
    assert "opus_conf.yaml:" in findings_of(stoker, status=0)["opus"]["detail"]
