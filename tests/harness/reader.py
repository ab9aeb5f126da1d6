"""A reader of the manual, who types its shell blocks into a terminal in the lab.

The reader's folder has the files that the pages speak of. Names that the lab cannot have are replaced, since it
has no route out: STAND_INS lists them.
"""

import copy
import re
import shutil
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

from harness.driver import ENDED, REPOSITORY
from harness.lab import BEHIND_LOGIN, PATH, TARGETS, install_in
from harness.notebook import MOUNTED, jupyter_flags
from harness.storage import KEY, ObjectStore
from harness.terminal import Terminal

PATIENCE_FOR_A_BLOCK = 300
TRAIN = """
import os, time
for step in range(1, 4):
    print(f"step={step} loss={1 / step:.2f}", flush=True)
with open(os.path.join(os.environ["STOKER_OUTPUT"], "model.pt"), "w") as model:
    model.write("weights")
time.sleep(int(os.environ.get("LINGER", 0)))
"""
FILES = {
    "train.py": TRAIN,
    "prepare.py": "print('prepared')",
    "train.sh": "torchrun train.py",
    "solver": "#!/bin/sh\necho rank $OMPI_COMM_WORLD_RANK",
    "job.yaml": "run: python3 train.py",
    "job.sbatch": "#!/bin/bash\n#SBATCH --time=10\npython3 train.py",
    "photos/cat.jpg": "a cat",
    "runs/notes.txt": "",
    "data/small": "",
    "data.csv": "1,2",
    "id_ed25519": "not a real key",
}
STAND_INS = {
    r"\bpython(?= )": "python3",
    r"python:3\.12|pytorch/pytorch:2\.5\.1": "localhost/python:test",
    r"/data/imagenet": "$PWD/photos",
    r"/backups/": "$PWD/",
    r"pip install transformers": "mkdir /transformers",
    r"\bgpu2\b": "box2",
    r"ssh://alice@workstation": "ssh://login --home $REMOTE_HOME",
}
PRELUDE = """
running() { until stoker exec "$@" true 2>/dev/null; do sleep 0.1; done; }
"""
DEVICES = {"gpus": [{"model": "A100", "count": 16}], "npus": [{"model": "Ascend910", "count": 8}]}
MACHINE = {"cpus": 64, "memory": "512G", **DEVICES}
RAY_SETUP = f"export PATH=/run/ray/bin:{PATH}; echo '{{}}' >~/ray_bootstrap_config.yaml"


@dataclass(frozen=True)
class Setting:
    """What a page takes for granted. Its blocks of one setting run in one home, in their order.

    `needs` are parts of the lab, needs of `extended`, and "trainer". With "ssh" there is the cloud `rack`, with
    "slurm" `hpc`, and with "kubernetes" `k8s`. On a team's server, `user` is "alice" or "admin", its own account.
    """

    needs: tuple = ()
    user: str | None = None
    long: bool = False
    queues: bool = False


@dataclass(frozen=True)
class Run:
    """`before` and `after` are shell code around the block. `typed` has pairs of a prompt and its answer."""

    setting: Setting
    before: str = ""
    after: str = ""
    typed: tuple = ()


@dataclass(frozen=True)
class NotRun:
    reason: str


class Reader:
    def __init__(self, setting, stoker_on, team_on, cleanups):
        self.needs = setting.needs
        self.cleanups = cleanups
        self.stand_ins = dict(STAND_INS)
        if setting.user:
            self._join_team(team_on, setting.user)
        else:
            engines = [engine for engine in ("kubernetes", "docker") if engine in self.needs]
            self.stoker = stoker_on(engines[0] if engines else "local")
            self._name_clouds(setting.queues)
        self.stoker.env["PATH"] = f"/run/stoker:{'/run/frameworks/bin:' * ('frameworks' in self.needs)}{PATH}"
        if "trainer" in self.needs:
            self._install()
        self.stand_ins[r"stoker debug"] = " ".join(["stoker debug", *jupyter_flags(self.stoker)])
        if "seaweedfs" in self.needs:
            self._start_store()
        for name, text in FILES.items():
            self.stoker.write(name, text + "\n", mode=0o755 if text.startswith("#!") else None)
        for path in (REPOSITORY / "examples").rglob("*"):
            if path.is_file() and "__pycache__" not in path.parts:
                self.stoker.write(path.relative_to(REPOSITORY), path.read_bytes(), mode=path.stat().st_mode)

    def _name_clouds(self, has_queues):
        stoker, lab = self.stoker, self.stoker.lab
        remote = f"/home/lab/{stoker.root.name}"
        stoker.env["REMOTE_HOME"] = f"{remote}/home"
        clouds = {}
        if "ssh" in self.needs:
            clouds["rack"] = TARGETS["ssh"].cloud | MACHINE | {"root": remote, "gpu_locks": f"{remote}/locks"}
        if "slurm" in self.needs:
            clouds["hpc"] = BEHIND_LOGIN | {"root": remote} | ({"setup": RAY_SETUP} if "ray" in self.needs else {})
        if "kubernetes" in self.needs:
            clouds["k8s"] = stoker.config["clouds"].pop(stoker.cloud) | {"image": stoker.image("python")}
        for part, hosts in {"ssh": ("box1", "box2"), "slurm": ("login",)}.items():
            for host in hosts if part in self.needs else ():
                lab.up(part)
                self.cleanups.callback(shutil.rmtree, lab.path(host, remote), ignore_errors=True)
        own = {"gpu_locks": f"{stoker.root}/locks", "dataset_cache": {"path": str(stoker.scratch)}}
        stoker.configure(local=MACHINE | own, clouds=clouds)
        if has_queues:
            stoker.configure(queues={"dgx": {"cloud": "rack", "presets": {"four": {"gpu": 4}}}})

    def _join_team(self, team_on, user):
        has_containers = "rootless" in self.needs
        team = team_on(
            "rootless" if has_containers else "local",
            cloud={"allow": {"mounts": [f"{path}:ro" for path in MOUNTED]}},
            queues={"dgx": {"presets": {"one": {"cpu": 1}, "four": {"cpu": 2}}}},
            images=lambda team: {
                "registry": f"registry.test/{team.folder.name}",
                "public": {"torch": "localhost/python:test"},
            },
        )
        if has_containers:
            team.lab.up("registry")
        self.stoker = getattr(team, user)
        self.stoker.env |= dict.fromkeys(("SSL_CERT_FILE", "CURL_CA_BUNDLE"), str(team.certificate))
        self.stoker.env["URL"] = team.url
        self.stand_ins[r"https://stoker\.example\.org:8443"] = team.url

    def _install(self):
        """The trainer needs more of the build than the programs' folder, and needs it on every host."""
        stoker = self.stoker
        stoker.binary = Path(install_in(stoker.lab, stoker.root.name), "stoker")
        self.cleanups.callback(shutil.rmtree, stoker.lab.folder / "public" / stoker.root.name)
        stoker.env["PATH"] = f"{stoker.binary.parent}:{PATH}"
        clouds = stoker.config["clouds"].items()
        stoker.configure(clouds={name: cloud | {"env": {"PATH": stoker.env["PATH"]}} for name, cloud in clouds})

    def _start_store(self):
        lab, host = self.stoker.lab, self.stoker.host
        store = self.cleanups.enter_context(closing(lab.in_network(host, ObjectStore)))
        lab.in_network(host, store.wait_until_ready)
        self.stoker.env |= KEY | {"AWS_ENDPOINT_URL": store.endpoint}
        self.stand_ins[r"https://store\.example\.org"] = store.endpoint

    def _adapt(self, text):
        for pattern, stand_in in self.stand_ins.items():
            text = re.sub(pattern, stand_in, text)
        return text

    def save(self, name, text):
        self.stoker.write(name, self._adapt(text))

    def follow(self, text, run):
        """Every command of the block must succeed."""
        shell = copy.copy(self.stoker)
        script = "\n".join([PRELUDE, run.before, "set -v", self._adapt(text), "set +v", run.after])
        shell.prefix = [*shell.prefix, "bash", "-e", "-o", "pipefail", "-c", script]
        if not run.typed:
            shell.run(timeout=PATIENCE_FOR_A_BLOCK)
            return
        with closing(Terminal(shell)) as terminal:
            for prompt, answer in run.typed:
                terminal.expect(prompt)
                terminal.type(answer)
            terminal.expect("set +v")
            assert terminal.wait() == 0, terminal.unread

    def failed_jobs(self):
        """The names of those that fail, also of those that were only submitted."""
        if unfinished := [job["id"] for job in self.stoker.jobs() if job["state"] not in ENDED]:
            self.stoker.run("wait", *unfinished, status=None)
        return {job["name"]: job["message"] for job in self.stoker.jobs() if job["state"] == "failed"}
