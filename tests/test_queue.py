"""The queue packs by CPU and memory, says why a job waits, and starves nobody. Homes have 4 CPUs and 4 GiB."""

import pytest

from harness.scripts import until_file


def hold(stoker, name, priority=0, **resources):
    """Submits a job that notes its start in the file `order`, and runs until the file NAME exists."""
    run = f"echo {name} >>order; {until_file(name)}"
    return stoker.submit_spec(name=name, run=run, resources=resources, priority=priority)


def states(stoker):
    return {job["name"]: job["state"] for job in stoker.jobs()}


def finish_all(stoker):
    """Returns the names of the jobs in the order in which they started."""
    jobs = stoker.jobs()
    for job in jobs:
        stoker.write(job["name"])
    for job in jobs:
        stoker.wait(job["id"])
    return (stoker.work / "order").read_text().split()


@pytest.mark.parametrize(
    ("resources", "fitting", "word"),
    [({}, 4, "CPU"), ({"cpu": 0.8}, 5, "CPU"), ({"cpu": 0.1, "memory": "1.5G"}, 2, "memory")],
)
def test_packing(stoker, resources, fitting, word):
    *running, waiting = [hold(stoker, f"job{index}", **resources) for index in range(fitting + 1)]
    for job in running:
        stoker.wait_for_state(job, "running")
    shown = stoker.show(waiting)
    assert shown["state"] == "queued"
    assert word in shown["message"]
    assert shown["message"] in stoker.run("show", waiting).stdout

    stoker.write("job0")
    stoker.wait_for_state(waiting, "running")


def test_a_job_that_reserves_nothing_starts_on_a_full_machine(stoker):
    hold(stoker, "whole", cpu=4, memory="4G")
    hold(stoker, "waiting", cpu=4)
    assert stoker.succeed(stoker.submit("-c", "0", "--", "echo", "ran")) == "ran\n"


@pytest.mark.parametrize(
    ("flags", "words"), [(["-c", "5"], ["5", "4", "CPU"]), (["-M", "9G"], ["9", "4", "memory"])]
)
def test_a_request_that_can_never_fit_is_refused(stoker, flags, words):
    error = stoker.fail("submit", *flags, "--", "true")
    assert all(word in error for word in words), error
    assert stoker.jobs() == []


def test_jobs_start_by_priority_and_then_by_age(stoker):
    hold(stoker, "first", cpu=4)
    for name, priority in [("low", -1), ("old", 0), ("high", 5), ("young", 0), ("raised", 0)]:
        hold(stoker, name, priority, cpu=4)
    stoker.run("update", "raised", "--priority", "9")
    assert finish_all(stoker) == ["first", "raised", "high", "old", "young", "low"]


def test_small_jobs_do_not_starve_a_large_one(stoker):
    stoker.wait_for_state(hold(stoker, "first", cpu=1), "running")
    large = hold(stoker, "large", cpu=4)
    small = hold(stoker, "small", cpu=1)
    assert states(stoker) == {"first": "running", "large": "queued", "small": "queued"}
    assert f"job {large}" in stoker.show(small)["message"]
    assert finish_all(stoker) == ["first", "large", "small"]


def test_a_small_job_fills_a_gap_that_the_large_one_will_not_need(stoker):
    hold(stoker, "first", cpu=2)
    large = hold(stoker, "large", cpu=3)
    stoker.wait_for_state(hold(stoker, "small", cpu=1), "running")
    assert stoker.show(large)["state"] == "queued"
    stoker.write("first")
    stoker.wait_for_state(large, "running")


@pytest.mark.parametrize("command", ["stop", "delete"])
def test_removing_a_waiting_job_admits_those_behind_it(stoker, command):
    hold(stoker, "first", cpu=1)
    large = hold(stoker, "large", cpu=4)
    small = hold(stoker, "small", cpu=1)
    stoker.run(command, large)
    stoker.wait_for_state(small, "running")
    assert "large" not in finish_all(stoker)


def test_a_new_server_keeps_reservations_and_order(stoker):
    stoker.wait_for_state(hold(stoker, "first", cpu=4), "running")
    hold(stoker, "old", cpu=4)
    hold(stoker, "high", 1, cpu=4)
    stoker.kill_server()
    assert states(stoker) == {"first": "running", "old": "queued", "high": "queued"}
    assert stoker.api.get("/clouds")[0]["cpus_used"] == 4
    assert finish_all(stoker) == ["first", "high", "old"]
    assert stoker.api.get("/clouds")[0]["cpus_used"] == 0


def test_a_job_that_no_longer_fits_waits_without_holding_up_others(stoker):
    hold(stoker, "first", cpu=1)
    large = hold(stoker, "large", cpu=4)
    stoker.run("server", "stop")
    stoker.configure(local={"cpus": 2})
    assert stoker.succeed(stoker.submit("--", "echo", "ran")) == "ran\n"
    shown = stoker.show(large)
    assert shown["state"] == "queued"
    assert "only 2" in shown["message"]


def test_whole_gangs_take_turns_among_small_jobs(stoker):
    def hold_gang(name):
        run = f"[ $STOKER_RANK != 0 ] || echo {name} >>order; {until_file(name)}"
        return stoker.submit_spec(name=name, run=run, replicas=4, resources={"cpu": 1})

    names = ["early", "gang1", "small1", "gang2", "small2"]
    jobs = [hold_gang(name) if name.startswith("gang") else hold(stoker, name) for name in names]
    assert stoker.show(jobs[1])["message"] == "waiting for 4 CPUs (3 of 4 free) for its 4 tasks"
    assert f"behind job {jobs[1]}" in stoker.show(jobs[2])["message"]
    assert finish_all(stoker) == names


def test_a_gang_that_can_never_fit_is_refused(stoker):
    error = stoker.fail("submit", "--replicas", "3", "-c", "2", "true")
    assert "needs 6 CPUs for its 3 tasks, and there are only 4" in error
    assert stoker.jobs() == []
