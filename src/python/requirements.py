"""Reads requirements files, and sorts their lines by where they have to go.

Only what Stoker must understand is parsed: includes, index options and local paths. The rest of
the syntax is left to the installer.
"""

import os
import re
import shlex

import common
import distributions
import locations

INCLUDE_DEPTH_LIMIT = 32
LINE_COUNT_LIMIT = 100000

SHORT_OPTIONS = {
    "-c": "constraint",
    "-e": "editable",
    "-f": "find-links",
    "-i": "index-url",
    "-r": "requirement",
}
SWITCHES = ["no-index", "pre", "prefer-binary"]
INDEX_OPTIONS = ["extra-index-url", "index-url", "no-binary", "only-binary", "trusted-host"]

# [NAME[EXTRAS] @] LOCATION[EXTRAS] [; MARKER] [--hash=...]
LOCATED = re.compile(
    r"(?:[\w.-]+\s*(?:\[(?P<named_extras>[^\]]*)\])?\s*@\s*)?"
    r"(?P<location>[^;]+?)(?:\[(?P<extras>[^\]]*)\])?"
    r"\s*(?:;\s*(?P<marker>.*?))?(?:\s+--.*)?$"
)


class Folder:
    """A project on this node. It goes into the job's layer, since its code changes."""

    def __init__(self, path, extras, editable=False, marker=None):
        # type: (str, set[str], bool, str | None) -> None
        self.path = os.path.relpath(os.path.realpath(path))
        self.extras = extras
        self.editable = editable
        self.marker = marker

    def arguments(self):
        # type: () -> list[str]
        """What names the folder to an installer."""
        target = os.path.join(os.curdir, self.path) + (" ; " + self.marker if self.marker else "")
        return ["-e", target] if self.editable else [target]


class Requirements:
    def __init__(self):
        # type: () -> None
        self.lines = []  # type: list[str]
        self.identity = []  # type: list[str]
        self.constraints = None  # type: Requirements | None
        self.options = []  # type: list[tuple[str, str]]
        self.folders = []  # type: list[Folder]
        self.needs_pip = False
        self._open_files = []  # type: list[str]
        self._line_count = 0

    def read(self, path):
        # type: (str) -> None
        self._read(path, self)

    def add(self, line):
        # type: (str) -> None
        """Adds one requirement, which is not an option."""
        self._add_requirement(line, expand(line), False)

    def _read(self, path, into):
        # type: (str, Requirements) -> None
        if not os.path.isfile(path):
            raise missing(path)
        if os.path.realpath(path) in self._open_files:
            raise common.InstallError(path + " includes itself; remove this line")
        if len(self._open_files) >= INCLUDE_DEPTH_LIMIT:
            raise common.InstallError("includes are nested over 32 deep; merge some files")
        self._open_files.append(os.path.realpath(path))
        for number, line in logical_lines(common.read_text(path)):
            try:
                self._add_line(line, os.path.dirname(path), into)
            except common.InstallError as error:
                raise common.InstallError(path + ":" + str(number) + ": " + str(error))
        self._open_files.pop()

    def _add_line(self, line, folder, into):
        # type: (str, str, Requirements) -> None
        self._line_count += 1
        if self._line_count > LINE_COUNT_LIMIT:
            raise common.InstallError("there are over 100,000 requirements; remove some")
        expanded = expand(line)
        if not expanded.startswith("-"):
            into.add(line)
            return
        for name, value in split_options(expanded):
            path = locations.local_path(value)
            if name == "editable":
                into._add_requirement(line, value, True)
            elif name == "requirement" and path is not None:
                self._read(os.path.join(folder, path), into)
            elif name == "constraint" and path is not None:
                self.constraints = self.constraints or Requirements()
                self._read(os.path.join(folder, path), self.constraints)
            elif name == "find-links":
                beside = os.path.join(folder, path or "")
                location = beside if path and os.path.exists(beside) else value
                self.options.append((name, locations.as_word(location)))
            elif name in SWITCHES + INDEX_OPTIONS:
                self.options.append((name, value or "1"))
            else:
                into._keep(line, [expanded])

    def _add_requirement(self, line, expanded, editable):
        # type: (str, str, bool) -> None
        match = LOCATED.match(expanded)
        path = match and requirement_path(match.group("location"), editable)
        if not match or not path:
            # uv cannot make an editable install from version control.
            self.needs_pip = self.needs_pip or editable
            self._keep(line, [" ".join(expanded.split())])
        elif os.path.isdir(path):
            extras = extra_names(match.group("named_extras") or match.group("extras"))
            self.folders.append(Folder(path, extras, editable, match.group("marker")))
        elif os.path.exists(path) or match.group("marker"):
            around = expanded[: match.start("location")] + expanded[match.end("location") :]
            self._keep(line, [around] + locations.identity(os.path.abspath(path)))
        else:
            raise missing(path)

    def _keep(self, line, identity):
        # type: (str, list[str]) -> None
        # uv expands variables only in URLs, which is also where they are likely to be secrets.
        self.lines.append(line if "://" in line else expand(line))
        self.identity += identity


def missing(path):
    # type: (str) -> common.InstallError
    return common.InstallError(
        path + " does not exist; correct the path, or check that .gitignore and .stokerignore "
        "do not keep it out of the package"
    )


def logical_lines(text):
    # type: (str) -> list[tuple[int, str]]
    """The lines that say something, joined at backslashes, each with its first line's number."""
    lines = []
    pieces = []  # type: list[str]
    for number, physical in enumerate(text.split("\n") + [""], 1):
        if physical.endswith("\\") and not physical.lstrip().startswith("#"):
            pieces.append(physical[:-1])
            continue
        line = re.sub(r"(^|\s)#.*", "", "".join(pieces) + physical).strip()
        if line:
            lines.append((number - len(pieces), line))
        pieces = []
    return lines


def expand(line):
    # type: (str) -> str
    return re.sub(r"\$\{([A-Z0-9_]+)\}", lambda m: os.environ.get(m.group(1)) or m.group(0), line)


def split_options(line):
    # type: (str) -> list[tuple[str, str]]
    """The options on a line by long name. A value runs up to the next option."""
    try:
        words = shlex.split(line)
    except ValueError:
        raise common.InstallError("a quotation mark is not closed; close or remove it")
    options = []  # type: list[tuple[str, list[str]]]
    for word in words:
        if word.startswith("--"):
            name, _, value = word[2:].partition("=")
            options.append((name, [value]))
        elif word.startswith("-"):
            options.append((SHORT_OPTIONS.get(word[:2], word), [word[2:]]))
        else:
            options[-1][1].append(word)
    return [(name, " ".join(value).strip()) for name, value in options]


def requirement_path(location, editable):
    # type: (str, bool) -> str | None
    """As for pip, a plain name is a package on the index even if a folder has that name."""
    path = locations.local_path(location)
    if path is None or editable or location.startswith((".", "file:")):
        return path
    return path if "/" in path or path.endswith(locations.ARCHIVES) else None


def extra_names(text):
    # type: (str | None) -> set[str]
    return {distributions.canonical(name) for name in (text or "").split(",") if name.strip()}
