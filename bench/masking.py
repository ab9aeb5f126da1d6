"""What it costs to keep secrets out of a log."""

import os
from collections.abc import Iterator
from functools import partial

from figures import Figure, Setting, require, take_turns
from workloads import printing_command, time_printing

# They begin as real tokens do, and so with letters that a log is full of.
PREFIXES = ("hf_", "sk-", "ghp_", "eyJ")


def masked_output(setting: Setting) -> Iterator[Figure]:
    """The peer is the same job without secrets."""
    stoker = setting.stoker
    command = printing_command(setting)
    for index, prefix in enumerate(PREFIXES):
        result = stoker.attempt(stoker.program, "secret", "set", f"S{index}", input=prefix + os.urandom(16).hex())
        require(result.returncode == 0, result.stderr)

    def measure(*flags: str) -> float:
        return time_printing(stoker, partial(stoker.submit, *command, flags=flags))

    flags = [f"--secret=S{index}" for index in range(len(PREFIXES))]
    masked, plain = take_turns(setting.scale.rounds, partial(measure, *flags), measure)
    title = f"printing {setting.scale.log_mib} MiB with {len(PREFIXES)} secrets"
    yield Figure(title, "ms", masked, plain).at_most_times(3, plain, "the same with none")


MEASUREMENTS = {"masked-output": masked_output}
