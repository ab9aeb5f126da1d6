"""Job files and the configuration, as a user meets them."""

import json
import socket

import pytest

FULL = """\
name: 训练
package: none
setup: |
  export A='b c'
  true
module: trainer.task
args: [--lr, 0.10, no, '']
env: {SEED: 007, EMPTY: , TEXT: "two\\nlines"}
resources: {cpu: 0.5, memory: 1.5g, gpu: 0}
retries: 0
timeout: 12:00:00
grace: 0s
priority: -1
"""
FULL_SPEC = {
    "name": "训练",
    "package": "none",
    "setup": "export A='b c'\ntrue\n",
    "module": "trainer.task",
    "args": ["--lr", "0.10", "no", ""],
    "env": {"SEED": "007", "EMPTY": "", "TEXT": "two\nlines"},
    "resources": {"cpu": 0.5, "memory": "1536M"},
    "timeout": "12h",
    "grace": "0s",
    "retries": 0,
    "priority": -1,
}


def dry_run(stoker, *arguments, **options):
    return json.loads(stoker.run("submit", "--dry-run", "--json", *arguments, **options).stdout)


def spec_of(stoker, *arguments, **options):
    spec = dry_run(stoker, *arguments, **options)["spec"]
    spec.pop("cloud", None)
    return spec


# Reading


@pytest.mark.parametrize(
    "content",
    [FULL, "\ufeff" + FULL.replace("\n", "\r\n"), FULL.encode("utf-16"), json.dumps(FULL_SPEC, indent="\t")],
    ids=["plain", "Windows", "UTF-16", "JSON"],
)
def test_values_are_read_by_their_key(stoker, content):
    assert spec_of(stoker, stoker.write("job.yaml", content)) == FULL_SPEC


def test_a_dry_run_prints_a_job_file_and_submits_nothing(stoker):
    printed = stoker.run("submit", "--dry-run", stoker.write("job.yaml", FULL)).stdout
    assert spec_of(stoker, "-", input=printed) == FULL_SPEC
    assert stoker.jobs() == []


def test_standard_input_may_be_a_socket(stoker):
    ours, theirs = socket.socketpair()
    with ours, theirs:
        ours.sendall(FULL.encode())
        ours.shutdown(socket.SHUT_WR)
        assert spec_of(stoker, "-", stdin=theirs) == FULL_SPEC


def test_json_as_python_writes_it(stoker):
    job = stoker.submit(stoker.write("job.json", json.dumps({"run": ["echo", "🚂", 1]})))
    assert stoker.succeed(job) == "🚂 1\n"


def test_flags_override_the_file(stoker):
    spec = spec_of(stoker, stoker.write("job.yaml", FULL), "-M", "1G", "-e", "SEED=1", "-t", "none", "echo hi")
    assert (spec["resources"], spec["timeout"]) == ({"cpu": 0.5, "memory": "1G"}, "none")
    assert spec["env"] == FULL_SPEC["env"] | {"SEED": "1"}
    assert (spec["run"], spec.get("module"), spec.get("args")) == ("echo hi", None, None)


def test_paths_start_from_the_files_folder_or_the_home(stoker):
    stoker.write("project/jobs/job.yaml", "workdir: ..\npython: ~/bin/python\nrun: pwd")
    (stoker.work / "link").symlink_to("project/jobs")
    spec = spec_of(stoker, "link/job.yaml")
    assert spec["workdir"] == str(stoker.work.resolve() / "project")
    assert spec["python"] == "~/bin/python"
    plan = stoker.json("submit", "--dry-run", "--workdir", "~", "--python", "~/bin/python", "-m", "task")["plan"]
    assert (plan["workdir"], plan["command"][0]) == (stoker.env["HOME"], f"{stoker.env['HOME']}/bin/python")


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("timout: 1h", "timout: unknown key; did you mean `timeout`?"),
        ("cpu: 2", "cpu: unknown key here; write it as `resources: {cpu: ...}`"),
        ("resources: {memory: 100}", "resources.memory: '100' has no unit"),
        ("timeout: 10:00", "timeout: '10:00' is ambiguous"),
        ("secrets: [a-key]", "secrets: a variable's name has letters"),
        ("run: b", "run: already set on line 1"),
    ],
)
def test_an_error_names_file_line_and_key(stoker, line, message):
    stoker.write("job.yaml", f"run: a\n{line}\n")
    assert f"job.yaml:2: {message}" in stoker.fail("submit", "job.yaml")
    assert stoker.jobs() == []


def test_an_endless_file_is_refused(stoker):
    assert "limit" in stoker.fail("submit", "/dev/zero")


# The shell (unit/test_scripts.c runs the same scripts under dash)


def test_a_failing_line_ends_setup_but_not_run(stoker):
    failed = stoker.wait(stoker.submit_spec(setup="(exit 4)\ntouch went-on", run="touch ran"))
    assert (failed["cause"], failed["exit_code"]) == ("setup", 4)
    assert not (stoker.work / "went-on").exists()
    assert not (stoker.work / "ran").exists()
    assert stoker.succeed(stoker.submit_spec(setup="true", run="false\necho went on")) == "went on\n"


def test_setup_is_contained(stoker):
    setup = 'echo "it\'s got $# arguments"\ncat <<END\nhere\nEND\ntrue # a closing comment'
    job = stoker.submit_spec(setup=setup, run="ls /proc/self/fd")
    assert stoker.succeed(job).split() == ["0", "1", "2", "3"]
    assert "it's got 0 arguments\nhere\n" in stoker.logs(job).stderr


def test_a_syntax_error_is_blamed_on_its_own_part(stoker):
    assert stoker.wait(stoker.submit_spec(setup="echo 'open", run="true"))["cause"] == "setup"
    assert stoker.wait(stoker.submit_spec(setup="true", run="echo 'open"))["cause"] == "exit"


def test_a_module_sees_what_setup_put_into_the_layer(stoker):
    stoker.write("project/data")
    where = "python -c 'import sysconfig; print(sysconfig.get_path(\"purelib\"))'"
    setup = f'folder=$({where}); case $folder in "$STOKER_HOME"/*) echo "print(42)" >"$folder/answer.py"; esac'
    job = stoker.submit_spec(package="project", python="/usr/bin/python3", setup=setup, module="answer")
    assert stoker.succeed(job) == "42\n"


def test_a_missing_interpreter_matters_only_for_installing(stoker):
    stoker.write("project/data")
    spec = {"package": "project", "python": "no-such-python", "setup": "true", "run": "echo ran"}
    assert stoker.succeed(stoker.submit_spec(**spec)) == "ran\n"
    job = stoker.submit_spec(**spec, install=True)
    assert stoker.wait(job)["cause"] == "setup"
    assert "set `python` to an interpreter, or `install: false`" in stoker.logs(job).stderr


def test_the_longest_allowed_script_still_runs(stoker):
    stoker.configure(local={"setup": "#" * 16_380})
    stoker.write("project/data")
    job = stoker.submit_spec(package="project", setup="#" * 48_000, run=["echo", "x" * 50_000])
    assert stoker.succeed(job) == "x" * 50_000 + "\n"
    too_long = json.dumps({"setup": "#" * 50_000, "run": ["echo", "x" * 50_000]})
    assert "96 KiB" in stoker.run("submit", "-", input=too_long, status=None).stderr


# The configuration


def test_the_clouds_setup_and_variables_come_first(stoker):
    stoker.configure(local={"setup": "order=cloud", "env": {"A": "cloud", "B": "cloud"}})
    spec = {"setup": 'order="$order job"', "env": {"B": "job"}, "run": 'echo "$order, $A, $B, $C"'}
    job = stoker.submit("-", input=json.dumps(spec), env=dict.fromkeys("ABC", "inherited"))
    assert stoker.succeed(job) == "cloud job, cloud, job, inherited\n"


@pytest.mark.parametrize(("inherited", "seen"), [(None, "1\n"), ("", "\n")])
def test_python_is_unbuffered_unless_the_submitter_chose(stoker, inherited, seen):
    assert stoker.run("run", "printenv", "PYTHONUNBUFFERED", env={"PYTHONUNBUFFERED": inherited}).stdout == seen


def test_a_restart_applies_the_configuration(stoker):
    stoker.server()
    stoker.configure(logs={"limit": "1M"})
    assert dry_run(stoker, "true")["plan"]["limits"]["logs"] == "10G"
    stoker.run("server", "restart")
    assert dry_run(stoker, "true")["plan"]["limits"]["logs"] == "1M"


def test_an_error_in_the_configuration_is_shown_by_the_first_command(stoker):
    (stoker.home / "config.yaml").write_text("local:\n  cpu: 2\n")
    assert "config.yaml:2: local.cpu: unknown key; did you mean `cpus`?" in stoker.fail("list")
