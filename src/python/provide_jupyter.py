"""Gives a notebook job JupyterLab and a kernel, in a cached layer, if its Python lacks them.

The layer is never activated, so what is installed from a notebook goes where it would in any job.
LAYER/jupyter.json tells start_jupyter.py where the layer is. docs/notebooks.md describes the result.
"""

import argparse
import json
import os
import sys

# Python leaves this out if the job's environment has PYTHONSAFEPATH.
sys.path.insert(0, os.path.dirname(os.path.abspath(__file__)))

import common
import distributions
import interpreter
import keys
import layers
import package
import pip_installer
import requirements
import stack
import uv_installer

OLDEST_PYTHON = (3, 7)
# Each with the oldest major version that will do.
NEEDED = [("jupyterlab", 3), ("ipykernel", 5)]
ADVICE = "let pip reach an index or a folder of wheels (PIP_FIND_LINKS), or use an image with JupyterLab"


class SharedStack(stack.Stack):
    def _node_identity(self):
        # type: () -> list[str]
        """The interpreter may be a job's own layer, whose path is new each time."""
        return [part for part in keys.node_identity() if part != sys.prefix]


def install(wanted, arguments):
    # type: (list[str], argparse.Namespace) -> layers.Layer
    top = layers.Layer(arguments.layer)
    top.create([])
    job_stack = SharedStack(top, arguments.cache, os.path.abspath(arguments.user))
    pip_installer.provide_pip(job_stack)
    installer = package.choose_installer(uv_installer.find(), requirements.Requirements())

    def build(layer):
        # type: (layers.Layer) -> None
        installer.install(layer, wanted, ADVICE)

    job_stack.add("JupyterLab (" + installer.name + ")", installer.identity() + wanted, build)
    return top.below[0]


def provide(arguments):
    # type: (argparse.Namespace) -> None
    if tuple(sys.version_info) < OLDEST_PYTHON:
        cause = "JupyterLab needs Python 3.7 or later, and " + sys.executable + " is " + interpreter.VERSION
        raise common.InstallError(cause + "; name another with --python")
    path = os.path.join(arguments.layer, "jupyter.json")
    # A login node may have done this already.
    if os.path.exists(path) and json.loads(common.read_text(path))["python"] == sys.executable:
        return
    own = distributions.find(interpreter.import_folders())
    missing = [(name, major) for name, major in NEEDED if name not in own or own[name].release() < [major]]
    result = {"python": sys.executable}  # type: dict[str, object]
    if missing:
        layer = install([name + ">=" + str(major) for name, major in missing], arguments)
        added = set(distributions.find([layer.site]))
        result.update(prefix=layer.root, site=layer.site, added=sorted(added), replaces=bool(added & set(own)))
    common.make_folder(arguments.layer)
    common.write_lines(path, [json.dumps(result)])


def main():
    # type: () -> int
    parser = argparse.ArgumentParser(description="Provides JupyterLab.")
    parser.add_argument("--layer", required=True, help="a folder of the job's own")
    parser.add_argument("--cache", required=True, help="the node's cache of layers")
    parser.add_argument("--user", required=True, help="a file that keeps the cached layers in use")
    return common.report_failure(lambda: provide(parser.parse_args()))


if __name__ == "__main__":
    sys.exit(main())
