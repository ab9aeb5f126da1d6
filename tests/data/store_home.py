"""Stores a home as this build leaves it, for tests/test_upgrade.py. Add one whenever a format gets a new version.

As root, in tests/: unshare --uts python3 -m data.store_home data/home-NUMBER.tar.gz
"""

import socket
import sys
import tarfile
from contextlib import closing

from harness import Stoker, wait_until

LEFT_OUT = ("config.yaml", "owner", "server.lock", "server.log", "ballast", "cache")
HOLD = 'until [ -e "$STOKER_OUTPUT/go" ]; do sleep 0.02; done; rm "$STOKER_OUTPUT/go"'


def leave_work(stoker):
    def submit(name, run, **spec):
        return stoker.submit_spec(name=name, run=run, package="code", install=False, **spec)

    stoker.write("code/words", "as submitted\n")
    stoker.run("secret", "set", "TOKEN", input="hunter22")
    stoker.succeed(submit("done", 'echo step 1 loss=0.5; echo warning >&2; echo made >"$STOKER_OUTPUT/model"'))
    stoker.wait(submit("gang", '[ $STOKER_RANK = 0 ] && exec sleep 1000; echo "to blame"; exit 4', replicas=2))
    retried = {"retries": 1, "retry_on": ["exit"]}
    unseen = [
        submit("unseen", f"echo before; {HOLD}; echo after", resources={"cpu": 3}),
        submit(
            "retried", f"echo try $STOKER_ATTEMPT; [ $STOKER_ATTEMPT = 2 ] || {{ {HOLD}; exit 3; }}", **retried
        ),
    ]
    for job in unseen:
        stoker.wait_for_state(job, "running")
    submit("queued", "cat words; echo ${#TOKEN}", secrets=["TOKEN"])
    submit("follower", 'cat "$STOKER_INPUT/model"', after=["done"], resources={"cpu": 2})
    submit("sweep", "echo loss=$x", sweep={"parameters": {"x": [3, 1, 2]}, "minimize": "loss"})
    stoker.run("server", "stop")
    for job in unseen:
        (next(stoker.home.glob(f"jobs/{job}-*")) / "output/go").touch()
    wait_until(lambda: not stoker.processes())


def main(path):
    socket.sethostname("workstation")
    with closing(Stoker("/tmp", cgroups=False)) as stoker, tarfile.open(path, "w:gz") as archive:
        stoker.work = stoker.root / "work"
        leave_work(stoker)
        for entry in sorted(stoker.home.iterdir()):
            if entry.name not in LEFT_OUT:
                archive.add(entry, entry.name)


if __name__ == "__main__":
    main(sys.argv[1])
