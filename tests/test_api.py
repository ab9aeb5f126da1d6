"""Holds the server and docs/openapi.yaml to each other, and checks what only a client of the API can see."""

import hashlib
import json
import re
import socket
import struct
from urllib.parse import quote

import pytest

from harness import REPOSITORY
from harness.api import read_chunks
from harness.openapi import OPERATIONS, CheckedApi, assert_all_is_seen, schema_named, validate
from harness.scripts import until_file
from harness.waiting import wait_until


@pytest.fixture
def api(stoker):
    return CheckedApi(stoker.server()["socket"])


def refusal(api, method, path, body=None):
    response = api.request(method, path, body)
    assert response.status >= 400, response.body
    return response.status, response.json()["error"]["code"]


def finish(api, **submission):
    return api.get(f"/jobs/{api.post('/jobs', submission)['id']}?wait=true&while_reachable=true&estimate=true")


def content_hash(content):
    return hashlib.blake2b(content, digest_size=32).hexdigest()


def encode_message(*fields):
    """Encodes (tag, value) pairs as docs/formats.md says."""
    encoders = {int: struct.Struct("<q").pack, str: lambda text: text.encode() + b"\0", bytes: bytes}
    encoded = [(tag, encoders[type(value)](value)) for tag, value in fields]
    return b"".join(struct.pack("<HI", tag, len(value)) + value for tag, value in encoded)


def manifest_of(path, content, size=None):
    entry = [1, path, 0o644, size or len(content), 0, content_hash(content)]
    return encode_message((1, 1), (2, encode_message(*enumerate(entry, 1))))


def bundle_of(content):
    return f"{content_hash(content)} {len(content)}\n".encode() + content


# A tour, in parts, of everything that the document describes


def tour_packages(api):
    script = b'echo packaged; echo made >result; ln -s result link; printf model >"$STOKER_OUTPUT/a b"'
    manifest = manifest_of("train.sh", script)
    offered = api.post("/packages", manifest)
    assert offered["missing"] == [content_hash(script)]
    submission = {"spec": {"run": "sh train.sh", "package": "/project"}, "package": offered["id"]}
    assert refusal(api, "POST", "/jobs", submission) == (409, "package-missing")
    assert refusal(api, "POST", "/blobs", bundle_of(script)[:-1] + b"!") == (400, "invalid")
    assert api.post("/blobs", bundle_of(script)) == {"stored": 1}
    assert api.post("/packages", manifest) == {"id": offered["id"], "missing": []}
    assert refusal(api, "POST", "/packages", manifest_of("../outside", script)) == (400, "invalid")
    assert refusal(api, "POST", "/packages", manifest_of("huge", script, 1 << 40)) == (413, "too-large")

    job = finish(api, **submission)
    assert (job["state"], job["package"]) == ("succeeded", offered["id"])
    return job["id"]


def tour_files(api, job):
    files = {(file["area"], file["path"], file["type"]) for file in api.get(f"/jobs/{job}/files?task=0")}
    assert files == {("output", "a b", "file"), ("copy", "result", "file"), ("copy", "link", "link")}
    assert api.request("GET", f"/jobs/{job}/file?area=output&path=a%20b&task=0").body == b"model"
    assert refusal(api, "GET", f"/jobs/{job}/file?area=output&path=absent") == (404, "not-found")
    assert refusal(api, "GET", f"/jobs/{job}/file?area=output&path=../code/result") == (400, "invalid")
    plain = finish(api, spec={"run": "true"})["id"]
    assert api.get(f"/jobs/{job}/diff?to={job}") == {"files": [], "unlisted": 0}
    assert refusal(api, "GET", f"/jobs/{job}/diff") == (400, "invalid")
    assert refusal(api, "GET", f"/jobs/{job}/diff?to={plain}") == (409, "conflict")
    api.call("DELETE", f"/jobs/{plain}")
    assert api.call("DELETE", f"/jobs/{job}?outputs=true")["kept"] == []
    assert api.post("/gc")["packages"] == 1


def tour_a_job(api):
    spec = {"name": "a/b 训练", "run": ["sleep", "1000"], "resources": {"cpu": 0.5, "memory": "100M"}}
    assert api.post("/jobs", {"spec": spec, "dry_run": True})["plan"]["command"] == spec["run"]
    assert api.get("/jobs") == []
    job = api.post("/jobs", {"spec": spec})
    path = f"/jobs/{quote(spec['name'], safe='')}"
    assert spec.items() <= api.get(path)["spec"].items()
    assert refusal(api, "POST", "/jobs", {"spec": spec}) == (409, "conflict")
    assert refusal(api, "POST", "/jobs", {"spec": {}}) == (400, "invalid")
    assert api.get("/server")["jobs"] == {"queued": 0, "active": 1}
    assert api.get("/clouds?check=true")[0]["cpus_used"] == 0.5
    assert api.post("/clouds/local/connect")["sites"] == [{"destination": None, "connected": True, "error": None}]

    updated = api.call("PATCH", path, {"timeout": "1h", "priority": 2})
    assert (updated["timeout"], updated["priority"]) == (3600, 2)
    assert refusal(api, "PATCH", path, {"name": "other"}) == (400, "invalid")
    upload = {"address": "s3://bucket/path", "storage_variables": {"AWS_PROFILE": "absent"}}
    assert api.post(f"{path}/upload", upload)["upload"]["state"] == "pending"
    assert api.post(f"{path}/stop?now=true")["id"] == job["id"]
    assert "no profile 'absent'" in api.get(f"{path}?wait=true&uploaded=true")["upload"]["message"]
    assert api.get(f"{path}?wait=true")["state"] == "stopped"
    assert refusal(api, "PATCH", path, {"priority": 1}) == (409, "conflict")


def tour_logs_and_events(api):
    job = finish(api, spec={"setup": "echo zero", "run": "echo one; echo two; echo three >&2"})["id"]
    body = api.request("GET", f"/jobs/{job}/logs?follow=true&stdout=4&stderr=1&setup=5&notes=0").body
    chunks = read_chunks(body)
    assert {("stdout", 4, b"two\n"), ("stderr", 1, b"hree\n")} <= set(chunks)
    assert "setup" not in [stream for stream, _, _ in chunks]
    assert chunks[-1][0] == "server"
    assert api.request("GET", f"/jobs/{job}/logs?stream=stdout&lines=1&task=0&process=0").body == b"two\n"
    assert api.request("GET", f"/jobs/{job}/logs?stream=stdout&lines=1&download=true").body == b"two\n"
    assert refusal(api, "GET", f"/jobs/{job}/logs?stream=plan") == (400, "invalid")
    for route in ("logs?", "events?", "files?", "file?area=output&path=a&"):
        assert refusal(api, "GET", f"/jobs/{job}/{route}task=1") == (404, "not-found")

    events = api.get(f"/jobs/{job}/events")
    assert api.get(f"/jobs/{job}/events?after=2&task=main") == events[2:]
    stream = api.request("GET", f"/jobs/{job}/events?follow=true").body
    assert [json.loads(data) for data in re.findall(rb"^data: (.*)", stream, re.MULTILINE)] == events


def tour_sessions(api):
    upgrade = {"Connection": "Upgrade", "Upgrade": "websocket", "Sec-WebSocket-Version": "13"}
    upgrade["Sec-WebSocket-Key"] = "dGhlIHNhbXBsZSBub25jZQ=="
    job = api.post("/jobs", {"spec": {"run": "sleep 1000"}})["id"]
    wait_until(lambda: api.get(f"/jobs/{job}")["state"] == "running", "the job to run")
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        paths = [
            f"/jobs/{job}/terminal?task=0&arg=true&term=vt100&rows=24&columns=80&own=false",
            f"/jobs/{job}/tunnel?task=main-0&port={reserved.getsockname()[1]}",
        ]
        for path in paths:
            assert api.request("GET", path, headers=upgrade).status == 101
            assert refusal(api, "GET", path) == (400, "invalid")
        api.post(f"/jobs/{job}/stop")
        api.get(f"/jobs/{job}?wait=true")
    for path in paths:
        assert refusal(api, "GET", path) == (409, "conflict")


def tour_lists(api):
    assert [job["state"] for job in api.get("/jobs?all=true")] == ["succeeded", "stopped"]
    assert [job["state"] for job in api.get("/jobs?limit=1")] == ["succeeded"]
    assert [job["state"] for job in api.get("/jobs?state=stopped&state=failed")] == ["stopped"]
    assert refusal(api, "GET", "/jobs?state=asleep") == (400, "invalid")
    page = api.get("/list/jobs?limit=1&brief=true&abridged=true")
    assert ([job["state"] for job in page["jobs"]], page["has_older"], page["next"]) == (["succeeded"], True, None)
    older = api.get(f"/list/jobs?all=true&state=stopped&state=succeeded&before={page['jobs'][0]['id']}")
    assert older["jobs"] == api.get("/jobs?state=stopped")
    assert api.get("/list/jobs?frameworks=true&framework=1")["jobs"] == []
    assert refusal(api, "GET", "/list/jobs?before=soon") == (400, "invalid")
    for method, route in OPERATIONS:
        if "{job}" in route:
            body = {} if "requestBody" in OPERATIONS[method, route] else None
            assert refusal(api, method, route.format(job="absent"), body) == (404, "not-found")


def tour_frameworks(api):
    framework = api.post("/jobs", {"spec": {"type": "mpi"}})["id"]
    assert api.get(f"/jobs/{framework}?wait=true&until_running=true")["status"] == "UP"
    job = finish(api, spec={"framework": str(framework), "run": "true"})
    assert [listed["id"] for listed in api.get("/jobs?frameworks=true")] == [framework]
    assert [listed["id"] for listed in api.get(f"/jobs?framework={framework}")] == [job["id"]]
    assert refusal(api, "GET", "/jobs?framework=first") == (400, "invalid")
    assert refusal(api, "GET", f"/jobs/{framework}/dashboard") == (409, "conflict")
    api.post(f"/jobs/{framework}/stop")
    api.get(f"/jobs/{framework}?wait=true")


def tour_experiments(api):
    space = {"parameters": {"i": ["1"], "j": {"min": "1", "max": "1"}}, "minimize": "loss"}
    spec = {"run": 'echo loss=0.5; [ "$STOKER_ATTEMPT" = 2 ]', "retries": 1, "retry_on": ["any"], "sweep": space}
    assert api.post("/jobs", {"spec": spec, "dry_run": True})["trials"] == 1
    sweep = finish(api, spec=spec)
    (trial,) = api.get(f"/jobs/{sweep['id']}/trials?state=succeeded&limit=5")
    assert api.get(f"/jobs/{sweep['id']}/trials?offset=1") == []
    assert refusal(api, "GET", f"/jobs/{trial['id']}/trials") == (409, "conflict")
    assert (sweep["sweep"]["best"], trial["trial"]["score"]) == (trial["id"], 0.5)
    assert len(api.get(f"/jobs/{trial['id']}")["earlier_attempts"]) == 1
    assert api.request("GET", f"/jobs/{trial['id']}/logs?stream=stdout&attempt=1").body == b"loss=0.5\n"
    for job in (sweep, trial):
        assert api.get(f"/jobs/{job['id']}/events")
    follower = finish(api, spec={"run": "true", "after": [str(sweep["id"])], "notify": {"command": "true"}})
    assert follower["after"] == [sweep["id"]]


def tour_insight(api):
    job = api.post("/jobs", {"spec": {"run": "echo step=1 loss=2; sleep 1000"}})["id"]
    wait_until(lambda: api.get(f"/jobs/{job}/metrics?task=0&name=loss&all=true&points=5")["curves"])
    points = api.request("GET", f"/jobs/{job}/points?task=0&name=loss&all=true&points=5&format=csv")
    assert points.body.rstrip().endswith(b"loss,1,2")
    assert [listed["id"] for listed in api.get("/activity")["jobs"]] == [job]
    assert b'state="running"' in api.request("GET", "/metrics").body
    assert api.get(f"/jobs/{job}/stacks?task=0&attempt=1")["groups"]
    api.post(f"/jobs/{job}/stop")
    api.get(f"/jobs/{job}?wait=true")
    assert refusal(api, "GET", f"/jobs/{job}/stacks") == (409, "conflict")
    assert api.get(f"/jobs/{finish(api, spec={'run': 'exit 1'})['id']}/why")["category"] == "unknown"


def test_the_server_does_all_that_the_document_says(api):
    tour_files(api, tour_packages(api))
    tour_a_job(api)
    tour_logs_and_events(api)
    tour_lists(api)
    tour_sessions(api)
    tour_frameworks(api)
    tour_experiments(api)
    tour_insight(api)
    assert api.request("POST", "/server/snapshot").body.startswith(b"SQLite format 3")
    assert api.post("/server/stop") == {}

    # test_ray.py has the one answer that takes a real Ray.
    api.seen.add(("GET", "/jobs/{job}/dashboard", "200"))
    assert_all_is_seen(None, api)


def test_the_document_has_exactly_the_servers_routes():
    table = (REPOSITORY / "src/server/routes.c").read_text()
    assert set(re.findall(r'\{"([A-Z]+)", "(/[^"]*)"', table)) == set(OPERATIONS)


def test_the_commands_print_the_apis_objects(stoker):
    job = stoker.submit("--", "false")
    validate(stoker.wait(job), schema_named("Job"))
    validate(stoker.jobs()[0], schema_named("Job"))
    validate(stoker.json("events", job)[-1], schema_named("Event"))


# Behaviour


def test_a_repeated_key_answers_the_first_job_even_after_a_crash(stoker, api):
    submission = {"spec": {"run": "true"}, "key": "once"}
    job = api.post("/jobs", submission)["id"]
    assert api.post("/jobs", submission)["id"] == job
    stoker.kill_server()
    assert stoker.api.post("/jobs", submission)["id"] == job
    assert len(stoker.jobs()) == 1


def test_a_repeated_key_answers_the_first_job_even_if_a_new_one_would_be_refused(stoker, api):
    workdir = stoker.work / "folder"
    workdir.mkdir()
    submission = {"spec": {"run": "true", "workdir": str(workdir)}, "key": "once"}
    job = api.post("/jobs", submission)["id"]
    stoker.wait(job)
    workdir.rmdir()
    assert api.post("/jobs", submission)["id"] == job


def test_without_an_origin_a_job_runs_in_its_output_folder_with_few_variables(stoker):
    stoker.run("server", "start", env={"OF_SERVER": "secret"})
    job = finish(stoker.api, spec={"run": 'pwd; echo "[$OF_SERVER]"'})
    assert stoker.succeed(job["id"]) == f"{job['output']}\n[]\n"


def test_a_byte_that_is_not_utf8_is_written_as_a_private_character(api):
    job = finish(api, spec={"run": ["printf", "caf\U0010ffe9"]})
    assert job["spec"]["run"][1] == "caf\U0010ffe9"
    assert api.request("GET", f"/jobs/{job['id']}/logs?stream=stdout").body == b"caf\xe9"


def test_events_are_sent_as_they_happen(stoker, api):
    job = stoker.submit_spec(run=until_file("go"))
    with api.stream("GET", f"/jobs/{job}/events?follow=true") as response:
        events = (json.loads(line[5:]) for line in response if line.startswith(b"data:"))
        assert any(event["state"] == "running" for event in events)
        stoker.write("go")
        assert [event["state"] for event in events] == ["succeeded"]


BAD_SUBMISSIONS = [
    b"",
    b"{",
    b"[]",
    b"\xff",
    b"[" * 100_000,
    {},
    {"spec": "true"},
    {"spec": {"run": "a\0b"}},
    {"spec": {"run": "true", "runn": 1}},
    {"spec": {"run": "true", "resources": {"cpu": -1}}},
    {"spec": {"run": "true", "workdir": "relative"}},
    {"spec": {"run": "true"}, "dryrun": True},
    {"spec": {"run": "true"}, "dry_run": "true"},
    {"spec": {"run": "true"}, "key": "k" * 65},
    {"spec": {"run": "true"}, "package": "../elsewhere"},
    {"spec": {"run": "true"}, "origin": {"environment": [1]}},
    {"spec": {"run": "true"}, "origin": {"folder": "relative"}},
    {"spec": {"run": "true"}, "resume": True},
]


def test_bad_submissions_are_refused(api):
    statuses = [(str(body)[:80], api.request("POST", "/jobs", body).status) for body in BAD_SUBMISSIONS]
    assert [(body, status) for body, status in statuses if status != 400] == []
    assert api.get("/jobs") == []


@pytest.mark.parametrize(("method", "path"), [("GET", "/nothing"), ("PUT", "/jobs"), ("GET", "/jobs/1/logs/more")])
def test_an_unknown_route_is_an_error_like_any_other(stoker, method, path):
    response = stoker.api.request(method, path)
    assert response.status == 404
    validate(response.json(), schema_named("Error"))


def test_a_file_is_not_read_through_a_link(stoker, api):
    outside = stoker.write("outside/file", "not made by the job")
    job = finish(api, spec={"run": f"ln -s {outside} link; ln -s {outside.parent} folder"})["id"]
    for path in ("link", "folder/file", outside):
        assert api.request("GET", f"/jobs/{job}/file?area=output&path={path}").status >= 400
