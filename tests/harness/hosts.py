"""A stand-in for another host, or for this one after a reboot: the same files, in namespaces of their own."""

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
