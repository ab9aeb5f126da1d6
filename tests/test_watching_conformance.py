"""A job is watched in the same way on every cloud and engine. Jobs use only what BusyBox has."""

import re

import pytest

from harness import processes, wait_until
from harness.lab import targets

# It lives for as long as its metrics come, and falls silent once the test has killed the marked process.
JOB = """
if [ $STOKER_RANK = 0 ]; then
    (while :; do echo '{"loss": 1}' >>"$STOKER_METRICS"; sleep 0.2; done) &
    { sleep 7777; } 2>/dev/null
    kill $!
    exec sleep 1000
fi
kill -STOP $$
"""


@pytest.mark.parametrize("target", targets(sanitized=("ssh", "docker")))
def test_usage_metrics_stacks_and_a_hang(stoker_on, target):
    stoker = stoker_on(target)
    flags = ("-e", f"LAB_HOME={stoker.root.name}", "--replicas", 2, "--cpu", 0.1, "--hang-timeout", "4s")
    job = stoker.submit(*stoker.flags_for("busybox"), *flags, JOB)
    (holder,) = wait_until(lambda: stoker.processes("7777"), "the job to reach its hold")
    stoker.wait_for_state(job, "running")
    wait_until(lambda: (stoker.json("stacks", job)["odd"] or {}).get("task") == 1, "the stacks of both tasks")
    processes.kill(holder)

    ended = stoker.wait(job)
    assert (ended["state"], ended["cause"]) == ("failed", "hang")
    assert re.search(r"rank 1 is the odd one out: it is stopped .* the other is in \w*nanosleep", ended["message"])
    assert [group["processes"][0]["task"] for group in stoker.json("stacks", job)["groups"]][:2] == [1, 0]
    streams = {
        name: "".join(path.read_text() for path in stoker.home.rglob(name)) for name in ("metrics", "usage")
    }
    assert set(streams["metrics"].splitlines()) == {'{"loss": 1}'}
    assert max(int(line.split()[2]) for line in streams["usage"].splitlines()) > 0
