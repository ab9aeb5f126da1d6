"""Jobs that one build has started are picked up by the next."""

import os
import shutil
import signal
import subprocess
from pathlib import Path

import pytest

from harness import BINARY, PATIENCE, REPOSITORY, RUNNER, processes
from harness.scripts import LAST_WORDS, read_pid, until_file

EARLIER_COMMIT = os.environ.get("STOKER_TEST_EARLIER_COMMIT", "7ecd657")
HOMES = sorted((REPOSITORY / "tests/data").glob("home-*.tar.gz"))


def build_earlier():
    """Its programs' folder. The build is kept."""
    source = REPOSITORY / "build/earlier" / EARLIER_COMMIT
    if not source.exists():
        archive = subprocess.run(
            ["git", "archive", EARLIER_COMMIT], cwd=REPOSITORY, capture_output=True, check=True
        )
        source.mkdir(parents=True)
        subprocess.run(["tar", "--extract"], cwd=source, input=archive.stdout, check=True)
    subprocess.run(["cmake", "-B", "build", "-G", "Ninja", "-DSTOKER_CONSOLE=OFF"], cwd=source, check=True)
    subprocess.run(["ninja", "-C", "build", "stoker", "runner"], cwd=source, check=True)
    return source / "build/bin"


def install(programs, folder):
    """As a package manager does: each is a new file, while the old one runs on."""
    folder.mkdir(exist_ok=True)
    for name in (BINARY.name, RUNNER.name):
        Path(shutil.copy(programs / name, folder / "new")).rename(folder / name)


@pytest.mark.parametrize(
    "build", ["this", pytest.param("earlier", marks=[pytest.mark.long, pytest.mark.unsanitized])]
)
def test_the_programs_are_replaced_under_a_server_its_runners_and_a_follower(stoker, build):
    folder = stoker.root / "bin"
    install(BINARY.parent if build == "this" else build_earlier(), folder)
    stoker.binary = folder / BINARY.name
    stoker.configure(local={"cpus": 7})
    failing = stoker.submit_spec(run=f"echo before; {until_file('go')}; echo after; exit 3")
    gang = stoker.submit_spec(run=f"echo $STOKER_RANK; {until_file('go')}", replicas=2)
    stopped = stoker.submit(LAST_WORDS)
    shortened = stoker.submit("sleep 1000")
    orphaned = stoker.submit("echo $PPID >runner; echo $$ >child; exec sleep 1000")
    sweep = stoker.submit_spec(run=until_file("go"), sweep={"parameters": {"x": [1, 2, 3]}, "parallel": 1})
    for job in (failing, gang, stopped, shortened, orphaned):
        stoker.wait_for_state(job, "running")
    queued = stoker.submit("-c", "7", "echo waited")
    follower = stoker.spawn("logs", "--follow", failing)
    assert follower.stdout.readline() == "before\n"
    old_server = stoker.server()["pid"]

    # The old server answers new commands, and has to make do with a new link and a new helper process.
    install(BINARY.parent, folder)
    processes.kill(*stoker.processes("serve"))
    told = stoker.submit_spec(run="echo mixed", resources={"cpu": 0}, notify={"command": "echo $$ >told"})
    assert stoker.succeed(told) == "mixed\n"
    read_pid(stoker.work / "told")
    assert stoker.server()["pid"] == old_server

    # It is the old follower that starts the new server, which that of the earlier build could not.
    follower.send_signal(signal.SIGSTOP)
    processes.kill(old_server)
    if build == "earlier":
        stoker.server()
    follower.send_signal(signal.SIGCONT)
    stoker.write("go")
    assert follower.communicate(timeout=PATIENCE)[0] == "after\n"
    assert follower.returncode == 0
    assert Path(f"/proc/{stoker.server()['pid']}/exe").readlink() == stoker.binary

    assert stoker.wait(failing)["exit_code"] == 3
    stoker.run("wait", gang)
    assert stoker.logs(gang, "--task", 1).stdout == "1\n"
    assert stoker.run("exec", stopped, "--", "sh", "-c", "echo $STOKER_JOB_ID").stdout == f"{stopped}\n"
    stoker.wait_for_output(stopped, "ready")
    stoker.run("stop", stopped)
    assert stoker.wait(stopped)["state"] == "stopped"
    assert stoker.logs(stopped).stdout == "ready\nsaved\n"
    stoker.run("update", shortened, "--timeout", "0.1s")
    assert stoker.wait(shortened)["cause"] == "timeout"
    child = read_pid(stoker.work / "child")
    processes.kill(read_pid(stoker.work / "runner"))
    assert stoker.wait(orphaned)["cause"] == "node-lost"
    assert not processes.is_alive(child)
    assert stoker.succeed(queued) == "waited\n"
    stoker.run("wait", sweep)


@pytest.mark.parametrize("archive", HOMES, ids=lambda path: path.name)
def test_a_stored_home_opens_and_its_work_goes_on(stoker, archive):
    """tests/data/store_home.py says what is in it."""
    subprocess.run(["tar", "--extract", "--no-same-owner", "--file", archive], cwd=stoker.home, check=True)
    log = stoker.logs("done")
    assert (log.stdout, log.stderr.splitlines()[1]) == ("step 1 loss=0.5\n", "warning")
    assert [curve["last"] for curve in stoker.json("metrics", "done")[0]["curves"]] == [0.5]
    gang = stoker.show("gang")
    assert (gang["exit_code"], gang["first_failure"], gang["last_lines"].strip()) == (4, 1, "to blame")
    assert stoker.succeed("unseen") == "before\nafter\n"
    assert stoker.succeed("retried") == "try 1\ntry 2\n"
    assert stoker.succeed("queued") == "as submitted\n8\n"
    assert stoker.succeed("follower") == "made\n"
    stoker.run("wait", "sweep")
    assert [trial["trial"]["score"] for trial in stoker.json("trials", "sweep")] == [1, 2, 3]
    stoker.run("delete", "--outputs", *(job["id"] for job in stoker.jobs()))
    assert not list(stoker.home.glob("jobs/*"))
