"""What every part of the installer needs: messages, failure, files and child processes.

Text is the native str throughout: bytes on Python 2, and on Python 3 decoded as file names are, so
that it reaches paths and arguments unchanged in any locale.
"""

import codecs
import errno
import os
import shutil
import subprocess
import sys
import threading
import time

MYPY = False
if MYPY:
    from collections.abc import Callable  # noqa: F401 (used in type comments)

TEXT_SIZE_LIMIT = 16 * 1024 * 1024
PROBE_SECONDS = 20

# UTF-32 comes first, because its little-endian mark begins with that of UTF-16.
BYTE_ORDER_MARKS = [
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
    (codecs.BOM_UTF8, "utf-8-sig"),
]

if sys.version_info[0] >= 3:
    to_bytes = os.fsencode
    to_text = os.fsdecode
else:
    to_bytes = to_text = str


class InstallError(Exception):
    """Ends the installation. The message gives the cause and the fix."""


def say(message):
    # type: (str) -> None
    os.write(2, to_bytes("stoker: " + message + "\n"))


def say_done(message, started):
    # type: (str, float) -> None
    say(message + " in " + format(time.time() - started, ".2f") + "s")


def report_failure(work):
    # type: (Callable[[], None]) -> int
    """Does a program's work, and returns its exit status."""
    try:
        work()
        return 0
    except InstallError as error:
        say(str(error))
    except EnvironmentError as error:
        say("cannot install: " + str(error) + "; check permissions and free disk space")
    return 1


def read_text(path):
    # type: (str) -> str
    """Reads a file as if it had no byte order mark and Unix line ends."""
    with open(path, "rb") as stream:
        data = stream.read(TEXT_SIZE_LIMIT + 1)
    if len(data) > TEXT_SIZE_LIMIT:
        raise InstallError(path + " is over the limit of 16 MiB for a text file; shorten it")
    for mark, encoding in BYTE_ORDER_MARKS:
        if data.startswith(mark):
            data = data.decode(encoding, "replace").encode("utf-8")
            break
    return to_text(data.replace(b"\r\n", b"\n").replace(b"\r", b"\n"))


def write_lines(path, lines, mode=0o666):
    # type: (str, list[str], int) -> None
    """Replaces the file, and never writes through a link."""
    remove(path)
    with os.fdopen(os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, mode), "wb") as stream:
        stream.write(to_bytes("".join(line + "\n" for line in lines)))


def remove(path):
    # type: (str) -> None
    if os.path.isdir(path) and not os.path.islink(path):
        shutil.rmtree(path)
    elif os.path.lexists(path):
        os.unlink(path)


def make_folder(path):
    # type: (str) -> None
    try:
        os.makedirs(path)
    except OSError as error:
        if error.errno != errno.EEXIST:
            raise


def list_folder(folder):
    # type: (str) -> list[str]
    """The sorted paths in a folder; none if it cannot be read."""
    try:
        return [os.path.join(folder, name) for name in sorted(os.listdir(folder))]
    except OSError:
        return []


def find_program(name):
    # type: (str) -> str | None
    for folder in os.environ.get("PATH", os.defpath).split(os.pathsep):
        path = os.path.abspath(os.path.join(folder, name))
        if os.path.isfile(path) and os.access(path, os.X_OK):
            return path
    return None


def probe(command):
    # type: (list[str]) -> str | None
    """What a quick command prints, or None if it is missing, fails or hangs."""
    with open(os.devnull, "r+b") as null:
        try:
            child = subprocess.Popen(command, stdin=null, stdout=subprocess.PIPE, stderr=null)
        except OSError:
            return None
    timer = threading.Timer(PROBE_SECONDS, child.kill)
    timer.start()
    output = child.communicate()[0]
    timer.cancel()
    timer.join()
    return to_text(output) if child.returncode == 0 else None


def run(name, command, environment, advice):
    # type: (str, list[str], dict[str, str], str) -> None
    """Runs a program with its output in the log. It inherits the cache lock that is held."""
    with open(os.devnull, "rb") as null:
        status = subprocess.call(command, env=environment, stdin=null, stdout=2, close_fds=False)
    if status > 0:
        raise InstallError(name + " exited with " + str(status) + " (see above); " + advice)
    if status < 0:
        cause = name + " was killed by signal " + str(-status)
        raise InstallError(cause + "; check that the node has memory to spare, and submit again")


def shell_word(text):
    # type: (str) -> str
    return "'" + text.replace("'", "'\\''") + "'"


def python_literal(path):
    # type: (str) -> str
    """An ASCII expression for a path, which needs `os` and holds in any locale."""
    literal = repr(to_bytes(path))
    return "os.fsdecode(" + literal + ")" if sys.version_info[0] >= 3 else literal
