"""The shape of the source tree and of what it builds."""

import re
import shutil
import subprocess
from collections import Counter
from graphlib import TopologicalSorter

import pytest

from harness import BINARY, REPOSITORY, RUNNER

SOURCE = REPOSITORY / "src"
BUILD = BINARY.parent.parent

# Which folders each folder of src may include, besides itself.
MAY_INCLUDE = {
    "wire": set(),
    "runner": {"wire"},
    "helper": {"wire"},
    "base": {"wire"},
    "loop": {"base"},
    "queue": {"base", "wire"},
    "storage": {"base", "wire"},
    "spec": {"base", "wire", "storage"},
    "job": {"base", "wire"},
    "why": {"base", "wire", "spec", "job"},
    "metrics": {"base", "wire"},
    "package": {"base", "wire"},
    "image": {"base", "wire", "net", "package", "storage"},
    "net": {"base", "wire", "loop"},
    "store": {"base", "wire", "loop", "job"},
    "cloud": {"base", "wire", "loop", "net", "spec", "job", "queue"},
    "server": {
        *("base", "wire", "loop", "net", "spec", "job", "why", "metrics"),
        *("queue", "store", "cloud", "package", "storage"),
    },
    "cli": {"base", "wire", "net", "spec", "package", "storage", "image"},
}
# `stoker server` starts the server and copies its home through these. All other commands use the API.
ENTRY_POINTS = {"cli": {"server/server.h", "server/backup/backup.h"}}

# Every shared library slows every command.
SHARED_LIBRARIES = {"libc", "libglib-2"}


def read_elf(program, option):
    return subprocess.run(["readelf", option, program], check=True, capture_output=True, text=True).stdout


def needed_by(program):
    names = re.findall(r"\(NEEDED\).*\[([^.]+)", read_elf(program, "--dynamic"))
    return {name for name in names if not name.startswith("ld-linux")}


def test_the_layers_have_no_cycle_and_cover_every_folder():
    folders = {path.relative_to(SOURCE).parts[0] for path in SOURCE.glob("*/**/*.[ch]")}
    assert set(TopologicalSorter(MAY_INCLUDE).static_order()) == folders


@pytest.mark.parametrize("folder", MAY_INCLUDE)
def test_includes_point_one_way(folder):
    allowed = MAY_INCLUDE[folder] | {folder}
    strays = [
        f"{path.relative_to(REPOSITORY)}: {header}"
        for path in (SOURCE / folder).rglob("*.[ch]")
        for header in re.findall(r'^\s*#\s*include "([^"]+)"', path.read_text(), re.MULTILINE)
        if header.split("/")[0] not in allowed and header not in ENTRY_POINTS.get(folder, ())
    ]
    assert strays == []


@pytest.mark.unsanitized
def test_the_runner_is_static_and_small():
    assert needed_by(RUNNER) == set()
    assert "INTERP" not in read_elf(RUNNER, "--program-headers")
    assert RUNNER.stat().st_size < 1_000_000


@pytest.mark.unsanitized
def test_stoker_loads_few_libraries():
    assert "libc" in needed_by(BINARY)
    assert needed_by(BINARY) <= SHARED_LIBRARIES


def test_an_installed_copy_works_wherever_it_is_moved(stoker):
    prefix = stoker.root / "prefix"
    subprocess.run(["cmake", "--install", BUILD, "--prefix", prefix], check=True, cwd="/")
    moved = shutil.move(prefix, stoker.root / "moved here")
    assert (moved / "share/doc/stoker/LICENSE").exists()

    stoker.binary = moved / "bin/stoker"
    assert stoker.succeed(stoker.submit_spec(run="readlink /proc/$PPID/exe")) == f"{moved}/bin/stoker-runner\n"
    assert "succeeded" in stoker.run("jobs", "list", program="cloudml").stdout


@pytest.mark.unsanitized
def test_no_name_is_defined_twice():
    """From an archive, the linker would take the first of two and say nothing."""
    listing = subprocess.run(
        ["nm", "--defined-only", "--extern-only", "--format=just-symbols", BUILD / "libplatform.a"],
        check=True,
        capture_output=True,
        text=True,
    )
    names = Counter(listing.stdout.split())
    assert [name for name, count in names.items() if count > 1] == []
