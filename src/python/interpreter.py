"""Facts about the interpreter that runs the installer, which is the one that the job asked for."""

import os
import site
import sys
import sysconfig

SOURCE_FOLDER = os.path.dirname(os.path.abspath(__file__))
VERSION = str(sys.version_info[0]) + "." + str(sys.version_info[1])

# What follows "python" and "pip" in the names of their commands.
COMMAND_SUFFIXES = ["", str(sys.version_info[0]), VERSION]


def has_module(name):
    # type: (str) -> bool
    try:
        __import__(name)
    except ImportError:
        return False
    return True


def import_folders():
    # type: () -> list[str]
    return [folder for folder in sys.path if folder != SOURCE_FOLDER]


def site_folders():
    # type: () -> list[str]
    """Where the interpreter's own packages are, in the order in which it searches."""
    # The site module of an old virtualenv has no getsitepackages().
    known = list(getattr(site, "getsitepackages", list)())
    known.append(sysconfig.get_path("purelib"))
    if site.ENABLE_USER_SITE:
        known.append(site.USER_SITE)
    return [folder for folder in sys.path if folder in known]


def script_folders():
    # type: () -> list[str]
    """Where the commands of the interpreter's own packages are, the weakest first."""
    folders = [os.path.dirname(sys.executable)]
    if sysconfig.get_path("scripts") not in folders:
        folders.append(sysconfig.get_path("scripts"))
    if site.ENABLE_USER_SITE and site.USER_BASE:
        folders.append(os.path.join(site.USER_BASE, "bin"))
    return folders


def outside_virtualenv():
    # type: () -> str
    """The executable, or the one that its old-style virtualenv was made from."""
    prefix = getattr(sys, "real_prefix", None)
    return os.path.join(prefix, "bin", "python" + VERSION) if prefix else sys.executable
