"""pueue, Slurm and Ray Jobs behind the interface of queues.py. They run only on a host of the lab, as root."""

import http.client
import itertools
import json
import os
import shlex
import subprocess
from abc import abstractmethod
from contextlib import closing
from pathlib import Path
from typing import Any

from figures import require
from harness.processes import arguments_of
from queues import PATIENCE, SLOTS, UNFINISHED, Queue, poll
from usage import family


class Peer(Queue):
    """Its daemons are children of this process. What they leave behind ends with the lab."""

    def __init__(self, program: str, folder: Path, **variables: str) -> None:
        super().__init__(program, folder, **variables)
        self.log = folder / "log"
        self.children: list[subprocess.Popen[bytes]] = []

    def serve(self, *command: str | Path) -> None:
        """The daemon that holds the queue is started last."""
        with self.log.open("a") as log:
            child = subprocess.Popen(
                command,
                env=self.environment,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                start_new_session=True,
            )
        self.children.insert(0, child)

    @abstractmethod
    def start(self) -> None:
        """Starts that one, and waits until it serves."""

    def recover(self) -> None:
        self.children.pop(0).wait(PATIENCE)
        self.start()

    def output_if_any(self, *command: str | Path) -> str:
        """For a command that fails while a daemon starts."""
        result = self.attempt(*command)
        return result.stdout if result.returncode == 0 else ""

    def require_started(self, has_started: bool) -> None:
        log = self.log.read_text(errors="replace")
        require(has_started, f"{self.name} has not started in {PATIENCE} s:\n{log[-2000:]}")

    def daemons(self) -> list[int]:
        return [pid for child in self.children for pid in family(child.pid)]

    def close(self) -> None:
        for child in self.children:
            child.kill()
            child.wait()


class Pueue(Peer):
    name = "pueue"
    has_timer = True

    def __init__(self, folder: Path) -> None:
        super().__init__("/run/pueue/bin/pueue", folder, XDG_RUNTIME_DIR=str(folder))
        self.start()
        self.call("parallel", str(SLOTS))

    def start(self) -> None:
        self.serve(f"{self.program}d")
        self.require_started(poll(lambda: self.output_if_any(self.program, "status")))

    def submit(self, *command: str | Path) -> str:
        return self.call("add", "--print-task-id", "--escape", "--", *command).strip()

    def states(self) -> dict[str, str]:
        def state_of(status: dict[str, Any]) -> str:
            """Such as {"Queued": {...}}, {"Done": {"result": "Killed"}} or {"Done": {"result": {"Failed": 1}}}."""
            result = status["Done"]["result"] if "Done" in status else status
            word: str = result if isinstance(result, str) else next(iter(result))
            return "succeeded" if word == "Success" else word.lower()

        tasks = json.loads(self.call("status", "--json"))["tasks"]
        return {job: state_of(task["status"]) for job, task in tasks.items()}

    def list_jobs(self) -> str:
        return self.call("status")

    def cancel_all(self) -> None:
        self.call("reset", "--force")
        require(poll(lambda: "Running" in self.call("group", "--json")), "pueue has not finished its reset")

    def version(self) -> str:
        return self.call("--version").split()[1]

    def recover(self) -> None:
        """It comes back paused if jobs were queued."""
        super().recover()
        self.call("start")


class Slurm(Peer):
    """One node. Only what a host of the lab needs is set: it has no cgroups of its own, and no mail."""

    name = "Slurm, default"
    has_timer = True
    # A job's end sets off a pass up to batch_sched_delay (3 s) later, and the next is as long after that.
    rest = 6.0
    saving_delay = 6.0
    tuning = ""
    CONFIGURATION = """
        ClusterName=bench
        SlurmctldHost=laptop
        SlurmUser=root
        StateSaveLocation={folder}/state
        SlurmdSpoolDir={folder}/spool
        MailProg=/bin/true
        ProctrackType=proctrack/pgid
        SelectType=select/cons_tres
        SelectTypeParameters=CR_CPU
        SlurmdParameters=config_overrides
        NodeName=laptop CPUs={slots}
        PartitionName=bench Nodes=laptop Default=YES
    """

    def __init__(self, folder: Path) -> None:
        super().__init__("/usr/bin/sbatch", folder, SLURM_CONF=str(folder / "slurm.conf"))
        (folder / "slurm.conf").write_text(self.CONFIGURATION.format(folder=folder, slots=SLOTS) + self.tuning)
        key = folder / "key"
        key.write_bytes(os.urandom(128))
        key.chmod(0o600)
        files = (f"--{kind}-file={folder / kind}" for kind in ("key", "pid", "seed"))
        self.serve("/usr/sbin/munged", "--foreground", "--force", *files)
        self.require_started(poll(lambda: self.output_if_any("munge", "--no-input")))
        self.serve("/usr/sbin/slurmd", "-D")
        self.start()

    def start(self) -> None:
        self.serve("/usr/sbin/slurmctld", "-D")
        ask = ("sinfo", "--noheader", "--format=%t")
        self.require_started(poll(lambda: self.output_if_any(*ask).strip() in ("idle", "mix", "alloc")))

    def submit(self, *command: str | Path) -> str:
        return self.call("--parsable", "--wrap", f"exec {shlex.join(map(str, command))}").strip()

    def states(self) -> dict[str, str]:
        words = {"pending": "queued", "completing": "running", "completed": "succeeded"}
        lines = self.run("/usr/bin/squeue", "--noheader", "--states=all", "--format=%i %T").lower().splitlines()
        return {job: words.get(state, state) for job, state in map(str.split, lines)}

    def list_jobs(self) -> str:
        return self.run("/usr/bin/squeue")

    def cancel_all(self) -> None:
        self.run("/usr/bin/scancel", "--partition=bench")

    def version(self) -> str:
        return self.call("--version").split()[1]


class TunedSlurm(Slurm):
    """Only with an epilog does Slurm refill a slot the moment that a job ends."""

    name = "Slurm, tuned"
    rest = 0.3
    tuning = """
        SchedulerParameters=batch_sched_delay=0,sched_min_interval=0,sched_interval=1
        Epilog=/bin/true
        EpilogMsgTime=1
    """


class Ray(Peer):
    """Ray reaches out by default. RAY_*, the empty file and tests/lab/sitecustomize.py stop that."""

    name = "Ray Jobs"
    rest = 0.5
    ADDRESS = "127.0.0.1:8265"

    def __init__(self, folder: Path) -> None:
        variables = {"RAY_USAGE_STATS_ENABLED": "0", "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0"}
        variables |= {"PATH": "/run/ray/bin:/usr/bin:/bin", "PYTHONUNBUFFERED": "1"}
        super().__init__("/run/ray/bin/ray", folder, **variables)
        (folder / "ray_bootstrap_config.yaml").write_text("{}")
        self.names = (f"job-{number}" for number in itertools.count())
        self.start()

    def start(self) -> None:
        """With --block it ends its own processes when one has died. `ray stop` would kill others' too, by name."""
        sizes = (f"--num-cpus={SLOTS}", "--num-gpus=0", "--object-store-memory=100000000")
        places = ("--node-ip-address=127.0.0.1", f"--temp-dir={self.folder}")
        self.log.write_text("")
        self.serve(self.program, "start", "--head", "--block", "--disable-usage-stats", *sizes, *places)
        self.require_started(poll(lambda: "Ray runtime started" in self.log.read_text()))

    def request(self, path: str = "", body: object = None) -> Any:
        with closing(http.client.HTTPConnection(self.ADDRESS, timeout=PATIENCE)) as connection:
            method, text = ("GET", None) if body is None else ("POST", json.dumps(body))
            connection.request(method, f"/api/jobs/{path}", text)
            response = connection.getresponse()
            require(response.status == http.HTTPStatus.OK, f"Ray answers {response.status} for /api/jobs/{path}")
            return json.load(response)

    def submit(self, *command: str | Path) -> str:
        job = next(self.names)
        flags = (f"--address=http://{self.ADDRESS}", "--no-wait", "--entrypoint-num-cpus=1")
        self.call("job", "submit", *flags, f"--submission-id={job}", "--", *command)
        return job

    def enqueue(self) -> str:
        job = next(self.names)
        self.request(body={"submission_id": job, "entrypoint": "true", "entrypoint_num_cpus": 1})
        return job

    def states(self) -> dict[str, str]:
        return {job["submission_id"]: job["status"].lower().replace("pending", "queued") for job in self.request()}

    def list_jobs(self) -> str:
        return self.call("job", "list", f"--address=http://{self.ADDRESS}")

    def cancel_all(self) -> None:
        for job, state in self.states().items():
            if state in UNFINISHED:
                self.request(f"{job}/stop", {})

    def version(self) -> str:
        return self.call("--version").split()[-1]

    def daemons(self) -> list[int]:
        """The jobs are in the memory of gcs_server."""
        return sorted(
            super().daemons(), key=lambda pid: not "".join(arguments_of(pid)[:1]).endswith("/gcs_server")
        )
