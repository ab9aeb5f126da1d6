"""The folders that outlast jobs: the user's home, and the shared datasets."""

import secrets

import pytest

from harness.lab import UID, targets


def test_a_host_job_is_told_of_its_home_and_may_work_there(stoker, tmp_path):
    (tmp_path / "data/mnist").mkdir(parents=True)
    stoker.configure(local={"gdata": str(tmp_path / "data")})
    home = stoker.home / "userhome"
    script = 'mkdir notes; echo "$PWD $STOKER_USERHOME"; ls "$STOKER_GDATA"'
    job = stoker.submit("--workdir", "/userhome", "--", "sh", "-c", script)
    assert stoker.succeed(job) == f"{home} {home}\nmnist\n"
    assert home.stat().st_mode & 0o777 == 0o700
    assert stoker.succeed(stoker.submit("--workdir", "/userhome/notes", "pwd")) == f"{home}/notes\n"
    refusal = stoker.fail("submit", "--workdir", "/userhome/absent", "pwd")
    assert "workdir /userhome/absent does not exist" in refusal


@pytest.mark.parametrize(
    "target", targets("docker", "podman", "slurm+apptainer", "kubernetes", sanitized=["docker"])
)
def test_every_container_has_the_home_and_the_shared_datasets(stoker_on, target):
    stoker = stoker_on(target)
    script = "mkdir -p a/b; echo kept > a/b/c; touch d; chown 7:7 d; "
    script += 'echo "$PWD $STOKER_USERHOME $STOKER_GDATA"; ls /gdata; ! touch /gdata/x'
    job = stoker.submit(*stoker.flags, "--workdir", "/userhome", "--", "sh", "-c", script)
    assert stoker.succeed(job) == "/userhome /userhome /gdata\n"
    home = stoker.lab.path(stoker.target.hosts[0], (stoker.remote_root or stoker.home) / "userhome")
    assert {path.stat().st_uid for path in (home, *home.rglob("*"))} == {UID}
    assert (home / "a/b/c").read_text() == "kept\n"


@pytest.mark.parametrize("target", targets("local", "kubernetes", sanitized=["local"]))
def test_each_user_of_a_team_has_a_home_of_their_own(team_on, lab, target):
    homes = f"/var/tmp/homes-{secrets.token_hex(4)}"
    team = team_on(target, cloud={"userhome": homes} if target == "local" else {})
    alice, bob = team.alice, team.bob
    lab.run(team.host, "mkdir", "-m", "1777", homes, user="root")

    def submit(user, script):
        return user.submit(*user.flags, "--workdir", "/userhome", "--", "sh", "-c", script)

    alice.succeed(submit(alice, "echo hers >notes"))
    assert alice.succeed(submit(alice, 'cat "$STOKER_USERHOME/notes"')) == "hers\n"
    assert bob.succeed(submit(bob, f"ls; ! ls {homes}/alice && ! find /stoker -name notes | grep .")) == ""
    if target == "local":
        lab.run(team.host, "rmdir", f"{homes}/bob", user="bob")
        lab.run(team.host, "mkdir", "-m", "777", f"{homes}/bob", user="alice")
        assert "belongs to another user" in bob.wait(submit(bob, "true"))["message"]


@pytest.mark.parametrize("target", targets("kubernetes", "kubernetes-storageless", sanitized=[]))
def test_the_folders_and_a_dataset_may_be_other_claims(stoker_on, lab, target):
    top = f"claims-{secrets.token_hex(4)}"
    stoker = stoker_on(target, cloud={name: f"claim=shared/{top}/{name}" for name in ("userhome", "gdata")})
    lab.run("node1", "mkdir", "-p", f"{top}/userhome/notes", f"{top}/gdata/mnist", f"{top}/other/labels")
    datasets = [f"--dataset=claim=shared/{top}/other", "--dataset=/userhome/notes"]
    script = "touch notes/new; ls /gdata; ls /datasets/other/; ls /datasets/notes/"
    job = stoker.submit(*stoker.flags, *datasets, "--workdir", "/userhome", "--", "sh", "-c", script)
    assert stoker.succeed(job) == "mnist\nlabels\nnew\n"
    shared = [dataset["name"] for dataset in stoker.json("dataset", "list", "--cloud", "far")["shared"]]
    assert shared == (["mnist"] if target == "kubernetes" else [])
    assert "has no cache for datasets" in stoker.fail("submit", *stoker.flags, "--dataset=mnist:cache", "true")
