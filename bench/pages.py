"""The proxy before a job's page, beside asking the job's own port on the same machine."""

import http.client
import time
from collections.abc import Iterator
from contextlib import closing
from functools import partial
from urllib.parse import urlsplit

from figures import MIB, Figure, Setting, require, take_turns
from queues import poll
from usage import peak_mib

# Answers /COUNT with that many MiB.
SERVER = """
import http.server
class Handler(http.server.BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    def log_message(self, *_): pass
    def do_GET(self):
        count, block = int(self.path[1:]), bytes(1 << 20)
        self.wfile.write(b"HTTP/1.1 200 OK\\r\\nContent-Length: %d\\r\\n\\r\\n" % (count << 20))
        for _ in range(count): self.wfile.write(block)
server = http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler)
print(server.server_port)
server.serve_forever()
"""


def time_request(connection: http.client.HTTPConnection, cookie: str, mib: int) -> float:
    started = time.perf_counter()
    connection.request("GET", f"/{mib}", headers={"Cookie": cookie})
    response = connection.getresponse()
    size = sum(map(len, iter(partial(response.read, MIB), b"")))
    require((response.status, size) == (200, mib * MIB), "the page did not answer in full")
    return (time.perf_counter() - started) * 1000


def page_speed(setting: Setting) -> Iterator[Figure]:
    stoker = setting.stoker
    stoker.call("server", "restart")
    job = stoker.submit("python3", "-c", SERVER)
    require(poll(partial(stoker.last_lines, job)), "the page's server has not started")
    port = stoker.last_lines(job).strip()
    link = urlsplit(stoker.ask("link", job, port)["url"])
    with (
        closing(http.client.HTTPConnection(link.netloc)) as proxied,
        closing(http.client.HTTPConnection(f"127.0.0.1:{port}")) as direct,
    ):
        proxied.request("GET", link.path)
        with proxied.getresponse() as response:
            cookie = response.headers["Set-Cookie"].split(";")[0]
        cases = (
            ("an empty answer", 0, setting.scale.starts),
            ("a download", setting.scale.log_mib, setting.scale.rounds),
        )
        for title, mib, runs in cases:
            times = take_turns(runs, *(partial(time_request, way, cookie, mib) for way in (proxied, direct)))
            yield Figure(f"a job's page: {title}" + (f" of {mib} MiB" if mib else ""), "ms", times[0], times[1])
    yield Figure("the server's memory meanwhile", "MiB", [peak_mib(stoker.daemons()[:1])]).under(32)
    stoker.call("stop", "--now", job)
    stoker.remove(job)


MEASUREMENTS = {"pages": page_speed}
