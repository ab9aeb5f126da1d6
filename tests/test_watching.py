"""What the runner collects beside a job's log, and what it warns of. GPUs are played by harness/devices.py."""

import os
import re
import signal
import struct
import tempfile
from pathlib import Path

import pytest

from harness import wait_until
from harness.devices import Nvml, card
from harness.scripts import chatter_until, until_file

MEBIBYTE = 1 << 20

# The framing of TensorBoard's files. The runner reads neither payloads nor checksums.
EVENT_WRITER = """
import os, socket, struct, sys, time

def frame(payload):
    return struct.pack("<QI", len(payload), 0) + payload + bytes(4)

def name(folder, when=None, host=socket.gethostname(), pid=f".{os.getpid()}.0"):
    os.makedirs(folder, exist_ok=True)
    return f"{folder}/events.out.tfevents.{when or int(time.time())}.{host}{pid}"

def append(path, data):
    with open(path, "ab") as file:
        file.write(data)

def hold(file):
    while not os.path.exists(file):
        time.sleep(0.02)
"""

CHATTER = "while :; do echo step; sleep %s; done"
ONLY_FIRST_PRINTS = """
import os, time
while not time.sleep(0.1):
    print(end="step" if os.environ["STOKER_RANK"] == "0" else "")
"""
# Rank 0 lets the others go on once it has heard from both, and only it prints. Rank 1 is slow.
LOCK_STEP = """
import os, time
rank = os.environ["STOKER_RANK"]
fifos = {name: os.open(name, os.O_RDWR) for name in ("1", "2", "go-1", "go-2")}
while rank == "0":
    for other in "12":
        os.read(fifos[other], 1)
    for other in "12":
        os.write(fifos["go-" + other], b".")
    print("step")
while True:
    time.sleep(0.2 if rank == "1" else 0)
    os.write(fifos[rank], b".")
    os.read(fifos["go-" + rank], 1)
"""


def stream(stoker, job, name, rank=0):
    """The bytes of one of a local task's streams."""
    found = [path for path in stoker.home.glob(f"jobs/{job}-*/**/{name}") if path.with_name("records").exists()]
    return b"".join(path.read_bytes() for path in found if path.parent.name.endswith(str(rank)))


def samples(stoker, job):
    return [[int(word) for word in line.split()] for line in stream(stoker, job, "usage").splitlines()]


def payloads(stoker, job, rank=0):
    rest, found = stream(stoker, job, "tfevents", rank), []
    while rest:
        (length,) = struct.unpack("<Q", rest[:8])
        found.append(rest[12 : 12 + length].decode())
        rest = rest[16 + length :]
    return found


def submit_writer(stoker, code, *flags):
    return stoker.submit(*flags, "--", "python3", "-c", EVENT_WRITER + code)


@pytest.fixture
def nvml(stoker):
    library = Nvml(stoker.root, card(), card(), card())
    stoker.env |= library.variables
    stoker.configure(local={"gpu_locks": str(stoker.root / "locks")})
    return library


@pytest.mark.parametrize("cgroups", [True, False])
def test_usage_covers_all_processes_and_counts_shared_pages_once(make_stoker, cgroups):
    stoker = make_stoker(cgroups=cgroups)
    code = """
if os.fork() == 0:
    while time.process_time() < 0.2:
        pass
    sys.exit()
os.wait()
held = b"x" * (60 << 20)
os.fork(), os.fork()
hold("done")
"""
    job = submit_writer(stoker, code)
    wait_until(
        lambda: any(cpu > 150_000 and 60 < size / MEBIBYTE < 110 for _, cpu, size in samples(stoker, job)),
        "a sample of the whole task",
    )
    count = len(samples(stoker, job))
    stoker.write("done")
    stoker.succeed(job)
    times, cpu_times, _ = zip(*samples(stoker, job), strict=True)
    assert len(times) > count
    assert (sorted(times), sorted(cpu_times)) == (list(times), list(cpu_times))


def test_only_the_tasks_own_gpus_are_measured_and_a_stuck_driver_holds_nothing_up(stoker, nvml):
    nvml.set_processes("use 0 90 1000", "use 1 50 500", "use 2 7 7")
    job = stoker.submit("-g", 2, until_file("done"))
    wait_until(lambda: [70, 1500 * MEBIBYTE] in [sample[3:] for sample in samples(stoker, job)], "the GPUs' use")
    nvml.set_processes("stuck")
    stoker.write("done")
    stoker.succeed(job)
    assert samples(stoker, job)[-1][3:] == []
    assert "left running" not in stoker.logs(job).stderr


def test_metrics_arrive_whole_from_many_writers(stoker):
    code = """
import os
os.fork(), os.fork()
for step in range(200):
    with open(os.environ["STOKER_METRICS"], "aw"[step % 2]) as file:
        print('{"step": %d}' % step, file=file)
"""
    stoker.write("write.py", code)
    job = stoker.submit(
        """python3 write.py | cat; echo '{"step": 200}' >>"$STOKER_METRICS"; echo "$STOKER_METRICS" """,
        env={"STOKER_METRICS": "/of/an/outer/job"},
    )
    fifo = Path(stoker.succeed(job).strip())
    expected = [b'{"step": %d}' % step for step in [*range(200)] * 4 + [200]]
    assert sorted(stream(stoker, job, "metrics").splitlines()) == sorted(expected)
    assert stream(stoker, job, "metrics.index")
    assert stoker.scratch in fifo.parents
    assert not list(stoker.scratch.iterdir())


def test_the_fifo_leaves_the_scratch_folder_empty(stoker):
    assert stoker.succeed(stoker.submit('test -p "$STOKER_METRICS" && ls -A "$STOKER_SCRATCH"')) == ""


def test_metrics_count_towards_the_limit_of_the_log(stoker):
    stoker.configure(logs={"limit": "64K"})
    job = stoker.submit('seq 100000 >"$STOKER_METRICS"')
    stoker.succeed(job)
    assert 0 < len(stream(stoker, job, "metrics")) <= 64 * 1024
    assert "reached its limit" in stoker.logs(job).stderr


@pytest.mark.extended("root")
def test_a_job_that_becomes_another_user_can_write_metrics(stoker):
    with tempfile.TemporaryDirectory() as scratch:
        os.chmod(scratch, 0o1777)
        stoker.configure(local={"scratch": scratch})
        script = 'echo {} >>"$STOKER_METRICS"; ! ls "${STOKER_METRICS%/*}" && ! ls "$STOKER_SCRATCH"'
        stoker.succeed(job := stoker.submit("--", "setpriv", "--reuid=65534", "sh", "-c", script))
        assert stream(stoker, job, "metrics") == b"{}\n"
        assert os.listdir(scratch) == []


def test_event_files_are_followed_in_whole_small_frames(stoker):
    code = """
path = name("runs/a/b")
append(path, frame(b"first") + frame(bytes(100_000)) + frame(b"second") + frame(b"torn")[:14])
kept_open = open(name("old-style", pid=""), "wb", buffering=0)
kept_open.write(frame(b"open"))
hold("more")
append(path, frame(b"torn")[14:])
append(name(os.environ["STOKER_OUTPUT"]), frame(b"last"))
"""
    job = submit_writer(stoker, code)
    wait_until(lambda: sorted(payloads(stoker, job)) == ["first", "open", "second"], "the first frames")
    stoker.write("more")
    stoker.succeed(job)
    assert sorted(payloads(stoker, job)) == ["first", "last", "open", "second", "torn"]


def test_each_task_takes_only_its_own_event_files(stoker):
    neighbour = submit_writer(stoker, 'hold("begun"); append(name("runs"), frame(b"neighbour")); print("written")')
    code = """
append(name("runs", when=int(time.time()) - 3600), frame(b"earlier run"))
append(name("runs", host=socket.gethostname() + "2"), frame(b"other host"))
for folder in "runs", os.environ["STOKER_OUTPUT"]:
    append(name(folder), frame(os.environ["STOKER_RANK"].encode()))
append("begun", b"")
hold("done")
"""
    job = submit_writer(stoker, code, "--replicas", 2)
    stoker.succeed(neighbour)
    stoker.write("done")
    stoker.succeed(job)
    assert payloads(stoker, neighbour) == ["neighbour"]
    assert [payloads(stoker, job, rank) for rank in (0, 1)] == [["0", "0"], ["1", "1"]]


def test_a_brief_job_has_its_events_found_beside_a_large_folder(stoker):
    (stoker.work / "data").mkdir()
    for number in range(3000):
        (stoker.work / f"data/{number}").touch()
    job = submit_writer(stoker, 'append(name("runs/one"), frame(b"found"))')
    stoker.succeed(job)
    assert payloads(stoker, job) == ["found"]


def test_event_files_are_a_sign_of_life(stoker):
    code = """
append("up", b"")
path = name("runs")
for step in range(15):
    append(path, frame(b"step"))
    time.sleep(0.2)
"""
    stoker.write("write.py", EVENT_WRITER + code)
    stoker.succeed(stoker.submit("--hang-timeout", "2s", f"{chatter_until('up')} & exec python3 write.py"))


def test_a_stuck_watcher_holds_up_neither_a_hang_nor_the_end(stoker):
    job = stoker.submit("--hang-timeout", "1s", f"{chatter_until('stopped')}; sleep 1000")
    (watcher,) = wait_until(lambda: stoker.processes("aid"), "the watcher")
    os.kill(watcher, signal.SIGSTOP)
    stoker.write("stopped")
    assert stoker.wait(job)["cause"] == "hang"
    assert stoker.processes("aid") == []


def warnings(stoker, job):
    return re.findall(r"stoker: warning: (.*)", stoker.logs(job).stderr)


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("step 7 loss=nan lr=0.1", "loss=nan"),
        ("Epoch 2 - Val_Loss: -inf", "Val_Loss: -inf"),
        ("Step 9, Minibatch Loss= nan", "Loss= nan"),
        ("best validation loss: inf", None),
        pytest.param("best_loss=inf".ljust(4096 + len("best_") - 1), None, id="cut-in-a-name"),
        ("{'loss': nan, 'epoch': 1}", "'loss': nan"),
        ('{"train/loss": Infinity}', '"train/loss": Infinity'),
        (
            "best_loss=inf; Best loss: inf; loss_scale=inf; val_loss improved from inf; loss: info; loss 1.0 nan",
            None,
        ),
    ],
)
def test_a_bad_loss_is_warned_of_once(stoker, line, words):
    target = '"$STOKER_METRICS"' if line.startswith('{"') else "&1"
    job = stoker.submit("-e", f"LINE={line}", f'printf "%s\\n" "$LINE" "$LINE" >{target}')
    stoker.succeed(job)
    assert warnings(stoker, job) == (
        [f"the job has a loss that is not a finite number ({words})"] if words else []
    )


def test_a_gang_is_warned_once_while_it_runs(stoker):
    job = stoker.submit("--replicas", 3, f"echo loss=NaN; {until_file('done')}; echo loss=NaN")
    wait_until(lambda: warnings(stoker, job), "the warning")
    stoker.write("done")
    stoker.succeed(job)
    (warning,) = warnings(stoker, job)
    assert [warning in event["message"] for event in stoker.json("events", job) if event["type"] == "notice"] == [
        True
    ]


def test_gpus_that_are_held_idle_are_warned_of(stoker, nvml):
    nvml.set_processes("use 0 3 1000", "use 2 1 1000")
    idle, busy = (stoker.submit("-g", count, "--hang-timeout", "2s", CHATTER % 0.1) for count in (2, 1))
    assert wait_until(lambda: warnings(stoker, idle)) == ["the job has left 1 of its 2 GPUs idle for 2s"]
    assert warnings(stoker, busy) == []


def test_a_straggler_is_found_by_its_pace_or_by_the_others_waiting_or_by_its_gpus(stoker, nvml):
    def submit(run, gpus=0):
        """The second role speaks, so that a slow start of the first is no hang."""
        roles = {
            "workers": {"run": run, "replicas": 3, "resources": {"cpu": 0, "gpu": gpus}},
            "speaker": {"run": CHATTER % 0.2, "resources": {"cpu": 0}},
        }
        return stoker.submit_spec(hang_timeout="2s", roles=roles)

    nvml.set_processes("use 0 100 1", "use 1 20 1", "use 2 100 1")
    stoker.write("lock_step.py", LOCK_STEP)
    for name in ("1", "2", "go-1", "go-2"):
        os.mkfifo(stoker.work / name)
    only_first_prints = submit(["python3", "-c", ONLY_FIRST_PRINTS])
    stragglers = {
        "rank 2 is straggling: for 2s it prints at less than half": submit(
            CHATTER % "$([ $STOKER_RANK = 2 ] && echo 0.6 || echo 0.1)"
        ),
        "rank 1 is straggling: for 2s the others spend most": submit(["python3", "lock_step.py"]),
        "is straggling: for 2s its GPUs are less than half as busy": submit(CHATTER % 0.1, gpus=1),
    }
    for words, job in stragglers.items():
        (warning,) = wait_until(lambda job=job: warnings(stoker, job), words)
        assert words in warning
    assert warnings(stoker, only_first_prints) == []
