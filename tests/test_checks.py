"""What is refused, or warned of, before a job is queued."""

import json
import tarfile

import pytest

from harness import processes
from harness.scripts import read_pid
from harness.waiting import wait_until

in_lab = pytest.mark.extended("lab")


def attempt(stoker, **spec):
    """A dry run, which is checked as a submit is."""
    keys = {key: value for key, value in spec.items() if value is not None}
    return stoker.run("submit", stoker.write(".job.json", json.dumps(keys)), "--dry-run", status=None)


def refusal(stoker, **spec):
    """Asks a cloud again, since one that is slow to answer refuses nothing."""

    def ask():
        result = attempt(stoker, **spec)
        return result if result.returncode or "far" not in json.dumps(spec) else None

    result = wait_until(ask, f"a refusal of {spec}")
    assert result.returncode == 1, (spec, result.stderr)
    return result.stderr


def accept(stoker, **spec):
    result = attempt(stoker, **spec)
    assert result.returncode == 0, (spec, result.stderr)
    return result


def warning(stoker, **spec):
    return accept(stoker, **spec).stderr


# What the command names


@pytest.fixture
def project(stoker):
    """A home that works in a project's folder."""
    stoker.work = stoker.work / "project"
    for name in (
        "train.py",
        "tools/eval.py",
        "trainer/__init__.py",
        "trainer/task.py",
        "loose/one.py",
        "plain.sh",
    ):
        stoker.write(name)
    stoker.write("run.sh", "#!/bin/sh\n", 0o755)
    return stoker


MISSING = {
    "python trian.py": "did you mean train.py?",
    "python3.11 -u -W ignore -Xdev 'no such.py' --lr 0.1": "script no such.py is not in",
    "A=1 B=$HOME /usr/bin/python3 \\\n  gone.py >log 2>&1": "script gone.py",
    "python gone.py --lr {lr} --out $STOKER_OUTPUT | tee log": "script gone.py",
    "cd tools && python train.py": "sought as tools/train.py",
    "cd tols && python eval.py": "folder tols is not in",
    "cd tools || exit 1\npython gone.py": "tools/gone.py",
    "# a comment\nset -e; export A=b; echo go; mkdir -p out; python gone.py; echo done": "script gone.py",
    "module load cuda\nsource ~/env/bin/activate\nconda activate ml\npython gone.py": "script gone.py",
    "python -m trainer.tsak": "did you mean task.py?",
    "python -um trainer": "trainer/__main__.py is not in",
    "python -m train.py": "without .py",
    "torchrun --standalone --nproc_per_node $N --nnodes=1 gone.py": "script gone.py",
    "torchrun --nproc-per-node 2 -m trainer.gone": "module trainer.gone",
    "python -m torch.distributed.run --nnodes 2 gone.py": "script gone.py",
    "accelerate launch --multi_gpu --num_processes 2 gone.py": "script gone.py",
    "deepspeed --num_gpus 2 gone.py --deepspeed": "script gone.py",
    "mpirun -np 2 --mca btl self -x A python gone.py": "script gone.py",
    "exec env A=1 timeout 5m nice -n 1 srun -n 1 ./gone": "program ./gone",
    "bash -euo pipefail gone.sh": "script gone.sh",
    "sh -c 'cd tools && python gone.py'": "tools/gone.py",
    "./plain.sh": "chmod +x",
    "python /no/such/script.py": "does not exist",
}

UNCERTAIN = (
    "python train.py gone.txt --config=gone.yaml",
    "cd tools && python eval.py",
    "cd tools; python ../train.py",
    "./run.sh && python made.py",
    "echo 'print(1)' >made.py; python made.py",
    "cat >made.py <<END\npython gone.py\nEND\npython made.py",
    "python gone.py || python train.py",
    "(python gone.py\n) || true",
    "[ -f gone.py ] && python gone.py",
    "if false; then python gone.py; fi",
    "python() { :; }; python gone.py",
    "python gone.py $(touch gone.py)",
    "python $SCRIPT; python gone.py",
    "python tr*.py",
    "python '{script}.py'",
    "cd $HOME && python gone.py",
    "cd tools & python train.py",
    "mkdir out && cd out && python ../train.py",
    "source run.sh; python gone.py",
    "python -c 'print(1)' gone.py",
    "python - gone.py",
    "python -m http.server",
    "python -m pytest gone.py",
    "python -m trainer.task",
    "python -m loose.one",
    "python -I -m trainer.gone",
    "torchrun --new-option gone.py train.py",
    "mpirun -wdir /tmp python gone.py",
    "srun --chdir=/tmp python gone.py",
    "bash ldd",
    "gone.py",
    "echo python gone.py",
    "python 'gone.py",
)


@pytest.mark.parametrize("package", [None, "."])
def test_what_must_be_missing_is_refused(project, package):
    for run, words in MISSING.items():
        message = refusal(project, run=run, package=package)
        assert words in message, run
        assert "--no-check" in message


@pytest.mark.parametrize("package", [None, "."])
def test_what_may_be_there_passes_in_silence(project, package):
    for run in UNCERTAIN:
        assert warning(project, run=run, package=package) == "", run


def test_a_refused_job_is_not_made_unless_the_check_is_off(project):
    assert "gone.py" in project.fail("run", "python3", "gone.py")
    assert "gone.py" in project.fail("submit", "-u", ".", "--", "python3", "gone.py")
    assert project.jobs() == []
    assert project.wait(project.submit("--no-check", "python3", "gone.py"))["exit_code"] == 2
    accept(project, run="python3 gone.py", check=False)


def test_every_form_of_a_command_is_read(project):
    roles = {"ps": {"run": "python train.py"}, "worker": {"run": ["python", "$gone.py"]}}
    assert "role worker: the script $gone.py" in refusal(project, roles=roles)
    assert "trainer/gone.py" in refusal(project, module="trainer.gone", package=".")
    assert "trainer/gone.py" in refusal(project, module="trainer.gone", python="~/bin/pypy")
    assert "it has tools/eval.py" in refusal(project, run="python eval.py", package=".")
    assert "gone.py" in refusal(project, run="python gone.py", workdir=str(project.work / "tools"))
    accept(project, run="python eval.py", workdir=str(project.work / "tools"))
    assert "script ./gone.sh" in refusal(project, setup="sh ./gone.sh", run="true")
    assert "gone\\x1b[2J.py" in refusal(project, run=["python", "gone\x1b[2J.py"])

    script = "#!/bin/bash\n#SBATCH -c 1\nmodule purge\ncd $SLURM_SUBMIT_DIR\nsrun python gone.py\n"
    assert "script gone.py" in project.fail("submit", project.write("job.sbatch", script))


def test_a_resubmitted_job_is_checked_where_it_ran(project):
    job = project.submit("python3", "train.py")
    project.succeed(job)
    project.succeed(int(project.run("resubmit", job, cwd="/").stdout))
    (project.work / "train.py").unlink()
    assert "train.py is not in" in project.fail("resubmit", job)


def test_setup_may_provide_a_script(project):
    assert "gone.py" in refusal(project, setup="module load cuda; export A=1", run="python gone.py")
    assert warning(project, setup="git clone somewhere .", run="python gone.py") == ""
    assert warning(project, setup="cd tools", run="python eval.py") == ""
    project.run("server", "stop")
    project.configure(local={"setup": "touch made.py"})
    project.succeed(project.submit("-u", ".", "python3", "made.py"))


def test_a_module_that_may_be_installed_gets_a_warning_at_most(project):
    assert "did you mean trainer.task?" in warning(project, module="trainr.task")
    assert "loose/two.py is not in" in warning(project, module="loose.two", package=".")
    assert warning(project, module="other.task", package=".") == ""
    project.write("trainer/fast.pyc")
    assert warning(project, module="trainer.fast", package=".") == ""


def test_what_is_here_and_not_shipped_is_named_with_a_fix_that_works(project):
    project.write(".gitignore", "local/\nout/\n")
    project.write(".stokerignore", "secret\n")
    for name in ("local/go.py", "local/a.yaml", "secret/key", "out/old", "../shared.yaml", "../up.py"):
        project.write(name)

    def said(run):
        return warning(project, run=run, package=".")

    assert "add the line !/local/go.py to" in refusal(project, run="python local/go.py", package=".")
    assert "outside the package" in refusal(project, run="python ../up.py", package=".")
    assert "so write eval.py" in refusal(project, run="python tools/eval.py", package="tools")
    assert "train.py exists here, but outside" in refusal(project, run="python train.py", package="tools")
    for words in ("--config=local/a.yaml", "--config local/a.yaml", "config=./local/a.yaml", "<local/a.yaml"):
        assert "git ignores it" in said(f"python train.py {words}")
    assert "git ignores it" in said("accelerate launch --config_file local/a.yaml train.py")
    assert "module local.go is not shipped" in said("python -m local.go")
    assert ".stokerignore keeps secret out" in said("python train.py secret/key")
    assert "outside the package" in said("python train.py ../shared.yaml")
    assert said("python train.py --output_dir out . ..") == said("mkdir -p out; python train.py out") == ""
    assert warning(project, run="python local/go.py local/a.yaml") == ""

    project.write(".stokerignore", "!/local/go.py\n!/local/a.yaml\n")
    submitted = project.run("submit", "-u", ".", "python3 local/go.py && cat local/a.yaml")
    assert submitted.stderr == ""
    project.succeed(int(submitted.stdout))


def test_a_framework_that_is_not_up_may_yet_make_a_file(project):
    made = project.work / "made"
    framework = {"type": "mpi", "setup": f"mkdir {made}; touch {made}/it.py"}
    assert warning(project, run=f"python {made}/it.py", framework=framework) == ""
    assert warning(project, run="python it.py", workdir=str(made), framework=framework) == ""
    assert "gone.py" in refusal(project, run="python gone.py", package=".", framework=framework)


def test_an_earlier_job_may_yet_make_a_file(project):
    made = project.work / "made"
    after = ["--after", project.submit("until [ -e go ]; do sleep 0.05; done; mkdir made; touch made/it.py")]
    jobs = [
        project.submit(*after, "python3", "made/it.py"),
        project.submit(*after, "--workdir", made, "python3", "it.py"),
        project.submit(*after, "-u", ".", "python3", made / "it.py"),
    ]
    assert "made/it.py" in project.fail("submit", *after, "-u", ".", "python3", "made/it.py")
    project.write("go")
    for job in jobs:
        project.succeed(job)


def test_a_sweep_is_checked_but_for_its_placeholders(project):
    sweep = {"parameters": {"script": ["train", "tools/eval"]}}
    assert warning(project, run=["python", "{script}.py"], package=".", sweep=sweep) == ""
    assert "gone.py" in refusal(project, run=["python", "gone.py", "{script}"], package=".", sweep=sweep)


def test_a_link_may_lead_anywhere(project):
    (project.work / "data").symlink_to("/no/such/place")
    assert warning(project, run="python data/gone.py", package=".") == ""
    assert warning(project, run="cd data && python -m trainer.gone", package=".") == ""


def test_an_archive_is_checked_by_its_listing(project):
    with tarfile.open(project.work / "code.tar", "w") as archive:
        archive.add(project.work / "tools", "code-1.0")
    accept(project, run="python eval.py", package="code.tar")
    assert "did you mean eval.py?" in refusal(project, run="python evl.py", package="code.tar")


def test_an_image_has_paths_of_its_own(project):
    data = project.write("../data/set").parent
    image = {"image": "localhost/any", "package": "."}
    assert warning(project, run="python /workspace/train.py /etc/hosts", **image) == ""
    assert warning(project, run="bash entry.sh", **image) == ""
    assert "gone.py" in refusal(project, run="python gone.py", **image)
    assert "--mount" in warning(project, run=f"python train.py --data {data}", **image)
    assert warning(project, run=f"python train.py --data {data}/set", mounts=[str(data)], **image) == ""
    assert "write ./train.py" in warning(project, run=f"python {project.work}/train.py", **image)
    assert warning(project, run=f"python {project.work}/train.py {data}", package=".") == ""


@in_lab
def test_a_remote_cloud_has_paths_of_its_own(stoker_on):
    stoker = stoker_on("ssh")
    outside = stoker.write("../vocabulary.txt").resolve()
    stoker.write("train.py")
    assert "gone.py is not in the package" in stoker.fail("submit", *stoker.flags, "python3", "gone.py")
    assert "unless far has it too" in warning(stoker, cloud="far", run=f"python3 train.py {outside}")
    assert warning(stoker, cloud="far", package=".", run="python3 /only/there.py") == ""
    assert warning(stoker, cloud="far", workdir="/tmp", run="python3 there.py") == ""


# Mounts and `workdir`


def test_a_missing_mount_or_workdir_is_refused_here(stoker):
    odd = stoker.write("it's a $(file)\n")
    image = {"image": "localhost/any", "run": "true"}
    assert "workdir /no/such does not exist on this machine" in refusal(stoker, workdir="/no/such", run="true")
    assert "is not a folder" in refusal(stoker, workdir=str(odd), run="true")
    message = refusal(stoker, mounts=[f"{odd}:/a", "~/gone:/b"], package="none", **image)
    assert "mount source" in message
    assert "/gone does not exist" in message
    assert "--no-check" in message
    accept(stoker, mounts=[f"{odd}:/a"], package="none", **image)
    accept(stoker, mounts=[f"{stoker.work}:/inside"], workdir="/inside", **image)
    assert stoker.wait(stoker.submit_spec(workdir="/no/such", run="true", check=False))["state"] == "failed"


@in_lab
def test_one_host_that_could_run_the_job_must_have_its_folder(stoker_on, cleanups):
    stoker = stoker_on("ssh")
    folder = f"/home/lab/{stoker.root.name}-data"
    job = {"cloud": "far", "run": "true", "workdir": f"~/{stoker.root.name}-data"}
    wait_until(lambda: attempt(stoker, **job).returncode, "both hosts to answer")
    message = refusal(stoker, **job)
    assert all(words in message for words in ("does not exist on box", "box1", "box2"))
    stoker.lab.run("box2", "mkdir", folder)
    cleanups.callback(stoker.lab.run, "box2", "rmdir", folder)
    accept(stoker, **job)


@in_lab
def test_a_host_that_is_out_of_reach_may_have_the_folder(stoker_on):
    stoker = stoker_on("ssh", cloud={"hosts": ["box1", "nowhere"]})
    accept(stoker, cloud="far", run="true", workdir="/no/such")


@in_lab
def test_a_login_node_speaks_only_for_shared_folders(stoker_on):
    stoker = stoker_on("slurm-login")
    job = {"cloud": "far", "run": "true"}
    assert "workdir ~/no/such does not exist on far" in refusal(stoker, workdir="~/no/such", **job)
    assert "mount source" in refusal(stoker, image="/any.sif", package="none", mounts=["~/gone:/data"], **job)
    stoker.lab.run("login", "ln", "-s", "/scratch/on/nodes", stoker.remote_root / "scratch")
    for folder in ("/scratch/on/nodes", "/tmp/no/such", f"{stoker.remote_root}/scratch/run", "/root/closed"):
        accept(stoker, workdir=folder, **job)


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


def test_a_hung_sinfo_ends_with_the_server(stoker):
    """It needs no Slurm, since the stand-in never answers."""
    stoker.configure(clouds={"far": {"type": "slurm", "root": str(stoker.root / "far")}})
    stoker.env["PATH"] = f"{stoker.root}/bin:{stoker.env['PATH']}"
    replace_sinfo(stoker, f"echo $$ >{stoker.work}/pid; exec sleep 1000")
    accept(stoker, **on())
    pid = read_pid(stoker.work / "pid")
    stoker.run("server", "stop")
    wait_until(lambda: not processes.arguments_of(pid), "sinfo to end")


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
