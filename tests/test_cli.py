"""The command line itself: its words and flags, what it prints, and how it exits."""

import json
import os
import pty
import re
import shlex
import signal
import unicodedata
from contextlib import suppress

import pytest

from harness import PATIENCE, REPOSITORY, processes

GATE = "until [ -e gate ]; do sleep 0.02; done"


def spec_of(stoker, *arguments, **options):
    return json.loads(stoker.run("submit", "--dry-run", "--json", *arguments, **options).stdout)["spec"]


def finished(stoker, *arguments):
    job = stoker.submit(*arguments)
    stoker.wait(job)
    return job


def on_terminal(stoker, *arguments, **options):
    """All that a command writes to a terminal."""
    screen, terminal = pty.openpty()
    process = stoker.spawn(*arguments, stdout=terminal, stderr=terminal, **options)
    os.close(terminal)
    output = b""
    with suppress(OSError):
        while block := os.read(screen, 4096):
            output += block
    os.close(screen)
    process.wait(PATIENCE)
    return output.decode()


# Help and mistakes


def test_every_command_has_help_an_example_and_a_place_in_the_manual(stoker):
    commands = re.findall(r"^  (\w+(?: \w+)?)  ", stoker.run("--help").stdout, re.MULTILINE)
    assert {"submit", "get", "doctor", "server takeover"} <= set(commands)
    manual = "".join(
        path.read_text() for name in ("cli", "trainer*") for path in REPOSITORY.glob(f"docs/{name}.md")
    )
    for command in commands:
        text = stoker.run(*command.split(), "--help").stdout
        assert text == stoker.run("help", *command.split()).stdout
        assert f"\n  stoker {command}" in text.partition("Example")[2]
        assert f"`{command}" in manual
        for short, long in re.findall(r"^ +(?:(-\w+), )?(--[\w-]+)", text, re.MULTILINE):
            assert long in manual or (short and short in manual), f"{command} {long}"
    assert not stoker.processes()


def test_version(stoker):
    assert re.fullmatch(r"stoker \d+\.\d+\.\d+\n", stoker.run("-v").stdout)


@pytest.mark.parametrize(
    ("line", "hint"),
    [
        ("", "Usage"),
        ("lsit", "did you mean 'list'"),
        ("jobs sumbit", "did you mean 'submit'"),
        ("status", "did you mean 'server status'"),
        ("server", "server status"),
        ("server stauts", "did you mean 'server status'"),
        ("--json list", "a command must come before --json"),
        ("submit --memroy 1G true", "did you mean --memory"),
        ("submit -M", "-M needs a value"),
        ("submit -M 100 true", "-M: "),
        ("submit --cpu_limit=lots true", "--cpu_limit: "),
        ("submit -M '' true", "cannot be empty"),
        ("submit -f job.yaml", "a job file needs no flag"),
        ("submit -e UNSET_HERE true", "no variable UNSET_HERE"),
        ("submit -m trainer.task extra", "after --"),
        ("submit 'echo a' b", "inside the quotes"),
        ("submit", "no command"),
        ("list --all=yes", "takes no value"),
        ("list -s sleeping", "the states are queued"),
        ("delete -s ''", "unknown state"),
        ("delete", "-s STATE"),
        ("stop 1 -s running", "not both"),
        ("show", "name a job"),
        ("diff 1", "write it as: diff A B"),
        ("node drain", "write it as: node drain"),
        ("image rm", "write it as: image delete NAME"),
        ("files delete", "name a path"),
        ("files quota alice 5", "has no unit"),
        ("user add Bob", "small letters"),
        ("commit 1 Mine", "not a short name"),
        ("token create ''", "give the token a name"),
        ("show 1 2", "unexpected argument '2'"),
        ("logs 1 -n -5", "not a whole number"),
        ("update 1", "say what to change"),
        ("update 1 -t 10", "-t: "),
    ],
)
def test_a_wrong_command_line_exits_2_with_a_hint_and_starts_no_server(stoker, line, hint):
    result = stoker.run(*shlex.split(line), status=2)
    assert hint in result.stderr
    assert result.stdout == ""
    assert not stoker.processes()


def test_other_failures_exit_1(stoker):
    assert "absent.yaml" in stoker.fail("submit", "absent.yaml")
    assert "absent" in stoker.fail("submit", "--workdir", "absent", "true")
    stoker.write("jobfile", "run: train\nmemroy: 1G\n")
    assert "jobfile:2" in stoker.fail("submit", "jobfile")
    assert "nameless" in stoker.fail("show", "nameless")
    assert stoker.jobs() == []


def test_typed_text_cannot_act_on_the_terminal(stoker):
    assert "\\x1b[2J" in stoker.fail("\x1b[2J", status=2)
    finished(stoker, "echo", "\x1b[2J")
    for arguments in (["list"], ["show", 1], ["submit", "--dry-run", "-e", "A=\x1b[2J", "true"]):
        assert "\x1b" not in stoker.run(*arguments).stdout


# From words to a job


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("python train.py -n 5 --json", {"run": ["python", "train.py", "-n", "5", "--json"]}),
        ("true", {"run": ["true"]}),
        ("'make && ./train' -n later", {"run": "make && ./train", "name": "later"}),
        ("'python train.py --config a.yaml'", {"run": "python train.py --config a.yaml"}),
        ("'./my script'", {"run": ["./my script"]}),
        ("-- 'a b'", {"run": ["a b"]}),
        ("-- job.yaml", {"run": ["job.yaml"]}),
        ("job.yaml", {"run": "from-file", "name": "file"}),
        ("jobfile", {"run": "from-file"}),
        ("job.yaml -n flag", {"run": "from-file", "name": "flag"}),
        ("job.yaml other", {"run": "other", "name": "file"}),
        ("job.yaml 'echo $A' -n flag", {"run": "echo $A", "name": "flag"}),
        ("job.yaml echo -n a", {"run": ["echo", "-n", "a"], "name": "file"}),
        ("job.yaml -- other", {"run": ["other"]}),
        ("-m a.b -- --lr 0.1", {"module": "a.b", "args": ["--lr", "0.1"]}),
        ("-a '--tag \"x y\"' -m a.b", {"module": "a.b", "args": ["--tag", "x y"]}),
        ("-ma.b -a--fast --jobname=-x=y", {"module": "a.b", "args": ["--fast"], "name": "-x=y"}),
        ("--priority -3 --no-install true", {"priority": -3, "install": False}),
        ("-e A=1=2 -e B= -e LANG true", {"env": {"A": "1=2", "B": "", "LANG": "C.UTF-8"}}),
    ],
)
def test_how_words_become_a_job(stoker, line, expected):
    for name in ("job.yaml", "jobfile"):
        stoker.write(name, "name: file\nrun: from-file\n")
    stoker.write("my script", "#!/bin/sh\n", mode=0o755)
    stoker.write("train.py")
    spec = spec_of(stoker, *shlex.split(line))
    assert {key: spec.get(key) for key in expected} == expected


def test_a_job_file_can_come_through_a_pipe(stoker):
    for name in ("-", "/dev/stdin"):
        assert spec_of(stoker, name, input="run: piped\n")["run"] == "piped"


def test_paths_in_flags_start_at_the_current_folder(stoker):
    stoker.write("deep/job.yaml", "run: pwd\n")
    folder = stoker.write("data/file").parent
    spec = spec_of(stoker, "deep/job.yaml", "--workdir", "data", "--python", "env/python")
    assert (spec["workdir"], spec["python"]) == (str(folder), str(stoker.work / "env/python"))


def test_a_dry_run_prints_a_job_file_and_stores_nothing(stoker):
    stoker.write("project/main.sh", "echo packaged\n")
    text = stoker.run("submit", "--dry-run", "-u", "project", "-M", "64M", "sh", "main.sh").stdout
    assert "1 file" in text
    assert stoker.jobs() == []
    assert stoker.json("gc")["packages"] == 0
    assert stoker.succeed(stoker.submit("-", input=text)) == "packaged\n"


def test_submit_says_why_a_job_waits_and_when_the_configuration_is_stale(stoker):
    first = stoker.run("submit", "-c", "4", GATE)
    assert (first.stdout, first.stderr) == ("1\n", "")
    second = stoker.run("submit", "true")
    assert second.stdout == "2\n"
    assert "job 2 is queued: " in second.stderr

    socket_time = os.stat(stoker.server()["socket"]).st_mtime_ns
    os.utime(stoker.home / "config.yaml", ns=(socket_time + 1, socket_time + 1))
    assert "stoker server restart" in stoker.run("submit", "true").stderr


def test_resubmit_keeps_the_code_and_takes_flags(stoker):
    stoker.write("project/main.sh", 'echo "old $A $B"\n')
    first = finished(stoker, "-u", "project", "-e", "A=1", "-e", "B=1", "sh", "main.sh")
    stoker.write("project/main.sh", 'echo "newer $A $B"\n')
    assert stoker.run("resubmit", first, "--follow", "-e", "B=2").stdout == "old 1 2\n"
    assert stoker.run("resubmit", first, "--follow", "-u", "project").stdout == "newer 1 1\n"
    assert stoker.run("resubmit", first, "--follow", "cat main.sh").stdout == 'echo "old $A $B"\n'


# Following


def test_run_exits_as_the_job_did_and_keeps_stdout_for_the_job(stoker):
    result = stoker.run("run", "printf out; printf err >&2; exit 7", status=7)
    assert result.stdout == "out"
    assert "job 1" in result.stderr.splitlines()[0]
    assert "\nerr\n" in result.stderr
    assert stoker.run("run", "no-such-program", status=None).returncode != 0
    assert json.loads(stoker.run("run", "--json", "echo", "hello").stdout)["state"] == "succeeded"


def test_run_does_not_exit_0_for_a_job_that_was_stopped(stoker):
    running = stoker.spawn("run", "trap 'exit 0' TERM; echo ready; " + GATE)
    assert running.stdout.readline() == "ready\n"
    stoker.run("stop", 1)
    assert running.wait(PATIENCE) == 1


def test_ctrl_c_detaches(stoker):
    running = stoker.spawn("run", "echo ready; " + GATE)
    assert running.stdout.readline() == "ready\n"
    running.send_signal(signal.SIGINT)
    advice = running.communicate(timeout=PATIENCE)[1]
    assert running.returncode == 130
    assert "stoker logs -f 1" in advice
    assert "stoker stop 1" in advice
    stoker.write("gate")
    stoker.succeed(1)


def test_followers_resume_exactly_and_stay_with_their_job(stoker):
    job = stoker.submit("-n", "train", f"echo old >&2; echo zero; echo one; {GATE}; seq 3; seq 4 6 >&2")
    stoker.wait_for_output(job, "one")
    log = stoker.spawn("logs", "train", "-f", "-n", "1")
    events = stoker.spawn("events", "train", "-f", "--json")
    assert (log.stdout.readline(), log.stderr.readline()) == ("one\n", "old\n")
    seen = [json.loads(events.stdout.readline())]
    server = stoker.server()["pid"]
    for follower in (log, events):
        follower.send_signal(signal.SIGSTOP)
    processes.kill(server)
    stoker.write("gate")
    stoker.succeed(job)
    finished(stoker, "-n", "train", "echo", "another")
    for follower in (log, events):
        follower.send_signal(signal.SIGCONT)

    assert log.stdout.read() == "1\n2\n3\n"
    assert log.stderr.read().startswith("4\n5\n6\nstoker: ")
    assert seen + [json.loads(line) for line in events.stdout] == stoker.json("events", job)
    assert (log.wait(PATIENCE), events.wait(PATIENCE)) == (0, 0)


@pytest.mark.parametrize("restore_signals", [True, False])
def test_a_closed_pipe_is_quiet(stoker, restore_signals):
    log = stoker.spawn("logs", finished(stoker, "seq", "1000000"), restore_signals=restore_signals)
    assert log.stdout.readline() == "1\n"
    log.stdout.close()
    assert log.stderr.read() == ""


def test_output_that_cannot_be_written_is_a_failure(stoker):
    job = finished(stoker, "echo", "hello")
    with open("/dev/full", "w") as full:
        for command in ("logs", "show", "wait"):
            assert "No space left" in stoker.fail(command, job, stdout=full)


def test_logs_of_several_jobs_in_every_form(stoker):
    jobs = [finished(stoker, f"printf '{word}\\0\\nend'; echo warning >&2") for word in ("one", "two")]
    result = stoker.run("logs", jobs[0], "nameless", jobs[1], "--task", "0", status=1)
    assert result.stdout == "one\0\nendtwo\0\nend"
    assert "==> job 2" in result.stderr
    assert "task" in stoker.fail("logs", jobs[0], "--task", "1")

    lines = [(line["job"], line["text"]) for line in stoker.json("logs", *jobs) if line["stream"] == "stdout"]
    assert lines == [(1, "one\0\n"), (1, "end"), (2, "two\0\n"), (2, "end")]

    paths = stoker.run("logs", jobs[1], "--download").stdout.splitlines()
    assert paths[0] == str(stoker.work / "job-2.stdout.log")
    assert (stoker.work / "job-2.stdout.log").read_text() == "two\0\nend"
    assert (stoker.work / "job-2.stderr.log").read_text() == "warning\n"


# Showing


def test_columns_line_up_with_wide_and_combining_characters(stoker):
    for name in ("plain", "线性回归", "e\u0301te\u0301"):
        finished(stoker, "-n", name, "true")

    def width(text):
        return sum((1 + (unicodedata.east_asian_width(c) == "W")) * (not unicodedata.combining(c)) for c in text)

    rows = stoker.run("jobs", "list").stdout.splitlines()
    assert len(rows) == 4
    assert len({width(re.split("STATE|succeeded", row)[0]) for row in rows}) == 1


def test_colour_only_on_a_terminal(stoker):
    finished(stoker, "true")
    assert "\x1b[32msucceeded" in on_terminal(stoker, "list")
    assert "\x1b" not in on_terminal(stoker, "list", env={"NO_COLOR": "1"})
    assert "\x1b" not in on_terminal(stoker, "list", env={"TERM": "dumb"})
    assert "\x1b" not in stoker.run("list").stdout


@pytest.mark.unsanitized
def test_long_packing_shows_progress_only_on_a_terminal(stoker):
    for name in ("one", "two"):
        os.truncate(stoker.write(f"{name}/weights"), 1 << 30)
    assert "\rPacking [" in on_terminal(stoker, "submit", "--dry-run", "-u", "one", "true")
    assert "Packing" not in stoker.run("submit", "--dry-run", "-u", "two", "true").stderr


def test_list_filters_and_says_when_it_leaves_jobs_out(stoker):
    for command in ("true", "false", "true"):
        finished(stoker, command)
    stoker.wait_for_state(stoker.submit(GATE), "running")

    def ids(*arguments):
        return [job["id"] for job in stoker.json("list", *arguments)]

    assert ids("-s", "COMPLETED") == [3, 1]
    assert ids("--status=Processing", "-sfailed") == ids("-s", "running,failed") == [4, 2]
    assert ids("-n", "1") == [4, 3]
    short = stoker.run("list", "-n", "2")
    assert len(short.stdout.splitlines()) == 4
    assert "--all" in short.stderr
    assert stoker.run("list", "-n", "3").stderr == ""


# Acting on jobs


def test_one_bad_job_does_not_spare_the_others(stoker):
    jobs = [stoker.submit(GATE) for _ in range(2)]
    for command in ("stop", "wait", "delete"):
        result = stoker.run(command, jobs[0], "nameless", jobs[1], jobs[1], "--json", status=1)
        assert "nameless" in result.stderr
        assert sorted(job["id"] for job in json.loads(result.stdout)) == jobs
    assert stoker.jobs() == []


def test_stopping_a_running_and_a_queued_job_does_not_start_the_second(stoker):
    jobs = [stoker.submit("-c", "4", GATE) for _ in range(2)]
    stoker.run("stop", *jobs)
    assert stoker.show(jobs[1])["started_at"] is None


def test_stop_explains_a_long_wait(stoker):
    job = stoker.submit("--grace", "1h", "trap '' TERM; echo ready; " + GATE)
    stoker.wait_for_output(job, "ready")
    assert "is stopping" in stoker.run("stop", job, "--no-wait").stdout
    stopping = stoker.spawn("stop", job)
    assert f"stop --now {job}" in stopping.stderr.readline()
    stoker.run("stop", "--now", job)
    assert stopping.wait(PATIENCE) == 0


def test_get_merges_both_areas_and_keeps_modes_times_and_links(stoker):
    stoker.write("project/untouched")
    script = """
        echo copy > same; mkdir clash; echo copy > clash/inner; echo copy > only-copy
        cd "$STOKER_OUTPUT"; echo output > same; echo output > clash
        mkdir deep; echo tool > 'deep/a b&c'; chmod 750 deep/a*; touch -d @1000000000 deep/a*; ln -s deep link
    """
    job = finished(stoker, "-u", "project", script)
    assert "job-1" in stoker.run("get", job).stdout
    folder = stoker.work / "job-1"
    assert {str(path.relative_to(folder)): path.read_text() for path in folder.rglob("*") if path.is_file()} == {
        "same": "output\n",
        "clash": "output\n",
        "only-copy": "copy\n",
        "from-copy/same": "copy\n",
        "from-copy/clash/inner": "copy\n",
        "deep/a b&c": "tool\n",
    }
    status = (folder / "deep/a b&c").stat()
    assert (status.st_mode & 0o777, status.st_mtime) == (0o750, 1000000000)
    assert os.readlink(folder / "link") == "deep"

    assert [file["saved_as"] for file in stoker.json("get", job, "./deep/", "-o", "part")["files"]] == [
        "deep/a b&c"
    ]
    assert "dee" in stoker.fail("get", job, "dee")


def test_get_never_writes_through_a_link(stoker):
    job = finished(stoker, 'cd "$STOKER_OUTPUT"; mkdir folder; echo new | tee file folder/file')
    precious = stoker.write("elsewhere/file", "precious")
    (stoker.work / "job-1").mkdir()
    (stoker.work / "job-1/file").symlink_to(precious)
    (stoker.work / "job-1/folder").symlink_to(precious.parent)
    assert "folder is a link" in stoker.fail("get", job)
    assert precious.read_text() == "precious"
    assert (stoker.work / "job-1/file").read_text() == "new\n"


# The server and the machine


def test_stop_and_restart_return_once_the_old_server_is_gone(stoker):
    assert stoker.json("server", "status", status=1) == {"running": False, "pid": None}
    first = stoker.server()["pid"]
    second = stoker.json("server", "restart")["pid"]
    assert not processes.is_alive(first)
    stoker.run("server", "stop")
    assert not processes.is_alive(second)


def test_a_server_started_with_odd_signals_and_a_relative_home_is_like_any_other(stoker):
    def deafen():
        signal.signal(signal.SIGUSR1, signal.SIG_IGN)
        signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGUSR2])

    stoker.run("list", preexec_fn=deafen, env={"STOKER_HOME": os.path.relpath(stoker.home, stoker.work)})
    assert stoker.json("server", "status")["home"] == str(stoker.home)
    masks = stoker.run("run", "grep", "-E", "^Sig(Ign|Blk)", "/proc/self/status").stdout.split()
    assert [int(mask, 16) for mask in masks[1::2]] == [0, 0]


def test_closed_standard_descriptors_do_no_harm(stoker):
    stoker.prefix = ["sh", "-c", 'exec "$@" <&- >&- 2>&-', "sh"]
    stoker.run("run", "echo", "hello")
    stoker.prefix = []
    assert stoker.succeed(1) == "hello\n"


def test_doctor_passes_a_working_machine_and_explains_a_broken_one(make_stoker):
    stoker = make_stoker(cgroups=False)
    findings = {finding["check"]: finding for finding in stoker.json("doctor")}
    assert findings["server"]["status"] == findings["runner"]["status"] == "ok"
    assert findings["limits"]["status"] == "warning"
    assert "sampling" in findings["limits"]["detail"]
    assert all(finding["fix"] for finding in findings.values() if finding["status"] != "ok")

    stoker.run("server", "stop")
    stoker.configure(locall={})
    assert "locall" in stoker.fail("list")
    assert re.search(r"fault +config .*locall.*\n +Fix: ", stoker.run("doctor", status=1).stdout)


# As cloudml


def test_cloudml_workflow(stoker):
    def cloudml(line, **options):
        return stoker.run("jobs", *shlex.split(line), program="cloudml", **options)

    stoker.write("project/trainer/task.py", "import sys\nprint(sys.argv[1:])\nsys.exit(3)\n")
    job = {"job_name": "linear", "module_name": "trainer.task", "trainer_uri": "project", "cpu_limit": "0.5"}
    stoker.write("job.json", json.dumps(job | {"job_args": "--lr 0.1", "docker_image": None}))
    result = cloudml("submit -f job.json -W -pc 'export STEP=last' -fc 'echo $STEP; exit 0'", status=3)
    assert result.stdout == "['--lr', '0.1']\nlast\n"
    assert json.loads(cloudml("describe linear --json").stdout)["cpu"] == 0.5

    stoker.write("ours.yaml", "run: echo ours\n")
    assert cloudml("submit -f ours.yaml -W").stdout == "ours\n"
    assert cloudml("submit --job_name other -dc 'echo text' -W").stdout == "text\n"
    assert "cloudml jobs submit" in cloudml("submit --help").stdout
