"""Holds what Stoker says of each job against what the job wrote in the ledger, and against the faults."""

import http.client
import json
import os
from collections import Counter, defaultdict
from contextlib import contextmanager, suppress
from datetime import datetime
from pathlib import Path

from chaos.load import PATIENCE
from harness import Api, processes, wait_until
from harness.api import UnixConnection

# Seconds for which a crash of its controller may cost jobs their lives.
SLURM_AFTERMATH = 15


def connect_as_owner(path):
    """The server may be another user's, on a host of the lab."""
    own, socket = os.geteuid(), os.open(path, os.O_PATH)
    connection = UnixConnection(f"/proc/self/fd/{socket}")
    os.seteuid(os.fstat(socket).st_uid)
    try:
        connection.connect()
    finally:
        os.seteuid(own)
        os.close(socket)
    return connection


class Audit:
    def __init__(self, stoker, load, faults):
        self.stoker = stoker
        self.load = load
        self.faults = faults
        server = stoker.server()
        root = f"/proc/{server['pid']}/root"
        self.api = Api(lambda: connect_as_owner(root + server["socket"]))
        self.home = Path(f"{root}{stoker.home}")
        self.outcomes = Counter()
        self.lines = []
        self.notes = defaultdict(set)  # by (name, attempt, rank)

    def run(self, submitted):
        """Returns how many jobs had each end."""
        kept = [work for work in submitted if work.id and work.fate != "delete"]
        try:
            self.stoker.run("wait", *(work.id for work in kept), status=None, timeout=PATIENCE)
            self._check_list(kept)
            self._read_ledger(submitted)
            for work in kept:
                self._check_work(work)
            self._check_nothing_is_left(kept)
        finally:
            complaints = set((self.home / "server.log").read_text().splitlines(keepends=True))
            print(*(line for line in complaints if "the disk that holds" not in line), sep="", end="")
        self.outcomes["deleted"] = sum(work.fate == "delete" and bool(work.id) for work in submitted)
        self.outcomes["refused"] = sum(not work.id for work in submitted)
        return self.outcomes

    # Nothing accepted is lost or run twice.

    def _check_list(self, kept):
        def listed():
            return {job["id"]: job["name"] for job in self.api.get("/jobs?all=true")}

        # A deletion is put off while the job's host is out of reach.
        with suppress(AssertionError):
            wait_until(lambda: len(listed()) <= len(kept))
        assert listed() == {work.id: work.name for work in kept}

    def _read_ledger(self, submitted):
        self.lines = self.load.ledger.read_text().splitlines()
        assert not [line for line, count in Counter(self.lines).items() if count > 1], "tasks ran twice"
        accepted = {work.name for work in submitted if work.id}
        for line in self.lines:
            name, attempt, rank, note = line.split()
            assert name.split("-")[0] in accepted, f"a job that was refused has run: {line}"
            assert note != "crowded", f"it was given a core that was not yet free: {line}"
            self.notes[name, int(attempt), int(rank)].add(note)

    # The state is true.

    @contextmanager
    def _explaining(self, work, job):
        try:
            yield self.api.get(f"/jobs/{job}/events")
        except (AssertionError, http.client.HTTPException):
            print(work.name, {key: value for key, value in vars(work).items() if key not in ("followed", "after")})
            print(*(line for line in self.lines if line.split()[0].split("-")[0] == work.name), sep="\n")
            print("runners killed in:", [pair for pair in self.faults.killed_attempts if pair[0] == job])
            for event in self.api.get(f"/jobs/{job}/events"):
                print(json.dumps(list(event.values())))
            raise

    def _check_work(self, work):
        job = self.api.get(f"/jobs/{work.id}")
        if not work.trials:
            self._check_job(work, job)
            return
        trials = [self.api.get(f"/jobs/{trial['id']}") for trial in self.api.get(f"/jobs/{work.id}/trials")]
        for trial in trials:
            self._check_job(work, trial)
        with self._explaining(work, work.id):
            states = Counter(trial["state"] for trial in trials)
            assert all(job["sweep"][state] == states[state] for state in ("succeeded", "failed", "stopped"))
            assert sorted(trial["trial"]["number"] for trial in trials) == list(range(1, len(trials) + 1))
            ran = {name for name, _, _ in self.notes if name.startswith(f"{work.name}-")}
            assert ran <= {trial["name"] for trial in trials}
            if work.fate == "finish":
                assert len(trials) == work.trials
                assert job["state"] == ("succeeded" if states["succeeded"] else "failed")

    def _check_job(self, work, job):
        with self._explaining(work, job["id"]) as events:
            attempts = [*job["earlier_attempts"], job]
            assert all(attempt <= job["attempt"] for name, attempt, _ in self.notes if name == job["name"])
            assert len(attempts) <= work.retries + 1
            for attempt in attempts:
                self._check_end(work, job, attempt)
            if any("overlapped" in notes for (name, _, _), notes in self.notes.items() if name == job["name"]):
                assert self._may_leave_processes(job["id"], 1), "an earlier attempt's processes still lived"
            if job["cause"] in ("exit", "node-lost") and work.fate == "finish":
                assert len(attempts) == work.retries + 1, "it was not tried again"
            assert job["state"] == {None: "succeeded", "user": "stopped", "dependency": "stopped"}.get(
                job["cause"], "failed"
            )
            if work.after:
                has_succeeded = self.api.get(f"/jobs/{work.after.id}")["state"] == "succeeded"
                assert has_succeeded != (job["cause"] == "dependency")
            self._check_logs(work, job, events)
        self.outcomes[job["cause"] or "succeeded"] += 1

    def _check_end(self, work, job, attempt):
        """Every end needs its evidence, and one that was not planned needs its fault."""
        number, cause, message = attempt["attempt"], attempt["cause"], attempt["message"]
        notes = [self.notes.get((job["name"], number, rank), set()) for rank in range(work.replicas)]
        if cause in ("node-lost", "signal", "start", "user") and self._may_be_slurms_doing(job, message):
            self.faults.killed_attempts.add((job["id"], number))
            return
        was_killed = (job["id"], number) in self.faults.killed_attempts
        if cause is None:
            assert all("succeeded" in of_task for of_task in notes)
        elif cause == "exit":
            assert "failed" in notes[-1] and attempt.get("exit_code", 3) == 3
        elif cause in ("node-lost", "signal"):
            # A task's process has its runner's name until it becomes the command.
            assert was_killed
        elif cause == "user":
            assert work.fate == "stop"
        elif cause == "timeout":
            assert work.fate == "timeout"
        elif cause == "dependency":
            assert work.after and not any(notes)
        else:
            assert cause in ("start", "setup") and not any(notes)
            assert was_killed or ("No space left" in message and self.faults.counts["disk"])

    def _may_be_slurms_doing(self, job, message):
        """After a crash it kills the jobs that it has forgotten, and those that have been given their numbers."""
        begun, ended = (datetime.fromisoformat(job[key]).timestamp() for key in ("submitted_at", "ended_at"))
        is_near = any(begun - SLURM_AFTERMATH < time < ended for time in self.faults.slurm_crashes)
        return is_near and "no longer knows" not in message and not message.startswith("stopped ")

    def _check_logs(self, work, job, events):
        """A log is whole, unless its runner was killed or Stoker has said that the disk had no room for it."""
        is_cut = self.faults.counts["disk"] and any("cannot write the log" in event["message"] for event in events)
        of_first_task = ""
        for attempt in range(1, job["attempt"] + 1):
            for rank in range(work.replicas):
                query = f"stream=stdout&attempt={attempt}&task={rank}"
                log = self.api.request("GET", f"/jobs/{job['id']}/logs?{query}")
                assert log.status == 200, log.body
                text, notes = log.body.decode(), self.notes.get((job["name"], attempt, rank), set())
                of_first_task += text if rank == 0 else ""
                expected = work.output(job["name"], attempt, rank) if notes else ""
                is_whole = "printed" in notes and (job["id"], attempt) not in self.faults.killed_attempts
                if not is_cut:
                    is_sound = text == expected if is_whole else expected.startswith(text)
                    assert is_sound, f"{query} has {len(text)} of {len(expected)} bytes: {text[:50]!r}"
        assert all(text == of_first_task for text in work.followed), "a follower saw something else"

    # Nothing is left behind.

    def _may_leave_processes(self, job, attempt):
        """On a node, only Slurm can clean up after a runner. The lab's has no cgroups to do that with."""
        is_slurm = not self.load.is_local and "slurm" in self.stoker.target.parts
        return is_slurm and (job, attempt) in self.faults.killed_attempts

    def _check_nothing_is_left(self, kept):
        stoker = self.stoker

        for pid in processes.mentioning(f"EVIDENCE={self.load.evidence}"):
            variables = processes.variables_of(pid)
            if "STOKER_ATTEMPT" in variables:
                attempt = int(variables["STOKER_JOB_ID"]), int(variables["STOKER_ATTEMPT"])
                assert self._may_leave_processes(*attempt), f"{attempt} left {processes.arguments_of(pid)}"
                processes.kill(pid)
        assert not list(stoker.scratch.iterdir())
        wait_until(lambda: not stoker.processes("run"), "the runners to exit")
        if stoker.cgroup:
            left = stoker.cgroup.children()
            assert not left, left
        if not self.load.is_local:
            wait_until(lambda: not stoker.containers(), "the pods to be removed", PATIENCE)
        stoker.run("delete", "--outputs", *(work.id for work in kept), timeout=PATIENCE)
        stoker.run("gc")
        left = [path for name in ("jobs", "logs") for path in (self.home / name).rglob("*") if path.is_file()]
        if not self.load.is_local:
            # There, the plan of a job that a crash kept from being stored stays.
            remote = stoker.lab.path(stoker.target.hosts[0], stoker.remote_root / "jobs")
            left += [path for path in remote.rglob("*") if path.is_file() and not path.name.startswith("plan")]
        assert not left, "\n".join(map(str, left))
