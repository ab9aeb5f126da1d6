"""`launcher: pserver`, on this machine and on the lab's clouds."""

import json
import re
import shutil
from pathlib import Path

import pytest

from clusters import assert_same
from harness import BINARY, PATIENCE, processes
from harness.lab import PATH, install_in, targets
from harness.waiting import wait_until
from training import EXAMPLES, figures

ROLES = {"pserver": {"replicas": 2}, "trainer": {"replicas": 2}}


@pytest.mark.unsanitized
@pytest.mark.parametrize("target", targets("slurm", "kubernetes", "ssh"))
def test_the_example(stoker_on, target, cleanups):
    stoker = stoker_on(target)
    programs = install_in(stoker.lab, stoker.root.name)
    cleanups.callback(shutil.rmtree, stoker.lab.folder / "public" / stoker.root.name)
    for path in (EXAMPLES / "cluster").glob("*.*"):
        stoker.write(path.name, path.read_bytes())
    flags = [*stoker.flags_for("python"), "-e", f"PATH={programs}:{PATH}"]
    if target == "kubernetes":
        for folder in (Path(programs).parent, "/usr/lib/x86_64-linux-gnu", "/etc/alternatives"):
            flags += ["--mount", f"{folder}:{folder}:ro"]
    job = stoker.submit("stoker.yaml", *flags)
    stoker.succeed(job, 5 * PATIENCE)
    assert stoker.show(job)["attempt"] == 1
    first, second = (stoker.logs(job, "--task", rank).stderr for rank in (2, 3))
    assert "Reading part-0, part-2" in first
    assert "Reading part-1, part-3" in second
    assert figures(first, "Test")[-1]["classification_error_evaluator"] < 0.02
    assert re.search(r"Listening on ports \d+, \d+ of ", stoker.logs(job, "--task", 0).stderr)
    stoker.run("get", job, "-o", "got")
    assert len(list(stoker.work.glob("got/**/pass-00002/table"))) == 1


def test_a_killed_server_and_then_a_killed_trainer_resume_from_the_last_save(cluster):
    """Each attempt does two passes, and is then held."""
    stoker = cluster.stoker
    cluster.trainer.write("hold")
    flags = ["--config=config.py", "--config_args=method=adam", "--num_passes=6", "--save_dir=out"]
    job = stoker.submit_spec(launcher="pserver", run=[str(BINARY), "train", *flags], roles=ROLES, retries=2)
    secrets = set()
    for last_pass, command in ((1, "pserver"), (3, "train")):
        wait_until((stoker.work / f"out/pass-{last_pass - 1:05}").exists)
        wait_until((stoker.work / "out/.checkpoint").exists)
        victim = stoker.processes(command)[0]
        environment = Path(f"/proc/{victim}/environ").read_text()
        secrets.add(re.search(r"\0STOKER_PSERVER_SECRET=(\w{32,})", environment)[1])
        processes.kill(victim)
        wait_until(lambda: stoker.show(job)["attempt"] > len(secrets))
    (stoker.work / "hold").unlink()
    stoker.succeed(job)
    assert "Resuming pass" in stoker.logs(job, "--attempt", 3, "--task", 2).stderr
    assert_same(cluster.trainer.saved("out/pass-00005"), cluster.alone("method=adam", 6))
    shown = json.dumps([stoker.show(job), stoker.json("events", job)])
    assert not any(secret in shown for secret in secrets)


def test_a_trainer_s_error_is_blamed_on_it_and_not_retried(cluster):
    stoker = cluster.stoker
    cluster.trainer.write("fail")
    roles = {"pserver": {}, "trainer": {"replicas": 2, "run": f"{BINARY} train --config=config.py --save_dir="}}
    job = stoker.submit_spec(launcher="pserver", roles=roles, retries=1)
    assert stoker.wait(job)["attempt"] == 1
    why = stoker.json("why", job)
    assert (why["task"], "a bad file" in "".join(why["evidence"])) == (2, True)


def test_a_short_list_is_split_by_samples(cluster):
    cluster.serve()
    logs = cluster.finish(cluster.train_all("--config_args=parts=41", "--num_passes=1"))
    assert [figures(log, "Pass")[0]["samples"] for log in logs[:2]] == [21, 20]
    assert "fewer entries than the 2 trainers" in logs[0]


def test_the_flags_that_it_fills_in_and_the_jobs_that_it_refuses(stoker, tmp_path):
    stoker.configure(local={"gpus": [{"model": "A100", "count": 8}], "gpu_locks": str(tmp_path / "locks")})

    def rehearse(roles, **options):
        run = "# --ports_num=9\nstoker train --config=c.py --ports_num 2 --peer_timeout=7"
        job = stoker.write("job.json", json.dumps({"launcher": "pserver", "run": run, "roles": roles}))
        return stoker.run("submit", job, "--dry-run", "--json", "--no-check", **options)

    def flags(variables):
        return {name[12:].lower(): value for name, value in variables.items() if name.startswith("STOKER_FLAG_")}

    roles = {"pserver": {}, "a": {"resources": {"cpu": 2}}, "b": {"resources": {"gpu": 4}, "processes": 2}}
    answer = json.loads(rehearse(roles).stdout)
    server, on_cores, on_cards = (flags(plan["env"]) for plan in (answer["plan"], *answer["other_plans"]))
    assert (server["num_gradient_servers"], server["ports_num"], server["peer_timeout"]) == ("3", "2", "7")
    assert (on_cores["trainer_count"], on_cores.get("use_gpu")) == ("2", None)
    assert (on_cards["trainer_count"], on_cards["use_gpu"]) == ("2", "true")
    assert [flags(process["env"]) for process in answer["other_plans"][1]["processes"]] == [
        {"trainer_id": "1", "gpu_id": "0"},
        {"trainer_id": "2", "gpu_id": "2"},
    ]
    for roles, error in [
        ({"trainer": {}}, "launcher pserver needs servers; add `roles"),
        ({"pserver": {"service": False}, "trainer": {}}, "the servers are a service"),
        ({"pserver": {"replicas": 129}, "trainer": {}}, "at most 128 servers and 1024 trainers"),
    ]:
        assert error in rehearse(roles, status=2).stderr


def test_the_servers_command_is_their_own_wherever_a_role_s_is_used(stoker):
    spec = {
        "launcher": "pserver",
        "run": [str(BINARY), "train", "--help"],
        "roles": {"pserver": {}, "trainer": {}},
    }
    serve = f"exec {BINARY} pserver"
    job = stoker.submit_spec(**spec)
    assert [role["command"] for role in stoker.show(job)["roles"]] == [serve, f"{BINARY} train --help"]
    stoker.wait(job)

    words = ["jobs", "submit", "-f", stoker.write("job.json", json.dumps(spec)), "-fc", "echo done"]
    answer = json.loads(stoker.run(*words, "--dry-run", "--json", program="cloudml").stdout)
    assert answer["spec"]["roles"]["pserver"]["run"].startswith(f"({serve}\n)")
