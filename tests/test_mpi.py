"""The mpi launcher, with the real Open MPI, in the lab."""

import json

import pytest

from harness import REPOSITORY
from harness.lab import targets
from harness.scripts import until_file

pytestmark = pytest.mark.extended("lab")

EXAMPLE = REPOSITORY / "examples/mpi"
CRASH = """
import os, sys, time
from mpi4py import MPI
MPI.COMM_WORLD.barrier()
if MPI.COMM_WORLD.rank == 1:
    print("loss is NaN", file=sys.stderr, flush=True)
    os._exit(7)
time.sleep(1000)
"""


def with_example(stoker):
    for name in ("pi.py", "stoker.yaml"):
        stoker.write(name, (EXAMPLE / name).read_text())
    return stoker


def on_two_hosts(stoker_on):
    """A task of one core fills a host."""
    return with_example(stoker_on("ssh", cloud={"cpus": 1}))


def submit(stoker, **spec):
    spec = {"cloud": stoker.cloud, "launcher": "mpi", "install": False, "resources": {"cpu": 1}} | spec
    return stoker.submit(stoker.write("job.json", json.dumps(spec)))


@pytest.mark.unsanitized
@pytest.mark.parametrize("command", [[], ["mpirun python3 pi.py"]], ids=["plain", "own mpirun"])
def test_the_example_computes_across_two_hosts(stoker_on, command):
    stoker = on_two_hosts(stoker_on)
    job = stoker.submit("stoker.yaml", *command, "--cloud", stoker.cloud, "-c", 1)
    assert "pi is 3.14159265, by 4 processes on box1, box2\n" in stoker.succeed(job)


@pytest.mark.unsanitized
@pytest.mark.parametrize("target", ["local", "slurm"])
def test_tasks_may_share_a_machine(stoker_on, target):
    stoker = with_example(stoker_on(target))
    job = stoker.submit("stoker.yaml", "--cloud", stoker.cloud, "-c", 1)
    assert "pi is 3.14159265, by 4 processes" in stoker.succeed(job)
    assert "shared memory" not in stoker.logs(job).stderr


def test_each_slot_runs_its_role_s_command_after_its_task_s_setup(stoker_on):
    stoker = stoker_on("local")
    report = "$OMPI_COMM_WORLD_RANK/$OMPI_COMM_WORLD_SIZE $STOKER_RANK $FROM_SETUP"
    roles = {
        "board": {"service": True, "run": "exec sleep 1000"},
        "head": {"run": f"echo head {report} >>seen"},
        "worker": {"processes": 2, "run": f"echo worker {report} >>seen"},
    }
    stoker.succeed(submit(stoker, roles=roles, setup="export FROM_SETUP=$STOKER_ROLE"))
    seen = sorted((stoker.work / "seen").read_text().splitlines())
    assert seen == ["head 0/3 1 head", "worker 1/3 2 worker", "worker 2/3 2 worker"]


@pytest.mark.unsanitized
def test_a_rank_that_crashes_on_another_host_fails_the_job(stoker_on):
    stoker = on_two_hosts(stoker_on)
    job = submit(stoker, replicas=2, run=["python3", "-c", CRASH])
    ended = stoker.wait(job)
    assert (ended["state"], ended["exit_code"]) == ("failed", 7)
    assert "loss is NaN" in stoker.logs(job).stderr


def test_the_remote_shell_is_used_as_ssh_is(stoker_on):
    script = """
        rsh=$STOKER_SCRATCH/stoker-rsh
        seq 300000 | $rsh -o BatchMode=yes -x me@stoker-task-1 'cat; echo $STOKER_RANK; exit 3' >copy
        echo $? $(tail -n 2 copy)
        $rsh "${STOKER_HOSTS#*,}" echo '$STOKER_RANK' </dev/null
        $rsh elsewhere true 2>&1 </dev/null; echo $?
        $rsh stoker-task-1 '$STOKER_SCRATCH/stoker-rsh stoker-task-0 printenv STOKER_RANK' </dev/null"""
    stoker = on_two_hosts(stoker_on)
    job = submit(stoker, launcher="mpirun", replicas=2, run=script)
    stoker.succeed(job)
    refusal = "stoker-rsh: elsewhere: no task of this job is there"
    assert stoker.logs(job, "--task", 0).stdout.splitlines() == ["3 300000 1", "1", refusal, "255", "0"]


def test_a_remote_shell_that_outlives_its_caller_ends_in_silence(stoker_on):
    """It ignores TERM, and so is sure to hear that the other task is ending."""
    script = f"""
        trap '' TERM
        $STOKER_SCRATCH/stoker-rsh stoker-task-1 'touch entered; exec sleep 1000' &
        {until_file("entered")}"""
    stoker = stoker_on("local")
    job = submit(stoker, launcher="mpirun", replicas=2, run=script)
    stoker.succeed(job)
    assert "stoker-rsh" not in stoker.logs(job).stderr


@pytest.mark.parametrize("target", targets("docker", "slurm+apptainer", sanitized=()))
def test_the_remote_shell_enters_the_container_of_another_task(stoker_on, target):
    stoker = stoker_on(target)
    run = "$STOKER_SCRATCH/stoker-rsh stoker-task-1 'echo $STOKER_RANK; test ! -e /usr/bin/dpkg'"
    job = submit(stoker, launcher="mpirun", replicas=2, image=stoker.image(), run=run)
    stoker.succeed(job)
    assert stoker.logs(job, "--task", 0).stdout == "1\n"
