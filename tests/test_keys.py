"""Stored keys, on a real object store; and what a team's server calls and runs for its users."""

import secrets
import threading
from contextlib import closing

import pytest

from harness import PATIENCE, wait_until
from harness.openapi import CheckedApi, assert_all_is_seen
from harness.storage import BUCKET, KEY, READ_ONLY_KEY, Relay
from harness.terminal import Terminal

pytestmark = pytest.mark.extended("seaweedfs")


@pytest.fixture
def folder(store):
    """It has a package, with what must not be taken for a repository."""
    folder = secrets.token_hex(6)
    store.put(f"{folder}/code/greeting", "hello\n")
    store.put(f"{folder}/code/.git/info/exclude", "greeting\n")
    return folder


def set_key(stoker, key, *words):
    stoker.run("key", "set", *words, input="".join(f"{part}\r\n" for part in key.values()))


def key_ids_seen(relay):
    """A set that gathers the access keys of the relay's requests."""
    seen = set()
    relay.interfere = lambda request: seen.add(request.headers["Authorization"].split("=")[1].split("/")[0])
    return seen


def test_an_address_is_opened_by_the_key_that_it_names_or_the_default(stoker, store, folder):
    with closing(Terminal(stoker, "key", "set", "reader", "--endpoint", store.endpoint)) as terminal:
        for prompt, answer in zip(
            ["Access key: ", "Secret: ", "any: "], [*READ_ONLY_KEY.values(), ""], strict=True
        ):
            terminal.expect(prompt)
            terminal.type(f"{answer}\n")
        assert terminal.wait() == 0
    stoker.run("key", "set", "--from-shell", env=KEY | {"AWS_ENDPOINT_URL": store.endpoint})
    # Stored keys go before the shell's and the server's.
    stoker.env |= {"AWS_ACCESS_KEY_ID": "OTHER", "AWS_SECRET_ACCESS_KEY": "other", "AWS_PROFILE": "none"}
    stoker.run("server", "restart")
    package = f"s3://reader@{BUCKET}/{folder}/code"
    assert "1 file" in stoker.run("submit", "--dry-run", "-u", package, "true").stdout
    job = stoker.submit("-u", package, "--outputs", f"s3://{BUCKET}/{folder}/out", "cp greeting $STOKER_OUTPUT")
    stoker.run("wait", job)
    assert store.objects(f"{folder}/out") == {"greeting": b"hello\n"}

    huge = stoker.submit("--outputs", f"s3://{BUCKET}/{folder}/huge", "truncate --size=6T $STOKER_OUTPUT/x")
    assert "limit of 5 TiB" in stoker.fail("wait", huge)
    stoker.run("delete", "--outputs", huge)
    refusal = stoker.fail("upload", job, f"s3://reader@{BUCKET}/{folder}/other")
    assert "the key from `stoker key set reader` is not allowed" in refusal
    assert "no bucket 'none'" in stoker.fail("submit", "--outputs", "s3://none/x", "true")
    assert "did you mean 'reader'" in stoker.fail("submit", "-u", f"s3://raeder@{BUCKET}/x", "true")
    assert "each alone on a line" in stoker.fail("key", "set", "half", input="ONLYANID\n")

    waiting = stoker.submit("--outputs", f"s3://reader@{BUCKET}/x", "until [ -e go ]; do sleep .02; done")
    shown = [stoker.run(*words).stdout for words in (["key", "list"], ["key", "list", "--json"], ["show", job])]
    assert store.endpoint in shown[0]
    stoker.run("key", "delete", "reader")
    stoker.write("go")
    assert "you have no key 'reader'" in stoker.fail("wait", waiting)

    stoker.run("server", "stop")
    stored = [path.read_text(errors="replace") for path in stoker.home.rglob("*") if path.is_file()]
    assert [part for part in (*KEY.values(), *READ_ONLY_KEY.values()) if part in "".join(shown + stored)] == []
    assert list((stoker.home / "fetching").iterdir()) == []


def test_the_routes_are_as_described(stoker, store, folder, cleanups):
    relay = cleanups.enter_context(closing(Relay(store)))
    stoker.configure(
        storage={"endpoint": relay.endpoint, "endpoints": [store.endpoint]}, packages={"max_size": "1K"}
    )
    api = CheckedApi(stoker.server()["socket"])
    assert api.get("/server")["storage"]["endpoints"] == [store.endpoint]
    key = dict(zip(["access_key", "secret"], KEY.values(), strict=True))
    for path, body in {"/secrets": {"value": "long enough"}, "/keys": key}.items():
        assert api.call("PUT", f"{path}/other", body)["readable"]
        assert api.request("PUT", f"{path}/other", body | {"more": "x"}).status == 400
        assert api.request("PUT", f"{path}/-", body).status == 400
        assert [entry["name"] for entry in api.get(path)] == ["other"]
        assert [api.request("DELETE", f"{path}/other").status for _ in range(2)] == [200, 404]
    assert api.request("PUT", "/keys/default", key | {"region": "a.b/c"}).status == 400
    api.call("PUT", "/keys/default", key)

    address = f"s3://{BUCKET}/{folder}/code"
    assert api.post("/storage/check", {"address": address}) == {"trouble": None}
    assert api.request("POST", "/storage/check", {"address": "s3://none"}).status == 400
    package = api.post("/storage/fetch", {"address": address, "command": "cat greeting"})
    job = api.post("/jobs", {"spec": {"run": "cat greeting", "package": address}, "package": package["id"]})
    assert stoker.succeed(job["id"]) == "hello\n"
    store.put(f"{folder}/large", "x" * 2000)
    refusal = api.request("POST", "/storage/fetch", {"address": f"s3://{BUCKET}/{folder}/large"})
    assert (refusal.status, b"packages.max_size" in refusal.body) == (400, True)
    assert_all_is_seen("secrets", api)


def test_fetches_take_turns_and_end_with_their_requests(stoker, store, folder, cleanups):
    relay = cleanups.enter_context(closing(Relay(store)))
    gate = threading.Event()
    cleanups.callback(gate.set)
    relay.interfere = lambda _request: not gate.wait(PATIENCE)
    set_key(stoker, KEY, "--endpoint", relay.endpoint)
    submit = ["submit", "-u", f"s3://{BUCKET}/{folder}/code/", "true"]
    first = [stoker.spawn(*submit) for _ in range(2)]
    wait_until(lambda: len(relay.requests) == 2)
    earlier = set(stoker.processes("server", "visit"))
    third = stoker.spawn(*submit)
    assert "is fetching" in third.stderr.readline()
    assert len(relay.requests) == len(earlier) == 2
    first[0].kill()
    wait_until(lambda: len(relay.requests) == 3 and len(earlier & set(stoker.processes("server", "visit"))) == 1)
    gate.set()
    assert [process.wait(PATIENCE) for process in (first[1], third)] == [0, 0]
    wait_until(lambda: not any((stoker.home / "fetching").iterdir()))


# A team


@pytest.fixture
def team(team_on):
    return team_on("local")


@pytest.fixture
def relay(team, store):
    with closing(Relay(store, network=team.lab.network(team.host))) as relay:
        yield relay


@pytest.mark.extended("lab")
def test_a_user_has_only_their_own_keys_and_secrets(team, relay, store, folder):
    alice, bob = team.alice, team.bob
    team.admin.env |= KEY
    set_key(team.admin, KEY, "--endpoint", relay.endpoint)
    team.restart(storage={"endpoint": relay.endpoint, "bucket": BUCKET, "profile": "servers"})
    package = f"s3://{BUCKET}/{folder}/code"
    outputs = f"s3://{BUCKET}/{folder}/out"
    set_key(alice, KEY)
    alice.run("secret", "set", "TOKEN", input="of alice")

    assert bob.json("key", "list") == bob.json("secret", "list") == []
    assert "you have no secret" in bob.fail("submit", "--secret", "TOKEN", "-u", "none", "true")
    assert "you have no secret" in bob.fail("secret", "delete", "TOKEN")
    assert "you have no key 'default'" in bob.fail("submit", "--outputs", outputs, "-u", "none", "true")
    for route in ("/storage/fetch", "/storage/check"):
        assert b"you have no key" in bob.api.request("POST", route, {"address": package}).body
    lent = {"spec": {"run": "true", "package": "none", "outputs": outputs}, "storage_variables": {}}
    assert b"server's own user" in bob.api.request("POST", "/jobs", lent).body
    for endpoint in (store.endpoint, f"{relay.endpoint}/below", relay.endpoint[:-1]):
        assert "does not allow the endpoint" in bob.fail(
            "key", "set", "--endpoint", endpoint, input="id\nsecret\n"
        )
    assert relay.requests == []

    seen = key_ids_seen(relay)
    set_key(bob, READ_ONLY_KEY, "--endpoint", f"{relay.endpoint}/")
    refused = bob.submit("-u", package, "--outputs", outputs, "cp greeting $STOKER_OUTPUT")
    assert "is not allowed to do this" in bob.fail("wait", refused)
    assert seen == {READ_ONLY_KEY["AWS_ACCESS_KEY_ID"]}
    script = 'cp greeting $STOKER_OUTPUT; echo "$TOKEN ${#TOKEN}"; env | grep AWS_ || :'
    job = alice.submit("-u", package, "--outputs", outputs, "--secret", "TOKEN", script)
    assert alice.succeed(job) == "*** 8\n"
    assert store.objects(f"{folder}/out") == {"greeting": b"hello\n"}

    team.restart(storage={"endpoint": "http://127.0.0.1:1"})
    assert "does not allow the endpoint" in bob.fail("upload", refused)


def notified(stoker, job):
    events = wait_until(lambda: [event for event in stoker.json("events", job) if event["type"] == "notified"])
    return events[0]["message"]


@pytest.mark.extended("lab")
def test_a_user_is_notified_as_themselves_and_only_where_allowed(team, relay):
    def answer(request):
        moved = request.path.endswith("moved")
        request.answer(307 if moved else 200, {"Location": f"{relay.endpoint}/elsewhere"}, b"")
        return True

    relay.interfere = answer
    alice = team.alice
    hooks = f"{relay.endpoint}/hooks"
    submit = ["submit", "-u", "none"]
    assert "notify.webhooks" in alice.fail(*submit, "--webhook", hooks, "true")
    team.restart(notify={"webhooks": [hooks]})
    origin = relay.endpoint
    for address in (
        f"{hooks}x",
        f"{hooks}/../x",
        f"{hooks}/%2e%2E/x",
        f"{origin[:-1]}/hooks",
        f"{origin}@127.0.0.1/hooks",
    ):
        assert "does not call that address" in alice.fail(*submit, "--webhook", address, "true")

    command = 'echo "$(id -un) $STOKER_STATE $(grep -c text)"; exit 3'
    job = alice.submit("-u", "none", "--webhook", f"{hooks}/a?b=c", "--on-end", command, "true")
    assert "exited with 3: alice succeeded 1" in notified(alice, job)
    assert "status 307" in notified(alice, alice.submit("-u", "none", "--webhook", f"{hooks}/moved", "true"))
    assert relay.requests == [("POST", "/hooks/a?b=c"), ("POST", "/hooks/moved")]

    team.restart(local={"allow": {"host_jobs": False}})
    assert "notify.command would run outside a container" in alice.fail(*submit, "--on-end", "id", "true")


@pytest.mark.extended("lab")
@pytest.mark.unsanitized
def test_a_users_command_runs_on_the_cloud_of_the_job(team_on):
    alice = team_on("ssh").alice
    job = alice.submit(*alice.flags, "-u", "none", "--on-end", "echo $(id -un) $(hostname); exit 1", "true")
    assert "exited with 1: alice box" in notified(alice, job)
