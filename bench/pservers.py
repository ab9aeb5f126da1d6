"""The trainer with a parameter server, on loopback: beside PyTorch's DDP over Gloo, and beside a TCP copy."""

import os
import re
import socket
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import datetime
from functools import partial
from pathlib import Path

import trainer
from figures import MIB, Figure, Setting, require, take_turns

# The batches in a pass, and the passes.
NETS = {"mlp": (50, 20), "tutorial": (12, 1), "lstm": (10, 1)}
VOCABULARIES = (10_000, 100_000, 1_000_000)
WIDTH = 64  # of a table

# A table with next to nothing to compute. Each batch reads 128 different rows, from all over it.
TABLE_CONFIG = f"""
from paddle.trainer_config_helpers import *

rows = get_config_arg("rows", int)
arguments = {{"rows": rows, "batches": get_config_arg("batches", int)}}
define_py_data_sources2(["made up"], None, "table_provider", "ids", arguments)
settings(batch_size=128, learning_rate=1e-3)
table = ParamAttr(initial_std=0, sparse_update=get_config_arg("sparse", bool))
outputs(sum_cost(embedding_layer(data_layer("id", rows), {WIDTH}, param_attr=table)))
"""
TABLE_PROVIDER = """
import random
from paddle.trainer.PyDataProvider2 import *

def start(settings, rows, batches, **others):
    settings.rows, settings.batches, settings.input_types = rows, batches, [integer_value(rows)]

@provider(init_hook=start, should_shuffle=False)
def ids(settings, entry):
    for _ in range(settings.batches):
        yield from random.sample(range(settings.rows), 128)
"""


@dataclass
class Traffic:
    """Of a server, in and out together."""

    bytes_per_batch: float
    mib_per_second: float


@contextmanager
def running(command: list[str], folder: Path, errors: int = subprocess.DEVNULL) -> Iterator[subprocess.Popen[str]]:
    with subprocess.Popen(command, cwd=folder, stderr=errors, text=True) as process:
        try:
            yield process
            require(process.wait(60) == 0, f"{command[:2]} failed")
        finally:
            process.kill()


@dataclass
class Bench:
    binary: Path
    folder: Path

    @contextmanager
    def server(self, *flags: str) -> Iterator[tuple[list[str], Iterator[str]]]:
        """Gives the command of a trainer that uses it, and the rest of its log."""
        command = [str(self.binary), "pserver", "--port=0", "--nics=127.0.0.1", *flags]
        with running(command, self.folder, subprocess.PIPE) as process:
            log = iter(process.stderr or [])
            (port,) = re.findall(r"Listening on ports? (\d+)", next(log))
            yield [str(self.binary), "train", f"--pservers=127.0.0.1:{port}", "--save_dir="], log

    def time_pair(self, commands: list[list[str]], batches: int) -> float:
        """Samples a second, of both together. They keep in step, so one's log tells."""
        with running(commands[1], self.folder):
            return 2 * trainer.run_and_time(commands[0], self.folder, batches).samples_per_second

    def train(self, net: str, batches: int, passes: int) -> float:
        with self.server("--num_gradient_servers=2", "--log_period_server=0") as (command, _):
            command += ["--config=config.py", "--log_period=1", f"--num_passes={passes}"]
            command.append(f"--config_args=net={net},samples={batches * trainer.BATCH_SIZE}")
            return self.time_pair([command, command], batches * passes)

    def train_in_torch(self, net: str, batches: int, passes: int) -> float:
        meeting = self.folder / f"meeting-{time.time_ns()}"
        command = ["env", "GLOO_SOCKET_IFNAME=lo", trainer.TORCH_PYTHON, trainer.HERE / "trainer_torch.py", net]
        command += [str(batches * trainer.BATCH_SIZE), str(passes), "1", meeting]
        return self.time_pair([[*map(str, command), rank] for rank in "01"], batches * passes)

    def exchange(self, rows: int, batches: int, is_sparse: bool) -> Traffic:
        """From the end of the second batch to that of the last."""
        flags = ["--log_period_server=1", f"--ports_num_for_sparse={int(is_sparse)}"]
        with self.server(*flags) as (command, log):
            command += ["--config=table_config.py", "--num_passes=1"]
            with running(
                [*command, f"--config_args=rows={rows},batches={batches},sparse={is_sparse}"], self.folder
            ):
                lines = re.findall(r"^I(\d+ \S+) .* received=(\d+) sent=(\d+)", "".join(log), re.MULTILINE)
        start, end = (datetime.strptime(f"2000{lines[index][0]}", "%Y%m%d %H:%M:%S.%f") for index in (1, -1))
        moved = sum(map(int, lines[-1][1:])) - sum(map(int, lines[1][1:]))
        return Traffic(moved / (batches - 2), moved / MIB / (end - start).total_seconds())


def copy_over_tcp(size: int, copies: int) -> float:
    """MiB a second, from one process's memory into another's."""
    with socket.create_server(("127.0.0.1", 0)) as listener:
        if (sender := os.fork()) == 0:
            data = b"x" * size
            with socket.create_connection(listener.getsockname()) as connection:
                for _ in range(1 + copies):
                    connection.sendall(data)
            os._exit(0)
        with listener.accept()[0] as connection:
            room = bytearray(size)
            connection.recv_into(room, size, socket.MSG_WAITALL)
            start = time.monotonic()
            received = sum(connection.recv_into(room, size, socket.MSG_WAITALL) for _ in range(copies))
            seconds = time.monotonic() - start
    os.waitpid(sender, 0)
    return received / MIB / seconds


def measure_training(bench: Bench, rounds: int) -> Iterator[Figure]:
    for net, sizes in NETS.items():
        trainings = partial(bench.train, net, *sizes), partial(bench.train_in_torch, net, *sizes)
        ours, theirs = take_turns(rounds, *trainings)
        figure = Figure(f"{net}, two trainers: samples", "/s", ours, theirs)
        yield figure.at_least_times(1, figure.ratio, "DDP over Gloo")


def measure_throughput(bench: Bench, mib: int, rounds: int) -> Figure:
    batches = 22
    ours, plain = take_turns(
        rounds,
        lambda: bench.exchange(mib * MIB // (4 * WIDTH), batches, is_sparse=False).mib_per_second,
        lambda: copy_over_tcp(mib * MIB, 2 * (batches - 2)),
    )
    figure = Figure(f"A server's throughput, {mib} MiB a batch", "MiB/s", ours, plain)
    return figure.at_least_times(0.5, figure.ratio, "a TCP copy")


def measure_sparse_traffic(bench: Bench, vocabularies: tuple[int, ...]) -> Iterator[Figure]:
    """The peer is the same table without sparse_update."""
    first: list[float] = []
    for rows in vocabularies:
        # The sparse port may be a batch behind the one that logs, so it takes many.
        sparse = bench.exchange(rows, 500, is_sparse=True).bytes_per_batch / 1024
        dense = bench.exchange(rows, 4, is_sparse=False).bytes_per_batch / 1024
        figure = Figure(f"Sparse traffic a batch, {rows:,} words", "KiB", [sparse], [dense])
        yield figure.at_most_times(1.01, first, "the first") if first else figure
        first = first or figure.stoker


def measure_pservers(setting: Setting) -> Iterator[Figure]:
    bench = Bench(Path(setting.stoker.program), setting.folder / "pservers")
    if not trainer.TORCH_PYTHON.exists() or not bench.binary.with_name("stoker-train").exists():
        print("bench: parameter servers are not measured; that needs scripts/setup --all", file=sys.stderr)
        return
    bench.folder.mkdir()
    files = {"config": trainer.CONFIG, "provider": trainer.PROVIDER}
    for name, text in (files | {"table_config": TABLE_CONFIG, "table_provider": TABLE_PROVIDER}).items():
        (bench.folder / f"{name}.py").write_text(text)
    is_quick = setting.scale.trainings == 1
    if not is_quick:
        yield from measure_training(bench, trainer.ROUNDS)
    yield measure_throughput(bench, 4 if is_quick else 64, 1 if is_quick else setting.scale.rounds)
    yield from measure_sparse_traffic(bench, VOCABULARIES[: 2 if is_quick else None])


MEASUREMENTS = {"pserver": measure_pservers}
