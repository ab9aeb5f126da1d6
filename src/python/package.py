"""Installs the package in the current folder: its requirements, its projects, their dependencies."""

import os
import sys
import time

import common
import distributions
import layers  # noqa: F401 (used in type comments)
import locations
import pip_installer
import projects
import requirements
import settings
import stack  # noqa: F401 (used in type comments)
import uv_installer

REQUIREMENTS_FILE = "requirements.txt"

# From this version on, setuptools builds wheels without the wheel package.
WHEEL_BUILT_IN = [70, 1]


def choose_installer(uv, listed):
    # type: (str | None, requirements.Requirements) -> pip_installer.Pip | uv_installer.Uv
    choice = os.environ.get("STOKER_INSTALLER", "")
    if choice not in ("", "pip", "uv"):
        raise common.InstallError("STOKER_INSTALLER is '" + choice + "'; set it to pip or uv")
    if choice == "uv" and not uv:
        raise common.InstallError(
            "STOKER_INSTALLER=uv needs uv on PATH and Python 3.8 or later; unset it to use pip"
        )
    pip_settings = settings.Settings(listed.options)
    if uv and choice != "pip" and not listed.needs_pip:
        return uv_installer.Uv(uv, pip_settings)
    return pip_installer.Pip(pip_settings)


class Package:
    def __init__(self, job_stack, uv):
        # type: (stack.Stack, str | None) -> None
        self._stack = job_stack
        self._listed = requirements.Requirements()
        if os.path.lexists(REQUIREMENTS_FILE):
            self._listed.read(REQUIREMENTS_FILE)
        self._installer = choose_installer(uv, self._listed)
        self._installed = {}  # type: dict[str, distributions.Distribution]
        self._extras = {}  # type: dict[str, set[str]]

    def install(self):
        # type: () -> None
        self._add_layer(REQUIREMENTS_FILE, self._listed, "correct " + REQUIREMENTS_FILE)
        folders = list(self._listed.folders)
        if projects.is_project(os.curdir):
            folders.append(requirements.Folder(os.curdir, set()))
        needed = self._install_projects(folders)
        self._add_layer("dependencies", needed, "correct the dependencies that the project declares")

    def _install_projects(self, folders):
        # type: (list[requirements.Folder]) -> requirements.Requirements
        """Installs these and the local folders that they depend on. Returns what else they need."""
        needed = requirements.Requirements()
        done = set()
        while folders:
            for folder in projects.merge(folders):
                self._install_project(folder)
                done.add(folder.path)
            needed = projects.dependencies(self._installed, self._extras)
            folders = [folder for folder in needed.folders if folder.path not in done]
        return needed

    def _add_layer(self, title, wanted, advice):
        # type: (str, requirements.Requirements, str) -> None
        if not wanted.lines:
            return
        constraints = self._listed.constraints or requirements.Requirements()

        def build(layer):
            # type: (layers.Layer) -> None
            arguments = ["-r", self._write_list("requirements.txt", wanted)]
            if constraints.lines:
                arguments += ["-c", self._write_list("constraints.txt", constraints)]
            self._installer.install(layer, arguments, advice)

        identity = self._installer.identity() + wanted.identity + ["-c"] + constraints.identity
        self._stack.add(title + " (" + self._installer.name + ")", identity, build)

    def _write_list(self, name, listed):
        # type: (str, requirements.Requirements) -> str
        path = os.path.join(self._stack.top.root, name)
        common.write_lines(path, ["# coding: utf-8"] + listed.lines, 0o600)
        # uv would split a path at its spaces, and an old pip misreads a URL outside a UTF-8 locale.
        return locations.as_word(path) if " " in path else path

    def _add_build_tool(self, name):
        # type: (str) -> None
        wanted = requirements.Requirements()
        wanted.add(name)
        advice = "setup.py needs " + name + ": install it for " + sys.executable
        self._add_layer(name, wanted, advice + ", or offer it on pip's index")

    def _provide_build_tools(self):
        # type: () -> None
        top = self._stack.top
        if "setuptools" not in top.visible_below():
            self._add_build_tool("setuptools")
        visible = top.visible_below()
        builds_wheels = "wheel" in visible or visible["setuptools"].release() >= WHEEL_BUILT_IN
        if not builds_wheels and self._installer.needs_wheel(top):
            self._add_build_tool("wheel")

    def _install_project(self, folder):
        # type: (requirements.Folder) -> None
        arguments = list(self._installer.project_arguments)
        if not projects.has_project_table(folder.path):
            # Such a setup.py may import its requirements, and should work without an index.
            self._provide_build_tools()
            arguments.append("--no-build-isolation")
        started = time.time()
        top = self._stack.top
        title = "the project" if folder.path == os.curdir else folder.path
        advice = "correct " + title + ", or set `install: false` to run without installing"
        with projects.Tidying(folder):
            self._installer.install(top, arguments + folder.arguments(), advice)
        for name, distribution in distributions.find([top.site]).items():
            if name not in self._installed:
                self._installed[name] = distribution
                self._extras[name] = folder.extras
        common.say_done(title + " (" + self._installer.name + "): installed", started)
