"""Slow and oversized requests, on each way in. tests/unit has the limits of time, made short."""

import http.client
import json
import select
import socket
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from harness import PATIENCE
from harness.port import PORT, Served

MIB = 1 << 20
WAYS = ["unix", "tcp", "tls"]


class Way:
    """Connections on which anything can be said, as the server's own user."""

    def __init__(self, stoker, name, cleanups):
        self.served = None if name == "unix" else Served(stoker, tls=name == "tls")
        self.api = self.served.api(self.served.token("owner")) if self.served else stoker.api
        self.headers = "".join(f"{name}: {value}\r\n" for name, value in self.api.headers.items())
        self.host = f"{self.served.address}:{PORT}" if self.served else "stoker"
        self.cleanups = cleanups

    def head(self, line, *headers):
        method, path = line.split()
        rest = "".join(f"{header}\r\n" for header in headers)
        return f"{method} /api/v1{path} HTTP/1.1\r\nHost: {self.host}\r\n{self.headers}{rest}\r\n".encode()

    def say(self, *pieces):
        connection = self.cleanups.enter_context(closing(self.api.connection()))
        connection.connect()
        for piece in pieces:
            connection.sock.sendall(piece)
        return connection.sock


def refusal(connection):
    with http.client.HTTPResponse(connection) as response:
        response.begin()
        return response.status, json.loads(response.read())["error"]["message"]


@pytest.mark.parametrize("name", WAYS)
def test_an_oversized_request_is_told_the_limit(stoker, cleanups, name):
    way = Way(stoker, name, cleanups)
    chunk = b"100000\r\n" + b" " * MIB + b"\r\n"
    for pieces, status, limit in [
        ([way.head("GET /jobs?" + "x" * 70_000)], 431, "64"),
        ([way.head("GET /jobs", *(f"X-{number}: 1" for number in range(101)))], 431, "100"),
        ([way.head("POST /jobs", f"Content-Length: {4 * MIB + 1}")], 413, str(4 * MIB)),
        ([way.head("POST /jobs", "Transfer-Encoding: chunked"), *[chunk] * 5], 413, str(4 * MIB)),
        ([way.head("POST /packages", f"Content-Length: {1 << 50}")], 413, str(256 * MIB)),
        ([way.head("POST /jobs", "Content-Length: 100000"), b"[" * 100_000], 400, "depth"),
    ]:
        answer = refusal(way.say(*pieces))
        assert answer[0] == status and limit in answer[1], answer

    # A body that nobody wants is not read for ever.
    endless = way.say(way.head("POST /jobs", f"Content-Length: {1 << 50}"))
    with pytest.raises(OSError) as raised:
        for _ in range(128):
            endless.sendall(chunk)
    assert not isinstance(raised.value, TimeoutError)
    assert way.api.get("/jobs") == []


@pytest.mark.unsanitized
def test_large_bodies_share_one_limit_and_small_ones_pass(stoker, cleanups):
    way = Way(stoker, "unix", cleanups)
    head = way.head("POST /packages", f"Content-Length: {256 * MIB}")
    holders = [way.say(head, *[bytes(MIB)] * 255) for _ in range(2)]
    late = way.say(head, *[bytes(MIB)] * 8)
    # The one that is refused may be a holder, whose last bytes were still on their way.
    refused, *_ = select.select([*holders, late], [], [], PATIENCE)[0]
    assert refusal(refused) == (503, "too many large requests are under way; try again")
    stoker.run("run", "--", "true")
    for connection in (*holders, late):
        connection.close()
    assert way.api.request("POST", "/packages", bytes(8 * MIB)).status == 400


def seconds_until_cut_off(connection, drip=b""):
    """Sends `drip` every seven seconds meanwhile. Also returns what has arrived."""
    start, heard = time.monotonic(), b""
    connection.settimeout(7)
    while time.monotonic() - start < 300:
        try:
            heard += (piece := connection.recv(MIB))
        except TimeoutError:
            connection.sendall(drip)
            continue
        except OSError:
            break
        if not piece:
            break
    return time.monotonic() - start, heard


@pytest.mark.long
def test_a_slow_request_is_cut_off_after_the_stated_time(make_stoker, cleanups):
    cases = []  # the connection, what it drips, its limit, and a part of what it hears
    for name in WAYS:
        way = Way(make_stoker(), name, cleanups)
        known = way.head("GET /jobs")
        cases.append((way.say(known, known[:-2], b"X: "), b"x", 30, b" 408 "))
        cases.append((way.say(way.head("POST /jobs", "Content-Length: 999")), b" ", 120, b" 408 "))
        if way.served:
            cases.append((way.say(known), b"", 120, b" 200 "))
            silent = cleanups.enter_context(socket.create_connection((way.served.address, PORT)))
            silent.sendall(b"\x16\x03\x01\x02\x00" if name == "tls" else b"")
            cases.append((silent, b"\x01" if name == "tls" else b"\r\n", 30, b""))
    with ThreadPoolExecutor(len(cases)) as pool:
        results = list(pool.map(lambda case: seconds_until_cut_off(*case[:2]), cases))
    for (_, _, limit, words), (seconds, heard) in zip(cases, results, strict=True):
        assert words in heard and limit / 2 < seconds < limit * 2, (limit, seconds, heard)
