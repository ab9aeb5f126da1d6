"""Installs with pip. uv_installer.Uv has the same members as Pip, and either can do every step."""

import sys

import common
import interpreter
import keys
import layers
import settings
import stack  # noqa: F401 (used in type comments)

QUIET_VARIABLES = {
    "PIP_DISABLE_PIP_VERSION_CHECK": "1",
    "PIP_NO_INPUT": "1",
    "PIP_NO_PYTHON_VERSION_WARNING": "1",
    "PIP_PROGRESS_BAR": "off",
    "PIP_ROOT_USER_ACTION": "ignore",
}


def provide_pip(job_stack):
    # type: (stack.Stack) -> None
    """Adds a layer with the pip that comes with Python, if the interpreter has none installed."""

    def build(layer):
        # type: (layers.Layer) -> None
        command = [layer.python, "-m", "ensurepip"] + ([] if layers.USES_VENV else ["--user"])
        common.run("ensurepip", command, layer.environment(), "going on without pip")

    if "pip" in job_stack.top.visible_below() or not interpreter.has_module("ensurepip"):
        return
    try:
        job_stack.add("pip", ["ensurepip"], build)
    except common.InstallError as error:
        # Some distributions disable ensurepip, and a job that has uv may never miss it.
        common.say(str(error))


class Pip:
    name = "pip"

    # Without this pip may take a copy in a lower layer for the project itself.
    project_arguments = ("--no-deps", "--ignore-installed")

    def __init__(self, pip_settings):
        # type: (settings.Settings) -> None
        self._settings = pip_settings

    def identity(self):
        # type: () -> list[str]
        return [self.name] + self._settings.identity()

    def needs_wheel(self, layer):
        # type: (layers.Layer) -> bool
        """Before 23.1 pip runs `setup.py install` when it cannot build a wheel."""
        pip = layer.visible_below().get("pip")
        return pip is None or pip.release() >= [23, 1]

    def install(self, layer, arguments, advice):
        # type: (layers.Layer, list[str], str) -> None
        if "pip" not in layer.visible_below():
            raise common.InstallError(
                sys.executable + " has neither pip nor ensurepip; install pip (python3-pip on "
                "Debian), put uv on PATH, or name another interpreter with `python:`"
            )
        environment = layer.environment()
        environment.update(QUIET_VARIABLES)
        environment.update(self._settings.pip_variables())
        if keys.build_identity() and "no-cache-dir" not in self._settings.values:
            usual = self._settings.values.get("cache-dir") or settings.user_cache("pip")
            environment["PIP_CACHE_DIR"] = keys.installer_cache(usual)
        common.run(self.name, [layer.python, layer.pip, "install"] + arguments, environment, advice)
