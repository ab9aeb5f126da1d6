"""Existing sbatch scripts as job files. These run on the local cloud; test_slurm.py has one on Slurm."""

import pytest

SCRIPT = """#!/bin/bash
#SBATCH --job-name="my run"   # a comment
#SBATCH -p gpu -A lab7 --qos high
#SBATCH -t 1-02:30
##SBATCH --time=5

#SBATCH -c2 --mem-per-cpu=100
#SBATCH --gres=gpu:a100:2,nvme:1
#SBATCH -N 1 --ntasks=1 --exclusive --no-requeue
#SBATCH --mail-type END
#SBATCH -o out-%j.txt --array=1-9
echo hello
#SBATCH --mem=1T
"""


def translate(stoker, text, *arguments):
    return stoker.json("submit", "--dry-run", stoker.write("job.sbatch", text), "-g", "0", *arguments)["spec"]


@pytest.mark.parametrize(
    "saved",
    [SCRIPT, "\ufeff" + SCRIPT.replace("\n", "\r\n"), SCRIPT.encode("utf-16"), SCRIPT.replace("H ", "H\t ")],
    ids=["plain", "windows", "utf-16", "tabs"],
)
def test_options_become_keys(stoker, saved):
    spec = translate(stoker, saved)
    assert spec.pop("run").split() == ["echo", "hello", "#SBATCH", "--mem=1T"]
    options = ["--exclusive", "--mail-type=END", "--gres=nvme:1"]
    assert spec == {
        "name": "my run",
        "install": False,
        "resources": {"cpu": 2, "memory": "200M"},
        "timeout": "1d2h30m",
        "slurm": {"partition": "gpu", "account": "lab7", "qos": "high", "gpu_type": "a100", "options": options},
    }


def test_what_is_not_honoured_is_named(stoker):
    warnings = stoker.run("submit", stoker.write("job.sbatch", SCRIPT), "-g", "0").stderr
    for words in (":11: --output is ignored", ":11: --array is ignored", ":13: this line is ignored"):
        assert words in warnings
    assert "local is not Slurm, so these are ignored: --partition=gpu --account=lab7" in warnings


@pytest.mark.parametrize(
    ("time", "timeout"),
    [
        ("90", "1h30m"),
        ("10:30", "10m30s"),
        ("2:00:00", "2h"),
        ("2-12", "2d12h"),
        ("0", "none"),
        ("UNLIMITED", "none"),
    ],
)
def test_times_are_read_as_slurm_does(stoker, time, timeout):
    assert translate(stoker, f"#SBATCH --time={time}\ntrue")["timeout"] == timeout


def test_several_tasks_are_left_to_slurm(stoker):
    spec = translate(stoker, "#SBATCH -N2 -n 8 --mem-per-cpu=1G --gpus=4\nsrun work")
    assert spec["slurm"]["options"] == ["--nodes=2", "--ntasks=8", "--gpus=4", "--mem-per-cpu=1G"]


def test_a_script_of_one_task_needs_no_srun(stoker):
    """The script's PATH has no programs, since this machine may have Slurm's."""
    code = 'srun -n 1 --unbuffered --cpu-bind=none echo "$SLURM_NNODES $SLURM_NTASKS $SLURM_PROCID" "a  b"'
    script = stoker.write("job.sbatch", f"#!/bin/bash\n#SBATCH -N 1 -n 1\n{code}\n")
    stoker.configure(local={"setup": "PATH=/nowhere"})
    assert stoker.succeed(stoker.submit(script)) == "1 1 0 a  b\n"


def test_a_script_runs_with_its_arguments_folder_and_flags(stoker):
    code = 'cd "$SLURM_SUBMIT_DIR"; echo "$LINENO ${PWD##*/} $SLURM_CPUS_PER_TASK $#:$2"'
    stoker.write("there/keep")
    stoker.write("go.sh", f"#!/bin/bash\n#SBATCH -D there -c 2 -t 5\n{code}\n", 0o755)
    job = stoker.submit("go.sh", "-t", "1h", "one", "it's two")
    assert stoker.succeed(job) == "3 there 2 2:it's two\n"
    assert (stoker.show(job)["name"], stoker.show(job)["timeout"]) == ("go", 3600)


def test_the_interpreter_line_is_respected(stoker):
    python = stoker.write(
        "a.sbatch", "#!/usr/bin/env python3\n#SBATCH -J 7\nimport sys; print('%s' % sys.argv[1:])"
    )
    assert stoker.succeed(stoker.submit(python, "x")) == "['x']\n"
    strict = stoker.write("b.sbatch", "#!/bin/sh -e\nfalse\necho reached\n")
    assert stoker.wait(stoker.submit(strict))["exit_code"] == 1


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("--time=soon", "job.sbatch:2: --time: expected minutes"),
        ("--mem=lots", "job.sbatch:2: --mem: expected a size"),
        ("--cpus-per-task", "expected a value"),
        ("--gres=gpu:a:b", "expected GPUs"),
        ("--time = 5", "job.sbatch:2: '5' is not an option"),
        ("\u2013-time=5", "plain hyphens"),
        ("hetjob", "job.sbatch:2: a script cannot be heterogeneous"),
        ("-J 'open", "a quote is not closed"),
    ],
)
def test_a_wrong_line_is_named(stoker, line, words):
    assert words in stoker.fail(
        "submit", stoker.write("job.sbatch", f"#!/bin/sh\n#SBATCH {line}\ntrue\n"), status=None
    )
    assert not stoker.jobs()


@pytest.mark.parametrize(
    ("option", "words"), [("-A", "long form"), ("--out=x", "stoker logs"), ("--arr=1", "arrays")]
)
def test_a_job_file_cannot_give_stokers_own_options(stoker, option, words):
    job = stoker.write("job.yaml", f"run: 'true'\nslurm:\n  options: [{option}]\n")
    assert words in stoker.fail("submit", job, status=None)
