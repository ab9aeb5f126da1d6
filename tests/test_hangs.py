"""Jobs that fall silent, their stacks, and the signal that warns of a time limit."""

import os
import re
import signal

import pytest

from harness import processes, wait_until
from harness.lab import FRAMEWORKS
from harness.scripts import chatter_until, read_pid, until_file

PROFILER = FRAMEWORKS.with_name("tools") / "bin/py-spy"

# The odd one sleeps, and the others wait for it. Each speaks until all are up, so a slow start is no hang.
TRAIN = """
import os, sys, threading, time

def load():
    time.sleep(1000)

def all_reduce():
    threading.Event().wait()

rank = os.environ.get("RANK", os.environ["STOKER_RANK"])
open(f"up-{rank}", "w").close()
while sum(name.startswith("up-") for name in os.listdir()) < int(sys.argv[1]):
    print("starting")
    time.sleep(0.05)
print("ready")
load() if rank == sys.argv[2] else all_reduce()
"""

GLOO = """
import os, time
import torch
import torch.distributed as distributed

def load():
    time.sleep(1000)

distributed.init_process_group("gloo")
distributed.all_reduce(torch.ones(1))
open("up-" + os.environ["RANK"], "w").close()
load() if distributed.get_rank() == 1 else distributed.all_reduce(torch.ones(1))
"""

HANDLER = """
import os, signal, sys, time

def save(*_):
    print("saved by", "a worker" if os.getpid() != main else "the trainer")
    open("warned", "w").close()

main = os.getpid()
signal.signal(signal.Signals["SIG" + sys.argv[1]], save)
worker = os.fork()
if worker:
    print("ready")
while not os.path.exists("done"):
    time.sleep(0.02)
sys.exit(worker and os.wait()[1])
"""


@pytest.fixture
def profiled(stoker):
    """Puts py-spy on the PATH of this home's jobs, and nothing else."""
    (folder := stoker.root / "tools").mkdir()
    (folder / "py-spy").symlink_to(PROFILER.resolve())
    stoker.env["PATH"] += f":{folder}"
    return stoker


def submit_trainers(stoker, count, odd, *flags):
    stoker.write("train.py", TRAIN)
    return stoker.submit("--cpu", 0, *flags, "--", "python3", "train.py", count, odd)


def wait_for_hang(stoker, job, timeout=60):
    ended = stoker.wait(job, timeout)
    assert (ended["state"], ended["cause"]) == ("failed", "hang"), ended
    return ended


def wait_for_odd_one(stoker, job, place):
    def look():
        stacks = stoker.json("stacks", job)
        return stacks if stacks["odd"] and re.search(place, stacks["summary"]) else None

    stoker.wait_for_output(job, "ready")
    return wait_until(look, "the processes to settle")


def notices(stoker, job):
    return [event["message"] for event in stoker.json("events", job) if event["type"] == "notice"]


def test_a_job_that_spins_silently_hangs_and_gets_its_grace(stoker):
    job = stoker.submit("--hang-timeout", "1.5s", "trap 'echo saved; exit' TERM; while :; do :; done")
    ended = wait_for_hang(stoker, job)
    assert re.search(r"silent for 1.5s; pid \d+ is busy \(bash\)", ended["message"])
    assert stoker.logs(job).stdout == "saved\n"
    assert stoker.logs(job).stderr.count("the job hangs") == 1
    stacks = stoker.json("stacks", job)
    assert (stacks["stored"], stacks["odd"], stacks["groups"][0]["doing"]) == (True, None, "busy (bash)")


def test_output_or_a_metric_of_any_task_is_life_and_setup_is_not_counted(stoker):
    beat = "for _ in $(seq 15); do echo {} >%s; sleep 0.2; done"
    speakers = {"quiet": until_file("done"), "metrics": beat % '"$STOKER_METRICS"' + "; touch done"}
    jobs = [
        stoker.submit_spec(hang_timeout="2s", roles={name: {"run": run} for name, run in speakers.items()}),
        stoker.submit_spec(hang_timeout="2s", run=beat % "&2"),
        stoker.submit_spec(hang_timeout="2s", setup="sleep 3", run="true"),
    ]
    for job in jobs:
        stoker.succeed(job)
    assert "has succeeded; only a job that is running, or has ended in a hang" in stoker.fail("stacks", jobs[0])


def test_a_gang_finds_its_odd_one_by_proc_and_without_the_server(stoker):
    job = submit_trainers(stoker, 3, 2, "--replicas", 3, "--hang-timeout", "4s")
    stoker.wait_for_output(job, "ready")
    stoker.kill_server()
    wait_until(lambda: not stoker.processes("run"), "the runners to end")
    ended = wait_for_hang(stoker, job)
    assert re.search(
        r"silent for 4s; rank 2 is the odd one out: it is in \w*nanosleep \(python3\), "
        r"while 2 others are in \w*futex",
        ended["message"],
    )
    assert [task["cause"] for task in ended["tasks"]] == ["hang"] * 3
    shown = stoker.run("stacks", job).stdout
    assert "The odd one out: rank 2 pid" in shown
    assert "2 alike: rank 0 pid" in shown
    assert "no Python frames: install py-spy" in shown


@pytest.mark.extended("py-spy")
def test_stacks_on_demand_group_what_is_alike_and_leave_the_job_running(profiled):
    job = submit_trainers(profiled, 4, 3, "--replicas", 2, "--launcher", "torch", "--processes", 2)
    stacks = wait_for_odd_one(profiled, job, r"load \(train.py:5\), while 3 others are in \S*wait")
    assert re.match(r"rank 1 \(its pid \d+, RANK=3\) is the odd one out", stacks["summary"])
    odd, usual = stacks["groups"]
    assert (odd["odd"], odd["processes"]) == (True, [stacks["odd"]])
    assert odd["frames"] == ["load (train.py:5)", "<module> (train.py:16)"]
    assert sorted(process["rank"] for process in usual["processes"]) == [0, 1, 2]
    assert profiled.json("stacks", job, "--task", 0)["summary"].startswith("all 2 processes are in ")
    assert "has no task '2'" in profiled.fail("stacks", job, "--task", 2)
    assert "has no attempt 2" in profiled.fail("stacks", job, "--attempt", 2)
    assert profiled.show(job)["state"] == "running"


def test_the_profiler_is_the_first_to_go_when_memory_runs_out(stoker):
    """A stand-in for py-spy notes its own standing."""
    score = stoker.work / "score"
    spy = stoker.write(stoker.root / "tools/py-spy", f"#!/bin/sh\ncat /proc/self/oom_score_adj >{score}\n", 0o755)
    stoker.env["PATH"] = f"{spy.parent}:{stoker.env['PATH']}"
    code = "import time; open('up', 'w'); time.sleep(1000)"
    wait_for_hang(
        stoker, stoker.submit("--hang-timeout", "1s", f'{chatter_until("up")} & exec python3 -c "{code}"')
    )
    assert score.read_text() == "1000\n"


def test_a_stopped_process_stands_out_among_those_of_a_users_own_launcher(stoker):
    job = stoker.submit("RANK=0 sleep 1000 & RANK=1 sleep 1000 & echo $! >pid; echo ready; wait")
    pid = read_pid(stoker.work / "pid")
    wait_until(lambda: processes.arguments_of(pid)[:1] == ["sleep"], "the second to start")
    os.kill(pid, signal.SIGSTOP)
    assert wait_for_odd_one(stoker, job, "it is stopped")["odd"] == {"task": 0, "pid": pid, "rank": 1}


def test_a_sweep_has_no_stacks_of_its_own(stoker):
    job = stoker.submit_spec(run=["sleep", "{time}"], sweep={"parameters": {"time": [1000]}})
    assert "name one of its trials" in stoker.fail("stacks", job)


def test_roles_are_not_compared_and_a_rank_that_left_is_named(stoker):
    roles = {"gone": {"run": "true"}, "ps": {"run": "sleep 1000"}, "worker": {"run": "cat fifo", "replicas": 2}}
    os.mkfifo(stoker.work / "fifo")
    message = wait_for_hang(stoker, stoker.submit_spec(hang_timeout="1s", roles=roles))["message"]
    assert "odd one" not in message
    assert "rank 0 had already ended" in message


@pytest.mark.unsanitized
@pytest.mark.extended("frameworks", "py-spy")
def test_a_real_hang_in_gloo_names_the_rank_and_its_line(profiled):
    profiled.write("train.py", GLOO)
    flags = ("--launcher", "torch", "--replicas", 2, "--hang-timeout", "3s")
    job = profiled.submit(*flags, f"{chatter_until('up-$RANK')} & exec {FRAMEWORKS}/bin/python train.py")
    message = wait_for_hang(profiled, job, timeout=300)["message"]
    assert "rank 1 is the odd one out: it is in load (train.py:7), while the other is in all_reduce (" in message
    (kept,) = profiled.home.glob(f"jobs/{job}-*/attempt-1-task-1/stacks")
    assert kept.read_text().splitlines()[1] == "    load (train.py:7)"


@pytest.mark.parametrize("name", ["USR1", "TERM", "INT"])
def test_the_warning_reaches_only_the_trainer_and_moves_with_the_timeout(stoker, name):
    stoker.write("train.py", HANDLER)
    stoker.write("wrapper", "#!/bin/bash\ntrap 'echo tidied' EXIT\npython3 train.py $1 | tee copy\n", 0o755)
    flags = ("--timeout", "10h", "--warn-signal", name, "--warn-before", "1h")
    job = stoker.submit(*flags, "-e", f"NAME={name}", "set -o pipefail; ./wrapper $NAME && echo survived")
    stoker.wait_for_output(job, "ready")
    stoker.run("update", job, "--timeout", "3600.001s")
    wait_until((stoker.work / "warned").exists, "the warning")
    stoker.run("update", job, "--timeout", "3600.002s")
    stoker.write("done")
    assert stoker.succeed(job).splitlines() == ["ready", "saved by the trainer", "tidied", "survived"]
    (notice,) = notices(stoker, job)
    assert notice.endswith(f"sent {name} to 1 process")
    assert notice in stoker.logs(job).stderr


def test_a_short_limit_warns_half_way_and_spares_a_job_without_a_handler(stoker):
    job = stoker.submit("--timeout", "6s", "--warn-signal", "USR1", "sleep 1000")
    assert stoker.wait(job)["cause"] == "timeout"
    (notice,) = notices(stoker, job)
    assert "no process handles USR1, so it was not sent" in notice


def test_sbatchs_signal_reaches_a_trap_of_the_script(stoker):
    script = """#!/bin/bash
#SBATCH --time=10:00:00
#SBATCH --signal=B:USR1@3600
trap 'echo tidied' EXIT
trap 'echo saved; exit 0' SIGUSR1
echo ready
sleep 1000 & wait
"""
    job = stoker.submit(stoker.write("job.sbatch", script))
    stoker.wait_for_output(job, "ready")
    stoker.run("update", job, "--timeout", "3600.001s")
    assert stoker.succeed(job).split() == ["ready", "saved", "tidied"]
    broken = stoker.write("bad.sbatch", script.replace("@3600", "@soon"))
    assert "bad.sbatch:3: --signal: expected [B:]SIGNAL[@SECONDS]" in stoker.fail("submit", broken, status=None)
