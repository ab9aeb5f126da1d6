"""Debug jobs: real JupyterLab behind the server's proxy, its limits, and ssh into a job."""

import json
import os
import re
import subprocess
import time
from pathlib import Path

import pytest

from harness import PATIENCE, wait_until
from harness.lab import targets
from harness.notebook import JUPYTER, Browser, jupyter_flags

needs_jupyter = pytest.mark.extended("jupyter")
needs_lab = pytest.mark.extended("lab")

HOW_IT_LISTENS = """import ipykernel, os, psutil
print(psutil.Process(os.getppid()).net_connections(), ipykernel.get_connection_info(unpack=True)["transport"])"""


def openssh(stoker, program, *arguments, status=0, input=""):
    """Runs ssh, scp or sftp with the configuration that `ssh-config --install` has written."""
    words = [
        *stoker.prefix,
        program,
        "-F",
        f"{stoker.env['HOME']}/.ssh/config",
        "-oKexAlgorithms=curve25519-sha256",
    ]
    result = subprocess.run(
        [*words, *map(str, arguments)],
        env={"PATH": stoker.env["PATH"]},
        cwd=stoker.work,
        input=input,
        capture_output=True,
        text=True,
        timeout=PATIENCE,
        check=False,
    )
    assert result.returncode == status, f"{arguments} exited {result.returncode}\n{result.stdout}{result.stderr}"
    return result


def check_ssh(stoker, job):
    """With the job's variables and folder; a terminal; and a file, which is left in that folder."""
    host = stoker.json("ssh-config", job, "--install")["host"]
    script = 'echo "$STOKER_JOB_ID $FROM_SETUP $(pwd -P)"; test -t 0'
    expected = stoker.run("exec", job, "--", "sh", "-c", script, status=1).stdout
    assert expected.startswith(f"{job} two\nlines /")
    assert openssh(stoker, "ssh", "-tt", host, script).stdout == expected
    stoker.write("sent.txt", "by scp")
    openssh(stoker, "scp", "sent.txt", f"{host}:")
    assert stoker.run("exec", job, "cat", "sent.txt").stdout == "by scp"


@needs_jupyter
@pytest.mark.parametrize("target", targets("docker", "ssh", "slurm+apptainer", "kubernetes", sanitized=["ssh"]))
def test_a_notebook_runs_a_cell_in_the_users_home_and_ssh_gets_in(stoker_on, target):
    stoker = stoker_on(target)
    setup = "export FROM_SETUP='two\nlines'"
    link = stoker.json("debug", *stoker.flags_for("python"), *jupyter_flags(stoker), "--setup", setup)
    browser = Browser(stoker).open(link["url"])
    assert b"JupyterLab" in browser.request("GET", "/lab").body
    check_ssh(stoker, link["id"])
    with browser.start_kernel() as kernel:
        cell = (
            "import os; print(open(os.environ['STOKER_USERHOME'] + '/sent.txt').read(), os.environ['FROM_SETUP'])"
        )
        assert kernel.run(cell) == "by scp two\nlines\n"
        stoker.run("stop", link["id"])
        while kernel.receive():
            pass
    assert stoker.wait(link["id"])["state"] == "stopped"
    if target == "docker":
        assert (stoker.home / "userhome/sent.txt").stat().st_uid == stoker.ids[0]


@pytest.fixture
def memory(stoker):
    """The jobs' root, in memory. On a disk, syncing and removing JupyterLab's many files takes a minute."""
    folder = stoker.root / "memory"
    folder.mkdir()
    subprocess.run(["mount", "--types=tmpfs", "tmpfs", folder], check=True)
    stoker.configure(local={"root": str(folder)})
    yield folder
    subprocess.run(["umount", "--lazy", folder], check=True)


@pytest.mark.extended("jupyter", "root", "uv")
@pytest.mark.unsanitized
def test_jupyterlab_is_installed_beside_the_jobs_python_and_its_limits_hold(stoker, memory):
    uv = Path(os.environ["STOKER_TEST_UV"])
    stoker.env |= {
        "PATH": f"{stoker.env['PATH']}:{uv.parent}",
        "PIP_NO_INDEX": "1",
        "UV_CACHE_DIR": f"{memory}/uv",
    }
    stoker.configure(
        notebooks={"idle_timeout": "3s", "max_timeout": "3h"},
        queues={"short": {"cloud": "local", "max_time": "15m"}},
    )
    job = stoker.submit_spec(
        notebook=True, queue="short", env={"PIP_FIND_LINKS": str(JUPYTER / "wheels")}, setup="mkfifo hold"
    )
    stoker.wait_for_state(job, "running")
    terminal = stoker.spawn("exec", job, "cat", stdin=subprocess.PIPE)
    browser = Browser(stoker).open(stoker.run("link", "notebook").stdout.strip())
    assert "JupyterLab (uv): built" in stoker.logs(job).stderr
    page = browser.request("GET", "/lab").body.decode()
    assert "stoker-reminder" in page
    assert "apputils-extension:announcements" in page
    assert b"apputils:notify" in browser.request("GET", "/lab/extensions/stoker-reminder/static/reminder.js").body

    with browser.start_kernel() as kernel:
        # The kernel is the job's own Python, and neither it nor the server takes requests on TCP.
        assert kernel.run("import sys; print(sys.prefix)") == "/usr\n"
        assert kernel.run(HOW_IT_LISTENS) == "[] ipc\n"
        assert "exit 1" in kernel.run("!python3 -c 'import jupyterlab' 2>/dev/null; echo exit $?")
        bare = "curl -s -o /dev/null -w '%{http_code}' --unix-socket $JUPYTER_RUNTIME_DIR/../socket x/api/kernels"
        assert kernel.run(f"import os; print(os.popen({bare!r}).read())") == "403\n"

        # The reminder is in the events, the log and the page; a longer limit withdraws it.
        def reminder():
            return browser.call("GET", "/stoker/reminder")["text"]

        assert reminder() is None
        stoker.run("update", job, "-t", "10m0.001s")
        text = wait_until(reminder, "the reminder")
        assert re.fullmatch(f"this job ends in .*limit of 10m; .*`stoker update {job} -t 15m`", text)
        wait_until(lambda: text in stoker.logs(job).stderr and text in stoker.run("events", job).stdout)
        assert "3h at most" in stoker.fail("update", job, "-t", "4h")
        stoker.run("update", job, "-t", "15m")
        wait_until(lambda: reminder() is None, "the reminder to go")

        # Each of these alone keeps it for longer than its idle limit.
        def stays():
            time.sleep(4.5)
            return stoker.show(job)["state"] == "running"

        assert stays()
        name = browser.call("POST", "/api/terminals")["name"]
        terminal.communicate("")
        assert stays()
        request = kernel.start("print('busy'); open('hold').read()")
        while (message := json.loads(kernel.receive()))["msg_type"] != "stream":
            pass
        assert message["parent_header"]["msg_id"] == request
        browser.call("DELETE", f"/api/terminals/{name}")
        assert stays()

    # It ends without the server, too.
    runner = stoker.processes("run")
    stoker.kill_server()
    (memory / "userhome/hold").write_text("")
    wait_until(lambda: not set(runner) & set(stoker.processes("run")), "the runner to end")
    ended = stoker.wait(job)
    assert (ended["state"], ended["cause"]) == ("stopped", "timeout")
    assert ended["message"] == "it was idle for its idle_timeout of 3s"
    assert "only a running job has pages" in stoker.fail("link", job)


@needs_lab
@needs_jupyter
def test_a_teams_notebook_is_its_owners_alone(team_on):
    team = team_on("slurm", cloud={"install_on_login": True}, pages={"ports": "8500-8501"})
    alice = team.alice
    link = alice.json("debug", *alice.flags, *jupyter_flags(alice))
    job = link["id"]
    assert re.fullmatch(rf"https://{team.address}:850[01]", link["origin"])
    assert "installing JupyterLab" in alice.logs(job).stderr + alice.run("events", job).stdout
    assert "there is no job" in team.bob.fail("link", job)
    assert "only a job's owner" in team.admin.fail("link", job, "--as", "alice")
    browser = Browser(alice).open(link["url"])
    assert Browser(team.bob).visit(link["url"]).status == 403

    with browser.start_kernel() as kernel:
        assert kernel.run("!id -un").split() == ["alice"]
        node, scratch = kernel.run("!hostname; printenv STOKER_SCRATCH").split()
        assert team.lab.run(node, "sh", "-c", f"ls {scratch}/.page 2>&1", user="bob", status=2).endswith(
            "denied\n"
        )

        # A browser is let in for as long as the token that got its link is good.
        by_token = Browser(alice).open(alice.api.post(f"/jobs/{job}/link")["url"])
        assert by_token.request("GET", "/api/status").status == 200
        (token,) = (token for token in alice.json("token", "list") if token["name"] == "tests")
        alice.run("token", "revoke", token["id"])
        assert by_token.request("GET", "/api/status").status == 403
        assert browser.request("GET", "/api/status").status == 200

        team.admin.run("user", "disable", "alice")
        while kernel.receive():
            pass
    with pytest.raises(ConnectionRefusedError):
        browser.request("GET", "/api/status")
    team.admin.run("user", "enable", "alice")


def test_what_a_notebook_is_given_and_refused(stoker):
    def spec(*flags):
        return stoker.json("debug", "--dry-run", *flags)["spec"]

    def limits(*flags):
        return [spec(*flags)[key] for key in ("timeout", "idle_timeout", "warn_before")]

    assert limits() == ["4h", "1h", "10m"]
    assert limits("-t", "none", "--idle-timeout", "none", "--warn-before", "1h") == ["none", "none", "1h"]
    assert spec()["workdir"] == "/userhome"
    roles = {"worker": {"replicas": 2, "module": "train", "resources": {"cpu": 2}}, "ps": {"run": "x"}}
    file = stoker.write("job.json", json.dumps({"roles": roles, "launcher": "tensorflow", "retries": 2}))
    from_file = spec(file, "-u", ".")
    assert from_file["resources"]["cpu"] in (2, "2")
    assert not {"roles", "module", "launcher", "retries", "replicas", "workdir"} & set(from_file)
    assert "remove `replicas`" in stoker.fail("debug", "--replicas", 2, status=2)
    assert "remove `run`" in stoker.fail("submit", stoker.write("a.yaml", "notebook: true\nrun: x"), status=2)

    stoker.configure(notebooks={"timeout": "30m", "max_timeout": "2h", "max_idle_timeout": "20m"})
    stoker.run("server", "restart")
    assert limits() == ["30m", "20m", "10m"]
    assert "timeout: this server allows a notebook 2h at most" in stoker.fail("debug", "-t", "3h")
    assert "idle_timeout: this server allows a notebook 20m at most" in stoker.fail(
        "debug", "--idle-timeout", "none"
    )

    complaint = stoker.fail("debug", "--python", "python-none")
    assert "JupyterLab needs Python, and python-none was not found" in complaint
    assert (stoker.show(1)["state"], stoker.show(1)["cause"], stoker.show(1)["notebook"]) == (
        "failed",
        "setup",
        True,
    )

    # A JupyterLab that is there, and broken.
    for name in ("jupyterlab", "ipykernel"):
        stoker.write(f"broken/{name}-9.dist-info/METADATA", f"Name: {name}\nVersion: 9\n")
    assert "No module named 'jupyterlab'" in stoker.fail("debug", "-e", f"PYTHONPATH={stoker.work}/broken")


@needs_lab
def test_ssh_gets_into_any_job_as_editors_need_it(stoker_on):
    stoker = stoker_on("local")
    config = stoker.write("dotfiles/config", "ServerAliveInterval 7\nHost *\n    User nobody\n")
    (stoker.root / "user/.ssh").mkdir()
    os.chown(stoker.root / "user/.ssh", *stoker.ids)
    (stoker.root / "user/.ssh/config").symlink_to(config)
    serve = "exec python3 -m http.server --bind 127.0.0.1 0"
    job = stoker.submit("-n", "Train", "--replicas", 2, "--setup", "export FROM_SETUP='two\nlines'", serve)
    port = re.search(r"port (\d+)", stoker.wait_until_ready(job, "Serving HTTP"))[1]

    entry = stoker.run("ssh-config", "Train", "--task", 1).stdout
    assert entry.startswith("Host stoker-train-1\n    User stoker\n")
    assert config.read_text().startswith("Server")
    for _ in range(2):
        stoker.run("ssh-config", "Train", "--task", 1, "--install")
    check_ssh(stoker, job)
    assert config.read_text().count("Include") == 1
    assert (stoker.root / "user/.ssh/stoker_jobs").read_text().count("Host stoker-") == 2

    # VS Code feeds a shell its script, and then reaches its server through the connection.
    host = "stoker-train-1"
    assert openssh(stoker, "ssh", "-T", host, input="echo $STOKER_RANK; exit 3", status=3).stdout == "1\n"
    fetched = openssh(stoker, "ssh", "-W", f"localhost:{port}", host, input="GET /sent.txt HTTP/1.0\r\n\r\n")
    assert fetched.stdout.endswith("by scp")

    known_hosts = stoker.home / "job-keys/known_hosts"
    known_hosts.write_text("stoker-job " + (stoker.home / "job-keys/client_key.pub").read_text())
    assert "Host key verification failed" in openssh(stoker, "ssh", host, "true", status=255).stderr
    stoker.run("stop", "--now", job)
    stoker.wait(job)
    assert "only a running job can be entered" in openssh(stoker, "ssh", host, "true", status=255).stderr


@needs_lab
def test_an_image_without_python_or_sshd_says_so(stoker_on):
    stoker = stoker_on("docker")
    assert "JupyterLab needs Python, and python3 was not found" in stoker.fail("debug", *stoker.flags)
    job = stoker.submit(*stoker.flags, "-u", "none", "--", "sleep", "600")
    stoker.wait_for_state(job, "running")
    assert "there is no sshd in this job; install" in stoker.fail("ssh-config", job)
