"""Commands in the job's layer that stand for those of the layers below.

A script names the Python that installed it, which sees nothing above its own layer. torchrun would
then start workers without the job's packages. Its wrapper runs it under the job's Python instead.
"""

import os
import re

import common

MARK = "# Written by Stoker."
HEAD_SIZE = 8192

# A command to the shell and a mere string to Python, so `python $(which tool)` works too.
RESTART_IN_PYTHON = '"exec" "${0%/*}/python" "$0" "$@"'


def write_shell(path, lines):
    # type: (str, list[str]) -> None
    common.write_lines(path, ["#!/bin/sh", MARK] + lines, 0o777)


def write_python(path, lines):
    # type: (str, list[str]) -> None
    write_shell(path, [RESTART_IN_PYTHON, "import os, runpy, sys"] + lines)


def read_head(path):
    # type: (str) -> str
    try:
        with open(path, "rb") as stream:
            return common.to_text(stream.read(HEAD_SIZE)) if stream.read(2) == b"#!" else ""
    except EnvironmentError:
        return ""


def script_interpreter(path):
    # type: (str) -> str
    """The program that a script names, also where an installer has gone through /bin/sh."""
    head = read_head(path)
    indirect = re.match(r"/bin/sh\n'''exec' [\"']?(.*?)[\"']? \"\$0\" \"\$@\"\n", head)
    if indirect:
        # Undoes the two ways of writing a single quote between single quotes.
        return re.sub(r"'(\\'|\"'\")'", "'", indirect.group(1))
    return re.split(r"[\n\0]", head)[0].strip()


def is_free(path):
    # type: (str) -> bool
    """Whether a wrapper may go here: the name is unused, or has the wrapper of a lower layer."""
    if re.match(r"(python|pip)[\d.]*$", os.path.basename(path)):
        return False
    return not os.path.lexists(path) or read_head(path).startswith("/bin/sh\n" + MARK)


def wrap_folder(source, destination, pythons, everything):
    # type: (str, str, set[str], bool) -> None
    """Wraps the scripts that name one of `pythons`, and with `everything` other programs too."""
    for program in common.list_folder(source):
        wrapper = os.path.join(destination, os.path.basename(program))
        if not (os.path.isfile(program) and os.access(program, os.X_OK) and is_free(wrapper)):
            continue
        named = script_interpreter(program)
        if named and os.path.realpath(named) in pythons:
            search_beside = "sys.path[0] = " + common.python_literal(source)
            start = "runpy.run_path(" + common.python_literal(program) + ', run_name="__main__")'
            write_python(wrapper, [search_beside, start])
        elif everything:
            write_shell(wrapper, ["exec " + common.shell_word(program) + ' "$@"'])
