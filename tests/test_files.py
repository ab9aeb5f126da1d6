"""`stoker files` and its routes: a user's home without a job."""

import os
import random
import resource
import signal
import time
from contextlib import closing
from functools import partial
from pathlib import Path
from urllib.parse import quote

import pytest

from harness import processes
from harness.api import UnixConnection
from harness.lab import targets
from harness.openapi import assert_all_is_seen
from harness.terminal import Terminal
from harness.waiting import wait_until

MIB = 1 << 20
PROGRESS_DELAY = 0.3  # seconds before which no bar is drawn
ODD = os.fsdecode(b"-odd \xff\n%20&\xe6\x95\xb0 '\"\\")


def noise(size, seed=0):
    return random.Random(seed).randbytes(size)


def contents(folder):
    """All that a copy must keep."""

    def describe(path):
        if path.is_symlink():
            return path.readlink()
        return path.is_dir() or (path.read_bytes(), path.stat().st_mode, path.stat().st_mtime_ns)

    return {path.relative_to(folder): describe(path) for path in folder.rglob("*")}


def names(stoker, *arguments):
    return [entry["name"] for entry in stoker.json("files", "ls", *arguments)]


def test_a_folder_goes_up_and_comes_back_as_it_was(stoker):
    stoker.write("data/weights", noise(2 * MIB + 1))
    stoker.write("data/empty")
    stoker.write(f"data/{ODD}/{ODD}", "odd", mode=0o751)
    (stoker.work / "data/hollow").mkdir()
    (stoker.work / "data/latest").symlink_to("weights")
    os.mkfifo(stoker.work / "data/pipe")

    sent = stoker.run("files", "put", "data")
    assert (sent.stdout, sent.stderr.split()[0]) == ("sent 3 files (2M)\n", "data/pipe")
    (stoker.work / "data/pipe").unlink()
    assert stoker.json("files", "get", "data", "back")["files"] == 3
    assert contents(stoker.work / "back") == contents(stoker.work / "data")
    assert stoker.succeed(stoker.submit_spec(run="wc -c <$STOKER_USERHOME/data/latest")) == f"{2 * MIB + 1}\n"

    stoker.write("data/empty", "no more")
    assert stoker.json("files", "put", "data", "data") == {"files": 1, "size": 7, "unchanged": 2}
    assert stoker.json("files", "get", "/userhome/data", "back") == {"files": 1, "size": 7, "unchanged": 2}

    listed = stoker.run("files", "ls", "data").stdout.splitlines()
    assert len(listed) == 5
    assert r"-odd \xff\n" in listed[0]
    assert listed[3].endswith("latest -> weights")

    stoker.run("files", "mkdir", "a/b")
    stoker.run("files", "mv", "data/empty", "data/latest", "a/b")
    stoker.run("files", "put", "data/empty", "a")
    assert "exists" in stoker.fail("files", "mv", "a/empty", "a/b/empty")
    assert (names(stoker, "a"), names(stoker, "~/a/b")) == (["b", "empty"], ["empty", "latest"])
    assert "-r removes" in stoker.fail("files", "rm", "a")
    assert "/userhome/none: No such file" in stoker.fail("files", "rm", "-r", "none", "a", "data")
    assert names(stoker) == []
    assert "the home itself" in stoker.fail("files", "rm", "-r", ".")
    assert "name a file" in stoker.fail("files", "put", status=2)


def test_no_path_and_no_link_leads_out_of_the_home(stoker):
    secret = stoker.write("outside/secret", "secret")
    stoker.run("files", "put", stoker.write("mine", "mine"), "folder/")
    home = stoker.home / "userhome"
    links = {"out": secret.parent, "up": "../..", "loop": "loop", "own": home / "folder"}
    for name, target in (links | {"contained": "/userhome/folder", "round": "folder/../folder"}).items():
        (home / name).symlink_to(target)

    for path in ("own/mine", "contained/mine", "round/mine"):
        assert stoker.api.request("GET", f"/files/content?path={path}").body == b"mine"
    for words in (["ls", "up"], ["get", "out/secret"], ["put", "mine", "out/"], ["rm", "out/secret"]):
        assert "leads outside" in stoker.fail("files", *words)
    assert "leads outside" in stoker.fail("files", "mv", "folder/mine", "out/mine")
    for path in ("../config.yaml", "/etc/passwd", "/userhome/../x", "/userhomes"):
        assert 'with no ".."' in stoker.fail("files", "get", path)
    assert "cannot reach /userhome/loop" in stoker.fail("files", "ls", "loop")

    # Nor does a download write through a link that it has brought.
    (home / "folder/out").symlink_to(secret.parent)
    stoker.run("files", "get", "folder")
    stoker.run("files", "rm", "-r", "out", "folder/out")
    stoker.run("files", "put", "mine", "folder/out/")
    assert "is a link" in stoker.fail("files", "get", "folder")
    assert os.listdir(secret.parent) == ["secret"]


def test_an_interrupted_transfer_goes_on_only_with_the_same_file(stoker):
    source = stoker.write("big", noise(3 * MIB))
    home = stoker.home / "userhome"
    stoker.server()
    (link,) = stoker.processes("serve")

    # A limit on the size of files ends the writing at a known place.
    def interrupt_put(name):
        resource.prlimit(link, resource.RLIMIT_FSIZE, (MIB, resource.RLIM_INFINITY))
        stoker.fail("files", "put", "big", name)
        resource.prlimit(link, resource.RLIMIT_FSIZE, (resource.RLIM_INFINITY, resource.RLIM_INFINITY))
        assert not (home / name).exists()

    def interrupt_get(name):
        limit = partial(resource.setrlimit, resource.RLIMIT_FSIZE, (MIB, MIB))
        stoker.run("files", "get", "big", name, status=None, preexec_fn=limit)
        assert not (stoker.work / name).exists()

    interrupt_put("big")
    assert stoker.json("files", "put", "big")["size"] == 2 * MIB
    assert contents(home) == contents(stoker.work)
    interrupt_get("copy")
    assert stoker.json("files", "get", "big", "copy")["size"] == 2 * MIB
    assert (stoker.work / "copy").read_bytes() == source.read_bytes()

    interrupt_put("second")
    interrupt_get("second")
    for path in (source, home / "big"):
        times = path.stat()
        path.write_bytes(noise(3 * MIB, seed=1))
        os.utime(path, ns=(times.st_atime_ns, times.st_mtime_ns))
    for verb, folder in (("put", home), ("get", stoker.work)):
        assert stoker.json("files", verb, "big", "second")["size"] == 3 * MIB
        assert (folder / "second").read_bytes() == source.read_bytes()
        assert not (folder / ".stoker-partial").exists()


@pytest.mark.extended("root")
def test_a_download_into_a_public_folder_uses_no_hidden_folder_of_another_user(stoker):
    stoker.run("files", "put", stoker.write("mine", "mine"))
    public = stoker.work / "public"
    for folder in (public, public / ".stoker-partial", public / ".stoker-partial-0"):
        folder.mkdir()
        os.chown(folder, 4001, 4001)
    public.chmod(0o1777)
    assert "Permission denied" in stoker.fail("files", "get", "mine", "public/")
    (public / ".stoker-partial-0").rmdir()
    stoker.run("files", "get", "mine", "public/")
    assert sorted(os.listdir(public)) == [".stoker-partial", "mine"]


def test_a_slow_upload_shows_progress_and_outlives_the_server(stoker, cleanups):
    source = stoker.write("big", noise(8 * MIB))
    server = stoker.server()["pid"]
    (link,) = stoker.processes("serve")
    os.kill(link, signal.SIGSTOP)
    terminal = cleanups.enter_context(closing(Terminal(stoker, "files", "put", "big")))
    descriptors = Path(f"/proc/{terminal.process.pid}/fd")
    wait_until(lambda: any(path.is_socket() for path in descriptors.iterdir()), "the command to connect")
    time.sleep(PROGRESS_DELAY)
    processes.kill(server, link)
    terminal.expect("Sending [")
    terminal.expect("sent 1 file (8M)")
    assert (stoker.home / "userhome/big").read_bytes() == source.read_bytes()


def test_a_client_that_comes_back_takes_over_its_upload(stoker):
    path = "/files/content?path=a&size=6&version=1"
    with closing(UnixConnection(stoker.server()["socket"])) as silent:
        silent.request("POST", f"/api/v1{path}", b"abc", {"Content-Length": "6"})
        wait_until(lambda: stoker.api.get("/files/partial?path=a&version=1")["received"] == 3)
        wait_until(lambda: stoker.api.request("POST", f"{path}&offset=3", b"def").status == 200)
        assert silent.getresponse().status == 409
    assert (stoker.home / "userhome/a").read_text() == "abcdef"


@pytest.mark.parametrize("target", targets("ssh", "slurm-login", "kubernetes", sanitized=()))
def test_every_cloud_has_a_home_that_jobs_share(stoker_on, target):
    stoker = stoker_on(target)
    places = [["--node", host] for host in stoker.target.cloud.get("hosts", ())] or [[]]
    stoker.write("data/in", noise(MIB + 1))
    for place in places:
        assert names(stoker, "--cloud", "far", *place) == []
        stoker.run("files", "put", "data", "--cloud", "far", *place)
    stoker.succeed(stoker.submit(*stoker.flags, "--", "sh", "-c", "cd $STOKER_USERHOME; cp data/in out"))
    fetched = [stoker.run("files", "get", "out", "--cloud", "far", *place, status=None) for place in places]
    assert [result.returncode for result in fetched].count(0) == 1
    assert (stoker.work / "out").read_bytes() == noise(MIB + 1)

    parts = stoker.json("files", "usage")["parts"]
    assert sum(part["size"] for part in parts if part["kind"] == "home") // MIB == len(places) + 1
    assert [part["size"] > 0 for part in parts if part["kind"] == "logs"] == [True]
    assert "has no host none" in stoker.fail("files", "ls", "--cloud", "far", "--host", "none")


def tour_contents(api, ask):
    path = f"path={quote(os.fsencode(f'in/{ODD}'))}"
    upload = f"/files/content?{path}&size=10&version=one&mode={0o640}&modified={10**18}"
    assert ask("POST", upload, b"0123")["received"] == 4
    ask("GET", f"/files/content?{path}", status=404)
    assert ask("GET", f"/files/partial?{path}&version=one")["received"] == 4
    assert ask("GET", f"/files/partial?{path}&version=two")["received"] == 0
    ask("GET", f"/files/partial?{path}", status=400)
    ask("POST", f"{upload}&offset=5", b"56789", status=409)
    ask("POST", f"{upload}&offset=3", b"3456789")
    ask("POST", "/files/content?path=in/short&size=2", b"1", status=400)
    ask("POST", "/files/content?path=in/long&size=2", b"123", status=413)
    ask("POST", "/files/content?path=/gdata/new", b"1", status=403)
    (entry,) = ask("GET", "/files?path=in")["entries"]
    assert (entry["size"], entry["mode"], entry["modified"]) == (10, 0o640, 10**18)

    def fetch(query="", **headers):
        headers = {name.replace("_", "-"): value for name, value in headers.items()}
        answer = api.request("GET", f"/files/content?{path}&cloud=local&host=local{query}", headers=headers)
        return answer.status, answer.headers["Content-Range"], answer.body[:10]

    whole = (200, None, b"0123456789")
    tag = f'"{entry["version"]}"'
    assert fetch(Range="bytes=2-4", If_Range=tag) == (206, "bytes 2-4/10", b"234")
    assert fetch(Range="bytes=7-") == fetch(Range="bytes=-3") == fetch(Range="bytes=7-99")
    assert fetch(Range="bytes=2-4", If_Range='"old"') == fetch(Range="bytes=1-2,4-5") == whole
    assert fetch(Range="bytes=10-")[:2] == (416, "bytes */10")
    assert fetch(f"&offset=8&version={entry['version']}") == (200, None, b"89")
    assert fetch("&version=old")[0] == 409
    headers = api.request("GET", f"/files/content?{path}").headers
    assert (headers["ETag"], headers["Content-Length"]) == (tag, "10")
    assert headers["Content-Disposition"].startswith("attachment; filename*=UTF-8''-odd%20%EF%BF%BD%0A")


def tour_names(ask):
    for name in "dbeac":
        ask("POST", f"/files/folder?path=many/{name}")
    first = ask("GET", "/files?path=many&limit=2")
    rest = ask("GET", f"/files?path=many&limit=3&after={first['next']}")
    assert [entry["name"] for entry in first["entries"] + rest["entries"]] == list("abcde")
    assert rest["next"] is None
    ask("GET", "/files?limit=10001", status=400)
    ask("POST", "/files/link?path=root&target=/")
    ask("POST", "/files/link?path=many&target=/", status=409)
    ask("GET", "/files?path=root", status=403)
    ask("POST", "/files/content?path=file", b"")
    ask("POST", "/files/folder?path=file", status=409)
    ask("POST", "/files/move?path=file&to=many", status=409)
    ask("POST", "/files/move?path=file&to=many/file")
    ask("POST", "/files/move?path=file&to=other", status=404)
    ask("DELETE", "/files?path=many", status=409)
    ask("DELETE", "/files?path=/gdata/set", status=403)
    ask("DELETE", "/files?path=many&recursive=true")
    ask("DELETE", "/files?path=many", status=404)
    ask("GET", "/files?path=many", status=404)


@pytest.mark.extended("lab")
def test_the_routes_keep_to_their_document_and_to_their_user(team_on):
    team = team_on("local", local=lambda team: {"gdata": str(team.folder / "gdata")})
    (team.folder / "gdata/set").mkdir(parents=True)
    (team.folder / "gdata/set/labels").write_text("shared")
    api, bobs = team.alice.api, team.bob.api

    def ask(method, path, body=None, status=200):
        answer = api.request(method, f"{path}&cloud=local&host=local", body)
        assert answer.status == status, answer.body
        return answer.json()

    tour_contents(api, ask)
    tour_names(ask)
    home = team.root_of("alice") / "userhome"
    assert {path.lstat().st_uid for path in (home, *home.rglob("*"))} == {team.alice.ids[0]}
    assert bobs.get("/files")["entries"] == []
    bobs.post(f"/files/link?path=hers&target={home}")
    assert bobs.request("GET", "/files?path=hers/in").status == 403
    team.bob.run("files", "get", "/gdata/set")
    assert (team.bob.work / "set/labels").read_text() == "shared"

    assert api.request("PUT", "/files/password", {"password": "short"}).status == 400
    assert api.call("PUT", "/files/password", {"password": "long enough"})["has_password"]
    assert bobs.get("/files/access") == {"user": "bob", "has_password": False, "ftp": None, "sftp": None}
    assert not api.call("DELETE", "/files/password")["has_password"]

    for method, path in (("GET", "/disks"), ("GET", "/disks/alice"), ("PATCH", "/disks/bob")):
        assert bobs.request(method, path, {"quota": "none"} if method == "PATCH" else None).status == 403
    team.admin.run("user", "promote", "alice")
    assert api.request("PATCH", "/disks/bob", {"quota": "5"}).status == 400
    assert api.request("GET", "/disks/nobody").status == 404
    assert api.call("PATCH", "/disks/bob", {"quota": "1K"})["quota"] == 1024
    assert api.get("/disks/bob?measure=true")["used"] == bobs.get("/disk?measure=true")["used"] > 1024
    assert [disk["quota"] for disk in api.get("/disks")] == [None, None, 1024]
    assert bobs.request("POST", "/files/content?path=more", b"1").status == 507
    team.alice.succeed(team.alice.submit("--", "true"))
    assert_all_is_seen("files", api, bobs)
