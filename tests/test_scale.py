"""A long history and a long queue: what is shown of them, and what is read. bench/scale.py has the times."""

import json
import re
import sqlite3
from collections import Counter
from contextlib import ExitStack, closing
from pathlib import Path

from harness.history import copy_job
from harness.scripts import until_file

PAGE = 4096


def block(stoker):
    job = stoker.submit_spec(run=until_file("go"), resources={"cpu": 4}, timeout="1d")
    stoker.wait_for_state(job, "running")
    return job


def multiply(stoker, job, count):
    stoker.run("server", "stop")
    return copy_job(stoker.home, job, count)


def listed(result):
    return [int(line.split()[0]) for line in result.stdout.splitlines()[1:]]


def bytes_read(pid):
    return int(re.search(r"rchar: (\d+)", Path(f"/proc/{pid}/io").read_text())[1])


def test_no_query_reads_more_for_a_longer_history(stoker):
    """The database has a cache of half a megabyte, so a plan that scans a table or an index shows in reads."""
    ended = stoker.submit("--", "true")
    stoker.succeed(ended)
    sweep = stoker.submit("--sweep", "i=1..2", "true")
    stoker.wait(sweep)
    block(stoker)

    def measure():
        pid = stoker.server()["pid"]
        api = stoker.api
        reads = {"start": bytes_read(pid)}
        actions = {
            "list": lambda: stoker.run("list"),
            "list by state": lambda: stoker.run("list", "-s", "failed", "-s", "queued", "--json"),
            "frameworks": lambda: stoker.run("framework", "list"),
            "show by name": lambda: stoker.run("show", "run-5000"),
            "events": lambda: stoker.run("events", "run-5000"),
            "trials": lambda: stoker.run("trials", sweep),
            "submit and delete": lambda: stoker.run("delete", stoker.submit("--", "true")),
            "gc": lambda: stoker.run("gc"),
            "console": lambda: api.get("/search/jobs"),
            "prometheus": lambda: api.request("GET", "/metrics"),
        }
        for name, action in actions.items():
            before = bytes_read(pid)
            action()
            reads[name] = bytes_read(pid) - before
        stoker.succeed(stoker.submit("-c", "0", "--", "true"))
        return reads

    # Beyond the newest 10,000 jobs, whose keys a start reads.
    multiply(stoker, ended, 11_000)
    short = measure()
    multiply(stoker, ended, 30_000)
    long = measure()
    assert {name: size for name, size in long.items() if size > short[name] + 50 * PAGE} == {}
    assert stoker.api.get("/search/jobs")["counts"]["succeeded"] == 41_004


def test_a_long_queue_is_abridged_only_for_people_and_outlasts_a_restart(stoker):
    done = stoker.submit("--", "true")
    stoker.succeed(done)
    ended = multiply(stoker, done, 300)
    blocker = block(stoker)
    first = stoker.submit("-c", "4", "--", "sh", "-c", "echo $STOKER_JOB_NAME; sleep 1000")
    queued = [first, *multiply(stoker, first, 1050)]  # more than a start reads at once

    table = stoker.run("list")
    assert listed(table) == [*queued[:-6:-1], *queued[4::-1], blocker, *ended[:-21:-1]]
    assert "1041 more jobs are queued; -s queued shows them" in table.stderr
    assert "Older jobs are not shown" in table.stderr
    assert "waiting for 4 CPUs" in table.stdout.splitlines()[1]
    assert listed(stoker.run("list", "-n", "280"))[11:] == list(ended[:-281:-1])
    assert listed(stoker.run("list", "-s", "queued")) == queued[::-1]
    everything = stoker.run("list", "--all")
    assert (listed(everything), everything.stderr) == (list(range(queued[-1], 0, -1)), "")
    text = stoker.run("list", "--json").stdout
    assert [job["id"] for job in json.loads(text)] == [*queued[::-1], blocker, *ended[:-21:-1]]
    assert text == json.dumps(json.loads(text), indent=2) + "\n"

    assert stoker.server()["jobs"] == {"queued": len(queued), "active": 1}
    usage = stoker.api.get("/activity")
    assert ([job["id"] for job in usage["jobs"]], usage["omitted"]) == ([blocker, *queued[:999]], 52)
    assert stoker.show(first)["estimated_start"]
    assert "has not ended yet" in stoker.fail("submit", "-n", f"run-{queued[7]}", "--", "true")
    assert "still using those files" in stoker.fail("resubmit", "--resume", "-n", "again", queued[7])

    urgent = queued[-2]
    stoker.run("update", urgent, "--priority", "1")
    stoker.kill_server()
    stoker.run("delete", queued[8])
    stoker.write("go")
    assert stoker.wait_for_output(urgent, "\n") == f"run-{urgent}\n"
    assert len(stoker.run("stop", "-s", "queued").stdout.splitlines()) == len(queued) - 2
    assert stoker.server()["jobs"] == {"queued": 0, "active": 1}
    stoker.run("stop", urgent)

    stoker.run("server", "stop")
    with closing(sqlite3.connect(stoker.home / "stoker.db")) as database:
        states = Counter(state for (state,) in database.execute("SELECT state FROM jobs"))
        assert dict(database.execute("SELECT state, count FROM job_counts WHERE count != 0")) == states
    assert states == {"succeeded": 302, "stopped": len(queued) - 1}


def test_a_file_that_is_submitted_again_and_again_gets_the_next_suffix(stoker):
    block(stoker)
    jobs = [stoker.submit_spec(name="again", run="true") for _ in range(11)]
    assert [job["name"] for job in stoker.jobs()[::-1][1:]] == ["again", *(f"again-{n}" for n in range(2, 12))]
    stoker.run("stop", jobs[1])
    assert stoker.show(stoker.submit_spec(name="again", run="true"))["name"] == "again-2"


def test_more_follow_a_log_than_the_soft_limit_on_files_allows(stoker):
    stoker.prefix = ["prlimit", "--nofile=64:1024"]
    job = stoker.submit_spec(run=f"ulimit -n; {until_file('go')}; echo news; sleep 1000")
    api = stoker.api
    with ExitStack() as stack:
        path = f"/jobs/{job}/logs?follow=true&stream=stdout"
        followers = [stack.enter_context(api.stream("GET", path)) for _ in range(150)]
        assert {follower.readline() for follower in followers} == {b"64\n"}
        for follower in followers[::3]:
            follower.close()
        stoker.write("go")
        assert {follower.readline() for follower in followers if not follower.closed} == {b"news\n"}
