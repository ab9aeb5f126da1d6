"""A layer is a folder of packages that sees the layers below it, and last the interpreter's own.

It is a venv where the interpreter has that module, and else a user base (PYTHONUSERBASE). In both,
one .pth file names everything below.
"""

import os
import sys

import common
import distributions
import interpreter
import wrappers

USES_VENV = interpreter.has_module("venv")

# .pth files are read in order of their names, and the layer's own editable installs come first.
CHAIN_FILE = "zzz-stoker.pth"

# Each of these would send an installation somewhere else.
REDIRECTING_VARIABLES = ["PIP_PREFIX", "PIP_PYTHON", "PIP_ROOT", "PIP_TARGET", "UV_PYTHON"]

# Outside a venv pip would uninstall from any folder. This tells it that the layer is one.
CONFINE_UNINSTALL = [
    'if "uninstall" in sys.argv:',
    '    sys.real_prefix, sys.prefix = sys.prefix, os.environ["PYTHONUSERBASE"]',
]


class Layer:
    def __init__(self, root):
        # type: (str) -> None
        self.root = root
        self.bin = os.path.join(root, "bin")
        self.python = os.path.join(self.bin, "python")
        self.pip = os.path.join(self.bin, "pip")
        self.below = []  # type: list[Layer]
        free_threaded = "t" if "t" in getattr(sys, "abiflags", "") else ""
        family = "pypy" if hasattr(sys, "pypy_version_info") else "python"
        library = family + interpreter.VERSION + free_threaded
        self.site = os.path.join(root, "lib", library, "site-packages")

    def create(self, below):
        # type: (list[Layer]) -> None
        """Makes the layer anew and empty, above these layers (the highest first)."""
        common.remove(self.root)
        common.make_folder(self.bin)
        common.make_folder(self.site)
        if USES_VENV:
            self._write_venv()
        else:
            self._write_python_wrapper()
        start_pip = ['runpy.run_module("pip", run_name="__main__", alter_sys=True)']
        wrappers.write_python(self.pip, start_pip if USES_VENV else CONFINE_UNINSTALL + start_pip)
        for suffix in interpreter.COMMAND_SUFFIXES:
            for command in (self.python, self.pip):
                if not os.path.lexists(command + suffix):
                    os.symlink(os.path.basename(command), command + suffix)
        self._chain(below)

    def _write_venv(self):
        # type: () -> None
        import venv

        builder = venv.EnvBuilder(symlinks=True)
        context = builder.ensure_directories(self.root)
        builder.create_configuration(context)
        builder.setup_python(context)

    def _write_python_wrapper(self):
        # type: () -> None
        lines = [
            "export PYTHONUSERBASE=" + common.shell_word(self.root),
            'if [ "$1 $2" = "-m pip" ]; then',
            "    shift 2",
            "    set -- " + common.shell_word(self.pip) + ' "$@"',
            "fi",
            "exec " + common.shell_word(interpreter.outside_virtualenv()) + ' "$@"',
        ]
        wrappers.write_shell(self.python, lines)

    def _chain(self, below):
        # type: (list[Layer]) -> None
        # Passing on the caller's known_paths lets pip find these folders, to hide them from an
        # isolated build, where an old setuptools below would shadow the one that was asked for.
        start = "import os, site; site.addsitedir("
        end = ', locals().get("known_paths"))'
        folders = [layer.site for layer in below] + interpreter.site_folders()
        lines = [start + common.python_literal(folder) + end for folder in folders]
        common.write_lines(os.path.join(self.site, CHAIN_FILE), lines)
        self.below = below

    def detach(self):
        # type: () -> None
        """Leaves only the layer's own packages, for the layers that will name it."""
        common.remove(os.path.join(self.site, CHAIN_FILE))

    def rest_on(self, layer):
        # type: (Layer) -> None
        """Puts a cached layer directly below this one."""
        self._chain([layer] + self.below)
        wrappers.wrap_folder(layer.bin, self.bin, self._pythons(), everything=True)

    def wrap_interpreter_scripts(self):
        # type: () -> None
        for folder in interpreter.script_folders():
            wrappers.wrap_folder(folder, self.bin, self._pythons(), everything=False)

    def _pythons(self):
        # type: () -> set[str]
        paths = [sys.executable, interpreter.outside_virtualenv(), self.python]
        return {os.path.realpath(path) for path in paths}

    def visible_below(self):
        # type: () -> dict[str, distributions.Distribution]
        folders = [layer.site for layer in self.below] + interpreter.import_folders()
        return distributions.find(folders)

    def variables(self):
        # type: () -> dict[str, str | None]
        """What points installers at this layer, apart from PATH. None means unset."""
        variables = dict.fromkeys(REDIRECTING_VARIABLES)  # type: dict[str, str | None]
        variables.update(VIRTUAL_ENV=self.root, UV_SYSTEM_PYTHON="0", PIP_USER="0")
        variables.update(PIP_SRC=os.path.join(self.root, "src"))
        if not USES_VENV:
            variables.update(PYTHONUSERBASE=self.root, PYTHONNOUSERSITE=None, PIP_USER="1")
            variables.update(PIP_REQUIRE_VIRTUALENV="0", PIP_BREAK_SYSTEM_PACKAGES="1")
        return variables

    def environment(self):
        # type: () -> dict[str, str]
        """The environment for installing into this layer."""
        merged = dict(os.environ)  # type: dict[str, str | None]
        merged.update(self.variables())
        folders = [layer.bin for layer in [self] + self.below]
        merged["PATH"] = os.pathsep.join(folders + [os.environ.get("PATH", os.defpath)])
        return {name: value for name, value in merged.items() if value is not None}

    def write_activate(self, more):
        # type: (dict[str, str]) -> None
        variables = self.variables()
        variables.update(more)
        lines = ["export PATH=" + common.shell_word(self.bin) + '":$PATH"']
        for name, value in sorted(variables.items()):
            if value is None:
                lines.append("unset " + name)
            else:
                lines.append("export " + name + "=" + common.shell_word(value))
        common.write_lines(os.path.join(self.root, "activate"), lines)
