"""Frameworks of type mpi, and what all frameworks share. test_ray.py has Ray, and test_opus.py opus's formats."""

import json
import os
import signal
import time

import pytest

from harness import REPOSITORY, processes, wait_until
from harness.lab import targets
from harness.scripts import LAST_WORDS, until_file


def launch(stoker, *flags):
    return stoker.launch("--type", "mpi", "--wait", *flags)


def ending(stoker, job):
    ended = stoker.wait(job)
    return ended["state"], ended["cause"]


def ids(stoker, *words):
    return [item["id"] for item in stoker.json(*words)]


def test_a_job_has_the_framework_s_setup_and_not_the_submitter_s_variables(stoker):
    framework = launch(stoker, "--setup", "export FROM_SETUP=yes", "-e", "FROM_ENV=too")
    script = 'echo "$FROM_SETUP $FROM_ENV $OWN [$LATER] $STOKER_JOB_ID $PWD"; exit 3'
    result = stoker.run("run", "-f", framework, "-e", "OWN=mine", script, env={"LATER": "no"}, status=3)
    assert result.stdout == f"yes too mine [] 2 {stoker.work}\n"
    assert (stoker.show(2)["framework"], stoker.show(2)["cause"]) == (framework, "exit")
    assert stoker.wait(int(stoker.run("resubmit", 2).stdout))["framework"] == framework
    assert stoker.show(framework)["status"] == "UP"


def test_jobs_queue_against_what_the_framework_holds(stoker):
    framework = launch(stoker, "--replicas", 2, "-c", 2, "-M", "1G")
    assert "never start in its framework" in stoker.fail("submit", "-f", framework, "-c", 3, "true")
    gang = stoker.submit("-f", framework, "--replicas", 2, "-c", 2, until_file("go"))
    waiting = stoker.submit("-f", framework, "cd /", "echo second")
    assert waiting in ids(stoker, "job", "list", "-s", "PENDING", "-f", framework)
    stoker.wait_for_state(gang, "running")
    assert "CPU" in stoker.show(waiting)["message"]
    assert stoker.json("cloud", "list")[0]["cpus_used"] == 4
    stoker.write("go")
    assert stoker.succeed(waiting) == "second\n"


def test_jobs_share_out_only_the_framework_s_gpus(stoker):
    stoker.configure(local={"gpus": [{"model": "A100", "count": 4}], "gpu_locks": str(stoker.root / "locks")})
    outside = stoker.submit("-g", 1, until_file("go"))
    stoker.wait_for_state(outside, "running")
    framework = launch(stoker, "-g", 2, "-c", 2)
    held = {str(device) for device in stoker.show(framework)["tasks"][0]["devices"]}
    jobs = [
        stoker.submit("-f", framework, "-g", "A100:1", f"echo $CUDA_VISIBLE_DEVICES; {until_file('go')}")
        for _ in "ab"
    ]
    assert {stoker.wait_for_output(job, "\n").strip() for job in jobs} == held
    assert "never start" in stoker.fail("submit", "-f", framework, "-g", 3, "true")
    stoker.write("go")
    assert stoker.run("run", "-f", framework, "echo [$CUDA_VISIBLE_DEVICES]").stdout == "[]\n"


def test_a_job_waits_for_its_framework_and_fails_with_its_setup(stoker):
    framework = stoker.launch("--type", "mpi", "--setup", f"{until_file('go')}; test -e fine || no-such-tool")
    job = stoker.submit("-f", framework, "echo in")
    assert stoker.show(job)["message"] == f"waiting for framework {framework} to come up"
    assert stoker.show(framework)["status"] == "INIT"
    stoker.write("go")
    assert (ending(stoker, framework), ending(stoker, job)) == (
        ("failed", "setup"),
        ("stopped", "framework-ended"),
    )
    assert "no-such-tool" in stoker.show(framework)["last_lines"]
    assert "setup failed" in stoker.show(job)["message"]
    assert "no-such-tool" in stoker.fail(
        "framework", "launch", "--type", "mpi", "--setup", "no-such-tool", "--wait"
    )

    (stoker.work / "go").unlink()
    again = int(stoker.run("resubmit", framework).stdout)
    job = int(stoker.run("resubmit", job, "-f", again).stdout)
    stoker.write("fine")
    stoker.write("go")
    assert stoker.succeed(job) == "in\n"


def test_a_job_that_was_sent_early_fails_if_it_can_never_fit(stoker):
    framework = stoker.launch("--type", "mpi", "-c", 1, "--setup", until_file("go"))
    misfit = stoker.submit("-f", framework, "-g", "A100:2", "true")
    fitting = stoker.submit("-f", framework, "echo in")
    stoker.write("sweep.yaml", "run: echo $n\nsweep: {parameters: {n: [1, 2]}, parallel: 1}\n")
    sweep = stoker.submit("sweep.yaml", "-f", framework, "-g", "A100:2")
    stoker.write("go")
    assert ending(stoker, misfit) == ("failed", "start")
    assert "needs 2 A100 GPUs, and there is none" in stoker.show(misfit)["message"]
    assert stoker.succeed(fitting) == "in\n"
    assert ending(stoker, sweep) == ("failed", "start")


def test_a_stopped_framework_gives_its_jobs_one_term_and_ends_them(stoker):
    framework = launch(stoker, "--replicas", 2, "-c", 1)
    counting = "trap 'echo term; n=1' TERM; echo ready; until [ $n ]; do sleep 0.05; done; sleep 0.2"
    gang = stoker.submit("-f", framework, "--replicas", 2, counting)
    queued = stoker.submit("-f", framework, "true")
    wait_until(lambda: stoker.logs(gang).stdout.count("ready") == 2)
    assert stoker.run("framework", "stop", framework).stdout == f"framework {framework} (mpi) stopped\n"
    assert [(stoker.show(job)["state"], stoker.show(job)["cause"]) for job in (gang, queued)] == [
        ("stopped", "framework-ended")
    ] * 2
    assert stoker.logs(gang).stdout.count("term") == 2
    assert "has ended" in stoker.fail("submit", "-f", framework, "true")
    assert list(stoker.scratch.iterdir()) == []
    stoker.run("framework", "delete", framework)
    assert "ready" in stoker.logs(gang).stdout


def test_a_killed_framework_leaves_nothing(stoker):
    framework = launch(stoker)
    job = stoker.submit("-f", framework, "trap '' TERM HUP; echo $$; sleep 1000")
    pid = int(stoker.wait_for_output(job, "\n"))
    runner = min(pid for pid in stoker.processes("run") if f"/jobs/{framework}-" in processes.arguments_of(pid)[2])
    processes.kill(runner)
    assert ending(stoker, job) == ("stopped", "framework-ended")
    assert (ending(stoker, framework), processes.is_alive(pid)) == (("failed", "node-lost"), False)
    assert list(stoker.scratch.iterdir()) == []


def test_a_job_s_own_end_is_not_its_framework_s(stoker):
    framework = launch(stoker, "-c", 4)
    stopped = stoker.submit("-f", framework, LAST_WORDS)
    timed = stoker.submit("-f", framework, "-t", "0.2s", "sleep 1000")
    lost = stoker.submit("-f", framework, "echo $PPID; sleep 1000")
    stoker.wait_for_output(stopped, "ready")
    assert stoker.run("exec", stopped, "--", "sh", "-c", "echo $STOKER_JOB_ID").stdout == f"{stopped}\n"
    stoker.run("stop", stopped)
    processes.kill(int(stoker.wait_for_output(lost, "\n")))
    assert [ending(stoker, job)[1] for job in (stopped, timed, lost)] == ["user", "timeout", "node-lost"]
    assert stoker.logs(stopped).stdout == "ready\nsaved\n"
    assert stoker.show(framework)["status"] == "UP"


def test_frameworks_and_their_jobs_outlive_the_server(stoker):
    framework = launch(stoker)
    running = stoker.submit("-f", framework, f"echo before; {until_file('go')}; echo after")
    queued = stoker.submit("-f", framework, f"echo ready; {until_file('fail')}; touch failed; exit 5")
    stoker.wait_for_output(running, "before")
    stoker.kill_server()
    stoker.write("go")
    assert stoker.succeed(running) == "before\nafter\n"

    # Both end unseen, and each for its own reason.
    stoker.wait_for_output(queued, "ready")
    last = stoker.submit("-f", framework, "true")
    stoker.kill_server()
    stoker.write("fail")
    wait_until(
        lambda: not any(f"/jobs/{queued}-" in processes.arguments_of(pid)[2] for pid in stoker.processes("run"))
    )
    for pid in stoker.processes("run"):
        os.kill(pid, signal.SIGTERM)
    wait_until(lambda: not stoker.processes("run"))
    assert [ending(stoker, job)[1] for job in (queued, last)] == ["exit", "framework-ended"]


def test_an_idle_framework_frees_itself_without_the_server(stoker):
    framework = stoker.launch(
        "--type", "mpi", "--replicas", 2, "--idle-timeout", "1s", "--setup", until_file("up")
    )
    gang = stoker.submit("-f", framework, "--replicas", 2, f"[ $STOKER_RANK = 0 ] || {until_file('go')}")
    stoker.write("up")
    stoker.wait_for_state(gang, "running")
    time.sleep(2)  # longer than the timeout
    assert stoker.show(framework)["status"] == "UP"
    stoker.run("server", "stop")
    stoker.write("go")
    wait_until(lambda: not stoker.processes(), "the framework to end")
    assert stoker.wait(gang)["state"] == "succeeded"
    assert stoker.wait(framework)["message"] == "it was idle for its idle_timeout of 1s"


def test_a_job_brings_its_own_framework(stoker):
    own = {"type": "mpi", "replicas": 2, "setup": "export WHERE=inside"}
    job = stoker.submit_spec(run="echo $WHERE", replicas=2, framework=own)
    assert stoker.succeed(job).count("inside") == 2
    assert stoker.wait(stoker.show(job)["framework"])["state"] == "stopped"

    waiting = stoker.submit_spec(run="true", framework=own | {"setup": "sleep 1000"})
    stoker.run("stop", waiting)
    assert stoker.wait(waiting - 1)["state"] == "stopped"

    too_large = stoker.write(
        "job.json", json.dumps({"run": "true", "replicas": 3, "resources": {"cpu": 1}, "framework": own})
    )
    assert "never start in its framework" in stoker.fail("submit", too_large)
    assert ids(stoker, "framework", "list") == [3, 1]


def test_lists_and_their_filters(stoker):
    first, second = launch(stoker, "-n", "one"), launch(stoker, "-n", "two")
    jobs = [stoker.submit("-f", framework, "sleep 1000") for framework in ("one", second)]
    plain = stoker.submit("true")
    stoker.run("framework", "stop", "two")
    assert ids(stoker, "list") == [plain, jobs[1], jobs[0]]
    assert ids(stoker, "job", "list", "-f", first) == jobs[:1]
    assert ids(stoker, "job", "list", "-f", first, "-f", second, "-f", "two") == jobs[::-1]
    assert ids(stoker, "job", "list", "-s", "TERMINATED", "-f", first, "-f", second) == jobs[1:]
    assert ids(stoker, "framework", "list", "-s", "up", "-s", "STOPPED", "-cp", "LOCAL") == [second, first]
    assert ids(stoker, "framework", "list", "-s", "up") == [first]
    assert ids(stoker, "framework", "list", "-cp", "slurm") == []
    assert stoker.run("framework", "list").stdout.split()[:8] == [
        "ID",
        "NAME",
        "AGE",
        "TYPE",
        "CLOUD",
        "GROUP",
        "HEAD_IP",
        "STATUS",
    ]
    stoker.run("framework", "delete", "--all")
    assert ids(stoker, "framework", "list") == [first]
    stoker.run("framework", "delete", "--all", "--force")
    assert (ids(stoker, "framework", "list"), ending(stoker, jobs[0])[1]) == ([], "framework-ended")


@pytest.mark.parametrize(
    ("words", "status", "complaint"),
    [
        ("submit -f 9 true", 1, "there is no framework 9;"),
        ("submit -f 2 true", 1, "which is a job"),
        ("list -f 9", 1, "there is no framework 9;"),
        ("framework stop 2", 1, "which is a job"),
        ("framework dashboard 1", 1, "not a Ray framework"),
        ("framework list -s asleep", 2, "unknown status"),
        ("framework launch", 2, "--type ray"),
        ("framework launch --type spark", 2, "use ray or mpi"),
        ("framework launch --type mpi --launcher torch", 2, "takes no `launcher`"),
        ("framework launch --type mpi -g 0.5", 2, "holds whole GPUs"),
        ("submit -f 1 -d busybox true", 1, "framework's image"),
        ("submit -f 1 --cloud other true", 1, "is on local"),
    ],
)
def test_mistakes_are_named(stoker, words, status, complaint):
    launch(stoker)
    stoker.submit("true")
    assert complaint in stoker.fail(*words.split(), status=status)


@pytest.mark.parametrize("target", targets(sanitized=("slurm-login", "docker", "kubernetes-storageless")))
def test_on_every_cloud(stoker_on, target):
    stoker = stoker_on(target)
    stoker.write("data", "shipped\n")
    framework = stoker.launch("--type", "mpi", "--replicas", 2, *stoker.flags, "--setup", "export WORD=inside")
    script = 'echo "$WORD $(cat data)"; echo made >"$STOKER_OUTPUT/rank-$STOKER_RANK"'
    gang = stoker.submit("-f", framework, "-u", ".", "--replicas", 2, script)
    assert stoker.succeed(gang).count("inside shipped") == 2

    job = stoker.submit("-f", framework, "-u", "none", LAST_WORDS)
    stoker.wait_for_output(job, "ready")
    stoker.kill_server()
    assert stoker.run("exec", job, "--", "sh", "-c", "echo $WORD").stdout == "inside\n"
    stoker.run("get", gang, "-o", "fetched")
    assert sorted(path.name for path in (stoker.work / "fetched").rglob("rank-*")) == ["rank-0", "rank-1"]
    stoker.run("delete", "--outputs", gang)

    stoker.run("framework", "stop", framework)
    assert (ending(stoker, job), stoker.logs(job).stdout) == (("stopped", "framework-ended"), "ready\nsaved\n")
    wait_until(lambda: not stoker.slurm_jobs(), "Slurm to have its nodes back")


@pytest.mark.extended("lab")
@pytest.mark.unsanitized
def test_mpirun_across_the_nodes_of_a_slurm_allocation(stoker_on):
    stoker = stoker_on("slurm-login")
    for path in (REPOSITORY / "examples/mpi").iterdir():
        stoker.write(path.name, path.read_bytes())
    nodes = {"type": "mpi", "replicas": 2, "resources": {"cpu": 1}, "slurm": {"options": ["--ntasks-per-node=1"]}}
    framework = stoker.launch("--cloud", stoker.cloud, stoker.write("nodes.json", json.dumps(nodes)))
    for command in ([], ["mpirun python3 pi.py"]):
        job = stoker.submit("stoker.yaml", *command, "-f", framework, "-c", 1)
        assert "3.14159" in stoker.succeed(job)
        assert len({task["host"] for task in stoker.show(job)["tasks"]}) == 2
    assert len(stoker.slurm_jobs()) == 1

    stoker.lab.run("login", "scancel", *stoker.slurm_jobs())
    assert stoker.wait(framework)["message"] == "it was cancelled in Slurm"
