"""Reads the metadata of installed distributions, in the wheel format and the older egg formats."""

import os
import re

import common

METADATA_FILES = {".dist-info": "METADATA", ".egg-info": "PKG-INFO", ".egg": "EGG-INFO/PKG-INFO"}


def canonical(name):
    # type: (str) -> str
    """The one spelling of the name of a distribution or of an extra."""
    return re.sub(r"[-_.]+", "-", name.strip()).lower()


class Distribution:
    def __init__(self, metadata_path):
        # type: (str) -> None
        self.folder = os.path.dirname(metadata_path)
        self.headers = common.read_text(metadata_path).split("\n\n", 1)[0]
        self.name = canonical("".join(self.values("Name")[:1]))
        self.version = "".join(self.values("Version")[:1])

    def values(self, header):
        # type: (str) -> list[str]
        return re.findall(r"(?im)^" + header + r":[ \t]*(.*\S)", self.headers)

    def release(self):
        # type: () -> list[int]
        """The major and minor version."""
        return [int(number) for number in re.findall(r"\d+", self.version)[:2]]

    def requirements(self):
        # type: () -> list[str]
        """The dependencies of the distribution and of all its extras, with their markers."""
        return self.values("Requires-Dist") or egg_requirements(self.read("requires.txt"))

    def read(self, name):
        # type: (str) -> str
        """One of the metadata files; empty if there is none."""
        path = os.path.join(self.folder, name)
        return common.read_text(path) if os.path.isfile(path) else ""

    def identity(self):
        # type: () -> str
        """Tells builds of one version apart by their lists of files, without reading those."""
        record = os.path.join(self.folder, "RECORD")
        return self.headers + "\n" + str(os.path.isfile(record) and os.path.getsize(record))


def egg_requirements(text):
    # type: (str) -> list[str]
    """Turns the [extra:marker] sections of a requires.txt into markers."""
    requirements = []
    conditions = []  # type: list[str]
    for line in text.split("\n"):
        if line.startswith("["):
            extra, _, marker = line.strip("[] ").partition(":")
            conditions = ["(" + marker + ")"] if marker else []
            conditions += ['extra == "' + extra + '"'] if extra else []
        elif line.strip():
            requirements.append(line + " ; " + " and ".join(conditions) if conditions else line)
    return requirements


def metadata_paths(folder, follow_links=True):
    # type: (str, bool) -> list[str]
    paths = []
    for path in common.list_folder(folder):
        suffix = os.path.splitext(path)[1]
        if suffix == ".egg-link" and follow_links and os.access(path, os.R_OK):
            source = common.read_text(path).split("\n")[0]
            paths += metadata_paths(os.path.join(folder, source), follow_links=False)
        elif suffix == ".egg-info" and os.path.isfile(path):
            paths.append(path)
        elif suffix in METADATA_FILES:
            paths.append(os.path.join(path, METADATA_FILES[suffix]))
    return [path for path in paths if os.access(path, os.R_OK)]


def find(folders):
    # type: (list[str]) -> dict[str, Distribution]
    """The distributions in these folders by name. As on sys.path, the first of a name wins."""
    found = {}  # type: dict[str, Distribution]
    for folder in folders:
        for path in metadata_paths(folder):
            distribution = Distribution(path)
            if distribution.name:
                found.setdefault(distribution.name, distribution)
    return found
