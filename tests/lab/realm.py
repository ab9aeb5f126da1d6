"""The token service of token.test: it grants the account `lab` all that is asked for, and others nothing.

Only containers.sh runs this. The registry checks each token's signature and scopes.
"""

import base64
import json
import ssl
import subprocess
import sys
import time
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path
from urllib.parse import parse_qs, urlsplit

CERTIFICATE, KEY, SIGNER, SIGNING_KEY = sys.argv[1:]
LOGIN = "Basic " + base64.b64encode(b"lab:secret").decode()


def encode(value):
    data = value if isinstance(value, bytes) else json.dumps(value).encode()
    return base64.urlsafe_b64encode(data).rstrip(b"=")


def make_token(scopes):
    chain = ["".join(Path(SIGNER).read_text().splitlines()[1:-1])]
    parts = [scope.split(":") for scope in scopes]
    access = [{"type": kind, "name": name, "actions": actions.split(",")} for kind, name, actions in parts]
    claims = {"iss": "lab", "aud": "token.test", "exp": int(time.time()) + 300, "access": access}
    signed = encode({"alg": "RS256", "x5c": chain}) + b"." + encode(claims)
    signature = subprocess.check_output(["openssl", "dgst", "-sha256", "-sign", SIGNING_KEY], input=signed)
    return (signed + b"." + encode(signature)).decode()


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        scopes = parse_qs(urlsplit(self.path).query).get("scope", [])
        body = json.dumps({"token": make_token(scopes if self.headers["Authorization"] == LOGIN else [])})
        self.send_response(200)
        self.send_header("Content-Length", len(body))
        self.end_headers()
        self.wfile.write(body.encode())

    def do_POST(self):
        """A client that is told so asks again with GET."""
        self.send_error(404)


context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
context.load_cert_chain(CERTIFICATE, KEY)
server = HTTPServer(("0.0.0.0", 8443), Handler)
server.socket = context.wrap_socket(server.socket, server_side=True)
server.serve_forever()
