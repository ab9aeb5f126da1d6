"""Rootless Podman, on the real thing. test_conformance.py holds it to what every engine does."""

import pytest

from harness import processes, wait_until
from harness.lab import UID

pytestmark = pytest.mark.extended("lab")


def test_podman_is_started_on_demand_and_its_other_users_leave_nothing_behind(stoker_on):
    stoker = stoker_on("local", own_laptop=True)
    stoker.lab.up(f"rootless-lab@{stoker.host}")
    stoker.env["HOME"] = "/home/lab"
    shared = stoker.write("../shared/old", "").parent.resolve()
    shared.chmod(0o777)
    script = """echo other:x:1000:1000::/:/bin/sh >>/etc/passwd; chmod 777 "$STOKER_OUTPUT"; cd "$STOKER_OUTPUT"
        su other -c 'umask 077; mkdir -p made/below /shared/made; touch made/below/x /shared/made/x'
        stat -c %u made /shared/old; echo ready; sleep 7777"""
    flags = ("-d", "localhost/busybox:test", "-e", f"LAB_HOME={stoker.root.name}", "--mount", f"{shared}:/shared")
    job = stoker.submit(*flags, "--", "sh", "-ec", script)
    assert stoker.wait_for_output(job, "ready") == "1000\n0\nready\n"
    assert (shared / "made").stat().st_uid not in (0, UID)

    def end_service():
        services = stoker.processes("system", "service")
        processes.kill(*services)
        processes.wait_until_gone(*services)
        return services

    stoker.kill_server()
    assert end_service()
    assert stoker.run("exec", job, "--", "echo", "alive").stdout == "alive\n"
    stoker.run("stop", job)
    assert stoker.wait(job)["state"] == "stopped"
    assert {path.lstat().st_uid for path in stoker.root.rglob("*") if path.name != "config.yaml"} == {UID}
    stoker.run("delete", "--outputs", job)
    wait_until(lambda: not list(stoker.home.rglob("made")), "the job's files to be deleted")
    assert stoker.lab.run(stoker.host, "podman", "ps", "--all", "--quiet") == ""
    end_service()
