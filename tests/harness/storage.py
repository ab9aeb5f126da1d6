"""A real S3 store, SeaweedFS, on a loopback address of its own; and a relay to it that can cause faults.

Tests put and read objects through SeaweedFS's filer, so nothing here shares code with Stoker's S3 client.
"""

import json
import os
import random
import shutil
import socket
import subprocess
import tempfile
import threading
from contextlib import ExitStack, closing, suppress
from functools import partial
from http.client import HTTPConnection, HTTPException
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import quote

from harness.driver import REPOSITORY
from harness.networks import in_network
from harness.waiting import PATIENCE, wait_until

SEAWEEDFS = REPOSITORY / "build/seaweedfs"
BUCKET = "results"
KEY = {"AWS_ACCESS_KEY_ID": "WRITERKEYID", "AWS_SECRET_ACCESS_KEY": "writer/secret+text"}
READ_ONLY_KEY = {"AWS_ACCESS_KEY_ID": "READERKEYID", "AWS_SECRET_ACCESS_KEY": "reader/secret+text"}
PORT_OPTIONS = [f"{part}.port{kind}" for part in ("master", "volume", "filer", "s3") for kind in ("", ".grpc")]
FOLDER_MODE = 1 << 31


def _identity(name, key, *actions):
    credentials = {"accessKey": key["AWS_ACCESS_KEY_ID"], "secretKey": key["AWS_SECRET_ACCESS_KEY"]}
    return {"name": name, "credentials": [credentials], "actions": actions}


def _free_ports(host, count):
    with ExitStack() as stack:
        return [stack.enter_context(socket.create_server((host, 0))).getsockname()[1] for _ in range(count)]


class ObjectStore:
    """It has the one bucket BUCKET, and no key may make another."""

    def __init__(self) -> None:
        self.folder = Path(tempfile.mkdtemp(prefix="stoker-store-"))
        self.host = f"127.{random.randint(1, 250)}.{random.randint(1, 250)}.{random.randint(1, 250)}"
        self.ports = dict(zip(PORT_OPTIONS, _free_ports(self.host, len(PORT_OPTIONS)), strict=True))
        self.endpoint = f"http://{self.host}:{self.ports['s3.port']}"
        identities = [
            _identity("writer", KEY, "Read", "Write", "List"),
            _identity("reader", READ_ONLY_KEY, "Read", "List"),
        ]
        (self.folder / "keys.json").write_text(json.dumps({"identities": identities}))
        options = self.ports | {
            "dir": self.folder,
            "ip": self.host,
            "ip.bind": self.host,
            "master.telemetry": "false",
            "master.peers": "none",
            "master.volumeSizeLimitMB": 4096,
            "volume.max": 100,
            "volume.minFreeSpace": 0,
            "filer.localSocket": self.folder / "filer.sock",
            "s3": "true",
            "s3.config": self.folder / "keys.json",
            "s3.localSocket": self.folder / "s3.sock",
            "s3.port.iceberg": 0,
        }
        with (self.folder / "log").open("w") as log:
            self.process = subprocess.Popen(
                [SEAWEEDFS / "bin/weed", "server", *(f"-{name}={value}" for name, value in options.items())],
                cwd=self.folder,
                env={"HOME": str(self.folder), "TMPDIR": str(self.folder)},
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
            )

    def _is_ready(self):
        assert self.process.poll() is None, (self.folder / "log").read_text()
        with suppress(OSError, HTTPException), socket.create_connection((self.host, self.ports["s3.port"])):
            return self._ask("PUT", "ready", b"ready")[0] == 201
        return False

    def wait_until_ready(self) -> None:
        wait_until(self._is_ready, "SeaweedFS to start", timeout=3 * PATIENCE)

    def close(self) -> None:
        self.process.kill()
        self.process.wait()
        shutil.rmtree(self.folder)
        for port in self.ports.values():
            for leftover in Path("/tmp").glob(f"seaweedfs-*-{port}.sock"):
                leftover.unlink(missing_ok=True)

    def _ask(self, method, key, body=None, query=""):
        with closing(HTTPConnection(self.host, self.ports["filer.port"], timeout=PATIENCE)) as connection:
            target = quote(f"/buckets/{BUCKET}/{key}") + query
            connection.request(method, target, body, {"Accept": "application/json"})
            response = connection.getresponse()
            return response.status, response.read()

    def put(self, key, content):
        status, answer = self._ask("PUT", key, os.fsencode(content))
        assert status == 201, answer

    def get(self, key):
        status, content = self._ask("GET", key)
        assert status == 200, key
        return content

    def sizes(self, folder: str) -> dict[str, int]:
        """The size of each object below a folder, by its path from there."""
        status, answer = self._ask("GET", f"{folder}/", query="?limit=100000")
        found = {}
        for entry in (json.loads(answer)["Entries"] if status == 200 else None) or []:
            name = entry["FullPath"].rpartition("/")[2]
            if entry["Mode"] & FOLDER_MODE:
                found |= {f"{name}/{path}": size for path, size in self.sizes(f"{folder}/{name}").items()}
            else:
                found[name] = entry["FileSize"]
        return found

    def objects(self, folder):
        return {path: self.get(f"{folder}/{path}") for path in self.sizes(folder)}

    def has_parts(self, upload_id):
        return bool(self.sizes(f".uploads/{upload_id}"))


class _Forwarder(BaseHTTPRequestHandler):
    def forward(self):
        relay = self.server
        self.body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        relay.requests.append((self.command, self.path))
        if not relay.interfere(self):
            self.answer(*self.ask_store())

    do_GET = do_HEAD = do_PUT = do_POST = do_DELETE = forward

    def ask_store(self):
        store = self.server.store
        with closing(HTTPConnection(store.host, store.ports["s3.port"], timeout=PATIENCE)) as connection:
            connection.request(self.command, self.path, self.body, dict(self.headers))
            response = connection.getresponse()
            return response.status, dict(response.headers), response.read()

    def answer(self, status, headers, body):
        with suppress(OSError):
            self.send_response_only(status)
            for name, value in headers.items():
                if name not in ("Transfer-Encoding", "Connection"):
                    self.send_header(name, value)
            self.end_headers()
            self.wfile.write(body)

    def refuse(self, status, code, message="", headers=None):
        body = f"<Error><Code>{code}</Code><Message>{message}</Message></Error>".encode()
        self.answer(status, headers or {}, body)


class Relay(ThreadingHTTPServer):
    """Passes requests on, and lists them. `interfere(request)` returns true if it has dealt with one itself."""

    def __init__(self, store, tls=None, network=None):
        super().__init__(("127.0.0.1", 0), _Forwarder, bind_and_activate=False)
        self.socket.close()
        listen = partial(socket.create_server, ("127.0.0.1", 0))
        self.socket = in_network(network, listen) if network else listen()
        if tls:
            self.socket = tls.wrap_socket(self.socket, server_side=True)
        self.store = store
        self.requests = []
        self.interfere = lambda _request: False
        self.endpoint = f"{'https' if tls else 'http'}://127.0.0.1:{self.socket.getsockname()[1]}"
        threading.Thread(target=self.serve_forever, args=[0.02], daemon=True).start()

    def close(self):
        self.shutdown()
        self.server_close()
