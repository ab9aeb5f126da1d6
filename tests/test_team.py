"""A team's server keeps its users apart: whose account a job has, and what it may ask for."""

import pytest

from harness import processes
from harness.lab import targets
from harness.waiting import wait_until

needs_lab = pytest.mark.extended("lab")


@pytest.mark.parametrize("target", targets("local", "ssh", "slurm", "slurm-login", sanitized=["local", "ssh"]))
def test_a_job_runs_as_its_user_and_reaches_nobody_elses_files(team_on, target):
    team = team_on(target)
    alice, bob = team.alice, team.bob
    alice.write("data.txt", "hers\n")
    hers = alice.submit(
        *alice.flags, "-c", 0, "--", "sh", "-c", 'id -un; cat data.txt; id -un >"$STOKER_OUTPUT/who"'
    )
    assert alice.succeed(hers) == "alice\nhers\n"
    alice.run("get", hers, "-o", "fetched")
    assert (alice.work / "fetched/who").read_text() == "alice\n"

    # Links among his outputs lead to her files and the server's, and bring him neither.
    targets = {"hers": team.root_of("alice") / "jobs", "database": team.admin.home / "stoker.db"}
    links = "; ".join(f'ln -s {path} "$STOKER_OUTPUT/{name}"' for name, path in targets.items())
    his = bob.submit(
        *bob.flags,
        "--",
        "sh",
        "-c",
        f'id -un; {links}; ! ls "$STOKER_OUTPUT"/hers/ && ! cat "$STOKER_OUTPUT"/database',
    )
    assert bob.succeed(his) == "bob\n"
    bob.run("get", his, "-o", "fetched")
    assert {path.name: path.readlink() for path in (bob.work / "fetched").iterdir()} == targets
    assert bob.api.request("GET", f"/jobs/{his}/file?area=output&path=database").status >= 400
    bob.run("delete", "--outputs", his)
    assert alice.succeed(hers) == "alice\nhers\n"


@needs_lab
def test_users_share_the_machine_and_their_jobs_outlast_server_and_helper(team_on):
    team = team_on("local")
    alice, bob = team.alice, team.bob
    first = alice.submit("-c", 4, "--", "sh", "-c", "echo $PPID; exec sleep 600")
    runner = int(alice.wait_until_ready(first, "\n"))
    second = bob.submit("-c", 4, "--", "id", "-un")
    assert bob.show(second)["state"] == "queued"
    assert alice.run("exec", first, "--", "id", "-un").stdout == "alice\n"

    processes.kill(team.helper.pid)
    team.admin.kill_server()
    team.admin.server()
    wait_until(lambda: "stoker-helper does not answer" in alice.run("show", first).stdout)
    assert processes.is_alive(runner)
    assert bob.show(second)["state"] == "queued"

    team.start_helper()
    alice.run("stop", first)
    bob.run("cloud", "list")
    assert bob.succeed(second) == "bob\n"


def ask_helper(team, user, request):
    script = "import socket, sys; s = socket.socket(socket.AF_UNIX); s.connect(sys.argv[1])\n"
    script += "if request := sys.stdin.buffer.read(): s.sendall(request)\nprint(s.makefile().readline())"
    return team.lab.run(
        team.host, "python3", "-c", script, team.helper_socket, user=user, input=request, status=None
    )


@needs_lab
def test_the_helper_serves_only_the_server_and_only_members(team_on):
    team = team_on("local")
    assert "stoker-link" in ask_helper(team, "stoker", "alice\0--cgroup\0none\0\0")
    assert "starts nothing as root" in ask_helper(team, "stoker", "root\0\0")
    assert "starts nothing as root" in ask_helper(team, "stoker", "stoker\0\0")
    assert "no Unix account nobody-here" in ask_helper(team, "stoker", "nobody-here\0\0")
    assert "too long" in ask_helper(team, "stoker", "alice\0" + "word\0" * 40)
    assert "serves another account" in ask_helper(team, "root", "")
    assert ask_helper(team, "bob", "alice\0\0") == "", "the socket is not his to open"

    team.admin.run("user", "add", "outsider", "--account", "lab")
    refusal = team.admin.fail("submit", "--as", "outsider", "-u", "none", "true")
    assert "usermod -aG stoker-users lab" in refusal

    team.lab.run(team.host, "mkdir", "-m", "777", team.root_of("alice"), user="bob")
    assert "belongs to another user" in team.alice.fail("submit", "true")


@needs_lab
def test_over_ssh_a_user_needs_their_own_key_and_root(team_on):
    team = team_on("ssh", cloud={"hosts": ["box1"], "root": "/tmp"})
    team.admin.run("user", "add", "keyless", "--account", "lab")
    assert "stoker user key" in team.admin.fail(
        "submit", "--as", "keyless", "--cloud", "far", "-u", "none", "true"
    )
    team.lab.run("box1", "mkdir", "-p", "-m", "777", "/tmp/alice", user="bob")
    assert "belongs to another user" in team.alice.fail("submit", "--cloud", "far", "true")


@pytest.mark.parametrize("target", targets("rootless"))
def test_a_containers_root_is_its_user_and_asks_only_for_what_is_allowed(team_on, target):
    allow = {"host_jobs": False, "images": ["localhost/busy*"], "mounts": ["/etc:ro", "/var/tmp/"]}
    team = team_on(target, cloud={"allow": allow})
    alice = team.alice
    script = 'id -u; ! cat /host/shadow; touch "$STOKER_OUTPUT/made"'
    (team.lab.folder / "public/etc/shadow").chmod(0o600)
    job = alice.submit(*alice.flags, "--mount", "/etc:/host:ro", "--mount", "/var/tmp", "--", "sh", "-c", script)
    assert alice.succeed(job) == "0\n"
    (made,) = team.root_of("alice").glob("jobs/*/output/made")
    assert made.stat().st_uid == alice.ids[0]

    for words, complaint in (
        ([], "jobs run only in containers"),
        (["-d", "localhost/python:test"], "image localhost/python:test is not allowed (allowed: localhost/busy*)"),
        ([*alice.flags, "--mount", "/etc:/host"], "writable mount of /etc is not allowed"),
        ([*alice.flags, "--mount", "/etcetera:/host:ro"], "mount of /etcetera is not allowed"),
        ([*alice.flags, "--mount", "/var/tmp/../lib:/host"], "mount of /var/lib is not allowed"),
        ([*alice.flags, "--workdir", "/usr"], "mount of /usr is not allowed"),
    ):
        assert complaint in alice.fail("submit", "--no-check", *words, "--", "true")
    roles = {"roles": {"a": {}, "b": {"image": "localhost/bare:test"}}, "image": "localhost/busybox:test"}
    refusal = alice.api.request("POST", "/jobs", {"spec": {"run": "true", "package": "none", **roles}})
    assert (refusal.status, refusal.json()["error"]["code"]) == (403, "forbidden")


@needs_lab
def test_scheduler_options_are_the_administrators_to_allow(team_on):
    alice = team_on("slurm", cloud={"allow": {"options": ["partition=cpu", "--nice=*"]}}).alice
    assert (
        alice.succeed(alice.submit_spec(cloud="far:cpu", run="id -un", slurm={"options": ["--nice=5"]}))
        == "alice\n"
    )
    for keys, option in (
        ({"cloud": "far:gpu"}, "partition=gpu"),
        ({"slurm": {"qos": "high"}}, "qos=high"),
        ({"slurm": {"options": ["--exclusive"]}}, "--exclusive"),
    ):
        refusal = alice.api.request("POST", "/jobs", {"spec": {"run": "true", "cloud": "far", **keys}})
        assert f"the option {option} is not allowed" in refusal.json()["error"]["message"]


@pytest.mark.parametrize("target", targets("kubernetes", sanitized=[]))
def test_pods_have_only_their_users_part_of_the_claim(team_on, target):
    team = team_on(
        target, cloud={"allow": {"mounts": ["/etc:ro", "claim=data/open"], "options": ["labels=team=*"]}}
    )
    alice, bob = team.alice, team.bob
    script = f"echo $0 | tee /userhome/who; test -d /top/{team.folder.name} && ! ls /top/users /top/../bob"
    jobs = [
        user.submit(*user.flags, "--mount", "~/:/top", "--", "sh", "-c", script, user.name)
        for user in (alice, bob)
    ]
    assert [alice.succeed(jobs[0]), bob.succeed(jobs[1])] == ["alice\n", "bob\n"]
    assert team.lab.path("node1", f"/home/lab/homes/{team.folder.name}/bob/who").read_text() == "bob\n"

    spec = {"run": "true", "cloud": "far", "image": alice.image()}
    for keys, complaint in (
        ({"mounts": ["claim=shared:/all"]}, "mount of claim=shared is not allowed"),
        ({"mounts": ["~/../bob:/his"]}, "mount of ~/../bob is not allowed"),
        ({"mounts": ["~/link:/his"]}, "mount ~/ only as a whole"),
        ({"mounts": ["claim=data/open/link:/all"]}, "mount of claim=data/open/link is not allowed"),
        ({"mounts": ["/etc/ssl:/host:ro"]}, "mount of /etc/ssl is not allowed"),
        ({"kubernetes": {"service_account": "stoker"}}, "service_account=stoker is not allowed"),
        ({"kubernetes": {"labels": {"team": "a", "other": "b"}}}, "labels=other=b is not allowed"),
    ):
        assert complaint in alice.api.request("POST", "/jobs", {"spec": spec | keys}).json()["error"]["message"]

    alice.write("put", "hers\n")
    alice.run("files", "put", "put", "--cloud", "far")
    assert alice.succeed(alice.submit(*alice.flags, "--", "cat", "/userhome/put")) == "hers\n"

    settings = team.admin.config["clouds"]["far"]
    team.restart(
        clouds={"far": settings | {"user": "0"}, "bare": settings | dict.fromkeys(("storage", "root", "userhome"))}
    )
    assert "pods run as root here" in alice.fail("submit", *alice.flags, "--mount", "/etc:/host:ro", "true")
    assert "give the cloud `storage`" in alice.fail("submit", "--cloud", "bare", "-d", alice.image(), "true")
