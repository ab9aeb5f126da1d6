"""Every route of the server's table, without credentials and as a second user. A new route is covered by itself;
a new kind of object that a user can own belongs in give_belongings()."""

import json
import re
from urllib.parse import quote

import pytest

from harness import REPOSITORY
from harness.api import Api
from harness.openapi import OPERATIONS
from harness.port import Served
from harness.waiting import PATIENCE, wait_until

TABLE = (REPOSITORY / "src/server/routes.c").read_text()
ROUTES = {(method, path): rest for method, path, rest in re.findall(r'\{"([A-Z]+)", "(/[^"]*)",([^}]*)\}', TABLE)}
FOR_STRANGERS = {("POST", "/login"), ("GET", "/session"), ("POST", "/session")}

# The name of all that the first user has, a name of the same length that is nobody's, and what those things hold.
HERS = "private1"
NOBODYS = "missing1"
CONTENT = "confidential"
UPGRADE = {
    "Connection": "Upgrade",
    "Upgrade": "websocket",
    "Sec-WebSocket-Version": "13",
    "Sec-WebSocket-Key": "dGhlIHNhbXBsZSBub25jZQ==",
}


def flagged(flag):
    return {route for route, rest in ROUTES.items() if flag in rest}


def fill(path, value):
    return re.sub(r"{\w+}", quote(str(value)), path)


def test_no_route_but_the_login_answers_a_stranger(stoker):
    assert set(ROUTES) == set(OPERATIONS)
    assert flagged("ROUTE_FOR_STRANGERS") == FOR_STRANGERS
    served = Served(stoker, tls=False)
    job = stoker.submit("--", "sleep", "600")
    token = stoker.json("token", "create", "revoked")
    stoker.run("token", "revoke", "revoked")
    valid = served.token("owner")
    attempts = [
        {},
        UPGRADE,
        {"Stoker-As": "owner", "X-Forwarded-For": "127.0.0.1"},
        {"Authorization": "Bearer "},
        {"Stoker-Proof": "", "Cookie": "stoker-console-0="},
        {"Authorization": f"Bearer {token['secret']}"},
        {"Authorization": f"Bearer {valid[:-1]}"},
        {"Authorization": f"Basic {valid}"},
    ]
    for method, path in [*(ROUTES.keys() - FOR_STRANGERS), ("GET", "/no/such/route"), ("GET", "/login")]:
        for headers in attempts:
            answer = served.api().request(method, fill(path, job), {}, headers)
            assert (answer.status, list(answer.json())) == (401, ["error"]), (method, path, headers)
    connection = served.connect()
    connection.request("GET", "/metrics")
    with connection.getresponse() as answer:
        assert answer.status == 401
    connection.close()
    assert served.api(valid).get(f"/jobs/{job}")["state"] in {"pending", "preparing", "running"}


def give_belongings(alice):
    """Returns the ids of her job, her sweep, her framework and her token."""
    alice.write(f"{HERS}.txt", CONTENT)
    script = f'echo {CONTENT} loss=1 | tee "$STOKER_OUTPUT/{HERS}"; exec sleep 600'
    job = alice.submit("-n", HERS, "-c", 4, "-e", f"NOTE={CONTENT}", "--", "sh", "-c", script)
    alice.wait_for_output(job, CONTENT)
    alice.wait_for_state(job, "running")
    sweep = alice.submit_spec(name=f"{HERS}-sweep", run="true", package="none", sweep={"parameters": {"a": [1]}})
    framework = alice.launch("-n", f"{HERS}-framework", "--type", "mpi")
    alice.run("files", "put", f"{HERS}.txt", HERS)
    alice.run("secret", "set", HERS, input=CONTENT)
    alice.api.call("PUT", f"/keys/{HERS}", {"access_key": CONTENT, "secret": CONTENT})
    return job, sweep, framework, alice.json("token", "create", HERS)["id"]


def belongings(api):
    """For each route that lists something, whether it shows anything of hers."""
    paths = [
        path for method, path in ROUTES.keys() - flagged("ROUTE_FOR_ADMINS") if method == "GET" and "{" not in path
    ]
    paths += ["/jobs?frameworks=true"]
    return {
        path: HERS.encode() in api.request("GET", path).body
        for path in paths
        if path not in ("/audit", "/changes")
    }


def ask(api, route, value):
    """Puts the value wherever the route takes a name: in its path, and in its query."""
    method, path = route
    parameters = [each for each in OPERATIONS[route].get("parameters", []) if each["in"] == "query"]
    names = [each["name"] for each in parameters if each["name"] in {"path", "to", "name", "user", "framework"}]
    query = "&".join(f"{name}={quote(str(value))}" for name in names)
    body = {} if "ROUTE_TAKES_JSON" in ROUTES[route] else None
    return api.request(
        method, f"{fill(path, value)}?{query}", body, UPGRADE if "101" in OPERATIONS[route]["responses"] else {}
    )


def disguise(answer, value):
    return answer.status, answer.body.decode().replace(str(value), "VALUE")


@pytest.mark.extended("lab")
def test_no_route_shows_or_changes_what_is_another_users(team_on):
    team = team_on("local")
    alice, bob = team.alice, team.bob
    job, sweep, framework, token = give_belongings(alice)
    hers, his = (Api(team.connect, member.api.headers) for member in (alice, bob))
    before = belongings(hers)
    assert all(
        before[path] for path in ("/jobs", "/search/jobs", "/activity", "/metrics", "/secrets", "/keys", "/tokens")
    )
    package = alice.show(job)["package"]
    bob.write("own.txt", "his")
    own = bob.submit("-n", "his", "--", "true")
    assert "alice" not in bob.show(own)["message"]

    assert [path for path, has_hers in belongings(his).items() if has_hers] == []

    # Hers are answered just as what does not exist is.
    for route in sorted(
        ROUTES.keys() - FOR_STRANGERS - {("POST", "/logout"), ("DELETE", "/session"), ("GET", "/changes")}
    ):
        for value in (HERS, job, sweep, framework, token, "alice") if "{" in route[1] else (HERS, "alice"):
            answer = ask(his, route, value)
            assert CONTENT.encode() not in answer.body, route
            if route in flagged("ROUTE_FOR_ADMINS") or "{user}" in route[1]:
                assert answer.status == 403, route
            elif "{job}" in route[1]:
                assert answer.status == 404, route
                assert disguise(answer, value) == disguise(ask(his, route, NOBODYS), NOBODYS), route
            elif route[0] == "GET" and answer.status < 300:
                assert HERS.encode() not in answer.body, route
        assert his.request(route[0], fill(route[1], job), {}, {"Stoker-As": "alice"}).status == 403, route
    assert {entry["for"] or entry["user"] for entry in his.get("/audit?limit=1000")} == {"bob"}
    assert his.get("/server")["jobs"] == {"queued": 1, "active": 0}
    assert 'stoker_jobs{state="running"} 0' in his.request("GET", "/metrics").body.decode()
    assert his.get(f"/jobs?framework={framework}&all=true") == []

    # Nor can a request's body or query name them.
    plain = {"run": "true", "package": "none"}
    for body, status in [
        ({"spec": plain | {"after": [str(job)]}}, 404),
        ({"spec": plain | {"after": [HERS]}}, 404),
        ({"spec": plain | {"framework": str(framework)}}, 404),
        ({"spec": plain, "resubmit": job, "dry_run": True}, 404),
        ({"spec": plain, "resubmit": job, "resume": True}, 404),
        ({"spec": plain | {"package": "/hers"}, "package": package}, 409),
        ({"spec": plain | {"secrets": [HERS]}}, 400),
    ]:
        assert his.request("POST", "/jobs", body).status == status, body
    assert his.request("GET", f"/jobs/{own}/diff?to={job}").status == 404
    (manifest,) = (team.admin.home / "blobs/2").rglob(f"{package}*")
    assert his.post("/packages", manifest.read_bytes())["missing"], "he was told that she has these files"
    assert bob.show(bob.submit("-n", HERS, "-u", "none", "--", "true"))["name"] == HERS
    key = {"spec": plain, "key": "the same"}
    assert hers.post("/jobs", key)["id"] != his.post("/jobs", key)["id"]

    with his.stream("GET", "/changes") as changes:
        hers.call("PATCH", f"/jobs/{job}", {"priority": -1})
        last = his.post("/jobs", {"spec": plain})["id"]
        named = set()
        while last not in named:
            named.update(json.loads(changes.readline().removeprefix(b"data: ").strip() or "{}").get("jobs", []))
        assert job not in named

    his.post("/logout")
    assert belongings(hers) == before
    assert alice.show(job)["state"] == "running"
    assert alice.run("exec", job, "cat", f"{HERS}.txt").stdout == CONTENT


def wait_until_ended(admin, job, user):
    admin.run("wait", job, "--as", user, status=None)
    return admin.json("show", job, "--as", user)["state"]


@pytest.mark.extended("lab")
def test_a_disabled_user_is_thrown_out_and_holds_nobody_up(team_on, cleanups):
    team = team_on("local")
    alice, bob = team.alice, team.bob
    running = alice.submit("-c", 4, "--", "sh", "-c", "echo begun; exec sleep 600")
    alice.wait_for_state(running, "running")
    queued = alice.submit("--", "true")
    sweep = alice.submit("--sweep", "a=1..9", "--parallel", 2, "--", "true")
    his = bob.submit("--", "true")
    follower = alice.spawn("logs", "-f", running)
    assert follower.stdout.readline() == "begun\n"

    # An upload that never ends is in the way only of its own user's collection.
    upload = team.connect()
    cleanups.callback(upload.close)
    upload.request("POST", "/api/v1/blobs", None, alice.api.headers | {"Content-Length": "1000"})
    wait_until(lambda: alice.api.request("POST", "/gc").status == 503, "her upload to begin")
    assert bob.api.request("POST", "/gc").status == 200

    team.admin.run("user", "disable", "alice")
    assert follower.wait(PATIENCE) == 1
    assert "run `stoker login`" in follower.stderr.read()
    bob.succeed(his)
    for job in (running, queued, sweep):
        assert wait_until_ended(team.admin, job, "alice") == "stopped"
        assert "its user was disabled" in json.dumps(team.admin.json("events", job, "--as", "alice"))
    assert team.admin.run("logs", running, "--as", "alice").stdout == "begun\n"
