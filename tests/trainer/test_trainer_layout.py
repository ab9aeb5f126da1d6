"""The trainer's folders include one way, and of the platform only src/base."""

import re
import shutil
import subprocess

import pytest

from harness import BINARY, REPOSITORY

pytestmark = pytest.mark.unsanitized

# What each folder may include, besides itself, base, wire, and what those may.
MAY_INCLUDE = {
    "device": [],
    "model": ["device"],
    "layers": ["model"],
    "engine": ["layers"],
    "data": ["model"],
    "cluster": ["engine"],
    "program": ["cluster", "data"],
    "binding": ["engine"],
}


def allowed_in(folder):
    return {"base", "wire", folder}.union(*map(allowed_in, MAY_INCLUDE[folder]))


def test_includes_point_one_way():
    root = REPOSITORY / "trainer"
    strays = [
        f"{path.relative_to(root)}: {folder}"
        for path in root.rglob("*.[ch]")
        for folder in re.findall(r'^#include "(\w+)/', path.read_text(), re.MULTILINE)
        if folder not in allowed_in(path.relative_to(root).parts[0])
    ]
    assert strays == []


def test_an_installed_trainer_works_wherever_it_is_moved(trainer):
    prefix = trainer.work / "prefix"
    subprocess.run(["cmake", "--install", BINARY.parent.parent, "--prefix", prefix], check=True, cwd="/")
    trainer.stoker.binary = shutil.move(prefix, trainer.work / "moved here") / "bin/stoker"
    trainer.config("import paddle\noutputs(data_layer(paddle.__file__, 1))")
    assert trainer.describe()["inputs"] == [f"{trainer.work}/moved here/lib/stoker/python/paddle/__init__.py"]
