"""A cgroup parent that belongs to one test or benchmark, at the root of each hierarchy."""

import secrets
from pathlib import Path

ROOT = Path("/sys/fs/cgroup")


def is_unified() -> bool:
    return (ROOT / "cgroup.controllers").exists()


class CgroupParent:
    """`name` is the value for `local.cgroup`. Raises OSError where this user cannot make groups."""

    def __init__(self) -> None:
        name = f"stoker-test-{secrets.token_hex(4)}"
        hierarchies = [ROOT] if is_unified() else [ROOT / "memory", ROOT / "cpu"]
        self.name = f"/{name}"
        self.method = "cgroup v2" if is_unified() else "cgroup v1"
        self.folders = [hierarchy / name for hierarchy in hierarchies]
        try:
            self._create()
        except OSError:
            self.remove()
            raise

    def _create(self) -> None:
        for folder in self.folders:
            folder.mkdir()
        if is_unified():
            controllers = (self.folders[0] / "cgroup.controllers").read_text().split()
            if not {"cpu", "memory"} <= set(controllers):
                raise OSError(f"{ROOT} does not pass on the cpu and memory controllers")

    def children(self) -> list[Path]:
        """Every group beneath the parent, deepest first."""
        groups = [path for folder in self.folders if folder.exists() for path in folder.rglob("*")]
        return sorted((group for group in groups if group.is_dir()), reverse=True)

    def remove(self) -> None:
        for group in self.children() + self.folders:
            if group.exists():
                group.rmdir()
