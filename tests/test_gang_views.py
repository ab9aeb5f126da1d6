"""What a user sees of a gang: its tasks, its logs apart or merged, its terminals, and its files on every host."""

import re
from contextlib import closing

import pytest

from harness.openapi import CheckedApi
from harness.scripts import until_file
from harness.terminal import Terminal
from harness.waiting import PATIENCE, wait_until

NAME = "$STOKER_ROLE-$STOKER_ROLE_INDEX"
ROLES = {"chief": {}, "worker": {"replicas": 2}}
TASKS = ["chief-0", "worker-0", "worker-1"]
WHOLE_HOST = {"cpus": 1, "memory": "1G"}


def by_label(text):
    """The lines of a merged log under their labels."""
    lines = {}
    for label, line in re.findall(r"^\[([^]]+)\] (.*)$", text, re.MULTILINE):
        lines.setdefault(label, []).append(line)
    return lines


def numbers(first, last):
    return [str(number) for number in range(first, last + 1)]


def test_show_tells_the_first_failure_from_the_collateral(stoker):
    run = '[ $STOKER_RANK != 2 ] || { echo "no luck" >&2; exit 3; }; sleep 1000'
    job = stoker.submit_spec(run=run, roles=ROLES, resources={"cpu": 0.5})
    stoker.wait(job)
    api = CheckedApi(stoker.server()["socket"])
    shown = api.get(f"/jobs/{job}")
    assert (shown["size"], shown["first_failure"], shown["cpu"], shown["last_lines"]) == (3, 2, 1.5, "no luck")
    assert [(role["name"], role["replicas"]) for role in shown["roles"]] == [("chief", 1), ("worker", 2)]
    assert [(task["name"], task["collateral"]) for task in shown["tasks"]] == [
        *zip(TASKS, [True, True, False], strict=True)
    ]

    text = stoker.run("show", job).stdout
    assert re.search(r"^2 +worker-1 +failed .* 3 +first failure", text, re.MULTILINE)
    assert re.search(r"^0 +chief-0 .* collateral", text, re.MULTILINE)
    assert text.endswith("The last lines of worker-1:\n  no luck\n")
    assert re.search(rf"STATE +TASKS.*\n{job} .* failed +3 ", stoker.run("list").stdout)
    assert {event["task"] for event in api.get(f"/jobs/{job}/events")} == {None, 0, 1, 2}
    assert {event["task"] for event in stoker.json("events", job, "--task", "worker")} == {None, 1, 2}


def test_a_merged_log_has_whole_lines_and_a_single_one_every_byte(stoker):
    run = f"printf 'I am '; seq 20000 >&2; echo {NAME}; printf '1%%\\r50%%\\r100%%\\r\\n\\377 unfinished'"
    job = stoker.submit_spec(run=run, roles=ROLES)
    stoker.succeed(job)
    log = stoker.logs(job)
    assert by_label(log.stdout) == {task: [f"I am {task}", "100%", "\udcff unfinished"] for task in TASKS}
    assert by_label(log.stderr) == dict.fromkeys(TASKS, numbers(1, 20000))
    assert log.stderr.splitlines()[-1].startswith(f"stoker: job {job} ")
    tail = stoker.logs(job, "-n", "2", "--task", "worker").stderr
    assert by_label(tail) == dict.fromkeys(TASKS[1:], numbers(19999, 20000))

    raw = b"I am worker-1\n1%\r50%\r100%\r\n\xff unfinished"
    for task in ("2", "worker-1"):
        assert stoker.logs(job, "--task", task, text=False).stdout == raw
    assert stoker.logs(job, "--task", "chief").stdout.startswith("I am chief-0\n")
    assert stoker.api.request("GET", f"/jobs/{job}/logs?task=2&stream=stdout").body == raw
    assert stoker.api.request("GET", f"/jobs/{job}/logs?stream=stdout").status == 400
    assert {"job": job, "task": 1, "stream": "stdout", "text": "I am worker-0\n"} in stoker.json(
        "logs", job, "-n", "3"
    )

    assert len(stoker.json("logs", job, "--download")) >= 6
    assert (stoker.work / f"job-{job}.worker-1.stdout.log").read_bytes() == raw
    for task in ("3", "worker-2", "work", "-1", ""):
        assert "its tasks are 0 to 2, or chief-0, worker-0 to worker-1" in stoker.fail("logs", job, "--task", task)


def test_each_process_has_a_log_of_its_own(stoker):
    flags = ["--replicas", "2", "--launcher", "torch", "--processes", "2"]
    output = stoker.run("run", *flags, "echo $RANK").stdout
    assert by_label(output) == {"0.0": ["0"], "0.1": ["1"], "1.0": ["2"], "1.1": ["3"]}
    assert by_label(stoker.logs(1, "--task", "1").stdout) == {"1.0": ["2"], "1.1": ["3"]}
    assert by_label(stoker.logs(1, "--process", "1").stdout) == {"0.1": ["1"], "1.1": ["3"]}
    assert stoker.logs(1, "--task", "main-1", "--process", "0").stdout == "2\n"
    assert "no process 2" in stoker.fail("logs", 1, "--process", "2")


def test_a_merged_follower_resumes_inside_a_line_without_gap_or_repeat(stoker):
    job = stoker.submit_spec(run=f"seq 100; printf 1; {until_file('go')}; echo 01; seq 102 200", replicas=3)
    path = stoker.work / "followed"
    with path.open("wb") as file:
        follower = stoker.spawn("logs", job, "-f", stdout=file)
    wait_until(lambda: by_label(path.read_text()) == dict.fromkeys("012", numbers(1, 100)), "the first lines")
    stoker.kill_server()
    stoker.write("go")
    assert follower.wait(PATIENCE) == 0
    assert by_label(path.read_text()) == dict.fromkeys("012", numbers(1, 200))


def test_a_terminal_shows_a_tasks_progress_bar_live(stoker):
    run = f"[ $STOKER_RANK = 0 ] || {{ printf '\\r10%%\\r20%%'; {until_file('go')}; printf '\\rdone\\n'; }}"
    job = stoker.submit_spec(run=run, replicas=2)
    with closing(Terminal(stoker, "logs", job, "-f")) as terminal:
        terminal.expect("[1] 20%")
        stoker.write("go")
        terminal.expect("[1] done\r\n")
        assert terminal.wait() == 0


def test_exec_and_forward_reach_the_chosen_task(stoker):
    job = stoker.submit_spec(run=f"[ $STOKER_RANK = 1 ] || {until_file('go')}", roles=ROLES)
    states = ["running", "succeeded", "running"]
    wait_until(lambda: [task["state"] for task in stoker.show(job)["tasks"]] == states, "worker-0 alone to end")
    assert stoker.run("exec", job, f"echo {NAME}").stdout == "chief-0\n"
    assert stoker.run("exec", job, "--task", "worker-1", f"echo {NAME}").stdout == "worker-1\n"
    assert f"worker-0 (rank 1) of job {job} has succeeded" in stoker.fail("exec", job, "--task", "1", "true")
    assert "has succeeded" in stoker.fail("forward", job, "0:80", "--task", "worker")
    stoker.write("go")
    stoker.succeed(job)


def test_exec_names_rank_0_once_it_only_waits_for_the_others(stoker):
    job = stoker.submit_spec(run="[ $STOKER_RANK = 0 ] || sleep 1000", replicas=2)
    refusal = f"job {job}: rank 0: it is ending"
    wait_until(lambda: refusal in stoker.run("exec", job, "true", status=None).stderr, "rank 0's command to end")
    assert stoker.run("exec", job, "--task", "1", "echo $STOKER_RANK").stdout == "1\n"


def test_deleting_a_gang_leaves_nothing(stoker):
    job = stoker.submit_spec(run="echo hello", roles=ROLES)
    stoker.succeed(job)
    assert stoker.json("delete", job)[0]["kept"] == []
    assert list((stoker.home / "jobs").iterdir()) == []


@pytest.mark.extended("lab")
def test_logs_files_and_deletion_cover_every_host(stoker_on):
    stoker = stoker_on("ssh", cloud=WHOLE_HOST)
    files = 'cd "$STOKER_OUTPUT"; hostname >both; touch -d @1 both; echo >only-$STOKER_RANK'
    run = f"hostname; {files}; {until_file('go')}"
    job = stoker.submit(*stoker.flags, "-u", "none", "--replicas", "2", "-c", "1", run)
    stoker.wait_for_output(job, "[0] ")
    stoker.wait_for_output(job, "[1] ")
    wait_until(lambda: {task["state"] for task in stoker.show(job)["tasks"]} == {"running"}, "both tasks to run")
    hosts = [task["site"] for task in stoker.show(job)["tasks"]]
    assert sorted(hosts) == ["box1", "box2"]
    for rank, host in enumerate(hosts):
        assert stoker.run("exec", job, "--task", rank, "hostname").stdout == f"{host}\n"
    for host in hosts:
        (folder,) = stoker.lab.path(host, stoker.remote_root / "jobs").iterdir()
        (folder / "output/go").write_text(host)
    assert by_label(stoker.succeed(job)) == {"0": [hosts[0]], "1": [hosts[1]]}

    saved = {file["saved_as"] for file in stoker.json("get", job, "-o", "all")["files"]}
    assert saved == {"both", "go", "only-0", "only-1", "from-task-1/both", "from-task-1/go"}
    assert (stoker.work / "all/from-task-1/both").read_text() == f"{hosts[1]}\n"
    stoker.run("get", job, "both", "--task", "1", "-o", "one")
    assert (stoker.work / "one/both").read_text() == f"{hosts[1]}\n"

    (deleted,) = stoker.json("delete", job)
    assert [place.partition(":")[0] for place in deleted["kept"]] == hosts
    for host in hosts:
        (folder,) = stoker.lab.path(host, stoker.remote_root / "jobs").iterdir()
        assert [path.name for path in folder.iterdir()] == ["output"]
    assert list((stoker.home / "logs").iterdir()) == []


@pytest.mark.extended("lab")
def test_a_host_that_is_down_loses_no_file_to_another_and_is_cleared_later(stoker_on):
    proxy = "ProxyCommand=sh -c 'test ! -e $STOKER_HOME/../work/down-%n && exec busybox nc %h %p'"
    stoker = stoker_on("ssh", cloud=WHOLE_HOST | {"sshOptions": ["-o", proxy]})
    run = 'cd "$STOKER_OUTPUT"; echo $STOKER_RANK >model; echo >only-$STOKER_RANK'
    job = stoker.submit(*stoker.flags, "-u", "none", "--replicas", "2", "-c", "1", run)
    stoker.succeed(job)
    first = stoker.show(job)["tasks"][0]["site"]
    stoker.run("get", job, "-o", "files")
    stoker.run("server", "stop")
    down = stoker.write(f"down-{first}")

    assert f"{first} is unreachable" in stoker.fail("get", job, "-o", "files")
    assert (stoker.work / "files/model").read_text() == "0\n"
    assert "no file only-0 on the hosts that answer" in stoker.fail("get", job, "only-0")
    assert f"deleted later, since {first} is unreachable" in stoker.run("delete", job, "--outputs").stdout
    down.unlink()
    stoker.run("server", "restart")
    wait_until(lambda: stoker.jobs() == [], "the deletion")
    for host in stoker.target.hosts:
        assert list(stoker.lab.path(host, stoker.remote_root / "jobs").iterdir()) == []


@pytest.mark.extended("lab")
def test_hosts_that_share_their_files_count_them_once(stoker_on):
    stoker = stoker_on("ssh", cloud=WHOLE_HOST | {"hosts": ["box1", "lab@box1"]})
    stoker.write("project/train.sh", "echo >model-$STOKER_RANK")
    job = stoker.submit(*stoker.flags, "-u", "project", "--replicas", "2", "-c", "1", "sh train.sh")
    stoker.succeed(job)
    assert len({task["site"] for task in stoker.show(job)["tasks"]}) == 2
    assert sorted(file["saved_as"] for file in stoker.json("get", job)["files"]) == ["model-0", "model-1"]
    assert stoker.json("delete", job, "--outputs")[0]["kept"] == []
    assert list(stoker.lab.path("box1", stoker.remote_root / "jobs").iterdir()) == []
