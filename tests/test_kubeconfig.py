"""Kubeconfigs and credentials, against the lab's real API server."""

import base64
import json
import re
import time

import pytest

pytestmark = pytest.mark.extended("lab", "kubernetes")

FILES = "/run/lab/kubernetes"
SERVER = {"server": "https://node1:6443", "certificate-authority": f"{FILES}/ca.crt"}


@pytest.fixture
def stoker(stoker_on):
    """Its cloud uses `kube/config`. It has no storage, so that it connects without making a pod."""
    stoker = stoker_on("kubernetes-storageless")
    configure(stoker, kubeconfig=str(stoker.work / "kube/config"))
    return stoker


def configure(stoker, **keys):
    cloud = stoker.config["clouds"]["far"] | keys
    stoker.configure(clouds={"far": {key: value for key, value in cloud.items() if value is not None}})


def write_kubeconfig(stoker, user, cluster=SERVER, namespace="ml"):
    document = {
        "current-context": "lab",
        "contexts": [{"name": "lab", "context": {"cluster": "lab", "user": "me", "namespace": namespace}}],
        "clusters": [{"name": "lab", "cluster": cluster}],
        "users": [{"name": "me", "user": user}],
    }
    stoker.write("kube/config", json.dumps(document))


def new_token(stoker):
    return stoker.lab.kubectl("create", "token", "stoker").strip()


def lab_file(stoker, name):
    return (stoker.lab.folder / "public/kubernetes" / name).read_bytes()


def signed_again(stoker, token, **claims):
    """The cluster gives no token for less than ten minutes, so an old one is made with its key."""

    def encode(data):
        return base64.urlsafe_b64encode(data).decode().rstrip("=")

    header, body, _ = token.split(".")
    changed = json.loads(base64.urlsafe_b64decode(body + "==")) | claims
    text = f"{header}.{encode(json.dumps(changed).encode())}"
    sign = f"openssl dgst -sha256 -sign {FILES}/accounts.key | openssl asn1parse -inform DER"
    numbers = re.findall(r"INTEGER +:(\w+)", stoker.lab.run("node1", "sh", "-c", sign, user="root", input=text))
    return f"{text}.{encode(b''.join(int(number, 16).to_bytes(32) for number in numbers))}"


def reach(stoker, status=0, **options):
    """What a submit says, which goes as far as to watch the cluster's pods."""
    return stoker.run("submit", "--dry-run", *stoker.flags, "-u", "none", "true", status=status, **options).stderr


def test_certificates_may_be_in_the_file(stoker):
    def encoded(name):
        return base64.b64encode(lab_file(stoker, name)).decode()

    user = {"client-certificate-data": encoded("admin.crt"), "client-key-data": encoded("admin.key")}
    write_kubeconfig(stoker, user, {"server": SERVER["server"], "certificate-authority-data": encoded("ca.crt")})
    reach(stoker)


def test_several_files_are_merged_and_the_cloud_chooses_the_context(stoker):
    stoker.write("one/token", new_token(stoker) + "\n")
    users = "\ufeffcurrent-context: other\r\nusers:\r\n- name: me\r\n  user: {tokenFile: token}\r\n"
    first = stoker.write("one/config", users)
    write_kubeconfig(stoker, {"token": "loses"})
    configure(stoker, kubeconfig=None, context="lab")
    reach(stoker, env={"KUBECONFIG": f"{first}:/missing:{stoker.work}/kube/config"})


def test_each_mistake_is_named_and_mending_it_needs_no_restart(stoker):
    token = new_token(stoker)
    good = {"token": token}
    assert "kube/config: No such file" in reach(stoker, status=1)
    stoker.write("kube/config", "clusters: [\n")
    assert "kube/config:" in reach(stoker, status=1)
    stoker.write("kube/config", "current-context: gone\ncontexts: [{name: here}]")
    assert "no context named 'gone'; it has here" in reach(stoker, status=1)

    mistakes = [
        (good, {"server": "node1"}, "is not a URL"),
        (good, SERVER | {"server": "https://node1:1"}, "https://node1:1: cannot connect"),
        (good, SERVER | {"server": "https://nowhere.test"}, "cannot find the host nowhere.test"),
        (good, {"server": SERVER["server"]}, "certificate is not trusted"),
        (good, SERVER | {"tls-server-name": "another"}, "hostname mismatch"),
        (good, SERVER | {"certificate-authority": "/etc/hosts"}, "not a PEM certificate"),
        (good, SERVER | {"proxy-url": "http://node1:1"}, "does not support `proxy-url`"),
        ({"token": token + "x"}, SERVER, "have expired or are wrong"),
        ({"token": signed_again(stoker, token, exp=int(time.time()) - 3600)}, SERVER, "have expired or are wrong"),
        ({"token": "a\r\nHeader: b"}, SERVER, "line break"),
        ({"client-certificate": f"{FILES}/ca.crt", "client-key": f"{FILES}/admin.key"}, SERVER, "does not belong"),
        ({"exec": {"apiVersion": "v1", "command": "absent", "installHint": "ask for it"}}, SERVER, "ask for it"),
        ({"exec": {"apiVersion": "v1", "command": "sh", "args": ["-c", "echo sign in >&2"]}}, SERVER, ": sign in"),
    ]
    for user, cluster, cause in mistakes:
        write_kubeconfig(stoker, user, cluster)
        message = reach(stoker, status=1)
        assert cause in message
        assert token not in message
    write_kubeconfig(stoker, {"token": signed_again(stoker, token, exp=int(time.time()) + 3600)})
    reach(stoker)
    assert token not in (stoker.home / "server.log").read_text()


def test_a_forbidden_namespace_is_named_and_mending_it_needs_no_restart(stoker):
    user = {"token": new_token(stoker)}
    write_kubeconfig(stoker, user, namespace="kube-system")
    message = reach(stoker, status=1)
    assert "forbidden" in message
    assert 'namespace "kube-system"' in message
    write_kubeconfig(stoker, user)
    reach(stoker)


def test_a_cloud_follows_the_current_context_only_once_its_jobs_have_ended(stoker):
    write_kubeconfig(stoker, {"token": new_token(stoker)})
    job = stoker.submit(*stoker.flags, "-u", "none", "echo started; exec sleep 7777")
    stoker.wait_for_output(job, "started")
    document = json.loads((stoker.work / "kube/config").read_text())
    document["contexts"][0]["context"]["namespace"] = "default"
    document["contexts"].append({"name": "other", "context": {"cluster": "other"}})
    document["clusters"].append({"name": "other", "cluster": {"server": "https://node1:1"}})
    stoker.write("kube/config", json.dumps(document | {"current-context": "other"}))

    stoker.kill_server()
    reach(stoker)
    stoker.run("stop", job)
    assert stoker.wait(job)["state"] == "stopped"
    stoker.run("server", "stop")
    assert "https://node1:1: cannot connect" in reach(stoker, status=1)


def use_plugin(stoker, token, **status):
    answer = json.dumps({"kind": "ExecCredential", "status": {"token": token, **status}})
    stoker.write("answer", answer)
    script = '#!/bin/sh\necho "$1 $KUBERNETES_EXEC_INFO" >>"$FOLDER/asked"\ncat "$FOLDER/answer"\n'
    stoker.write("kube/plugin", script, 0o755)
    plugin = {
        "apiVersion": "client.authentication.k8s.io/v1",
        "command": "./plugin",
        "args": ["word"],
        "env": [{"name": "FOLDER", "value": str(stoker.work)}],
        "provideClusterInfo": True,
    }
    write_kubeconfig(stoker, {"exec": plugin})
    return stoker.work / "asked"


def test_a_plugin_is_asked_once_while_its_answer_holds(stoker):
    asked = use_plugin(stoker, new_token(stoker))
    reach(stoker)
    (line,) = asked.read_text().splitlines()
    word, request = line.split(" ", 1)
    assert word == "word"
    assert json.loads(request)["spec"]["interactive"] is False
    assert json.loads(request)["spec"]["cluster"]["server"] == SERVER["server"]


def test_a_plugin_is_asked_again_when_its_answer_has_expired(stoker):
    now = time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime())
    asked = use_plugin(stoker, new_token(stoker), expirationTimestamp=now)
    reach(stoker)
    assert len(asked.read_text().splitlines()) > 1


def test_a_server_in_a_pod_uses_its_service_account(stoker):
    """The account's files are laid out on the laptop, as the kubelet lays them out in a pod."""
    folder = "/var/run/secrets/kubernetes.io/serviceaccount"
    for name, text in {
        "token": new_token(stoker),
        "ca.crt": lab_file(stoker, "ca.crt"),
        "namespace": "ml",
    }.items():
        stoker.write(f"account/{name}", text)
    stoker.lab.run(stoker.host, "mkdir", "-p", folder.rpartition("/")[0], user="root")
    stoker.lab.run(stoker.host, "ln", "-sfn", stoker.work / "account", folder, user="root")
    configure(stoker, kubeconfig=None)
    assert "there is no kubeconfig" in reach(stoker, status=1)
    stoker.run("server", "stop")
    reach(stoker, env={"KUBERNETES_SERVICE_HOST": "node1", "KUBERNETES_SERVICE_PORT": "6443"})
