"""Users who submit, follow, stop and delete jobs. Their commands must ride out every fault by themselves."""

import itertools
import json
import random
import threading
from dataclasses import dataclass, field
from pathlib import Path

SCRIPT = Path(__file__).with_name("job.sh")
# Of one user.
UNFINISHED_LIMIT = 3
# Seconds. After an outage the parts of Kubernetes pause for up to a minute.
PATIENCE = 300
# A command gives up on a server that it has lost 50 times in quick succession, and one kill may count twice.
KILLS_BORNE = 25
FOR_EVER = 1000


@dataclass
class Work:
    name: str
    fate: str  # "finish", "timeout", or the command that ends it: "stop" or "delete"
    lines: int
    seconds: float
    replicas: int
    failures: int
    retries: int
    escapes: bool
    is_packaged: bool
    trials: int = 0
    after: "Work | None" = None
    id: int = 0  # stays 0 if it is refused
    followed: list[str] = field(default_factory=list)

    def output(self, name, attempt, rank):
        return f"{name} {attempt} {rank}\n" + "".join(f"{line + 1}\n" for line in range(self.lines)) + "last\n"


def make_work(generator, name):
    (fate,) = generator.choices(["finish", "stop", "delete", "timeout"], [16, 2, 1, 1])
    return Work(
        name,
        fate,
        lines=generator.choices([1, 100, 20_000], [4, 4, 1])[0],
        seconds=generator.choice([0, 0, 0.05, 0.2]) if fate == "finish" else FOR_EVER,
        replicas=generator.choice([1, 1, 1, 1, 2, 3]),
        failures=generator.choice([0, 0, 0, 0, 1, 2]),
        retries=generator.choice([0, 0, 1]),
        escapes=generator.random() < 0.3,
        is_packaged=generator.random() < 0.3,
        trials=generator.choices([0, 3], [9, 1])[0] if fate != "timeout" else 0,
    )


class Load:
    """`evidence` is a folder that every task can write to, on no disk that is filled."""

    def __init__(self, stoker, faults):
        self.stoker = stoker
        self.faults = faults
        self.is_local = not hasattr(stoker, "lab")
        disk = stoker.root if self.is_local else stoker.lab.disk(stoker.target.hosts[0])
        self.evidence = disk / f"{stoker.root.name}-evidence"
        self.evidence.mkdir()
        self.evidence.chmod(0o777)
        self.ledger = self.evidence / "ledger"
        self._code = stoker.write("code/job.sh", SCRIPT.read_text()).parent
        self._names = (f"job{number}" for number in itertools.count(1))
        self._turn = threading.Lock()
        self._ended = threading.Event()
        self._progress = threading.Event()

    def begin(self):
        self._ended.clear()
        self.ledger.write_text("")
        self.ledger.chmod(0o666)

    def end(self):
        self._ended.set()

    def await_progress(self, seconds):
        self._progress.clear()
        self._progress.wait(seconds)

    def work(self, seed):
        """Is one user until end(), and returns all that this user has submitted, once it has ended."""
        generator = random.Random(seed)
        submitted, unfinished = [], []
        while not self._ended.is_set():
            with self._turn:
                work = make_work(generator, next(self._names))
            if generator.random() < 0.1 and work.fate == "finish" and not work.trials and unfinished:
                work.after = unfinished[-1][0]
            is_followed, is_hasty = generator.random() < 0.4, generator.random() < 0.5
            submitted.append(work)
            if not self._submit(work):
                self._ended.wait(0.1)
            elif work.fate in ("stop", "delete"):
                self._end_early(work, is_hasty)
            else:
                unfinished.append((work, is_followed))
            if len(unfinished) >= UNFINISHED_LIMIT:
                self._see_through(*unfinished.pop(0))
        for waiting in unfinished:
            self._see_through(*waiting)
        return submitted

    def _run(self, *arguments):
        """Runs a command, and once more if the server was killed too often for it."""
        kills = self.faults.counts["server"]
        result = self.stoker.run(*arguments, status=None, timeout=PATIENCE)
        if result.returncode and self.faults.counts["server"] - kills >= KILLS_BORNE and arguments[0] != "submit":
            return self._run(*arguments)
        self._progress.set()
        return result

    def _spec(self, work):
        arguments = [work.lines, work.seconds, work.failures, int(work.escapes)]
        slots = range(self.stoker.config["local"]["cpus"] if self.is_local else 0)
        spec = {
            "name": work.name,
            "run": ["sh", "job.sh", *map(str, arguments)],
            "env": {"EVIDENCE": str(self.evidence), "SLOTS": " ".join(map(str, slots))},
            "replicas": work.replicas,
            "grace": "0s",
            "retries": work.retries,
        }
        if work.is_packaged or not self.is_local:
            spec |= {"package": str(self._code), "install": False}
        else:
            spec["workdir"] = str(self._code)
        if not self.is_local and self.stoker.target.engine:
            spec["mounts"] = [f"{self.evidence}:{self.evidence}"]
        if work.retries:
            spec["retry_on"] = ["exit", "node-lost"]
        if work.fate == "timeout":
            spec["timeout"] = "0.3s"
        if work.trials:
            spec["sweep"] = {"parameters": {"x": list(range(work.trials))}, "tolerate": work.trials}
        if work.after:
            spec["after"] = [work.after.id]
        return spec

    def _submit(self, work):
        path = self.stoker.write(f"{work.name}.json", json.dumps(self._spec(work)))
        fillings = self.faults.fillings()
        result = self._run("submit", *([] if self.is_local else self.stoker.flags), path)
        path.unlink()
        if result.returncode:
            is_full = self.faults.disk_was_full_since(fillings) and "is full" in result.stderr
            is_doomed = work.after and "would never start" in result.stderr
            assert is_full or is_doomed or "unreachable: the API server" in result.stderr, result.stderr
        else:
            work.id = int(result.stdout)
        return work.id

    def _end_early(self, work, is_hasty):
        if not is_hasty:
            self.await_progress(1)
        result = self._run(work.fate, *(["--outputs"] if work.fate == "delete" else []), work.id)
        assert result.returncode == 0, result.stderr

    def _see_through(self, work, is_followed):
        if is_followed and not work.trials:
            result = self._run("logs", "--follow", "--task", 0, work.id)
            assert result.returncode == 0, result.stderr
            work.followed.append(result.stdout)
        else:
            self._run("wait", work.id)
