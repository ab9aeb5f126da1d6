"""Job files of Octopus, OpenPAI and Cloud-ML."""

import json
import random
import re

import pytest

from harness import REPOSITORY
from harness.lab import targets

EXAMPLES = REPOSITORY / "examples/dialects"

OPENPAI = """\
// Written for OpenPAI, see http://example.org/guide
{
  "jobName": "cifar", // the name
  "image": "registry.example.org/pai/tensorflow:1.4",
  "authFile": "",
  "virtualCluster": "default",
  "retryCount": 0,
  "jobEnvs": {"RATE": 0.10, "URL": "http://example.org//a \\" // b", "EMPTY": null},
  "taskRoles": [
    {"name": "ps_server", "taskNumber": 2, "command": "python ps.py", "minFailedTaskCount": null},
    {
      "name": "worker",
      "taskNumber": 4,
      "cpuNumber": 2,
      "memoryMB": 16384,
      "shmMB": 1024,
      "gpuNumber": 4,
      "portList": [{"label": "grpc", "beginAt": 0, "portNumber": 2}],
      "minFailedTaskCount": 2,
      "minSucceededTaskCount": 3,
      "command": "python train.py --name 'a: b' # 你好"
    }
  ]
}
"""

CLOUDML = {
    "job_name": "mnist",
    "module_name": "trainer.task",
    "job_args": "--lr 0.10 --note 'a b'",
    "trainer_uri": "project",
    "cpu_limit": "0.5",
    "memory_limit": "1.5G",
    "gpu_limit": 2,
    "gpu_type": "v100",
    "ps_count": 1,
    "worker_count": 2,
    "docker_image": "tensorflow/tensorflow:1.15",
    "prepare_command": "export A=1",
    "volume_type": "hostPath",
    "volume_path": "/usr/share",
    "mount_path": "/data",
    "mount_read_only": "True",
    "framework": None,
}


def write(stoker, job):
    return stoker.write("job.json", job if isinstance(job, str) else json.dumps(job, indent=1))


def translate(stoker, job, *flags):
    """The Stoker job and the warnings, once the printed file has read back to that same job."""
    result = stoker.run("submit", write(stoker, job), "--dry-run", *flags)
    spec = stoker.json("submit", "job.json", "--dry-run", *flags)["spec"]
    stoker.write("printed.yaml", result.stdout)
    assert stoker.json("submit", "printed.yaml", "--dry-run")["spec"] == spec
    return spec, result.stderr


def roles(*entries, **job):
    return {"jobName": "job", **job, "taskRoles": [{"command": "true", **entry} for entry in entries]}


@pytest.fixture
def large(stoker):
    stoker.configure(local={"cpus": 64, "memory": "1T", "gpus": [{"model": "V100", "count": 16}]})
    return stoker


# Octopus and OpenPAI


@pytest.mark.usefixtures("large")
def test_an_openpai_file_becomes_a_stoker_file(stoker):
    spec, warnings = translate(stoker, OPENPAI)
    assert warnings == ""
    assert (spec["name"], spec["image"]) == ("cifar", "registry.example.org/pai/tensorflow:1.4")
    assert spec["env"].items() >= {"RATE": "0.10", "URL": 'http://example.org//a " // b', "EMPTY": ""}.items()
    assert spec["roles"] == {
        "ps_server": {
            "replicas": 2,
            "min_failed": "none",
            "run": "python ps.py",
            "resources": {"cpu": 1, "memory": "100M", "shm": "64M"},
        },
        "worker": {
            "replicas": 4,
            "min_failed": 2,
            "min_succeeded": 3,
            "run": "python train.py --name 'a: b' # 你好",
            "resources": {"cpu": 2, "memory": "16G", "shm": "1G", "gpu": 4},
            "ports": {"grpc": 2},
        },
    }
    windows = ("\ufeff" + OPENPAI).replace("\n", "\r\n").replace("  ", "\t")
    assert translate(stoker, windows)[0]["roles"] == spec["roles"]
    assert stoker.json("submit", "-", "--dry-run", input=OPENPAI)["spec"] == spec


def test_a_file_is_translated_even_where_it_cannot_run(stoker):
    result = stoker.run("submit", write(stoker, OPENPAI), "--dry-run")
    assert "min_succeeded: 3" in result.stdout
    assert "would be refused" in result.stderr
    assert "can never start" in stoker.fail("submit", "job.json")


def test_every_key_that_is_not_honoured_is_named_with_its_line(stoker):
    role = {"name": "a", "needIBDevice": True, "useNNI": True, "gpuNumbr": 1, "command": "ls /model-hub"}
    role["portList"] = [{"label": "web", "beginAt": 8080}]
    job = {"gpuType": "dgx", "retryCount": 3, "virtualCluster": "v", "authFile": "a", "colour": "red"}
    spec, warnings = translate(stoker, roles(role, dataDir="$PAI_DEFAULT_FS_URI/data/${PAI_JOB_NAME}", **job))
    lines = (stoker.work / "job.json").read_text().splitlines()
    named = re.findall(r"job\.json:(\d+): (\w+) ", warnings)
    assert {key for _, key in named} == {*job, *role, "dataDir", "beginAt"} - {"name", "portList", "retryCount"}
    assert (spec["retries"], spec["retry_on"]) == (3, ["any"])
    assert all(f'"{key}"' in lines[int(line) - 1] for line, key in named)
    assert "did you mean `gpuNumber`?" in warnings
    assert spec["env"]["PAI_DATA_DIR"] == "/data/job"


def test_in_octopus_only_a_main_role_ends_the_job(stoker):
    main = {"name": "main", "taskNumber": 2, "isMainRole": True}
    side = {"name": "side", "taskNumber": 2, "minSucceededTaskCount": 1, "isMainRole": False}
    spec, warnings = translate(stoker, roles(main, side))
    assert [role.get("min_succeeded") for role in spec["roles"].values()] == [2, None]
    assert "minSucceededTaskCount is ignored" in warnings


@pytest.mark.parametrize(
    ("job", "message"),
    [
        (roles(), "taskRoles: the job has no role"),
        ({"taskRoles": {"name": "a"}}, "taskRoles: expected a list of roles"),
        ({"taskRoles": ["a"]}, "a role has no `name`"),
        (roles({"name": "a", "command": ""}), "a role has no `command`"),
        (roles({"name": "a"}, {"name": "a"}), "two roles are named 'a'"),
        (roles({"name": "a b"}), "not a role's name"),
        (roles({"name": "a", "taskNumber": 0}), "job.json:7: taskNumber: "),
        (roles({"name": "a", "memoryMB": "4G"}), "job.json:7: memoryMB: expected a number of mebibytes"),
        (roles({"name": "a", "minFailedTaskCount": 2}), "from 1 to taskNumber, which is 1"),
        (roles({"name": "a", "portList": [{}]}), "portList: entry 1 has no `label`"),
        (roles({"name": "a", "portList": [{"label": "a", "portNumber": 65}]}), "limit of 64 ports"),
        (roles({"name": "a"}, jobEnvs={"A": [1]}), "jobEnvs: expected a text or a number"),
        ('// note\n{"jobName": "a",\n"taskRoles": [}', "job.json:3: "),
        ({"job_name": "a", "cpu_limit": "many"}, "job.json:3: cpu_limit: "),
        ({"module_name": "a", "job_args": "'open"}, "job_args: a quote is not closed"),
        ({"module_name": "a", "cluster_spec": "[1]"}, "cluster_spec: expected roles"),
        ({"module_name": "a", "worker_count": -1}, "job.json:3: worker_count: "),
    ],
)
def test_a_mistake_is_named_in_the_file_s_own_words(stoker, job, message):
    assert message in stoker.fail("submit", write(stoker, job))


def test_tasks_get_the_variables_of_octopus_and_openpai(stoker):
    command = 'env >"$TASKROLE_NAME-$TASKROLE_REPLICA_INDEX.env"'
    worker = {"name": "worker", "taskNumber": 2, "portList": [{"label": "grpc", "portNumber": 2}]}
    job = roles({"name": "ps", "command": command}, worker | {"command": command}, jobEnvs={"SEED": 7})
    stoker.succeed(stoker.submit(write(stoker, job)))
    ps, first, second = (
        dict(line.split("=", 1) for line in (stoker.work / f"{name}.env").read_text().splitlines())
        for name in ("ps-0", "worker-0", "worker-1")
    )
    expected = {
        "TASKSET_NAME": "job",
        "NVIDIA_VISIBLE_DEVICES": "void",
        "SEED": "7",
        "PAI_JOB_TASK_ROLE_LIST": "ps,worker",
        "PAI_JOB_TASK_COUNT": "3",
        "PAI_CURRENT_TASK_ROLE_CURRENT_TASK_INDEX": "1",
        "PAI_CURRENT_TASK_ROLE_MEM_MB": "100",
        "OPENI_CURRENT_TASK_ROLE_NAME": "worker",
    }
    assert {name: second.get(name) for name in expected} == expected
    http, grpc = (second[f"PAI_CONTAINER_HOST_{label}_PORT_LIST"] for label in ("http", "grpc"))
    assert len({int(port) for port in [http, *grpc.split(",")]}) == 3
    assert second["PAI_CONTAINER_HOST_PORT_LIST"] == f"http:{http};grpc:{grpc}"
    assert ps["PAI_PORT_LIST_worker_1_grpc"] == grpc
    assert ps["PAI_TASK_ROLE_worker_HOST_LIST"].split(",") == [
        f"{task['PAI_CONTAINER_HOST_IP']}:{task['PAI_CONTAINER_HOST_http_PORT_LIST']}" for task in (first, second)
    ]


@pytest.mark.parametrize("target", targets("docker", "podman", sanitized=["docker"]))
def test_the_octopus_example_finds_its_peer_by_name(stoker_on, target):
    stoker = stoker_on(target)
    hosts = stoker.lab.run("laptop", "cat", "/etc/hosts")
    output = stoker.succeed(stoker.submit(write(stoker, (EXAMPLES / "octopus.json").read_text()), *stoker.flags))
    assert sorted(re.findall(r"hello, \S+", output)) == ["hello, worker-0", "hello, worker-1"]
    assert stoker.lab.run("laptop", "cat", "/etc/hosts") == hosts


# Cloud-ML


@pytest.mark.usefixtures("large")
def test_a_cloudml_file_becomes_a_stoker_file(stoker):
    stoker.write("project/trainer/task.py")
    spec, warnings = translate(stoker, CLOUDML, "-M", "2G", "--no-install")
    assert warnings == ""
    assert spec == {
        "name": "mnist",
        "package": str(stoker.work / "project"),
        "image": "tensorflow/tensorflow:1.15",
        "mounts": ["/usr/share:/data:ro"],
        "setup": "export A=1",
        "module": "trainer.task",
        "args": ["--lr", "0.10", "--note", "a b"],
        "install": False,
        "resources": {"cpu": 0.5, "memory": "2G", "gpu": "v100:2"},
        "launcher": "tensorflow",
        "roles": {"master": {"replicas": 1}, "ps": {"replicas": 1}, "worker": {"replicas": 2}},
    }


def test_cloudml_keys_that_are_not_honoured_are_named(stoker):
    ignored = {
        "module_name": "trainer.task",
        "framework": "tensorflow",
        "node_selector_key": "disk",
        "hdfs_krb_password": "hunter2",
        "gpu_type": "p40",
        "volume_path": "/srv",
        "save_mode": True,
        "memory": "1G",
    }
    _, warnings = translate(stoker, {"docker_command": "true", "argo_mode": False, **ignored})
    assert set(re.findall(r"job\.json:\d+: (\w+) is ignored", warnings)) == set(ignored)
    assert "hunter2" not in warnings


@pytest.mark.parametrize("encode", [dict, json.dumps])
def test_each_role_of_a_cluster_spec_gets_its_arguments_and_the_finish_command(stoker, encode):
    stoker.write("task.py", "import sys\nprint(sys.argv[1:])\n")
    cluster = {"chief": {"task_args": "--save"}, "worker": {"count": 2, "cpu_limit": "0.5"}}
    job = {"module_name": "task", "job_args": "--old", "finish_command": "echo done $STOKER_ROLE"}
    spec, _ = translate(stoker, job | {"cluster_spec": encode(cluster)})
    assert spec["roles"]["worker"]["resources"] == {"cpu": 0.5}
    output = stoker.succeed(stoker.submit("job.json"))
    assert (output.count("['--old', '--save']"), output.count("['--old']")) == (1, 2)
    assert (output.count("done chief"), output.count("done worker")) == (1, 2)


def test_the_cloudml_example_runs(stoker):
    result = stoker.run("run", EXAMPLES / "cloudml.json", "--no-install", "-a", "--help")
    assert "usage:" in result.stdout
    assert result.stdout.endswith("finished\n")


# Any of them


def places(value):
    """Each list or mapping within the value, with each of its indexes or keys."""
    if isinstance(value, (list, dict)):
        for key in range(len(value)) if isinstance(value, list) else value:
            yield value, key
            yield from places(value[key])


@pytest.mark.usefixtures("large")
@pytest.mark.parametrize("dialect", ["openpai", "cloudml"])
def test_a_file_with_one_odd_value_is_refused_or_reads_back(stoker, dialect):
    stoker.write("project/trainer/task.py")
    cluster = {"cluster_spec": {"evaluator": {"count": 1, "gpu_limit": 1, "gpu_type": "v100", "task_args": "-v"}}}
    texts = {"openpai": re.sub(r"(?m)(^|(?<=,) )// .*", "", OPENPAI), "cloudml": json.dumps(CLOUDML | cluster)}
    odd = [
        None,
        "",
        " ",
        -1,
        0,
        2,
        1.5,
        10**30,
        True,
        [],
        [[]],
        ["a"],
        {},
        {"a": {}},
        "a: b\n#",
        "\U0010ffe9",
        "é",
    ]
    generator = random.Random(1)
    accepted = 0
    for _ in range(25):
        job = json.loads(texts[dialect])
        parent, key = generator.choice(list(places(job)))
        parent[key] = generator.choice(odd)
        result = stoker.run("submit", write(stoker, job), "--dry-run", status=None)
        assert result.returncode == 0 or (result.returncode in (1, 2) and result.stderr.startswith("stoker: "))
        if result.returncode == 0 and "would be refused" not in result.stderr:
            again = stoker.run("submit", stoker.write("printed.yaml", result.stdout), "--dry-run").stdout
            assert again.partition("\n# The plan")[0] == result.stdout.partition("\n# The plan")[0]
            accepted += 1
    assert accepted > 0
