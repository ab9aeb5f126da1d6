"""How a job's processes start, end and are cleaned up."""

import json
import os
import signal
import uuid
from pathlib import Path

import pytest

from harness import processes, wait_until
from harness.scripts import escapee, read_pid, until_file

pytestmark = pytest.mark.static_runner

AWKWARD_WORDS = ["a b", '"q"', "it's", "$HOME", "\\", "`id`", "two\nlines", "", "-n", "%s", "训练", "*"]


@pytest.fixture(params=["sampling", pytest.param("cgroups", marks=pytest.mark.extended("root"))])
def supervised(request, make_stoker):
    """A home for each way of watching over processes."""
    stoker = make_stoker(cgroups=request.param == "cgroups")
    assert stoker.cgroup or request.param == "sampling", "cannot make cgroups"
    return stoker


def outcome(job):
    return job["state"], job["cause"], job["exit_code"]


def assert_nothing_is_left(stoker):
    assert not list(stoker.scratch.iterdir())
    if stoker.cgroup:
        wait_until(lambda: not stoker.cgroup.children(), "the job's cgroups to be removed")


# Exit status


@pytest.mark.parametrize("code", [1, 7, 127, 255])
def test_exit_code_is_exact(stoker, code):
    stoker.run("run", "--", "sh", "-c", f"exit {code}", status=code)
    assert outcome(stoker.jobs()[0]) == ("failed", "exit", code)


def test_success(stoker):
    job = stoker.wait(stoker.submit("--", "true"))
    assert outcome(job) == ("succeeded", None, 0)
    assert job["attempt"] == 1
    assert job["submitted_at"] <= job["started_at"] <= job["ended_at"]


def test_death_by_signal(stoker):
    stoker.run("run", "--", "sh", "-c", "ulimit -c 0; kill -SEGV $$", status=139)
    job = stoker.jobs()[0]
    assert (job["state"], job["cause"], job["signal"]) == ("failed", "signal", signal.SIGSEGV)
    assert "SEGV" in job["message"]


def test_a_later_clean_up_does_not_hide_a_failure(stoker):
    job = stoker.submit_spec(setup="trap 'touch cleaned' EXIT", run="sh -c 'exit 7'")
    assert outcome(stoker.wait(job)) == ("failed", "exit", 7)
    assert (stoker.work / "cleaned").exists()


@pytest.mark.parametrize(("script", "cause"), [("exit 137", "exit"), ("kill -KILL $$", "signal")])
def test_a_kill_is_not_taken_for_lack_of_memory(supervised, script, cause):
    supervised.run("run", "-M", "100M", "--", "sh", "-c", script, status=137)
    job = supervised.jobs()[0]
    assert (job["state"], job["cause"]) == ("failed", cause)
    assert "out of memory" not in job["message"].lower()


def test_a_missing_program_is_named(stoker):
    job = stoker.wait(stoker.submit("--no-check", "--", "./no-such-program"))
    assert (job["state"], job["cause"]) == ("failed", "start")
    assert "no-such-program" in job["message"]


def test_a_job_that_signals_its_own_group_does_not_hit_the_runner(stoker):
    job = stoker.wait(stoker.submit("--", "sh", "-c", "kill -KILL 0"))
    assert (job["cause"], job["signal"]) == ("signal", signal.SIGKILL)


# Stopping


@pytest.mark.parametrize("ending", ["exit", "stop"])
def test_an_escaped_child_is_gone_before_the_next_job_starts(supervised, ending):
    stoker = supervised
    bystander = stoker.submit_spec(run=f"{escapee('other')}; {until_file('never')}", resources={"cpu": 0})
    whole_machine = {"cpu": 4}
    job = stoker.submit_spec(run=f"{escapee('pid')}; {until_file('go')}", resources=whole_machine, grace="1s")
    successor = stoker.submit_spec(run="! kill -0 $(cat pid)", resources=whole_machine)
    other, escaped = read_pid(stoker.work / "other"), read_pid(stoker.work / "pid")

    if ending == "exit":
        stoker.write("go")
    else:
        stoker.run("stop", job)
    assert stoker.wait(job)["state"] == {"exit": "succeeded", "stop": "stopped"}[ending]
    assert not processes.is_alive(escaped)
    stoker.succeed(successor)
    assert processes.is_alive(other)
    assert stoker.show(bystander)["state"] == "running"


def test_a_handler_beneath_a_shell_has_its_grace(stoker):
    stoker.write("train.sh", "trap 'sleep 5; echo saved; exit 0' TERM\necho ready\nwhile :; do sleep 0.1; done\n")
    job = stoker.submit("--grace", "8s", "--", "sh", "-c", "sh train.sh; true")
    stoker.wait_for_output(job, "ready")
    stoker.run("stop", job)
    ended = stoker.wait(job)
    assert (ended["state"], ended["cause"]) == ("stopped", "user")
    assert stoker.logs(job).stdout == "ready\nsaved\n"


def test_kill_follows_an_ignored_term(stoker):
    job = stoker.submit_spec(run="trap 'echo term' TERM; echo ready; while :; do sleep 0.1; done", grace="1s")
    stoker.wait_for_output(job, "ready")
    stoker.run("stop", job)
    ended = stoker.wait(job)
    assert (ended["state"], ended["signal"]) == ("stopped", signal.SIGKILL)
    assert stoker.logs(job).stdout == "ready\nterm\n"


def test_stop_now_cuts_the_grace_short(stoker):
    job = stoker.submit_spec(run="trap '' TERM; echo ready; sleep 1000", grace="1h")
    stoker.wait_for_output(job, "ready")
    stoker.api.post(f"/jobs/{job}/stop")
    stoker.wait_for_state(job, "stopping")
    stoker.run("stop", "--now", job)
    assert stoker.wait(job)["state"] == "stopped"


def test_a_suspended_job_still_gets_term(stoker):
    job = stoker.submit_spec(run="trap 'echo saved; exit' TERM; echo $$ >pid; kill -STOP $$", grace="1h")
    status = Path(f"/proc/{read_pid(stoker.work / 'pid')}/status")
    wait_until(lambda: "(stopped)" in status.read_text(), "the job to suspend itself")
    stoker.run("stop", job)
    assert stoker.wait(job)["state"] == "stopped"
    assert stoker.logs(job).stdout == "saved\n"


# Timeouts


def test_exiting_0_after_a_timeout_is_no_success(stoker):
    job = stoker.wait(stoker.submit_spec(run="trap 'exit 0' TERM; while :; do sleep 0.1; done", timeout="1s"))
    assert (job["state"], job["cause"]) == ("failed", "timeout")


def test_an_unquoted_clock_time_is_hours(stoker):
    job = stoker.submit(stoker.write("job.yaml", "run: 'true'\ntimeout: 12:00:00\n"))
    assert stoker.show(job)["timeout"] == 12 * 3600


def test_update_shortens_a_timeout(stoker):
    job = stoker.submit("-t", "1h", "--", "sleep", "1000")
    stoker.wait_for_state(job, "running")
    stoker.run("update", job, "--timeout", "1s")
    ended = stoker.wait(job)
    assert (ended["cause"], ended["timeout"]) == ("timeout", 1)


@pytest.mark.parametrize("timeout", ["1h", "none"])
def test_update_lifts_a_timeout(stoker, timeout):
    job = stoker.submit_spec(run=until_file("go"), timeout="5s")
    stoker.wait_for_state(job, "running")
    stoker.run("update", job, "--timeout", timeout)
    stoker.succeed(stoker.submit("--", "sleep", "5.5"))
    stoker.write("go")
    stoker.succeed(job)


# Limits

HOG = "import time; data = b'x' * (400 << 20); time.sleep(1000)"


def test_events_name_the_method_of_limiting(supervised):
    job = supervised.submit("-c", "0.5", "-M", "100M", "--", "true")
    supervised.succeed(job)
    method = supervised.cgroup.method if supervised.cgroup else "sampling"
    assert method in supervised.run("events", job).stdout
    assert method in supervised.run("doctor").stdout
    assert_nothing_is_left(supervised)


@pytest.mark.parametrize("run", [["python3", "-c", HOG], f'python3 -c "{HOG}"; exit $?'], ids=["first", "child"])
def test_out_of_memory(supervised, run):
    job = supervised.wait(supervised.submit_spec(run=run, resources={"memory": "100M"}))
    assert (job["state"], job["cause"]) == ("failed", "out-of-memory")
    assert "100" in job["message"]
    assert_nothing_is_left(supervised)


def test_usage_within_the_limits_is_reported(supervised):
    script = "import time\ndata = b'x' * (60 << 20)\nwhile time.process_time() < 0.5: pass"
    job = supervised.wait(supervised.submit("-M", "200M", "--", "python3", "-c", script))
    assert job["state"] == "succeeded"
    assert 60 << 20 <= job["peak_memory"] < 200 << 20
    assert 0.49 <= job["cpu_time"] < 2


def test_file_cache_does_not_count_as_memory(supervised):
    run = 'head -c 150M /dev/zero >"$STOKER_OUTPUT/big" && cksum <"$STOKER_OUTPUT/big"'
    assert str(150 << 20) in supervised.succeed(supervised.submit_spec(run=run, resources={"memory": "100M"}))


def test_a_fraction_of_a_core(supervised):
    """A busy machine only lowers the share, so this does not depend on speed."""
    script = "import time\nend = time.time() + 4\nwhile time.time() < end: pass\nprint(time.process_time() / 4)"
    share = float(supervised.succeed(supervised.submit("-c", "0.1", "--", "python3", "-c", script)))
    assert 0 < share < 0.25


def test_limits_spare_the_setup(supervised):
    job = supervised.submit_spec(
        setup="python3 -c \"import time; data = b'x' * (150 << 20); time.sleep(1)\"",
        run="echo ran",
        resources={"memory": "50M"},
    )
    assert supervised.succeed(job) == "ran\n"


# Set-up


@pytest.mark.parametrize("run", ['echo "$LEVEL"; cat here', ["sh", "-c", 'echo "$LEVEL"; cat here']])
def test_setup_carries_over(stoker, run):
    stoker.write("inner/here", "inside\n")
    job = stoker.submit_spec(setup="export LEVEL=3\ncd inner\necho preparing", run=run)
    assert stoker.succeed(job) == "3\ninside\n"
    assert "preparing" in stoker.logs(job).stderr


def test_setup_and_run_share_one_bash(stoker):
    job = stoker.submit_spec(setup='words=(a b); greet() { echo "hello ${words[1]}"; }', run="greet")
    assert stoker.succeed(job) == "hello b\n"


def test_a_failed_setup_stops_the_job(stoker):
    job = stoker.submit_spec(setup="echo no such module >&2; exit 3", run="touch ran")
    assert outcome(stoker.wait(job)) == ("failed", "setup", 3)
    assert "no such module" in stoker.logs(job).stderr
    assert not (stoker.work / "ran").exists()


def test_a_job_prepares_until_its_setup_ends(stoker):
    job = stoker.submit_spec(setup=f"echo $$ >pid; {until_file('go')}", run="sleep 1000")
    read_pid(stoker.work / "pid")
    stoker.wait_for_state(job, "preparing")
    stoker.write("go")
    stoker.wait_for_state(job, "running")


# What a job is given


@pytest.mark.parametrize("setup", [[], ["--setup", "true"]], ids=["direct", "after setup"])
def test_arguments_arrive_byte_for_byte(stoker, setup):
    words = [*map(os.fsencode, AWKWARD_WORDS), b"\xff\xfe not UTF-8 \xe9", "\U0010ff41".encode()]
    result = stoker.run("run", *setup, "--", "printf", "%s\\0", *words, text=False)
    assert result.stdout.split(b"\0")[:-1] == words


def test_arguments_from_a_job_file_arrive_byte_for_byte(stoker):
    job = stoker.submit_spec(run=["printf", "%s\\0", *AWKWARD_WORDS])
    assert stoker.succeed(job).split("\0")[:-1] == AWKWARD_WORDS


def environment_of(stoker, *flags, **options):
    output = stoker.run("run", *flags, "--", "env", "-0", text=False, **options).stdout
    return dict(os.fsdecode(entry).split("=", 1) for entry in output.split(b"\0")[:-1])


def test_the_environment_is_the_submitters_and_not_the_servers(stoker):
    stoker.run("server", "start", env={"OF_SERVER": "1"})
    raw = os.fsdecode(b"caf\xe9\n$HOME `id`")
    inherited = {"RAW": raw, "EMPTY": "", "BOTH": "inherited"}
    seen = environment_of(stoker, "-e", "BOTH=given", "-e", f"FLAG=a={raw}", env=inherited)
    assert (seen["RAW"], seen["EMPTY"], seen["BOTH"], seen["FLAG"]) == (raw, "", "given", f"a={raw}")
    assert "OF_SERVER" not in seen


def test_the_inherited_environment_is_never_shown(stoker):
    secret = {"API_TOKEN": "hunter2"}
    job = stoker.submit("--", "true", env=secret)
    stoker.succeed(job)
    for command in (["show", job], ["events", job], ["list"], ["submit", "--dry-run", "true"]):
        for format_flags in ([], ["--json"]):
            result = stoker.run(command[0], *format_flags, *command[1:], env=secret)
            assert "hunter2" not in result.stdout + result.stderr


def test_stokers_own_variables(stoker):
    seen = environment_of(stoker, "-n", "训练 1", env={"STOKER_JOB_ID": "999", "STOKER_RANK": "5"})
    job = stoker.jobs()[0]
    assert (seen["STOKER_JOB_ID"], seen["STOKER_JOB_NAME"]) == (str(job["id"]), "训练 1")
    assert [seen[f"STOKER_{name}"] for name in ("ATTEMPT", "RANK", "ROLE_INDEX", "SIZE")] == ["1", "0", "0", "1"]
    assert (seen["STOKER_OUTPUT"], seen["STOKER_HOSTS"]) == (job["output"], job["host"])
    assert seen["STOKER_ROLE"]


def test_a_job_runs_in_the_submitters_folder_with_its_umask(stoker):
    stoker.server()
    folder = stoker.write(os.fsdecode(b"odd \xff 'folder'/file")).parent
    result = stoker.run("run", "--", "sh", "-c", "pwd -P; umask", cwd=folder, umask=0o027)
    assert result.stdout == f"{folder}\n0027\n"


def test_a_job_starts_with_clean_signals_and_descriptors(stoker):
    status = stoker.succeed(stoker.submit("--", "grep", "-E", "^Sig(Blk|Ign)", "/proc/self/status"))
    assert [int(line.split()[1], 16) for line in status.splitlines()] == [0, 0]
    assert stoker.succeed(stoker.submit("--", "sh", "-c", "cat; ls /proc/$$/fd")).split() == ["0", "1", "2"]


def test_scratch_is_removed_and_output_stays(stoker):
    outside = stoker.write("outside/file")
    job = stoker.submit_spec(
        run='cd "$STOKER_SCRATCH" && pwd && mkdir -p a/b && touch a/b/file && chmod 0 a/b &&'
        f' ln -s {json.dumps(str(outside.parent))} link && echo kept >"$STOKER_OUTPUT/result"'
    )
    assert Path(stoker.succeed(job).strip()).parent == stoker.scratch
    assert_nothing_is_left(stoker)
    assert outside.exists()
    assert Path(stoker.show(job)["output"], "result").read_text() == "kept\n"


def test_a_queued_job_runs_the_code_as_submitted(stoker):
    stoker.submit_spec(run=until_file("go"), resources={"cpu": 4})
    stoker.write("project/train.sh", "echo as submitted")
    job = stoker.submit("-u", "project", "--", "sh", "train.sh")
    stoker.write("project/train.sh", "echo edited later")
    assert stoker.show(job)["state"] == "queued"
    stoker.write("go")
    assert stoker.succeed(job) == "as submitted\n"
    assert stoker.succeed(int(stoker.run("resubmit", job).stdout)) == "as submitted\n"


# Losing the runner or the machine


def start_job_with_escapee(stoker):
    """Returns the job and the ids of its runner, its shell and a child that escaped."""
    run = f"echo started | tee -a starts; {escapee('escaped')}; echo $$ >shell; sleep 1000"
    job = stoker.submit_spec(run=run, resources={"cpu": 4, "memory": "200M"}, grace="1s")
    shell = read_pid(stoker.work / "shell")
    stoker.wait_for_output(job, "started")
    return job, processes.parent_of(shell), shell, read_pid(stoker.work / "escaped")


def assert_lost(stoker, job):
    ended = stoker.wait(job)
    assert (ended["state"], ended["cause"]) == ("failed", "node-lost")
    assert stoker.logs(job).stdout == (stoker.work / "starts").read_text() == "started\n"


@pytest.mark.parametrize("server", ["up", "down"])
def test_a_killed_runner(supervised, server):
    stoker = supervised
    job, runner, *orphans = start_job_with_escapee(stoker)
    if server == "down":
        stoker.kill_server()
    processes.kill(runner)
    assert_lost(stoker, job)
    assert not any(map(processes.is_alive, orphans))
    assert_nothing_is_left(stoker)


def test_a_runner_that_is_told_to_end_as_at_a_shutdown(stoker):
    job, runner, *members = start_job_with_escapee(stoker)
    os.kill(runner, signal.SIGTERM)
    assert_lost(stoker, job)
    assert not any(map(processes.is_alive, members))


@pytest.mark.extended("root")
def test_a_reboot(stoker, make_host):
    job, *_ = start_job_with_escapee(stoker)
    waiting = stoker.submit("--", "echo", "after the reboot")
    stoker.kill_server()
    processes.kill(*stoker.processes())

    rebooted = make_host()
    boot_id = stoker.write("boot_id", f"{uuid.uuid4()}\n")
    rebooted.run("mount", "--bind", boot_id, "/proc/sys/kernel/random/boot_id")
    stoker.prefix = rebooted.prefix(stoker.work)
    assert_lost(stoker, job)
    assert "restarted" in stoker.show(job)["message"]
    assert stoker.succeed(waiting) == "after the reboot\n"
    assert_nothing_is_left(stoker)
