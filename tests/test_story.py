"""A day in a lab, from signing in to the result, on real parts."""

from contextlib import closing

import pytest

from harness.ftp import Client
from harness.lab import targets
from harness.notebook import MOUNTED, Browser, jupyter_flags
from harness.terminal import Terminal
from harness.wheels import build_wheel

TRAIN = """
import os, pathlib, sys, time
sys.path.append("/tmp/site")
import averages

home, rank, size = pathlib.Path("/userhome"), int(os.environ["STOKER_RANK"]), int(os.environ["STOKER_SIZE"])
share = (home / "numbers.txt").read_text().split()[rank::size]
print("mean", averages.mean(map(float, share)), flush=True)
while not (home / "enough").exists():
    time.sleep(0.05)
(home / f"result-{rank}").write_text(str(averages.mean(map(float, share))))
"""


@pytest.mark.extended("jupyter")
@pytest.mark.parametrize("target", targets("rootless", "kubernetes", sanitized=[]))
def test_from_signing_in_to_the_result(team_on, target):
    # A pod's image must be in a registry to be built upon.
    base, part = (
        ("registry.test/pulled:python", "pushed-python")
        if target == "kubernetes"
        else ("localhost/python:test", "registry")
    )
    team = team_on(
        target,
        cloud={"allow": {"mounts": [f"{path}:ro" for path in MOUNTED]}},
        default_cloud=lambda team: team.admin.cloud,
        queues=lambda team: {"small": {"cloud": team.admin.cloud, "presets": {"shared": {"cpu": 0}}}},
        files=lambda team: {"ftp": f"{team.address}:2121"},
        images=lambda team: {
            "registry": f"registry.test/{team.folder.name}",
            "public": {"python": base},
        },
    )
    team.lab.up(part)
    alice = team.alice
    assert alice.json("whoami")["user"]["name"] == "alice"
    place = ["-q", "small", "--preset", "shared"]

    wheel = build_wheel(alice.work, "averages", code="from statistics import mean\n")
    alice.write("numbers.txt", "1 10 2 20 3 30\n")
    ftp = Client(alice, team.certificate)
    assert ftp.lftp(f"put numbers.txt; put {wheel.name}") == ""

    link = alice.json("debug", *place, "-d", "python", *jupyter_flags(alice))
    with Browser(alice).open(link["url"]).start_kernel() as kernel:
        assert kernel.run("print(open('numbers.txt').read(), end='')") == "1 10 2 20 3 30\n"
        # The lab's pods are not root, so this goes where anybody may write.
        assert "Successfully installed" in kernel.run(f"%pip install --no-index --target /tmp/site {wheel.name}")
    alice.run("commit", "notebook", "workbench")
    alice.run("stop", "notebook")

    alice.write("project/train.py", TRAIN)
    job = alice.submit(*place, "-d", "workbench", "-u", "project", "--replicas", 2, "--", "python3", "train.py")
    for mean in ("mean 2.0", "mean 20.0"):
        alice.wait_until_ready(job, mean)
    assert team.bob.jobs() == []
    with closing(Terminal(alice, "exec", job, "--task", 1)) as terminal:
        terminal.type('echo "rank=$STOKER_RANK"; touch /userhome/enough\n')
        terminal.expect("rank=1")
        alice.succeed(job)

    assert ftp.lftp("cat result-0") == "2.0"
    alice.run("files", "get", "/userhome/result-1")
    assert (alice.work / "result-1").read_text() == "20.0"
