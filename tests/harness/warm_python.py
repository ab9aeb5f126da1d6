"""Runs scripts in forks of one interpreter that has imported a large library, so that many share that cost.

`serve SOCKET MODULE...` is that interpreter. `run SOCKET SCRIPT` lends a fork its output and folder, and ends as
the fork does. A script's exception reaches the top of the interpreter, which prints it and exits as usual.
"""

import importlib
import os
import signal
import socket
import sys


def serve(path, modules):
    """Returns only in a fork, with the script's name."""
    for module in modules:
        importlib.import_module(module)
    listener = socket.socket(socket.AF_UNIX)
    listener.bind(path)
    listener.listen()
    print("ready", flush=True)
    while True:
        connection, _ = listener.accept()
        with connection:
            script, descriptors, _, _ = socket.recv_fds(connection, 4096, 2)
            pid = os.fork()
            if pid == 0:
                os.dup2(descriptors[0], 1)
                os.dup2(descriptors[1], 2)
                os.chdir(os.path.dirname(script))
                return script.decode()
            for descriptor in descriptors:
                os.close(descriptor)
            connection.sendall(str(os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])).encode())


def run(path, script):
    with socket.socket(socket.AF_UNIX) as connection:
        connection.connect(path)
        socket.send_fds(connection, [os.fsencode(os.path.abspath(script))], [1, 2])
        status = int(connection.recv(16))
    if status < 0:
        signal.raise_signal(-status)
    sys.exit(status)


if __name__ == "__main__":
    if sys.argv[1] == "run":
        run(*sys.argv[2:])
    script = serve(sys.argv[2], sys.argv[3:])
    with open(script) as file:
        code = compile(file.read(), script, "exec")
    exec(code)
