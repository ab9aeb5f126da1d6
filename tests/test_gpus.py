"""GPUs and NPUs, and jobs that are pinned to a host. No test can count on real ones, so they are declared in the
configuration, or played by the stand-ins of harness/devices.py."""

import fcntl
import json
import os
import re
import subprocess
from pathlib import Path

import pytest

from harness import RUNNER, processes
from harness.devices import ADD_NPUS, Nvml, card, uuid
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


@pytest.fixture
def with_nvml(stoker, locks):
    """Gives `stoker` a machine with these cards, and returns its library."""

    def make(*cards, **settings):
        nvml = Nvml(stoker.root, *cards)
        stoker.env |= nvml.variables
        stoker.configure(local={"gpu_locks": str(locks)} | settings)
        return nvml

    return make


def mask(*cards):
    return ",".join(map(uuid, cards))


def hold(stoker, name, gpu, *flags):
    """Submits a job that prints its cards, and runs until the file NAME exists."""
    return stoker.submit("-n", name, "-g", gpu, "-c", "0", *flags, f"{SHOW_CARDS}; {until_file(name)}")


def cards_of(stoker, job):
    return stoker.wait_for_output(job, "]").strip("[]\n")


def await_message(stoker, job, text):
    wait_until(lambda: text in (stoker.show(job)["message"] or ""), f"job {job} to say {text!r}")


def group_of(stoker, cloud):
    (group,) = next(entry["groups"] for entry in stoker.json("cloud", "list") if entry["name"] == cloud)
    return group


def free_and_total(stoker, cloud="local"):
    group = group_of(stoker, cloud)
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


def test_a_job_with_npus_is_not_advised_to_ask_for_a_gpu(stoker, locks):
    devices = {"gpus": [{"model": "A100", "count": 1}], "npus": [{"model": "Ascend910", "count": 1}]}
    stoker.configure(local=devices | {"gpu_locks": str(locks)})
    assert "asked for no GPU" not in stoker.run("run", "--npu", 1, "true").stderr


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
    jobs = [stoker.show(stoker.submit(*flags, "true")) for flags in (["-g", 2], ["-g", 0.5, "-c", 1], [])]
    assert [(job["cpu"], job["memory"]) for job in jobs] == [(3, 2 << 30), (1, 1 << 29), (1, None)]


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


def test_parts_of_a_card_add_up(with_cards):
    stoker = with_cards(A100=2)
    shares = {"first": 0.6, "second": 0.6, "small": 0.4}
    assert [cards_of(stoker, hold(stoker, name, share)) for name, share in shares.items()] == ["0", "1", "0"]
    half = hold(stoker, "half", 0.5)
    assert stoker.show(half)["state"] == "queued"
    stoker.write("second")
    assert cards_of(stoker, half) == "1"
    assert "took a part of GPU 1" in stoker.run("events", half).stdout

    show = "echo $STOKER_GPU_SHARE $XLA_PYTHON_CLIENT_MEM_FRACTION $TF_FORCE_GPU_ALLOW_GROWTH"
    assert stoker.succeed(stoker.submit("-g", 0.4, "-e", "TF_FORCE_GPU_ALLOW_GROWTH=no", show)) == "0.4 0.3 no\n"


def test_two_servers_share_parts_of_a_card_and_take_turns(with_cards):
    ours, theirs = with_cards(A100=1), with_cards(A100=1)
    for name in ("left", "middle", "right"):
        cards_of(theirs, hold(theirs, name, 0.3))
    theirs.write("middle")
    theirs.wait("middle")
    assert cards_of(ours, hold(ours, "scattered", 0.4)) == "0"
    ours.write("scattered")
    whole = hold(ours, "whole", 1)
    await_message(ours, whole, "other Stoker jobs")
    later = hold(theirs, "later", 1)
    theirs.write("left")
    theirs.write("right")
    await_message(theirs, later, "other Stoker jobs")
    assert cards_of(ours, whole) == "0"


def test_cards_are_asked_for_by_id(with_cards):
    stoker = with_cards(A100=4)
    assert cards_of(stoker, hold(stoker, "named", "device=3,1")) == "1,3"
    again = stoker.submit_spec(run=SHOW_CARDS, resources={"gpu": [3]})
    assert stoker.show(again)["state"] == "queued"
    assert cards_of(stoker, hold(stoker, "any", 2)) == "0,2"
    stoker.write("named")
    assert stoker.succeed(again) == "[3]\n"
    assert "can never start" in stoker.fail("submit", "-g", "device=4", "true")


@pytest.mark.parametrize(
    ("variables", "expected"),
    [
        ({}, [0, 1, 2, 3]),
        ({"CUDA_VISIBLE_DEVICES": "2,3"}, [2, 3]),
        ({"CUDA_VISIBLE_DEVICES": f"{uuid(3)},GPU-02e3"}, [2, 3]),
        ({"CUDA_VISIBLE_DEVICES": "1,9,2"}, [1]),
        ({"CUDA_VISIBLE_DEVICES": ""}, []),
        ({"SLURM_JOB_ID": "7"}, []),
    ],
)
def test_cards_are_found_within_the_servers_own_mask(stoker, with_nvml, variables, expected):
    with_nvml(*[card()] * 4, card(state="lost"), card(state="mig"))
    stoker.env |= variables
    assert free_and_total(stoker) == (len(expected), len(expected))
    taken = [cards_of(stoker, hold(stoker, f"job{number}", "a100:1")) for number in expected]
    assert taken == [uuid(number) for number in expected]
    assert stoker.succeed(stoker.submit(SHOW_CARDS)) == "[]\n"


def test_well_connected_cards_go_together(stoker, with_nvml):
    places = [(0, 0), (1, 0), (2, 1), (0, 0), (1, 0), (2, 1)]
    with_nvml(*(card(island=island, socket=socket) for island, socket in places))
    assert cards_of(stoker, hold(stoker, "four", 4)) == mask(0, 1, 3, 4)
    stoker.write("four")
    stoker.wait("four")
    assert cards_of(stoker, hold(stoker, "one", 1)) == mask(2)
    assert cards_of(stoker, hold(stoker, "pair", 2)) == mask(0, 3)
    assert stoker.succeed(stoker.submit("-g", 1, "echo $STOKER_DEVICES")) == "5\n"


def test_each_task_of_a_gang_has_its_own_cards_and_a_process_for_each(stoker, with_nvml):
    with_nvml(*(card(island=number % 2) for number in range(4)))
    note = 'echo $CUDA_VISIBLE_DEVICES >"$RANK-$LOCAL_RANK"'
    stoker.succeed(stoker.submit("-g", 2, "--replicas", 2, "--launcher", "torch", note))
    seen = {path.name: path.read_text().strip() for path in stoker.work.glob("?-?")}
    assert seen == {"0-0": mask(0, 2), "1-1": mask(0, 2), "2-0": mask(1, 3), "3-1": mask(1, 3)}


def test_a_card_that_is_used_without_stoker_is_skipped(stoker, with_nvml):
    nvml = with_nvml(*[card()] * 3)
    desktop = ["graphics 1 70 300", "graphics 1 71 200", "compute 1 71 200"]
    simulator = ["graphics 2 72 9000", "compute 2 72 9000"]
    nvml.set_processes(f"compute 0 {os.getpid()} 400", *desktop, *simulator)
    assert cards_of(stoker, hold(stoker, "first", 1)) == mask(1)
    second = hold(stoker, "second", "device=0")
    name = Path("/proc/self/comm").read_text().strip()
    await_message(stoker, second, f"GPU 0 is in use without Stoker, by {name} (pid {os.getpid()})")
    nvml.set_processes()
    assert cards_of(stoker, second) == mask(0)


def test_a_guest_or_a_task_with_a_part_is_no_foreign_process(stoker, with_nvml):
    nvml = with_nvml(card(), gpu_guests=["stoker*"])
    nvml.set_processes(f"compute 0 {stoker.server()['pid']} 400")
    assert cards_of(stoker, hold(stoker, "first", 0.5)) == mask(0)
    nvml.set_processes(f"compute 0 {os.getpid()} 400")
    assert cards_of(stoker, hold(stoker, "second", 0.5)) == mask(0)


def test_a_driver_that_fails_is_named_and_cards_can_be_declared(stoker, with_nvml):
    with_nvml("broken")
    assert "Driver/library version mismatch" in stoker.fail("submit", "-g", 1, "true")
    assert "Driver/library version mismatch" in stoker.run("doctor").stdout
    stoker.configure(local={"gpus": [{"model": "T4"}]})
    stoker.run("server", "restart")
    assert stoker.succeed(stoker.submit("-g", "T4:1", SHOW_CARDS)) == "[0]\n"


@pytest.mark.unsanitized
def test_the_probe_starts_under_an_old_glibc():
    probe = RUNNER.parents[1] / "runner/nvml-probe"
    symbols = subprocess.run(["readelf", "--dyn-syms", "-W", probe], check=True, capture_output=True, text=True)
    assert max(int(minor) for minor in re.findall(r"GLIBC_2\.(\d+)", symbols.stdout)) <= 17


SHOW_NPUS = 'echo "[$STOKER_DEVICES as $ASCEND_RT_VISIBLE_DEVICES]"'


@pytest.mark.extended("root")
def test_npus_are_found_by_their_nodes(stoker, make_host, locks):
    host = make_host()
    host.run("sh", "-c", ADD_NPUS, "sh", *"234567")
    stoker.prefix = host.prefix(stoker.work)
    stoker.configure(local={"gpu_locks": str(locks)})
    ring = stoker.submit("--npu", "ascend:4", f"{SHOW_NPUS}; {until_file('never')}")
    assert cards_of(stoker, ring) == "4,5,6,7 as 2,3,4,5"
    assert stoker.run("cloud", "list").stdout.split()[-1] == "2/6"
    assert "2,3,4,5,6,7: Ascend" in stoker.run("doctor").stdout
    assert stoker.show(stoker.submit("--npu", "device=4", "true"))["state"] == "queued"
    assert stoker.succeed(stoker.submit("--npu", 2, SHOW_NPUS)) == "[2,3 as 0,1]\n"
    assert stoker.succeed(stoker.submit("echo ${ASCEND_RT_VISIBLE_DEVICES-unset}")) == "\n"
    assert "needs 7 NPUs" in stoker.fail("submit", "--npu", 7, "true")
    assert "not both" in stoker.fail("submit", "--npu", 1, "-g", 1, "true", status=2)


def add_nvidias_toolkit(lab):
    """Stand-ins for Docker's hook and for Podman's specification. Each only marks the container."""
    hook = lab.path("laptop", "/usr/local/bin/nvidia-container-runtime-hook")
    hook.write_text("#!/bin/sh\n")
    hook.chmod(0o755)
    device = {"name": "all", "containerEdits": {"env": ["NVIDIA_VISIBLE_DEVICES=all"]}}
    specification = lab.path("laptop", "/run/cdi/nvidia.json")
    specification.parent.mkdir()
    specification.write_text(json.dumps({"cdiVersion": "0.3.0", "kind": "nvidia.com/gpu", "devices": [device]}))


@pytest.mark.parametrize("target", targets("docker", "podman", sanitized=["docker"]))
def test_an_engine_passes_devices_in(own_lab, stoker_on, target):
    own_lab.up("laptop")
    own_lab.run("laptop", "sh", "-c", ADD_NPUS, "sh", *"0123", user="root")
    add_nvidias_toolkit(own_lab)
    stoker = stoker_on(target)
    stoker.configure(local={"gpu_locks": str(stoker.root / "locks")})
    nvml = Nvml(stoker.root, *[card()] * 3)
    nvml.set_processes("compute 1 4000000 900")
    stoker.env |= nvml.variables
    show = f"{SHOW_CARDS} $NVIDIA_VISIBLE_DEVICES"
    assert cards_of(stoker, hold(stoker, "outside", 1)) == mask(0)
    stoker.run("submit", "--dry-run", *stoker.flags, "-g", 1, "true")
    wait_until(lambda: free_and_total(stoker) == (1, 3), "the foreign process to be seen")
    data = stoker.write("a,b/data", "read").parent
    settings = ["-M", "64M", "-c", 0.5, "--shm", "32M", "--mount", f"{data}:/data:ro"]
    inside = stoker.submit(
        *stoker.flags, "-g", 1, *settings, f"{show}; touch /data/new || cat /data/data; df /dev/shm"
    )
    assert re.fullmatch(rf"\[{mask(2)}] all\nread.*\nshm +32768 .*\n", stoker.succeed(inside))
    assert "memory limits by cgroup" in stoker.run("events", inside).stdout
    assert stoker.succeed(stoker.submit(*stoker.flags, f"{show}; ls /dev | grep -c davinci; true")) == "[]\n0\n"
    npus = stoker.submit(*stoker.flags, "--npu", "device=1,3", f"{SHOW_NPUS}; cd /dev; echo davinci* hisi*")
    assert stoker.succeed(npus) == "[1,3 as 0,1]\ndavinci1 davinci3 davinci_manager hisi_hdc\n"


@pytest.mark.parametrize("target", targets("slurm", "slurm+apptainer", sanitized=["slurm"]))
def test_slurms_assignment_stands(stoker_on, target):
    stoker = stoker_on(target)
    flags = [*stoker.flags, "-u", "none", "-e", "CUDA_VISIBLE_DEVICES=7"]
    with_card = stoker.submit(*flags, "-g", 1, f"{SHOW_CARDS}; echo $STOKER_DEVICES $SLURM_JOB_GPUS")
    without = stoker.submit(*flags, SHOW_CARDS)
    assert stoker.succeed(with_card) in ("[0]\n0 0\n", "[1]\n1 1\n")
    assert stoker.succeed(without) == "[]\n"
    for request in ("0.5", "device=1"):
        assert "whole devices by count" in stoker.fail("submit", *flags, "-g", request, "true")


@pytest.mark.extended("lab")
def test_ssh_hosts_find_their_cards_and_one_that_is_in_use_gets_no_job(own_lab, stoker_on):
    stoker = stoker_on("ssh")
    hosts = {host: Nvml(own_lab.disk(host), card("NVIDIA H100 80GB HBM3")) for host in ("box1", "box2")}
    for host, nvml in hosts.items():
        own_lab.path(host, "/home/lab/.bashrc").write_text(f"export STOKER_NVML={nvml.path}\n")
    hosts["box1"].set_processes("compute 0 4000000 900")
    expected = {"nodes_idle": 2, "gpus": 2, "gpus_free": 1}
    wait_until(lambda: expected.items() <= group_of(stoker, "far").items(), "both hosts to answer")
    flags = [*stoker.flags, "-u", "none", "-g", "H100:1"]
    both = stoker.submit(*flags, "--replicas", 2, "true")
    assert stoker.show(both)["message"] == "waiting for GPUs that are in use without Stoker"
    assert stoker.succeed(stoker.submit(*flags, f"{SHOW_CARDS} $(hostname)")) == f"[{uuid(0)}] box2\n"
    hosts["box1"].set_processes()
    stoker.succeed(both)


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
