"""What it costs to watch a job: the CPU time of its runner and of the runner's helpers."""

import time
from collections.abc import Iterator

from figures import Figure, Setting, make_fifo
from harness.processes import arguments_of
from usage import children, processor_time
from workloads import make_files

FILES_IN_FOLDER = 50
WARM_UP = 1.5  # seconds; the first look comes after one

# Eight processes of eight threads. One prints, and writes a metric and an event, ten times a second.
TRAINER = """
import os, socket, struct, sys, threading, time

main = os.getpid()
runner = os.getppid()
os.fork(), os.fork(), os.fork()
for _ in range(7):
    threading.Thread(target=time.sleep, args=[1e6], daemon=True).start()
if os.getpid() != main:
    time.sleep(1e6)
events = f"{os.environ['STOKER_OUTPUT']}/events.out.tfevents.{int(time.time())}.{socket.gethostname()}.{main}.0"
with open(sys.argv[1], "w") as fifo:
    print(runner, file=fifo)
while not time.sleep(0.1):
    print("step 1 loss=0.5")
    with open(os.environ["STOKER_METRICS"], "a") as metrics, open(events, "ab") as file:
        print('{"loss": 0.5}', file=metrics)
        file.write(struct.pack("<Q", 40) + bytes(48))
"""


def with_helpers(runner: int) -> list[int]:
    return [runner, *(pid for pid in children(runner) if arguments_of(pid)[1:2] == ["aid"])]


def watching_cost(setting: Setting) -> Iterator[Figure]:
    project = make_files(setting.folder / "watched", setting.scale.files, FILES_IN_FOLDER)
    fifo = make_fifo(setting.folder / "watched-runner")
    job_file = project / "stoker.yaml"
    job_file.write_text(f"workdir: {project}\nhang_timeout: 10m\n")
    script = setting.folder / "watched.py"
    script.write_text(TRAINER)
    job = setting.stoker.submit("python3", script, fifo, flags=[job_file])
    runner = int(fifo.read_text())
    time.sleep(WARM_UP)
    seconds = 3 * setting.scale.idle_seconds
    before = processor_time(with_helpers(runner))
    time.sleep(seconds)
    share = (processor_time(with_helpers(runner)) - before) / (seconds * 1000) * 100
    setting.stoker.remove(job)
    yield Figure("watching a job of 8 processes, with its log", "% of a core", [share]).under(0.5)


MEASUREMENTS = {"watching": watching_cost}
