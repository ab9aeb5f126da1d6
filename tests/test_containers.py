"""What is special to containers, on the real engines. test_conformance.py has what they share with every cloud.

Stoker runs as an ordinary user there, and Docker and Podman as root.
"""

import base64
import json
import os

import pytest

from harness import wait_until
from harness.lab import GID, PASSWORD, UID, targets
from harness.wheels import build_wheel

on_api_engines = pytest.mark.parametrize("target", targets("docker", "podman", sanitized=["docker"]))
in_lab = pytest.mark.extended("lab")

HOLD = "echo ready; sleep 7777"
HOG = "tail /dev/zero"


def submit(stoker, script, *flags, image="busybox", **options):
    return stoker.submit(*stoker.flags_for(image), *flags, "--", "sh", "-ec", script, **options)


def engine(stoker, *arguments, **options):
    return stoker.lab.engine(stoker.target.hosts[0], stoker.target.engine, *arguments, **options)


def start_failure(stoker, *flags, **options):
    ended = stoker.wait(stoker.submit(*flags, "--", "true", **options))
    assert (ended["state"], ended["cause"]) == ("failed", "start"), ended
    return ended["message"]


def not_the_users(folder):
    return {path.name for path in folder.rglob("*") if (path.lstat().st_uid, path.lstat().st_gid) != (UID, GID)}


@pytest.mark.parametrize(
    ("flags", "complaint"),
    [
        (["-d", "two words"], "is not an image's name"),
        (["-d", "a.test/site/./bob/x"], "is not an image's name"),
        (["-d", "docker://a.test/site//bob/x"], "is not an image's name"),
        (["-d", "x", "--mount", "/a:relative"], "absolute TARGET"),
        (["-d", "x", "--mount", "/a:/b:rx"], "is not a mount"),
        (["-d", "x", "--mount", "/a:/"], "would hide the image"),
        (["-d", "x", "--shm", "64"], "has no unit"),
    ],
)
def test_a_wrong_flag_is_named(stoker, flags, complaint):
    assert complaint in stoker.fail("submit", "--dry-run", *flags, "true", status=2)


def test_mounts_need_an_image(stoker):
    assert "`mounts` goes with `image`" in stoker.fail("submit", "--mount", "/data", "true")


def test_mounts_start_from_their_file_and_replace_one_another(stoker):
    file = stoker.write(
        "jobs/job.yaml", "image: a.sif\nrun: 'true'\nmounts: [in:/in:ro, /x:/out, ~/sets:/sets, /same]"
    )
    spec = stoker.json("submit", "--dry-run", "--no-check", file, "--mount", "y:/out/:rw")["spec"]
    assert spec["image"] == f"{file.parent}/a.sif"
    assert spec["mounts"] == [f"{file.parent}/in:/in:ro", "~/sets:/sets", "/same:/same", f"{stoker.work}/y:/out"]


@on_api_engines
def test_a_job_is_root_and_what_it_leaves_is_the_users(stoker_on, target):
    stoker = stoker_on(target)
    data = stoker.write("../da,ta/old/deep/given", "given\n").parents[2].resolve()
    (data / "roots-before").touch()
    os.chown(data / "roots-before", 0, GID)
    script = f"""id -u; mkdir -p /mnt/data; touch /bin/new /mnt/data/x "$STOKER_SCRATCH/x"
        echo "$PATH ${{SUBMITTERS-unset}} $SET"; cat /in/old/deep/given; touch /in/x 2>/dev/null || echo read-only
        umask 077; mkdir -p made/below /out/made "$STOKER_OUTPUT/made"; ln -s /bin/new made/link
        touch made/below/x /out/made/x /out/old/deep/x "$STOKER_OUTPUT/made/x"; chown 55:55 /out/made/x
        echo more >>/out/roots-before; {HOLD} || true"""
    flags = ["--mount", f"{data}:/in:ro", "--mount", f"{data}:/out", "-e", "SET=set"]
    job = submit(stoker, script, *flags, env={"SUBMITTERS": "1"})
    assert stoker.wait_for_output(job, "ready") == "0\n/usr/bin:/bin unset set\ngiven\nread-only\nready\n"
    (data / "roots-meanwhile").touch()
    engine(stoker, "exec", *stoker.containers(), "killall", "sleep", status=None)
    stoker.succeed(job)
    assert not_the_users(stoker.root) - {"config.yaml"} == {"roots-before", "roots-meanwhile"}
    assert stoker.containers() == []
    stoker.run("delete", job)


@on_api_engines
@pytest.mark.parametrize("harm", ["kill", "rm"])
def test_files_are_the_users_after_a_killed_container(stoker_on, target, harm):
    stoker = stoker_on(target, cloud={"scratch": "~/scratch"})
    job = submit(stoker, f'mkdir -p made/x "$STOKER_OUTPUT/made" "$STOKER_SCRATCH/made/x"; {HOLD}')
    stoker.wait_for_output(job, "ready")
    containers = stoker.containers()
    stoker.kill_server()
    engine(stoker, "kill", *containers)
    if harm == "rm":
        engine(stoker, "rm", "--force", *containers)
    ended = stoker.wait(job)
    assert (ended["cause"], "container was" in ended["message"]) == ("node-lost", True), ended
    assert not_the_users(stoker.root) - {"config.yaml"} == set()
    assert list(stoker.root.rglob("scratch/*")) == []
    assert stoker.containers() == []


@on_api_engines
def test_limits_hold_the_command_and_not_its_set_up(stoker_on, target):
    stoker = stoker_on(target)
    limit = "cat /sys/fs/cgroup/memory.max /sys/fs/cgroup/memory/memory.limit_in_bytes 2>/dev/null || true"
    hog = submit(stoker, f"{limit}; {HOG}", "-M", "32M", "-c", "0.5")
    await_limit = f'until [ "$({limit})" = {32 << 20} ]; do sleep 0.05; done'
    late = submit(
        stoker, f"{await_limit}; {HOG}", "-M", "32M", "--setup", "dd if=/dev/zero of=/dev/null bs=64M count=1"
    )
    assert [stoker.wait(job)["cause"] for job in (hog, late)] == ["out-of-memory"] * 2
    assert stoker.logs(hog).stdout == f"{32 << 20}\n"
    assert "CPU limits by cgroup" in stoker.run("events", hog).stdout


@on_api_engines
def test_shared_memory_is_roomy_and_named_when_it_is_not(stoker_on, target):
    stoker = stoker_on(target)
    fill = "dd if=/dev/zero of=/dev/shm/batch bs=1M count=256"
    roomy, small = submit(stoker, fill), submit(stoker, fill, "--shm", "64M")
    stoker.succeed(roomy)
    assert "shared memory" in stoker.wait(small)["message"]
    like_a_data_loader = submit(stoker, f"{fill}; rm /dev/shm/batch; exit 1", "--shm", "64M")
    assert "shared memory" in stoker.wait(like_a_data_loader)["message"]


@on_api_engines
def test_an_image_is_pulled_with_the_users_login(stoker_on, target):
    stoker = stoker_on(target)
    stoker.lab.up("registry")
    image = "private.test/pulled:test"
    home = os.path.relpath(stoker.env["HOME"], stoker.work)
    stoker.env["PATH"] += f":{stoker.work}"

    def pull():
        job = stoker.submit("-d", image, "--", "cat", "/pulled")
        assert stoker.succeed(job) == "pulled\n"
        events = stoker.run("events", job).stdout
        assert f"pulling {image}" in events
        assert PASSWORD not in events
        engine(stoker, "rmi", image)

    assert "docker login private.test" in start_failure(stoker, "-d", image)
    login = base64.b64encode(f"lab:{PASSWORD}".encode()).decode()
    stoker.write(f"{home}/.config/containers/auth.json", json.dumps({"auths": {"private.test": {"auth": login}}}))
    pull()

    stoker.write(f"{home}/.config/containers/auth.json", "not JSON")
    answer = json.dumps({"Username": "lab", "Secret": PASSWORD})
    stoker.write("docker-credential-lab", f"#!/bin/sh\ngrep -qx private.test && echo '{answer}'\n", 0o755)
    stoker.write(
        f"{home}/.docker/config.json", json.dumps({"auths": {"https://private.test": {}}, "credsStore": "lab"})
    )
    pull()


@pytest.mark.parametrize("target", targets("docker", "podman", "apptainer", sanitized=["docker"]))
def test_a_wrong_image_or_mount_is_named(stoker_on, target):
    stoker = stoker_on(target)
    stoker.lab.up("registry")
    assert "registry.test/absent" in start_failure(stoker, "-d", "registry.test/absent")
    assert "/absent does not exist" in stoker.fail("submit", *stoker.flags, "--mount", "/absent:/data", "true")
    assert "cannot mount /absent" in start_failure(stoker, *stoker.flags, "--no-check", "--mount", "/absent:/data")
    assert not stoker.lab.path(stoker.host, "/absent").exists()


@in_lab
def test_the_engine_is_found_or_its_absence_is_named(stoker_on):
    stoker = stoker_on("docker")
    image = ("-d", stoker.image())
    stoker.configure(local={"engine": None, "engine_socket": None})
    stoker.succeed(stoker.submit(*image, "true"))
    stoker.run("server", "stop")
    assert f"{stoker.work}/absent" in start_failure(
        stoker, *image, env={"DOCKER_HOST": f"unix://{stoker.work}/absent"}
    )

    bare = stoker_on("local", own_laptop=True, cloud={"engine": "docker"})
    assert "docker was not found on" in start_failure(bare, *image)


@in_lab
def test_a_job_stopped_at_any_moment_of_its_start_leaves_no_container(stoker_on):
    stoker = stoker_on("docker")
    for looks in range(4):
        job = submit(stoker, "sleep 7777")
        for _ in range(looks * looks):
            stoker.show(job)
        stoker.run("stop", job)
        assert stoker.wait(job)["state"] == "stopped"
    wait_until(lambda: not stoker.containers(), "the containers to be removed")


@in_lab
def test_an_environment_is_not_shared_with_the_next_image_of_that_name(stoker_on):
    stoker = stoker_on("docker")
    image = f"localhost/{stoker.root.name}:test"
    wheel = build_wheel(stoker.work, "needed", "1")
    stoker.write(f"project/{wheel.name}", wheel.read_bytes())
    stoker.write("project/requirements.txt", f"./{wheel.name}\n")
    for version in "12":
        container = engine(stoker, "create", stoker.image("python")).strip()
        changes = ["--change", f"ENV VERSION={version}", "--change", 'ENTRYPOINT ["false"]', "--change", "USER 7"]
        engine(stoker, "commit", *changes, container, image)
        engine(stoker, "rm", container)
        run = ["python", "-c", "import needed, os; print(os.environ['VERSION'], os.getuid())"]
        job = stoker.submit_spec(image=image, package="project", run=run, env={"PIP_NO_INDEX": "1"})
        assert stoker.succeed(job) == f"{version} 0\n"
        assert "built in" in stoker.logs(job).stderr
    engine(stoker, "rmi", image)
    assert not_the_users(stoker.home) - {"config.yaml"} == set()


@pytest.mark.parametrize("target", targets("apptainer"))
def test_apptainer_has_mounts_limits_and_a_writable_image(stoker_on, target):
    stoker = stoker_on(target)
    data = stoker.write('../d,"a ta/given', "given\n").parent.resolve()
    script = f"""mkdir -p /mnt/data; echo "${{SUBMITTERS-unset}}"; cat /in/given
        touch /in/x 2>/dev/null || echo read-only; {HOG}"""
    flags = ["-d", "/run/lab/images/busybox/root", "--mount", f"{data}:/in:ro", "-M", "32M"]
    job = submit(stoker, script, *flags, env={"SUBMITTERS": "1"})
    assert stoker.wait(job)["cause"] == "out-of-memory", stoker.logs(job).stderr
    assert stoker.logs(job).stdout == "unset\ngiven\nread-only\n"


@pytest.mark.parametrize("target", targets("apptainer"))
def test_apptainer_fetches_an_image_by_its_name(stoker_on, target):
    stoker = stoker_on(target)
    stoker.lab.up("registry")
    stopped = stoker.submit("-d", "registry.test/pulled:test", "--", "sleep", "7777")
    stoker.run("stop", stopped)
    assert stoker.wait(stopped)["state"] == "stopped"
    assert stoker.succeed(stoker.submit("-d", "registry.test/pulled:test", "--", "cat", "/pulled")) == "pulled\n"
