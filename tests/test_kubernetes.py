"""What is particular to Kubernetes, on the lab's cluster and with only the Role that Stoker ships.

The cluster has no device plug-in, Kueue or Volcano. A GPU is a number in the node's status.
"""

import json
import os
import re
import signal
from pathlib import Path

import pytest

from harness import REPOSITORY, processes, wait_until
from harness.lab import CLUSTER

pytestmark = pytest.mark.extended("lab", "kubernetes")
unsanitized = pytest.mark.unsanitized

STORAGELESS = "kubernetes-storageless"
# Seconds. After an outage the cluster's own parts pause for up to a minute.
ENDING_PATIENCE = 300
HOLD = "{ sleep 7777; } 2>/dev/null"


def submit(stoker, run, *flags, **spec):
    """The variable lets the harness recognise the job's processes."""
    path = stoker.write(".job.json", json.dumps({"run": run, "package": "none"} | spec, ensure_ascii=False))
    return stoker.submit(*stoker.flags, "-e", f"LAB_HOME={stoker.root.name}", *flags, path)


def ending(stoker, job):
    ended = stoker.wait(job, ENDING_PATIENCE)
    return ended["state"], ended["cause"], ended["message"]


def assert_ends(stoker, job, state, cause, words):
    ended = ending(stoker, job)
    assert ended[:2] == (state, cause), ended
    assert words in ended[2]


def await_message(stoker, job, words):
    wait_until(lambda: words in (stoker.show(job)["message"] or ""), f"job {job} to say {words!r}")


def messages(stoker, job):
    return "\n".join(event["message"] for event in stoker.json("events", job))


def object_of(stoker, job, kind):
    def find():
        return [one for one in stoker.objects(kind) if one["metadata"]["labels"].get("stoker-job-id") == str(job)]

    return wait_until(find, f"the {kind} of job {job}")[0]["metadata"]["name"]


def holders(stoker, count=1):
    return wait_until(lambda: len(found := stoker.processes("7777")) == count and found, "the jobs to hold")


def assert_nothing_is_left(stoker):
    wait_until(lambda: not stoker.containers(), "the Jobs and pods to be removed")


@unsanitized
def test_any_name_runs_and_events_are_told(stoker_on):
    stoker = stoker_on("kubernetes")
    names = ["Long-" * 16, "1_Test", "训练", "$(HOME)."]
    jobs = [submit(stoker, 'echo "$STOKER_JOB_NAME"', name=name) for name in names]
    assert [stoker.succeed(job) for job in jobs] == [f"{name}\n" for name in names]
    assert re.fullmatch(r"stoker-1-test-2-[0-9a-f]{8}", stoker.show(jobs[1])["scheduler_id"])

    job = submit(stoker, HOLD)
    wait_until(lambda: "Kubernetes: Scheduled: Successfully assigned" in messages(stoker, job), "the pod's events")
    stoker.run("stop", job)
    assert_nothing_is_left(stoker)


@unsanitized
def test_a_gang_has_names_in_dns_which_go_with_it(stoker_on):
    stoker = stoker_on("kubernetes")
    greet = """hostname -i >"$STOKER_OUTPUT/$(hostname)"
        for host in $(echo "$STOKER_HOSTS" | tr , ' '); do
            until [ -s "$STOKER_OUTPUT/$host" ] &&
                wget "http://$host:1" 2>&1 | grep -qF "($(cat "$STOKER_OUTPUT/$host"):1)"; do sleep 0.2; done
        done; echo found"""
    job = submit(stoker, f"{greet}; {HOLD}", roles={"head": {}, "worker": {"replicas": 2}})
    holders(stoker, 3)
    name = stoker.show(job)["scheduler_id"]
    assert stoker.lab.kubectl("get", "service", name, "--output=jsonpath={.spec.clusterIP}") == "None"
    assert [one["spec"]["completions"] for one in stoker.objects("jobs")] == [1, 2]
    stoker.run("stop", job)
    wait_until(lambda: not stoker.lab.kubectl("get", "service", name, "--ignore-not-found"), "the Service to go")
    assert_nothing_is_left(stoker)


def test_options_reach_manifests_that_the_cluster_accepts(stoker_on):
    common = {
        "node_selector": {"pool": "all", "zone": "a"},
        "tolerations": ["gpu"],
        "pull_secrets": ["first"],
        "kueue_queue": "team",
    }
    stoker = stoker_on(STORAGELESS, cloud={"kubernetes": common, "image": "default:1"})
    own = {
        "node_selector": {"pool": "big"},
        "tolerations": ["spot=yes:NoSchedule"],
        "pull_secrets": ["second"],
        "labels": {"cost": "007"},
        "volcano_queue": "night",
    }
    roles = {
        "ps": {"resources": {"npu": 2}},
        "worker": {"replicas": 2, "resources": {"cpu": 1.5, "memory": "2G", "gpu": "A100:4", "shm": "1G"}},
    }
    spec = {"run": "true", "package": "none", "env": {"KEY": "hidden"}, "kubernetes": own, "roles": roles}
    answer = stoker.json("submit", "--dry-run", "--cloud", "far:ml", stoker.write("job.json", json.dumps(spec)))
    script = answer["request"]["script"].replace("TOKEN", "token")
    ps, worker, _service = objects = json.loads(script)
    listed = json.dumps({"apiVersion": "v1", "kind": "List", "items": objects})
    stoker.lab.kubectl("create", "--dry-run=server", "--validate=strict", "--filename=-", input=listed)

    assert "hidden" not in script
    assert worker["metadata"]["labels"].items() >= {"kueue.x-k8s.io/queue-name": "team", "cost": "007"}.items()
    template = worker["spec"]["template"]
    assert template["metadata"]["annotations"]["scheduling.volcano.sh/queue-name"] == "night"
    pod = template["spec"]
    assert pod["nodeSelector"].items() >= {"pool": "big", "zone": "a", "nvidia.com/gpu.product": "A100"}.items()
    assert pod["tolerations"] == [
        {"key": "gpu", "operator": "Exists"},
        {"key": "spot", "operator": "Equal", "value": "yes", "effect": "NoSchedule"},
    ]
    assert pod["imagePullSecrets"] == [{"name": "first"}, {"name": "second"}]
    assert {"medium": "Memory", "sizeLimit": str(2**30)} in [volume.get("emptyDir") for volume in pod["volumes"]]
    assert pod["containers"][0]["image"] == "default:1"
    amounts = {"cpu": "1500m", "memory": str(2**31)}
    assert pod["containers"][0]["resources"] == {"requests": amounts, "limits": amounts | {"nvidia.com/gpu": "4"}}
    assert ps["spec"]["template"]["spec"]["containers"][0]["resources"] == {
        "requests": {"cpu": "1000m"},
        "limits": {"huawei.com/Ascend910": "2"},
    }


def test_what_cannot_run_is_refused_at_once(stoker_on):
    stoker = stoker_on(STORAGELESS)
    image = ["-d", stoker.image()]
    for flags, words in [
        (["--cloud", "far"], "needs an image"),
        (["--cloud", "far", "-d", "./image.sif"], "from a registry"),
        (["--cloud", "far:other", *image], "is the namespace ml"),
        (["--cloud", "far", *image, "-g", "0.5"], "whole devices"),
        (["--cloud", "far", *image, "--mount", "~/data:/data"], "has none"),
        ([*image, "--mount", "claim=data:/data"], "only Kubernetes has claims"),
    ]:
        assert words in stoker.fail("submit", "-u", "none", *flags, "--", "true")
    for options, words in [({"tolerations": ["a:Never"]}, "not a taint"), ({"kueue_queue": "Team"}, "not a name")]:
        path = stoker.write("job.json", json.dumps({"run": "true", "kubernetes": options}))
        assert words in stoker.fail("submit", path)
    assert stoker.jobs() == []


@unsanitized
def test_mounts_shared_memory_and_devices(stoker_on):
    stoker = stoker_on("kubernetes", cloud={"gpu_resource": "lab.test/gpu"})
    cards = '{"status": {"capacity": {"lab.test/gpu": "2"}, "allocatable": {"lab.test/gpu": "2"}}}'
    stoker.lab.kubectl("patch", "node", "node1", "--subresource=status", "--patch", cards)
    folder = f"{stoker.root.name}/data"
    stoker.lab.run("node1", "sh", "-c", f"mkdir -p {folder} && echo set >{folder}/file")
    mounts = [f"~/{folder}:/a", f"claim=shared/{folder}:/b:ro", f"/home/lab/{folder}:/c"]
    script = """cat /a/file /b/file /c/file; touch /b/new 2>/dev/null || echo read-only
        dd if=/dev/zero of=/dev/shm/batch bs=1M count=256 2>/dev/null && echo "$CUDA_VISIBLE_DEVICES" """
    job = submit(stoker, script, mounts=mounts, resources={"gpu": 2})
    small = submit(stoker, "dd if=/dev/zero of=/dev/shm/batch bs=1M count=256", resources={"shm": "16M"})
    assert stoker.succeed(job).split() == ["set", "set", "set", "read-only", "0,1"]
    assert_ends(stoker, small, "failed", "exit", "shared memory")


def test_a_pod_that_cannot_start_says_why(stoker_on):
    stoker = stoker_on("kubernetes", cloud={"unschedulable_wait": "1s"})
    jobs = {
        "ErrImagePull": submit(stoker, "true", "-d", "localhost/missing:test", replicas=2),
        "Insufficient memory": submit(stoker, "true", resources={"memory": "900T"}),
        "hostPath type check failed": submit(stoker, "true", mounts=["/not/there:/data"]),
        '"absent" not found': submit(stoker, "true", mounts=["claim=absent:/data"]),
        'serviceaccount "nobody" not found': submit(stoker, "true", kubernetes={"service_account": "nobody"}),
        "Invalid value": submit(stoker, "true", kubernetes={"labels": {"a": "b c"}}, roles={"x": {}, "y": {}}),
    }
    for words, job in jobs.items():
        assert_ends(stoker, job, "failed", "start", words)
    assert_nothing_is_left(stoker)


@unsanitized
@pytest.mark.parametrize("target", ["kubernetes", STORAGELESS])
def test_a_gang_that_only_partly_fits_runs_nothing(stoker_on, target):
    stoker = stoker_on(target)
    roles = {"fits": {}, "huge": {"resources": {"memory": "900T"}}}
    late = submit(stoker, "echo ran", roles=roles, start_timeout="1s")
    stopped, deleted = (submit(stoker, "echo ran", roles=roles) for _ in range(2))
    for job in (stopped, deleted):
        await_message(stoker, job, "huge-0 (rank 1): Kubernetes: Unschedulable: 0/1 nodes")
    stoker.run("stop", stopped)
    name = wait_until(lambda: stoker.show(deleted)["scheduler_id"], "the job to be accepted")
    stoker.lab.kubectl("delete", "job", "--wait=false", f"{name}-r1")

    assert_ends(stoker, late, "failed", "start", "rank 1")
    assert ending(stoker, stopped)[:2] == ending(stoker, deleted)[:2] == ("stopped", "user")
    assert [stoker.logs(job).stdout for job in (late, stopped, deleted)] == ["", "", ""]
    assert_nothing_is_left(stoker)


@pytest.mark.parametrize("target", ["kubernetes", pytest.param(STORAGELESS, marks=unsanitized)])
def test_what_the_cluster_does_to_a_job_is_its_cause(stoker_on, target):
    stoker = stoker_on(target)
    kubectl = stoker.lab.kubectl
    greedy = submit(stoker, "dd if=/dev/zero of=/dev/null bs=500M count=1", resources={"memory": "64M"})
    script = "trap 'echo saved; exit 0' TERM; sleep 7777 & wait"
    evicted, deleted, suspended = (submit(stoker, script) for _ in range(3))
    holders(stoker, 3)

    pod = object_of(stoker, evicted, "pods")
    eviction = json.dumps({"apiVersion": "policy/v1", "kind": "Eviction", "metadata": {"name": pod}})
    kubectl("create", f"--raw=/api/v1/namespaces/ml/pods/{pod}/eviction", "--filename=-", input=eviction)
    kubectl("delete", "pod", "--wait=false", object_of(stoker, deleted, "pods"))
    kubectl("patch", "job", object_of(stoker, suspended, "jobs"), "--patch", '{"spec": {"suspend": true}}')

    assert_ends(stoker, greedy, "failed", "out-of-memory", "limit of 64M")
    assert_ends(stoker, evicted, "failed", "preempted", "evicted")
    assert_ends(stoker, deleted, "stopped", "user", "was deleted")
    assert_ends(stoker, suspended, "failed", "preempted", "suspended")
    assert [stoker.logs(job).stdout for job in (evicted, deleted, suspended)] == ["saved\n"] * 3
    assert_nothing_is_left(stoker)


@unsanitized
@pytest.mark.parametrize("target", ["kubernetes", STORAGELESS])
def test_jobs_run_once_whenever_the_server_dies(stoker_on, target):
    stoker = stoker_on(target)
    runs = f"/home/lab/{stoker.root.name}-runs"
    stoker.lab.run("node1", "mkdir", runs)
    script = 'echo "$STOKER_JOB_ID.$STOKER_RANK" | tee -a /runs/all >"$STOKER_OUTPUT/$STOKER_RANK"'
    jobs = []
    for roles in ({"one": {}}, {"a": {}, "b": {}}, {"one": {}}):
        jobs.append(submit(stoker, script, roles=roles, mounts=[f"{runs}:/runs"]))
        stoker.kill_server()
    for job in jobs:
        stoker.succeed(job)
    assert sorted(stoker.lab.run("node1", "cat", f"{runs}/all").split()) == ["1.0", "2.0", "2.1", "3.0"]
    stoker.run("get", jobs[1], "-o", "got")
    assert sorted(path.read_text() for path in (stoker.work / "got").iterdir()) == ["2.0\n", "2.1\n"]
    assert_nothing_is_left(stoker)


@unsanitized
def test_the_link_s_pod_is_replaced_and_the_log_has_no_gap(stoker_on):
    stoker = stoker_on("kubernetes")
    # With a label, the pod is this test's alone.
    label = {"labels": {"test": stoker.root.name}}
    stoker.configure(clouds={"far": stoker.config["clouds"]["far"] | {"kubernetes": label}})
    selector = f"--selector=test={label['labels']['test']},app.kubernetes.io/component=link"
    job = submit(stoker, f"seq 50000; {HOLD}; seq 50001 100000")
    stoker.wait_for_output(job, "\n50000\n")
    (holder,) = holders(stoker)
    assert "deleted" in stoker.lab.kubectl("delete", "pod", selector)
    processes.kill(holder)
    assert stoker.succeed(job).split() == [str(number) for number in range(1, 100001)]
    stoker.run("server", "stop")
    stoker.lab.kubectl("delete", "job", "--wait=false", selector)


@unsanitized
def test_a_wrong_cloud_is_named_and_restricted_pod_security_is_met(stoker_on):
    stoker = stoker_on("kubernetes", cloud={"storage": "absent"})
    kubectl = stoker.lab.kubectl
    namespace = stoker.root.name
    kubectl("create", "namespace", namespace)
    kubectl("label", "namespace", namespace, "pod-security.kubernetes.io/enforce=restricted")
    role = (REPOSITORY / "examples/kubernetes/role.yaml").read_text()
    kubectl("apply", f"--namespace={namespace}", "--filename=-", input=role)
    token = kubectl("create", "token", "stoker", f"--namespace={namespace}").strip()
    settings = re.sub(r"token: [\w.-]+", f"token: {token}", stoker.lab.run("node1", "cat", CLUSTER["kubeconfig"]))
    kubeconfig = str(stoker.write("kubeconfig", settings))
    opus = {"type": "kubernetes", "authConfig": kubeconfig, "group": namespace}
    stoker.write(Path(stoker.env["HOME"], ".opus/opus_conf.yaml"), json.dumps({"clouds": {"as-root": opus}}))
    stoker.configure(clouds={"strict": CLUSTER | {"kubeconfig": kubeconfig, "namespace": namespace}})
    wait_until(lambda: kubectl("get", "serviceaccount", "default", f"-n{namespace}", status=None), "the account")

    assert '"absent" not found' in stoker.fail("submit", *stoker.flags, "-u", "none", "--", "true")
    # Only in a namespace of its own can a test take the runner away, which must then come again.
    stoker.run("cloud", "connect", "strict")
    assert "deleted" in kubectl("delete", "configmap", f"-n{namespace}", "-lapp.kubernetes.io/managed-by=stoker")
    assert stoker.succeed(submit(stoker, "id -u", "--cloud", "strict")) == f"{CLUSTER['user']}\n"
    assert_ends(stoker, submit(stoker, "true", "--cloud", "as-root"), "failed", "start", "violates PodSecurity")
    stoker.run("server", "stop")
    kubectl("delete", "namespace", namespace, "--wait=false")


def test_without_storage_files_are_fetched_as_they_are(stoker_on):
    stoker = stoker_on(STORAGELESS)
    script = f"""cd "$STOKER_OUTPUT"; mkdir -p 'a b/训练'; seq 2000000 >'a b/训练/large'
        touch empty; chmod 755 empty; ln -s /etc/passwd link; echo secret >closed; chmod 0 closed
        echo written; {HOLD} || true"""
    job = submit(stoker, script)
    stoker.wait_for_output(job, "written")
    stoker.run("get", job, "empty", "-o", "early")
    processes.kill(*holders(stoker))
    assert_ends(stoker, job, "succeeded", None, "not all of its files could be fetched")
    assert_nothing_is_left(stoker)

    stoker.run("get", job, "-o", "got")
    got = stoker.work / "got"
    assert (stoker.work / "early/empty").exists()
    assert (got / "a b/训练/large").read_text() == "".join(f"{number}\n" for number in range(1, 2000001))
    assert (os.readlink(got / "link"), (got / "empty").stat().st_mode & 0o777) == ("/etc/passwd", 0o755)
    assert "give it `storage`" in stoker.fail("resubmit", "--resume", job)


@unsanitized
def test_without_storage_a_late_server_gets_the_result_and_reports_the_loss(stoker_on):
    stoker = stoker_on(STORAGELESS, cloud={"collect_wait": "1s"})
    job = submit(stoker, f"echo seen; {HOLD}; echo unseen; exit 3")
    stoker.wait_for_output(job, "seen")
    (holder,) = holders(stoker)
    stoker.kill_server()
    processes.kill(holder)
    wait_until(
        lambda: [pod["status"]["phase"] for pod in stoker.objects("pods")] == ["Succeeded"], "the pod's end"
    )
    assert_ends(stoker, job, "failed", "exit", "exited with 3; its files and the end of its log are lost")
    assert stoker.logs(job).stdout == "seen\n"
    assert_nothing_is_left(stoker)


@unsanitized
def test_without_storage_a_pod_that_was_replaced_unseen_does_not_run_the_task_again(stoker_on):
    stoker = stoker_on(STORAGELESS, cloud={"collect_wait": "1s"})
    job = submit(stoker, "echo once; exec sleep 7777")
    stoker.wait_for_output(job, "once")
    name = object_of(stoker, job, "jobs")
    stoker.kill_server()
    stoker.lab.kubectl("patch", "job", name, "--patch", '{"spec": {"suspend": true}}')
    wait_until(lambda: not stoker.objects("pods"), "the pod to go")
    stoker.lab.kubectl("patch", "job", name, "--patch", '{"spec": {"suspend": false}}')
    wait_until(lambda: [pod["status"]["phase"] for pod in stoker.objects("pods")] == ["Running"], "a new pod")
    assert_ends(stoker, job, "failed", "preempted", "its pod was replaced")
    assert stoker.logs(job).stdout == "once\n"
    assert_nothing_is_left(stoker)


@unsanitized
def test_jobs_outlast_the_api_server_but_not_their_node(own_lab, stoker_on):
    stokers = [stoker_on("kubernetes"), stoker_on(STORAGELESS)]
    for stoker in stokers:
        assert submit(stoker, f"echo before; {HOLD}; seq 100000; exit 3") == 1
        assert submit(stoker, "echo before; exec sleep 8888", grace="0s") == 2
    stranded = submit(stokers[1], "echo before; exec sleep 9999", grace="0s")
    stokers[1].wait_for_output(stranded, "before")
    for stoker in stokers:
        stoker.wait_for_output(1, "before")
        stoker.wait_for_output(2, "before")

    # The servers sleep through the restart and the jobs' ends, so their watches cannot be resumed.
    held = [holders(stoker)[0] for stoker in stokers]
    doomed = [wait_until(lambda stoker=stoker: stoker.processes("8888"))[0] for stoker in stokers]
    servers = [stoker.server()["pid"] for stoker in stokers]
    for server in servers:
        os.kill(server, signal.SIGSTOP)
    try:
        processes.kill(*held, *map(processes.parent_of, doomed))
        own_lab.restart_api_server()
    finally:
        for server in servers:
            os.kill(server, signal.SIGCONT)
    for stoker in stokers:
        assert_ends(stoker, 1, "failed", "exit", "exited with 3")
        assert stoker.logs(1).stdout.split() == ["before", *map(str, range(1, 100001))]
        assert_ends(stoker, 2, "failed", "node-lost", "exited with 137")

    # A silent node gets such a taint by itself, but one that pods bear for five minutes.
    stokers[0].run("server", "stop")
    own_lab.kill_kubelet()
    own_lab.kubectl("taint", "node", "node1", "lab.test/lost:NoExecute")
    # The pod stays, since no node confirms its end. A shorter grace only makes it overdue sooner.
    pod = object_of(stokers[1], stranded, "pods")
    wait_until(lambda: own_lab.kubectl("get", "pod", pod, "--output=jsonpath={.metadata.deletionTimestamp}"))
    own_lab.kubectl("delete", "pod", pod, "--grace-period=1", "--wait=false")
    assert_ends(stokers[1], stranded, "failed", "node-lost", "its node was lost")
    assert stokers[1].logs(stranded).stdout == "before\n"
    processes.kill(*stokers[1].processes("pod"), *stokers[0].processes("pod"))
