"""What the server does for a browser: the console's files, sessions, `stoker open`, and the guards."""

import gzip
import http.client
import re
import subprocess
import sys
from contextlib import closing
from urllib.parse import urlsplit

import pytest

from harness.api import Api, Response
from harness.openapi import CheckedApi, assert_all_is_seen
from harness.port import PORT, Served
from harness.waiting import PATIENCE, wait_until

PAGE = b"<!doctype html><title>Stoker</title>"
SCRIPT = b"console.log('stoker')"
UPGRADE = {
    "Connection": "Upgrade",
    "Upgrade": "websocket",
    "Sec-WebSocket-Version": "13",
    "Sec-WebSocket-Key": "dGhlIHNhbXBsZSBub25jZQ==",
}
# It reports its own command line, and where the address in it leads, first for another user and then for ours.
BROWSER = f"""#!{sys.executable}
import http.client, json, os, sys, urllib.parse
def visit():
    address = urllib.parse.urlsplit(sys.argv[1])
    connection = http.client.HTTPConnection(address.netloc)
    try:
        connection.request("GET", address.path)
        return connection.getresponse().headers["Location"]
    except OSError:
        return "refused"
seen = [sys.argv[1], "refused"]
"".encode("idna")
if os.geteuid() == 0:
    os.seteuid(65534)
    seen[1] = visit()
    os.seteuid(0)
seen.append(visit())
open("seen.part", "w").write(" ".join(seen))
os.rename("seen.part", "seen")
"""


@pytest.fixture
def stoker(stoker):
    """Its console is two small files."""
    stoker.write("console/index.html", PAGE)
    stoker.write("console/assets/main-1A2B.js", SCRIPT)
    stoker.write("console/assets/main-1A2B.js.gz", gzip.compress(SCRIPT))
    stoker.write("secret.txt", "secret")
    stoker.env["STOKER_CONSOLE_FOLDER"] = str(stoker.work / "console")
    return stoker


def connector(url):
    return lambda: http.client.HTTPConnection(urlsplit(url).netloc, timeout=PATIENCE)


def fetch(url, path, headers=None, method="GET"):
    with closing(connector(url)()) as connection:
        connection.request(method, path, headers=headers or {})
        with connection.getresponse() as response:
            return Response(response.status, response.headers, response.read())


def ticket_of(url):
    return url.partition("#ticket=")[2]


def sign_in(stranger, **body):
    """A client like the stranger, with the session's cookie and proof; and the answer that gave them."""
    answer = stranger.request("POST", "/session", body)
    assert answer.status == 201, answer.body
    headers = {"Cookie": answer.headers["Set-Cookie"].partition(";")[0], "Stoker-Proof": answer.json()["proof"]}
    return type(stranger)(stranger.socket_path, headers), answer


def test_the_consoles_files_are_compressed_cached_and_confined(stoker):
    url = stoker.run("open", "--print").stdout.strip()
    page = fetch(url, "/jobs/7/logs?task=1", {"Sec-Fetch-Site": "cross-site"})
    assert (page.status, page.body, page.headers["Cache-Control"]) == (200, PAGE, "no-cache")
    policy = page.headers["Content-Security-Policy"]
    assert all(part in policy for part in ("default-src 'none'", "script-src 'self';", "frame-ancestors 'none'"))
    assert "unsafe" not in policy
    assert fetch(url, "/", {"If-None-Match": page.headers["ETag"]}).status == 304
    assert fetch(url, "/", method="HEAD").headers["Content-Length"] == str(len(PAGE))

    script = fetch(url, "/assets/main-1A2B.js", {"Accept-Encoding": "br;q=1, gzip;q=0.5"})
    assert (script.headers["Content-Encoding"], gzip.decompress(script.body)) == ("gzip", SCRIPT)
    assert script.headers.get_content_type() == "text/javascript"
    assert "immutable" in script.headers["Cache-Control"]
    assert fetch(url, "/assets/main-1A2B.js", {"Accept-Encoding": "gzip; q=0"}).body == SCRIPT
    for path in ("/assets", "/assets/none.js", "/assets/../../secret.txt", "/assets/..%2f..%2fsecret.txt"):
        assert fetch(url, path).status == 404, path
    assert [fetch(url, path).status for path in ("/metrics", "/api/v1/jobs", "/api/v2")] == [401] * 3


def test_a_link_signs_in_once_and_the_session_outlasts_a_restart(stoker):
    job = stoker.submit("-n", "first", "--", "echo", "<script>alert(1)</script>")
    stoker.succeed(job)
    assert not (stoker.home / "console.port").exists()
    url = stoker.run("open", "first").stdout.strip()
    assert url.startswith("http://127.0.0.1:")
    assert urlsplit(url).path == f"/jobs/{job}"
    assert "no job" in stoker.fail("open", "second")
    stranger = Api(connector(url))
    assert stranger.get("/session") == {"method": "ticket"}
    browser, answer = sign_in(stranger, ticket=ticket_of(url))
    assert {"HttpOnly", "SameSite=Strict"} <= set(answer.headers["Set-Cookie"].split("; "))
    assert "has been used" in stranger.request("POST", "/session", {"ticket": ticket_of(url)}).body.decode()

    # Neither half is enough, and a neighbour's cookies do no harm.
    cookie, proof = browser.headers["Cookie"], browser.headers["Stoker-Proof"]
    for headers in ({"Cookie": cookie}, {"Stoker-Proof": proof}, {"Cookie": cookie, "Stoker-Proof": proof[::-1]}):
        assert stranger.request("GET", "/jobs", None, headers).status == 401
    crowded = f"other=1; {cookie.partition('=')[0]}=planted; {cookie}"
    assert browser.request("GET", "/jobs", None, {"Cookie": crowded}).status == 200

    download = f"/jobs/{job}/logs?stream=stdout&pass={browser.post('/session/pass')['pass']}"
    assert stranger.request("DELETE", download.replace("/logs", "")).status == 401
    log = stranger.request("GET", download)
    assert log.body.startswith(b"<script>")
    assert log.headers.get_content_type() == "application/octet-stream"
    assert log.headers["X-Content-Type-Options"] == "nosniff"
    assert "sandbox" in log.headers["Content-Security-Policy"]
    assert stranger.request("GET", download).status == 401
    assert stranger.request("POST", "/session", {"ticket": browser.post("/session/pass")["pass"]}).status == 401

    wait_until((stoker.home / "console.port").exists, "the port to be stored")
    stoker.run("server", "restart")
    assert browser.get("/whoami")["token"]["name"] == "browser"
    assert stoker.json("open")["origin"] == f"http://{urlsplit(url).netloc}"
    stoker.run("token", "revoke", answer.json()["token"]["id"])
    assert browser.request("GET", "/whoami").status == 401
    stoker.run("server", "restart")
    with pytest.raises(ConnectionRefusedError):
        stranger.get("/session")


def test_the_link_is_on_no_command_line(stoker):
    url = stoker.run("open", env={"BROWSER": f"missing:{stoker.write('browser', BROWSER, 0o755)}"}).stdout.strip()
    wait_until((stoker.work / "seen").exists, "the browser")
    argument, for_another, for_us = (stoker.work / "seen").read_text().split()
    assert ticket_of(url) not in argument
    assert (for_another, for_us) == ("refused", url)
    assert "failed to start\nOpen the link" in stoker.run("open", env={"BROWSER": "false"}).stderr


def test_other_sites_and_names_are_refused(stoker):
    job = stoker.submit("--", "sleep", "600")
    stoker.wait_for_state(job, "running")
    link = stoker.json("open")
    stranger = Api(connector(link["url"]))
    browser, _ = sign_in(stranger, ticket=link["ticket"])
    port = urlsplit(link["url"]).port
    for headers in [
        {"Origin": "https://elsewhere.example"},
        {"Origin": f"http://127.0.0.1:{port + 1}"},
        {"Origin": "null"},
        {"Sec-Fetch-Site": "same-site"},
        {"Sec-Fetch-Site": "cross-site"},
        {"Host": f"rebound.example:{port}", "Origin": f"http://rebound.example:{port}"},
    ]:
        assert browser.request("POST", f"/jobs/{job}/stop", None, headers).status == 403, headers
        assert browser.request("GET", f"/jobs/{job}/terminal", None, UPGRADE | headers).status == 403, headers
        assert stranger.request("POST", "/session", {"ticket": "guess"}, headers).status == 403, headers
    assert fetch(link["url"], "/", {"Host": "rebound.example"}).status == 403
    assert fetch(link["url"], "/", {"Host": "127.0.0.1@rebound.example"}).status == 400
    own = {"Host": "localhost:8000", "Origin": "http://localhost:8000", "Sec-Fetch-Site": "same-origin"}
    terminal = f"/jobs/{job}/terminal?pass={browser.post('/session/pass')['pass']}"
    assert stranger.request("GET", terminal, None, UPGRADE | own).status == 101
    assert stoker.show(job)["state"] == "running"


def test_sessions_on_a_teams_server(stoker, make_stoker):
    served = Served(stoker)
    served.add("alice", "--admin")
    served.add("bob")
    stranger, socket = served.api(kind=CheckedApi), CheckedApi(stoker.server()["socket"])
    assert stranger.get("/session") == {"method": "password"}
    alice, answer = sign_in(stranger, user="alice", password="alice" * 3)
    assert "Secure" in answer.headers["Set-Cookie"]
    assert stranger.request("POST", "/session", {"user": "alice"}).status == 400
    assert socket.request("POST", "/session/pass").status == 409

    # A pass remembers for whom it was got, and a link is only for oneself.
    for_bob = alice.request("POST", "/session/pass", None, {"Stoker-As": "bob"}).json()["pass"]
    assert served.api().get(f"/whoami?pass={for_bob}")["actor"] == "alice"
    assert alice.request("POST", "/session/ticket", None, {"Stoker-As": "bob"}).status == 403

    # A link is good only as long as the token that asked for it.
    token = stoker.json("token", "create", "short", "--expires", "1h", "--as", "bob")
    links = [make_stoker().json("open", env=served.variables(token["secret"])) for _ in range(2)]
    assert links[0]["origin"] == f"https://{served.address}:{PORT}"
    bob, answer = sign_in(stranger, ticket=links[0]["ticket"])
    assert answer.json()["user"]["name"] == "bob"
    assert (
        answer.json()["token"]["expires_at"] < stoker.json("token", "create", "x", "--expires", "2h")["expires_at"]
    )
    stoker.run("token", "revoke", "short", "--as", "bob")
    assert stranger.request("POST", "/session", {"ticket": links[1]["ticket"]}).status == 401
    stoker.run("user", "disable", "bob")
    assert bob.request("GET", "/whoami").status == 401

    spare = alice.post("/session/pass")["pass"]
    alice.post("/session/ticket")
    assert "Max-Age=0" in alice.request("DELETE", "/session").headers["Set-Cookie"]
    assert (
        alice.request("GET", "/whoami").status
        == served.api().request("GET", f"/whoami?pass={spare}").status
        == 401
    )

    # Both ways of logging in draw on one allowance.
    wrong = {"user": "alice", "password": "wrong"}
    statuses = [stranger.request("POST", path, wrong).status for path in ["/login", "/session"] * 3]
    assert statuses == [401] * 5 + [429]
    trail = {(entry["action"], entry["user"], entry["status"]) for entry in stoker.json("audit")}
    assert {
        ("POST /session", "alice", 201),
        ("POST /session", None, 401),
        ("DELETE /session", "alice", 200),
    } <= trail
    assert_all_is_seen("sessions", stranger, socket, alice)


@pytest.mark.extended("root")
def test_a_personal_servers_port_turns_away_other_users(stoker):
    url = stoker.run("open", "--print").stdout.partition("/#")[0]
    visit = [sys.executable, "-c", "import sys, urllib.request; urllib.request.urlopen(sys.argv[1])", url]
    other = subprocess.run(visit, user=65534, cwd="/", env={}, capture_output=True, timeout=PATIENCE, check=False)
    assert re.search(rb"Connection reset|RemoteDisconnected|Broken pipe", other.stderr)
    assert fetch(url, "/").body == PAGE
