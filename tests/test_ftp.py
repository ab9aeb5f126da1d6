"""FTP and SFTP by ProFTPD, with lftp, OpenSSH's sftp, and Python's client for sessions that stay open."""

import ftplib
import os
import random
import signal
import socket
import subprocess
from functools import partial
from pathlib import Path

import pytest

from harness import processes
from harness.ftp import PASSWORD, Client
from harness.waiting import PATIENCE, wait_until

pytestmark = pytest.mark.extended("lab")

MIB = 1 << 20
DATA = random.Random(0).randbytes(3 * MIB + 5)


def proftpds(stoker):
    return [child for cell in stoker.processes("server", "cell") for child in processes.children_of(cell)]


def assert_is_closed(session):
    with pytest.raises((EOFError, OSError)):
        session.voidcmd("NOOP")


def test_a_personal_server_serves_its_home(stoker_on, cleanups):
    stoker = stoker_on("local")
    stoker.configure(files={"ftp": "127.0.0.1:0", "sftp": "127.0.0.1:0", "connections": 6})
    assert "no file password" in stoker.run("files", "address").stderr
    client = Client(stoker, stoker.home / "files/ftp-certificate.pem")
    assert proftpds(stoker) == []
    home = stoker.home / "userhome"
    stoker.write("data", DATA, mode=0o750)
    stoker.write("tree/lib/数据 1", "text\r\n")
    stoker.write("start", DATA[:MIB])

    said = client.lftp(
        "put data -o passive; mirror -R tree; put start -o resumed; put -c data -o resumed\n"
        "set ftp:passive-mode off; put data -o active; get active; mv active tree/moved; rm passive\n"
        "get -c resumed -o start; mirror tree back"
    )
    assert said == ""
    for path in (stoker.work / "active", stoker.work / "start", stoker.work / "back/moved", home / "resumed"):
        assert path.read_bytes() == DATA
    assert (stoker.work / "back/lib/数据 1").read_bytes() == b"text\r\n"

    (home / "many").mkdir()
    for number in range(300):
        (home / f"many/{number:0100}").touch()
    (home / "out").symlink_to(stoker.home)
    said = client.sftp(
        "put -p data\nmkdir new\ncd new\nrename /data /new/data\nrename /new /old\nget /old/data down\ncd /\n"
        "ln -s old/data link\nget link linked\nls -1 many\nrm resumed\ndf\n"
        "get out/config.yaml\nget ../config.yaml\nget /etc/key\nput data out/planted\n"
    )
    assert (stoker.work / "down").read_bytes() == (stoker.work / "linked").read_bytes() == DATA, said
    kept, source = (home / "old/data").stat(), (stoker.work / "data").stat()
    assert (kept.st_mode, kept.st_mtime) == (source.st_mode, int(source.st_mtime))
    assert said.count("many/0") == 300
    assert said.count("not found") == 3
    assert sorted(os.listdir(home)) == ["link", "many", "old", "out", "tree"]
    assert not (stoker.home / "planted").exists()
    known = subprocess.check_output(["ssh-keygen", "-lf", stoker.work / ".known_hosts"], text=True)
    assert client.access["sftp"]["fingerprint"] in known.split()

    # A write is confirmed before it is done, so its failure must come with the closing.
    (link,) = [pid for pid in processes.children_of(stoker.server()["pid"]) if pid in stoker.processes("serve")]
    stoker.lab.run(stoker.host, "prlimit", f"--pid={link}", f"--fsize={MIB}")
    assert "File too large" in client.lftp("put data")

    assert "SSL/TLS required" in client.lftp("set ftp:ssl-allow no; ls")
    assert "which `stoker files password` sets" in client.lftp("ls", password="wrong password")

    # ProFTPD has nothing of the server's home. Its death costs one connection, and it ends with the server.
    wait_until(lambda: not proftpds(stoker))
    first = client.session(cleanups)
    (proftpd,) = proftpds(stoker)
    root = Path(f"/proc/{processes.parent_of(proftpd)}/root")
    assert set(os.listdir(root)) <= {"bin", "dev", "etc", "home", "lib", "lib64", "sbin", "usr"}
    second = client.session(cleanups)
    processes.kill(proftpd)
    assert_is_closed(first)
    assert second.size("link") == len(DATA)
    connect = partial(socket.create_connection, ("127.0.0.1", client.access["ftp"]["port"]), PATIENCE)
    strangers = [cleanups.enter_context(client.in_network(connect)) for _ in range(4)]
    assert [stranger.recv(3) for stranger in strangers] == [b"220", b"220", b"220", b"421"]
    survivors = proftpds(stoker)
    os.kill(stoker.server()["pid"], signal.SIGKILL)
    processes.wait_until_gone(*survivors)
    assert stoker.json("files", "address")["sftp"]["fingerprint"] == client.access["sftp"]["fingerprint"]


@pytest.mark.unsanitized
def test_a_server_that_cannot_serve_ftp_says_why(stoker_on):
    stoker = stoker_on("local")
    stoker.configure(files={"ftp": "127.0.0.1:0", "passive_ports": "80-90"})
    assert "files.passive_ports must be two or more, from 1024 up" in stoker.fail("server", "start")
    stoker.configure(files={"passive_ports": None, "tls": {"certificate": "/none.pem", "key": "/none.key"}})
    assert "/none.key: No such file" in stoker.fail("server", "start")


def test_each_user_of_a_team_reaches_only_their_own_home(team_on, cleanups):
    def files(team):
        return {"ftp": f"{team.address}:2121", "sftp": f"{team.address}:2222", "passive_ports": "50000-50999"}

    team = team_on("ssh", files=files)
    alice = Client(team.alice, team.certificate)
    bob = Client(team.bob, team.certificate, "bob's own password")
    assert f"sftp://bob@{team.address}:2222" in team.bob.run("files", "address").stdout
    for member in (team.alice, team.bob):
        member.write("data", DATA)

    assert alice.lftp("put data -o hers") == ""
    assert "hers" not in bob.sftp("put data his\nls\nls ..\nls ../../alice/userhome")
    bob.sftp("put data far", cloud="@far@box2")
    for member, path in (
        (team.alice, team.folder / "roots/alice/userhome/hers"),
        (team.bob, team.folder / "roots/bob/userhome/his"),
        (team.bob, team.lab.path("box2", team.root_of("bob") / "userhome/far")),
    ):
        assert (path.stat().st_uid, path.read_bytes()) == (member.ids[0], DATA)

    team.admin.run("files", "quota", "alice", "5M")
    assert "quota exceeded" in alice.lftp("put data -o second")
    assert (team.folder / "roots/alice/userhome/second").stat().st_size <= 2 * MIB
    team.admin.run("files", "quota", "alice", "1M")
    assert "dest open" in alice.sftp("put data hers\nget hers back")
    assert (team.alice.work / "back").read_bytes() == DATA
    session = alice.session(cleanups)
    assert "`stoker files rm`" in session.greeting
    assert 50000 <= ftplib.parse227(session.sendcmd("PASV"))[1] <= 50999
    assert alice.lftp("rm hers second; mkdir room") == ""

    team.alice.run("files", "password", "--remove")
    assert_is_closed(session)
    session = bob.session(cleanups)
    team.admin.run("user", "disable", "bob")
    assert_is_closed(session)
    refusals = [("alice", PASSWORD), ("bob", bob.password), ("nobody", PASSWORD)]
    for name, password in refusals:
        with pytest.raises(ftplib.error_perm, match="takes the file password"):
            bob.session(cleanups, name, password)
    team.admin.run("user", "enable", "bob")
    with pytest.raises(ftplib.error_perm, match="no cloud near"):
        bob.session(cleanups, "bob@near")
    for password in [PASSWORD] * 6 + [bob.password]:
        with pytest.raises(ftplib.error_perm) as refusal:
            bob.session(cleanups, password=password)
    assert "too many wrong passwords" in str(refusal.value)

    trail = {(entry["action"], entry["detail"]) for entry in team.admin.json("audit")}
    assert trail >= {
        ("ftp login", "file password given for alice"),
        ("sftp login", "file password given for bob"),
        ("ftp login", "file password refused for an unknown user"),
        ("ftp login", "too many attempts for bob"),
    }
