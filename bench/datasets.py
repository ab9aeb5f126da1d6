"""What a cached dataset adds to a start, and what staging it takes beside cp."""

import time
from collections.abc import Iterator
from functools import partial

from figures import Figure, Setting, build_stamp, make_fifo, milliseconds_since, require, take_turns, time_call
from queues import execute, find_program
from starts import start_timer
from workloads import make_files

FILES_IN_FOLDER = 1000
FULL_SIZE = 1_000_000


def measure_datasets(setting: Setting) -> Iterator[Figure]:
    count = FULL_SIZE if setting.scale.files >= FILES_IN_FOLDER else setting.scale.files
    folder = setting.folder / "datasets"
    # The files are empty: a start looks at no content, and so they take no room.
    make_files(folder / "source", count, FILES_IN_FOLDER)
    stamp = build_stamp(folder)
    fifo = make_fifo(folder / "stamps")
    dataset = f"--dataset={folder}/source:cache"
    with setting.another_stoker("datasets/stoker") as stoker:
        stoker.configure("local", dataset_cache={"path": str(folder), "keep_free": "1M"})
        staged = time_call(lambda: stoker.wait(stoker.submit("true", flags=[dataset])))
        copies = stoker.ask("dataset", "list")["cached"]
        require([copy["files"] for copy in copies] == [count], "the dataset was not cached")
        timers = (
            start_timer(stoker, partial(stoker.submit, stamp, fifo, flags=flags), fifo)
            for flags in ([dataset], [])
        )
        warm, plain = take_turns(setting.scale.starts, *timers)
        stoker.call("dataset", "drop", "source")

    began = time.monotonic_ns()
    execute(find_program("cp"), "--archive", folder / "source", folder / "copy")
    execute(find_program("sync"), "--file-system", folder)
    copied = milliseconds_since(began)
    execute(find_program("rm"), "--recursive", folder)
    yield Figure(f"a start with {count:,} cached files", "ms", warm, plain).adds_at_most(100, "one without")
    yield Figure("staging and verifying them, beside cp", "s", [staged / 1000], [copied / 1000])


MEASUREMENTS = {"datasets": measure_datasets}
