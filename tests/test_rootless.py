"""Rootless Podman, on the real thing. test_conformance.py holds it to what every engine does."""

import pytest

from harness import processes, wait_until
from harness.lab import SOCKETS, UID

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
    assert stoker.wait_until_ready(job, "ready") == "1000\n0\nready\n"
    assert (shared / "made").stat().st_uid not in (0, UID)

    def end_service():
        services = stoker.processes("--log-level=error", "system", "service")
        processes.kill(*services)
        processes.wait_until_gone(*services)
        return services

    stoker.run("commit", job, "mine")
    stoker.kill_server()
    assert end_service()
    assert stoker.run("exec", job, "--", "echo", "alive").stdout == "alive\n"
    stoker.run("stop", job)
    assert stoker.wait(job)["state"] == "stopped"
    assert {path.lstat().st_uid for path in stoker.root.rglob("*") if path.name != "config.yaml"} == {UID}
    stoker.run("delete", "--outputs", job)
    wait_until(lambda: not list(stoker.home.rglob("made")), "the job's files to be deleted")
    assert stoker.lab.run(stoker.host, "podman", "ps", "--all", "--quiet") == ""
    assert end_service()
    assert stoker.json("image", "delete", "mine")["notes"] == []
    assert "stoker" not in stoker.lab.run(stoker.host, "podman", "images")
    end_service()


@pytest.mark.unsanitized
def test_a_teams_user_gets_only_an_engine_that_reports_itself_rootless(team_on):
    team = team_on("rootless", cloud={"engine": None})
    team.lab.up("docker")
    alice = team.alice
    uid = alice.ids[0]

    def run_with(socket):
        team.restart(local={"engine_socket": socket})
        job = alice.submit(*alice.flags, "-u", "none", "--", "cat", "/proc/self/uid_map")
        return alice.wait(job)["message"], alice.logs(job).stdout.split()[:2]

    assert team.lab.engine(team.host, "docker", "version", user="alice")
    assert run_with(None)[1] == ["0", str(uid)]
    assert run_with(f"/run/user/{uid}/stoker-podman-{uid}/stoker-podman.sock")[1] == ["0", str(uid)]
    refusal, output = run_with(SOCKETS["docker"])
    assert ("does not report itself rootless; a team's jobs need" in refusal, output) == (True, [])
