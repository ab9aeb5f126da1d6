"""What it costs to keep secrets out of a log."""

import os
import subprocess
import time
from collections.abc import Iterator
from functools import partial

from figures import Figure, Setting, milliseconds_since, printing_command, take_turns

# They begin as real tokens do, and so with letters that a log is full of.
PREFIXES = ("hf_", "sk-", "ghp_", "eyJ")


def masked_output(setting: Setting) -> Iterator[Figure]:
    """The peer is the same job without secrets."""
    stoker = setting.stoker
    command = printing_command(setting)
    for index, prefix in enumerate(PREFIXES):
        subprocess.run(
            [stoker.program, "secret", "set", f"S{index}"],
            input=f"{prefix}{os.urandom(16).hex()}".encode(),
            env=stoker.environment,
            capture_output=True,
            check=True,
        )

    def measure(*flags: str) -> float:
        os.sync()
        start = time.monotonic_ns()
        job = stoker.call("submit", *flags, "--", *command).strip()
        stoker.wait(job)
        elapsed = milliseconds_since(start)
        stoker.remove(job)
        return elapsed

    flags = [f"--secret=S{index}" for index in range(len(PREFIXES))]
    masked, plain = take_turns(setting.scale.rounds, partial(measure, *flags), measure)
    title = f"printing {setting.scale.log_mib} MiB with {len(PREFIXES)} secrets"
    yield Figure(title, "ms", masked, plain).at_most_times(3, plain, "the same with none")


MEASUREMENTS = {"masked-output": masked_output}
