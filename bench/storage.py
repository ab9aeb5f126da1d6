"""Uploads to an object store on loopback: SeaweedFS from build/seaweedfs, which `scripts/setup --all` installs."""

import time
from collections.abc import Iterator
from contextlib import closing

from figures import MIB, Figure, Setting, require
from harness.storage import BUCKET, KEY, SEAWEEDFS, ObjectStore
from queues import execute
from usage import family, peak_mib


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
        while stoker.ask("show", job)["upload"]["state"] in ("pending", "uploading"):
            # The kernel keeps each process's peak, so the samples need not catch it.
            peaks |= {pid: peak for pid in family(server) if (peak := peak_mib([pid]))}
            time.sleep(0.05)
        stoker.wait(job)
        require(store.sizes("bench") == {"weights": size}, "the upload is not in the store")
    stoker.remove(job)
    yield Figure(f"memory during an upload of {size // MIB} MiB", "MiB", [sum(peaks.values())]).under(64)


MEASUREMENTS = {"upload-memory": upload_memory}
