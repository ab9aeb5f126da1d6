"""The launcher `ascend` and `stoker ascend`. NPUs are only declared, or are stand-in device nodes."""

import json
import random
import re
import shlex
import shutil
import subprocess
from pathlib import Path

import pytest
import yaml

from harness import REPOSITORY
from harness.devices import ADD_NPUS

EXAMPLE = REPOSITORY / "examples/ascend"
YAML = "train/yaml/Line.yaml"
MODEL = "train/models/Line/tensorflow"
NPUS = [{"model": "Ascend910", "count": 8}]
ADDRESSES = "".join(
    f"address_{number}=192.0.2.{number + 10}\nnetmask_{number}=255.255.255.0\n" for number in range(8)
)


def copy_example(stoker):
    for path in EXAMPLE.rglob("*"):
        if path.is_file() and path.suffix in (".sh", ".py", ".yaml"):
            stoker.write(path.relative_to(EXAMPLE), path.read_bytes(), mode=path.stat().st_mode)
    return stoker


@pytest.fixture
def npus(stoker):
    stoker.configure(local={"npus": NPUS, "gpu_locks": str(stoker.root / "locks")})
    stoker.env["STOKER_HCCN_CONF"] = str(stoker.write("hccn.conf", ADDRESSES))
    return copy_example(stoker)


def set_settings(stoker, *lines):
    """The last of two equal keys wins."""
    text = (EXAMPLE / YAML).read_text() + "".join(f"    {line}\n" for line in lines)
    stoker.write(YAML, text)


def ascend(stoker, place, hardware, *flags, **options):
    return stoker.run("ascend", place, hardware, YAML, MODEL, "tensorflow", *flags, **options)


def dry_run(stoker, place, hardware, *flags):
    return json.loads(ascend(stoker, place, hardware, "--dry-run", "--json", *flags).stdout)


def set_script(stoker, code):
    stoker.write(f"{MODEL}/scripts/run.sh", code)


def devices_of(table):
    return [
        [(device["rank_id"], device["device_id"], device["device_ip"]) for device in server["device"]]
        for server in table["server_list"]
    ]


def training_logs(folder):
    return sorted(path.read_text() for path in folder.glob("train/result/tf_line/training_job_*/train_*.log"))


# The launcher

REPORT = 'cp "$RANK_TABLE_FILE" "table-$RANK_ID.json"; env >"env-$RANK_ID"'


def variables(stoker, rank, *names):
    found = dict(line.split("=", 1) for line in (stoker.work / f"env-{rank}").read_text().splitlines())
    return [found.get(name) for name in names]


def test_each_npu_gets_a_process_and_an_entry_in_the_rank_table(npus):
    npus.succeed(npus.submit_spec(launcher="ascend", resources={"npu": [4, 6]}, run=REPORT))
    names = ("DEVICE_ID", "ASCEND_DEVICE_ID", "RANK_SIZE", "DEVICE_NUM", "SERVER_ID", "ASCEND_RT_VISIBLE_DEVICES")
    assert variables(npus, 0, *names) == ["4", "4", "2", "2", "0", None]
    assert variables(npus, 1, *names) == ["6", "6", "2", "2", "0", None]
    table = json.loads((npus.work / "table-1.json").read_text())
    assert (table["version"], table["status"], table["server_count"]) == ("1.0", "completed", "1")
    assert devices_of(table) == [[("0", "4", "192.0.2.14"), ("1", "6", "192.0.2.16")]]


def test_tasks_that_share_a_host_are_different_servers(npus):
    npus.succeed(npus.submit_spec(launcher="ascend", replicas=2, resources={"npu": 2}, run=REPORT))
    (text,) = {path.read_text() for path in npus.work.glob("table-*.json")}
    table = json.loads(text)
    assert len({server["server_id"] for server in table["server_list"]}) == 2
    entries = [(str(server), *entry) for server, found in enumerate(devices_of(table)) for entry in found]
    assert len({entry[2] for entry in entries}) == 4
    for rank, entry in enumerate(entries):
        assert variables(npus, rank, "SERVER_ID", "RANK_ID", "DEVICE_ID") == list(entry[:3])


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("", "needs NPUs"),
        ("--npu 4 --processes 2", "one for each of the 4 NPUs"),
        ("--npu 1 --replicas 257", "at most 256 tasks"),
    ],
)
def test_the_launcher_refuses_what_no_rank_table_describes(npus, flags, message):
    assert message in npus.fail("submit", "--launcher", "ascend", *flags.split(), "--", "true", status=2)


# stoker ascend


def test_the_example_trains_on_its_device_group_in_that_order(npus):
    set_settings(npus, "device_group_2p: 5 2  # not in order")
    handmade = npus.write(f"{MODEL}/config/2p.json", "{}")
    for _ in range(2):
        assert ascend(npus, "host", "2p").stdout.count("line train success") == 2
    assert set(training_logs(npus.work)) == {
        "rank 0 on device 5: slope 3.000\n",
        "rank 1 on device 2: slope 3.000\n",
    }
    assert devices_of(json.loads(handmade.read_text())) == [[("0", "5", "192.0.2.15"), ("1", "2", "192.0.2.12")]]
    assert handmade.with_suffix(".json.orig").read_text() == "{}"
    assert npus.show("Line-2p")["state"] == "succeeded"


def test_failed_training_fails_though_the_scripts_exit_0(npus):
    set_settings(npus, "lr: fast")
    result = ascend(npus, "host", "1p", status=1)
    assert "run.sh exited with 0" in result.stdout
    assert "training failed (:::ABK 1.0.0 line train failed)" in result.stderr
    assert npus.show("Line-1p")["state"] == "failed"


@pytest.mark.parametrize(
    ("script", "flags", "status", "message"),
    [
        ("exit 7", "", 7, ""),
        ("echo cannot edit the configuration", "", 1, "no script reported success"),
        ("echo ':::ABK 1.0.0 line train failed'; sleep 1000", "--grace 0s", 1, "training failed"),
        ("sleep 1000 & echo ':::ABK 1.0.0 line train success'", "--grace 0s", 0, ""),
        (
            "mkdir ../../../result; cd $_; echo ':::ABK 1.0.0 line train failed' >0.log; touch -d tomorrow 0.log",
            "",
            1,
            "training failed",
        ),
    ],
)
def test_the_verdict_of_a_model(npus, script, flags, status, message):
    set_script(npus, script)
    assert message in ascend(npus, "host", "1p", *flags.split(), status=status).stderr


def test_the_timeout_ends_the_training(npus):
    set_script(npus, "sleep 1000 & sleep 1000")
    assert ascend(npus, "host", "1p", "-t", "1s", status=None).returncode != 0
    assert npus.show("Line-1p")["cause"] == "timeout"


def test_values_reach_the_scripts_as_text(npus):
    values = [
        "$(touch ran)",
        "`touch ran`",
        '"; touch ran; "',
        "'; touch ran; '",
        "a  * b",
        "\\n\n\t你好",
        "a b",
        "",
    ]
    npus.write(f'{MODEL}/"$(touch ran)"')
    settings = [f"value{index}: {json.dumps(value, ensure_ascii=False)}" for index, value in enumerate(values)]
    set_settings(npus, *settings, '"a;touch ran;b": 1', "RANDOM: a[$(touch ran)]")
    words = " ".join(f'"$value{index}"' for index in range(len(values)))
    set_script(
        npus,
        f"eval $($3/get_params_for_yaml.sh $2 tensorflow_config); printf '%s\\0' $1 $2 {words} >seen\n"
        "$3/get_params_for_yaml.sh $2 pytorch_config || echo ':::ABK 1.0.0 line train success'",
    )
    result = ascend(npus, "host", "8p")
    assert (npus.work / MODEL / "seen").read_text().split("\0")[:-1] == ["8", str(npus.work / YAML), *values]
    assert not list(npus.work.rglob("ran"))
    assert "a;touch ran;b is ignored" in result.stderr
    assert "RANDOM is ignored" in result.stderr


def test_values_are_spelt_as_python_prints_them(stoker):
    copy_example(stoker)
    generator = random.Random(1)
    texts = ["false", "No", "on", "~", "null", "None", "0.10", "2.5e-5", "2e-3", "007", "08", "0x1F", "0b11"]
    texts += ["1_000", "1:30", "1:30.5", ".5", "-.5", "+1", "-0", "-0.0", ".inf"]
    texts += ["", "0 1", "'0.10'", "c73:b02", "1.0e+16", "123456789012345678901", "[1.50, a, 'it''s', {b: no}]"]
    texts += ["".join(generator.choices("0011579._e-", k=generator.randint(2, 7))) for _ in range(400)]
    texts += [
        f"{generator.random() * 10:.{generator.randint(1, 18)}f}e{generator.randint(-9, 20):+}" for _ in range(200)
    ]
    set_settings(stoker, *(f"key{index}: {text}" for index, text in enumerate(texts)))
    expected = yaml.safe_load((stoker.work / YAML).read_text())["tensorflow_config"]
    code = dry_run(stoker, "host", "1p")["spec"]["env"]["ASCEND_SETTINGS_tensorflow_config"]
    script = f"eval $1; printf '%s\\n' {' '.join(f'{chr(34)}${key}{chr(34)}' for key in expected)}"
    printed = subprocess.run(["bash", "-c", script, "bash", code], capture_output=True, text=True, check=True)
    assert printed.stdout.splitlines() == [str(value) for value in expected.values()]


def test_a_dry_run_needs_no_npu_and_no_server(stoker):
    copy_example(stoker)
    data = ["data_url: /data/imagenet/", "ckpt_path: /data/best.pth", "eval_files_dir: None"]
    set_settings(stoker, *data, "training_file_pattern: /data/coco/raw_data/train*", "device_group_4p: 4 5 6 7")
    spec = dry_run(stoker, "docker", "4p")["spec"]
    folders = [stoker.work / name for name in ("train", MODEL, "train/yaml")]
    paths = [*folders, "/data/imagenet", "/data/coco/raw_data", "/data/best.pth"]
    assert spec["mounts"] == [f"{path}:{path}" for path in paths]
    assert (spec["image"], spec["timeout"], spec["resources"]) == (
        "python:3.12-slim",
        "4d4h",
        {"npu": [4, 5, 6, 7]},
    )
    assert dry_run(stoker, "docker", "1p", "--train-dir", "/out")["spec"]["mounts"][0] == "/out:/out"

    set_settings(stoker, "mpirun_ip: 192.0.2.1:8, 192.0.2.2:8")
    result = ascend(stoker, "host", "cluster", "--dry-run")
    assert "rank 15: /dev/davinci7 on 192.0.2.2" in result.stdout
    assert "hosts: [192.0.2.1, 192.0.2.2]" in result.stderr
    assert "no cloud has just the hosts" in ascend(stoker, "host", "cluster", status=1).stderr
    assert not stoker.servers()


def test_the_printed_job_is_the_one_that_runs(npus):
    npus.write("job.yaml", ascend(npus, "host", "1p", "--dry-run").stdout)
    assert "line train success" in npus.run("run", "job.yaml").stdout


def test_pytorch_s_own_keys_choose_the_devices(stoker):
    copy_example(stoker).write(YAML, "pytorch_config:\n  device_single: 'npu:3'\n  device_group_multi: '6,7'\n")
    specs = (
        stoker.json("ascend", "host", size, YAML, MODEL, "pytorch", "--dry-run") for size in ("1p", "2p", "4p")
    )
    assert [answer["spec"]["resources"]["npu"] for answer in specs] == [[3], [6, 7], [0, 1, 2, 3]]


@pytest.mark.parametrize(
    ("setting", "hardware", "message"),
    [
        ("device_group_2p: 0 1 2", "2p", "Line.yaml:10: device_group_2p: expected 2 different device ids"),
        ("device_group_2p:", "2p", "not ''"),
        ("device_group_2p: 1 1", "2p", "not '1 1'"),
        ("device_group_1p: $(true)", "1p", "device_group_1p: expected 1 device id"),
        ("mpirun_ip: a:8,b:4", "cluster", "Line.yaml:10: mpirun_ip: 'b:4' has another count"),
        ("mpirun_ip: a:6,b:6", "cluster", "'a:6' has a count that is no power of two"),
        ("mpirun_ip: a:0", "cluster", "'a:0' has a count"),
        ("mpirun_ip: a:2,-oX:2", "cluster", "'-oX:2' is not ADDRESS:COUNT"),
        ("mpirun_ip: a:2,a:2", "cluster", "'a:2' repeats a host"),
        ("mpirun_ip:", "cluster", "a cluster needs `mpirun_ip"),
        ("docker_image:", "1p", "has no `docker_image`"),
        ("data_url: /a:/b", "1p", "/a:/b cannot be mounted"),
    ],
)
def test_a_wrong_setting_is_named(stoker, setting, hardware, message):
    set_settings(copy_example(stoker), setting)
    assert message in ascend(stoker, "docker", hardware, "--dry-run", status=1).stderr


@pytest.mark.parametrize(
    ("words", "status", "message"),
    [
        (f"host 3p {YAML} {MODEL} tensorflow", 2, "expected 1p|2p|4p|8p|cluster, not '3p'"),
        (f"host 1p {YAML} {MODEL} pytorch", 1, "no section pytorch_config"),
        (f"host 1p {YAML} train tensorflow", 1, "train/scripts/run.sh"),
        (f"host 1p {YAML} {MODEL} tensorflow -d image", 2, "go with `docker`"),
        (f"docker 1p {YAML} /models/Line tensorflow --cloud far", 2, "--train-dir"),
    ],
)
def test_a_wrong_argument_is_named(stoker, words, status, message):
    assert message in copy_example(stoker).fail("ascend", *shlex.split(words), status=status)


# On hosts with stand-in device nodes


@pytest.mark.extended("lab")
@pytest.mark.unsanitized
def test_in_docker_a_model_has_its_devices_its_data_and_its_results(own_lab, stoker_on):
    own_lab.up("laptop")
    own_lab.run("laptop", "sh", "-c", ADD_NPUS, "sh", *"0123", user="root")
    stoker = copy_example(stoker_on("docker", cloud={"gpu_locks": str(own_lab.disk("laptop") / "home/lab/locks")}))
    data = stoker.write("data/sample", "a sample").parent
    stoker.write("other/sample", "not mounted")
    settings = [f"docker_image: {stoker.image('python')}", f"data_url: {data}", "ckpt_path: /no/such/file"]
    set_settings(stoker, *settings, "device_group_2p: 3 1")
    result = ascend(stoker, "docker", "2p", "--setup", f"cat {stoker.work}/*/sample; (cd /dev; echo davinci*)")
    assert "ckpt_path: /no/such/file does not exist" in result.stderr
    assert "a sampledavinci1 davinci3 davinci_manager\n" in result.stderr
    assert training_logs(stoker.work) == ["rank 0 on device 3: slope 3.000\n", "rank 1 on device 1: slope 3.000\n"]
    assert {path.stat().st_uid for path in stoker.work.rglob("*")} == {stoker.work.stat().st_uid}

    set_settings(stoker, *settings, "lr: fast")
    assert "training failed" in ascend(stoker, "docker", "1p", status=1).stderr

    set_settings(stoker, *settings, "mpirun_ip: 127.0.0.1:2")
    set_script(stoker, 'echo ":::ABK $1 $4 $5 $(ls /dev | grep -c "davinci[0-9]") success"')
    assert ":::ABK 2 True localhost 2 success" in ascend(stoker, "docker", "cluster").stdout

    report = "echo is $RANK_ID $DEVICE_ID $ASCEND_DEVICE_ID $(grep -c device_id $RANK_TABLE_FILE)"
    job = stoker.submit(*stoker.flags, "-u", "none", "--launcher", "ascend", "--npu", "device=1,3", report)
    assert sorted(re.findall("is (.*)", stoker.succeed(job))) == ["0 1 0 2", "1 3 1 2"]


@pytest.mark.extended("lab")
@pytest.mark.unsanitized
def test_two_hosts_share_a_rank_table_and_train_as_a_cluster(own_lab, stoker_on):
    own_lab.up("ssh")
    stoker = stoker_on("ssh")
    folder = Path("/home/lab/benchmark")
    for number, host in enumerate(("box1", "box2"), 1):
        own_lab.run(host, "sh", "-c", ADD_NPUS, "sh", *"01", user="root")
        own_lab.run(host, "tee", "hccn.conf", input=f"address_0=192.0.2.{number}0\naddress_1=192.0.2.{number}1\n")
        own_lab.run(host, "tee", ".bashrc", input="export STOKER_HCCN_CONF=/home/lab/hccn.conf\n")
        shutil.copytree(EXAMPLE, own_lab.path(host, folder))
        own_lab.run(host, "chown", "-R", "lab:", folder, user="root")

    keep = 'cp "$RANK_TABLE_FILE" ~/table$DEVICE_ID.json; echo $SERVER_ID $RANK_ID >>~/ranks'
    flags = ["--launcher", "ascend", "--npu", 2, "--replicas", 2, "-u", "none"]
    stoker.succeed(stoker.submit(*stoker.flags, *flags, keep))
    (text,) = {own_lab.run(host, "cat", "table0.json") for host in ("box1", "box2")}
    servers = json.loads(text)["server_list"]
    assert [device["rank_id"] for server in servers for device in server["device"]] == list("0123")
    for number, host in enumerate(("box1", "box2"), 1):
        ranks = [line.split() for line in sorted(own_lab.run(host, "cat", "ranks").splitlines())]
        server = servers[int(ranks[0][0])]
        assert server["server_id"] in own_lab.run(host, "hostname", "-I").split()
        assert [(device["rank_id"], device["device_ip"]) for device in server["device"]] == [
            (rank, f"192.0.2.{number}{device}") for device, (_, rank) in enumerate(ranks)
        ]

    # Each host has a disk of its own, so the copies of the YAML differ until run.sh has sent its own.
    text = (EXAMPLE / YAML).read_text() + "    mpirun_ip: box1:2,box2:2\n"
    shutil.copytree(EXAMPLE, own_lab.path("laptop", folder))
    for host in ("laptop", "box1", "box2"):
        own_lab.path(host, folder / YAML).write_text(f"{text}# {host}\n")
    result = stoker.run("ascend", "host", "cluster", folder / YAML, folder / MODEL, "tensorflow")
    assert result.stdout.count("line train success") == 4
    logs = sorted(log for host in ("box1", "box2") for log in training_logs(own_lab.path(host, folder)))
    assert logs == [f"rank {rank} on device {rank % 2}: slope 3.000\n" for rank in range(4)]
    assert len({own_lab.run(host, "cat", folder / YAML) for host in ("box1", "box2")}) == 1
