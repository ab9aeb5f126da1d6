"""A browser for the pages of jobs, as far as tests need one, and JupyterLab for jobs that have no index.

    @pytest.mark.extended("lab", "jupyter")
    def test_hello(stoker_on):
        stoker = stoker_on("docker")
        link = stoker.json("debug", *stoker.flags_for("python"), *jupyter_flags(stoker))
        with Browser(stoker).open(link["url"]).start_kernel() as kernel:
            assert kernel.run("print(6 * 7)") == "42\\n"

On a team's server, pass a member. In a container, `allow.mounts` must then cover MOUNTED.
"""

import base64
import http.client
import json
import os
import socket
import ssl
import struct
import sysconfig
import uuid
from contextlib import AbstractContextManager, closing
from urllib.parse import urlsplit

from harness.api import Response
from harness.driver import REPOSITORY
from harness.waiting import PATIENCE

JUPYTER = REPOSITORY / "build/jupyter"  # /run/jupyter on the lab's hosts
LIBRARIES = f"/lib/{sysconfig.get_config_var('MULTIARCH')}"
# What the lab's python image lacks for JupyterLab and for sshd, and this machine has.
MOUNTED = ["/run/jupyter", LIBRARIES, "/usr/sbin", "/usr/lib/openssh"]

TEXT, CLOSE, PING = 1, 8, 9


def jupyter_flags(stoker):
    """Flags that show a job an installed JupyterLab, since installing one takes long."""
    in_lab = hasattr(stoker, "lab")
    mounts = [f"--mount={path}:{path}:ro" for path in MOUNTED] if in_lab and stoker.target.engine else []
    return ["-e", f"PYTHONUSERBASE={'/run/jupyter' if in_lab else JUPYTER}/base", *mounts]


class Browser:
    """It is on the machine of `stoker`, and as a real one does, it keeps cookies by host and not by port.

    `address` is where it finds every name.
    """

    def __init__(self, stoker, address=None):
        self.stoker = stoker
        self.address = address
        self.origin = None
        self.cookies = {}

    def open(self, link):
        """Follows a link, and is then on its page."""
        response = self.visit(link)
        assert (response.status, response.headers["Location"]) == (303, "/"), response
        return self

    def visit(self, url):
        parts = urlsplit(url)
        self.origin = f"{parts.scheme}://{parts.netloc}"
        return self.request("GET", parts.path)

    def connect(self):
        parts = urlsplit(self.origin)

        def dial():
            return socket.create_connection((self.address or parts.hostname, parts.port), PATIENCE)

        connection = self.stoker.lab.in_network(self.stoker.host, dial) if hasattr(self.stoker, "lab") else dial()
        if parts.scheme == "http":
            return connection
        context = ssl.create_default_context(cafile=self.stoker.team.certificate)
        return context.wrap_socket(connection, server_hostname=self.address or parts.hostname)

    def jar(self):
        return self.cookies.setdefault(urlsplit(self.origin).hostname, {})

    def headers(self, more=None):
        """A header that is None in `more` is left out."""
        cookies = "; ".join(f"{name}={value}" for name, value in self.jar().items())
        headers = {"Host": urlsplit(self.origin).netloc, "Cookie": cookies or None} | (more or {})
        return {name: value for name, value in headers.items() if value is not None}

    def send(self, method, path, body=None, headers=None):
        """Returns the connection, with the response unread."""
        connection = http.client.HTTPConnection(urlsplit(self.origin).netloc)
        connection.sock = self.connect()
        origin = {} if method in ("GET", "HEAD") else {"Origin": self.origin}
        body = json.dumps(body).encode() if isinstance(body, dict) else body
        connection.request(method, path, body, self.headers(origin | (headers or {})))
        return connection

    def request(self, method, path, body=None, headers=None):
        with closing(self.send(method, path, body, headers)) as connection, connection.getresponse() as response:
            for cookie in response.headers.get_all("Set-Cookie", []):
                name, _, value = cookie.split(";")[0].partition("=")
                self.jar()[name] = value
            return Response(response.status, response.headers, response.read())

    def call(self, method, path, body=None):
        """The JSON answer of a request that must succeed."""
        response = self.request(method, path, body)
        assert response.status < 300, f"{method} {path} answered {response.status}: {response.body!r}"
        return response.json() if response.body else None

    def start_kernel(self):
        kernel = self.call("POST", "/api/kernels", {"name": "python3"})
        return Kernel(self, f"/api/kernels/{kernel['id']}/channels")


class WebSocket(AbstractContextManager):
    """Of text messages. `status` is that of the handshake."""

    def __init__(self, browser, path, headers=None):
        key = base64.b64encode(os.urandom(16)).decode()
        asked = {"Connection": "Upgrade", "Upgrade": "websocket", "Origin": browser.origin}
        asked |= {"Sec-WebSocket-Key": key, "Sec-WebSocket-Version": "13"}
        self.socket = browser.send("GET", path, headers=asked | (headers or {})).sock
        self.stream = self.socket.makefile("rb")
        self.status = int(self.stream.readline().split()[1])
        http.client.parse_headers(self.stream)

    def __exit__(self, *_):
        self.stream.close()
        self.socket.close()

    def send(self, text):
        """With a mask of zeros."""
        content = text.encode()
        if len(content) < 126:
            size = bytes([0x80 | len(content)])
        else:
            size = (
                struct.pack("!BH", 0xFE, len(content))
                if len(content) < 65536
                else struct.pack("!BQ", 0xFF, len(content))
            )
        self.socket.sendall(bytes([0x80 | TEXT]) + size + bytes(4) + content)

    def receive(self):
        """None once the connection has ended."""
        while len(head := self.stream.read(2)) == 2 and head[0] & 15 != CLOSE:
            size = (
                head[1] if head[1] < 126 else int.from_bytes(self.stream.read(2 if head[1] == 126 else 8), "big")
            )
            content = self.stream.read(size)
            if head[0] & 15 != PING:
                return content.decode()
        return None


class Kernel(WebSocket):
    def start(self, code):
        """Starts a cell, and returns the id of its request."""
        assert self.status == 101
        header = {"msg_id": uuid.uuid4().hex, "msg_type": "execute_request", "session": "test", "version": "5.3"}
        cell = {"header": header, "parent_header": {}, "metadata": {}, "channel": "shell"}
        self.send(json.dumps(cell | {"content": {"code": code, "silent": False}}))
        return header["msg_id"]

    def run(self, code):
        """What a cell prints. It must not raise."""
        request, output = self.start(code), ""
        while True:
            text = self.receive()
            assert text, f"the kernel's connection ended after {output!r}"
            message = json.loads(text)
            if message["parent_header"].get("msg_id") != request:
                continue
            assert message["msg_type"] != "error", "\n".join([output, *message["content"]["traceback"]])
            output += message["content"]["text"] if message["msg_type"] == "stream" else ""
            if message["content"].get("execution_state") == "idle":
                return output
