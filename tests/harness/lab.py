"""Real SSH hosts, Slurm and container engines, and Stoker homes that use them. tests/lab/lab lists the hosts.

    @pytest.mark.extended("lab")                   # and "apptainer", where used; run with --all
    def test_hello(stoker_on):
        stoker = stoker_on("ssh")                  # a key of TARGETS; starts the parts of the lab that it needs
        job = stoker.submit(*stoker.flags, "--", "hostname")    # flags: --cloud, and -d on a container target
        assert stoker.succeed(job) in ("box1\\n", "box2\\n")
        stoker.lab.run("box1", "ls", stoker.remote_root)

`@pytest.mark.parametrize("target", targets("ssh", "slurm"))` brings the marks with it. Stoker runs as the ordinary
user `lab`, in `stoker.work` (not `tmp_path`). The cloud is named `far`; `cloud={...}` adds to its configuration.
All tests share one lab. To cut a link, use `stoker_on("ssh", own_laptop=True)` and `with stoker.link_cut():`.
To harm anything else (stop a daemon, put a program in a host's /usr/local/bin), also take the fixture `own_lab`.

By hand, as root:

    export STOKER_BIN=$PWD/build/bin/stoker        # its folder is mounted, so a rebuild shows at once
    tests/lab/lab up /tmp/mine laptop ssh slurm docker
    tests/lab/lab on /tmp/mine laptop              # a shell with `stoker`, `docker`, `ssh box1` and `ssh login`
    STOKER_TEST_LAB=/tmp/mine python3 -m pytest --all -k ssh    # uses that lab, and leaves it up
    tests/lab/lab down /tmp/mine
"""

import json
import os
import re
import secrets
import shutil
import signal
import subprocess
import tempfile
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import pytest

from harness import processes
from harness.driver import BINARY, REPOSITORY, Stoker
from harness.networks import in_network
from harness.waiting import PATIENCE

COMMAND = REPOSITORY / "tests/lab/lab"
APPTAINER = Path(os.environ.get("STOKER_TEST_APPTAINER", REPOSITORY / "build/apptainer"), "bin/apptainer")
FRAMEWORKS = REPOSITORY / "build/frameworks"  # /run/frameworks on the lab's hosts
RAY = REPOSITORY / "build/ray"  # likewise /run/ray
KUBERNETES = REPOSITORY / "build/kubernetes"
PATH = "/usr/local/bin:/usr/bin:/bin:/usr/sbin:/sbin"
UID = GID = 23001
SOCKETS = {
    "docker": "/run/docker.sock",
    "podman": "/run/podman/podman.sock",
    "rootless": f"/run/user/{UID}/podman/podman.sock",
}
PASSWORD = "secret"


def is_installed():
    programs = (
        "sshd",
        "tcsh",
        "munged",
        "slurmctld",
        "slurmd",
        "dockerd",
        "podman",
        "docker-registry",
        "busybox",
        "mpirun",
    )
    return all(shutil.which(program, path=PATH) for program in programs)


@dataclass(frozen=True)
class Target:
    """`cloud` is None for `local`. Stoker runs on `client`; `hosts` have the jobs' files and the engine."""

    parts: tuple[str, ...] = ()
    cloud: dict | None = None
    engine: str | None = None
    client: str = "laptop"
    hosts: tuple[str, ...] = ("laptop",)


# The lab's Slurm forgets a job within seconds, and its one disk shows every write at once.
SLURM = {"type": "slurm", "poll_interval": "1s", "vanish_wait": "2s"}
BEHIND_LOGIN = SLURM | {"loginNode": "login"}
# The account has only the Role that Stoker ships.
CLUSTER = {
    "type": "kubernetes",
    "kubeconfig": "/run/lab/kubernetes/stoker.yaml",
    "link_image": "localhost/bare:test",
    "user": str(UID),
}
API_GROUPS = {"jobs": "apis/batch/v1", "pods": "api/v1"}
TARGETS = {
    "local": Target(),
    "docker": Target(("docker",), engine="docker"),
    "podman": Target(("podman",), engine="podman"),
    "rootless": Target(("rootless",), engine="rootless"),
    "apptainer": Target(("apptainer",), engine="apptainer"),
    "ssh": Target(("ssh",), {"type": "ssh", "hosts": ["box1", "box2"]}, hosts=("box1", "box2")),
    "ssh+docker": Target(("ssh-docker",), {"type": "ssh", "hosts": ["box2"]}, "docker", hosts=("box2",)),
    "slurm": Target(("slurm",), SLURM, client="login", hosts=("login",)),
    "slurm-login": Target(("slurm",), BEHIND_LOGIN, hosts=("login",)),
    "slurm+apptainer": Target(("slurm", "apptainer"), BEHIND_LOGIN, "apptainer", hosts=("login",)),
    "kubernetes": Target(("kubernetes",), CLUSTER | {"storage": "shared"}, "kubernetes", hosts=("node1",)),
    "kubernetes-storageless": Target(("kubernetes",), CLUSTER, "kubernetes"),
}


def targets(*names, sanitized=None):
    """Parameters for these targets, or all, marked with their needs. `sanitized` limits the sanitizers' run."""

    def marks(name):
        yield pytest.mark.extended("lab", *{"apptainer", "kubernetes"}.intersection(TARGETS[name].parts))
        if sanitized is not None and name not in sanitized:
            yield pytest.mark.unsanitized

    return [pytest.param(name, marks=list(marks(name))) for name in names or TARGETS]


class Lab:
    """Nothing exists until `up` is called."""

    def __init__(self, folder=None):
        self.folder = Path(folder or Path(tempfile.gettempdir(), f"stoker-lab-{secrets.token_hex(3)}")).resolve()

    def _call(self, action, *arguments):
        result = subprocess.run(
            [COMMAND, action, self.folder, *arguments],
            env=os.environ | {"STOKER_BIN": str(BINARY)},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            check=False,
        )
        assert result.returncode == 0, f"lab {action} {arguments} failed\n{result.stdout}{result.stderr}"

    def up(self, *parts):
        if not all((self.folder / f"parts/{part}.ready").exists() for part in parts):
            self._call("up", *parts)

    def close(self):
        if self.folder.exists():
            self._call("down")

    def cut(self, host):
        """Drops the host's packets in silence, as a lost Wi-Fi does: open connections hang."""
        self._call("cut", host)

    def restore(self, host):
        self._call("restore", host)

    def crash(self, host):
        """Kills all that runs on the host, daemons too."""
        network = self.network(host).readlink()
        victims = []
        for folder in Path("/proc").glob("[0-9]*"):
            with suppress(OSError):
                if (folder / "ns/net").readlink() == network and int(folder.name) != self._holder(host):
                    victims.append(int(folder.name))
        # Stopped first, so that none lives to report the death of another.
        for number in (signal.SIGSTOP, signal.SIGKILL):
            for pid in victims:
                with suppress(ProcessLookupError):
                    os.kill(pid, number)

    def restart_api_server(self):
        self._call("restart-api")

    def restart_slurm_controller(self):
        self._call("restart-slurmctld")

    def kill_kubelet(self):
        self._call("lose-node")

    def kubectl(self, *arguments, **options):
        """As the cluster's administrator, in the namespace `ml`."""
        return self.run("node1", "kubectl", *arguments, user="root", **options)

    def _holder(self, host):
        return int((self.folder / f"hosts/{host}.pid").read_text())

    def path(self, host, path):
        """How a path on this host is reached from outside."""
        return Path(f"/proc/{self._holder(host)}/root{path}")

    def network(self, host):
        """The file of this host's network namespace."""
        return Path(f"/proc/{self._holder(host)}/ns/net")

    def disk(self, host):
        """A folder with the same path outside and on this host. Only the cluster's hosts share theirs."""
        host = "kubernetes" if host == "node1" else host
        return self.folder / "disks" / (host if (self.folder / "disks" / host).exists() else "cluster")

    def in_network(self, host, function):
        """The result of a function that runs in this host's network, where a socket that it makes stays."""
        return in_network(self.network(host), function)

    def ids(self, user):
        accounts = (line.split(":") for line in (self.folder / "public/etc/passwd").read_text().splitlines())
        ((uid, gid),) = (fields[2:4] for fields in accounts if fields[0] == user)
        return int(uid), int(gid)

    def prefix(self, host, folder="/", user="lab"):
        """The words that make a command run on this host, in `folder`."""
        uid, gid = self.ids(user)
        enter = ["/usr/bin/nsenter", f"--target={self._holder(host)}", "--net", "--uts", "--mount"]
        return [*enter, f"--setuid={uid}", f"--setgid={gid}", "env", f"--chdir={folder}"]

    def run(self, host, *arguments, user="lab", status=0, input=""):
        """The output of a command in the user's home folder, which must exit with `status` unless that is None."""
        home = "/root" if user == "root" else f"/home/{user}"
        result = subprocess.run(
            [*self.prefix(host, home, user), *map(str, arguments)],
            env={"PATH": PATH, "HOME": home, "USER": user, "LANG": "C.UTF-8"},
            input=input,
            capture_output=True,
            text=True,
            timeout=PATIENCE,
            check=False,
        )
        assert status in (None, result.returncode), f"{arguments} exited {result.returncode}\n{result.stderr}"
        return result.stdout

    def engine(self, host, engine, *arguments, **options):
        """Runs the `docker` command against Docker or Podman."""
        return self.run(host, "docker", "--host", f"unix://{SOCKETS[engine]}", *arguments, **options)


def install_in(lab, name):
    """Installs Stoker where all of the lab's hosts see it, and returns the folder of its programs there."""
    prefix = lab.folder / "public" / name
    subprocess.run(["cmake", "--install", BINARY.parent.parent, "--prefix", prefix], check=True, cwd="/")
    return f"/run/lab/{name}/bin"


class LabStoker(Stoker):
    """A home in a lab, configured for one target. `account` is who logs in to the remote hosts."""

    def __init__(self, lab, target, cloud=None, account="lab", own_laptop=False, user="lab"):
        self.lab = lab
        self.target = TARGETS[target]
        self.host = f"laptop-{secrets.token_hex(3)}" if own_laptop else self.target.client
        lab.up(*self.target.parts, *([self.host] if self.host.startswith("laptop") else []))
        self.ids = lab.ids(user)
        super().__init__(".", cgroups=False, parent=lab.disk(self.host))
        self.work = self.root / "work"
        self.work.mkdir()
        self.binary = Path("/run/stoker", BINARY.name)
        self.prefix = lab.prefix(self.host, self.work, user)
        self.env |= {"PATH": PATH, "USER": user}
        self.cloud = "far" if self.target.cloud else "local"
        self.remote_root = Path("/home", account, self.root.name) if self.target.cloud else None
        self._configure_target(account, cloud or {})
        self._give_away(self.root, *self.root.rglob("*"))

    def _configure_target(self, account, extra):
        settings = dict(self.target.cloud or {})
        if self.target.engine == "kubernetes":
            self._configure_cluster(settings | extra)
            return
        if self.target.engine:
            settings["engine"] = self.target.engine.replace("rootless", "podman")
        if self.target.engine in SOCKETS:
            settings["engine_socket"] = SOCKETS[self.target.engine]
        if not self.target.cloud:
            self.configure(local=settings | extra)
            return
        if account != "lab":
            settings["sshOptions"] = ["-l", account]
        self.configure(clouds={self.cloud: settings | {"root": str(self.remote_root)} | extra})

    def _configure_cluster(self, settings):
        """The claim is the account's home folder on the node. Without it, the jobs' files come to this home."""
        if settings.get("storage"):
            settings = {"root": self.root.name} | settings
        else:
            self.remote_root = None
        self.configure(clouds={self.cloud: settings})

    def _give_away(self, *paths):
        for path in paths:
            os.chown(path, *self.ids)

    def write(self, name, content="", mode=None):
        path = super().write(name, content, mode)
        self._give_away(path, *(folder for folder in path.parents if folder.is_relative_to(self.root)))
        return path

    def image(self, name="busybox"):
        """The value for `-d` of the lab's busybox, bare or python image."""
        return f"/run/lab/images/{name}.sif" if self.target.engine == "apptainer" else f"localhost/{name}:test"

    def flags_for(self, image):
        """Submit flags that choose the target, with this image if it has an engine.

        The cluster has only this machine's cores, for all tests at once, so its jobs reserve none.
        """
        cores = ["-c", "0"] if self.target.engine == "kubernetes" else []
        return ["--cloud", self.cloud, *cores, *(["-d", self.image(image)] if self.target.engine else [])]

    @property
    def flags(self):
        return self.flags_for("busybox")

    @contextmanager
    def link_cut(self):
        assert self.host.startswith("laptop-"), "other tests use this host; pass own_laptop=True"
        self.lab.cut(self.host)
        try:
            yield
        finally:
            self.lab.restore(self.host)

    # What this home started is known by the name of its folder, which is also that of its remote root.

    def processes(self, *arguments):
        """Less the cluster's network plugins, which are told the name of a test's namespace."""
        found = processes.mentioning(self.root.name)
        found = [pid for pid in found if not "".join(processes.arguments_of(pid)[:1]).startswith("/usr/lib/cni/")]
        return [pid for pid in found if tuple(processes.arguments_of(pid)[1 : 1 + len(arguments)]) == arguments]

    def containers(self):
        """The ids of this home's Docker or Podman containers, or its Jobs and pods, running or not."""
        if self.target.engine == "kubernetes":
            return [f"{kind}/{item['metadata']['name']}" for kind in API_GROUPS for item in self.objects(kind)]
        if self.target.engine not in SOCKETS:
            return []
        place = (self.target.hosts[0], self.target.engine)
        if not (listed := self.lab.engine(*place, "ps", "--all", "--quiet").split()):
            return []
        described = json.loads(self.lab.engine(*place, "container", "inspect", *listed, status=None))
        return [container["Id"] for container in described if self.root.name in json.dumps(container)]

    def objects(self, kind):
        """This home's "jobs" or "pods" in Kubernetes. Tests poll this, and kubectl is slow to start."""
        files = "/run/lab/kubernetes"
        keys = ["--cacert", f"{files}/ca.crt", "--cert", f"{files}/admin.crt", "--key", f"{files}/admin.key"]
        address = f"https://node1:6443/{API_GROUPS[kind]}/namespaces/ml/{kind}"
        listed = json.loads(self.lab.run("node1", "curl", "--silent", "--fail", *keys, address))["items"]
        return [item for item in listed if self.root.name in json.dumps(item)]

    def slurm_jobs(self):
        """The ids of this home's unfinished Slurm jobs."""
        if "slurm" not in self.target.parts:
            return []
        lines = self.lab.run("login", "scontrol", "--oneliner", "show", "jobs").splitlines()
        unfinished = re.compile(r"JobId=(\d+) .* JobState=(PENDING|CONFIGURING|RUNNING|SUSPENDED|COMPLETING) ")
        return [int(match[1]) for line in lines if self.root.name in line and (match := unfinished.match(line))]

    def close(self):
        """Also removes containers, Slurm jobs and the remote root, and fails if a container was left."""
        try:
            super().close()
        finally:
            containers = self.containers()
            if containers and self.target.engine == "kubernetes":
                self.lab.kubectl("delete", "--ignore-not-found", "--wait=false", *containers)
                containers = []  # the cluster removes pods in its own time
            elif containers:
                self.lab.engine(
                    self.target.hosts[0], self.target.engine, "rm", "--force", *containers, status=None
                )
            if jobs := self.slurm_jobs():
                self.lab.run("login", "scancel", *jobs, user="root")
            for host in self.target.hosts if self.remote_root else ():
                shutil.rmtree(self.lab.path(host, self.remote_root), ignore_errors=True)
        assert not containers, f"containers were left behind: {containers}"
