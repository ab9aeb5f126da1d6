"""Slurm, through the lab's real cluster. What every cloud must do is in test_conformance.py.

Faults that a healthy cluster cannot be made to show come from wrappers around Slurm's real commands.
"""

import re
import time

import pytest

from harness.waiting import wait_until

pytestmark = pytest.mark.extended("lab")

QUICK = {"poll_interval": "0.2s"}
HELD = {"options": ["--begin=now+1hour"]}


@pytest.fixture
def slurm(stoker_on):
    """Makes a home on the login node, whose PATH begins with a folder for wrappers."""

    def make(**cloud):
        stoker = stoker_on("slurm", cloud=QUICK | cloud)
        stoker.env["PATH"] = f"{stoker.root}/bin:{stoker.env['PATH']}"
        return stoker

    return make


def wrap(stoker, command, code):
    stoker.write(stoker.root / "bin" / command, f"#!/bin/sh\nreal=/usr/bin/{command}\n{code}\n", 0o755)


def submit(stoker, run, **spec):
    return stoker.submit_spec(run=run, **{"cloud": "far", "workdir": str(stoker.work)} | spec)


def slurm_id(stoker, job):
    return wait_until(lambda: stoker.show(job)["scheduler_id"], "Slurm to accept the job")


def slurm_record(stoker, job):
    return stoker.lab.run("login", "scontrol", "--oneliner", "show", "job", slurm_id(stoker, job))


def wait_for_message(stoker, job, pattern):
    wait_until(lambda: re.search(pattern, stoker.show(job)["message"] or ""), f"a message like {pattern}")


def outcome(stoker, job):
    ended = stoker.wait(job)
    return ended["state"], ended["cause"]


def test_the_job_and_its_cloud_make_the_request(slurm):
    stoker = slurm(
        partition="cpu", slurm={"account": "cloud", "constraint": "fast", "options": ["--comment=a 'b"]}
    )
    job = submit(
        stoker,
        "true",
        cloud="far:gpu",
        resources={"cpu": 1.5, "memory": "100M", "gpu": 2},
        timeout="100s",
        slurm={"account": "job", "exclude": "n2", "gpu_type": "fake"} | HELD,
    )
    record = slurm_record(stoker, job)
    expected = (
        "Account=job Requeue=0 TimeLimit=00:03:00 Partition=gpu ExcNodeList=n2 CPUs/Task=2 MinMemoryNode=100M"
    )
    for part in (*expected.split(), "Features=fast", "Comment=a 'b", "gpu:fake:2"):
        assert part in record
    wait_for_message(stoker, job, r"Slurm job \d+ is pending: BeginTime; expected to start in 59m")

    stoker.run("update", job, "--timeout", "30s")
    wait_until(lambda: "TimeLimit=00:01:00" in slurm_record(stoker, job), "the lower limit")

    stoker.run("stop", job)
    assert outcome(stoker, job) == ("stopped", "user")
    assert not stoker.slurm_jobs()


def test_the_submitters_variables_change_nothing(slurm):
    stoker = slurm()
    stoker.env |= {"SBATCH_PARTITION": "none", "SQUEUE_STATES": "CD", "SLURM_CPUS_PER_TASK": "7", "MINE": "1"}
    stoker.env |= {"SLURM_TIME_FORMAT": "relative", "TZ": "Asia/Tokyo", "LC_ALL": "de_DE.UTF-8"}
    job = submit(stoker, "env; srun echo step", cloud="far:gpu", resources={"gpu": 1}, timeout="1h")
    output = stoker.succeed(job)
    seen = dict(line.split("=", 1) for line in output.splitlines() if "=" in line)
    assert not {"SBATCH_PARTITION", "SLURM_CPUS_PER_TASK", "MINE", "TZ", "LC_ALL"} & set(seen)
    assert (seen["SLURM_JOB_ID"], seen["HOME"]) == (slurm_id(stoker, job), stoker.env["HOME"])
    assert seen["CUDA_VISIBLE_DEVICES"] in ("0", "1")
    assert output.endswith("step\n")
    assert "memory limits by Slurm" in stoker.run("events", job).stdout


@pytest.mark.parametrize("name", ["50%j é", "a\\b%j"])
def test_a_root_is_no_pattern(stoker_on, name):
    stoker = stoker_on("slurm")
    stoker.configure(clouds={"far": {"type": "slurm", "root": f"{stoker.remote_root}/{name}"} | QUICK})
    assert stoker.succeed(submit(stoker, "echo ran")) == "ran\n"
    assert list(stoker.lab.path("login", stoker.remote_root / name).glob("jobs/*/*/slurm.out"))


def test_what_slurm_would_never_run_fails_with_its_words(slurm):
    """With `check: false`, since most of these are otherwise refused at submit."""
    stoker = slurm()
    jobs = {
        "invalid partition specified: nope": submit(stoker, "true", cloud="far:nope", check=False),
        "Invalid feature": submit(stoker, "true", slurm={"constraint": "nope"}),
        "node configuration is not available": submit(stoker, "true", resources={"gpu": 9}, check=False),
        "unrecognized option": submit(stoker, "true", slurm={"options": ["--nope"]}),
        "time limit is 1h": submit(stoker, "true", cloud="far:gpu", timeout="2h", check=False),
        "PartitionConfig": submit(stoker, "true", resources={"cpu": 100}, check=False),
    }
    for words, job in jobs.items():
        assert outcome(stoker, job) == ("failed", "start")
        assert words in stoker.show(job)["message"]
    assert not stoker.slurm_jobs()


def test_a_machine_without_slurm_says_so(slurm):
    stoker = slurm()
    for program in ("uname", "wc", "mkdir", "chmod", "head", "ln", "rm", "mv"):
        wrap(stoker, program, 'exec $real "$@"')
    stoker.env["PATH"] = f"{stoker.root}/bin"
    stoker.prefix = [word if word != "env" else "/usr/bin/env" for word in stoker.prefix]
    job = submit(stoker, "true")
    assert outcome(stoker, job) == ("failed", "start")
    assert re.search("cannot run sbatch.*loginNode", stoker.show(job)["message"])


@pytest.mark.parametrize(
    "code",
    [
        'echo "Maintenance 2031"; echo 42; echo "$($real "$@");clusterA"',
        '$real "$@" >/dev/null; echo "sbatch: error: Socket timed out on send/recv operation" >&2; exit 1',
        '$real "$@" >/dev/null; kill -9 $PPID $(ps -o ppid= $PPID)',
    ],
    ids=["banner", "time-out", "link-lost"],
)
def test_an_accepted_job_is_found_and_runs_once(slurm, code):
    stoker = slurm()
    wrap(stoker, "sbatch", f"echo >>{stoker.work}/calls; {code}")
    job = submit(stoker, "echo $SLURM_JOB_ID; until [ -e go ]; do sleep 0.05; done")
    assert stoker.wait_for_output(job, "\n") == slurm_id(stoker, job) + "\n"
    stoker.write("go")
    stoker.succeed(job)
    assert (stoker.work / "calls").read_text() == "\n"


def test_a_job_that_slurm_has_lost_is_submitted_again(slurm):
    """Its number is first one that is still to come, and then another job's. The chaos run has the real crash.

    The controller is away for the first question of each kind, which must not fail the job.
    """
    stoker = slurm()
    other = slurm_id(stoker, submit(stoker, "true", slurm=HELD))
    first, second = stoker.work / "first", stoker.work / "second"
    lose = f"mkdir {first} 2>&- && echo 9999999 && exit; mkdir {second} 2>&- && echo {other} && exit"
    wrap(stoker, "sbatch", f'case "$*" in *stoker-2-*) {lose};; esac; exec $real "$@"')
    for command, question in (("scontrol", "config"), ("squeue", "--jobs")):
        away = f"mkdir {stoker.work}/{command} 2>&- && echo Unable to contact slurm controller >&2 && exit 1"
        wrap(stoker, command, f'case "$*" in *{question}*) {away};; esac; exec $real "$@"')
    job = submit(stoker, "echo $STOKER_ATTEMPT >>runs", replicas=2)
    stoker.succeed(job)
    assert (stoker.work / "runs").read_text() == "1\n1\n"
    assert stoker.run("events", job).stdout.count("Slurm has lost job") == 2


def test_cloud_list_counts_the_npus_of_each_partition(slurm):
    stoker = slurm()
    lines = ["a|cpu|idle|0/8/0/8|(null)|(null)|", "b|ascend|mixed|2/6/0/8|npu:8|npu:3(IDX:0-2)|"]
    wrap(stoker, "sinfo", f"cat {stoker.write('listing', chr(10).join(lines))}")
    assert re.search(r"ascend.* 5/8$", stoker.run("cloud", "list").stdout, re.MULTILINE)


def test_a_stop_during_sbatch_leaves_nothing(slurm):
    stoker = slurm()
    wrap(stoker, "sbatch", f'cd {stoker.work}; touch begun; until [ -e go ]; do sleep 0.05; done; exec $real "$@"')
    job = submit(stoker, "true", slurm=HELD)
    wait_until((stoker.work / "begun").exists)
    stopping = stoker.spawn("stop", job)
    stoker.wait_for_state(job, "stopping")
    stoker.write("go")
    stopping.wait()
    assert outcome(stoker, job) == ("stopped", "user")
    assert not stoker.slurm_jobs()


def test_one_squeue_serves_every_job(slurm):
    stoker = slurm(poll_interval="0.5s")
    calls = stoker.write("calls")
    wrap(stoker, "squeue", f'echo >>{calls}; exec $real "$@"')
    began = time.monotonic()
    jobs = [submit(stoker, "true", slurm=HELD) for _ in range(30)]
    watchers = [stoker.spawn("wait", job) for job in jobs[:5]]
    for job in jobs:
        wait_for_message(stoker, job, "BeginTime")
    stoker.run("stop", *jobs)
    stoker.run("wait", *jobs, status=None)
    count = len(calls.read_text())
    assert count <= (time.monotonic() - began) / 0.5
    assert all(watcher.wait() for watcher in watchers)
    time.sleep(1.2)
    assert len(calls.read_text()) <= count + 1


def test_an_end_is_noticed_without_slurm(slurm):
    stoker = slurm()
    wrap(stoker, "squeue", "echo 'Unable to contact slurm controller' >&2; exit 1")
    job = submit(stoker, "until [ -e go ]; do sleep 0.05; done; exit 3")
    wait_for_message(stoker, job, "Slurm is unreachable: Unable to contact")
    stoker.write("go")
    assert (*outcome(stoker, job), stoker.show(job)["exit_code"]) == ("failed", "exit", 3)


def test_a_job_cancelled_in_slurm_is_stopped(slurm):
    stoker = slurm()
    jobs = [submit(stoker, "sleep 100"), submit(stoker, "true", slurm=HELD)]
    stoker.wait_for_state(jobs[0], "running")
    stoker.lab.run("login", "scancel", *(slurm_id(stoker, job) for job in jobs))
    for job in jobs:
        assert outcome(stoker, job) == ("stopped", "user")
        assert "cancelled in Slurm" in stoker.show(job)["message"]


def test_the_cause_outlasts_slurms_memory(slurm):
    stoker = slurm()
    hungry = ["python3", "-c", "import time; held = b'x' * (200 << 20); time.sleep(100)"]
    wrap(stoker, "squeue", f"[ -e {stoker.work}/forgotten ] || exit 1")
    jobs = [submit(stoker, hungry, resources={"memory": "50M"}), submit(stoker, "sleep 100")]
    stoker.wait_for_state(jobs[1], "running")
    stoker.lab.run("login", "scancel", slurm_id(stoker, jobs[1]))
    stoker.run("server", "stop")
    wait_until(lambda: not stoker.slurm_jobs(), "Slurm to end both")
    stoker.write("forgotten")
    assert [outcome(stoker, job) for job in jobs] == [("failed", "out-of-memory"), ("stopped", "user")]


def test_slurms_final_states_become_causes(slurm):
    """The lab can neither preempt nor fail a node in a moment, so cancelled jobs are given other states."""
    stoker = slurm(vanish_wait="0.2s")
    causes = {
        "CANCELLED by 1001": ("stopped", "user"),
        "OUT_OF_ME+": ("failed", "out-of-memory"),
        "TIMEOUT": ("failed", "timeout"),
        "PREEMPTED": ("failed", "preempted"),
        "NODE_FAIL": ("failed", "node-lost"),
    }
    edits = stoker.write("edits")
    wrap(stoker, "squeue", f'$real "$@" | sed -Ef {edits}')
    jobs = {state: submit(stoker, "sleep 100") for state in causes}
    odd = submit(stoker, "until [ -e go ]; do sleep 0.05; done; kill -9 $PPID")
    for job in (*jobs.values(), odd):
        stoker.wait_for_state(job, "running")
    lines = [f"/^stoker-{job}-/s/CANCELLED/{state}/\n" for state, job in jobs.items()]
    edits.write_text("".join(lines) + f"/^stoker-{odd}-/{{/RUNNING/!d; s/RUNNING/WOBBLING/}}\n")
    stoker.lab.run("login", "scancel", *(slurm_id(stoker, job) for job in jobs.values()))
    assert {state: outcome(stoker, job) for state, job in jobs.items()} == causes
    assert stoker.json("why", jobs["PREEMPTED"])["category"] == "preempted"

    wait_for_message(stoker, odd, "is WOBBLING")
    stoker.write("go")
    assert outcome(stoker, odd) == ("failed", "node-lost")
    assert "WOBBLING" in stoker.show(odd)["message"]


def test_a_limit_that_slurm_keeps_is_announced(slurm):
    stoker = slurm()
    job = submit(stoker, "sleep 100", timeout="5m")
    stoker.wait_for_state(job, "running")
    stoker.run("update", job, "--timeout", "10m")
    wait_until(lambda: "only an operator" in stoker.run("events", job).stdout, "a notice")


def test_a_suspended_job_can_be_stopped(slurm):
    stoker = slurm()
    job = submit(stoker, "sleep 100")
    stoker.wait_for_state(job, "running")
    stoker.lab.run("login", "scontrol", "suspend", slurm_id(stoker, job), user="root")
    wait_for_message(stoker, job, "SUSPENDED")
    stoker.run("stop", job)
    assert outcome(stoker, job) == ("stopped", "user")


def test_a_root_that_nodes_lack_is_named(slurm):
    stoker = slurm()
    stoker.configure(clouds={"far": {"type": "slurm", "root": f"/dev/shm/{stoker.root.name}"} | QUICK})
    job = submit(stoker, "true")
    assert outcome(stoker, job) == ("failed", "start")
    assert "`root`" in stoker.show(job)["message"]


def test_an_environment_is_built_on_the_login_node(slurm):
    stoker = slurm(install_on_login=True, setup="echo on $(hostname)")
    stoker.write("project/setup.py", "import setuptools; setuptools.setup(name='made', py_modules=['made'])")
    stoker.write("project/made.py", "print('imported')")
    spec = {"package": "project", "workdir": None}
    job = submit(stoker, "cd /; python -c 'import made'", **spec)
    assert stoker.succeed(job) == "imported\n"
    assert re.search(r"on login\n.*the project \(pip\): installed.*on n\d\n", stoker.logs(job).stderr, re.DOTALL)

    stoker.write("project/setup.py", "raise SystemExit('no good')")
    broken = submit(stoker, "true", **spec)
    assert outcome(stoker, broken) == ("failed", "setup")
    assert "no good" in stoker.logs(broken).stderr
    assert stoker.show(broken)["scheduler_id"] is None

    stoker.write("project/setup.py", f"import time; open('{stoker.work}/begun', 'w'); time.sleep(100)")
    slow = submit(stoker, "true", **spec)
    wait_until((stoker.work / "begun").exists)
    stoker.run("stop", slow)
    assert outcome(stoker, slow) == ("stopped", "user")
    assert not stoker.processes("run")


def test_an_sbatch_script_runs_once_and_its_steps_span_nodes_and_get_their_grace(slurm):
    stoker = slurm()
    step = """trap 'sleep 1; echo saved; exit' TERM; echo "$SLURM_PROCID $(hostname)"; while :; do sleep 1; done"""
    stoker.write("step", step)
    script = "#SBATCH -p gpu -N 2 --ntasks-per-node=2 --mem=100M\necho $SLURM_NNODES $SLURM_NTASKS\nsrun sh step\n"
    submitted = stoker.run("submit", stoker.write("job.sbatch", f"#!/bin/bash\n{script}"), "--cloud", "far")
    assert "ignored" not in submitted.stderr
    job = int(submitted.stdout)
    wait_until(lambda: stoker.logs(job).stdout.count("\n") == 5, "the script and its four tasks")
    stoker.run("stop", job)
    assert outcome(stoker, job) == ("stopped", "user")
    first, *rest = stoker.logs(job).stdout.splitlines()
    assert (first, sorted(rest)) == ("2 4", ["0 n2", "1 n2", "2 n3", "3 n3", *["saved"] * 4])


def test_partitions_are_listed(slurm):
    stoker = slurm()
    stoker.wait_for_state(submit(stoker, "sleep 100", resources={"gpu": 1}), "running")
    listed = stoker.run("cloud", "list").stdout
    assert re.search(r"far +slurm +cpu +[0-2]/3 +[0-3]/4", listed)
    assert re.search(r"far +slurm +gpu +[01]/2 +[0-3]/4", listed)


@pytest.mark.extended("lab", "apptainer")
def test_an_image_sees_slurms_variables_and_installs_on_login(stoker_on):
    stoker = stoker_on("slurm+apptainer", cloud={"install_on_login": True, "setup": "echo on $(uname -n)"})
    stoker.write("requirements.txt", "# none\n")
    job = stoker.submit(*stoker.flags_for("python"), "-g", "1", "echo $SLURM_JOB_ID $CUDA_VISIBLE_DEVICES")
    assert re.fullmatch(rf"{slurm_id(stoker, job)} [01]\n", stoker.succeed(job))
    assert re.search(r"on login\n.*made the job's layer.*on n\d\n", stoker.logs(job).stderr, re.DOTALL)
