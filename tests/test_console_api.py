"""The routes that the console's pages need: searches, changes, windows of logs, archives and specs."""

import io
import json
import random
import sys
import tarfile
import zipfile
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import quote

from harness.api import read_chunks
from harness.openapi import CheckedApi, assert_all_is_seen
from harness.waiting import wait_until

# Each task's streams take turns, in pieces that do not end with lines.
CHATTER = """
import os, random
generator = random.Random(os.environ["STOKER_RANK"])
for number in range(150):
    line = f"rank {os.environ['STOKER_RANK']} line {number} {'Needle' if number % 37 == 5 else 'hay'}\\n".encode()
    stream, cut = generator.choice([1, 2]), generator.randrange(len(line))
    os.write(stream, line[:cut])
    os.sched_yield()
    os.write(stream, line[cut:])
"""


def submit(api, **spec):
    return api.post("/jobs", {"spec": {"resources": {"cpu": 0}} | spec})["id"]


def await_change(changes, job):
    while job not in json.loads(changes.readline().removeprefix(b"data: ").strip() or "{}").get("jobs", []):
        pass


def tour_search(stoker, api):
    def found(query):
        answer = api.get(f"/search/jobs?{query}")
        return [job["id"] for job in answer["jobs"]], answer["total"]

    with api.stream("GET", "/changes") as changes:
        assert changes.readline() == b'data: {"jobs":[]}\n'
        api.seen.add(("GET", "/changes", str(changes.status)))
        good = submit(api, name="Übung 100%", run="true")
        await_change(changes, good)
        bad = submit(api, name="second", run="exit 3 # ResNet")
        sweep = submit(api, name="sweep", run="true", sweep={"parameters": {"a": ["1", "2"]}})
        framework = stoker.launch("--type", "mpi")
        tenant = submit(api, name="tenant", run="sleep 600", framework=str(framework))
        doomed = submit(api, run="true")
        stoker.run("wait", good, bad, sweep, doomed, status=1)
        stoker.wait_for_state(tenant, "running")
    with api.stream("GET", "/changes") as changes:
        stoker.run("delete", doomed)
        await_change(changes, doomed)

    assert found("text=&cloud=local") == ([tenant, sweep, bad, good], 4)
    assert found("offset=1&limit=2") == ([sweep, bad], 4)
    assert found("state=failed&state=running") == ([tenant, bad], 2)
    assert found(f"text={quote('üBUNG')}") == found(f"text={quote('%')}") == ([good], 1)
    assert found("text=resnet") == found(f"text={bad}") == ([bad], 1)
    assert found(f"framework={framework}") == ([tenant], 1)
    assert found("queue=none") == found("cloud=other") == found("text=_") == ([], 0)
    counts = api.get("/search/jobs?state=failed&limit=0")["counts"]
    assert {state: count for state, count in counts.items() if count} == {
        "running": 1,
        "succeeded": 2,
        "failed": 1,
    }
    for query in ("limit=1001", "state=asleep", "offset=-1", "text=" + "a" * 257):
        assert api.request("GET", f"/search/jobs?{query}").status == 400


def spread(chunks):
    """Each byte, with its stream and its offset there."""
    return [
        (stream, offset + index, byte)
        for stream, offset, content in chunks
        for index, byte in enumerate(content)
        if stream != "server"
    ]


def find_all(api, job, query):
    positions = []
    backward = "backward" in query
    while True:
        start = f"&from={positions[-1] + (not backward)}" if positions else ""
        position = api.get(f"/jobs/{job}/log/search?{query}{start}")["position"]
        if position is None:
            return positions
        positions.append(position)


def tour_log(stoker, api):
    job = submit(api, run=[sys.executable, "-c", CHATTER], replicas=3)
    stoker.succeed(job)
    whole = spread(read_chunks(api.request("GET", f"/jobs/{job}/logs").body))
    generator = random.Random(1)
    for start in [0, len(whole), *(generator.randrange(-len(whole), len(whole)) for _ in range(25))]:
        size = generator.choice([0, 1, 700, 2**20])
        answer = api.request("GET", f"/jobs/{job}/log?start={start}&size={size}&wait=true")
        assert spread(read_chunks(answer.body)) == whole[start:][:size]
        head = [answer.headers[f"Stoker-Log-{name}"] for name in ("Start", "Size", "Ended")]
        assert head == [str(start if start >= 0 else len(whole) + start), str(len(whole)), "true"]

    # A match may lie across another stream's bytes.
    narrow = "task=1&process=0&attempt=1&stream=stderr"
    for choice in ("attempt=1", "stream=stdout", narrow):
        chosen = spread(read_chunks(api.request("GET", f"/jobs/{job}/log?{choice}").body))
        names = {name for name, _, _ in chosen}
        texts = {name: bytes(byte for stream, _, byte in chosen if stream == name) for name in names}
        matches = [
            position
            for position, (name, offset, _) in enumerate(chosen)
            if texts[name].startswith(b"Needle", offset)
        ]
        assert matches
        assert find_all(api, job, f"{choice}&text=nEEDLE") == matches
        assert find_all(api, job, f"{choice}&text=nEEDLE&backward=true") == matches[::-1]
    for query in ("log?size=1048577", "log?start=end", "log/search?text=", "log/search?text=" + "a" * 257):
        assert api.request("GET", f"/jobs/{job}/{query}").status == 400

    download = api.request("GET", f"/jobs/{job}/logs?download=true")
    assert download.headers.get_filename() == f"job-{job}.log"
    lines = [line for line in download.body.decode().splitlines() if " line " in line]
    assert len(lines) == 450
    assert all(line.startswith(f"[{line[1]}] rank {line[1]} line ") for line in lines)


def tour_archive(stoker, api):
    stoker.write("code/kept.txt", "as it was")
    name = "模型/" + "long" * 40
    script = f'echo made >made.txt; cd "$STOKER_OUTPUT"; mkdir 模型; seq 200000 >{name}'
    script += "; : >empty; ln -s /etc/passwd link"
    job = stoker.submit("-u", "code", "--", "sh", "-c", script)
    stoker.succeed(job)
    answer = api.request("GET", f"/jobs/{job}/archive?task=0")
    assert answer.headers.get_filename() == f"job-{job}.tar"
    with tarfile.open(fileobj=io.BytesIO(answer.body)) as archive:
        contents = {
            member.name.removeprefix(f"job-{job}/"): member.linkname or archive.extractfile(member).read().decode()
            for member in archive
        }
    numbers = "".join(f"{number}\n" for number in range(1, 200001))
    assert contents == {
        f"output/{name}": numbers,
        "output/empty": "",
        "output/link": "/etc/passwd",
        "copy/made.txt": "made\n",
    }
    file = api.request("GET", f"/jobs/{job}/file?area=output&path={quote(name)}")
    assert file.headers.get_filename() == "long" * 40


def tour_specs(stoker, api):
    def read(text, **members):
        return api.post("/specs/read", {"text": text, **members})

    def mistake(text):
        (error,) = read(text)["errors"]
        return error["key"], error["line"], error["message"]

    text = "\ufeffrun: echo $SEED\r\nenv: {SEED: 007}\r\nresources:\r\n  cpu: 0\r\ntimeout:\r\n"
    answer = read(text)
    document = {"run": "echo $SEED", "env": {"SEED": "007"}, "resources": {"cpu": "0"}, "timeout": None}
    assert (answer["document"], answer["errors"], answer["lines"]["resources.cpu"]) == (document, [], 4)
    job = stoker.api.post("/jobs", {"spec": document})
    assert stoker.succeed(job["id"]) == "007\n"
    assert job["spec"] == stoker.show(stoker.submit(stoker.write("job.yaml", text)))["spec"]

    roles = "run: x\nroles:\n  ps:\n    resources: {memory: lots}\n"
    assert read(roles)["document"]["roles"] == {"ps": {"resources": {"memory": "lots"}}}
    assert mistake(roles)[:2] == ("roles.ps.resources.memory", 4)
    assert mistake("run: x\nnmae: y") == ("nmae", 2, "unknown key; did you mean `name`?")
    assert mistake("run: x\nroles:\n  a:\n    module: no good")[:2] == ("roles.a.module", 4)
    assert mistake("run: x\nretry_on: [exit]")[:2] == ("retry_on", 2)
    assert mistake("a: b\n c: d")[:2] == (None, 2)
    assert (read("a: [")["document"], read("")["document"]) == (None, {})
    assert "with aliases expanded" in mistake(f"a: &a {'x' * 500_000}\nb: [{'*a,' * 20}]")[2]
    assert api.request("POST", "/specs/read", {"text": "#" * (2**20 + 1)}).status == 413

    # Other tools' files make the job that they make in the CLI, and no path in them is looked for here.
    for name, foreign in [
        ("train.sh", "#!/bin/bash\n#SBATCH --mem=1G --mail-user=me\necho hello\n"),
        (
            "cloudml.json",
            '{"job_name": "a", "docker_command": "true", "finish_command": "echo end", "cpu_limit": 1}',
        ),
    ]:
        answer = read(foreign, name=name, cloud="local")
        planned = stoker.api.post("/jobs", {"spec": answer["document"], "dry_run": True})["spec"]
        assert planned == stoker.json("submit", "--dry-run", stoker.write(name, foreign).name)["spec"]
    assert read("jobname: a\nworkdir: /no/such\nrun: x")["document"]["package"] == "/no/such"
    assert read("", name="/etc/passwd")["document"] == {}

    for spec, key in [
        ({"timeout": "soon"}, "timeout"),
        ({"cloud": "nowhere"}, "cloud"),
        ({"queue": "none"}, "queue"),
        ({"resources": {"cpu": 1000}}, "resources"),
        ({"secrets": ["ABSENT"]}, "secrets"),
        ({"name": "tenant"}, "name"),
    ]:
        error = api.request("POST", "/jobs", {"spec": {"run": "true"} | spec, "dry_run": True}).json()["error"]
        assert error["key"] == key
        assert error["message"].endswith(error["reason"])
        assert not error["reason"].startswith("spec")


def make_tar(files, mode="w"):
    with tarfile.open(fileobj=(packed := io.BytesIO()), mode=mode) as archive:
        for name, content in files.items():
            member = tarfile.TarInfo(name)
            member.size, member.mode = len(content), 0o755 if content.startswith(b"#!") else 0o644
            archive.addfile(member, io.BytesIO(content))
    return packed.getvalue()


def tour_uploads(stoker, api):
    def run(package, command):
        job = api.post("/jobs", {"spec": {"run": command, "install": False}, "package": package})
        return stoker.succeed(job["id"]).split()

    data = random.Random(1).randbytes(3_000_000)
    archive = stoker.write("code.tar.gz", make_tar({"top/data": data, "top/requirements.txt": b""}, "w:gz"))
    package = api.post("/packages/archive?name=code.tar.gz", archive.read_bytes())
    assert (
        package["id"]
        == stoker.show(stoker.submit_spec(run="true", package=archive.name, install=False))["package"]
    )
    assert run(package, "wc -c <data") == [str(len(data))]
    planned = api.post("/jobs", {"spec": {"run": "true"}, "package": package, "dry_run": True})["spec"]
    assert (planned["package"], planned["install"]) == ("./code.tar.gz", True)

    with zipfile.ZipFile(packed := io.BytesIO(), "w") as zipped:
        zipped.writestr("top/a.py", "")
    assert run(api.post("/packages/archive?command=top/a.py", packed.getvalue()), "ls") == ["top"]

    folder = {".gitignore": b"*.log", "old.log": b"", ".git/config": b"", "bin/go": b"#!/bin/sh\nfind . -type f"}
    package = api.post(f"/packages/archive?folder=true&name={quote('项目')}", make_tar(folder))
    assert sorted(run(package, "bin/go")) == ["./.gitignore", "./bin/go"]

    for folder in ("true", "false"):
        for body, words in [
            (b"no archive" * 100, "package ./package: "),
            (make_tar({"../outside": b""}), ".."),
            (make_tar({"zeros": bytes(5 * 2**20)}, "w:gz"), " 4M"),
            (make_tar({str(number): b"" for number in range(101)}), " 100"),
            (bytes(8 * 2**20), " 4M"),
        ]:
            answer = api.request("POST", f"/packages/archive?folder={folder}", body)
            assert answer.status == 400
            assert words in answer.json()["error"]["message"]
    wait_until(lambda: not [*(stoker.home / "fetching").iterdir()], "the copies to go")


def test_the_consoles_routes(stoker):
    stoker.configure(packages={"max_size": "4M", "max_files": 100})
    api = CheckedApi(stoker.server()["socket"])
    tour_search(stoker, api)
    tour_log(stoker, api)
    tour_archive(stoker, api)
    tour_specs(stoker, api)
    tour_uploads(stoker, api)
    assert_all_is_seen("console", api)


def test_a_window_waits_for_news_and_a_search_is_bounded(stoker):
    api = stoker.api
    gate = stoker.work / "gate"
    blocker = submit(api, run="sleep 600", resources={"cpu": 4})
    script = f"echo one; until [ -e {gate} ]; do sleep 0.02; done; echo two; exec sleep 600"
    job = submit(api, run=script, resources={"cpu": 1})

    def follow(start):
        while not (answer := api.request("GET", f"/jobs/{job}/log?stream=stdout&start={start}&wait=true")).body:
            if answer.headers["Stoker-Log-Ended"] == "true":
                return None
        return read_chunks(answer.body)

    assert api.request("GET", f"/jobs/{job}/log").headers["Stoker-Log-Size"] == "0"
    with ThreadPoolExecutor() as pool:
        first, second, last = (pool.submit(follow, start) for start in (0, 4, 8))
        stoker.run("stop", blocker)
        assert first.result() == [("stdout", 0, b"one\n")]
        gate.touch()
        assert second.result() == [("stdout", 4, b"two\n")]
        stoker.run("stop", job)
        assert last.result() is None

    # The log is made long by a hole, and the text lies across two blocks of the search.
    (log,) = (stoker.home / "jobs").glob(f"{job}-*/**/stdout")
    place = 300 * 2**20 - 3
    with log.open("r+b") as file:
        file.seek(place)
        file.write(b"needle")
    assert api.get(f"/jobs/{job}/log/search?stream=stdout&text=needle") == {"position": None, "next": 2**28}
    assert api.get(f"/jobs/{job}/log/search?stream=stdout&text=needle&from={2**28}")["position"] == place
    window = api.request("GET", f"/jobs/{job}/log?stream=stdout&start={-(2**20)}&size={2**20}")
    assert read_chunks(window.body) == [("stdout", place + 6 - 2**20, b"needle".rjust(2**20, b"\0"))]
