"""pip's settings, merged from its files, its variables and the options of requirements.txt."""

import io
import os
import sys

import common
import locations

if sys.version_info[0] >= 3:
    import configparser
else:
    import ConfigParser as configparser

# Settings that would send an installation outside the layer.
REDIRECTING = ["prefix", "python", "root", "src", "target", "user"]

# Settings that have no bearing on what is installed.
INCIDENTAL = [
    "cache-dir",
    "config-file",
    "disable-pip-version-check",
    "log",
    "no-cache-dir",
    "no-color",
    "no-input",
    "progress-bar",
    "quiet",
    "retries",
    "root-user-action",
    "timeout",
    "verbose",
]

# Settings that name files, and how many folders deep those can lie.
LOCATION_DEPTHS = {"constraint": 0, "find-links": 0, "index-url": 1, "extra-index-url": 1}

# Settings to which a requirements file adds, and what separates their values.
SEPARATORS = {
    "extra-index-url": " ",
    "find-links": " ",
    "trusted-host": " ",
    "no-binary": ",",
    "only-binary": ",",
}


def configuration_home():
    # type: () -> str
    return os.environ.get("XDG_CONFIG_HOME") or os.path.expanduser("~/.config")


def user_cache(program):
    # type: (str) -> str
    return os.path.join(os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache"), program)


def system_configuration_folders():
    # type: () -> list[str]
    return (os.environ.get("XDG_CONFIG_DIRS") or "/etc/xdg").split(os.pathsep)


def configuration_files():
    # type: () -> list[str]
    """The files that the interpreter's own pip would read, the weakest first."""
    named = os.environ.get("PIP_CONFIG_FILE", "")
    if named == os.devnull:
        return []
    paths = [os.path.join(folder, "pip/pip.conf") for folder in system_configuration_folders()]
    paths.append("/etc/pip.conf")
    if not os.path.exists(named):
        paths.append(os.path.expanduser("~/.pip/pip.conf"))
        paths.append(os.path.join(configuration_home(), "pip/pip.conf"))
    paths += [os.path.join(sys.prefix, "pip.conf"), named]
    return [path for path in paths if os.path.isfile(path) and os.access(path, os.R_OK)]


def setting_name(spelling):
    # type: (str) -> str
    name = spelling.lower().replace("_", "-").lstrip("-")
    return "timeout" if name == "default-timeout" else name


def read_configuration():
    # type: () -> dict[str, dict[str, str]]
    """The settings in pip's files by section, without those that redirect it."""
    sections = {"global": {}, "install": {}}  # type: dict[str, dict[str, str]]
    for path in configuration_files():
        parser = configparser.RawConfigParser()
        text = common.read_text(path)
        try:
            if sys.version_info[0] >= 3:
                parser.read_string(text, path)
            else:
                parser.readfp(io.BytesIO(text), path)
        except configparser.Error as error:
            reason = str(error).split("\n")[0]
            raise common.InstallError("correct pip's configuration in " + path + ": " + reason)
        for section in parser.sections():
            for spelling, value in parser.items(section):
                if setting_name(spelling) not in REDIRECTING:
                    values = sections.setdefault(section, {})
                    values[setting_name(spelling)] = " ".join(value.split("\n")).strip()
    return sections


def copy_configuration(path):
    # type: (str) -> dict[str, str]
    """Writes pip's configuration for the job. Returns the variables that make pip use it.

    No variable can cancel a `target` in the user's file, so pip gets this copy in its place.
    """
    if os.environ.get("PIP_CONFIG_FILE") == os.devnull:
        return {}
    lines = []
    for section, values in sorted(read_configuration().items()):
        lines.append("[" + section + "]")
        lines += [name + " = " + value for name, value in sorted(values.items())]
        if section in ("global", "install"):
            lines += [name + " =" for name in REDIRECTING]
    common.write_lines(path, lines, 0o600)
    return {"PIP_CONFIG_FILE": path}


class Settings:
    def __init__(self, options):
        # type: (list[tuple[str, str]]) -> None
        """`options` come from requirements files, and win as they do in pip."""
        sections = read_configuration()
        self.values = dict(sections["global"])
        self.values.update(sections["install"])
        for variable, value in os.environ.items():
            name = setting_name(variable[len("PIP_") :])
            if variable.startswith("PIP_") and value and name not in REDIRECTING:
                self.values[name] = value
        for name, value in options:
            adds = name in SEPARATORS and self.values.get(name)
            self.values[name] = self.values[name] + SEPARATORS[name] + value if adds else value
        self.from_requirements = {name for name, _ in options}

    def words(self, name):
        # type: (str) -> list[str]
        return self.values.get(name, "").split()

    def is_on(self, name):
        # type: (str) -> bool
        return self.values.get(name, "").lower() in ("1", "y", "yes", "t", "true", "on")

    def pip_variables(self):
        # type: () -> dict[str, str]
        """The options of requirements files, so that they hold for every layer and build."""
        names = self.from_requirements
        return {"PIP_" + name.upper().replace("-", "_"): self.values[name] for name in names}

    def identity(self):
        # type: () -> list[str]
        parts = []
        for name, value in sorted(self.values.items()):
            if name in LOCATION_DEPTHS:
                parts.append(name)
                for location in self.words(name):
                    parts += locations.identity(location, LOCATION_DEPTHS[name])
            elif name not in INCIDENTAL:
                parts += [name, value]
        return parts
