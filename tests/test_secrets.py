"""Stored secrets: they reach the job, and nothing else."""

import json
import random
from contextlib import closing

import pytest

from harness import processes, wait_until
from harness.lab import targets
from harness.terminal import Terminal

VALUE = "hf_Xy9 $(a) 'é\"7f3Kq"
# A part that no format escapes.
TRACE = b"7f3Kq"
PRIVATE_KEY = "-----BEGIN KEY-----\nMIIEvQIBADANBg\n{\nkqhkiG9w0BAQEF\n-----END KEY-----\n"


def set_secret(stoker, name="TOKEN", value=VALUE):
    stoker.run("secret", "set", name, input=value)


def files_with_trace(*folders):
    files = [path for folder in folders for path in folder.rglob("*") if path.is_file()]
    assert files
    return [path for path in files if TRACE in path.read_bytes()]


def command_lines_with_trace(stoker):
    return [words for pid in stoker.processes() if TRACE.decode() in str(words := processes.arguments_of(pid))]


def value_in_job(stoker, name):
    job = stoker.submit("--secret", f"X={name}", 'printf %s "$X" >value')
    stoker.succeed(job)
    return (stoker.work / "value").read_bytes().decode(errors="surrogateescape")


def test_a_secret_reaches_the_job_and_is_shown_nowhere(stoker):
    set_secret(stoker, value=f"{VALUE}\n")
    set_secret(stoker, "deploy-key", PRIVATE_KEY)
    stoker.write(
        "job.yaml",
        "secrets:\n  - TOKEN\n  - KEY: deploy-key\n"
        'setup: echo "setup $TOKEN"\n'
        'run: echo "run $TOKEN."; echo $KEY >&2; echo "loss=$TOKEN" >$STOKER_METRICS; echo ${#TOKEN}; exit 1\n'
        "retries: 1\nretry_on: any\n",
    )
    dry_run = stoker.run("submit", "job.yaml", "--dry-run").stdout
    assert "<secret deploy-key>" in dry_run
    job = stoker.submit("job.yaml", "--retries", "0")
    assert stoker.wait(job)["spec"]["secrets"] == {"TOKEN": "TOKEN", "KEY": "deploy-key"}
    log = stoker.logs(job)
    assert log.stdout == f"run ***.\n{len(VALUE)}\n"
    assert "setup ***\n" in log.stderr
    assert "*** *** { *** ***\n" in log.stderr

    again = stoker.run("resubmit", job, "--secret", "OTHER=TOKEN")
    assert set(stoker.wait(int(again.stdout))["spec"]["secrets"]) == {"TOKEN", "KEY", "OTHER"}
    views = [["show", job], ["events", job], ["why", job], ["diff", job, int(again.stdout)], ["secret", "list"]]
    shown = [stoker.run(*words, *flags, status=None).stdout for words in views for flags in ([], ["--json"])]
    assert all(shown)
    assert TRACE.decode() not in "".join([*shown, dry_run, again.stderr])
    stoker.run("server", "stop")
    assert files_with_trace(stoker.root, stoker.work) == []
    assert (stoker.home / "secrets.key").stat().st_mode & 0o777 == 0o600


def test_a_value_comes_from_a_prompt_a_pipe_or_a_file(stoker):
    with closing(Terminal(stoker, "secret", "set", "typed")) as terminal:
        terminal.expect("Value of typed: ")
        terminal.type(f"{VALUE}\n")
        terminal.expect("\n")
        assert terminal.wait() == 0
        assert TRACE.decode() not in terminal.unread
    with closing(Terminal(stoker, "secret", "set", "cut")) as terminal:
        terminal.expect("Value of cut: ")
        terminal.type("abc\x03")
        assert terminal.wait() != 0
    stoker.run("secret", "set", "windows", "--file", stoker.write("token", b"\xef\xbb\xbfab\xffcd\r\n"))
    set_secret(stoker, "lines", PRIVATE_KEY)
    stoker.run("server", "restart")
    values = {entry["name"]: value_in_job(stoker, entry["name"]) for entry in stoker.json("secret", "list")}
    assert values == {"lines": PRIVATE_KEY, "typed": VALUE, "windows": "ab\udcffcd"}


def test_mistakes_are_refused_without_repeating_the_value(stoker):
    for words in (["TOKEN", VALUE], [f"TOKEN={VALUE}"]):
        refusal = stoker.fail("secret", "set", *words, status=2)
        assert "others can read a command line" in refusal
        assert TRACE.decode() not in refusal
    for value, reason in {"": "empty", "abc": "masked", "a\0bcd": "base64", "x" * 32769: "32 KiB"}.items():
        assert reason in stoker.fail("secret", "set", "TOKEN", input=value)
    assert "letters, digits" in stoker.fail("secret", "set", "a/b", status=2)
    assert "you have no secret 'TOKEN'" in stoker.fail("secret", "delete", "TOKEN")

    set_secret(stoker, value="x" * 32768)
    refusals = {
        "you have no secret 'TOKN' (did you mean 'TOKEN'?)": ["--secret", "TOKN"],
        "`env` sets TOKEN too": ["--secret", "TOKEN", "-e", "TOKEN=1"],
        "128 KiB": [f"--secret=V{index}=TOKEN" for index in range(5)],
    }
    for reason, flags in refusals.items():
        assert reason in stoker.fail("submit", *flags, "true")
    assert stoker.jobs() == []

    api = stoker.api
    statuses = [api.request("PUT", f"/secrets/s{index}", {"value": "abcd"}).status for index in range(100)]
    assert statuses == [200] * 99 + [413]
    set_secret(stoker)


def test_a_value_is_looked_up_as_each_attempt_and_trial_starts(stoker):
    set_secret(stoker, value="first")
    script = (
        'printf "%s " "$TOKEN" >>seen; [ $STOKER_ATTEMPT = 2 ] || { until [ -e go ]; do sleep .02; done; exit 1; }'
    )
    retried = stoker.submit("--secret", "TOKEN", "--retries", "1", "--retry-on", "any", script)
    set_secret(stoker, "GONE")
    orphan = stoker.submit("--secret", "GONE", "--after", retried, "true")
    stoker.wait_for_state(retried, "running")
    set_secret(stoker, value="second")
    stoker.run("secret", "delete", "GONE")
    stoker.write("go")
    stoker.succeed(retried)
    assert (stoker.work / "seen").read_text() == "first second "
    ended = stoker.wait(orphan)
    assert ended["cause"] == "start"
    assert "you have no secret 'GONE'" in ended["message"]

    sweep = stoker.submit("--secret", "TOKEN", "--sweep", "n=1,2", 'echo "$n $TOKEN ${#TOKEN}"')
    stoker.wait(sweep)
    logs = {stoker.logs(trial["id"]).stdout for trial in stoker.json("trials", sweep)}
    assert logs == {"1 *** 6\n", "2 *** 6\n"}


def test_a_lost_key_file_fails_only_what_needs_it(stoker):
    set_secret(stoker)
    key_file = stoker.home / "secrets.key"
    key = key_file.read_text()
    key_file.write_text("damaged")
    stoker.run("server", "restart")
    assert "cannot be read as a key" in stoker.fail("secret", "set", "OTHER", input=VALUE)
    key_file.unlink()
    stoker.run("server", "restart")
    assert "restore that file" in stoker.fail("submit", "--secret", "TOKEN", "true")
    assert "set it again" in stoker.run("secret", "list").stdout
    stoker.succeed(stoker.submit("true"))
    key_file.write_text(key)
    assert "restart the server to use it" in stoker.fail("secret", "set", "OTHER", input=VALUE)
    stoker.run("server", "restart")
    assert value_in_job(stoker, "TOKEN") == VALUE


def hide(text, values):
    """Which bytes some value covers, by brute force."""
    covered = {
        start + offset
        for value in values
        for start in range(len(text))
        if text.startswith(value, start)
        for offset in range(len(value))
    }
    return "".join("*" if index in covered else character for index, character in enumerate(text))


# Each piece is read before the next is written.
PRINT_IN_PIECES = """
import fcntl, json, os, termios
for piece in json.load(open("pieces")):
    os.write(1, piece.encode())
    while fcntl.ioctl(1, termios.FIONREAD, bytes(4)) != bytes(4):
        os.sched_yield()
"""


def test_values_are_masked_however_they_overlap_and_are_cut(stoker):
    chance = random.Random(8)
    values = ["abab", "ababcab", "bcabca", "cccc", "acbaccccb", "bbabbb"]
    for index, value in enumerate(values):
        set_secret(stoker, f"S{index}", value)
    text = "".join(chance.choice([*values, *"abc\n" * 6])[: chance.randint(3, 12)] for _ in range(3000))
    text += "\nacba"
    cuts = sorted(chance.sample(range(1, len(text)), 1000))
    pieces = [text[start:end] for start, end in zip([0, *cuts], [*cuts, len(text)], strict=True)]
    stoker.write("pieces", json.dumps(pieces))
    flags = [f"--secret=S{index}" for index in range(len(values))]
    log = stoker.succeed(stoker.submit(*flags, "--", "python3", "-c", PRINT_IN_PIECES))
    assert list(filter(None, log.split("*"))) == list(filter(None, hide(text, values).split("*")))


def test_a_job_in_a_framework_has_its_own_secrets_and_the_frameworks_masked(stoker):
    set_secret(stoker)
    set_secret(stoker, "SHARED", "framework-7f3Kq")
    framework = stoker.launch(stoker.write("mpi.yaml", "type: mpi\nsecrets: [SHARED]\n"))
    job = stoker.submit("-f", framework, "--secret", "TOKEN", 'echo "$TOKEN $SHARED ${#TOKEN} ${#SHARED}"')
    assert stoker.succeed(job) == f"*** *** {len(VALUE)} 15\n"
    nested = stoker.submit("--secret", "TOKEN", f"{stoker.binary} run 'echo ${{#TOKEN}}'")
    assert stoker.succeed(nested) == "0\n"
    assert "framework: secrets: you have no secret" in stoker.fail(
        "submit", stoker.write("job.yaml", "run: 'true'\nframework: {type: mpi, secrets: [NONE]}\n")
    )
    stoker.run("framework", "stop", framework)
    stoker.wait(framework)
    assert files_with_trace(stoker.root) == []


def test_a_killed_runner_leaves_none(stoker):
    set_secret(stoker)
    assert stoker.wait(stoker.submit("--secret", "TOKEN", "kill -KILL $PPID; sleep 100"))["state"] == "failed"
    assert files_with_trace(stoker.root) == []


def folders_of(stoker):
    remote = [stoker.lab.path(host, stoker.remote_root) for host in stoker.target.hosts if stoker.remote_root]
    return [stoker.root, *remote]


def describe_to_cloud(stoker):
    """What the engine, the cluster or Slurm knows of this home's jobs."""
    if stoker.target.engine == "kubernetes":
        return stoker.lab.kubectl("get", "jobs,pods,configmaps,secrets", "-o", "json")
    if containers := stoker.containers():
        return stoker.lab.engine(stoker.target.hosts[0], stoker.target.engine, "inspect", *containers)
    scripts = [["scontrol", "write", "batch_script", job, "-"] for job in stoker.slurm_jobs()]
    return "".join(stoker.lab.run("login", *words) for words in scripts)


@pytest.mark.parametrize(
    "target",
    targets(
        *("docker", "podman", "apptainer", "ssh", "slurm-login", "kubernetes", "kubernetes-storageless"),
        sanitized=["ssh"],
    ),
)
def test_a_gang_has_its_secrets_on_every_cloud_and_leaves_none(stoker_on, target):
    stoker = stoker_on(target)
    set_secret(stoker)
    script = 'echo "run $TOKEN"; [ $STOKER_RANK = 1 ] || until [ -e $STOKER_SCRATCH/go ]; do sleep .1; done'
    flags = ["--secret", "TOKEN", "--replicas", "2", "-u", "none", "--setup", 'echo "setup $TOKEN"']
    job = stoker.submit(*stoker.flags, *flags, script)
    stoker.wait_until_ready(job, "run")
    described = describe_to_cloud(stoker)
    assert described or target in ("apptainer", "ssh")
    assert TRACE.decode() not in described
    assert command_lines_with_trace(stoker) == []
    assert stoker.run("exec", job, "--", "sh", "-c", 'printf %s "$TOKEN"').stdout == VALUE
    stoker.run("exec", job, "--", "sh", "-c", ": >$STOKER_SCRATCH/go", status=None)
    assert stoker.succeed(job).count("run ***\n") == 2
    assert stoker.logs(job).stderr.count("setup ***\n") == 2
    assert files_with_trace(*folders_of(stoker)) == []


@pytest.mark.parametrize("target", targets("apptainer", "slurm", sanitized=[]))
def test_a_job_that_never_starts_leaves_none_either(stoker_on, target):
    stoker = stoker_on(target)
    set_secret(stoker)
    obstacle = (
        {"image": str(stoker.write("bad.sif"))}
        if target == "apptainer"
        else {"slurm": {"options": ["--begin=now+1hour"]}}
    )
    job = stoker.submit_spec(cloud=stoker.cloud, run="true", package="none", secrets=["TOKEN"], **obstacle)
    if target == "slurm":
        wait_until(stoker.slurm_jobs)
        stoker.run("stop", job)
    assert stoker.wait(job)["cause"] == ("start" if target == "apptainer" else "user")
    assert files_with_trace(*folders_of(stoker)) == []
