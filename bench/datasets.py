"""What a cached dataset adds to a start, and what staging it takes beside cp."""

import json
import time
from collections.abc import Iterator
from contextlib import closing
from functools import partial
from pathlib import Path

from figures import Figure, Setting, build_stamp, make_fifo, milliseconds_since, require, take_turns, time_start
from queues import Stoker, execute, find_program

FILES_IN_FOLDER = 1000
FULL_SIZE = 1_000_000


def make_dataset(top: Path, count: int) -> None:
    """The files are empty: a start looks at no content, and so they take no room."""
    for number in range(count):
        folder = top / f"class-{number // FILES_IN_FOLDER}"
        if number % FILES_IN_FOLDER == 0:
            folder.mkdir(parents=True)
        (folder / f"image-{number}.jpeg").touch(exist_ok=False)


def measure_datasets(setting: Setting) -> Iterator[Figure]:
    count = FULL_SIZE if setting.scale.files >= FILES_IN_FOLDER else setting.scale.files
    folder = setting.folder / "datasets"
    make_dataset(folder / "source", count)
    stamp = build_stamp(folder)
    fifo = make_fifo(folder / "stamps")
    dataset = f"--dataset={folder}/source:cache"
    with closing(Stoker(Path(setting.stoker.program), folder / "stoker")) as stoker:
        config = json.loads((stoker.folder / "config.yaml").read_text())
        config["local"]["dataset_cache"] = {"path": str(folder), "keep_free": "1M"}
        (stoker.folder / "config.yaml").write_text(json.dumps(config))

        def start(*flags: str) -> float:
            jobs = []
            latency = time_start(lambda: jobs.append(stoker.call("submit", *flags, "--", stamp, fifo)), fifo, 0.02)
            stoker.wait(jobs[0].strip())
            return latency

        began = time.monotonic_ns()
        stoker.wait(stoker.call("submit", dataset, "true").strip())
        staged = milliseconds_since(began)
        copies = json.loads(stoker.call("dataset", "list", "--json"))["cached"]
        require([copy["files"] for copy in copies] == [count], "the dataset was not cached")
        warm, plain = take_turns(setting.scale.starts, partial(start, dataset), start)
        stoker.call("dataset", "drop", "source")

    began = time.monotonic_ns()
    execute(find_program("cp"), "--archive", folder / "source", folder / "copy")
    execute(find_program("sync"), "--file-system", folder)
    copied = milliseconds_since(began)
    execute(find_program("rm"), "--recursive", folder)
    yield Figure(f"a start with {count:,} cached files", "ms", warm, plain).adds_at_most(100, "one without")
    yield Figure("staging and verifying them, beside cp", "s", [staged / 1000], [copied / 1000])


MEASUREMENTS = {"datasets": measure_datasets}
