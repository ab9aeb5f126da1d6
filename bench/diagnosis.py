"""`stoker why` on a job that fails after a long log."""

import time
from collections.abc import Iterator
from pathlib import Path

from figures import Figure, Setting, milliseconds_since, require, take_turns
from workloads import printing_command

# Prints the log, notes the time, and fails.
FAIL_AT_LAST = """
"$@"
date +%s%N >"$0"
echo "ModuleNotFoundError: No module named 'absent'" >&2
exit 1
"""


def why(setting: Setting) -> Iterator[Figure]:
    stoker = setting.stoker
    stamp = setting.folder / "failed-at"

    def ask(job: str) -> float:
        start = time.monotonic_ns()
        answer = stoker.ask("why", job)
        elapsed = milliseconds_since(start)
        require(answer["category"] == "import", "the diagnosis is wrong")
        return elapsed

    def fail(*command: str | Path) -> tuple[str, float]:
        """The job, and the milliseconds from its failure to the answer."""
        job = stoker.submit("sh", "-c", FAIL_AT_LAST, stamp, *command)
        stoker.attempt(stoker.program, "wait", job)
        ask(job)
        return job, (time.time_ns() - int(stamp.read_text())) / 1e6

    def fail_and_remove(*command: str | Path) -> float:
        job, elapsed = fail(*command)
        stoker.remove(job)
        return elapsed

    printing = printing_command(setting)
    size = f"{setting.scale.log_mib} MiB"
    long_job, short_job = fail(*printing)[0], fail("true")[0]
    long, short = take_turns(setting.scale.starts, lambda: ask(long_job), lambda: ask(short_job))
    stoker.remove(long_job)
    stoker.remove(short_job)
    yield Figure("`why` on a log of one line", "ms", short)
    yield Figure(f"`why` on a log of {size}", "ms", long).under(200)
    delays = [fail_and_remove(*printing) for _ in range(setting.scale.rounds)]
    yield Figure(f"a failure after {size} to the answer of `why`", "ms", delays).under(200)


MEASUREMENTS = {"why": why}
