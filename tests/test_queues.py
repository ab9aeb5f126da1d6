"""Named queues, quotas, fair share, backfill, preemption, drained nodes and usage."""

import json
import os
import subprocess
from datetime import datetime

import pytest

from harness import BINARY
from harness.devices import Nvml, card
from harness.lab import targets
from harness.openapi import CheckedApi, assert_all_is_seen
from harness.scripts import until_file
from harness.waiting import wait_until

needs_lab = pytest.mark.extended("lab")

SLEEP = ["--", "sleep", "600"]
PRESETS = {"one": {"gpu": 1, "cpu": 0.5, "memory": "100M"}, "two": {"gpu": 2, "cpu": 1}}


def add_cards(stoker):
    stoker.env |= Nvml(stoker.root, card("Tesla V100"), card(), card()).variables
    stoker.configure(local={"gpu_locks": str(stoker.root / "locks")})


def message(stoker, job):
    return stoker.show(job)["message"]


def moment(text):
    return datetime.fromisoformat(text).timestamp()


def test_a_queue_gives_its_model_presets_and_time_limit(stoker):
    add_cards(stoker)
    dgx = {"gpu": "A100", "max_time": "1h", "presets": PRESETS, "default_preset": "one", "quota": {"gpus": 2}}
    stoker.configure(
        queues={"old": {"gpu": "V100"}, "dgx": dgx | {"description": "for big runs"}}, default_queue="dgx"
    )

    held = stoker.wait_for_state(stoker.submit(*SLEEP), "running")
    assert (held["queue"], held["timeout"], held["cpu"], held["memory"]) == ("dgx", 3600, 0.5, 100 << 20)
    assert held["tasks"][0]["devices"] == [1]
    listing = stoker.run("queue", "list").stdout
    row = next(line for line in listing.splitlines() if line.startswith("dgx*"))
    assert row.split() == ["dgx*", "local", "A100", "1/2", "3.5/4", "550.54.15", "12.4", "1h", "1", "0"]
    assert all(part in listing for part in ("for big runs", "gpus 1/2", "--preset two", "gpu 1 (default)"))
    assert f"(job {held['id']})" in stoker.run("node", "list").stdout

    larger = stoker.show(int(stoker.run("resubmit", held["id"], "--preset", "two").stdout))
    assert (larger["gpus"], larger["cpu"], larger["memory"]) == (2, 1, None)
    assert larger["message"] == "waiting for 2 GPUs within the quota of queue dgx (1 of 2 GPUs in use)"
    assert "behind a job that needs what is left of the quota" in message(stoker, stoker.submit("true"))
    assert stoker.wait(stoker.submit("-g", "V100:1", "true"))["queue"] == "old"
    assert stoker.wait(stoker.submit("--cloud", "local", "true"))["queue"] is None
    octopus = {"jobName": "a", "gpuType": "old", "taskRoles": [{"name": "r", "command": "true"}]}
    assert (
        stoker.json("submit", "--dry-run", stoker.write("a.json", json.dumps(octopus)))["spec"]["queue"] == "old"
    )

    for words, error in {
        "submit -q dg true": "there is no queue dg; with -q you may choose: old, dgx",
        "submit --preset three true": "queue dgx has no preset three; its presets are: one, two",
        "submit --cloud local --preset one true": "presets belong to queues",
        "submit -t 2h true": "runs for at most 1h",
        "submit -t none true": "runs for at most 1h",
        "submit --grace 1h true": "a grace of at most 5m",
        "submit -q dgx -g V100:1 true": "the GPUs of queue dgx are A100, not V100",
        f"update {held['id']} -t 61m": "runs for at most 1h",
        f"update {held['id']} -t none": "runs for at most 1h",
    }.items():
        assert error in stoker.fail(*words.split())

    sweep = stoker.submit("-c", 0, "--sweep", "i=1,2", "true")
    stoker.succeed(sweep)
    assert {(trial["queue"], trial["timeout"]) for trial in map(stoker.show, (sweep + 1, sweep + 2))} == {
        ("dgx", 3600)
    }


@pytest.mark.parametrize(
    ("sections", "error"),
    [
        ({"queues": {"a": {"cloud": "far"}}}, "queues.a.cloud: there is no cloud 'far'"),
        ({"queues": {"a": {"cloud": "local:gpu"}}}, "local has no partitions"),
        ({"queues": {"a b": {}}}, "letters, digits and -_."),
        ({"queues": {"a": {"gpu": "A100:4"}}}, "counts go into `presets`"),
        ({"queues": {"a": {"presets": {"p": {"gpus": 1}}}}}, "presets.p.gpus: unknown key; did you mean `gpu`?"),
        ({"queues": {"a": {"default_preset": "p"}}}, "queue a has no preset p"),
        ({"default_queue": "a"}, "default_queue: there is no queue 'a'"),
    ],
)
def test_a_wrong_queue_is_refused_with_its_place(stoker, sections, error):
    stoker.configure(**sections)
    assert error in stoker.fail("server", "run")


def test_a_short_job_fills_a_gap_and_a_waiting_one_has_an_estimate(stoker):
    assert "this server has no queues" in stoker.fail("submit", "-q", "dgx", "true")
    first = stoker.wait_for_state(stoker.submit("-c", 3, "-t", "1h", *SLEEP), "running")
    big = stoker.submit("-c", 4, "-t", "2h", *SLEEP)
    long = stoker.submit("-t", "90m", "true")
    stoker.succeed(stoker.submit("-t", "10m", "true"))
    assert message(stoker, long) == f"waiting behind job {big}, which needs the resources that are free"
    start = moment(first["started_at"])
    assert moment(stoker.show(big)["estimated_start"]) == pytest.approx(start + 3630, abs=20)
    assert moment(stoker.show(long)["estimated_start"]) == pytest.approx(start + 3630 + 7230, abs=20)
    assert "Estimated start" in stoker.run("show", big).stdout
    stoker.run("update", first["id"], "-t", "none")
    assert stoker.show(big)["estimated_start"] is None


@pytest.mark.parametrize("replicas", [1, 2])
def test_a_preempted_job_saves_and_starts_again_without_a_retry(stoker, replicas):
    script = (
        f"trap 'echo saving; {until_file('saved')}; exit 0' TERM; echo attempt $STOKER_ATTEMPT;"
        " [ $STOKER_ATTEMPT = 2 ] || while :; do sleep 0.05; done"
    )
    steady = stoker.submit("-c", 2, *SLEEP)
    meek = stoker.submit("-c", 2 // replicas, "--replicas", replicas, "--preemptible", "--grace", "5m", script)
    wait_until(lambda: stoker.logs(meek).stdout.count("attempt 1") == replicas)
    follower = stoker.spawn("logs", "-f", meek)
    hopeless = stoker.submit("-c", 4, "--priority", 1, "true")
    assert stoker.show(meek)["state"] == "running"
    stoker.run("stop", hopeless)

    urgent = stoker.submit("-c", 2, "--priority", 1, "true")
    stoker.wait_for_output(meek, "saving")
    stoker.kill_server()
    assert stoker.show(urgent)["state"] == "queued"
    stoker.write("saved")
    stoker.succeed(urgent)
    ended = stoker.wait(meek)
    assert (ended["state"], ended["attempt"], ended["retries"]) == ("succeeded", 2, 0)
    assert [attempt["cause"] for attempt in ended["earlier_attempts"]] == ["preempted"]
    assert moment(ended["tasks"][0]["started_at"]) > moment(stoker.show(urgent)["ended_at"])
    assert "attempt 2" in follower.communicate()[0]
    assert stoker.show(steady)["state"] == "running"


def test_no_job_makes_way_while_one_that_has_timed_out_is_leaving(stoker):
    meek = stoker.submit("-c", 2, "--preemptible", *SLEEP)
    stoker.wait_for_state(meek, "running")
    late = stoker.submit("-c", 2, "--grace", "5m", f"trap '' TERM; echo ready; {until_file('saved')}")
    stoker.wait_for_output(late, "ready")
    stoker.run("update", late, "-t", "1s")
    stoker.wait_for_state(late, "stopping")
    urgent = stoker.submit("-c", 2, "--priority", 1, "true")
    stoker.write("saved")
    stoker.succeed(urgent)
    spared = stoker.show(meek)
    assert (spared["state"], spared["attempt"]) == ("running", 1)


def test_drains_and_usage_outlast_restarts_and_deleted_jobs(stoker):
    add_cards(stoker)
    job = stoker.submit("-g", 2, *SLEEP)
    stoker.wait_for_state(job, "running")
    stoker.run("node", "drain", "local", "--reason", "fan failed")
    assert "draining" in stoker.run("node", "list").stdout
    (running,) = stoker.json("usage")["users"]
    assert running["gpus_now"] == 2
    waiting = stoker.submit("true")
    stoker.run("stop", job)
    ended = stoker.wait(job)
    stoker.run("delete", job)
    stoker.kill_server()

    assert message(stoker, waiting) == "waiting for a drained node to be resumed"
    assert ": fan failed" in stoker.run("node", "list").stdout
    (used,) = stoker.json("usage")["users"]
    hours = 2 * (moment(ended["ended_at"]) - moment(ended["started_at"])) / 3600
    assert used["gpu_hours"] == pytest.approx(hours, abs=3e-6)
    assert used["recent_use"] == pytest.approx(hours * (1 + 1 / 32), abs=5e-6)
    assert stoker.json("usage", "--since", "2020-01-01", "--until", "1h")["users"][0]["gpu_hours"] == 0
    assert "GPU-HOURS" in stoker.run("usage", "--since", "7d").stdout
    assert "is no time" in stoker.fail("usage", "--since", "March", status=2)
    assert "no node gpu9" in stoker.fail("node", "drain", "gpu9")
    stoker.run("node", "resume", "local")
    stoker.succeed(waiting)


@needs_lab
def test_users_share_fairly_and_cannot_go_round_their_queues(team_on):
    queues = {
        "main": {"max_time": "1h", "max_priority": 2, "user_quota": {"jobs": 2}},
        "hers": {"users": ["alice"]},
    }
    scheduling = {"user_quota": {"cpus": 4}, "users": {"bob": {"quota": {"cpus": 3}}}}
    team = team_on("local", queues=queues, scheduling=scheduling)
    alice, bob = team.alice, team.bob
    quick = ["-u", "none", "--", "true"]
    for words, error in {
        "--cloud local": "only an administrator may name a cloud here; with -q you may choose: main",
        "-q hers": "queue hers is not open to you",
        "--priority 3": "the highest priority that you may ask for in queue main is 2",
        "-c 4": "it needs 4 CPUs, and your quota is 3",
    }.items():
        assert error in bob.fail("submit", *words.split(), *quick)
    own_framework = {"run": "true", "package": "none", "framework": {"type": "mpi", "cloud": "local"}}
    assert "only an administrator" in bob.fail("submit", bob.write("own.json", json.dumps(own_framework)))

    # She has had her turn, and after a restart that still counts.
    alice.succeed(alice.submit("-c", 4, "-u", "none", "sleep 0.1"))
    blocker = team.admin.submit("--cloud", "local", "-c", 2, *SLEEP)
    hers = alice.submit("-c", 3, *quick)
    his = bob.submit("-c", 3, *quick)
    behind = bob.submit("-q", "main", "-c", 0, "--priority", -1, "-u", "none", *SLEEP)
    assert "may ask for" in bob.fail("update", his, "--priority", 3)
    team.admin.run("update", "--as", "bob", his, "--priority", 3)
    bob.run("update", his, "--priority", 0)
    bob.wait_for_state(behind, "running")
    small = team.admin.submit("--cloud", "local", "-c", 2, "true")
    assert message(team.admin, small).startswith("waiting behind another user's job")

    admin = CheckedApi(
        team.connect, {"Authorization": "Bearer " + team.admin.run("token", "create", "tests").stdout.strip()}
    )
    (node,) = bob.api.get("/nodes?cloud=local")["nodes"]
    assert [(holder["user"] == "bob", holder["job"]) for holder in node["holders"]] == [
        (False, None),
        (True, behind),
    ]
    assert [holder["job"] for holder in admin.get("/nodes")["nodes"][0]["holders"]] == [blocker, behind]
    assert [queue["name"] for queue in alice.api.get("/queues?brief=true")] == ["main", "hers"]
    (main,) = bob.api.get("/queues")
    assert (main["running"], main["waiting"], main["user_quota"]) == (1, 2, {"jobs": {"limit": 2, "used": 1}})
    assert [user["user"] for user in bob.api.get("/usage?since=0&until=9999999999&queue=main")["users"]] == ["bob"]
    assert {"alice", "bob"} < {user["user"] for user in admin.get("/usage")["users"]}
    assert [len(api.get("/usage?since=0&until=1&everyone=true")["users"]) for api in (admin, bob.api)] == [3, 1]
    drain = "/clouds/local/nodes/local/drain"
    for api, method, path, body, status in [
        (bob.api, "PUT", drain, {}, 403),
        (bob.api, "DELETE", drain, None, 403),
        (bob.api, "GET", "/nodes?cloud=far", None, 404),
        (bob.api, "GET", "/usage?since=5&until=4", None, 400),
        (admin, "PUT", "/clouds/local/nodes/gpu9/drain", {}, 404),
        (admin, "DELETE", "/clouds/far/nodes/local/drain", None, 404),
        (admin, "PUT", drain, {"reason": "two\nlines"}, 400),
        (admin, "PUT", drain, {"reason": "a test"}, 200),
    ]:
        assert api.request(method, path, body).status == status

    team.admin.run("stop", blocker, small)
    team.admin.wait(blocker)
    team.restart()
    admin.call("DELETE", drain)
    alice.succeed(hers)
    assert moment(bob.wait(his)["ended_at"]) < moment(alice.show(hers)["started_at"])
    assert_all_is_seen("queues", admin, alice.api, bob.api)


def test_a_framework_has_its_queue_s_limits_and_its_jobs_count_once(stoker):
    main = {"max_time": "1h", "quota": {"jobs": 1}, "presets": {"small": {"cpu": 0.5}}}
    stoker.configure(queues={"main": main, "spare": {"preemptible": True}})
    assert "runs once" in stoker.fail("framework", "launch", "--type", "mpi", "-q", "spare")
    job = stoker.submit_spec(run="true", preset="small", framework={"type": "mpi"})
    stoker.succeed(job)
    own = stoker.wait(stoker.show(job)["framework"])
    assert (own["queue"], own["timeout"], stoker.show(job)["cpu"]) == ("main", 3600, 0.5)
    framework = stoker.launch("--type", "mpi")
    assert "leave out `queue`" in stoker.fail("submit", "-f", framework, "-q", "spare", "true")
    stoker.succeed(stoker.submit("-f", framework, "true"))


@pytest.mark.parametrize("target", targets("ssh"))
def test_a_preempted_job_takes_its_files_to_a_host_that_is_resumed(stoker_on, target):
    stoker = stoker_on(target, cloud={"cpus": 1})
    stoker.configure(
        queues={"main": {"cloud": "far"}, "spare": {"cloud": "far", "priority": -1, "preemptible": True}}
    )
    stoker.run("node", "drain", "box1")
    script = "cat saved && exit; trap 'hostname >saved; exit' TERM; echo ready; while :; do sleep 0.05; done"
    meek = stoker.submit("-q", "spare", "-u", "none", script)
    stoker.wait_for_output(meek, "ready")
    assert stoker.wait_for_state(stoker.submit("-u", "none", *SLEEP), "running")["host"] == "box2"
    stoker.run("node", "resume", "box1")
    assert stoker.succeed(meek) == "ready\nbox2\n"
    assert stoker.show(meek)["host"] == "box1"


@pytest.mark.parametrize("target", targets("slurm", sanitized=[]))
def test_on_slurm_a_node_s_driver_is_what_a_job_found_there(stoker_on, target):
    stoker = stoker_on(target)
    shared = stoker.lab.path("login", stoker.remote_root)
    shared.mkdir()
    os.chown(shared, *stoker.ids)
    stoker.env["STOKER_NVML"] = str(stoker.remote_root / Nvml(shared, card(), card()).path.name)
    stoker.configure(queues={"gpu": {"cloud": "far:gpu"}})
    stoker.submit("-u", "none", "-g", 1, *SLEEP)
    wait_until(lambda: stoker.json("queue", "list")[0]["capacity"]["drivers"], "the runner's report")
    stoker.kill_server()
    assert [
        (node["driver"], node["cuda"]) for node in stoker.json("node", "list")["nodes"] if node["holders"]
    ] == [("550.54.15", "12.4")]


@pytest.mark.parametrize("target", targets("slurm", sanitized=["slurm"]))
def test_on_slurm_a_queue_admits_preempts_and_keeps_off_drained_nodes(team_on, target):
    queue = {"cloud": "far:gpu", "gpu": "fake", "quota": {"gpus": 1}, "max_priority": 1, "max_time": "10m"}
    team = team_on(target, queues={"gpu": queue})
    alice, bob = team.alice, team.bob
    assert "far has no node n9" in team.admin.fail("node", "drain", "--cloud", "far", "n9")
    team.admin.run("node", "drain", "n2")
    script = "[ $STOKER_ATTEMPT = 2 ] || sleep 600"
    flags = ["-u", "none", "-g", 1]
    meek = alice.submit(*flags, "--preemptible", script)
    assert alice.wait_for_state(meek, "running")["host"] == "n3"
    nodes = {node["name"]: node for node in bob.json("node", "list")["nodes"]}
    assert (nodes["n2"]["state"], [holder["user"] for holder in nodes["n3"]["holders"]]) == ("drained", ["alice"])
    (listed,) = bob.json("queue", "list")
    assert (listed["capacity"]["gpus"], listed["capacity"]["nodes"]) == (4, 2)

    his = bob.submit(*flags, "true")
    assert "within the quota of queue gpu" in message(bob, his)
    bob.run("update", his, "--priority", 1)
    bob.succeed(his)
    assert alice.wait(meek)["earlier_attempts"][0]["cause"] == "preempted"


@pytest.mark.parametrize("target", targets("kubernetes", sanitized=[]))
def test_on_kubernetes_pods_keep_off_drained_nodes(stoker_on, target):
    stoker = stoker_on(target)
    stoker.configure(queues={"pods": {"cloud": "far", "quota": {"jobs": 1}}})
    flags = ["-c", 0, "-d", stoker.image(), "-u", "none"]
    first = stoker.submit(*flags, "--grace", "1s", *SLEEP)
    stoker.wait_for_state(first, "running")
    (node,) = stoker.json("node", "list", "--cloud", "far")["nodes"]
    assert [holder["job"] for holder in node["holders"]] == [first]
    stoker.run("node", "drain", node["name"])
    second = stoker.submit(*flags, "true")
    assert "waiting for a place within the quota" in message(stoker, second)
    stoker.run("stop", first)
    wait_until(lambda: "affinity" in (message(stoker, second) or ""), "the scheduler's refusal")

    # An account that may list the nodes also sees their labels.
    labels = [
        "nvidia.com/cuda.driver-version.full=550.54.15",
        "nvidia.com/cuda.runtime.major=12",
        "nvidia.com/cuda.runtime.minor=4",
    ]
    stoker.lab.kubectl("label", "--overwrite", "node", node["name"], *labels)
    stoker.run("stop", second)
    stoker.wait(second)
    settings = stoker.config["clouds"]["far"]
    stoker.configure(
        clouds={"far": settings | {"kubeconfig": settings["kubeconfig"].replace("stoker.yaml", "admin.yaml")}}
    )
    stoker.run("server", "restart")
    (node,) = wait_until(
        lambda: [node for node in stoker.json("node", "list", "--cloud", "far")["nodes"] if node["cpus"]]
    )
    assert (node["state"], node["driver"], node["cuda"]) == ("drained", "550.54.15", "12.4")


@pytest.mark.unsanitized
def test_a_trace_is_replayed_beside_strict_fifo(tmp_path):
    trace = tmp_path / "trace.csv"
    trace.write_text("\ufeffnum_gpu,id,duration,submission_time\r\n12,a,36000,0\r\n16,b,3600,0\r\n1,c,3600,0\r\n")
    replay = [BINARY.parents[1] / "bench/scheduler", "replay", trace, "2"]
    rows = [line.split("|") for line in subprocess.check_output(replay, text=True).splitlines()[-3:]]
    assert [float(row[2]) for row in rows] == [7.0, 7.0, 3.3]
    trace.write_text("num_gpu,duration,submission_time\n1,1,1\nmany,1,1\n")
    assert "trace.csv:3: num_gpu" in subprocess.run(replay, capture_output=True, text=True, check=False).stderr
