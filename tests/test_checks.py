"""What is refused, or warned of, before a job is queued."""

import json

import pytest

from harness.waiting import wait_until

in_lab = pytest.mark.extended("lab")


def attempt(stoker, *flags, **spec):
    """A dry run, which is checked as a submit is."""
    return stoker.run("submit", stoker.write(".job.json", json.dumps(spec)), "--dry-run", *flags, status=None)


def refusal(stoker, **spec):
    result = attempt(stoker, **spec)
    assert result.returncode == 1, (spec, result.stderr)
    return result.stderr


def accept(stoker, **spec):
    result = attempt(stoker, **spec)
    assert result.returncode == 0, (spec, result.stderr)
    return result


# Slurm's partitions


@pytest.fixture
def slurm(stoker_on):
    """Makes a home that knows the partitions, and whose PATH begins with a folder for wrappers."""

    def make(**cloud):
        stoker = stoker_on("slurm", cloud=cloud)
        stoker.env["PATH"] = f"{stoker.root}/bin:{stoker.env['PATH']}"
        wait_until(lambda: attempt(stoker, **on("nope")).returncode, "sinfo's first answer")
        return stoker

    return make


def on(partition=None, **spec):
    return {"cloud": f"far:{partition}" if partition else "far", "package": "none", "run": "true"} | spec


def replace_sinfo(stoker, code):
    stoker.write(stoker.root / "bin/sinfo", f"#!/bin/sh\n{code}\n", 0o755)


@in_lab
def test_a_request_beyond_the_partition_is_refused(slurm):
    stoker = slurm()
    unequal = {"small": {"resources": {"cpu": 5}, "replicas": 2}, "large": {"resources": {"cpu": 7}}}
    cases = {
        "no partition gpus; did you mean gpu? It has cpu, gpu": on("gpus"),
        "no partition nope; it has": on(slurm={"partition": "gpu,nope"}),
        "partition cpu of far: it asks for 9 CPUs, and no node has more than 8": on(resources={"cpu": 8.5}),
        "16G of memory, and no node has more than 16000M": on(resources={"memory": "16G"}),
        "3 GPUs, and no node has more than 2; ask for less. No partition would": on(resources={"gpu": 3}),
        "1 GPU of type a100, and there is only fake": on(resources={"gpu": "a100:1"}),
        "1 GPU of type FAKE": on(resources={"gpu": 1}, slurm={"gpu_type": "FAKE"}),
        "1 NPU, and there are none": on(resources={"npu": 1}),
        "5 GPUs in all, and the partition has 4": on(resources={"gpu": 1}, replicas=5),
        "17 CPUs in all, and the partition has 16; ask for less. It would fit in cpu": on("gpu", roles=unequal),
        "a task of large asks for 9 CPUs": on(roles={"small": {}, "large": {"resources": {"cpu": 9}}}),
        "4 tasks of one size, and the nodes have room for 3": on(resources={"cpu": 5}, replicas=4),
        "have room for 2": on("gpu", replicas=3, slurm={"options": ["--ntasks-per-node=1"]}),
        "needs 3 nodes, and the partition has 2": on("gpu", slurm={"options": ["--nodes=3-4"]}),
        "25 CPUs in all": on(slurm={"options": ["--ntasks=25"]}),
        "timeout is 1h1m, and the time limit is 1h; lower it, or give the job `retries`": on("gpu", timeout="61m"),
        "It would fit in cpu, as by --cloud far:cpu; --no-check": on("gpu", timeout="2h"),
        "framework: the job can never start": {
            "package": "none",
            "run": "true",
            "framework": {"type": "mpi", "cloud": "far", "resources": {"cpu": 9}},
        },
    }
    for words, spec in cases.items():
        assert words in refusal(stoker, **spec)
    assert "9 CPUs" in stoker.fail("submit", "--cloud", "far", "-u", "none", "-c", 9, "true")
    assert stoker.jobs() == []


@in_lab
def test_all_that_a_partition_has_may_be_asked_for(slurm):
    stoker = slurm()
    for spec in (
        on("gpu", resources={"cpu": 8, "memory": "16000M", "gpu": "fake:2"}, replicas=2, timeout="1h"),
        on("gpu", timeout="2d", retries=1),
        on("gpu", timeout="2h", slurm={"options": ["--time-min=10"]}),
        on("gpu,cpu", timeout="2h"),
        on(replicas=24),
        on(replicas=30, slurm={"options": ["--overcommit"]}),
        on(slurm={"gpu_type": "a100"}),
        on("nope", check=False),
    ):
        accept(stoker, **spec)
    assert "--time=60 " in accept(stoker, **on("gpu", timeout="1h")).stdout


@in_lab
def test_what_goes_with_a_gpu_counts(slurm):
    stoker = slurm(cpus_per_gpu=5, partition="gpu")
    assert "partition gpu of far: it asks for 10 CPUs" in refusal(stoker, **on(resources={"gpu": 2}))
    accept(stoker, **on(resources={"gpu": 2, "cpu": 8}))


@in_lab
def test_a_refusal_rests_on_what_slurm_says_now(slurm, cleanups):
    stoker = slurm()
    name = f"PartitionName={stoker.root.name}"
    wide = on(stoker.root.name, resources={"cpu": 8}, replicas=2)

    def control(*words):
        stoker.lab.run("login", "scontrol", *words, user="root")

    # It is hidden and down, so that other tests neither list it nor are told to use it.
    control("create", name, "Nodes=n[1-3]", "MaxNodes=1", "Hidden=YES", "State=DOWN")
    cleanups.callback(control, "delete", name)
    assert "it needs 2 nodes, and a job may have 1" in refusal(stoker, **wide)
    control("update", name, "MaxNodes=2")
    accept(stoker, **wide)


@in_lab
def test_a_job_that_fits_asks_slurm_nothing(slurm):
    stoker = slurm()
    replace_sinfo(stoker, f'echo >>{stoker.work}/calls; exec /usr/bin/sinfo "$@"')
    stoker.succeed(stoker.submit_spec(**on(timeout="1m")))
    assert not (stoker.work / "calls").exists()


@in_lab
@pytest.mark.parametrize("fault", ["exit 1", "echo Welcome", "until [ -e go ]; do sleep 0.1; done"])
def test_a_broken_sinfo_refuses_no_job(slurm, fault):
    stoker = slurm()
    replace_sinfo(stoker, f"cd {stoker.work}; {fault}")
    accept(stoker, **on(resources={"cpu": 9}))
    stoker.succeed(stoker.submit_spec(**on(timeout="1m")))
    stoker.write("go")


@in_lab
def test_nodes_of_several_kinds_are_told_apart(slurm):
    """The lab's nodes are nearly alike, so this listing is written by hand, in sinfo's format."""
    stoker = slurm()
    lines = (
        "big*|up|2-00:00:00|1-infinite|10|128|1000000|(null)",
        "big*|up|2-00:00:00|1-infinite|4|32|250000|gpu:a100:4(S:0,1),gpu:1g.5gb:7(S:0),nvme:1",
        "old|up|30:00|1|2|16|64000|gpu:2(S:0-1)",
        "cloud|up|10:00|1-infinite|0|0|0|(null)",
    )
    replace_sinfo(stoker, f"cat {stoker.write('listing', chr(10).join(lines))}")
    assert "it has big, old, cloud" in refusal(stoker, **on("nope"))
    assert "no one node has all that it asks for" in refusal(stoker, **on(resources={"cpu": 64, "gpu": 1}))
    assert "there is only a100, 1g.5gb" in refusal(stoker, **on(resources={"gpu": "h100:1"}))
    assert "those there have no type" in refusal(stoker, **on("old", resources={"gpu": "a100:1"}))
    assert "a job may have 1" in refusal(stoker, **on("old", resources={"gpu": 2}, replicas=2))
    accept(stoker, **on(resources={"gpu": 11}, replicas=4))
    accept(stoker, **on("cloud", resources={"gpu": 8}))
