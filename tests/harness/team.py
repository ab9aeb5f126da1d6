"""A team's server in the lab: unprivileged, behind TLS, with the root helper and two users who are logged in.

    @pytest.mark.parametrize("target", targets("local", "rootless", "ssh", "slurm", "kubernetes"))
    def test_hello(team_on, target):
        team = team_on(target)                     # `cloud={...}` adds to the cloud; other options are sections
        job = team.alice.submit(*team.alice.flags, "--", "hostname")
        team.alice.succeed(job)
        team.bob.fail("show", job)
        team.admin.run("user", "disable", "bob")   # the server's own account, on its unix socket

Each team has a loopback address of its own, `team.address`, on `team.host`; so fixed ports do not collide. Its
certificate is for that address. A section that needs those is given as a function of the team.
"""

import http.client
import secrets
import shutil
import ssl
import subprocess
from contextlib import ExitStack, closing, suppress
from functools import cached_property
from pathlib import Path

from harness import processes
from harness.driver import ENDED
from harness.lab import PATH, LabStoker
from harness.openapi import CheckedApi
from harness.waiting import PATIENCE, wait_until

USERS = ("alice", "bob")
PASSWORD = "correct horse battery"
PORT = 8443


class Member(LabStoker):
    """A user's own home, on the server's host, whose commands go to the team's server."""

    def __init__(self, team, name):
        super().__init__(team.lab, team.target_name, user=name)
        self.team = team
        self.name = name
        self.remote_root = None
        (self.home / "config.yaml").unlink()

    def log_in(self):
        words = ["--user", self.name, "--password-stdin", "--ca-file", self.team.certificate]
        self.run("login", self.team.url, *words, input=PASSWORD)

    @cached_property
    def token(self):
        return self.run("token", "create", "tests").stdout.strip()

    @cached_property
    def api(self):
        return CheckedApi(self.team.connect, {"Authorization": f"Bearer {self.token}"})

    def stop_everything(self):
        """Its jobs are the team's to end."""
        for process in self._spawned:
            with process:
                process.kill()
        return []


class Team:
    def __init__(self, lab, target):
        self.lab = lab
        self.target_name = target
        self.address = "127.{}.{}.{}".format(*(1 + secrets.randbelow(250) for _ in range(3)))
        self.url = f"https://{self.address}:{PORT}"
        self.cleanups = ExitStack()

    def start(self, cloud=None, **sections):
        self.admin = self.cleanups.enter_context(closing(LabStoker(self.lab, self.target_name, user="stoker")))
        self.host = self.admin.host
        self.target = self.admin.target
        self.folder = self.admin.root
        self.folder.chmod(0o755)
        self.certificate = self.folder / "certificate.pem"
        self.key = self.admin.home / "key.pem"
        self.cleanups.callback(self._remove_roots)
        self._make_certificate()
        self.start_helper()
        self._configure(cloud or {})
        self.admin.configure(
            **{name: value(self) if callable(value) else value for name, value in sections.items()}
        )
        self.admin.server()
        self.alice, self.bob = (self._add_member(name) for name in USERS)
        self.cleanups.callback(self._end_jobs)
        return self

    def close(self):
        self.cleanups.close()

    def restart(self, **sections):
        """Restarts the server, with these keys merged into its configuration."""
        self.admin.configure(**sections)
        self.admin.run("server", "restart")

    def connect(self, port=PORT):
        """An HTTPS connection to the team's address."""
        context = ssl.create_default_context(cafile=self.certificate)
        connection = http.client.HTTPSConnection(self.address, port, timeout=PATIENCE, context=context)
        self.lab.in_network(self.host, connection.connect)
        return connection

    def root_of(self, name):
        """A user's root on the target's hosts. `lab.path(host, ...)` reaches it from outside."""
        if self.target.engine == "kubernetes":
            return Path("/home/lab/users", name, self.folder.name)
        return Path("/home", name, self.folder.name) if self.target.cloud else self.folder / "roots" / name

    # Setting up

    def _make_certificate(self):
        kind = ["-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:prime256v1", "-nodes", "-subj", "/CN=team"]
        files = ["-addext", f"subjectAltName=IP:{self.address}", "-keyout", self.key, "-out", self.certificate]
        subprocess.run(["openssl", "req", "-x509", *kind, *files], check=True, capture_output=True)
        shutil.chown(self.key, self.admin.ids[0])
        self.certificate.chmod(0o644)

    def start_helper(self):
        self.helper_socket = Path("/run", f"{self.folder.name}.socket")
        path = self.lab.path(self.host, self.helper_socket)
        path.unlink(missing_ok=True)
        words = ["/run/stoker/stoker-helper", "stoker", "stoker-users", self.helper_socket]
        self.helper = subprocess.Popen([*self.lab.prefix(self.host, user="root"), *words], env={"PATH": PATH})
        self.cleanups.callback(self.helper.wait)
        self.cleanups.callback(self.helper.kill)
        wait_until(lambda: path.exists() and path.stat().st_uid == self.admin.ids[0], "the helper's socket")

    def _configure(self, extra):
        admin = self.admin
        admin.remote_root = None
        (self.folder / "roots").mkdir()
        (self.folder / "roots").chmod(0o1777)
        admin.config["local"] |= {
            "helper": str(self.helper_socket),
            "root": f"{self.folder}/roots",
            "scratch": "/tmp",
        }
        settings = admin.config["clouds"][admin.cloud] if self.target.cloud else admin.config["local"]
        settings.pop("engine_socket", None)
        if self.target.cloud:
            settings["root"] = self.folder.name
        if self.target.engine == "kubernetes":
            settings["userhome"] = f"homes/{self.folder.name}"
        if self.uses_ssh:
            settings["sshOptions"] = ["-oUserKnownHostsFile=/run/lab/ssh/known_hosts"]
        elif settings.get("type") == "slurm":
            settings["helper"] = str(self.helper_socket)
        settings |= extra
        tls = {"certificate": str(self.certificate), "key": str(self.key)}
        admin.configure(team={"listen": f"{self.address}:{PORT}", "url": self.url, "tls": tls})

    @property
    def uses_ssh(self):
        return not {"hosts", "loginNode"}.isdisjoint(self.target.cloud or {})

    def _add_member(self, name):
        self.admin.run("user", "add", name, "--password-stdin", input=PASSWORD)
        member = self.cleanups.enter_context(closing(Member(self, name)))
        member.log_in()
        for host in self.target.hosts if self.uses_ssh else ():
            self.lab.run(
                host, "sh", "-c", "cat >>.ssh/authorized_keys", user=name, input=member.run("user", "key").stdout
            )
        if self.target.engine == "rootless":
            self.lab.up(f"rootless-{name}@{self.host}")
        if self.target.engine == "kubernetes":
            self.lab.run("node1", "mkdir", "-p", f"users/{name}", f"homes/{self.folder.name}/{name}")
        return member

    # Tearing down

    def _end_jobs(self):
        for name in USERS:
            lists = [self.admin.json(*words, "--as", name) for words in (["list"], ["framework", "list"])]
            if unfinished := [job["id"] for listed in lists for job in listed if job["state"] not in ENDED]:
                self.admin.run("stop", "--now", "--as", name, *unfinished, status=None)
                self.admin.run("wait", "--as", name, *unfinished, status=None)

    def _remove_roots(self):
        """After the helper has gone, and before the server's home looks for what was left behind."""
        self.admin.run("server", "stop", status=None)
        with suppress(AssertionError):
            processes.wait_until_gone(*self.admin.processes("serve"))
        for host in self.target.hosts if self.target.cloud else ():
            for name in USERS:
                shutil.rmtree(self.lab.path(host, self.root_of(name)), ignore_errors=True)
