"""Waiting for a condition, so that no test depends on how fast the machine is."""

import time

# Seconds. Only a failing test waits this long.
PATIENCE = 60


def wait_until(condition, what="the condition", timeout=PATIENCE):
    """Calls `condition` until its result is true, and returns that result."""
    deadline = time.monotonic() + timeout
    pause = 0.005
    while not (result := condition()):
        assert time.monotonic() < deadline, f"waited {timeout} s for {what}"
        time.sleep(pause)
        pause = min(pause * 1.5, 0.1)
    return result
