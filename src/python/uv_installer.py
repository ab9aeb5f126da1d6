"""Installs with uv, and makes up for two ways in which it differs from pip.

uv does not read pip's settings, so they are translated. It also sees only the packages in the layer
itself, and would fetch a second torch above a vendor's. So while it runs, the layer holds a stub for
each package below: metadata that owns no files.

Run as `uv_installer.py UV ARGUMENT...` by a job's Python, this does the same for the job's `setup`.
"""

import os
import re
import subprocess
import sys

import common
import distributions
import interpreter
import keys
import layers
import locations
import settings
import wrappers

OLDEST_PYTHON = (3, 8)
STUB_MARK = "STOKER-STUB"

# uv refuses to work in a layer that holds a version such as Ubuntu's "0.23ubuntu1".
STANDARD_VERSION = re.compile(
    r"(\d+!)?\d+(\.\d+)*(\.?(a|b|rc)\d+)?(\.post\d+)?(\.dev\d+)?(\+[A-Za-z0-9]+([._][A-Za-z0-9]+)*)?$"
)

TRANSLATIONS = [
    ("cert", "SSL_CERT_FILE"),
    ("client-cert", "SSL_CLIENT_CERT"),
    ("constraint", "UV_CONSTRAINT"),
    ("extra-index-url", "UV_EXTRA_INDEX_URL"),
    ("index-url", "UV_INDEX_URL"),
    ("proxy", "ALL_PROXY"),
    ("trusted-host", "UV_INSECURE_HOST"),
]
INCIDENTAL_VARIABLES = re.compile(
    r"UV_(CACHE_DIR|CONCURRENT_\w+|HTTP_\w+|LINK_MODE|NO_CACHE|NO_PROGRESS|(SYSTEM_)?PYTHON)$"
)
FILE_VARIABLES = ["UV_BUILD_CONSTRAINT", "UV_CONFIG_FILE", "UV_CONSTRAINT", "UV_OVERRIDE"]
ARCHIVE_NAME = re.compile(r"([A-Za-z0-9]+(?:[-_.][A-Za-z0-9]+)*?)-\d")
UV_TABLES = re.compile(r"(?ms)^\[+tool\.uv\b.*?(?=^\[|\Z)")


def find():
    # type: () -> str | None
    """The uv on PATH, if it runs (it may be a version manager's shim) and knows this Python."""
    program = common.find_program("uv")
    if program and sys.version_info >= OLDEST_PYTHON and layers.USES_VENV:
        return program if common.probe([program, "--version"]) else None
    return None


class Stubs:
    """Shows distributions to uv inside a `with` statement."""

    def __init__(self, site, below):
        # type: (str, dict[str, distributions.Distribution]) -> None
        self._site = site
        self._below = below

    def __enter__(self):
        # type: () -> None
        present = distributions.find([self._site])
        for name, distribution in self._below.items():
            if name not in present and STANDARD_VERSION.match(distribution.version):
                self._write(distribution)

    def __exit__(self, *_):
        # type: (*object) -> None
        for path in common.list_folder(self._site):
            if os.path.exists(os.path.join(path, STUB_MARK)):
                common.remove(path)

    def _write(self, distribution):
        # type: (distributions.Distribution) -> None
        name = distribution.name.replace("-", "_") + "-" + distribution.version + ".dist-info"
        metadata = ["Metadata-Version: 2.1", "Name: " + distribution.name]
        metadata.append("Version: " + distribution.version)
        metadata += ["Provides-Extra: " + extra for extra in distribution.values("Provides-Extra")]
        metadata += ["Requires-Dist: " + line for line in distribution.requirements()]
        # A build that is not isolated reads the stub too, and needs the commands of setuptools.
        entry_points = [distribution.read("entry_points.txt")]
        files = {STUB_MARK: [], "METADATA": metadata, "entry_points.txt": entry_points}
        files["RECORD"] = [name + "/" + member + ",," for member in list(files) + ["RECORD"]]
        folder = os.path.join(self._site, name)
        common.make_folder(folder)
        for member, lines in files.items():
            common.write_lines(os.path.join(folder, member), lines)


def translate(pip_settings, environment):
    # type: (settings.Settings, dict[str, str]) -> list[str]
    """Adds pip's settings to uv's environment, and returns those that have to be arguments.

    uv's own variables win over pip's, but not over a requirements file.
    """
    for name, variable in TRANSLATIONS:
        value = " ".join(pip_settings.words(name))
        if value and (variable not in environment or name in pip_settings.from_requirements):
            environment[variable] = value
    if "index-url" in pip_settings.from_requirements:
        environment.pop("UV_DEFAULT_INDEX", None)
    if pip_settings.values.get("timeout", "").isdigit():
        environment.setdefault("UV_HTTP_TIMEOUT", pip_settings.values["timeout"])
    if pip_settings.words("extra-index-url"):
        # pip takes the best version on any index, and requirements files are written for that.
        environment.setdefault("UV_INDEX_STRATEGY", "unsafe-best-match")
    if pip_settings.is_on("pre"):
        environment.setdefault("UV_PRERELEASE", "allow")
    arguments = ["--no-index"] if pip_settings.is_on("no-index") else []
    for location in pip_settings.words("find-links"):
        path = locations.local_path(location)
        if path is None or os.path.exists(path):
            arguments.append("--find-links=" + locations.as_word(location))
    for name in ("no-binary", "only-binary"):
        packages = ",".join(pip_settings.words(name)).split(",")
        arguments += ["--" + name + "=" + package for package in packages if package]
    return arguments


def configuration_identity():
    # type: () -> list[str]
    """uv's own settings: its variables, and its files from this folder upwards."""
    parts = []
    for name, value in sorted(os.environ.items()):
        if name in FILE_VARIABLES + ["UV_FIND_LINKS"]:
            parts.append(name)
            for location in value.split("," if name == "UV_FIND_LINKS" else None):
                parts += locations.identity(location)
        elif name.startswith("UV_") and not INCIDENTAL_VARIABLES.match(name):
            parts += [name, value]
    folders = [os.getcwd()]
    while folders[-1] != os.path.dirname(folders[-1]):
        folders.append(os.path.dirname(folders[-1]))
    homes = [settings.configuration_home(), "/etc"] + settings.system_configuration_folders()
    for folder in folders + [os.path.join(home, "uv") for home in homes]:
        parts += locations.identity(os.path.join(folder, "uv.toml"))
        project = os.path.join(folder, "pyproject.toml")
        if os.access(project, os.R_OK):
            parts += UV_TABLES.findall(common.read_text(project))
    return parts


class Uv:
    name = "uv"
    project_arguments = ("--no-deps",)

    def __init__(self, program, pip_settings):
        # type: (str, settings.Settings) -> None
        self._program = program
        self._settings = pip_settings

    def identity(self):
        # type: () -> list[str]
        return [self.name] + self._settings.identity() + configuration_identity()

    def needs_wheel(self, _):
        # type: (layers.Layer) -> bool
        return True

    def _refreshed(self):
        # type: () -> list[str]
        """uv's cache goes by file name, and would hide a local wheel that was built again."""
        if "UV_OFFLINE" in os.environ:
            return []  # uv refuses to refresh anything then
        folders = [locations.local_path(location) for location in self._settings.words("find-links")]
        paths = [path for folder in folders if folder for path in common.list_folder(folder)]
        matches = [ARCHIVE_NAME.match(os.path.basename(path)) for path in paths]
        return sorted({"--refresh-package=" + match.group(1) for match in matches if match})

    def install(self, layer, arguments, advice):
        # type: (layers.Layer, list[str], str) -> None
        environment = layer.environment()
        if keys.build_identity():
            usual = common.probe([self._program, "cache", "dir"]) or settings.user_cache("uv")
            environment["UV_CACHE_DIR"] = keys.installer_cache(usual.rstrip("\n"))
        command = [self._program, "pip", "install", "--python", layer.python]
        command += translate(self._settings, environment) + self._refreshed() + arguments
        advice += ", or try pip with STOKER_INSTALLER=pip"
        with Stubs(layer.site, {} if "--no-deps" in arguments else layer.visible_below()):
            common.run(self.name, command, environment, advice)


def write_wrapper(layer, program):
    # type: (layers.Layer, str) -> None
    """Sends the job's own `uv pip install` through main()."""
    script = os.path.join(interpreter.SOURCE_FOLDER, "uv_installer.py")
    helper = " ".join(common.shell_word(word) for word in [layer.python, "-B", script, program])
    in_layer = '[ "$VIRTUAL_ENV" = ' + common.shell_word(layer.root) + " ]"
    lines = [
        'if [ "$1 $2" = "pip install" ] && ' + in_layer + "; then",
        "    shift 2",
        "    PYTHONSAFEPATH= exec " + helper + ' "$@"',
        "fi",
        "exec " + common.shell_word(program) + ' "$@"',
    ]
    wrappers.write_shell(os.path.join(layer.bin, "uv"), lines)


def main():
    # type: () -> int
    environment = dict(os.environ)
    command = [sys.argv[1], "pip", "install"] + sys.argv[2:]
    translated = translate(settings.Settings([]), environment)
    command[3:3] = [argument for argument in translated if argument not in command]
    with Stubs(layers.Layer(sys.prefix).site, distributions.find(interpreter.import_folders())):
        return subprocess.call(command, env=environment)


if __name__ == "__main__":
    sys.exit(main())
