"""`stoker why`. The failures are really provoked, except those of GPUs, whose messages are replayed."""

import json
import subprocess
import tempfile
from contextlib import contextmanager
from pathlib import Path

import pytest

import failures
from harness.lab import FRAMEWORKS

WARM_PYTHON = Path(__file__).with_name("harness") / "warm_python.py"
MPI_START = """
import os, sys, time
from mpi4py import MPI
world = MPI.COMM_WORLD
world.barrier()
if world.rank == 0: time.sleep(1000)
"""


def each(table):
    return pytest.mark.parametrize("failure", table.values(), ids=table.keys())


def why(stoker, job):
    stoker.run("wait", job, status=None)
    return stoker.json("why", job)


def python(stoker, program, *flags):
    return stoker.submit(*flags, "--", "python3", "-S", stoker.write("train.py", program))


def check(stoker, job, failure):
    answer = why(stoker, job)
    story = f"{answer}\n{stoker.logs(job).stderr}" if answer["category"] != failure.category else answer
    assert answer["category"] == failure.category, story
    assert failure.evidence in "\n".join(answer["evidence"]), story
    assert answer["advice"]


@contextmanager
def warm_python(*modules):
    """Gives the words that run a script in it."""
    environment = {
        "PATH": "/usr/bin:/bin",
        "PYTHONUNBUFFERED": "1",
        "GLOO_SOCKET_IFNAME": "lo",
        "OMP_NUM_THREADS": "1",
    }
    with tempfile.TemporaryDirectory() as folder:
        words = [FRAMEWORKS / "bin/python", "-P", WARM_PYTHON, "serve", f"{folder}/socket", *modules]
        with subprocess.Popen(words, env=environment, stdout=subprocess.PIPE, text=True) as server:
            try:
                assert server.stdout.readline() == "ready\n"
                yield ["python3", "-IS", WARM_PYTHON, "run", f"{folder}/socket"]
            finally:
                server.kill()


@pytest.fixture(scope="module")
def torch():
    with warm_python("torch", "torch.distributed.run") as words:
        yield words


@pytest.fixture(scope="module")
def tensorflow():
    with warm_python("tensorflow") as words:
        yield words


# Kinds of failure


@each(failures.PYTHON)
def test_python(stoker, failure):
    check(stoker, python(stoker, failure.program), failure)


@each(failures.SHELL)
def test_the_shell(stoker, failure):
    check(stoker, stoker.submit_spec(run=failure.program), failure)


@each(failures.REPLAYED)
def test_replayed_gpu_messages(stoker, failure):
    check(stoker, python(stoker, failure.program), failure)


@pytest.mark.extended("frameworks", "root")
@pytest.mark.unsanitized
@pytest.mark.xdist_group("warm-torch")
@each(failures.TORCH)
def test_pytorch(stoker, torch, failure):
    check(
        stoker, stoker.submit("--", *torch, stoker.write("train.py", "import torch\n" + failure.program)), failure
    )


@pytest.mark.extended("frameworks")
@pytest.mark.unsanitized
@pytest.mark.xdist_group("warm-tensorflow")
@each(failures.TENSORFLOW)
def test_tensorflow(stoker, tensorflow, failure):
    script = stoker.write("train.py", "import tensorflow as tf\n" + failure.program)
    check(stoker, stoker.submit("--", *tensorflow, script), failure)


@pytest.mark.extended("lab")
@pytest.mark.unsanitized
@each(failures.MPI)
def test_mpi(stoker_on, failure):
    stoker = stoker_on("local")
    stoker.write("train.py", MPI_START + failure.program)
    check(stoker, stoker.submit("--launcher", "mpi", "--processes", 2, "--", "python3", "train.py"), failure)


# What outranks the log


def test_a_kill_for_lack_of_memory_outranks_the_log(stoker):
    program = failures.CAUGHT + "import time\nheld = b'x' * (300 << 20)\ntime.sleep(1000)"
    answer = why(stoker, python(stoker, program, "-M", "50M"))
    assert (answer["cause"], answer["category"], answer["finding"]) == ("out-of-memory", "host-memory", None)
    assert "killed for lack of memory" in answer["evidence"][-1]
    assert "-M" in answer["advice"]


def test_a_timeout_outranks_the_log(stoker):
    job = stoker.submit_spec(run="echo 'RuntimeError: CUDA out of memory'; sleep 1000")
    stoker.wait_for_output(job, "CUDA")
    stoker.run("update", job, "--timeout", "1s")
    answer = why(stoker, job)
    assert (answer["category"], answer["evidence"]) == ("timeout", ["RuntimeError: CUDA out of memory"])
    assert "-t" in answer["advice"]


def test_a_hang_is_shown_by_the_stacks_of_the_odd_rank(stoker):
    run = "if [ $STOKER_RANK = 2 ]; then exec tail -f /dev/null; fi; exec sleep 1000"
    answer = why(stoker, stoker.submit_spec(run=run, replicas=3, hang_timeout="2s"))
    assert (answer["cause"], answer["category"], answer["task"]) == ("hang", "hang", 2)
    assert "tail" in "\n".join(answer["evidence"])
    assert "--hang-timeout" in answer["advice"]


def test_a_runner_that_is_lost(stoker):
    job = stoker.submit_spec(run="echo 'ValueError: x'; kill -9 $PPID; sleep 1000")
    answer = why(stoker, job)
    assert (answer["category"], answer["finding"]) == ("node-lost", None)
    assert "--retries" in answer["advice"]


def test_a_failure_in_setup_is_told_from_that_stream(stoker):
    answer = why(stoker, stoker.submit_spec(setup="python3 -Sc 'import no_such_module'", run="true"))
    assert (answer["category"], answer["finding"]) == ("setup", "No module named 'no_such_module'")
    assert "ModuleNotFoundError" in answer["evidence"][-1]


def test_a_program_that_cannot_be_started(stoker):
    answer = why(stoker, stoker.submit("--", "no-such-tool"))
    assert (answer["cause"], answer["category"]) == ("start", "missing-file")


def test_the_error_is_found_past_the_log_s_limit(stoker):
    stoker.configure(logs={"limit": "10K"})
    answer = why(stoker, python(stoker, "print('step 1\\n' * 9999)\nimport no_such_module"))
    assert answer["category"] == "import"


def test_the_error_is_found_after_one_huge_line(stoker):
    program = "import sys\nprint('\\0\\xff' * (4 << 20), end='', file=sys.stderr)\nprint(file=sys.stderr)\n1 / 0"
    assert why(stoker, python(stoker, program))["finding"] == "ZeroDivisionError: division by zero"


# Answers


def test_the_answer_names_the_first_task_to_fail(stoker):
    stoker.write("train.py", "import no_such_module")
    roles = {"chief": {"run": "sleep 1000"}, "worker": {"run": "python3 -S train.py"}}
    job = stoker.submit_spec(name="pair", roles=roles)
    answer = why(stoker, job)
    assert (answer["task"], answer["task_name"], answer["category"]) == (1, "worker-0", "import")
    text = stoker.run("why", "pair").stdout
    assert "Why\n  import: No module named 'no_such_module'\n  in worker-0, on " in text
    assert "Evidence\n  Traceback (most recent call last):\n" in text
    assert "What to try\n  Add the package that provides no_such_module" in text


def test_the_one_line_form_ends_run_logs_and_wait(stoker):
    line = "code: ZeroDivisionError: division by zero"
    assert line in stoker.fail("run", "python3", stoker.write("train.py", "\n1 / 0")).splitlines()[-1]
    assert line in stoker.logs(1).stderr.splitlines()[-1]
    assert line in stoker.run("wait", 1, status=1).stdout
    stoker.run("server", "restart")
    assert "train.py, line 2" in stoker.json("why", 1)["advice"]


def test_a_log_cannot_act_on_the_terminal(stoker):
    job = python(stoker, "raise ValueError('\\x1b[38:5:9m\\x1b]0;title\\x07 {place} %s')")
    assert why(stoker, job)["finding"] == "ValueError: \\x1b]0;title\\x07 {place} %s"
    assert "\x1b" not in stoker.run("why", job).stdout


def test_jobs_that_have_not_failed(stoker):
    first = stoker.submit("-c", 4, "--", "sleep", 1000)
    stoker.wait_for_state(first, "running")
    second = stoker.submit("-c", 2, "--", "true")
    waiting = stoker.json("why", second)
    assert (waiting["state"], waiting["category"], waiting["task"], waiting["evidence"]) == (
        "queued",
        None,
        None,
        [],
    )
    assert "-c" in waiting["advice"]
    assert "is queued: waiting for 2 CPUs (0 of 4 free)" in stoker.run("why", second).stdout
    assert "stoker stacks" in stoker.json("why", first)["advice"]
    stoker.run("stop", first)
    assert "resubmit" in why(stoker, first)["advice"]
    assert why(stoker, second)["advice"] is None
    assert stoker.run("why", second).stdout == f"job {second} (true) succeeded\n"
    assert "99" in stoker.fail("why", 99)


@pytest.mark.extended("lab")
def test_a_job_on_another_host(stoker_on):
    stoker = stoker_on("ssh")
    spec = {"cloud": stoker.cloud, "package": "none", "run": "name=absent; cat $name.csv"}
    answer = why(stoker, stoker.submit(stoker.write("job.json", json.dumps(spec))))
    assert (answer["category"], answer["finding"]) == ("missing-file", "absent.csv does not exist")
    assert answer["host"] in ("box1", "box2")


# A site's rules


def test_a_site_s_rules_come_first(stoker):
    (stoker.home / "rules.yaml").write_text(
        "noise: ['^audit: ']\nrules:\n- {match: 'No module named|LustreError', category: setup, advice: Ask us.}\n"
    )
    rule = {"match": r"LustreError: (?<target>\S+)", "category": "network", "advice": "Report {target}, ${USER}."}
    stoker.configure(why={"rules": [rule], "file": "rules.yaml"})
    answer = why(stoker, stoker.submit_spec(run="echo LustreError: ost7; seq -f 'audit: %g' 99; exit 1"))
    assert (answer["category"], answer["finding"]) == ("network", "LustreError: ost7")
    assert answer["advice"] == "Report ost7, ${USER}."
    assert why(stoker, python(stoker, "import no_such_module"))["advice"] == "Ask us."
    assert why(stoker, python(stoker, "1 / 0"))["category"] == "code"


def test_a_pattern_that_backtracks_without_end_is_given_up(stoker):
    stoker.configure(why={"rules": [{"match": r"^(\w+\s?)+\d$", "category": "network"}]})
    assert why(stoker, stoker.submit_spec(run=f"echo 1{'a' * 99}; exit 1"))["category"] == "unknown"


@pytest.mark.parametrize(
    ("rule", "complaint"),
    [
        ("match: '(open'\n  category: code", ":3: rules.match: not a regular expression: missing closing"),
        ("match: x\n  category: cdoe", ":4: rules.category: 'cdoe' is no category; use one of code, "),
        ("match: x\n  categroy: code", ":4: rules.categroy: unknown key; did you mean `category`?"),
        ("match: x", ":3: rules: this rule needs a `category`"),
        ("category: code", ":3: rules: this rule needs `match`"),
        ("signal: SEGFAULT", ":3: rules.signal: 'SEGFAULT' is no signal"),
        ("match: x\n  category: code\n  advice: Mend {node}.", ":3: rules: nothing fills {node}"),
    ],
)
def test_a_bad_rule_is_named_by_its_file_and_line(stoker, rule, complaint):
    (stoker.home / "rules.yaml").write_text(f"rules:\n- {{match: fine, category: code}}\n- {rule}\n")
    stoker.configure(why={"file": "rules.yaml"})
    assert f"rules.yaml{complaint}" in stoker.fail("server", "start")
