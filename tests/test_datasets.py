"""Datasets: where a job finds them, and the node's cache. tests/test_datasets_store.py has those from S3."""

import fcntl
import os
import random
import signal
from contextlib import contextmanager
from pathlib import Path

import pytest

from harness import processes, wait_until
from harness.lab import targets
from harness.openapi import CheckedApi, assert_all_is_seen

PIECE = 8 << 20
SHOW = 'echo "$STOKER_DATASET_MNIST"; cat "$STOKER_DATASET_MNIST/train/a"'


def write_files(top, files):
    for name, content in files.items():
        (top / name).parent.mkdir(parents=True, exist_ok=True)
        (top / name).write_bytes(os.fsencode(content))
    return top


def read_files(top):
    return {str(path.relative_to(top)): path.read_bytes() for path in top.rglob("*") if path.is_file()}


@pytest.fixture
def gdata(stoker, tmp_path):
    stoker.configure(local={"gdata": str(tmp_path / "gdata")})
    stoker.configure(local={"dataset_cache": {"path": str(stoker.root), "keep_free": "1K"}})
    return write_files(tmp_path / "gdata", {"mnist/train/a": "first\n"})


def limit_cache(stoker, **keys):
    stoker.configure(local={"dataset_cache": stoker.config["local"]["dataset_cache"] | keys})
    stoker.run("server", "restart")


def submit(stoker, script=SHOW, *flags, dataset="mnist:cache"):
    return stoker.submit("-c", 0, "--dataset", dataset, *flags, "--", "sh", "-c", script)


def place_of(stoker, name="mnist", **keys):
    """Runs a job with this cached dataset, and returns where that found it."""
    run = ["printenv", f"STOKER_DATASET_{name.upper()}"]
    return Path(stoker.succeed(stoker.submit_spec(datasets=[{"name": name, "cache": True} | keys], run=run))[:-1])


def cached(stoker, *flags):
    return stoker.json("dataset", "list", *flags)["cached"]


def events_of(stoker, job):
    return stoker.run("events", job).stdout


@contextmanager
def leased(path):
    """Whoever opens the file waits, as on a slow file server."""
    handler = signal.signal(signal.SIGIO, signal.SIG_IGN)
    with path.open("r+b") as file:
        fcntl.fcntl(file, fcntl.F_SETLEASE, fcntl.F_WRLCK)
        yield lambda: fcntl.fcntl(file, fcntl.F_GETLEASE) != fcntl.F_WRLCK
    signal.signal(signal.SIGIO, handler)


def test_a_dataset_is_a_name_or_a_path_and_a_wrong_one_is_refused(stoker, gdata):
    stoker.write("my data/labels.csv", "labels\n")
    job_file = stoker.write(
        "job.yaml",
        "datasets:\n- mnist\n- {name: train-set, path: /gdata/mnist/train}\n- ./my data/labels.csv:cache\n"
        "run: [sh, -c, 'env | grep ^STOKER_DATASET_ | sort; cat $STOKER_DATASET_LABELS_CSV']\n",
    )
    labels, mnist, other, train, content = stoker.succeed(
        stoker.submit(job_file, "--dataset", "other=./my data")
    ).splitlines()
    assert labels.startswith(f"STOKER_DATASET_LABELS_CSV={stoker.root}/") and labels.endswith("/labels.csv")
    assert (mnist, train) == (
        f"STOKER_DATASET_MNIST={gdata}/mnist",
        f"STOKER_DATASET_TRAIN_SET={gdata}/mnist/train",
    )
    assert (other, content) == (f"STOKER_DATASET_OTHER={stoker.work}/my data", "labels")

    framework = stoker.launch("--type", "mpi", "-c", 0)
    assert stoker.succeed(submit(stoker, SHOW, "-f", framework, "-u", "none")).endswith("/data\nfirst\n")

    refusals = {
        "[absent]": "the dataset /gdata/absent does not exist",
        "[a/../../etc]": "give the `name` of a shared dataset",
        "[{name: a, cach: true}]": "job.yaml:1: datasets.cach: unknown key; did you mean `cache`?",
        "[{name: mnist, verify: true}]": "add `cache: true`",
        "[{name: a/b, path: /tmp}]": "'a/b' cannot name a dataset",
        "[a-b=/tmp, a_b=/tmp]": "would both be $STOKER_DATASET_A_B",
        "['https://example.org/a']": "only s3:// and fds://",
        "[claim=data]": "only Kubernetes has claims",
        str([f"d{number}=/tmp" for number in range(33)]): "limit of 32 datasets",
    }
    for datasets, advice in refusals.items():
        assert advice in stoker.fail("submit", stoker.write("job.yaml", f"datasets: {datasets}\nrun: 'true'"))
    unchecked = stoker.wait(submit(stoker, "true", "--no-check", dataset="absent:cache"))
    assert unchecked["cause"] == "start" and "dataset absent: cannot read /gdata/absent" in unchecked["message"]


def test_a_copy_is_exact_and_follows_its_source_without_disturbing_a_running_job(stoker, gdata):
    source = gdata / "mnist"
    large = random.Random(1).randbytes(2 * PIECE + 5)
    write_files(source, {"large": large, "empty": "", "odd \n\udcff/名": "x", "tool": "#!/bin/sh\n"})
    (source / "tool").chmod(0o755)
    (source / "link").symlink_to("train/a")
    (source / "bare").mkdir()
    os.mkfifo(source / "fifo")
    first = place_of(stoker)
    assert first.is_relative_to(stoker.root) and read_files(first) == read_files(source)
    assert (first / "link").readlink() == Path("train/a") and (first / "bare").is_dir()
    assert [(first / name).stat().st_mode & 0o777 for name in ("large", "tool", "train")] == [0o444, 0o555, 0o555]

    running = submit(stoker, f"{SHOW}; until [ -e go ]; do sleep 0.05; done; {SHOW}")
    stoker.wait_for_output(running, "first")
    assert "copying" not in events_of(stoker, running)
    (source / "train/a").write_text("other\n")
    second = place_of(stoker)
    assert second != first and read_files(second) == read_files(source)
    assert (second / "large").stat().st_ino == (first / "large").stat().st_ino
    assert sorted(copy["state"] for copy in cached(stoker)) == ["in-use", "ready"]
    stoker.write("go")
    assert stoker.succeed(running) == f"{first}\nfirst\n" * 2

    # Damage that leaves a file's size and time takes `verify` to find.
    for path in (second, second / "large"):
        path.chmod(0o755)
    (second / "empty").unlink()
    assert place_of(stoker) == second and read_files(second) == read_files(source) and not first.exists()
    (second / "large").chmod(0o644)
    with (second / "large").open("r+b") as file:
        file.seek(PIECE + 1)
        file.write(b"rot")
    os.utime(second / "large", ns=(0, (source / "large").stat().st_mtime_ns))
    assert (place_of(stoker, verify=True) / "large").read_bytes() == large


def test_a_change_that_no_probe_sees_is_found_while_the_job_runs(stoker, gdata):
    write_files(gdata / "mnist/train", {f"{number:03}": "old" for number in range(300)})
    place_of(stoker)
    (gdata / "mnist/train/001").write_text("new")
    job = submit(stoker, "sleep 1000")
    wait_until(lambda: "differs from its source" in events_of(stoker, job), "the notice")
    assert (place_of(stoker) / "train/001").read_text() == "new"


def test_one_task_stages_for_all_off_the_clock_and_another_resumes_when_it_is_killed(stoker, gdata):
    source = write_files(gdata / "mnist", {f"part-{number}": "x" * 1000 for number in range(20)})
    with leased(source / "train/a") as is_awaited:
        killed = submit(stoker)
        wait_until(is_awaited, "the stager to reach the slow file")
        wait_until(lambda: cached(stoker)[0]["size_left"] < 1000, "the other files")
        (stager,) = stoker.processes("aid")
        (part,) = stoker.root.glob("stoker-datasets-*/*/data/part-0")
        copied = part.stat().st_ino, part.stat().st_mtime_ns
        gang = submit(stoker, SHOW, "--replicas", 3, "--timeout", "2s")
        wait_until(lambda: "another task is copying" in (stoker.show(gang)["message"] or ""), "the gang to wait")
        assert [copy["state"] for copy in cached(stoker)] == ["staging"]
        processes.kill(stager)
        assert "stages its datasets was killed" in stoker.wait(killed)["message"]
        wait_until(lambda: "mnist: copying, 19.5K of 19.5K (99%)" in events_of(stoker, gang), "it to resume")
        assert (part.stat().st_ino, part.stat().st_mtime_ns) == copied
        stoker.wait(stoker.submit("-c", 0, "--timeout", "2s", "sleep", "100"))
    assert stoker.succeed(gang).count("first\n") == 3
    assert [(copy["state"], copy["files"]) for copy in cached(stoker)] == [("ready", 21)]


def test_a_drop_finds_a_default_cloud_that_names_a_partition(stoker):
    stoker.configure(default_cloud="local:gpu")
    stoker.run("server", "restart")
    answer = CheckedApi(stoker.server()["socket"]).request("DELETE", "/datasets/absent")
    assert "no such dataset is cached there" in answer.json()["error"]["message"]


def test_the_least_recently_used_go_first_and_none_that_is_in_use(stoker, gdata):
    write_files(gdata, {f"{name}/data": "x" * 10_000 for name in "abcd"} | {"huge/data": "x" * 25_000})
    limit_cache(stoker, limit="32K")
    running = submit(stoker, "echo up; sleep 1000", dataset="a:cache")
    stoker.wait_for_output(running, "up")
    for name in "bcbd":
        place_of(stoker, name)
    assert sorted(copy["name"] for copy in cached(stoker)) == ["a", "b", "d"]

    assert place_of(stoker, "huge") == gdata / "huge"
    assert "huge is not cached, but read where it is: it has 24.4K, and the cache's limit is 32K" in events_of(
        stoker, stoker.jobs()[0]["id"]
    )
    assert sorted(copy["name"] for copy in cached(stoker)) == ["a", "b", "d"]
    limit_cache(stoker, keep_free="1000T")
    assert place_of(stoker, "c") == gdata / "c"
    assert "must stay free" in stoker.logs(stoker.jobs()[0]["id"]).stderr

    listed = stoker.run("dataset", "list").stdout
    assert "mnist" in listed and "in-use" in listed and "/gdata/b" in listed
    assert "a job is using it" in stoker.fail("dataset", "drop", "a")
    assert "dropped b (9.8K) from local" in stoker.run("dataset", "drop", "/gdata/b").stdout
    assert "is not cached" in stoker.fail("dataset", "drop", "b")
    api = CheckedApi(stoker.server()["socket"])
    ids = {copy["name"]: copy["id"] for copy in api.request("GET", "/datasets?cloud=local").json()["cached"]}
    for target, status in ((ids["a"], 409), (ids["d"], 200), (ids["d"], 404), ("..%2F..", 404)):
        assert api.request("DELETE", f"/datasets/{target}?cloud=local&node=local").status == status
    assert_all_is_seen("datasets", api)
    assert (gdata / "d/data").exists()


@pytest.mark.parametrize(
    "target",
    targets(
        "docker",
        "podman",
        "apptainer",
        "ssh",
        "slurm",
        "slurm+apptainer",
        "kubernetes",
        sanitized=["docker", "slurm"],
    ),
)
def test_every_cloud_caches_on_the_node_and_lists_and_drops(stoker_on, lab, target):
    name = f"datasets-{random.getrandbits(32):08x}"
    settings = {"gdata": name if target == "kubernetes" else f"/home/lab/{name}"}
    cache = {"path": f"/var/tmp/{name}", "keep_free": "1K"}
    stoker = stoker_on(target, cloud=settings | {"dataset_cache": cache})
    for host in stoker.target.hosts:
        lab.run(host, "sh", "-c", f"mkdir -p {name}/mnist/train {name}/raw; echo first >{name}/mnist/train/a")
    if target == "kubernetes":
        lab.run("node1", "mkdir", "-m", "1777", cache["path"])
    script = f"{SHOW}; readlink -f $STOKER_DATASET_MNIST; ls $STOKER_DATASET_RAW/"
    if stoker.target.engine:
        script += " && ! touch /datasets/mnist/x && ! touch /datasets/raw/x"
    flags = [*stoker.flags, "--dataset", "raw", "--replicas", 2]
    output = stoker.succeed(submit(stoker, script, *flags))
    assert output.count("first\n") == 2
    assert ("/datasets/mnist\n" if stoker.target.engine else cache["path"]) in output
    assert ("/.stoker-datasets/cache/" in output) == bool(stoker.target.engine)

    listed = stoker.json("dataset", "list", "--cloud", stoker.cloud)
    assert [dataset["name"] for dataset in listed["shared"]] == ["mnist", "raw"]
    assert {(copy["name"], copy["state"]) for copy in listed["cached"]} == {("mnist", "ready")}
    nodes = [copy["node"] for copy in listed["cached"]]
    for node in nodes:
        top = lab.path(stoker.host if node == "local" else node, cache["path"])
        assert {path.stat().st_uid for path in top.glob("*/**/*")} == {stoker.ids[0]}

    dropped = stoker.json("dataset", "drop", "mnist", "--cloud", stoker.cloud)
    if listed["cached"][0]["noted_at"]:
        assert {copy["state"] for copy in dropped + cached(stoker, "--cloud", "far")} == {"dropping"}
        job = submit(stoker, "true", *stoker.flags, dataset="raw:cache")
        stoker.succeed(job)
        (node,) = (copy["node"] for copy in cached(stoker, "--cloud", "far") if copy["name"] == "raw")
        nodes = [node]
    left = cached(stoker, "--cloud", stoker.cloud)
    assert [copy for copy in left if copy["name"] == "mnist" and copy["node"] in nodes] == []


@pytest.mark.parametrize("target", targets("local", "rootless", sanitized=["local"]))
def test_users_read_the_common_cache_and_nothing_of_each_others(team_on, lab, target):
    top = Path(f"/var/tmp/datasets-{random.getrandbits(32):08x}")
    cache = {"path": str(top), "common": f"{top}/common", "keep_free": "1K"}
    team = team_on(target, cloud={"gdata": f"{top}/gdata", "dataset_cache": cache})
    alice, bob = team.alice, team.bob
    script = f"mkdir -m 1777 {top}; cd {top}; mkdir -p common gdata/mnist/train; echo first >gdata/mnist/train/a"
    lab.run(team.host, "sh", "-c", script, user="stoker")

    def find(user, *flags, dataset="mnist:cache"):
        job = submit(user, 'cd "$STOKER_DATASET_MNIST"; cat train/a; pwd -P', *flags, dataset=dataset)
        return user.succeed(job).splitlines()

    assert find(team.admin, "-u", "none")[1].startswith(f"{top}/common/")
    content, place = find(alice, *alice.flags)
    assert content == "first" and "/common/" in place
    assert [copy["common"] for copy in cached(alice)] == [True]
    assert "only the server's own account" in alice.fail("dataset", "drop", "mnist")

    # She can neither mend the common copy nor spoil it, and makes her own.
    lab.run(team.host, "sh", "-c", f"echo later >{top}/gdata/mnist/train/a", user="stoker")
    content, place = find(alice, *alice.flags)
    assert content == "later" and "/common/" not in place
    own = top / f"stoker-datasets-{alice.ids[0]}"
    lab.run(team.host, "sh", "-c", f"! ls {own} && ! touch {top}/common/*/data/x", user="bob")
    (hers,) = (copy for copy in cached(alice) if not copy["common"])
    assert [copy["common"] for copy in cached(bob)] == [True]
    assert bob.api.request("DELETE", f"/datasets/{hers['id']}").status == 404

    # A cache that another has made in his name is not used.
    lab.run(team.host, "mkdir", "-m", "777", top / f"stoker-datasets-{bob.ids[0]}", user="alice")
    assert "is not yours alone" in bob.wait(submit(bob, SHOW, *bob.flags))["message"]
    if team.target.engine:
        assert "mount of /etc" in bob.fail("submit", *bob.flags, "--dataset", "/etc", "true")


@pytest.mark.extended("lab")
def test_a_full_disk_fails_no_job(stoker_on, lab):
    top = f"/var/tmp/datasets-{random.getrandbits(32):08x}"
    stoker = stoker_on("local", cloud={"dataset_cache": {"path": top}}, own_laptop=True)
    lab.run(
        stoker.host, "sh", "-c", f"mkdir {top}; mount -n -t tmpfs -o size=8m,mode=1777 none {top}", user="root"
    )
    for name in "ab":
        stoker.write(f"{name}/data", name * (3 << 20))
    assert place_of(stoker, "a", path="a").is_relative_to(top)
    lab.run(stoker.host, "sh", "-c", f"! cat /dev/zero >{top}/filler")
    assert place_of(stoker, "b", path="b") == stoker.work / "b"
    lab.run(stoker.host, "truncate", "--size=2M", f"{top}/filler")
    assert place_of(stoker, "b", path="b").is_relative_to(top)
    assert [copy["name"] for copy in cached(stoker)] == ["b"]
