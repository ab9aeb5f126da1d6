"""Users, passwords, tokens, the TCP listener and the audit trail. test_access.py has what users may see."""

import http.client
import json
import os
import pwd
import random
import shutil
import socket
import sqlite3
import ssl
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress

import pytest

from harness import BINARY
from harness.openapi import CheckedApi, assert_all_is_seen
from harness.port import PORT, Served, loopback_address, make_certificate
from harness.terminal import Terminal
from harness.waiting import PATIENCE, wait_until

ECHO = """
import socket
listener = socket.create_server(("127.0.0.1", 0))
print(listener.getsockname()[1], "ready", flush=True)
while True:
    with listener.accept()[0] as connection, connection.makefile("rb") as stream:
        connection.sendall(stream.read())
"""


@pytest.fixture
def served(stoker):
    return Served(stoker)


@pytest.fixture
def laptop(served, make_stoker):
    """A home with no server of its own, which is closed before the one that it logs in to."""
    return make_stoker()


def try_password(api, user, password, **headers):
    return api.request("POST", "/login", {"user": user, "password": password}, headers)


def is_cut_off(response):
    with suppress(http.client.IncompleteRead, ConnectionError):
        response.read()
        return False
    return True


def stored_bytes(stoker):
    return b"".join(path.read_bytes() for path in stoker.home.iterdir() if path.is_file())


def test_every_route_of_accounts_answers_as_described(served):
    own = CheckedApi(served.stoker.server()["socket"])
    stranger = served.api(kind=CheckedApi)
    added = own.post("/users", {"name": "alice", "account": "asmith", "password": "pässword 1"})
    assert (added["account"], added["admin"], added["password"]) == ("asmith", False, "set")
    for body, status, words in [
        ({"name": "alice"}, 409, "named alice already"),
        ({"name": "bob", "account": "asmith"}, 409, "that of the user alice"),
        ({"name": "bob", "account": "root"}, 400, "as root"),
        ({"name": "bob", "account": pwd.getpwuid(os.geteuid()).pw_name}, 400, "--account"),
        ({"name": "bob", "account": "-oProxyCommand=x"}, 400, "letters, digits"),
        ({"name": "bob", "account": "../x"}, 400, "letters, digits"),
        ({"name": "Bob"}, 400, "small letters"),
        ({"name": "bob", "password": "short"}, 400, "at least 8"),
        ({"name": "bob", "admin": "yes"}, 400, "true or false"),
        ({"name": "bob", "pasword": "mistyped"}, 400, "unknown member 'pasword'"),
    ]:
        answer = own.request("POST", "/users", body)
        assert (answer.status, words in answer.json()["error"]["message"]) == (status, True), answer.body
    assert [user["name"] for user in own.get("/users")] == ["owner", "alice"]
    key = served.stoker.home / "users/2/id_ed25519"
    assert key.stat().st_mode & 0o077 == 0

    assert stranger.request("GET", "/whoami").headers["WWW-Authenticate"] == "Bearer"
    assert stranger.request("POST", "/login", {"user": "alice"}).status == 400
    assert stranger.request("POST", "/login", {"user": "alice", "password": "x" * 20000}).status == 413
    login = stranger.post("/login", {"user": "alice", "password": "pässword 1", "name": "laptop"})
    alice = served.api(login["secret"], CheckedApi)
    assert alice.get("/whoami")["token"]["name"] == "laptop"
    derived = subprocess.run(["ssh-keygen", "-yf", key], check=True, capture_output=True, text=True).stdout
    assert alice.get("/users/alice/key")["key"] == derived.strip()
    for method, path, body in [
        ("GET", "/users", None),
        ("POST", "/users", {"name": "eve"}),
        ("PATCH", "/users/alice", {"admin": True}),
        ("PUT", "/users/owner/password", {"password": "taken over"}),
        ("GET", "/users/nobody/key", None),
        ("GET", "/audit?user=owner", None),
    ]:
        assert alice.request(method, path, body).status == 403

    token = alice.post("/tokens", {"name": "nightly", "expires_in": 3600})
    assert alice.request("POST", "/tokens", {"name": "nightly"}).status == 409
    assert alice.request("POST", "/tokens", {"name": "x", "expires_in": 0}).status == 400
    assert [(each["kind"], bool(each["used_at"])) for each in alice.get("/tokens")] == [
        ("login", True),
        ("api", False),
    ]
    assert alice.request("DELETE", f"/tokens/{token['secret']}").status == 404

    other_login = served.api(stranger.post("/login", {"user": "alice", "password": "pässword 1"})["secret"])
    change = {"password": "pässword 2"}
    assert alice.request("PUT", "/users/alice/password", change).status == 400
    assert alice.request("PUT", "/users/alice/password", change | {"current": "a guess!"}).status == 401
    alice.call("PUT", "/users/alice/password", change | {"current": "pässword 1"})
    assert other_login.request("GET", "/whoami").status == 401
    assert served.api(token["secret"]).get("/whoami")["user"]["name"] == "alice"
    assert alice.call("DELETE", "/tokens/nightly")["id"] == token["id"]

    newest, second = alice.get("/audit?limit=2&user=alice")
    assert (newest["action"], newest["token"], newest["address"]) == (
        "DELETE /tokens/nightly",
        login["id"],
        "127.0.0.1",
    )
    assert alice.get(f"/audit?before={newest['id']}&limit=1") == [second]
    assert alice.post("/logout")["id"] == login["id"]
    assert alice.request("GET", "/whoami").status == 401
    assert own.request("POST", "/logout").status == 409

    assert own.call("PATCH", "/users/alice", {"admin": True})["admin"]
    assert own.request("PATCH", "/users/owner", {"disabled": True}).status == 409
    assert own.request("PATCH", "/users/nobody", {}).status == 404
    wait_until(lambda: try_password(stranger, "alice", "pässword 1").status == 429, "the limit on attempts")
    assert_all_is_seen("accounts", own, stranger, alice)

    stored = stored_bytes(served.stoker)
    assert b"$argon2id$" in stored
    assert [
        text for text in ("pässword", "a guess!", login["secret"], token["secret"]) if text.encode() in stored
    ] == []


def test_commands_terminals_and_tunnels_work_over_tls(served, laptop, cleanups):
    served.stoker.run("user", "password", "--password-stdin", input="owner" * 3)
    assert "--ca-file" in laptop.fail("login", served.url, "--user", "owner")
    assert "--password-stdin" in laptop.fail("login", served.url, "--ca-file", served.authority, status=2)
    assert "password is wrong" in served.log_in(laptop, "owner", "not the one", status=1).stderr
    assert laptop.json("login")["url"] is None
    terminal = cleanups.enter_context(
        closing(Terminal(laptop, "login", served.url, "--user", "owner", "--ca-file", served.authority))
    )
    terminal.expect("Password of owner")
    terminal.type("owner" * 3 + "\n")
    wait_until(lambda: terminal.process.poll() is not None)
    terminal.expect("as owner")
    assert terminal.wait() == 0
    assert all(path.stat().st_mode & 0o077 == 0 for path in laptop.home.glob("login-*"))

    data = random.Random(1).randbytes(3_000_000)
    laptop.write("project/data", data)
    project = laptop.work / "project"
    assert laptop.run("run", "--", "cat", "data", cwd=project, text=False).stdout == data
    job = laptop.submit("-u", "none", "--", sys.executable, "-c", ECHO)
    port = int(laptop.wait_for_output(job, "ready").split()[0])
    laptop.wait_for_state(job, "running")
    assert laptop.run("exec", job, "cat", input=data, text=False).stdout == data
    shell = cleanups.enter_context(closing(Terminal(laptop, "exec", job, "sh")))
    shell.type("echo $((6 * 7))\n")
    shell.expect("42")
    shell.resize(30, 99)
    shell.type("until [ \"$(stty size)\" = '30 99' ]; do sleep 0.05; done; exit 3\n")
    assert shell.wait() == 3
    forwarder = laptop.spawn("forward", job, f"0:{port}", "--json")
    local = json.loads(forwarder.stdout.readline())["local_port"]
    with (
        socket.create_connection(("127.0.0.1", local), PATIENCE) as connection,
        connection.makefile("rb") as stream,
    ):
        connection.sendall(data)
        connection.shutdown(socket.SHUT_WR)
        assert stream.read() == data

    assert laptop.json("server", "status")["pid"] == served.stoker.server()["pid"]
    assert {finding["check"] for finding in laptop.json("doctor", status=None)}.isdisjoint({"home", "config"})
    assert laptop.json("cloud", "connect", "local")["sites"][0]["connected"]
    assert "on its machine" in laptop.fail("server", "restart")

    served.stoker.run("server", "restart")
    laptop.run("stop", job)
    assert forwarder.wait(PATIENCE) == 0
    opened = [(entry["action"], entry["job"]) for entry in laptop.json("audit") if entry["status"] == 101]
    assert opened == [(f"GET /jobs/{job}/{kind}", job) for kind in ("terminal", "terminal", "tunnel")]
    assert laptop.json("login")["user"] == "owner"
    laptop.run("logout")
    assert served.stoker.json("token", "list") == []
    assert not laptop.servers()


def test_an_administrator_manages_users_and_acts_for_them(served, laptop):
    served.add("alice", "--admin")
    assert "cannot log in until" in served.stoker.run("user", "add", "bob").stderr
    served.log_in(laptop, "alice")
    laptop.run("user", "password", "bob", "--password-stdin", input="\ufeffbobbobbob\n")
    laptop.run("user", "password", "--password-stdin", input="alicealicealice\nsomething new\n")
    assert laptop.run("user", "key", "bob").stdout.endswith(" stoker-bob\n")
    assert laptop.json("whoami", "--as", "bob")["actor"] == "alice"
    assert "no user carol" in laptop.fail("list", "--as", "carol")
    assert "server's own account" in laptop.fail("list", "--as", "owner")
    assert "server's own account" in laptop.fail("user", "password", "owner", "--password-stdin", input="x" * 9)
    assert "another administrator" in laptop.fail("user", "demote", "alice")

    token = laptop.run("token", "create", "ci", "--as", "bob", "--expires", "none").stdout.strip()
    bob = served.variables(token)
    assert laptop.json("whoami", env=bob)["user"]["name"] == "bob"
    assert "only an administrator" in laptop.fail("list", "--as", "alice", env=bob)
    assert "set STOKER_URL" in served.stoker.fail("list", env={"STOKER_TOKEN": token})
    assert "set STOKER_TOKEN" in laptop.fail("list", env={"STOKER_URL": f"https://{loopback_address()}:{PORT}"})
    laptop.run("user", "promote", "bob")
    assert "administrator" in laptop.run("user", "list", env=bob).stdout.splitlines()[-1]
    laptop.run("user", "demote", "bob")
    seen = [(entry["user"], entry["for"], entry["action"]) for entry in laptop.json("audit", env=bob)]
    assert seen == [
        ("alice", "bob", "GET /whoami"),
        ("alice", "bob", "POST /tokens"),
        ("bob", None, "GET /list/jobs"),
    ]
    assert "alice for bob" in laptop.run("audit", "--user", "bob").stdout

    laptop.run("user", "disable", "bob")
    served.stoker.kill_server()
    assert [user["disabled"] for user in served.stoker.json("user", "list")] == [False, False, True]
    assert try_password(served.api(), "bob", "bobbobbob").status == 401
    laptop.run("user", "enable", "bob")
    assert "revoked" in laptop.fail("whoami", env=bob)
    assert try_password(served.api(), "bob", "bobbobbob").status == 201
    assert try_password(served.api(), "alice", "something new").status == 201


def test_what_is_open_ends_with_its_token(served, laptop, cleanups):
    job = served.stoker.submit("--", "sleep", "1000")
    served.stoker.wait_for_state(job, "running")
    revoked, kept = served.token("owner", "revoked"), served.token("owner", "kept")
    streams = {
        token: cleanups.enter_context(served.api(token).stream("GET", f"/jobs/{job}/events?follow=true"))
        for token in (revoked, kept)
    }
    terminal = laptop.spawn("exec", job, "--", "sh", "-c", "echo in; sleep 1000", env=served.variables(revoked))
    assert terminal.stdout.readline() == "in\n"
    served.stoker.run("token", "revoke", "revoked")
    assert terminal.wait(PATIENCE) == 1
    assert is_cut_off(streams[revoked])

    brief = served.stoker.run("token", "create", "brief", "--expires", "1s").stdout.strip()
    assert "has expired" in laptop.fail("wait", job, env=served.variables(brief))
    assert [token["name"] for token in served.stoker.json("token", "list")] == ["kept"]
    served.stoker.run("stop", job)
    assert not is_cut_off(streams[kept])


def test_guesses_are_limited_by_name_and_by_address_and_lock_nobody_out(stoker):
    served = Served(stoker, tls=False, behind_proxy=True)
    served.add("alice")
    api = served.api()

    def guess(user, address, password="a wrong one"):
        return try_password(api, user, password, **{"X-Forwarded-For": f"192.0.2.99, {address}"})

    def count_allowed(guesses):
        with ThreadPoolExecutor(len(guesses)) as pool:
            return [answer.status for answer in pool.map(lambda each: guess(*each), guesses)].count(401)

    assert guess("alice", "192.0.2.1").body == guess("nobody", "192.0.2.1").body
    assert count_allowed([("alice", f"2001:db8::{host}") for host in range(1, 9)]) == 5
    refusal = guess("alice", "2001:db8::ff", "alice" * 3)
    assert refusal.status == 429
    assert 0 < int(refusal.headers["Retry-After"]) <= 60
    assert guess("alice", "192.0.2.2", "alice" * 3).status == 201

    def is_refused_after(hasty_guesses, user, address):
        """Nobody waits for the answers to these guesses, which count all the same."""
        for each_user, each_address in hasty_guesses:
            with closing(served.connect()) as connection:
                body = json.dumps({"user": each_user, "password": "a wrong one"}).encode()
                connection.request("POST", "/api/v1/login", body, {"X-Forwarded-For": each_address})
        return guess(user, address, user * 3).status == 429

    wait_until(lambda: is_refused_after([(f"user{n}", "192.0.2.3") for n in range(30)], "alice", "192.0.2.3"))
    assert guess("alice", "192.0.2.2", "alice" * 3).status == 201
    wait_until(lambda: is_refused_after([("alice", f"198.51.100.{n}") for n in range(30)], "alice", "192.0.2.2"))
    stoker.run("user", "password", "alice", "--password-stdin", input="set by the administrator")
    assert guess("alice", "2001:db8::ff", "set by the administrator").status == 201

    entries = stoker.json("audit", "-n", 1000)
    assert ("192.0.2.1", "password refused for alice") in [
        (entry["address"], entry["detail"]) for entry in entries
    ]
    assert "nobody" not in json.dumps(entries)
    for _ in range(20):
        served.api("stoker_made_up").request("GET", "/jobs")
    assert 0 < len(stoker.json("audit", "-n", 1000)) - len(entries) < 20


def test_a_crowd_of_strangers_keeps_nobody_out_and_cannot_name_its_address(served, cleanups):
    api = served.api(served.token("owner"))
    known = cleanups.enter_context(closing(served.connect()))

    def ask_again():
        known.request("POST", "/api/v1/gc", None, api.headers | {"X-Forwarded-For": "192.0.2.1"})
        return known.getresponse().read()

    ask_again()
    crowd = [
        cleanups.enter_context(socket.create_connection((served.address, PORT), PATIENCE)) for _ in range(140)
    ]
    assert crowd[0].recv(1) == b""
    crowd[-1].sendall(b"GET / HTTP/1.1\r\n\r\n")
    with suppress(ConnectionError):
        assert b"HTTP" not in crowd[-1].recv(100)
    assert b"packages" in ask_again()
    assert api.get("/audit")[0]["address"] == "127.0.0.1"


def test_a_certificate_is_renewed_without_a_restart(served, laptop):
    variables = served.variables(served.token("owner"))
    earlier = shutil.copy(served.authority, served.stoker.root / "earlier.pem")
    renewed = make_certificate(served.stoker.root / "renewed", served.address)
    shutil.copy(renewed["certificate"], served.files["certificate"])
    log = served.stoker.home / "server.log"
    wait_until(lambda: "key does not belong" in log.read_text(), "the complaint about half a renewal")
    laptop.run("whoami", env=variables | {"STOKER_CA_FILE": str(earlier)})

    shutil.copy(renewed["key"], served.files["key"])
    wanted = ssl.PEM_cert_to_DER_cert((served.stoker.root / "renewed/certificate.pem").read_text())
    wait_until(lambda: ssl.PEM_cert_to_DER_cert(ssl.get_server_certificate((served.address, PORT))) == wanted)
    laptop.run("whoami", env=variables)
    laptop.run("whoami", env=variables | {"STOKER_CA_FILE": None, "SSL_CERT_FILE": served.authority})
    assert "not trusted" in laptop.fail("whoami", env=variables | {"STOKER_CA_FILE": str(earlier)})


def test_passwords_never_travel_in_the_clear_or_to_the_wrong_server(stoker, make_stoker):
    files = make_certificate(stoker.root / "tls", loopback_address())
    address = f"{loopback_address()}:{PORT}"
    for team, words in [
        ({"listen": "0.0.0.0:0"}, "behind_proxy"),
        ({"listen": "8443"}, "team.listen: write it as HOST:PORT"),
        ({"listen": address, "url": "example.org"}, "team.url: write the server as https://"),
        ({"listen": address, "tls": {"key": files["key"]}}, "both `certificate` and `key`"),
        ({"listen": address, "tls": files | {"key": files["certificate"]}}, "not a PEM key"),
    ]:
        stoker.config["team"] = team
        stoker.configure()
        assert words in stoker.fail("server", "start")
    stoker.configure(team={"tls": files})
    stoker.server()
    laptop = make_stoker()
    assert "name that the certificate is for" in laptop.fail(
        "login", f"https://{address}", "--ca-file", files["certificate"]
    )
    assert "check the scheme" in laptop.fail("login", f"http://{address}")
    assert "in the clear" in laptop.fail("login", "http://stoker.invalid")
    assert "only for a login with ssh://" in laptop.fail("login", f"https://{address}", "--home", "x", status=2)


def test_the_trail_keeps_the_newest_entries_of_each_user(served):
    stoker = served.stoker
    served.add("alice")
    stoker.run("server", "stop")
    with closing(sqlite3.connect(stoker.home / "stoker.db")) as database, database:
        rows = [(2, number, f"old {number}") for number in (1, 2, 100_000)]
        database.executemany("INSERT INTO audit (owner, number, time, action) VALUES (?, ?, 1, ?)", rows)
    served.api(served.token("alice")).post("/logout")
    actions = [entry["action"] for entry in stoker.json("audit")]
    assert actions == ["POST /users", "POST /server/stop", "old 2", "old 100000", "POST /tokens", "POST /logout"]


def test_pam_checks_those_who_have_no_password_here(stoker):
    check = stoker.write("check", '#!/bin/sh\n[ "$(tr -d "\\0")" = "$PAM_USER on Unix" ]\n', 0o755)
    barred = stoker.write("barred", "carol", 0o644)
    service = stoker.write(
        "pam/stoker",
        f"auth required pam_exec.so expose_authtok quiet {check}\n"
        f"account required pam_listfile.so item=user sense=deny onerr=fail file={barred}\n",
    )
    served = Served(stoker, tls=False, pam=str(service))
    assert stoker.json("user", "add", "alice", "--account", "asmith")["password"] == "pam"
    served.add("bob")
    stoker.run("user", "add", "carol")
    api = served.api()
    alice = served.api(try_password(api, "alice", "asmith on Unix").json()["secret"])
    change = alice.request("PUT", "/users/alice/password", {"current": "asmith on Unix", "password": "my own now"})
    assert "Unix account" in change.json()["error"]["message"]

    own_account = pwd.getpwuid(os.geteuid()).pw_name
    wrong = [("alice", "alice"), ("bob", "bob"), ("carol", "carol"), ("dave", "dave"), ("owner", own_account)]
    with ThreadPoolExecutor(len(wrong)) as pool:
        answers = list(pool.map(lambda each: try_password(api, each[0], f"{each[1]} on Unix"), wrong))
    assert {(answer.status, answer.body) for answer in answers} == {(401, answers[0].body)}
    assert "PAM refused carol" in (stoker.home / "server.log").read_text()
    stoker.run("user", "password", "bob", "--remove")
    assert try_password(api, "bob", "bob on Unix").status == 201


@pytest.mark.extended("root")
@pytest.mark.unsanitized
def test_pam_unix_needs_the_group_that_can_read_the_shadow_file(stoker):
    hashed = subprocess.run(
        ["openssl", "passwd", "-6", "on Unix"], check=True, capture_output=True, text=True
    ).stdout
    stoker.root.chmod(0o755)
    etc = stoker.root / "etc"
    (etc / "pam.d").mkdir(parents=True)
    (etc / "pam.d/stoker").write_text("auth required pam_unix.so\naccount required pam_unix.so\n")
    (etc / "passwd").write_text("stoker:x:4000:4000::/:/bin/sh\nalice:x:4001:4001::/:/bin/sh\n")
    (etc / "shadow").write_text(f"alice:{hashed.strip()}:19000::::::\n")
    subprocess.run(["chmod", "-R", "a+rX", etc], check=True)
    os.chown(etc / "shadow", 0, 4002)
    (etc / "shadow").chmod(0o640)
    program = shutil.copy(BINARY, stoker.root)

    def accepts(password, groups):
        script = f'mount --bind {etc} /etc && exec setpriv --reuid 4000 --regid 4000 --groups {groups} "$@"'
        words = ["unshare", "--mount", "sh", "-c", script, "sh", program, "server", "pam", "stoker", "alice"]
        return (
            subprocess.run(words, input=password, capture_output=True, text=True, check=False).stdout == "right\n"
        )

    assert [accepts("on Unix", 4002), accepts("wrong", 4002), accepts("on Unix", 4000)] == [True, False, False]
