"""The proxy before the pages of jobs: who gets in, what passes, and where pages are. The job is a small server
that shows what it was sent."""

import hashlib
import json
import re
import shutil
import time
from contextlib import closing
from pathlib import Path
from urllib.parse import quote

import pytest

from harness import RUNNER, processes, wait_until
from harness.notebook import Browser, WebSocket
from harness.openapi import CheckedApi, assert_all_is_seen

needs_lab = pytest.mark.extended("lab")
MIB = 1 << 20

SERVER = r"""
import hashlib, http.server, json, os, urllib.parse

class Handler(http.server.BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def pieces(self):
        yield self.rfile.read(int(self.headers["Content-Length"] or 0))
        is_chunked = self.headers["Transfer-Encoding"]
        while is_chunked and (piece := self.rfile.read(int(self.rfile.readline(), 16) + 2)[:-2]):
            yield piece

    def do_GET(self):
        verb, _, rest = self.path[1:].partition("/")
        if verb == "raw":
            self.wfile.write(urllib.parse.unquote_to_bytes(rest))
            self.close_connection = True
        elif verb == "echo":
            self.wfile.write(b"HTTP/1.1 101 Go\r\nUpgrade: websocket\r\nConnection: upgrade\r\n\r\n\x81\x02hi")
            while piece := self.rfile.read1():
                self.wfile.write(piece)
        elif verb == "endless":
            self.wfile.write(b"HTTP/1.1 200 OK\r\n\r\n")
            while True:
                self.wfile.write(bytes(1 << 20))
                os.write(1, b".")
        else:
            digest = hashlib.md5(b"".join(self.pieces())).hexdigest()
            seen = dict(path=self.path, headers=dict(self.headers), md5=digest, peer=self.client_address[1])
            body = json.dumps(seen).encode()
            self.wfile.write(b"HTTP/1.1 200 OK\r\nContent-Length: %d\r\n\r\n" % len(body))
            self.wfile.write(b"" if self.command == "HEAD" else body)

    do_PUT = do_HEAD = do_GET

server = http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler)
print("port", server.server_port, flush=True)
server.serve_forever()
"""


def serve(stoker):
    """Returns the job and its port."""
    job = stoker.submit("-c", 0, "-u", "none", "--grace", "1s", "--", "python3", "-c", SERVER)
    return job, int(stoker.wait_until_ready(job, "port").split()[1])


def open_page(stoker, browser=None):
    job, port = serve(stoker)
    return job, port, (browser or Browser(stoker)).open(stoker.json("link", job, port)["url"])


def raw(*lines, body=""):
    """The path at which the job answers with this."""
    return "/raw/" + quote("\r\n".join([*lines, "", body]), safe="")


def listening_ports(pid):
    sockets = {str(path.readlink()) for path in Path(f"/proc/{pid}/fd").iterdir() if path.exists()}
    rows = [line.split() for line in Path("/proc/net/tcp").read_text().splitlines()[1:]]
    return [row[1] for row in rows if row[3] == "0A" and f"socket:[{row[9]}]" in sockets]


def test_only_the_owners_browser_gets_in_and_only_for_the_page_itself(stoker):
    job, port = serve(stoker)
    server = stoker.server()["pid"]
    api = CheckedApi(stoker.server()["socket"])
    assert api.request("POST", f"/jobs/{job}/link").status == 400
    assert api.request("POST", "/jobs/9/link?port=1").status == api.request("DELETE", "/jobs/9/link").status == 404
    assert listening_ports(server) == []

    link = api.post(f"/jobs/{job}/link?port={port}&task=0")
    assert [address[:8] for address in listening_ports(server)] == ["0100007F"]
    stranger = Browser(stoker)
    assert f"`stoker link {job} {port}`" in stranger.visit(link["origin"] + "/").body.decode()
    assert stranger.visit(link["url"][:-1]).status == 403
    browser = Browser(stoker)
    assert browser.visit(link["url"]).headers["Set-Cookie"].endswith("; HttpOnly; SameSite=Lax")
    assert stranger.visit(link["url"]).status == 403
    browser.open(link["url"])
    ((name, value),) = browser.jar().items()
    assert stranger.request("GET", "/", headers={"Cookie": f"{name}=0{value}"}).status == 403

    def status(method="GET", **headers):
        return browser.request(method, "/", headers={n.replace("_", "-"): v for n, v in headers.items()}).status

    neighbour = "http://127.0.0.1:1"
    assert status() == status(Sec_Fetch_Site="same-site", Sec_Fetch_Dest="document") == 200
    assert status("PUT", Host="localhost:1", Origin="http://localhost:1") == 200
    assert status(Host="rebound.example") == 421
    assert status("PUT", Origin=neighbour) == status(Origin="null") == status(Service_Worker="script") == 403
    assert status(Sec_Fetch_Site="same-site", Sec_Fetch_Dest="script") == 403
    with WebSocket(browser, "/echo", {"Origin": neighbour}) as socket:
        assert socket.status == 403

    # The browser outlasts the server, and tickets grow old.
    stoker.configure(pages={"link_time": "0.001s"})
    stoker.kill_server()
    server = stoker.server()["pid"]
    wait_until(lambda: listening_ports(server), "the page to open again")
    assert status() == 200
    old = stoker.json("link", job, port)
    time.sleep(0.01)
    assert (old["origin"], stranger.visit(old["url"]).status) == (link["origin"], 403)

    with WebSocket(browser, "/echo") as socket:
        assert socket.receive() == "hi"
        assert api.call("DELETE", f"/jobs/{job}/link")["closed"] == 1
        assert socket.receive() is None
    assert listening_ports(server) == []
    assert browser.visit(stoker.json("link", job, port)["origin"] + "/").status == 403
    stoker.run("stop", job)
    wait_until(lambda: not listening_ports(server), "the port to close")
    assert api.request("POST", f"/jobs/{job}/link?port={port}").status == 409
    assert_all_is_seen("pages", api)


def test_pages_on_one_host_are_kept_from_each_others_cookies(stoker):
    _, _, browser = open_page(stoker)
    first = browser.origin
    cookies = ["a=1; Domain=example.org; Path=/; HttpOnly", "stoker_login=forged", "=nameless"]
    unwanted = ["Access-Control-Allow-Origin: *", 'Clear-Site-Data: "cookies"', "Connection: X-Hop", "X-Hop: 1"]
    lines = ["HTTP/1.1 200 OK", *(f"Set-Cookie: {cookie}" for cookie in cookies), *unwanted, "X-Kept: 1"]
    headers = browser.request("GET", raw(*lines)).headers
    label = re.match(r"job-1-\w+\.", headers["Set-Cookie"])[0]
    assert headers.get_all("Set-Cookie") == [f"{label}a=1; Path=/; HttpOnly", f"{label}stoker_login=forged"]
    assert [
        name for name in ("X-Kept", "X-Hop", "Clear-Site-Data", "Access-Control-Allow-Origin") if name in headers
    ] == ["X-Kept"]
    assert headers["Content-Security-Policy"] == "frame-ancestors 'self'"
    assert headers["Vary"] == "Cookie"

    browser.jar()["stoker_login"] = "the viewer's"
    sent = {"X-Forwarded-For": "192.0.2.1", "Connection": "X-Hop", "X-Hop": "1", "X-Kept": "1"}
    seen = browser.request("GET", "/a%20b?c=%2F", headers=sent).json()
    assert seen["path"] == "/a%20b?c=%2F"
    assert seen["headers"] == {
        "Accept-Encoding": "identity",
        "Host": first.removeprefix("http://"),
        "X-Kept": "1",
        "Cookie": "a=1; stoker_login=forged",
        "X-Forwarded-For": "127.0.0.1",
        "X-Forwarded-Proto": "http",
    }
    open_page(stoker, browser)
    assert browser.origin != first
    assert "Cookie" not in browser.call("GET", "/")["headers"]


def test_bodies_stream_both_ways_and_a_slow_reader_holds_the_job_back(stoker):
    job, _, browser = open_page(stoker)
    content = bytes(range(256)) * (12 * 1024)
    for body in (content, iter([content[:5], content[5:]])):
        assert browser.call("PUT", "/", body)["md5"] == hashlib.md5(content).hexdigest()
    assert browser.call("GET", "/")["peer"] == browser.call("GET", "/")["peer"]
    assert int(browser.request("HEAD", "/").headers["Content-Length"]) > 0

    def answer(*lines, body=""):
        response = browser.request("GET", raw(*lines, body=body))
        return response.status, response.body.decode()

    assert answer("HTTP/1.0 200 OK", body="until the end") == (200, "until the end")
    assert answer("HTTP/1.1 404 No", "Transfer-Encoding: chunked", body="2\r\nab\r\n0\r\n\r\n") == (404, "ab")
    assert answer("HTTP/1.1 103 Soon", "", "HTTP/1.1 304 Same", "Content-Length: 5") == (304, "")
    assert answer("HTTP/1.1 204 Done") == (204, "")
    assert answer("HTTP/1.1 101 Go", "Upgrade: other")[0] == answer("SSH-2.0")[0] == answer()[0] == 502
    with pytest.raises(Exception, match="IncompleteRead"):
        answer("HTTP/1.1 200 OK", "Content-Length: 5", body="ab")

    with WebSocket(browser, "/echo") as socket:
        assert socket.receive() == "hi"
        socket.socket.sendall(content[:100_000])
        assert socket.stream.read(100_000) == content[:100_000]

    def written():
        return stoker.logs(job).stdout.count(".")

    def has_stalled():
        before = written()
        time.sleep(0.2)
        return written() == before > 0

    with closing(browser.send("GET", "/endless")) as connection, connection.getresponse() as response:
        wait_until(has_stalled, "the job to be held back")
        assert written() < 48
        assert response.read(48 * MIB) == bytes(48 * MIB)


@needs_lab
def test_under_a_domain_each_page_has_a_name(team_on):
    team = team_on("local", pages=lambda team: {"domain": "*.Pages.test", "listen": f"{team.address}:8444"})
    job, port, hers = open_page(team.alice, Browser(team.alice, team.address))
    _, _, his = open_page(team.bob, Browser(team.bob, team.address))
    assert re.fullmatch(rf"https://job-{job}-\w+\.pages\.test:8444", hers.origin)
    assert team.bob.api.request("POST", f"/jobs/{job}/link?port={port}").status == 404
    assert team.bob.api.request("DELETE", f"/jobs/{job}/link").status == 404
    assert "nothing listens on its port 1" in team.alice.fail("link", job, 1)
    assert hers.request("PUT", "/", headers={"Origin": his.origin}).status == 403
    assert his.request("GET", "/", headers={"Host": hers.headers()["Host"]}).status == 403
    assert his.request("GET", "/", headers={"Host": "other.pages.test:8444"}).status == 404

    (own,) = hers.jar()
    assert own.startswith("__Host-")
    cookies = ["a=1; domain=pages.test", f"{own}=forged", "stoker_login=forged"]
    response = hers.request("GET", raw("HTTP/1.1 200 OK", *(f"Set-Cookie: {cookie}" for cookie in cookies)))
    assert response.headers.get_all("Set-Cookie") == ["a=1"]
    assert hers.call("GET", "/")["headers"]["Cookie"] == "a=1"

    with WebSocket(hers, "/echo") as socket:
        assert socket.receive() == "hi"
        assert "closed 1 page" in team.alice.run("link", job, "--revoke").stdout
        assert socket.receive() is None
    assert (hers.request("GET", "/").status, his.request("GET", "/").status) == (404, 200)


@needs_lab
def test_after_a_login_by_ssh_the_link_works_on_this_machine(stoker_on):
    stoker = stoker_on("local")
    stoker.lab.up("ssh")
    far = stoker.lab.disk("box1") / f"{stoker.root.name}-far"
    stoker.lab.run("box1", "mkdir", far)
    (far / "config.yaml").write_text(json.dumps({"local": {"cgroup": "none"}}))
    for name in ("stoker", "stoker-runner"):
        shutil.copy(RUNNER.with_name(name), far)
    stoker.run("login", "ssh://box1", "--program", far / "stoker", "--home", far)
    try:
        job, port, browser = open_page(stoker)
        assert browser.call("PUT", "/here")["path"] == "/here"
        assert stoker.json("link", job, port)["origin"] == browser.origin
        browser.origin = stoker.json("open")["origin"]
        assert browser.call("POST", "/api/v1/session", {"ticket": stoker.json("open")["ticket"]})["proof"]
    finally:
        stoker.run("stop", "--now", "-s", "running")
        stoker.run("server", "stop")
        stoker.run("logout")
        wait_until(lambda: not processes.mentioning(far), "the end of the far server")
        shutil.rmtree(far)


@pytest.mark.parametrize(
    ("pages", "complaint"),
    [
        ({"ports": "9-8"}, "pages.ports: write the first and the last port"),
        ({"domain": "a b", "listen": "127.0.0.1:0"}, "pages.domain: write it as"),
        ({"domain": "pages.test"}, "`domain` and `listen` go together"),
    ],
)
def test_a_mistake_in_the_section_is_named(stoker, pages, complaint):
    stoker.configure(pages=pages)
    assert complaint in stoker.fail("server", "start")
