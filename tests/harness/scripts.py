"""Shell code for jobs that a test steers through files in their working folder."""

from harness.waiting import wait_until

# Prints "ready", and "saved" when it gets TERM.
LAST_WORDS = "trap 'echo saved; exit 0' TERM; echo ready; while :; do sleep 0.05; done"


def until_file(name):
    """Holds a job until the test writes this file."""
    return f"until [ -e {name} ]; do sleep 0.02; done"


def chatter_until(name):
    """Prints until this file exists, so that a slow start beside it is no hang."""
    return f"until [ -e {name} ]; do echo starting; sleep 0.1; done"


def escapee(pid_file):
    """Leaves a process that double-forks, starts a session and ignores TERM, and waits until it has."""
    daemon = f"trap '' TERM HUP; echo \\$\\$ >{pid_file}; exec sleep 1000"
    return f'(setsid sh -c "{daemon}" &); until [ -s {pid_file} ]; do sleep 0.01; done'


def read_pid(path):
    """Waits for a job to write a process id to this file."""
    wait_until(lambda: path.exists() and path.read_text().endswith("\n"), f"a process id in {path}")
    return int(path.read_text())
