"""A stand-in for another host, or for this one after a reboot: the same files, in namespaces of their own."""

import errno
import os
import subprocess
from pathlib import Path


class Host:
    """Needs root. Its mounts and its name are invisible outside, and vanish with its last process."""

    def __init__(self):
        self._holder = subprocess.Popen(
            ["unshare", "--mount", "--uts", "cat"], stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0
        )
        self._holder.stdin.write(b".")
        assert self._holder.stdout.read(1) == b".", "could not make namespaces"

    def prefix(self, folder="/"):
        """The words that make a command run here, in `folder`."""
        return ["nsenter", f"--target={self._holder.pid}", "--mount", "--uts", "env", f"--chdir={folder}"]

    def run(self, *arguments):
        subprocess.run([*self.prefix(), *arguments], check=True)

    def path(self, path):
        """How a path on this host is reached from outside."""
        return Path(f"/proc/{self._holder.pid}/root{path}")

    def close(self):
        self._holder.communicate()


class SmallDisk:
    """Puts a home on a tmpfs that only its commands see: on `host`, or else on its host in the lab."""

    def __init__(self, stoker, host=None):
        config, owner = stoker.home / "config.yaml", stoker.home.stat().st_uid
        mount = ["mount", "--no-mtab", "-t", "tmpfs", "-o", f"size=32M,mode=700,uid={owner}", "tmpfs", stoker.home]
        if host:
            host.run(*mount)
            stoker.prefix = host.prefix(stoker.work)
        else:
            stoker.lab.run(stoker.host, *mount, user="root")
        self.home = host.path(stoker.home) if host else stoker.lab.path(stoker.host, stoker.home)
        (self.home / config.name).write_text(config.read_text())
        os.chown(self.home / config.name, owner, -1)
        self.filler = self.home / "filler"

    def fill(self):
        with self.filler.open("ab", buffering=0) as file:
            try:
                while True:
                    file.write(bytes(1 << 20))
            except OSError as error:
                assert error.errno == errno.ENOSPC

    def free(self):
        self.filler.unlink()
