"""What makes a job on another machine behave like a local one, over real ssh."""

import pytest

pytestmark = pytest.mark.extended("lab")

ONE_HOST = {"hosts": ["box1"]}


def test_a_remote_job_gets_the_folder_but_not_the_environment(stoker_on):
    stoker = stoker_on("ssh", cloud=ONE_HOST | {"env": {"LAYER": "cloud", "FROM_CLOUD": "cloud"}})
    stoker.write("data", "shipped\n")
    script = 'cat data; echo "$PRIVATE|$HOME|$LAYER|$FROM_CLOUD|$STOKER_LOGOUT"'

    plan = stoker.json("submit", "--dry-run", *stoker.flags, "-m", "task")
    assert plan["plan"]["workdir"].startswith(f"{stoker.remote_root}/jobs/")
    assert plan["package"]["files"] == 1

    stoker.env["PRIVATE"] = "not-for-the-cloud"
    result = stoker.run("submit", *stoker.flags, "-e", "LAYER=job", script)
    assert f"a copy of {stoker.work}" in result.stderr
    assert "needs the server until it is handed to far" in result.stderr
    job = int(result.stdout)
    assert stoker.succeed(job) == "shipped\n|/home/lab|job|cloud|\n"
    shown = stoker.show(job)
    assert (shown["cloud"], shown["group"], shown["host"], shown["site"]) == ("far", None, "box1", "box1")
    assert not any(b"not-for-the-cloud" in path.read_bytes() for path in stoker.home.glob("*.db*"))

    bare = stoker.submit(*stoker.flags, "-u", "none", "--", "pwd")
    assert stoker.succeed(bare) == stoker.show(bare)["output"] + "\n"


def test_workdir_and_python_are_paths_on_the_cloud(stoker_on):
    stoker = stoker_on("ssh", cloud=ONE_HOST)
    folder = stoker.remote_root.name + "/mine"
    script = f"mkdir -p {folder} && cd {folder} && printf '#!/bin/sh\\necho $PWD $*' >python && chmod +x python"
    stoker.lab.run("box1", "sh", "-c", script)
    job = stoker.submit(*stoker.flags, "--workdir", f"~/{folder}", "--python", f"~/{folder}/python", "-m", "task")
    assert stoker.succeed(job) == f"/home/lab/{folder} -m task\n"
    assert "No such file" in stoker.run("submit", "--workdir", f"~/{folder}", "true", status=1).stderr
