"""Ray frameworks, with the real Ray. It runs only in the lab, which has no route out."""

import json
import re

import pytest

from harness import REPOSITORY, processes, wait_until
from harness.lab import PATH
from harness.notebook import Browser
from harness.scripts import LAST_WORDS

pytestmark = pytest.mark.extended("lab", "ray")

# Seconds. Ray is slow to start, and other tests share the processors.
RAY_PATIENCE = 300
SETUP = f"export PATH=/run/ray/bin:{PATH}; echo '{{}}' >~/ray_bootstrap_config.yaml"
ON_EVERY_NODE = """
import os, ray
from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy as On
import helper

ray.init()
look = ray.remote(lambda: (helper.WORD, open("data").read(), os.environ["FROM_FRAMEWORK"], os.environ["OWN"]))
print(ray.get([look.options(scheduling_strategy=On(node["NodeID"], False)).remote() for node in ray.nodes()]))
print({name: amount for name, amount in sorted(ray.cluster_resources().items()) if name in ("CPU", "disk")})
open("result", "w").write("kept")
"""
# In place of the runner that Ray starts, this kills the job's supervisor, once.
CRASH_ONCE = """
cd "$STOKER_SCRATCH/ray"
mv stoker-runner real
cat >stoker-runner <<'END'
#!/bin/sh
mv "${0%/*}/real" "$0"
kill -KILL "$(cut -d ' ' -f 4 /proc/$PPID/stat)"
END
chmod +x stoker-runner
"""
# The first `ray start` finds its raylet's port taken.
CRASH_FIRST_RAYLET = """
mkdir "$STOKER_SCRATCH/bin"
PATH=$STOKER_SCRATCH/bin:$PATH
cat >"$STOKER_SCRATCH/bin/ray" <<'END'
#!/run/ray/bin/python3
import os, socket, sys
os.unlink(sys.argv[0])
port = int(os.environ["STOKER_RAY_PORTS"].split()[0])
taken = socket.create_server(("127.0.0.1", port))
taken.set_inheritable(True)
os.execvp("ray", ["ray", *sys.argv[1:]])
END
chmod +x "$STOKER_SCRATCH/bin/ray"
"""


def with_example(stoker):
    for path in (REPOSITORY / "examples/ray").iterdir():
        stoker.write(path.name, path.read_bytes())
    return stoker


def ask_dashboard(stoker, dashboard, path, token, *options):
    """Returns the status and the body."""
    words = ["curl", "--silent", "--write-out", "\n%{http_code}", "--header", f"Authorization: Bearer {token}"]
    body, _, status = stoker.lab.run(stoker.host, *words, *options, dashboard["url"] + path).rpartition("\n")
    return int(status), body


def parts_named(stoker, name):
    return [pid for pid in stoker.processes() if "".join(processes.arguments_of(pid)[:1]).endswith(name)]


@pytest.mark.unsanitized
def test_opus_s_files_on_slurm_through_the_login_node(stoker_on):
    stoker = with_example(stoker_on("slurm-login", cloud={"setup": SETUP, "env": {"COLOUR": "blue"}}))
    extras = "  startParams: {numsCpus: 3, customResources: {disk: 2}}\nenvs:\n  FROM_FRAMEWORK: ${COLOUR}\n"
    stoker.write("ray.yaml", (stoker.work / "ray-2-nodes.yaml").read_text() + extras)
    stoker.write("project/helper.py", "WORD = 'imported'")
    stoker.write("project/data", "read")
    stoker.write("project/look.py", ON_EVERY_NODE)
    uploaded = stoker.remote_root / "uploaded"
    stoker.write("job.yaml", f"jobname: look\nworkdir: project\nupload: {{{uploaded}: .}}\nrun: python3 look.py\n")

    framework = stoker.launch("--cloud", f"{stoker.cloud}:cpu", "ray.yaml")
    early = stoker.submit("-f", framework, "job.yaml", "-e", "OWN=mine")
    assert stoker.show(early)["state"] == "queued"
    assert stoker.succeed(early, RAY_PATIENCE).splitlines()[-2:] == [
        str([("imported", "read", "blue", "mine")] * 2),
        str({"CPU": 4.0, "disk": 2.0}),
    ]
    result = stoker.run(
        "job", "submit", "-f", framework, f"cd {uploaded}", "python3 pi.py", program="opus", timeout=RAY_PATIENCE
    )
    assert len(set(re.search(r"pi = 3.141593, from (n\d) and (n\d)", result.stdout).groups())) == 2

    stoker.kill_server()
    running = stoker.submit("-f", framework, "-u", "none", "echo ready; sleep 1000")
    stoker.wait_for_output(running, "ready")
    processes.kill(*parts_named(stoker, "/gcs_server"))
    assert (stoker.wait(running, RAY_PATIENCE)["cause"], stoker.wait(framework)["state"]) == (
        "framework-ended",
        "failed",
    )
    assert "Ray's gcs on this node has died" in stoker.show(framework)["last_lines"]
    wait_until(lambda: not stoker.slurm_jobs() and not parts_named(stoker, "/raylet"), "the nodes to be free")
    stoker.run("get", early, "-o", "fetched")
    assert [path.read_text() for path in (stoker.work / "fetched").rglob("result")] == ["kept"]
    assert "imported" in stoker.logs(early).stdout


def test_two_clusters_share_a_machine_and_keep_their_job_ports_private(stoker_on):
    stoker = with_example(stoker_on("local", own_laptop=True, cloud={"setup": SETUP}))
    framework = stoker.launch("--type", "ray", "-M", "2G")
    assert "pi = 3.141593" in stoker.succeed(paired := stoker.submit("stoker.yaml"), RAY_PATIENCE)
    assert stoker.wait(stoker.show(paired)["framework"])["state"] == "stopped"

    stoker.run("exec", framework, "--", "sh", "-c", CRASH_ONCE)
    failing = stoker.submit(
        "-f", framework, "-n", "fails 失败", "--", "sh", "-c", 'echo "$1"; exit 7', "sh", "$a 'b'"
    )
    assert (stoker.wait(failing, RAY_PATIENCE)["exit_code"], stoker.logs(failing).stdout) == (7, "$a 'b'\n")
    stopped = stoker.submit("-f", framework, LAST_WORDS)
    stoker.wait_for_output(stopped, "ready")
    stoker.run("stop", stopped)
    assert (stoker.show(stopped)["cause"], stoker.logs(stopped).stdout) == ("user", "ready\nsaved\n")
    assert "num_gpus" in stoker.fail("submit", "-f", framework, "-g", 1, "true")

    dashboard = json.loads(stoker.spawn("framework", "dashboard", framework, "--json").stdout.readline())
    assert ask_dashboard(stoker, dashboard, "/api/jobs/", "wrong")[0] == 403

    def seen_by_ray():
        return json.loads(ask_dashboard(stoker, dashboard, "/api/jobs/", dashboard["token"])[1])

    wait_until(lambda: (7, "FAILED") in [(job["driver_exit_code"], job["status"]) for job in seen_by_ray()])
    linked = Browser(stoker).open(stoker.json("link", framework)["url"]).request("GET", "/api/jobs/")
    assert (linked.status, b"FAILED" in linked.body) == (200, True)
    port = stoker.run("exec", framework, "--", "printenv", "RAY_API_SERVER_ADDRESS").stdout.split(":")[2].strip()
    assert stoker.lab.run(stoker.host, "ss", "-Hltn", f"sport = {port}").split()[3::5] == [f"127.0.0.1:{port}"]
    assert (
        dashboard["token"]
        not in stoker.run("show", framework, "--json").stdout + stoker.run("events", framework).stdout
    )

    stopped, last = (stoker.submit("-f", framework, LAST_WORDS) for _ in "ab")
    stoker.wait_for_output(stopped, "ready")
    ask_dashboard(stoker, dashboard, f"/api/jobs/{stopped}_trap/stop", dashboard["token"], "--request", "POST")
    assert stoker.wait(stopped)["message"] == "it was stopped in Ray"
    stoker.wait_for_output(last, "ready")
    stoker.run("framework", "stop", framework)
    assert (stoker.show(last)["cause"], stoker.logs(last).stdout) == ("framework-ended", "ready\nsaved\n")
    links = stoker.lab.path(stoker.host, "/tmp").glob("stoker-ray-*")
    assert not parts_named(stoker, "/raylet")
    assert not [link for link in links if stoker.root.name in str(link.readlink())]


@pytest.mark.extended("kubernetes")
@pytest.mark.unsanitized
def test_two_pods(stoker_on):
    stoker = with_example(stoker_on("kubernetes", cloud={"setup": SETUP, "env": {"HOME": "/tmp"}}))
    mounts = ["--mount", "/run/ray:ro", "--mount", "/usr/lib/x86_64-linux-gnu:/lib/x86_64-linux-gnu:ro"]
    nodes = stoker.write(
        "nodes.yaml", "{type: ray, replicas: 2, ray: {cpus: 1, options: --object-store-memory=100000000}}"
    )
    framework = stoker.launch(nodes, *stoker.flags_for("python"), *mounts)
    job = stoker.submit("-f", framework, "-u", ".", "python3", "pi.py")
    assert re.search(r"pi = 3.141593, from \S+-0 and \S+-1", stoker.succeed(job, RAY_PATIENCE))
    stoker.run("framework", "stop", framework)
    wait_until(lambda: not [pod for pod in stoker.containers() if "link" not in pod], "the pods to go")


@pytest.mark.unsanitized
@pytest.mark.long
def test_ray_is_started_again_when_its_raylet_does_not_come_up(stoker_on):
    stoker = stoker_on("local", own_laptop=True, cloud={"setup": SETUP})
    framework = stoker.launch(stoker.write("ray.yaml", json.dumps({"type": "ray", "setup": CRASH_FIRST_RAYLET})))
    assert stoker.succeed(stoker.submit("-f", framework, "echo up"), RAY_PATIENCE) == "up\n"
    said = stoker.logs(framework).stderr
    assert ("Failed to start the grpc server" in said, said.count("trying again")) == (True, 1), said
    assert len(parts_named(stoker, "/gcs_server")) == 1


def test_a_missing_ray_is_named_and_holds_no_nodes(stoker_on):
    stoker = with_example(stoker_on("slurm-login"))
    complaint = stoker.fail("framework", "launch", "--cloud", stoker.cloud, "ray-2-nodes.yaml", "--wait")
    assert ("ray was not found" in complaint, stoker.show(1)["cause"]) == (True, "setup")
    wait_until(lambda: not stoker.slurm_jobs(), "Slurm to have its nodes back")
