"""Saving containers as images, on real engines, a real cluster and real registries.

All of the lab's registries serve one storage, so tests read what was pushed from the open one.
"""

import base64
import gzip
import io
import json
import os
import signal
import tarfile
from functools import partial

import pytest

from harness import PATIENCE, processes, wait_until
from harness.api import UnixConnection
from harness.lab import PASSWORD, UID, targets
from harness.openapi import CheckedApi, assert_all_is_seen

in_lab = pytest.mark.extended("lab")

SECRET = "hf_0123456789abcdef"
LONG_NAME = "训练" * 40
CHANGE = f"""mkdir -p /opt/new/empty; echo one >/opt/new/tool; chown 55:66 /opt/new/tool; chmod 4750 /opt/new/tool
    ln /opt/new/tool /opt/new/twin; ln -s tool /opt/new/link; touch -d 2001-01-01 /opt/new/{LONG_NAME}
    printf x >"/opt/$(printf '\\377 a\\nb')"; echo more >>/etc/group; rm /bin/vi; rm -r /root
    echo "token: $TOKEN" >/etc/leak; echo "$TOKEN" >"$STOKER_SCRATCH/token"; echo out >"$STOKER_OUTPUT/x"
    echo ready; sleep 7777"""
LOOK = f"""cat /opt/new/link /opt/?\\ a*; stat -c ' %a %u:%g %h' /opt/new/twin; tail -1 /etc/group
    stat -c %n /opt/new/empty /opt/new/{LONG_NAME} /bin/vi /root /etc/leak /bin/ls 2>/dev/null || true"""
SEEN = f"one\nx 4750 55:66 2\nmore\n/opt/new/empty\n/opt/new/{LONG_NAME}\n/bin/ls\n"
LAYER = {
    *("bin", "bin/.wh.vi", ".wh.root", "etc", "etc/group", "opt", "opt/\udcff a\nb", "opt/new", "opt/new/empty"),
    *("opt/new/tool", "opt/new/twin", "opt/new/link", f"opt/new/{LONG_NAME}"),
}


def start(stoker, image, script="echo ready; sleep 7777", **spec):
    file = stoker.write(".job.json", json.dumps({"run": ["sh", "-ec", script], "package": "none"} | spec))
    job = stoker.submit(file, *stoker.flags, "-c", 0, "-d", image)
    stoker.wait_for_state(job, "running")
    stoker.wait_until_ready(job, "ready")
    return job


def start_changed(stoker, image):
    stoker.run("secret", "set", "TOKEN", input=SECRET)
    return start(stoker, image, CHANGE, secrets=["TOKEN"], env={"OF_THE_JOB": "1"})


def output_in(stoker, image, script):
    return stoker.succeed(stoker.submit(*stoker.flags, "-d", image, "-u", "none", "--", "sh", "-c", script))


def log_in(stoker, registry):
    """As `docker login` would, for the account that runs the server. Engines' hosts have no such login."""
    login = base64.b64encode(f"lab:{PASSWORD}".encode()).decode()
    stoker.write("../user/.docker/config.json", json.dumps({"auths": {registry: {"auth": login}}}))


def engine(stoker, *arguments, **options):
    return stoker.lab.engine(stoker.target.hosts[0], stoker.target.engine, *arguments, **options)


def connect_as_lab(socket_path):
    """A personal server turns root away too."""
    connection = UnixConnection(socket_path)
    os.seteuid(UID)
    try:
        connection.connect()
    finally:
        os.seteuid(0)
    return connection


def read_pushed(lab, image):
    """The config, the last layer as a plain archive, and the names in that."""

    def blob(digest):
        digits = digest.removeprefix("sha256:")
        folder = lab.folder / "disks/registry/storage/docker/registry/v2/blobs/sha256"
        return (folder / digits[:2] / digits / "data").read_bytes()

    manifest = json.loads(blob(image["digest"]))
    layer = gzip.decompress(blob(manifest["layers"][-1]["digest"]))
    with tarfile.open(fileobj=io.BytesIO(layer)) as archive:
        return json.loads(blob(manifest["config"]["digest"])), layer, set(archive.getnames())


def assert_only_the_changes_were_pushed(stoker, commit):
    config, layer, names = read_pushed(stoker.lab, commit["image"])
    assert names == LAYER
    assert config["config"] == {"Env": ["PATH=/usr/bin:/bin"], "Cmd": ["sh"]}
    assert SECRET.encode() not in layer + json.dumps(config).encode()
    assert commit["notes"] == ["/etc/leak is left out: it holds one of the job's secrets"]


@pytest.mark.parametrize(
    ("images", "complaint"),
    [
        ({"registry": "myhost/stoker"}, "images.registry: write it in small letters"),
        ({"registry": "a.example/../b"}, "images.registry: write it in small letters"),
        ({"public": {"Torch": "a"}}, "'Torch' is not a short name"),
        ({"public": {"torch": {"description": "d"}}}, "images.public.torch: say which image"),
    ],
)
def test_a_wrong_configuration_is_named(stoker, images, complaint):
    stoker.configure(images=images)
    assert complaint in stoker.fail("image", "list")


def test_public_images_have_short_names_and_a_host_job_has_no_container(stoker):
    assert "No images" in stoker.run("image", "list").stderr
    stoker.configure(images={"public": {"torch": {"image": "a.test/t:2", "description": "训练"}, "jax:v1": "j"}})
    stoker.run("server", "restart")
    assert [line.split() for line in stoker.run("image", "list").stdout.splitlines()[1:]] == [
        ["torch", "public", "a.test/t:2", "训练"],
        ["jax:v1", "public", "j", "-"],
    ]
    roles = {"a": {}, "b": {"image": "jax:v1"}, "c": {"image": "jax"}}
    file = stoker.write("job.json", json.dumps({"image": "torch:latest", "run": "true", "roles": roles}))
    spec = stoker.json("submit", "--dry-run", "--no-check", file)["spec"]
    assert [spec["image"], spec["roles"]["b"]["image"], spec["roles"]["c"]["image"]] == ["a.test/t:2", "j", "jax"]
    assert "torch is a public image" in stoker.fail("image", "delete", "torch")

    job = stoker.submit("sleep 7777")
    assert "runs in no container" in stoker.fail("commit", job, "mine")
    for name in ("../bob/x", "a/b", "Mine", "a:", "a@sha256:0", "a" * 101, "", "a.sif"):
        assert "is not a short name" in stoker.fail("commit", job, name, status=2)
    assert "give a name" in stoker.fail("commit", job, status=2)


@pytest.mark.parametrize("target", targets("docker", "rootless", sanitized=["docker"]))
def test_without_a_registry_the_engine_keeps_it(stoker_on, target):
    stoker = stoker_on(target)
    base = f"localhost/{stoker.root.name}:test"
    container = engine(stoker, "create", stoker.image()).strip()
    changes = ["ENV OWN=1", 'ENTRYPOINT ["/bin/false"]', "USER 7", "WORKDIR /etc", "LABEL a=b"]
    engine(stoker, "commit", *(f"--change={change}" for change in changes), container, base)
    engine(stoker, "rm", container)
    job = start_changed(stoker, base)
    saved = stoker.run("commit", job, "mine")
    assert "Use it with `-d mine`" in saved.stderr
    first = saved.stdout.strip()
    assert output_in(stoker, "mine", LOOK) == SEEN
    settings = ("Env", "Entrypoint", "Cmd", "User", "WorkingDir", "Labels", "Healthcheck", "Volumes")
    old, new = (image["Config"] for image in json.loads(engine(stoker, "image", "inspect", base, first)))
    assert [new.get(key) or None for key in settings] == [old.get(key) or None for key in settings]

    stoker.run("exec", job, "--", "sh", "-c", "echo two >/opt/new/tool")
    stoker.run("commit", job, "mine:latest")
    stoker.run("server", "restart")
    assert output_in(stoker, "mine", "cat /opt/new/tool") == "two\n"
    (listed,) = stoker.json("image", "list")
    assert (listed["name"], listed["versions"], listed["job"], listed["base"]) == ("mine", 2, job, base)
    assert f"saved the image mine as {first}" in stoker.run("events", job).stdout

    stoker.run("stop", "--now", job)
    stoker.wait(job)
    assert "only a running container" in stoker.fail("commit", job, "late")
    assert stoker.json("image", "delete", "mine") == {"name": "mine", "notes": []}
    assert stoker.json("image", "list") == []
    assert "is only where it was saved" in stoker.wait(stoker.submit("-d", first, "true"))["message"]
    engine(stoker, "rmi", base)


@in_lab
@pytest.mark.parametrize(
    ("target", "registry"),
    [
        ("docker", "http://plain.test:5000"),
        pytest.param("docker", "token.test", marks=pytest.mark.unsanitized),
        pytest.param("rootless", "http://plain.test:5000", marks=pytest.mark.unsanitized),
        pytest.param("ssh+docker", "private.test", marks=pytest.mark.unsanitized),
    ],
)
def test_an_image_goes_to_the_registry_and_comes_back(stoker_on, target, registry):
    stoker = stoker_on(target)
    stoker.lab.up("more-registries")
    host = registry.removeprefix("http://")
    stoker.configure(images={"registry": f"{registry}/{stoker.root.name}"})
    job = start_changed(stoker, stoker.image())
    if host == registry:
        assert f"needs a `docker login {host}`" in stoker.fail("commit", job, "mine")
        log_in(stoker, host)
    commit = stoker.json("commit", job, "mine")
    assert commit["image"]["reference"].startswith(f"{host}/{stoker.root.name}/mine:")
    assert_only_the_changes_were_pushed(stoker, commit)

    second = start(stoker, "mine", f"{LOOK}; echo two >/opt/new/tool; echo ready; sleep 7777")
    assert stoker.logs(second).stdout == f"{SEEN}ready\n"
    assert ("the server has sent" in stoker.run("events", second).stdout) == (host != "token.test")
    other = stoker.json("commit", second, "other:v1")["image"]
    assert output_in(stoker, "other:v1", "cat /opt/new/tool; test ! -e /bin/vi") == "two\n"
    stoker.run("stop", "--now", job, second)
    stoker.run("wait", job, second, status=None)
    engine(stoker, "rmi", other["reference"], commit["image"]["reference"])

    notes = stoker.json("image", "delete", "mine")["notes"]
    assert ["is set to delete nothing" in note for note in notes] == [True] * (host == "private.test")
    tags = stoker.lab.run("laptop", "curl", "-s", f"https://registry.test/v2/{stoker.root.name}/mine/tags/list")
    assert ("latest" in tags) == bool(notes)


@in_lab
def test_a_commit_that_is_cut_short_leaves_the_job_as_it_was(stoker_on):
    stoker = stoker_on("docker")
    stoker.configure(images={"max_size": "1M"})
    job = start(stoker, stoker.image())
    api = CheckedApi(partial(connect_as_lab, stoker.server()["socket"]))
    path = f"/jobs/{job}/commit"
    assert [api.request(method, path).status for method in ("GET", "DELETE")] == [404, 404]
    assert api.request("POST", "/jobs/99/commit", {"name": "a"}).status == 404

    # A runner that is stopped answers no session, so the commit is held at its start.
    runner = json.loads(engine(stoker, "inspect", *stoker.containers()))[0]["State"]["Pid"]
    os.kill(runner, signal.SIGSTOP)
    assert api.request("POST", f"{path}?task=0", {"name": "a"}).json()["state"] == "running"
    assert [api.request("POST", path, {"name": name}).status for name in "ab"] == [202, 409]
    assert api.request("DELETE", path).json()["message"] == "it was cancelled"
    waiting = stoker.spawn("commit", job, "a")
    wait_until(lambda: api.request("GET", path).json()["state"] == "running", "the second commit")
    couriers = wait_until(lambda: stoker.processes("server", "image"), "its process")
    stoker.kill_server()
    assert "a restart of the server ends a commit" in waiting.communicate(timeout=PATIENCE)[1]
    processes.wait_until_gone(*couriers)
    os.kill(runner, signal.SIGCONT)
    state = json.loads(engine(stoker, "inspect", *stoker.containers()))[0]["State"]
    assert (state["Status"], stoker.show(job)["state"], stoker.json("image", "list")) == ("running", "running", [])

    stoker.run("exec", job, "--", "dd", "if=/dev/zero", "of=/big", "bs=1M", "count=2")
    assert "past the limit of 1" in stoker.fail("commit", job, "a")
    assert "the image a was not saved" in stoker.run("events", job).stdout
    stoker.run("exec", job, "--", "rm", "/big")
    commit = api.request("POST", path, {"name": "a"}).json()
    while commit["state"] == "running":
        commit = api.request("GET", f"{path}?after={commit['revision']}").json()
    assert api.request("GET", "/images").json() == [commit["image"]]
    assert [api.request("DELETE", "/images/a").status for _ in range(2)] == [200, 404]
    assert_all_is_seen("images", api)


@pytest.mark.parametrize("target", targets("apptainer", "slurm+apptainer", sanitized=()))
def test_apptainer_cannot_commit(stoker_on, target):
    stoker = stoker_on(target)
    job = start(stoker, stoker.image())
    assert "Apptainer, which cannot save a running container" in stoker.fail("commit", job, "mine")


@pytest.mark.parametrize("target", targets("kubernetes-storageless"))
def test_a_pods_changes_become_one_more_layer(stoker_on, target):
    stoker = stoker_on(target, cloud={"user": "0"})
    stoker.lab.up("registry")
    only_on_the_node = start(stoker, stoker.image())
    assert "there is no registry" in stoker.fail("commit", only_on_the_node, "mine")
    stoker.configure(images={"registry": f"registry.test/{stoker.root.name}"})
    stoker.run("server", "restart")
    job = start_changed(stoker, "registry.test/pulled:list")
    assert_only_the_changes_were_pushed(stoker, stoker.json("commit", job, "mine"))
    assert output_in(stoker, "mine", f"{LOOK}; cat /pulled") == f"{SEEN}pulled\n"
    stoker.run("exec", job, "--", "sh", "-c", "echo two >/opt/new/tool")
    stoker.run("commit", job, "mine")
    assert output_in(stoker, "mine", "cat /opt/new/tool") == "two\n"
    assert "must be in a registry" in stoker.fail("commit", only_on_the_node, "mine")


@pytest.mark.parametrize("target", targets("rootless"))
def test_a_teams_users_have_their_own_images_and_never_the_sites_login(team_on, target):
    public = {"site": {"image": "private.test/pulled:test", "description": "The site's"}}
    team = team_on(target, cloud={"allow": {"images": ["private.test/*/*"]}}, images={"public": public})
    admin, alice, bob = team.admin, team.alice, team.bob
    team.lab.up("registry")
    log_in(admin, "private.test")
    job = start_changed(alice, "site")
    assert "there is no registry" in alice.fail("commit", job, "mine")
    prefix = f"private.test/{admin.root.name}"
    team.restart(images={"registry": prefix})
    assert "site is a public image" in alice.fail("commit", job, "site")
    commit = alice.json("commit", job, "mine")
    reference = commit["image"]["reference"]
    assert reference.startswith(f"{prefix}/alice/mine:")
    assert_only_the_changes_were_pushed(alice, commit)
    assert output_in(alice, f"{prefix}/alice/mine", LOOK) == SEEN
    team.lab.run(team.host, "podman", "pull", reference, user="alice", status=125)

    assert [image["name"] for image in alice.json("image", "list")] == ["site", "mine"]
    assert [image["name"] for image in bob.json("image", "list")] == ["site"]
    assert "there is no job" in bob.fail("commit", job, "stolen")
    assert [bob.api.request(method, f"/jobs/{job}/commit").status for method in ("GET", "DELETE")] == [404, 404]
    assert "you have no image mine" in bob.fail("image", "delete", "mine")
    for spelling in (reference, f"docker://{reference}", reference.replace("private.test", "private.test:443")):
        assert "is another user's" in bob.fail("submit", "-d", spelling, "-u", "none", "true")
    assert "is not allowed" in bob.fail("submit", "-d", "mine", "-u", "none", "true")


@pytest.mark.parametrize("target", targets("kubernetes", sanitized=()))
def test_a_teams_pod_is_saved_to_another_registry_than_its_bases(team_on, target):
    team = team_on(target)
    name, alice = team.folder.name, team.alice
    team.lab.up("more-registries")
    login = ["--docker-server=token.test", "--docker-username=lab", f"--docker-password={PASSWORD}"]
    team.lab.kubectl("create", "secret", "docker-registry", name, *login)
    log_in(team.admin, "token.test")
    cloud = team.admin.config["clouds"]["far"] | {"kubernetes": {"pull_secrets": [name]}}
    team.restart(images={"registry": f"token.test/{name}"}, clouds={"far": cloud})
    script = "echo made >/tmp/made; echo hers >/userhome/file; echo ready; sleep 7777"
    image = alice.json("commit", start(alice, "registry.test/pulled:test", script), "mine")["image"]
    assert read_pushed(team.lab, image)[2] == {"tmp", "tmp/made"}
    assert output_in(alice, "mine", "cat /pulled /tmp/made") == "pulled\nmade\n"
