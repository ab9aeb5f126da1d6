"""Further attempts: when they come, where they run, and what they find there."""

import json
import os
import re
import signal
import time
import uuid

import pytest

from harness import REPOSITORY, processes, wait_until
from harness.lab import PATH, targets
from harness.scripts import read_pid, until_file

# The shell's parent is the runner, whose death is a lost node to the server.
LOSE_NODE = "kill -9 $PPID; exit"
GPU_FAULT = "echo 'RuntimeError: CUDA error: uncorrectable ECC error encountered' >&2; exit 1"  # replayed


def at_first(code):
    return f'[ "$STOKER_ATTEMPT" = 1 ] && {{ {code}; }}'


def ending(stoker, job):
    ended = stoker.wait(job)
    return ended["state"], ended["cause"], ended["attempt"]


def test_only_what_may_be_the_machine_s_fault_is_retried_unless_more_is_asked(stoker):
    def submit(fault, *flags):
        return stoker.submit("-c", "0", "--retries", "1", *flags, f"{at_first(fault)}; true")

    expected = {
        submit(LOSE_NODE): ("succeeded", None, 2),
        submit(GPU_FAULT): ("succeeded", None, 2),
        submit("exit 3"): ("failed", "exit", 1),
        submit("sleep 100", "-t", "0.2s"): ("failed", "timeout", 1),
        submit("sleep 100", "-t", "0.2s", "--retry-on", "any"): ("failed", "timeout", 1),
        submit("exit 3", "--retry-on", "any"): ("succeeded", None, 2),
        submit("exit 3", "--retry-on", "hang, exit"): ("succeeded", None, 2),
        submit(LOSE_NODE, "--retry-on", "network"): ("failed", "node-lost", 1),
        stoker.submit("-c", "0", "--retries", "1", LOSE_NODE): ("failed", "node-lost", 2),
        stoker.submit("-c", "0", LOSE_NODE): ("failed", "node-lost", 1),
    }
    assert {job: ending(stoker, job) for job in expected} == expected


def test_a_hang_is_retried(stoker):
    # On a starved machine a later attempt may be silent for too long as well.
    job = stoker.submit("--retries", "5", "--hang-timeout", "1s", f"{at_first('sleep 100')}; true")
    stoker.succeed(job)
    assert stoker.show(job)["earlier_attempts"][0]["cause"] == "hang"


def test_the_time_until_a_loss_is_noticed_is_not_taken_from_the_timeout(stoker):
    job = stoker.submit("--retries", "1", at_first("echo $PPID >runner; sleep 100") + "; true")
    runner = read_pid(stoker.work / "runner")
    os.kill(runner, signal.SIGSTOP)
    stoker.run("update", job, "-t", "1.5s")
    time.sleep(1.5)
    processes.kill(runner)
    assert stoker.wait(job)["attempt"] == 2


def test_run_and_logs_go_through_every_attempt(stoker):
    script = f'echo "try $STOKER_ATTEMPT" | tee -a "$STOKER_OUTPUT/all"; {at_first("exit 3")}; exit 4'
    result = stoker.run("run", "--retries", "1", "--retry-on", "exit", script, status=4)
    assert result.stdout == "try 1\ntry 2\n"
    assert re.search(r"attempt 1 failed .*exited with 3.*retry 1 of 1\n.*job 1 failed", result.stderr, re.DOTALL)
    assert stoker.logs(1).stdout == "try 1\ntry 2\n"
    assert stoker.logs(1, "-n", "5").stdout == "try 2\n"
    assert stoker.logs(1, "--attempt", "1").stdout == "try 1\n"
    assert "no attempt 3" in stoker.fail("logs", 1, "--attempt", "3")
    stoker.run("logs", 1, "--download")
    stoker.run("get", 1, "-o", "got")
    assert (stoker.work / "job-1.stdout.log").read_text() == (stoker.work / "got/all").read_text()
    assert re.search(r"ATTEMPT +HOST.*\n1 .*exited with 3", stoker.run("show", 1).stdout)
    assert "exited with 3" in stoker.run("why", 1).stdout
    stoker.run("delete", 1, "--outputs")
    assert not list(stoker.home.glob("jobs/*"))


def test_a_gang_starts_again_as_a_whole_though_the_server_was_away(stoker):
    run = f"""echo $STOKER_ATTEMPT >>ran-$STOKER_RANK
        {at_first("until [ -e go-$STOKER_RANK ]; do sleep 0.05; done; " + LOSE_NODE)}; true"""
    job = stoker.submit("--replicas", "3", "-c", "0", "--retries", "2", run)
    wait_until(lambda: len(list(stoker.work.glob("ran-*"))) == 3)
    stoker.kill_server()
    stoker.write("go-1")
    wait_until(lambda: stoker.show(job)["past_attempts"] == 1)
    stoker.kill_server()
    assert ending(stoker, job) == ("succeeded", None, 2)
    assert [(stoker.work / f"ran-{rank}").read_text() for rank in range(3)] == ["1\n2\n"] * 3
    assert {task["state"] for task in stoker.show(job)["tasks"]} == {"succeeded"}


@pytest.mark.extended("root")
def test_a_job_goes_on_after_a_reboot(stoker, make_host):
    job = stoker.submit(
        "--retries",
        "1",
        f"echo try >>$STOKER_OUTPUT/all; {at_first('echo up; sleep 100')}; cat $STOKER_OUTPUT/all",
    )
    stoker.wait_for_output(job, "up")
    stoker.kill_server()
    processes.kill(*stoker.processes())
    rebooted = make_host()
    rebooted.run(
        "mount", "--bind", stoker.write("boot_id", f"{uuid.uuid4()}\n"), "/proc/sys/kernel/random/boot_id"
    )
    stoker.prefix = rebooted.prefix(stoker.work)
    assert stoker.succeed(job) == "up\ntry\ntry\n"
    assert "restarted" in stoker.show(job)["earlier_attempts"][0]["message"]


def test_a_stop_ends_the_retries(stoker):
    stoker.configure(local={"cpus": 1})
    job = stoker.submit("--retries", "5", f"echo once; until [ -e go ]; do sleep 0.05; done; {LOSE_NODE}")
    stoker.wait_for_output(job, "once")
    blocker = stoker.submit("--priority", "1", "sleep 100")
    stoker.write("go")
    stoker.wait_for_state(blocker, "running")
    assert stoker.show(job)["state"] == "queued"
    stoker.run("stop", job)
    assert ending(stoker, job) == ("stopped", "user", 1)
    assert stoker.logs(job).stdout == "once\n"


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        (["--retries", "101"], "from 0 to 100"),
        (["--retry-on", "any"], "goes with `retries`"),
        (["--retries", "1", "--retry-on", "gpu"], "'gpu' is no kind of failure"),
        (["--warn-signal", "KILL"], "use USR1"),
        (["--warn-before", "1m"], "goes with `warn_signal`"),
    ],
)
def test_mistakes_are_refused(stoker, flags, words):
    assert words in stoker.fail("submit", *flags, "true", status=2)


@pytest.mark.parametrize(
    "target", targets("ssh", "docker", "slurm-login", "kubernetes", "kubernetes-storageless", sanitized=["ssh"])
)
def test_the_next_attempt_and_the_next_job_find_the_files(stoker_on, target):
    stoker = stoker_on(target)
    stoker.write("code.txt", "as submitted\n")
    make = """mkdir -p $STOKER_OUTPUT/deep; seq 200000 >$STOKER_OUTPUT/deep/big; ln -s deep/big $STOKER_OUTPUT/last
        echo beside the code >made.txt"""
    look = "tail -n 1 $STOKER_OUTPUT/last; cat made.txt code.txt"
    script = at_first(f"{make}; {GPU_FAULT}") + f"; {look}"
    first = stoker.submit(*stoker.flags, "-u", ".", "--retries", "1", script)
    stoker.write("code.txt", "edited\n")
    use = 'cd "$STOKER_INPUT"; tail -n 1 last; cat made.txt; ls'
    same_cloud = stoker.submit(*stoker.flags, "-u", "none", "--after", first, use)
    here = stoker.submit("--cloud", "local", "--after", first, use)
    assert stoker.succeed(first) == "200000\nbeside the code\nas submitted\n"
    for job in (same_cloud, here):
        assert stoker.succeed(job) == "200000\nbeside the code\ndeep\nlast\nmade.txt\n"

    shown = stoker.show(first)
    if target in ("ssh", "slurm-login"):
        assert shown["host"] != shown["earlier_attempts"][0]["host"]
    if "kubernetes" in target:
        assert shown["earlier_attempts"][0]["host"] == "node1"
    stoker.run("delete", first, same_cloud, "--outputs")
    for host in stoker.target.hosts if stoker.remote_root else ():
        assert not list(stoker.lab.path(host, stoker.remote_root).glob("jobs/*"))


@pytest.mark.parametrize("target", targets("ssh", "slurm"))
def test_a_suspect_node_is_better_than_none(stoker_on, target):
    stoker = stoker_on(target, cloud={"hosts": ["box1"]} if target == "ssh" else {"poll_interval": "0.2s"})
    spec = {"cloud": "far", "package": "none", "retries": 1, "slurm": {"constraint": "plain"}}
    job = stoker.submit_spec(**spec, run=f"hostname; {at_first(GPU_FAULT)}; true")
    assert stoker.succeed(job) in ("box1\nbox1\n", "n1\nn1\n")


@pytest.mark.parametrize("target", targets("ssh"))
def test_a_job_that_cannot_start_elsewhere_goes_back_to_its_files(stoker_on, target):
    stoker = stoker_on(target)
    fail = f"echo saved >$STOKER_OUTPUT/last; {until_file('$STOKER_OUTPUT/go')}; {GPU_FAULT}"
    job = stoker.submit(
        *stoker.flags, "-u", "none", "--retries", "1", f"{at_first(fail)}; cat $STOKER_OUTPUT/last"
    )
    shown = stoker.wait_for_state(job, "running")
    (other,) = set(stoker.target.hosts) - {shown["host"]}
    stoker.lab.run(other, "install", "-D", "/dev/null", shown["output"])  # a file, where its folder would be
    stoker.lab.run(shown["host"], "touch", f"{shown['output']}/go")
    assert stoker.succeed(job) == "saved\n"
    assert [attempt["host"] for attempt in stoker.show(job)["earlier_attempts"]] == [shown["host"], other]


@pytest.mark.parametrize("target", targets("ssh"))
def test_a_deletion_keeps_nobody_waiting_for_the_host_of_an_earlier_attempt_or_a_trial(stoker_on, target):
    stoker = stoker_on(target)
    flags = [*stoker.flags, "-u", "none"]
    sweep = stoker.submit(*flags, "--sweep", "i=1", "true")
    stoker.succeed(sweep)
    job = stoker.submit(*flags, "--retries", "1", f"{at_first(GPU_FAULT)}; true")
    left = stoker.wait(job)["earlier_attempts"][0]["host"]
    assert stoker.show(sweep + 1)["host"] == left != stoker.show(job)["host"]

    def configure_ssh(text):
        stoker.write("ssh_config", text)
        stoker.run("cloud", "disconnect", "far")
        stoker.run("server", "restart")

    stoker.configure(
        clouds={"far": stoker.config["clouds"]["far"] | {"sshOptions": ["-F", f"{stoker.work}/ssh_config"]}}
    )
    configure_ssh(f"Host {left}\nProxyCommand false\n")
    for deleted in (job, sweep):
        assert f"{left} is unreachable" in stoker.run("delete", deleted, "--json", status=None).stdout
    configure_ssh("")
    wait_until(lambda: not stoker.jobs())


@pytest.mark.parametrize("target", targets("kubernetes-storageless", sanitized=()))
def test_an_evicted_pod_s_checkpoint_reaches_the_next(stoker_on, target):
    stoker = stoker_on(target)
    wait = "trap 'echo saved >$STOKER_OUTPUT/last; exit 0' TERM; echo ready; sleep 7777 & wait"
    script = f"{at_first(wait)}; cat $STOKER_OUTPUT/last"
    job = stoker.submit(*stoker.flags, "-u", "none", "--retries", "1", script)
    stoker.wait_for_output(job, "ready")
    (pod,) = [pod["metadata"]["name"] for pod in stoker.objects("pods")]
    eviction = json.dumps({"apiVersion": "policy/v1", "kind": "Eviction", "metadata": {"name": pod}})
    address = f"--raw=/api/v1/namespaces/ml/pods/{pod}/eviction"
    stoker.lab.kubectl("create", address, "--filename=-", input=eviction)
    assert stoker.succeed(job) == "ready\nsaved\n"
    assert stoker.show(job)["earlier_attempts"][0]["cause"] == "preempted"


@pytest.mark.extended("lab", "frameworks")
@pytest.mark.unsanitized
def test_slurm_loses_a_node_under_ddp_and_ends_a_job_at_its_partition_s_limit(own_lab, stoker_on):
    environment = {"PATH": f"/run/frameworks/bin:{PATH}", "OMP_NUM_THREADS": "1"}
    stoker = stoker_on("slurm", cloud={"poll_interval": "0.2s", "env": environment})
    own_lab.run("login", "scontrol", "create", "PartitionName=short", "Nodes=n1", "MaxTime=1", user="root")
    saves = f"""echo $STOKER_ATTEMPT >>$STOKER_OUTPUT/saved; trap 'echo warned >>$STOKER_OUTPUT/saved' USR1
        {at_first("while :; do sleep 0.2; done")}; cat $STOKER_OUTPUT/saved"""
    limits = ["-t", "10m", "--retries", "1", "--warn-signal", "USR1", "--warn-before", "10s"]
    long_job = stoker.submit("--cloud", "far:short", "-u", "none", *limits, saves)

    for path in (REPOSITORY / "examples/resume").iterdir():
        stoker.write(path.name, path.read_bytes())
    # Two such tasks fit no node together.
    submit = ["stoker.yaml", "--cloud", "far", "-c", "5"]
    steady = stoker.submit(*submit, "python train.py --steps 60 --pause 0")
    weights = re.findall(r"weights \w+", stoker.succeed(steady, 600))
    shaken = stoker.submit(*submit, "python train.py --steps 60 --pause 0.$((STOKER_ATTEMPT == 1 ? 4 : 0))")
    wait_until(lambda: "step=10 " in stoker.logs(shaken).stdout, "a checkpoint", 600)
    victim = next(task["host"] for task in stoker.show(shaken)["tasks"] if task["host"] != "n1")
    own_lab.crash(victim)
    # Slurm would notice by itself after SlurmdTimeout, which is five minutes.
    own_lab.run("login", "scontrol", "update", f"NodeName={victim}", "State=DOWN", "Reason=silent", user="root")

    output = stoker.succeed(shaken, 600)
    assert re.findall(r"weights \w+", output) == weights == [weights[0]] * 2
    assert re.search(r"starting after step [1-5]0", output)
    ended = stoker.show(shaken)
    assert [(attempt["cause"], attempt["host"]) for attempt in ended["earlier_attempts"]] == [
        ("node-lost", victim)
    ]
    assert victim not in [task["host"] for task in ended["tasks"]]

    assert stoker.succeed(long_job, 120) == "1\nwarned\n2\n"
    assert "as long as its cloud allows" in stoker.logs(long_job).stderr
