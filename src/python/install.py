"""Prepares a job's Python: a layer of its own, above cached layers and the interpreter's packages.

A task runs this in the job's copy of the package, under the interpreter that the job asked for. It
leaves LAYER/activate for the job's shell to source. docs/python.md describes the result.

These modules use only the standard library, and run on Python 2.7 and on 3.6 and later.
"""

import argparse
import os
import sys
import time

# Python leaves this out if the job's environment has PYTHONSAFEPATH.
sys.path.insert(0, os.path.dirname(os.path.abspath(__file__)))

import common
import interpreter
import layers
import package
import pip_installer
import settings
import stack
import uv_installer


def parse_arguments():
    # type: () -> argparse.Namespace
    parser = argparse.ArgumentParser(description="Prepares a job's Python.")
    parser.add_argument("--layer", required=True, help="the job's layer; it is made anew")
    parser.add_argument("--cache", required=True, help="the node's cache of layers")
    parser.add_argument("--user", required=True, help="a file that keeps the cached layers in use")
    parser.add_argument("--layer-only", action="store_true", help="do not install the package")
    return parser.parse_args()


def install(arguments):
    # type: (argparse.Namespace) -> None
    started = time.time()
    uv = uv_installer.find()
    layer = layers.Layer(os.path.abspath(arguments.layer))
    layer.create([])
    layer.wrap_interpreter_scripts()
    if uv:
        uv_installer.write_wrapper(layer, uv)
    variables = settings.copy_configuration(os.path.join(layer.root, "pip.conf"))
    os.environ.update(variables)
    python = "Python " + interpreter.VERSION + " (" + sys.executable + ")"
    common.say_done(python + ": made the job's layer", started)

    job_stack = stack.Stack(layer, os.path.abspath(arguments.cache), os.path.abspath(arguments.user))
    pip_installer.provide_pip(job_stack)
    if not arguments.layer_only:
        package.Package(job_stack, uv).install()
    layer.write_activate(variables)


def main():
    # type: () -> int
    arguments = parse_arguments()
    return common.report_failure(lambda: install(arguments))


if __name__ == "__main__":
    sys.exit(main())
