"""Whole GPUs, and jobs that are pinned to a host. No test can count on a real card, so cards are declared in the
configuration, or described by a stand-in for the driver's folder in /proc."""

import fcntl

import pytest

from harness import processes
from harness.lab import targets
from harness.scripts import escapee, read_pid, until_file
from harness.waiting import wait_until

SHOW_CARDS = 'echo "[${CUDA_VISIBLE_DEVICES-unset}]"'


@pytest.fixture
def locks(tmp_path):
    return tmp_path / "locks"


@pytest.fixture
def with_cards(make_stoker, locks):
    """Makes homes on one machine, with counts of cards by model."""

    def make(**counts):
        stoker = make_stoker()
        cards = [{"model": model, "count": count} for model, count in counts.items()]
        stoker.configure(local={"gpus": cards, "gpu_locks": str(locks)})
        return stoker

    return make


def hold(stoker, name, gpu, *flags):
    """Submits a job that prints its cards, and runs until the file NAME exists."""
    return stoker.submit("-n", name, "-g", gpu, "-c", "0", *flags, f"{SHOW_CARDS}; {until_file(name)}")


def cards_of(stoker, job):
    return stoker.wait_for_output(job, "]").strip("[]\n")


def await_message(stoker, job, text):
    wait_until(lambda: text in (stoker.show(job)["message"] or ""), f"job {job} to say {text!r}")


def free_and_total(stoker, cloud="local"):
    (group,) = next(entry["groups"] for entry in stoker.json("cloud", "list") if entry["name"] == cloud)
    return group["gpus_free"], group["gpus"]


def is_locked(path):
    with path.open("w") as file:
        try:
            fcntl.lockf(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            return True
    return False


def test_cards_are_packed_by_model_across_a_crash(with_cards):
    stoker = with_cards(A10=1, A100=3)
    assert cards_of(stoker, hold(stoker, "pair", "a100:2")) == "1,2"
    small = hold(stoker, "small", 1)
    assert cards_of(stoker, small) == "0"
    stoker.kill_server()
    waiting = hold(stoker, "waiting", "A10:1")
    assert stoker.show(waiting)["message"] == "waiting for 1 A10 GPU (0 of 1 free)"
    assert free_and_total(stoker) == (1, 4)
    assert cards_of(stoker, hold(stoker, "last", 1)) == "3"
    assert "1 of A100" in stoker.run("show", "last").stdout
    stoker.write("small")
    assert cards_of(stoker, waiting) == "0"
    events = stoker.run("events", waiting).stdout
    assert "took GPU 0" in events
    assert "other Stoker jobs" not in events


def test_a_job_sees_only_what_it_asked_for(with_cards, stoker):
    inherited = {"CUDA_VISIBLE_DEVICES": "1"}
    plain = stoker.run("submit", SHOW_CARDS, env=inherited)
    assert plain.stderr == ""
    assert stoker.succeed(int(plain.stdout)) == "[1]\n"

    stoker = with_cards(A100=2)
    stoker.server()
    without = stoker.run("submit", SHOW_CARDS, env=inherited)
    assert "asked for no GPU" in without.stderr
    assert stoker.succeed(int(without.stdout)) == "[]\n"
    one = stoker.run("submit", "-g", 1, f"{SHOW_CARDS} $CUDA_DEVICE_ORDER", env=inherited)
    assert one.stderr == ""
    assert stoker.succeed(int(one.stdout)) == "[0] PCI_BUS_ID\n"
    assert "<devices>" in stoker.run("submit", "--dry-run", "-g", 1, "true").stdout


def test_what_cannot_be_had_is_refused(with_cards):
    stoker = with_cards(A100=2)
    assert "needs 3 GPUs, and a machine has at most 2 of A100" in stoker.fail("submit", "-g", 3, "true")
    assert "needs 1 A10 GPU" in stoker.fail("submit", "-g", "A10:1", "true")
    assert "whole GPUs" in stoker.fail("submit", "-g", "1.5", "true", status=2)
    assert stoker.jobs() == []


@pytest.mark.parametrize(
    ("cards", "words"),
    [(4, "a list such as"), ([{"count": 2}], "name a model"), ([{"model": "T4", "count": 65}], "1 to 64 of them")],
)
def test_a_bad_declaration_is_explained(stoker, cards, words):
    stoker.configure(local={"gpus": cards})
    assert words in stoker.fail("server", "start")


def test_cpus_and_memory_go_with_each_card(with_cards):
    stoker = with_cards(A100=2)
    stoker.configure(local={"cpus_per_gpu": 1.5, "memory_per_gpu": "1G"})
    jobs = [stoker.show(stoker.submit(*flags, "true")) for flags in (["-g", 2], ["-g", 2, "-c", 1], [])]
    assert [(job["cpu"], job["memory"]) for job in jobs] == [(3, 2 << 30), (1, 2 << 30), (1, None)]


def test_two_servers_never_share_a_card(with_cards, locks):
    ours, theirs = with_cards(A100=3), with_cards(A100=3)
    assert cards_of(theirs, hold(theirs, "theirs", 2)) == "0,1"
    stopped = hold(ours, "stopped", 2)
    await_message(ours, stopped, "(2 needed, 1 free): other Stoker jobs")
    assert cards_of(theirs, hold(theirs, "third", 1)) == "2"
    ours.run("stop", stopped)
    assert ours.wait(stopped)["state"] == "stopped"
    assert ours.logs(stopped).stdout == ""

    patient = hold(ours, "patient", 2)
    await_message(ours, patient, "other Stoker jobs")
    theirs.write("theirs")
    assert cards_of(ours, patient) == "0,1"
    assert locks.stat().st_mode & 0o7777 == 0o1777


def test_a_card_stays_locked_while_a_killed_runner_has_processes(with_cards, locks):
    stoker = with_cards(A100=1)
    job = stoker.submit("-g", 1, f"{escapee('pid')}; sleep 1000")
    read_pid(stoker.work / "pid")
    stoker.run("server", "stop")
    processes.kill(*stoker.processes("run"))
    assert is_locked(locks / "GPU-0")
    assert stoker.wait(job)["state"] == "failed"
    assert not is_locked(locks / "GPU-0")


def test_a_lock_folder_that_cannot_be_used_fails_the_job(with_cards, locks):
    stoker = with_cards(A100=1)
    locks.touch()
    ended = stoker.wait(stoker.submit("-g", 1, "true"))
    assert ended["cause"] == "start"
    assert str(locks) in ended["message"]


@pytest.mark.extended("lab")
def test_two_users_of_a_host_never_share_a_card(stoker_on):
    cloud = {"hosts": ["box1"], "gpus": [{"model": "A100", "count": 2}]}
    ours, theirs = stoker_on("ssh", cloud=cloud), stoker_on("ssh", cloud=cloud, account="labcsh")
    first = hold(theirs, "first", 1, *theirs.flags)
    assert cards_of(theirs, first) == "0"
    assert free_and_total(theirs, "far") == (1, 2)
    both = hold(ours, "both", 2, *ours.flags)
    await_message(ours, both, "other Stoker jobs")
    theirs.run("stop", "--now", first)
    assert cards_of(ours, both) == "0,1"


@pytest.mark.parametrize("target", targets("apptainer"))
def test_a_job_in_a_container_takes_the_hosts_locks(stoker_on, target):
    stoker = stoker_on(target, cloud={"gpus": [{"model": "A100", "count": 2}]})
    assert cards_of(stoker, hold(stoker, "outside", 1)) == "0"
    assert cards_of(stoker, hold(stoker, "inside", 1, *stoker.flags)) == "1"


@pytest.mark.extended("lab")
def test_a_resumed_job_waits_for_the_host_that_has_its_files(stoker_on):
    stoker = stoker_on("ssh", cloud={"cpus": 1})
    assert "there is none" in stoker.fail("submit", *stoker.flags, "-u", "none", "-g", 1, "true")
    stoker.run("cloud", "list")
    flags = [*stoker.flags, "-u", "none"]
    blocker = stoker.submit(*flags, "sleep 1000")
    first = stoker.submit(*flags, "hostname >>checkpoint; cat checkpoint")
    (host,) = stoker.succeed(first).split()
    occupant = stoker.submit(*flags, "sleep 1000")
    assert stoker.wait_for_state(occupant, "running")["host"] == host
    stoker.run("stop", "--now", blocker)
    stoker.wait(blocker)

    assert "which are on far" in stoker.fail("resubmit", first, "--resume", "--cloud", "local")
    resumed = int(stoker.run("resubmit", first, "--resume").stdout)
    assert stoker.show(resumed)["message"].endswith(f"on {host}, which has its files")
    stoker.run("server", "restart")
    stoker.run("stop", "--now", occupant)
    assert stoker.succeed(resumed).split() == [host, host]
