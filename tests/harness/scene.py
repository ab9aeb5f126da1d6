"""A day's work on a server, for the console to show: a sweep, a gang, a failure, and names in several scripts."""

from types import SimpleNamespace

from harness.driver import REPOSITORY

TRAINING = (REPOSITORY / "tests/stand_ins/training.py").read_text()
QUEUES = {
    "dgx": {
        "description": "The big machine",
        "gpu": "A100",
        "max_time": "2d",
        "user_quota": {"gpus": 6},
        "presets": {"one": {"gpu": 1, "cpu": 1, "memory": "512M"}, "four": {"gpu": 4, "cpu": 2, "memory": "1G"}},
    },
    "spare": {"description": "Idle cards, until dgx wants them", "priority": -10, "preemptible": True},
}


def set_scene(stoker):
    """Needs 8 GPUs and QUEUES. Returns the jobs' ids."""

    def train(name, *arguments, **spec):
        command = ["python3", "train.py", *arguments]
        return stoker.submit_spec(name=name, package="code", run=command, **{"resources": {"gpu": 1}, **spec})

    stoker.write("code/train.py", TRAINING)
    jobs = SimpleNamespace()
    stoker.submit_spec(name="数据预处理", run="echo 完成")
    stoker.submit_spec(name="تقييم-النموذج", run=["echo", "done"])
    jobs.baseline = train("resnet50-baseline", "--lr", "0.1", env={"SEED": "007"})
    stoker.write("code/train.py", TRAINING.replace("ResNet-50", "Wide ResNet-50"))
    jobs.wider = train("resnet50-wider", "--lr", "0.01", env={"SEED": "42"}, timeout="12h")
    jobs.failed = train("llama-finetune", "--batch", "1024", "--crash", retries=1, retry_on=["gpu-memory"])
    parameters = {"lr": ["0.1", "0.01", "1e-4"], "batch": ["128", "512"]}
    sweep = {"parameters": parameters, "minimize": "loss"}
    jobs.sweep = train("tune-resnet", "--lr", "{lr}", "--batch", "{batch}", sweep=sweep)
    for job in vars(jobs).values():
        stoker.wait(job)
    roles = {"chief": {}, "worker": {}}
    jobs.gang = train("vit-pretrain", "--stay", roles=roles, resources={"gpu": 2, "memory": "512M"})
    stoker.wait_for_output(jobs.gang, "=")
    jobs.waiting = train("vit-large", preset="four", resources={})
    jobs.framework = stoker.launch("--type", "mpi", "-n", "pool", "-c", "0.5")
    return jobs
