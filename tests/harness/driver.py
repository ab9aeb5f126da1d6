"""Drives the real binary in a home of its own."""

import json
import os
import re
import secrets
import shutil
import subprocess
import tempfile
from contextlib import suppress
from pathlib import Path

from harness import processes
from harness.api import Api
from harness.cgroups import CgroupParent
from harness.waiting import PATIENCE, wait_until

REPOSITORY = Path(__file__).resolve().parents[2]
BINARY = Path(os.environ.get("STOKER_BIN", REPOSITORY / "build/bin/stoker")).absolute()
RUNNER = BINARY.with_name("stoker-runner")
ENDED = ("succeeded", "failed", "stopped")
STARTING = ("queued", "pending", "preparing")
SANITIZER_REPORT = re.compile(rb"ERROR: \w+Sanitizer|\.[ch]:\d+:\d+: runtime error")


def _try_cgroup_parent():
    if os.geteuid() == 0:
        with suppress(OSError):
            return CgroupParent()
    return None


class Stoker:
    """One Stoker home, with 4 CPUs and 4 GiB to hand out whatever the machine has.

    Tests may change how commands run: `binary`, in the folder `work`, with `env`, behind the words in `prefix`.
    Arguments may be text, bytes, paths or numbers.
    """

    def __init__(self, work, home_name="home", cgroups=True, parent=None):
        self.work = Path(work)
        # Tests name images, namespaces and labels after this folder. Those refuse the underscores of mkdtemp().
        self.root = Path(parent or tempfile.gettempdir(), f"stoker-test-{secrets.token_hex(4)}")
        self.root.mkdir(mode=0o700)
        self.home = self.root / home_name
        self.scratch = self.root / "scratch"
        self.reports = self.root / "reports"
        for folder in (self.home, self.scratch, self.reports, self.root / "user"):
            folder.mkdir(mode=0o700, parents=True)
        self.cgroup = _try_cgroup_parent() if cgroups else None
        self.binary = BINARY
        self.prefix = []
        self.env = {
            "PATH": "/usr/bin:/bin:/usr/sbin:/sbin",
            "LANG": "C.UTF-8",
            "HOME": str(self.root / "user"),
            "STOKER_HOME": str(self.home),
            "ASAN_OPTIONS": f"log_path={self.reports}/asan",
            "UBSAN_OPTIONS": f"log_path={self.reports}/ubsan:print_stacktrace=1",
        }
        self.config = {}
        self._spawned = []
        cgroup = self.cgroup.name if self.cgroup else "none"
        self.configure(local={"cpus": 4, "memory": "4G", "cgroup": cgroup, "scratch": str(self.scratch)})

    def configure(self, **sections):
        """Merges keys into config.yaml, as in `configure(local={"cpus": 1})`. The next server reads them."""
        for name, value in sections.items():
            self.config[name] = {**self.config.get(name, {}), **value} if isinstance(value, dict) else value
        (self.home / "config.yaml").write_text(json.dumps(self.config, indent=2, ensure_ascii=False))

    def write(self, name, content="", mode=None):
        """Writes text or bytes to a file in `work`, making its folders, and returns its path."""
        path = self.work / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(os.fsencode(content))
        if mode is not None:
            path.chmod(mode)
        return path

    # Commands

    def spawn(self, *arguments, program="stoker", env=None, text=True, **options):
        """Starts a command with its output piped. `env` adds variables, or removes those set to None."""
        words = [*self.prefix, self.binary.with_name(program), *arguments]
        defaults = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        if text:
            defaults |= {"encoding": "utf-8", "errors": "surrogateescape"}
        process = subprocess.Popen(
            [word if isinstance(word, bytes) else str(word) for word in words],
            env={name: value for name, value in (self.env | (env or {})).items() if value is not None},
            **{"cwd": self.work, **defaults, **options},
        )
        self._spawned.append(process)
        return process

    def run(self, *arguments, status=0, input=None, timeout=PATIENCE, **options):
        """Runs a command, which must exit with `status` unless that is None. `text=False` keeps output exact."""
        if input is not None:
            options["stdin"] = subprocess.PIPE
        process = self.spawn(*arguments, **options)
        stdout, stderr = process.communicate(input, timeout)
        assert not SANITIZER_REPORT.search(os.fsencode(stderr or "")), stderr
        assert status in (None, process.returncode), (
            f"{arguments} exited {process.returncode}, not {status}\n{(stdout or '')[-2000:]}\n{stderr}"
        )
        return subprocess.CompletedProcess(process.args, process.returncode, stdout, stderr)

    def fail(self, *arguments, status=1, **options):
        """The standard error of a command that must fail."""
        return self.run(*arguments, status=status, **options).stderr

    def json(self, *arguments, **options):
        return json.loads(self.run(*arguments, "--json", **options).stdout)

    # Jobs

    def submit(self, *arguments, **options):
        """Returns the job's id."""
        return int(self.run("submit", *arguments, **options).stdout)

    def submit_spec(self, **spec):
        """Submits a job file with these keys, and returns the job's id."""
        return self.submit(self.write(".job.json", json.dumps(spec, ensure_ascii=False)))

    def launch(self, *arguments, **options):
        """Returns the framework's id."""
        return int(self.run("framework", "launch", *arguments, **options).stdout)

    def show(self, job):
        return self.json("show", job)

    def jobs(self):
        """Every job, newest first."""
        return self.json("list", "--all")

    def logs(self, job, *arguments, **options):
        """The result of `stoker logs`: the job's output is in `stdout`, all else in `stderr`."""
        return self.run("logs", job, *arguments, **options)

    def wait(self, job, timeout=PATIENCE):
        """Waits for the job to end in any way, and returns it."""
        self.run("wait", job, status=None, timeout=timeout)
        ended = self.show(job)
        assert ended["state"] in ENDED, ended
        return ended

    def succeed(self, job, timeout=PATIENCE):
        """Waits for a job that must succeed, and returns its standard output."""
        ended = self.wait(job, timeout)
        log = self.logs(job)
        assert ended["state"] == "succeeded", f"{ended}\n{log.stdout}\n{log.stderr}"
        return log.stdout

    def wait_for_state(self, job, state):
        def reached():
            shown = self.show(job)
            assert shown["state"] == state or shown["state"] not in ENDED, f"never {state}: {shown}"
            return shown if shown["state"] == state else None

        return wait_until(reached, f"job {job} to be {state}")

    def wait_for_output(self, job, text):
        """Waits until the job's standard output holds `text`, and returns that output."""
        wait_until(lambda: text in self.logs(job).stdout, f"job {job} to print {text!r}")
        return self.logs(job).stdout

    def wait_until_ready(self, job, text):
        """The same, for a job that is then entered: the server may hear of its start after its first output."""
        output = self.wait_for_output(job, text)
        wait_until(lambda: all(task["state"] not in STARTING for task in self.show(job)["tasks"]), "its start")
        return output

    # The server

    def server(self):
        """Starts the server if need be, and returns its status."""
        self.run("server", "start")
        return self.json("server", "status")

    @property
    def api(self):
        """A client for the server, which is started if need be."""
        return Api(self.server()["socket"])

    def kill_server(self):
        processes.kill(self.server()["pid"])

    def processes(self, *arguments):
        """All that this home started (commands, servers, runners, jobs), or those with these first arguments."""
        found = processes.mentioning(self.root)
        return [pid for pid in found if tuple(processes.arguments_of(pid)[1 : 1 + len(arguments)]) == arguments]

    def servers(self):
        return self.processes("server", "run")

    # Teardown

    def stop_everything(self):
        """Ends commands, jobs and the server in the ordinary way, and returns the processes that remain."""
        for process in self._spawned:
            with process:
                process.kill()
        if self.processes():
            lists = [self.run(*words, "--json", status=None) for words in (["list"], ["framework", "list"])]
            jobs = [job for listed in lists if listed.returncode == 0 for job in json.loads(listed.stdout)]
            if unfinished := [job["id"] for job in jobs if job["state"] not in ENDED]:
                self.run("stop", "--now", *unfinished, status=None)
                self.run("wait", *unfinished, status=None)
            self.run("server", "stop", status=None)
            with suppress(AssertionError):
                wait_until(lambda: not self.processes(), timeout=10)
        return [processes.arguments_of(pid) for pid in self.processes()]

    def close(self):
        """Removes every trace, and fails if a process outlived the server or a sanitizer spoke."""
        try:
            remaining = self.stop_everything()
        finally:
            processes.kill(*self.processes())
            server_log = b"".join(path.read_bytes() for path in self.home.glob("*.log"))
            print(server_log.decode(errors="replace"), end="")
            reports = [path.read_bytes() for path in self.reports.iterdir()]
            if self.cgroup:
                self.cgroup.remove()
            subprocess.run(["chmod", "-R", "u+rwX", self.root], check=True)
            shutil.rmtree(self.root)
        for report in [*reports, server_log]:
            assert not SANITIZER_REPORT.search(report), report.decode(errors="replace")
        assert not remaining, f"processes were left behind: {remaining}"
