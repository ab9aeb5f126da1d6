"""Uploads to an object store on loopback: SeaweedFS from build/seaweedfs, which `scripts/setup --all` installs."""

import json
import re
import time
from collections.abc import Iterator
from contextlib import closing, suppress
from pathlib import Path

from figures import MIB, Figure, Setting, require
from harness.storage import BUCKET, KEY, SEAWEEDFS, ObjectStore
from queues import execute


def descendants(pid: int) -> Iterator[int]:
    with suppress(OSError):
        for path in Path(f"/proc/{pid}/task").glob("*/children"):
            for child in map(int, path.read_text().split()):
                yield child
                yield from descendants(child)


def note_peaks(server: int, peaks: dict[int, float]) -> None:
    """The kernel keeps each process's peak, so the samples need not catch it."""
    for pid in (server, *descendants(server)):
        with suppress(OSError):
            for peak in re.findall(r"^VmHWM:\s+(\d+)", Path(f"/proc/{pid}/status").read_text(), re.MULTILINE):
                peaks[pid] = int(peak) / 1024


def upload_memory(setting: Setting) -> Iterator[Figure]:
    """Adds up the peaks of the server and all below it: the uploading process, and those that read the file."""
    require((SEAWEEDFS / "installed").exists(), "SeaweedFS is missing; run scripts/setup --all")
    stoker = setting.stoker
    size = setting.scale.upload_mib * MIB
    job = stoker.submit("sh", "-c", f'truncate --size={size} "$STOKER_OUTPUT/weights"')
    stoker.wait(job)
    # Earlier measurements have left their peaks.
    stoker.call("server", "restart")
    server = stoker.daemons()[0]
    peaks: dict[int, float] = {}
    with closing(ObjectStore()) as store:
        store.wait_until_ready()
        environment = stoker.environment | KEY | {"AWS_ENDPOINT_URL": store.endpoint}
        execute(stoker.program, "upload", "--no-wait", job, f"s3://{BUCKET}/bench", environment=environment)
        while json.loads(stoker.call("show", "--json", job))["upload"]["state"] in ("pending", "uploading"):
            note_peaks(server, peaks)
            time.sleep(0.05)
        stoker.wait(job)
        require(store.sizes("bench") == {"weights": size}, "the upload is not in the store")
    stoker.remove(job)
    yield Figure(f"memory during an upload of {size // MIB} MiB", "MiB", [sum(peaks.values())]).under(64)


MEASUREMENTS = {"upload-memory": upload_memory}
