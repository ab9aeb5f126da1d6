"""A job from its name to its deletion: stop, delete, resubmit, get and gc."""

import os
from pathlib import Path

import pytest

from harness import PATIENCE, processes, wait_until
from harness.scripts import read_pid, until_file

STATES = ["queued", "preparing", "running", "stopping", "succeeded", "failed", "stopped"]


def job_in_state(stoker, state):
    """A job that stays in this state. Unless it is queued, its first process is noted in the file `pid`."""
    note = "echo $$ >pid"
    specs = {
        "preparing": {"setup": f"{note}; sleep 1000", "run": "touch ran"},
        "stopping": {"run": f"trap '' TERM; {note}; {until_file('saved')}", "grace": "1h"},
        "succeeded": {"run": note},
        "failed": {"run": f"{note}; false"},
    }
    if state == "queued":
        stoker.submit_spec(run="sleep 1000", resources={"cpu": 4})
    job = stoker.submit_spec(**specs.get(state, {"run": f"{note}; sleep 1000"}))
    if state != "queued":
        read_pid(stoker.work / "pid")
    if state in ("stopping", "stopped"):
        stoker.api.post(f"/jobs/{job}/stop")
    stoker.wait_for_state(job, state)
    return job


def resubmit(stoker, *arguments):
    return int(stoker.run("resubmit", *arguments).stdout)


# Names


@pytest.mark.parametrize("name", ["训练 1", "a/b?c#d%20", "..", "'; DROP TABLE jobs; --", "1e3", "名" * 128])
def test_a_name_is_any_printable_text(stoker, name):
    job = stoker.submit("-n", name, "--", "printenv", "STOKER_JOB_NAME")
    assert stoker.succeed(name) == f"{name}\n"
    assert (stoker.show(name)["id"], stoker.show(job)["name"]) == (job, name)


@pytest.mark.parametrize("name", ["123", "x" * 129, "two\nlines", "\x1b[2J"])
def test_a_bad_name_is_refused(stoker, name):
    result = stoker.run("submit", "-n", name, "--", "true", status=None)
    assert result.returncode in (1, 2)
    assert "name" in result.stderr
    assert "\x1b" not in result.stderr
    assert stoker.jobs() == []


def test_a_name_by_flag_is_refused_until_its_job_has_ended(stoker):
    first = stoker.submit("-n", "train", "--", "sleep", "1000")
    assert "train has not ended" in stoker.fail("submit", "-n", "train", "--", "true")
    stoker.run("stop", "train")
    stoker.wait(first)
    second = stoker.submit("-n", "train", "--", "true")
    assert stoker.show("train")["id"] == second != first


def test_a_name_from_a_file_gets_a_number(stoker):
    names = [stoker.show(stoker.submit_spec(name="train", run="sleep 1000"))["name"] for _ in range(3)]
    assert names[0] == "train"
    assert len(set(names)) == 3
    assert all(name.removeprefix("train-").isdigit() for name in names[1:])


def test_of_racing_submits_with_one_name_one_wins(stoker):
    stoker.server()
    racers = [stoker.spawn("submit", "-n", "train", "--", "sleep", "1000") for _ in range(10)]
    assert sorted(racer.wait(PATIENCE) for racer in racers) == [0] + [1] * 9
    assert len(stoker.jobs()) == 1


def test_an_id_is_never_used_again(stoker):
    first = stoker.submit("--", "true")
    stoker.run("delete", first)
    stoker.kill_server()
    assert stoker.submit("--", "true") > first


def test_events_tell_the_states_in_order(stoker):
    job = stoker.submit_spec(setup="true", run="true")
    stoker.succeed(job)
    events = stoker.json("events", job)
    states = list(dict.fromkeys(event["state"] for event in events))
    assert states == ["queued", "pending", "preparing", "running", "succeeded"]
    for key in ("sequence", "time"):
        assert [event[key] for event in events] == sorted(event[key] for event in events)


# Stop and delete


@pytest.mark.parametrize("state", ["queued", "preparing", "running"])
def test_stop(stoker, state):
    job = job_in_state(stoker, state)
    stoker.run("stop", job)
    stoker.run("wait", job, status=1)
    ended = stoker.show(job)
    assert (ended["state"], ended["cause"]) == ("stopped", "user")
    assert not (stoker.work / "ran").exists()


@pytest.mark.parametrize("state", ["succeeded", "failed", "stopped"])
def test_stop_leaves_an_ended_job_as_it_is(stoker, state):
    job = job_in_state(stoker, state)
    before = stoker.show(job)
    stoker.run("stop", job)
    assert stoker.show(job) == before


def test_stopping_at_any_moment_of_the_start(stoker):
    api = stoker.api
    jobs = []
    for requests_between in range(20):
        jobs.append(api.post("/jobs", {"spec": {"run": ["sleep", "1000"]}})["id"])
        for _ in range(requests_between):
            api.get("/server")
        api.post(f"/jobs/{jobs[-1]}/stop")
    assert {api.get(f"/jobs/{job}?wait=true")["state"] for job in jobs} == {"stopped"}


@pytest.mark.parametrize("state", STATES)
def test_delete(stoker, state):
    job = job_in_state(stoker, state)
    deletion = stoker.spawn("delete", job)
    if state == "stopping":
        wait_until(lambda: deletion.poll() is not None or "delet" in stoker.run("events", job, status=None).stdout)
        stoker.write("saved")
    assert deletion.wait(PATIENCE) == 0
    if state != "queued":
        assert not processes.is_alive(read_pid(stoker.work / "pid"))
    stoker.kill_server()
    assert job not in [listed["id"] for listed in stoker.jobs()]
    for command in ("show", "logs", "delete"):
        assert str(job) in stoker.fail(command, job)


def test_delete_ends_those_who_wait_for_the_job(stoker):
    job = stoker.submit_spec(run="echo ready; sleep 1000")
    waiter, follower = stoker.spawn("wait", job), stoker.spawn("logs", "-f", job)
    assert follower.stdout.readline() == "ready\n"
    stoker.run("delete", job)
    assert waiter.wait(PATIENCE) == 1
    assert follower.wait(PATIENCE) in (0, 1)


def packaged_job(stoker, script):
    stoker.write("project/train.sh", script)
    job = stoker.submit("-u", "project", "--", "sh", "train.sh")
    stoker.succeed(job)
    return stoker.show(job)


def test_delete_removes_the_log_and_says_where_the_jobs_files_stay(stoker):
    job = packaged_job(stoker, 'seq 70000 70009; echo 1 >"$STOKER_OUTPUT/model"; echo 2 >checkpoint')
    result = stoker.run("delete", job["id"])
    for path in (Path(job["output"], "model"), Path(job["workdir"], "checkpoint")):
        assert path.exists()
        assert str(path.parent) in result.stdout + result.stderr
    assert not [path for path in stoker.home.rglob("*") if path.is_file() and b"70004\n" in path.read_bytes()]


def test_delete_keeps_what_a_job_saved_beside_its_copy(stoker):
    job = packaged_job(stoker, "mkdir ../checkpoints; echo 1 >../checkpoints/last")
    folder = Path(job["workdir"]).parent
    assert stoker.json("delete", job["id"])[0]["kept"] == [str(folder)]
    assert sorted(folder.rglob("*")) == [folder / "checkpoints", folder / "checkpoints/last"]


def test_delete_leaves_nothing_of_a_job_that_made_nothing(stoker):
    job = packaged_job(stoker, "mkdir ../code.partial; touch ../code.partial/as-an-interrupted-unpacking-leaves")
    assert stoker.json("delete", job["id"])[0]["kept"] == []
    assert not Path(job["workdir"]).parent.exists()


def test_delete_with_outputs(stoker):
    outside = stoker.write("dataset/file")
    job = packaged_job(stoker, f'echo 1 >"$STOKER_OUTPUT/model"; ln -s {outside.parent} data; chmod a-w .')
    stoker.run("delete", "--outputs", job["id"])
    assert not Path(job["output"]).exists()
    assert not Path(job["workdir"]).exists()
    assert outside.exists()


def test_delete_never_touches_the_users_own_folder(stoker):
    job = stoker.submit("--", "touch", "made")
    stoker.succeed(job)
    stoker.run("delete", "--outputs", job)
    assert (stoker.work / "made").exists()


# Resubmit

COUNTING = 'echo x >>checkpoint; echo x >>"$STOKER_OUTPUT/model"; cat checkpoint "$STOKER_OUTPUT/model" | wc -l'


def test_resubmit_starts_afresh_and_resume_goes_on(stoker):
    first = packaged_job(stoker, COUNTING)["id"]
    assert stoker.succeed(resubmit(stoker, first)) == "2\n"
    resumed = resubmit(stoker, first, "--resume")
    assert stoker.succeed(resumed) == "4\n"
    assert stoker.succeed(resubmit(stoker, resumed, "--resume")) == "6\n"
    assert stoker.logs(first).stdout == "2\n"


def test_files_stay_while_a_resumed_job_uses_them(stoker):
    first = packaged_job(stoker, COUNTING)["id"]
    resumed = resubmit(stoker, first, "--resume")
    stoker.succeed(resumed)
    stoker.run("delete", "--outputs", first)
    assert stoker.succeed(resubmit(stoker, resumed, "--resume")) == "6\n"


def test_files_stay_while_a_resumed_job_that_is_being_deleted_saves_its_work(stoker):
    save = f'{until_file(stoker.work / "gate")}; cp train.sh "$STOKER_OUTPUT/model"; exit'
    stoker.write("project/train.sh", f"save() {{ {save}; }}; trap save TERM; echo ready; sleep $PAUSE & wait")
    first = stoker.submit("-u", "project", "-e", "PAUSE=0", "--", "sh", "train.sh")
    stoker.succeed(first)
    resumed = resubmit(stoker, first, "--resume", "-e", "PAUSE=1000")
    stoker.wait_for_output(resumed, "ready")
    output = stoker.show(resumed)["output"]
    deletion = stoker.spawn("delete", resumed)
    wait_until(lambda: "deletion" in stoker.run("events", resumed).stdout)
    stoker.run("delete", first)
    stoker.write("gate")
    assert deletion.wait(PATIENCE) == 0
    assert Path(output, "model").exists()


def test_two_jobs_never_run_on_the_same_files(stoker):
    job = stoker.submit("--", "sleep", "1000")
    assert str(job) in stoker.fail("resubmit", job, "--resume")
    assert len(stoker.jobs()) == 1


def test_resubmit_keeps_the_origin_and_takes_flags(stoker):
    script = 'echo "$INHERITED $RATE $SEED"; pwd'
    first = stoker.submit("-e", "RATE=1", "-e", "SEED=7", "--", "sh", "-c", script, env={"INHERITED": "old"})
    stoker.succeed(first)
    again = int(
        stoker.run("resubmit", first, "-e", "RATE=2", "-M", "200M", cwd="/", env={"INHERITED": "new"}).stdout
    )
    assert stoker.succeed(again) == f"old 2 7\n{stoker.work}\n"
    assert stoker.show(again)["memory"] == 200 << 20


# Get and gc

MAKER = """
mkdir -p checkpoints "$STOKER_OUTPUT/plots"
head -c 300000 /dev/urandom | tee checkpoints/last >"$STOKER_OUTPUT/model"
printf odd >"$STOKER_OUTPUT/plots/$(printf 'a b\\377%%')"
chmod 755 "$STOKER_OUTPUT/model"
ln -s last checkpoints/best
"""


def files_in(folder):
    return {str(path.relative_to(folder)) for path in folder.rglob("*") if not path.is_dir()}


def test_get_downloads_what_the_job_made(stoker):
    job = packaged_job(stoker, MAKER)
    stoker.run("get", job["id"], "-o", "got")
    got = stoker.work / "got"
    assert files_in(got) == {"model", os.fsdecode(b"plots/a b\xff%"), "checkpoints/last", "checkpoints/best"}
    assert (got / "model").read_bytes() == Path(job["output"], "model").read_bytes()
    assert os.access(got / "model", os.X_OK)
    assert os.readlink(got / "checkpoints/best") == "last"


def test_get_takes_a_path(stoker):
    job = packaged_job(stoker, MAKER)["id"]
    stoker.run("get", job, "checkpoints", "-o", "got")
    assert files_in(stoker.work / "got") == {"checkpoints/last", "checkpoints/best"}
    assert "absent" in stoker.fail("get", job, "absent", "-o", "got")


def test_gc_removes_only_what_no_job_uses(stoker):
    deleted = packaged_job(stoker, "echo deleted")["id"]
    kept = packaged_job(stoker, 'echo kept; touch "$STOKER_OUTPUT/model"')
    stoker.run("delete", deleted)
    assert stoker.json("gc")["packages"] == 1
    assert stoker.json("gc") == {"packages": 0, "environments": 0, "runners": 0, "bytes": 0, "skipped": []}

    assert stoker.logs(kept["id"]).stdout == "kept\n"
    assert Path(kept["output"], "model").exists()
    assert stoker.succeed(resubmit(stoker, kept["id"])) == "kept\n"
    assert stoker.logs(packaged_job(stoker, "echo deleted")["id"]).stdout == "deleted\n"
