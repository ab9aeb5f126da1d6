"""The server's memory while `stoker files put` sends it one large file, over TLS as a team's user would."""

import socket
from collections.abc import Iterator
from pathlib import Path

from figures import MIB, Figure, Setting, require
from queues import Stoker, execute, find_program
from usage import peak_mib


def listen_with_tls(server: Stoker) -> tuple[str, Path]:
    """Returns the server's URL and its certificate."""
    certificate, key = server.folder / "certificate.pem", server.folder / "key.pem"
    kind = ["-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes", "-subj", "/CN=bench"]
    files = ["-addext", "subjectAltName=IP:127.0.0.1", "-keyout", str(key), "-out", str(certificate)]
    execute(find_program("openssl"), "req", "-x509", *kind, *files)
    with socket.create_server(("127.0.0.1", 0)) as probe:
        address = f"127.0.0.1:{probe.getsockname()[1]}"
    server.configure("team", listen=address, tls={"certificate": str(certificate), "key": str(key)})
    return f"https://{address}", certificate


def upload_memory(setting: Setting) -> Iterator[Figure]:
    """The server is a new one, so its peak is that of the upload. Its link's is added."""
    size = setting.scale.home_upload_mib * MIB
    source = setting.folder / "upload"
    with source.open("wb") as file:
        file.truncate(size)
    with setting.another_stoker("team") as server:
        url, certificate = listen_with_tls(server)
        token = server.call("token", "create", "bench").strip()
        laptop = server.environment | {"STOKER_HOME": str(setting.folder / "laptop")}
        laptop |= {"STOKER_URL": url, "STOKER_TOKEN": token, "STOKER_CA_FILE": str(certificate)}
        execute(server.program, "files", "put", source, environment=laptop)
        peak = peak_mib(server.daemons())
        require(server.ask("files", "ls")[0]["size"] == size, "the file did not arrive")
        server.call("files", "rm", source.name)
    yield Figure(f"server's memory, `files put` of {size // MIB} MiB", "MiB", [peak]).under(32)


MEASUREMENTS = {"put-memory": upload_memory}
