"""One scheduling pass over 10,000 jobs and 1,000 nodes. The program in scheduler/ also replays traces."""

import json
from collections.abc import Iterator
from pathlib import Path

from figures import Figure, Setting
from queues import execute

LIMIT = 10  # milliseconds


def measure_passes(setting: Setting) -> Iterator[Figure]:
    program = Path(setting.stoker.program).parents[1] / "bench/scheduler"
    times = json.loads(execute(program, "pass", str(setting.scale.rounds)))
    yield Figure("A pass over 10,000 jobs and 1,000 busy nodes", "ms", times["busy"]).under(LIMIT)
    yield Figure(f"The same on idle nodes: {times['started'][0]:,.0f} starts", "ms", times["idle"]).under(LIMIT)


MEASUREMENTS = {"scheduling": measure_passes}
