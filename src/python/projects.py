"""Local projects: which folders are one, what building them leaves, and what they depend on."""

import collections
import os
import re

import common
import distributions
import requirements

PROJECT_TABLE = re.compile(
    r"""(?m)^[ \t]*(\[[ \t]*["']?(project|build-system|tool\.poetry)["']?[ \t]*[\].]"""
    r"""|project\.name[ \t]*=)"""
)
NOT_A_PACKAGE = re.compile(r"(?m)^[ \t]*package-mode[ \t]*=[ \t]*false")
BUILD_PRODUCTS = ("build", ".eggs", "pip-wheel-metadata")

NAME_AND_EXTRAS = re.compile(r"([\w.-]+)\s*(?:\[([^\]]*)\])?")
EXTRA_TEST = re.compile(r"""\bextra\s*==\s*["']([^"']*)["']""")

# Markers have no constants, so these stand for a test of an extra once it is decided.
CONSTANT_MARKERS = {True: 'python_version >= "2"', False: 'python_version < "2"'}


def has_project_table(folder):
    # type: (str) -> bool
    """Whether a pyproject.toml declares a project, and does not only configure tools."""
    path = os.path.join(folder, "pyproject.toml")
    text = common.read_text(path) if os.path.isfile(path) else ""
    return bool(PROJECT_TABLE.search(text)) and not NOT_A_PACKAGE.search(text)


def is_project(folder):
    # type: (str) -> bool
    return os.path.isfile(os.path.join(folder, "setup.py")) or has_project_table(folder)


def merge(folders):
    # type: (list[requirements.Folder]) -> list[requirements.Folder]
    """One entry per folder, with everything that its mentions ask for."""
    merged = collections.OrderedDict()  # type: dict[str, requirements.Folder]
    for folder in folders:
        first = merged.setdefault(folder.path, folder)
        first.extras |= folder.extras
        first.editable = first.editable or folder.editable
    return list(merged.values())


def build_products(folder):
    # type: (str) -> set[str]
    """The paths in a project that setuptools would have made."""
    children = common.list_folder(folder)
    products = {path for path in children if os.path.basename(path) in BUILD_PRODUCTS}
    products.update(common.list_folder(os.path.join(folder, "build")))
    for parent in [folder] + children:
        products.update(path for path in common.list_folder(parent) if path.endswith(".egg-info"))
    return products


class Tidying:
    """Removes what a build inside a `with` statement leaves, lest it pass for the job's output."""

    def __init__(self, folder):
        # type: (requirements.Folder) -> None
        self._folder = folder
        self._before = build_products(folder.path)

    def __enter__(self):
        # type: () -> None
        pass

    def __exit__(self, *_):
        # type: (*object) -> None
        if not self._folder.editable:
            for path in build_products(self._folder.path) - self._before:
                common.remove(path)


def for_extras(requirement, extras):
    # type: (str, set[str]) -> str | None
    """The requirement with its tests of extras decided; None if it belongs to other extras."""
    tested = {distributions.canonical(name) for name in EXTRA_TEST.findall(requirement)}
    if tested and not tested & extras:
        return None
    return EXTRA_TEST.sub(
        lambda test: CONSTANT_MARKERS[distributions.canonical(test.group(1)) in extras], requirement
    )


def dependencies(installed, wanted):
    # type: (dict[str, distributions.Distribution], dict[str, set[str]]) -> requirements.Requirements
    """What the installed projects need from elsewhere, given the extras wanted of each.

    Projects may name each other or themselves, as in `all = ["mine[plots]"]`.
    """
    pending = [(name, frozenset(extras)) for name, extras in wanted.items()]
    seen = set(pending)
    lines = set()
    while pending:
        name, extras = pending.pop()
        for declared in installed[name].requirements():
            line = for_extras(declared, set(extras))
            match = NAME_AND_EXTRAS.match(line or "")
            if not line or not match:
                continue
            needed = distributions.canonical(match.group(1))
            request = (needed, frozenset(requirements.extra_names(match.group(2))))
            if needed not in installed:
                lines.add(line)
            elif request not in seen:
                seen.add(request)
                pending.append(request)
    result = requirements.Requirements()
    for line in sorted(lines):
        result.add(line)
    return result
