"""What the chaos run does to one home. A victim is always a process that names that home's unique folder."""

import os
import re
import signal
import time
from collections import Counter
from contextlib import suppress
from pathlib import Path

from harness import processes

TASK_FOLDER = re.compile(r"jobs/(\d+)-\w+/attempt-(\d+)-")
# How many other faults a full disk lasts.
FULL_FOR = (1, 6)


class Faults:
    """Each fault is a method that says whether it found its victim."""

    def __init__(self, stoker, disk):
        self.stoker = stoker
        self.counts = Counter()
        self.killed_attempts = set()  # (job, attempt)
        self.slurm_crashes = []  # their times
        self._disk = disk
        self._full_for = 0
        self._foreign = set()
        self._doubted = set()

    def strike(self, name, generator):
        if getattr(self, name)(generator):
            self.counts[name] += 1
        if self._full_for == 1:
            self.heal()
        elif self._full_for:
            self._disk.fill()
            self._full_for -= 1

    def heal(self):
        if self._full_for:
            self._disk.free()
        self._full_for = 0

    def fillings(self):
        """Those that are over."""
        return self.counts["disk"] - bool(self._full_for)

    def disk_was_full_since(self, fillings):
        return self._full_for or self.counts["disk"] > fillings

    def server(self, generator):
        """Now and then its links die with it."""
        killed = self._kill(self._find("server", "run"))
        if generator.random() < 0.2:
            self._kill(self._links())
        return killed

    def link(self, generator):
        """Either end of one, or a child that works for it."""
        ends = self._links() + [pid for pid in self._find() if processes.arguments_of(pid)[:1] == ["ssh"]]
        return ends and self._kill([generator.choice(ends)])

    def runner(self, generator):
        runners = {pid: attempt for pid in self._find() if (attempt := self._attempt_of(pid))}
        if not runners:
            return False
        pid = generator.choice(list(runners))
        self.killed_attempts.add(runners[pid])
        return self._kill([pid])

    def disk(self, generator):
        """It is filled again after each fault, since Stoker frees space."""
        was_full = self._full_for
        self._full_for = was_full or generator.randint(*FULL_FOR) + 1
        return not was_full

    def slurmctld(self, _generator):
        self.slurm_crashes.append(time.time())
        self.stoker.lab.restart_slurm_controller()
        return True

    def api_server(self, _generator):
        self.stoker.lab.restart_api_server()
        return True

    def _links(self):
        """A child that is about to be a runner looks the same, but its parent waits for it in state D."""
        found = self._find("serve")

        def is_spawned(pid):
            parent = processes.parent_of(pid)
            is_awaited = parent in found and processes.state_of(parent) == "D"
            return is_awaited or processes.arguments_of(pid)[1:2] != ["serve"]

        return [pid for pid in found if not is_spawned(pid)]

    def _attempt_of(self, pid):
        """None unless the process is a runner."""
        arguments = processes.arguments_of(pid)
        if not arguments or not Path(arguments[0]).name.startswith(("stoker-runner", "runner")):
            return None
        found = TASK_FOLDER.search(" ".join(arguments))
        return found and (int(found[1]), int(found[2]))

    def _find(self, *arguments):
        """As Stoker.processes(), but a process that was twice found to be another's is looked at no more."""
        present = {int(name) for name in os.listdir("/proc") if name.isdigit()}
        self._foreign &= present
        ours = {pid for pid in present - self._foreign if self._is_ours(pid)}
        self._foreign |= self._doubted & (present - ours)
        self._doubted = present - ours
        return [
            pid for pid in sorted(ours) if tuple(processes.arguments_of(pid)[1:][: len(arguments)]) == arguments
        ]

    def _is_ours(self, pid):
        return processes.mentions(pid, self.stoker.root.name)

    def _kill(self, pids):
        killed = False
        for pid in pids:
            # The descriptor makes sure that the process which is signalled is the one that was looked at.
            with suppress(ProcessLookupError), open(os.pidfd_open(pid)) as process:
                if self._is_ours(pid) and not processes.is_leak_checker(pid):
                    signal.pidfd_send_signal(process.fileno(), signal.SIGKILL)
                    killed = True
        return killed
