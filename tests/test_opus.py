"""opus's files and commands. Those that need no Ray are run on a framework of type mpi."""

import signal
import subprocess
from functools import partial

import pytest

FRAMEWORK = """
computeFramework: {type: RAY, name: "rl-$(whoami)"}
head:
  resources:
    cpu: 2
    memory: 16G
    accelerators: NVIDIA-A100:1
  startParams:
    numsCpus: 0
    customResources: {head: 1, disk: 0.5}
worker:
  replicas: 3
  resources:
    cpu: ${CORES}
    memory: 8G
  startParams: {numsGpus: 0}
setup: source ${CONDA}/activate ${UNKNOWN}
envs: {SEED: 007}
workdir:
  - {name: data, hostPath: /data}
"""


@pytest.fixture
def opus(stoker):
    stoker.launch("--type", "mpi", "-c", 4, "--wait")
    return partial(stoker.run, program="opus")


def translate(stoker, text, *flags):
    stoker.configure(local={"env": {"CONDA": "/opt/conda", "CORES": "4"}})
    return stoker.json("submit", stoker.write("file.yaml", text), "--dry-run", *flags, env={"USER": "ada"})["spec"]


def indented(text):
    return text.replace("\n", "\n  ")


def test_a_framework_file(stoker):
    assert translate(stoker, FRAMEWORK) == {
        "name": "rl-ada",
        "type": "ray",
        "setup": "source /opt/conda/activate ${UNKNOWN}",
        "env": {"SEED": "007"},
        "roles": {
            "head": {
                "resources": {"cpu": 2, "memory": "16G", "gpu": "NVIDIA-A100:1"},
                "ray": {"cpus": 0, "resources": {"head": 1, "disk": 0.5}},
            },
            "worker": {"replicas": 3, "resources": {"cpu": 4, "memory": "8G"}, "ray": {"gpus": 0}},
        },
    }


def test_a_rayjob_file(stoker):
    text = f"name: once\nframeworkSpec:{indented(FRAMEWORK)}\njobSpec:\n  run: |\n    a\n    b\n"
    spec = translate(stoker, text)
    assert (spec["name"], spec["run"], spec["framework"]) == ("once", "a && b", translate(stoker, FRAMEWORK))


@pytest.mark.parametrize(
    ("old", "new", "complaint"),
    [
        ("numsCpus", "numCpus", "file.yaml:9: numCpus: unknown key; did you mean `numsCpus`?"),
        ("    memory: 8G\n", "", "file.yaml:14: `memory` is missing"),
        ("RAY", "spark", "use ray or mpi"),
        ("disk: 0.5", "disk: much", "expected a number"),
        ("memory: 16G", "memory: 16", "file.yaml:6: memory"),
    ],
)
def test_mistakes_in_a_framework_file(stoker, old, new, complaint):
    text = FRAMEWORK.replace("${CORES}", "4").replace(old, new)
    assert complaint in stoker.fail("framework", "launch", stoker.write("file.yaml", text))


@pytest.mark.parametrize(
    ("lines", "output"),
    [
        (["echo a", "", "# note", "echo b"], "a\nb\n"),
        (["echo a", "false && true", "echo never"], "a\n"),
        (["echo a \\", "  b |", "tr b c"], "a c\n"),
        (["for n in 1 2; do", "echo $n", "done", "false", "echo never"], "1\n2\n"),
        (["echo a # note", "echo 'b", "c'"], "a\nb\nc\n"),
    ],
)
def test_each_line_runs_if_the_one_before_succeeded(stoker, lines, output):
    spec = translate(stoker, "jobname: lines\nrun: |\n  " + "\n  ".join(lines))
    assert subprocess.run(["sh", "-c", spec["run"]], capture_output=True, text=True, check=False).stdout == output


def test_workdir_and_upload(stoker, opus):
    home = stoker.root / "user"
    stoker.write("code/main.sh", "cat ~/rl/run.sh ~/rl/old ~/one/settings ~/two/config; ls -A")
    stoker.write("rl/run.sh", "uploaded\n")
    stoker.write("config", "file\n")
    stoker.write(home / "rl/old", "stays\n")
    uploads = "upload:\n  ~/rl: rl\n  one/settings: config\n  ~/two/: ./config\n"
    stoker.write("job.yaml", f"workdir: code\n{uploads}run: sh main.sh")
    assert opus("job", "submit", "-f", 1, "job.yaml").stdout == "uploaded\nstays\nfile\nfile\nmain.sh\n"

    stoker.write("job.yaml", f"{uploads}run: never")
    stoker.write("rl/run.sh", "echo changed $1")
    job = stoker.submit("-f", 1, "job.yaml", "-j", "bigger", "cd ~/rl && sh run.sh 256")
    assert (stoker.succeed(job), stoker.show(job)["name"]) == ("changed 256\n", "bigger")
    stoker.write("rl/run.sh", "echo too late")
    assert stoker.run("resubmit", job, "--follow").stdout == "changed 256\n"

    stoker.write("job.yaml", "{jobname: a, workdir: absent, run: b}")
    assert "absent is no folder here" in stoker.fail("submit", "-f", 1, "job.yaml")
    stoker.write("job.yaml", "{upload: {a: absent}, run: b}")
    assert "absent: No such file" in stoker.fail("submit", "-f", 1, "job.yaml")


def test_the_commands_under_opus_s_name(stoker, opus):
    assert opus(
        "job", "submit", "-f", 1, "-j", "same", "echo a", "pwd", "false", "echo b", status=1
    ).stdout.startswith("a\n/")
    follower = stoker.spawn("job", "submit", "-f", 1, "-j", "same", "echo ready; sleep 1000", program="opus")
    assert follower.stdout.readline() == "ready\n"
    follower.send_signal(signal.SIGINT)
    follower.wait()
    follower = stoker.spawn("logs", 3, program="opus")
    assert follower.stdout.readline() == "ready\n"

    def listed(*flags):
        heading, *rows = opus("job", "list", *flags).stdout.splitlines()
        assert heading.split() == ["JOB_ID", "NAME", "STATUS", "SUBMITTED", "RUNNING_TIME", "FRAMEWORK_ID"]
        return [row.split()[:3] for row in rows]

    assert listed("-s", "running", "-s", "PENDING", "-f", 1) == [["3", "same", "RUNNING"]]
    opus("framework", "stop", 1)
    assert follower.wait() == 0
    assert listed() == [["3", "same", "TERMINATED"], ["2", "same", "FAILED"]]
    assert {"job-2.stdout.log", "job-3.stdout.log"} <= {
        path.rpartition("/")[2] for path in opus("logs", 2, 3, "--download").stdout.split()
    }
    opus("job", "delete", "--all")
    assert listed() == []


def test_rayjobs(stoker):
    """Without Ray the framework fails, which is enough for the commands."""
    head = "head: {resources: {cpu: 1, memory: 1G}}"
    stoker.write(
        "once.yaml", f"frameworkSpec:\n  computeFramework: {{type: ray, name: r}}\n  {head}\njobSpec: {{run: a}}"
    )
    job = int(stoker.run("rayjob", "submit", "-n", "nightly", "once.yaml", "b", "c").stdout)
    stoker.submit("true")
    assert "exited with 127" in stoker.wait(job)["message"]
    assert [(job["name"], job["command"], job["status"]) for job in stoker.json("rayjob", "list")] == [
        ("nightly", "b && c", "INTERRUPTED")
    ]
    stoker.run("rayjob", "delete", "--all")
    assert (len(stoker.jobs()), stoker.json("framework", "list")) == (1, [])
