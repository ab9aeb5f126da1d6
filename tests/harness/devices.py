"""Stand-ins for hardware that a test cannot count on: NVIDIA's library, and Ascend's device nodes."""

import subprocess
from pathlib import Path

from harness.driver import REPOSITORY

# Gives the mount namespace that it runs in a /dev of its own, with the NPUs that its arguments name.
ADD_NPUS = """
set -e
own=$(mktemp -d)
mount -t tmpfs -o mode=755 dev "$own"
cd "$own"
cp -a /dev/null /dev/zero /dev/full /dev/random /dev/urandom /dev/tty /dev/ptmx /dev/fd /dev/std* .
for folder in pts shm; do mkdir $folder; mount --rbind /dev/$folder $folder; done
for node in davinci_manager devmm_svm hisi_hdc; do mknod -m 666 $node c 1 3; done
for id; do mknod -m 666 davinci$id c 1 3; done
cd /
mount --rbind "$own" /dev
umount --lazy "$own"
rmdir "$own"
"""


def uuid(card):
    return f"GPU-{card:02}e3f822-8c5f-95a5-b379-8dfdeefd7758"


def card(name="NVIDIA A100-SXM4-80GB", island=0, socket=0, state="fine"):
    return f"card {island} {socket} {state} {name}"


class Nvml:
    """The library of tests/stand_ins/nvml.c, built in `folder`. A server finds it by `variables`."""

    def __init__(self, folder, *cards):
        self.path = Path(folder, "libnvidia-ml.so.1")
        self.variables = {"STOKER_NVML": str(self.path)}
        self.cards = cards
        source = REPOSITORY / "tests/stand_ins/nvml.c"
        subprocess.run(["cc", "-D_GNU_SOURCE", "-shared", "-fPIC", "-o", self.path, source], check=True)
        self.set_processes()

    def set_processes(self, *lines):
        draft = self.path.with_name("draft")
        draft.write_text("".join(f"{line}\n" for line in (*self.cards, *lines)))
        draft.rename(f"{self.path}.txt")
