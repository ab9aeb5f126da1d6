"""A server that also listens on TCP, and clients for it."""

import http.client
import random
import ssl
import subprocess

from harness.api import Api
from harness.waiting import PATIENCE

PORT = 28443


def loopback_address():
    """One of 16 million, so that no two tests want the same port."""
    return "127." + ".".join(str(random.SystemRandom().randrange(1, 255)) for _ in range(3))


def make_certificate(folder, address):
    """Writes a self-signed certificate and its key, and returns them as the configuration names them."""
    folder.mkdir(exist_ok=True)
    files = {"certificate": str(folder / "certificate.pem"), "key": str(folder / "key.pem")}
    words = ["openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes"]
    words += ["-subj", "/CN=stoker", "-addext", f"subjectAltName=IP:{address}"]
    subprocess.run(
        [*words, "-out", files["certificate"], "-keyout", files["key"]], check=True, capture_output=True
    )
    return files


class Served:
    """Makes a home's server listen on TCP. Its `stoker` is the administrator's, on the unix socket."""

    def __init__(self, stoker, tls=True, **settings):
        self.stoker = stoker
        self.address = loopback_address()
        self.url = f"{'https' if tls else 'http'}://{self.address}:{PORT}"
        self.files = make_certificate(stoker.root / "tls", self.address) if tls else None
        self.authority = self.files and self.files["certificate"]
        stoker.configure(
            team={"listen": f"{self.address}:{PORT}", **({"tls": self.files} if tls else {}), **settings}
        )
        stoker.server()

    def add(self, name, *flags):
        """The password is the name, three times."""
        self.stoker.run("user", "add", name, "--password-stdin", *flags, input=name * 3 + "\n")

    def token(self, name, label="test"):
        return self.stoker.run("token", "create", label, "--as", name).stdout.strip()

    def connect(self):
        if not self.authority:
            return http.client.HTTPConnection(self.address, PORT, timeout=PATIENCE)
        context = ssl.create_default_context(cafile=self.authority)
        return http.client.HTTPSConnection(self.address, PORT, timeout=PATIENCE, context=context)

    def api(self, token=None, kind=Api):
        return kind(self.connect, {"Authorization": f"Bearer {token}"} if token else {})

    def variables(self, token):
        """With these, a command of any home uses this server."""
        return {"STOKER_URL": self.url, "STOKER_TOKEN": token, "STOKER_CA_FILE": self.authority}

    def log_in(self, client, name, password=None, **options):
        flags = ["--user", name, "--password-stdin", *(["--ca-file", self.authority] if self.authority else [])]
        return client.run("login", self.url, *flags, input=(password or name * 3) + "\r\n", **options)
