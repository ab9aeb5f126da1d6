"""Datasets from an object store, which is a real one. Only its faults come from a stand-in."""

import hashlib
import random
import secrets
import threading
from contextlib import closing

import pytest

from harness import PATIENCE, wait_until
from harness.lab import targets
from harness.storage import BUCKET, KEY, READ_ONLY_KEY, Relay

pytestmark = pytest.mark.extended("seaweedfs")

PIECE = 8 << 20


@pytest.fixture
def folder():
    return secrets.token_hex(6)


def submit(stoker, address, script, *flags):
    return stoker.submit("-c", 0, "--dataset", f"coco={address}", *flags, "--", "sh", "-c", script)


def test_objects_are_fetched_once_resumed_after_a_crash_and_kept_up_to_date(stoker, store, folder, cleanups):
    relay = cleanups.enter_context(closing(Relay(store)))
    cache = {"path": str(stoker.root), "keep_free": "1K", "limit": "20M"}
    stoker.configure(storage={"endpoint": relay.endpoint}, local={"dataset_cache": cache})
    stoker.env |= KEY | {"AWS_MAX_ATTEMPTS": "1"}
    large = random.Random(2).randbytes(2 * PIECE + 5)
    for name, content in {"large": large, "a b/名+1": "one", "empty": ""}.items():
        store.put(f"{folder}/{name}", content)
    address = f"s3://{BUCKET}/{folder}"
    script = 'cd "$STOKER_DATASET_COCO"; sha1sum large; cat a*/* empty'

    def reads():
        return [path for _, path in relay.requests if "list-type" not in path]

    is_back = threading.Event()
    relay.interfere = lambda request: (
        request.headers.get("Range", "").startswith(f"bytes={2 * PIECE}") and not is_back.wait(PATIENCE)
    )
    job = submit(stoker, address, script, "--replicas", 2)
    wait_until(lambda: "coco: " in (stoker.show(job)["message"] or ""), "its progress")
    wait_until(
        lambda: [copy for copy in stoker.json("dataset", "list")["cached"] if copy["size_left"] < PIECE / 2],
        "all but one piece",
    )
    stoker.kill_server()
    relay.requests.clear()
    relay.interfere = lambda request: request.refuse(503, "SlowDown") or True
    is_back.set()
    wait_until(lambda: "waiting to try again: dataset coco" in (stoker.show(job)["message"] or ""), "a pause")
    relay.interfere = lambda _request: False
    assert stoker.succeed(job).count(hashlib.sha1(large).hexdigest()) == 2
    assert reads() == [f"/{BUCKET}/{folder}/large"]

    relay.requests.clear()
    store.put(f"{folder}/a b/名+1", "two")
    assert stoker.succeed(submit(stoker, address, script)).endswith("two")
    assert len(reads()) == 1
    assert stoker.succeed(submit(stoker, f"{address}/a b/名+1", 'cat "$STOKER_DATASET_COCO"')) == "two"

    store.put(f"{folder}/more", large[:PIECE])
    for wrong, advice in ((address, "the cache's limit is 20M"), (f"{address}/larg", "there is no object at")):
        failed = stoker.wait(submit(stoker, wrong, "true"))
        assert failed["cause"] == "start" and advice in failed["message"]


@pytest.mark.parametrize(
    "target", targets("ssh+docker", "slurm+apptainer", "kubernetes", "kubernetes-storageless", sanitized=[])
)
def test_a_node_needs_no_route_to_the_store(stoker_on, lab, store, folder, cleanups, target):
    cache = {"path": f"/var/tmp/datasets-{folder}", "keep_free": "1K"}
    stoker = stoker_on(target, cloud={"dataset_cache": cache})
    relay = cleanups.enter_context(closing(Relay(store, network=lab.network(stoker.host))))
    stoker.configure(storage={"endpoint": relay.endpoint})
    stoker.env |= KEY
    if stoker.target.engine == "kubernetes":
        lab.run("node1", "mkdir", "-m", "1777", cache["path"])
    store.put(f"{folder}/train/a", "first\n")
    address = f"s3://{BUCKET}/{folder}"
    script = "cat /datasets/coco/train/a /datasets/plain/a; readlink /datasets/coco; ! touch /datasets/plain/x"
    job = submit(stoker, f"{address}:cache", script, *stoker.flags, "--dataset", f"plain={address}/train")
    assert stoker.succeed(job).startswith("first\nfirst\n/.stoker-datasets/cache/")


@pytest.mark.extended("lab")
def test_a_teams_user_fetches_with_their_own_key(team_on, lab, store, folder, cleanups):
    lab.up("laptop")
    relay = cleanups.enter_context(closing(Relay(store, network=lab.network("laptop"))))
    cache = {"keep_free": "1K"}
    team = team_on("local", cloud={"dataset_cache": cache}, storage={"endpoint": relay.endpoint})
    store.put(f"{folder}/a", "hers")
    address = f"s3://work@{BUCKET}/{folder}"
    team.alice.run("key", "set", "work", "--from-shell", env=READ_ONLY_KEY)
    assert team.alice.succeed(submit(team.alice, address, 'cat "$STOKER_DATASET_COCO/a"')) == "hers"
    for his in (address, f"s3://{BUCKET}/{folder}"):
        assert "stoker key set" in team.bob.fail("submit", "--dataset", his, "true")
