"""What stoker-train calls (data/python.c and data/provider.c)."""

import contextlib
import json
import os
import site
import sys

from paddle import _python2
from paddle._errors import explain
from paddle._source import Source
from paddle.trainer.config_parser import TrainerConfig, import_folders, parse_config

__all__ = ["explain", "open_source", "run_config"]

_configs: list[TrainerConfig] = []


def use_active_environment() -> None:
    """Its packages come before the system's, if it is of this version of Python."""
    version = f"python{sys.version_info.major}.{sys.version_info.minor}"
    packages = os.path.join(os.environ.get("VIRTUAL_ENV", os.devnull), "lib", version, "site-packages")
    if os.path.isdir(packages):
        sys.path.insert(1, packages)
        site.addsitedir(packages)


def run_config(path_bytes: bytes, arguments: bytes, keeps_stdout_clean: bool) -> str:
    path = os.fsdecode(path_bytes)
    sys.argv = [path]
    use_active_environment()
    with contextlib.redirect_stdout(sys.stderr if keeps_stdout_clean else sys.stdout):
        _configs.append(parse_config(path, os.fsdecode(arguments)))
    _python2.start_importing(import_folders(path))
    return json.dumps(_configs[-1].description, ensure_ascii=False).encode(errors="replace").decode()


def open_source(is_train: int, share: int, shares: int) -> Source:
    return Source(_configs[-1], bool(is_train), share, shares)
