"""What roles and launchers tell a task, seen from inside jobs and in dry runs. test_examples.py trains."""

import json
import sys

import pytest

REPORT = """
import json, os
with open(f"{os.environ['STOKER_RANK']}-{os.environ.get('STOKER_PROCESS', '0')}.seen", "w") as file:
    json.dump(dict(os.environ), file)
"""
# The others wait for a service, which would else be stopped before it has reported.
AWAIT_SERVICE = 'until [ -e served ]; do sleep 0.05; done; "$PYTHON" report.py'
SERVE = '"$PYTHON" report.py; touch served; exec sleep 1000'


def environments(stoker, **spec):
    """Runs a job, and returns the variables of each of its processes, in order."""
    stoker.write("report.py", REPORT)
    defaults = {"run": '"$PYTHON" report.py', "resources": {"cpu": 0}}
    stoker.env["PYTHON"] = sys.executable
    stoker.succeed(stoker.submit_spec(**defaults | spec))
    return [json.loads(path.read_text()) for path in sorted(stoker.work.glob("*.seen"))]


def column(seen, name):
    return [variables.get(name) for variables in seen]


def plans(stoker, *arguments):
    answer = json.loads(stoker.run("submit", "--dry-run", "--json", "--no-check", "-c", "0", *arguments).stdout)
    return [answer["plan"], *answer["other_plans"]]


def of_processes(plan, name):
    return [process["env"].get(name) for process in plan["processes"]]


@pytest.fixture
def with_gpus(stoker, tmp_path):
    stoker.configure(local={"gpus": [{"model": "A100", "count": 8}], "gpu_locks": str(tmp_path / "locks")})
    return stoker


def test_each_task_knows_its_place_and_has_its_role_s_keys(stoker):
    roles = {"learner": {"env": {"B": "own"}}, "actor": {"replicas": 2, "processes": 2}}
    seen = environments(stoker, env={"A": "007", "B": "shared"}, roles=roles)
    assert column(seen, "STOKER_ROLE") == ["learner", *["actor"] * 4]
    assert column(seen, "STOKER_RANK") == ["0", "1", "1", "2", "2"]
    assert column(seen, "STOKER_ROLE_INDEX") == ["0", "0", "0", "1", "1"]
    assert column(seen, "STOKER_PROCESS") == [None, "0", "1", "0", "1"]
    assert column(seen, "B") == ["own", *["shared"] * 4]
    assert {(one["STOKER_SIZE"], one["A"], one["STOKER_HOSTS"].count(",")) for one in seen} == {("3", "007", 2)}


def test_setup_runs_once_in_a_task_and_every_process_gets_its_exports(stoker):
    setup = "echo once >> count; export FROM_SETUP=$MASTER_PORT"
    seen = environments(stoker, launcher="torch", processes=3, setup=setup)
    assert (stoker.work / "count").read_text() == "once\n"
    assert column(seen, "RANK") == ["0", "1", "2"]
    assert column(seen, "FROM_SETUP") == [seen[0]["MASTER_PORT"]] * 3


def test_torch_numbers_the_processes_of_all_roles_but_services(stoker):
    stoker.env |= {"RANK": "9", "MASTER_PORT": "1"}
    roles = {"board": {"service": True, "run": SERVE}, "head": {}, "worker": {"replicas": 2, "processes": 2}}
    service, *seen = environments(stoker, launcher="torch", run=AWAIT_SERVICE, roles=roles)
    assert "WORLD_SIZE" not in service
    assert column(seen, "RANK") == ["0", "1", "2", "3", "4"]
    assert column(seen, "LOCAL_RANK") == ["0", "0", "1", "0", "1"]
    assert column(seen, "GROUP_RANK") == ["0", "1", "1", "2", "2"]
    assert column(seen, "ROLE_RANK") == ["0", "0", "1", "2", "3"]
    assert column(seen, "OMP_NUM_THREADS") == [None, "1", "1", "1", "1"]
    ((size, address, port),) = {(one["WORLD_SIZE"], one["MASTER_ADDR"], one["MASTER_PORT"]) for one in seen}
    assert (size, address) == ("5", "127.0.0.1")
    assert int(port) > 1024


def test_tf_config_is_json_with_a_port_for_each_task(stoker):
    roles = {"chief": {}, "worker": {"replicas": 2}, "ps": {"run": SERVE}}
    seen = environments(stoker, launcher="tensorflow", run=AWAIT_SERVICE, roles=roles)
    configs = [json.loads(text) for text in column(seen, "TF_CONFIG")]
    places = [(config["task"]["type"], config["task"]["index"]) for config in configs]
    assert places == [("chief", 0), ("worker", 0), ("worker", 1), ("ps", 0)]
    cluster = configs[0]["cluster"]
    assert all(config["cluster"] == cluster for config in configs)
    assert len({cluster[kind][index] for kind, index in places}) == 4


def test_a_lone_tensorflow_task_has_no_tf_config(stoker):
    assert "TF_CONFIG" not in plans(stoker, "--launcher", "tensorflow", "true")[0]["env"]


@pytest.mark.parametrize("flags", ["-p 2 -w 3", "--ps_count 2 --worker_count 3", "--ps 2 --workers 3"])
def test_counts_of_parameter_servers_and_workers_make_roles(stoker, flags):
    shapes = [(plan["role"], plan["replicas"], plan["service"]) for plan in plans(stoker, *flags.split(), "true")]
    assert shapes == [("ps", 2, True), ("worker", 3, False)]


def test_cloud_ml_s_counts_bring_a_master(stoker):
    stoker.write("job.json", '{"module_name": "m", "ps_count": 1, "worker_count": 2}')
    for flags in (["-m", "m", "-p", "1", "-w", "2"], ["-f", "job.json"]):
        answer = stoker.json("jobs", "submit", "--dry-run", *flags, program="cloudml")
        cluster = json.loads(answer["plan"]["env"]["TF_CONFIG"])["cluster"]
        assert {kind: len(tasks) for kind, tasks in cluster.items()} == {"ps": 1, "worker": 2, "master": 1}


def test_there_is_a_process_for_each_device_unless_torchrun_starts_them(with_gpus):
    flags = ["--launcher", "torch", "--replicas", "2", "-g", "4"]
    (plan,) = plans(with_gpus, *flags, "python", "train.py")
    assert of_processes(plan, "LOCAL_RANK") == ["0", "1", "2", "3"]
    assert plan["env"]["WORLD_SIZE"] == "8"
    for command in (["torchrun", "train.py"], ["--launcher", "torchrun", "bash", "train.sh"]):
        (plan,) = plans(with_gpus, *flags, *command)
        assert of_processes(plan, "RANK") == [None]
        assert (plan["env"]["PET_NNODES"], plan["env"]["PET_NPROC_PER_NODE"]) == ("2", "4")


@pytest.mark.parametrize(
    ("launcher", "processes", "name", "expected"),
    [
        ("jax", 4, "JAX_LOCAL_DEVICE_IDS", ["0", "1", "2", "3"]),
        ("jax", 2, "JAX_LOCAL_DEVICE_IDS", ["0,1", "2,3"]),
        ("paddle", 4, "FLAGS_selected_gpus", ["0", "1", "2", "3"]),
    ],
)
def test_processes_divide_their_task_s_devices(with_gpus, launcher, processes, name, expected):
    (plan,) = plans(with_gpus, "--launcher", launcher, "-g", "4", "--processes", processes, "true")
    assert of_processes(plan, name) == expected


def test_the_job_s_variables_win_over_a_launcher_s_defaults(stoker):
    stoker.env["OMP_NUM_THREADS"] = "7"
    seen = environments(stoker, launcher="torch", processes=2, env={"GLOO_SOCKET_IFNAME": "ib0"})
    assert column(seen, "OMP_NUM_THREADS") == ["7", "7"]
    assert column(seen, "GLOO_SOCKET_IFNAME") == ["ib0", "ib0"]


def test_a_dry_run_shows_each_role_and_is_a_job_file(stoker):
    stoker.write("task.py")
    text = stoker.run("submit", "--dry-run", "-c", "0", "-p", "1", "-w", "2", "python", "task.py").stdout
    assert "# The plan of rank 0, the only task in the role ps, a service:" in text
    assert "# The plan of rank 1, the first of 2 tasks in the role worker:" in text
    assert '"worker": ["<address:port of rank 1>", "<address:port of rank 2>"]' in text
    assert [plan["role"] for plan in plans(stoker, stoker.write("again.yaml", text))] == ["ps", "worker"]


def test_a_command_that_no_role_would_run_is_refused(stoker):
    job = stoker.write("job.yaml", "roles:\n  a: {run: 'true'}\n  b: {module: b}\n")
    assert "every role has a command of its own" in stoker.fail("submit", job, "--", "false", status=2)
    job = stoker.write("job.yaml", "launcher: pserver\nroles:\n  pserver: {}\n  trainer: {run: 'true'}\n")
    assert "every role has a command of its own" in stoker.fail("submit", job, "--", "false", status=2)
