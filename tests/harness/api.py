"""A client for the HTTP API."""

import http.client
import json
import socket
from contextlib import closing, contextmanager
from dataclasses import dataclass

from harness.waiting import PATIENCE

PREFIX = "/api/v1"


@dataclass
class Response:
    status: int
    headers: http.client.HTTPMessage
    body: bytes

    def json(self):
        return json.loads(self.body)


class UnixConnection(http.client.HTTPConnection):
    def __init__(self, path):
        super().__init__("stoker")
        self.path = path

    def connect(self):
        self.sock = socket.socket(socket.AF_UNIX)
        self.sock.settimeout(PATIENCE)
        self.sock.connect(self.path)


class Api:
    """Paths are given without /api/v1. A body is bytes, or a value to send as JSON.

    In place of a socket's path it takes a function that gives a connection. `headers` go with every request.
    """

    def __init__(self, socket_path, headers=None):
        self.socket_path = socket_path
        self.headers = headers or {}

    def connection(self):
        return self.socket_path() if callable(self.socket_path) else UnixConnection(self.socket_path)

    @contextmanager
    def stream(self, method, path, body=None, headers=None):
        """Yields the response with its body unread."""
        if body is not None and not isinstance(body, bytes):
            body = json.dumps(body).encode()
        with closing(self.connection()) as connection:
            connection.request(method, PREFIX + path, body, self.headers | (headers or {}))
            with connection.getresponse() as response:
                yield response

    def request(self, method, path, body=None, headers=None):
        with self.stream(method, path, body, headers) as response:
            return Response(response.status, response.headers, response.read())

    def call(self, method, path, body=None):
        """The JSON answer of a request that must succeed."""
        response = self.request(method, path, body)
        assert response.status < 300, f"{method} {path} answered {response.status}: {response.body!r}"
        return response.json()

    def get(self, path):
        return self.call("GET", path)

    def post(self, path, body=None):
        return self.call("POST", path, body)


def read_chunks(body):
    """The (stream, offset, bytes) of each chunk of a log."""
    chunks = []
    while body:
        line, _, body = body.partition(b"\n")
        stream, offset, size = line.decode().split()
        chunks.append((stream, int(offset), body[: int(size)]))
        body = body[int(size) :]
    return chunks
