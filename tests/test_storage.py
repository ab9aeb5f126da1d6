"""Packages and outputs in an object store, which is a real one. Only its faults come from a stand-in."""

import hashlib
import io
import json
import random
import secrets
import ssl
import subprocess
import tarfile
import threading
from contextlib import closing
from urllib.parse import parse_qs, urlsplit

import pytest

from harness import PATIENCE, processes, wait_until
from harness.lab import targets
from harness.storage import BUCKET, KEY, READ_ONLY_KEY, Relay

pytestmark = pytest.mark.extended("seaweedfs")

PART = 16 << 20
NO_KEY = dict.fromkeys(KEY)


@pytest.fixture
def relay(store):
    with closing(Relay(store)) as relay:
        yield relay


@pytest.fixture
def stoker(relay, make_stoker):
    """Its server has no key: only commands do."""
    stoker = make_stoker()
    stoker.configure(storage={"endpoint": relay.endpoint})
    stoker.server()
    (stoker.root / "tmp").mkdir()
    stoker.env |= KEY | {"TMPDIR": str(stoker.root / "tmp")}
    return stoker


@pytest.fixture
def folder():
    return secrets.token_hex(6)


@pytest.fixture
def place(folder):
    return f"s3://{BUCKET}/{folder}"


@pytest.fixture
def gate():
    """What a relay waits for. It opens at the latest when the test ends."""
    gate = threading.Event()
    yield gate
    gate.set()


def make_archive(**files):
    content = io.BytesIO()
    with tarfile.open(fileobj=content, mode="w:gz") as archive:
        for name, text in files.items():
            entry = tarfile.TarInfo(f"project/{name}")
            entry.size = len(text)
            archive.addfile(entry, io.BytesIO(text))
    return content.getvalue()


def noise(size):
    return random.Random(size).randbytes(size)


def submit_making(stoker, place, script="echo weights >$STOKER_OUTPUT/model", **options):
    return stoker.submit("--outputs", place, script, **options)


def upload_of(stoker, job):
    return stoker.show(job)["upload"]


def reconfigure(stoker, **storage):
    stoker.configure(storage=storage)
    stoker.run("server", "restart", env=NO_KEY)


# Packages


def test_a_package_comes_from_an_archive_in_the_store(stoker, store, folder, place):
    store.put(f"{folder}/my code+1%20é.tar.gz", make_archive(greeting=b"hello\n"))
    address = f"{place}/my code+1%20é.tar.gz"
    job = stoker.submit("-u", address, "cat greeting")
    assert stoker.succeed(job) == "hello\n"
    assert stoker.show(job)["spec"]["package"] == address
    assert list((stoker.root / "tmp").iterdir()) == []

    store.put(f"{folder}/my code+1%20é.tar.gz", make_archive(greeting=b"changed\n"))
    assert stoker.succeed(int(stoker.run("resubmit", job, env=NO_KEY).stdout)) == "hello\n"


@pytest.mark.unsanitized
def test_a_package_comes_from_a_folder_of_more_than_one_page(stoker, store, relay, folder, place):
    for number in range(1001):
        store.put(f"{folder}/many/{number}", "")
    store.put(f"{folder}/z & <a>+b%é.sh", "#!/bin/sh\nls many | wc -l\n")
    store.put(f"{folder}-other/stray", "")
    job = stoker.submit("-u", place, "ls; ./z*", timeout=5 * PATIENCE)
    assert stoker.succeed(job) == "many\nz & <a>+b%é.sh\n1001\n"
    assert sum("continuation-token" in target for _, target in relay.requests) == 1


def test_a_package_beyond_a_limit_is_not_fetched(stoker, store, relay, folder, place):
    for name in "abc":
        store.put(f"{folder}/{name}", "x" * 2000)
    stoker.configure(packages={"max_size": "1K"})
    reconfigure(stoker)
    for address in (f"{place}/a", f"{place}/"):
        assert "larger than the limit of 1K; raise packages.max_size" in stoker.fail(
            "submit", "-u", address, "ls ."
        )
    assert [target for method, target in relay.requests if method == "GET" and "list-type" not in target] == []


def test_a_download_that_is_cut_goes_on_where_it_was(stoker, store, relay, folder, place):
    data = noise(300_000)
    store.put(f"{folder}/code.tgz", make_archive(data=data))
    ranges = []

    def cut_twice(request):
        if request.command != "GET":
            return False
        ranges.append(request.headers["Range"])
        status, headers, body = request.ask_store()
        request.answer(status, headers, body[:100_000] if len(ranges) <= 2 else body)
        return True

    relay.interfere = cut_twice
    job = stoker.submit("-u", f"{place}/code.tgz", "sha256sum <data")
    assert stoker.succeed(job).split()[0] == hashlib.sha256(data).hexdigest()
    assert ranges == [None, "bytes=100000-", "bytes=200000-"]


def test_a_submit_that_is_killed_leaves_no_download(stoker, store, relay, gate, folder, place):
    for name in "ab":
        store.put(f"{folder}/{name}", name)
    relay.interfere = lambda request: request.path.endswith("/b") and gate.wait()
    with stoker.spawn("submit", "-u", place, "cat a") as submit:
        try:
            wait_until(lambda: list((stoker.root / "tmp").glob("*/*/a")), "the first file to arrive")
        finally:
            submit.kill()
    wait_until(lambda: not list((stoker.root / "tmp").iterdir()), "the download to be removed")


def test_fds_has_its_own_endpoint_and_other_platforms_files_name_addresses(stoker, store, relay, folder, place):
    store.put(f"{folder}/code.tar.gz", make_archive(**{"task.py": b"print('trained')"}))
    keys = {"job_name": "old", "module_name": "task", "trainer_uri": f"fds://{BUCKET}/{folder}/code.tar.gz"}
    file = stoker.write("cloudml.json", json.dumps(keys))
    assert "fds:// has no endpoint; set storage.fds_endpoint" in stoker.fail("submit", file)

    reconfigure(stoker, fds_endpoint=store.endpoint)
    xiaomi = NO_KEY | {name.replace("AWS", "XIAOMI"): value for name, value in KEY.items()}
    submitted = stoker.run("jobs", "submit", "-f", file, program="cloudml", env=xiaomi)
    assert (submitted.stderr, stoker.succeed(int(submitted.stdout))) == ("", "trained\n")
    assert relay.requests == []

    roles = [{"name": "main", "command": "python task.py"}]
    keys = {"jobName": "code", "image": "python", "codeDir": f"{place}/$PAI_JOB_NAME.tar.gz", "taskRoles": roles}
    planned = stoker.json("submit", "--dry-run", stoker.write("octopus.json", json.dumps(keys)))
    assert (planned["spec"]["package"], planned["package"]["files"]) == (f"{place}/code.tar.gz", 1)


def test_with_a_default_bucket_a_local_package_is_stored_once(stoker, store, relay, folder, place):
    reconfigure(stoker, bucket=f"{BUCKET}/{folder}")
    stoker.write("project/only/größe.sh", "#!/bin/sh\necho ran\n", mode=0o755)
    stoker.write("project/.stokerignore", "*.log\n")
    stoker.write("project/left-out.log")
    (stoker.work / "project/link").symlink_to("only/größe.sh")
    stoker.run("submit", "--dry-run", "-u", "project", "./link && ls")
    assert relay.requests == []

    notes = [stoker.run("submit", "-u", "project", "./link && ls").stderr for _ in range(2)]
    ((name, content),) = store.objects(f"{folder}/user_packages").items()
    address = f"{place}/user_packages/{name}"
    assert notes == [f"stoker: the package is stored as {address}\n"] * 2
    assert [method for method, _ in relay.requests].count("PUT") == 1
    with tarfile.open(fileobj=io.BytesIO(content)) as archive:
        assert f"{name.removesuffix('.tar.gz')}/only/größe.sh" in archive.getnames()
    assert stoker.succeed(stoker.submit("-u", address, "./link && ls")) == "ran\nlink\nonly\n"

    archive = make_archive(file=b"text")
    stoker.submit("-u", stoker.write("packed.tgz", archive), "cat file")
    assert sorted(store.objects(f"{folder}/user_packages").values()) == sorted([archive, content])

    stoker.write("project/new")
    assert "is not allowed" in stoker.fail("submit", "-u", "project", "ls .", env=READ_ONLY_KEY)
    assert len(stoker.jobs()) == 4


# Keys and errors


def test_each_mistake_is_named_and_no_job_is_made(stoker, store, folder, place):
    store.put(f"{folder}/text", "no archive")
    mistakes = [
        ("s3://absent/x", {}, "there is no bucket 'absent' at 127.0.0.1"),
        (f"{place}/text", {"AWS_SECRET_ACCESS_KEY": "wrong"}, "AWS_SECRET_ACCESS_KEY has the wrong secret"),
        (f"{place}/text", {"AWS_ACCESS_KEY_ID": "WRONG"}, "AWS_SECRET_ACCESS_KEY is unknown to the store"),
        (place, {"AWS_ACCESS_KEY_ID": None}, "lacks its id or its secret"),
        (place, NO_KEY, "there is no key for the store; set AWS_ACCESS_KEY_ID"),
        (place, {"AWS_PROFILE": "absent"}, "there is no profile 'absent'"),
        (place, {"AWS_ENDPOINT_URL": "ftp://127.0.0.1"}, "expected an endpoint"),
        (place, {"AWS_REGION": "no region"}, "the region is not a name"),
    ]
    for address, env, cause in mistakes:
        for flag in ("--package", "--outputs"):
            assert cause in stoker.fail("submit", flag, address, "true", env=env)
    assert "has no such object or folder" in stoker.fail("submit", "-u", f"{place}/absent", "true")
    assert f"package {place}/text: " in stoker.fail("submit", "-u", f"{place}/text", "true")
    for address in ("s3://", "s3://id:hidden@bucket/x", "s3://bucket/../other", "./results"):
        refusal = stoker.fail("submit", "--outputs", address, "true", status=2)
        assert "--outputs" in refusal
        assert "hidden" not in refusal
    assert stoker.jobs() == []


def test_profiles_give_the_key_and_the_endpoint(stoker, store, relay, folder, place):
    key_id, secret = KEY.values()
    answer = json.dumps({"Version": 1, "AccessKeyId": key_id, "SecretAccessKey": secret})
    stoker.write(
        stoker.root / "user/.aws/config",
        f"[profile helper]\ncredential_process = cat '{stoker.write('the key.json', answer)}'\n"
        "[profile role]\nrole_arn = arn:aws:iam::1:role/x\n",
    )
    stoker.write(
        "keys",
        f"\ufeff; mine\r\n[ work ]\r\nAWS_ACCESS_KEY_ID={key_id}\r\n  aws_secret_access_key =  {secret} \r\n"
        "[default]\r\naws_access_key_id = other\r\naws_secret_access_key = other\r\n",
    )
    stoker.env |= NO_KEY | {"AWS_SHARED_CREDENTIALS_FILE": "keys"}
    for profile in ("work", "helper"):
        stoker.run("wait", submit_making(stoker, f"{place}/{profile}", env={"AWS_PROFILE": profile}))
    assert store.objects(folder) == {"work/model": b"weights\n", "helper/model": b"weights\n"}
    assert "the profile 'default' is unknown" in stoker.fail("upload", 1)
    assert "credential_process = aws configure" in stoker.fail("upload", 1, env={"AWS_PROFILE": "role"})

    relay.requests.clear()
    stoker.run("upload", 1, env={"AWS_PROFILE": "work", "AWS_ENDPOINT_URL_S3": store.endpoint})
    assert relay.requests == []


def test_no_key_is_shown_or_logged(stoker, relay, place):
    token = "session-token-text"
    tokens = set()

    def quote_the_request(request):
        tokens.add(request.headers["x-amz-security-token"])
        request.refuse(400, "Odd", f"{request.headers['Authorization'][:40]} {token}")
        return True

    relay.interfere = quote_the_request
    stoker.env["AWS_SESSION_TOKEN"] = token
    job = submit_making(stoker, place)
    results = [
        stoker.run(*words, status=None)
        for words in (
            ("wait", job),
            ("show", job, "--json"),
            ("events", job, "--json"),
            ("logs", job),
            ("server", "status", "--json"),
            ("submit", "--dry-run", "--json", "--outputs", place, "true"),
        )
    ]
    shown = "".join(result.stdout + result.stderr for result in results) + (stoker.home / "server.log").read_text()
    assert tokens == {token}
    assert "Credential=***" in shown
    assert [secret for secret in (token, *KEY.values()) if secret in shown] == []


def test_a_certificate_is_verified(stoker, store, cleanups, place):
    request = "openssl req -x509 -newkey ed25519 -nodes -subj /CN=store -keyout key.pem -out certificate.pem"
    subprocess.run([*request.split(), "-addext", "subjectAltName=IP:127.0.0.1"], cwd=stoker.work, check=True)
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(stoker.work / "certificate.pem", stoker.work / "key.pem")
    stoker.env["AWS_ENDPOINT_URL"] = cleanups.enter_context(closing(Relay(store, tls))).endpoint
    assert "is not trusted" in stoker.fail("submit", "--outputs", place, "true")
    stoker.run("wait", submit_making(stoker, place, env={"AWS_CA_BUNDLE": "certificate.pem"}))


def test_a_bucket_in_another_region_is_followed(stoker, store, relay, folder, place):
    def redirect(request):
        is_lost = "/eu-west-1/s3/" not in request.headers["Authorization"]
        if is_lost:
            request.refuse(301, "PermanentRedirect", headers={"x-amz-bucket-region": "eu-west-1"})
        return is_lost

    relay.interfere = redirect
    stoker.run("wait", submit_making(stoker, place))
    assert store.objects(folder) == {"model": b"weights\n"}


# Outputs


def test_what_a_job_made_is_uploaded_however_it_ends(stoker, store, folder, place):
    stoker.write("project/code", "not made by the job")
    script = "mkdir saved; echo 1 >saved/last; cd $STOKER_OUTPUT; : >empty; echo 2 >'a b+c%2F?é'; ln -s empty link"
    job = stoker.submit_spec(package="project", outputs=f"{place}/", run=f"{script}; exit 3")
    stoker.run("wait", job, status=1)
    assert store.objects(folder) == {"saved/last": b"1\n", "empty": b"", "a b+c%2F?é": b"2\n"}
    assert upload_of(stoker, job) == {
        "address": f"{place}/",
        "state": "done",
        "message": "1 symbolic link left out",
        "files": 3,
        "size": 4,
        "total_size": 4,
    }
    assert f"3 files (4B) in {place}/" in stoker.run("show", job).stdout
    assert [event["type"] for event in stoker.json("events", job)][-3:] == ["ended", "uploading", "upload-ended"]


def test_run_waits_for_the_upload_of_a_gang(stoker, store, folder, place):
    stoker.run("run", "--replicas", 2, "--outputs", place, "echo $STOKER_SIZE >$STOKER_OUTPUT/$STOKER_RANK")
    assert store.objects(folder) == {"0": b"2\n", "1": b"2\n"}


def test_each_trial_of_a_sweep_uploads_its_own_and_none_holds_up_a_deletion(stoker, store, relay, folder, place):
    sweep = ["--sweep", "i=5,6", "--outputs", place, "echo $i >$STOKER_OUTPUT/i"]
    stoker.run("run", *sweep)
    assert store.objects(folder) == {"trial-1/i": b"5\n", "trial-2/i": b"6\n"}
    assert upload_of(stoker, 1)["state"] == "done"

    refused = stoker.submit(*sweep, env=READ_ONLY_KEY)
    assert "one of its trials" in stoker.fail("wait", refused)

    relay.interfere = lambda _request: True
    stuck = stoker.submit(*sweep, env={"AWS_MAX_ATTEMPTS": "1"})
    wait_until(lambda: [trial["state"] for trial in stoker.json("trials", stuck)] == ["succeeded"] * 2)
    assert stoker.run("delete", stuck).stdout.count("/output") == 2


@pytest.mark.parametrize("target", targets("ssh", "slurm-login", "kubernetes-storageless", sanitized=()))
def test_the_hosts_of_a_cloud_need_neither_the_store_nor_the_key(
    stoker_on, target, store, cleanups, folder, place
):
    stoker = stoker_on(target)
    relay = cleanups.enter_context(closing(Relay(store, network=stoker.lab.network(stoker.host))))
    stoker.configure(storage={"endpoint": relay.endpoint})
    stoker.env |= KEY
    store.put(f"{folder}/code.tgz", make_archive(greeting=b"hello\n"))
    script = "{ cat greeting; env | grep AWS_ || :; } >$STOKER_OUTPUT/$STOKER_RANK"
    flags = [*stoker.flags, "--replicas", 2, "-u", f"{place}/code.tgz", "--outputs", f"{place}/out"]
    planned = stoker.run("submit", "--dry-run", *flags, script).stdout
    assert [secret for secret in KEY.values() if secret in planned] == []
    stoker.run("run", *flags, script, timeout=3 * PATIENCE)
    assert store.objects(f"{folder}/out") == {"0": b"hello\n", "1": b"hello\n"}


def test_any_job_can_be_uploaded_later(stoker, store, folder, place):
    job = stoker.submit("echo weights >$STOKER_OUTPUT/model")
    assert stoker.wait(job)["upload"] is None
    assert "has no `outputs`" in stoker.fail("upload", job, status=2)
    assert stoker.run("upload", job, place).stdout == f"upload: 1 file (8B) in {place}\n"
    assert store.objects(folder) == {"model": b"weights\n"}


def test_a_failed_upload_is_told_loses_nothing_and_can_be_repeated(stoker, store, folder, place):
    job = submit_making(stoker, place, env=READ_ONLY_KEY)
    told = stoker.fail("wait", job)
    assert f"is not allowed to do this in the bucket '{BUCKET}'" in told
    assert f"`stoker upload {job}` tries again" in told
    assert (stoker.show(job)["state"], upload_of(stoker, job)["state"]) == ("succeeded", "failed")
    assert f"the upload to {place} failed" in stoker.run("list").stdout

    stoker.run("upload", job)
    stoker.run("wait", job)
    assert store.objects(folder) == {"model": b"weights\n"}


def test_a_name_that_no_store_takes_holds_up_no_other_file(stoker, store, folder, place):
    job = submit_making(stoker, place, r"cd $STOKER_OUTPUT; echo | tee a z $(printf 'm\377')")
    assert "only UTF-8 names" in stoker.fail("wait", job)
    assert store.objects(folder) == {"a": b"\n", "z": b"\n"}


def test_parts_are_sent_again_when_the_store_falters(stoker, store, relay, folder, place):
    data = noise(2 * PART)
    stoker.write("data", data)
    seen = set()

    def falter_once(request):
        if request.path in seen or "uploadId" not in request.path:
            return False
        seen.add(request.path)
        if "partNumber=1" in request.path:
            request.refuse(503, "SlowDown")
        elif request.command == "POST":
            request.refuse(200, "InternalError")
        return True

    relay.interfere = falter_once
    job = submit_making(stoker, place, "cp data $STOKER_OUTPUT")
    stoker.run("wait", job)
    assert store.objects(folder) == {"data": data}
    assert [method for method, _ in relay.requests if method != "GET"] == ["POST", *["PUT"] * 4, "POST", "POST"]


def test_an_upload_outlasts_a_store_that_is_away(stoker, store, relay, folder, place):
    relay.interfere = lambda _request: True
    submitted = stoker.run("submit", "--outputs", place, "echo >$STOKER_OUTPUT/a", env={"AWS_MAX_ATTEMPTS": "1"})
    assert "the upload will be tried all the same" in submitted.stderr
    wait_until(lambda: "cannot reach" in (upload_of(stoker, 1)["message"] or ""), "the upload to be delayed")
    relay.interfere = lambda _request: False
    stoker.run("wait", 1)
    assert store.objects(folder) == {"a": b"\n"}


def test_an_upload_survives_the_server_and_sends_no_large_file_twice(stoker, store, relay, gate, folder, place):
    data = noise(PART + 1)
    stoker.write("data", data)
    begun, held = [], []

    def hold_the_second_file(request):
        url = urlsplit(request.path)
        query = parse_qs(url.query)
        if url.query == "uploads=":
            begun.append(url.path)
        if len(begun) != 2 or held or query.get("partNumber") != ["2"]:
            return False
        held.extend(query["uploadId"])
        return gate.wait()

    relay.interfere = hold_the_second_file
    job = submit_making(stoker, place, "cp data $STOKER_OUTPUT/a; cp data $STOKER_OUTPUT/b")
    wait_until(lambda: held, "a part to be held")
    wait_until(lambda: upload_of(stoker, job)["state"] == "uploading" and upload_of(stoker, job)["size"] > 0)
    assert upload_of(stoker, job)["total_size"] == 2 * len(data)
    assert store.has_parts(held[0])
    assert "still using those files" in stoker.fail("resubmit", job, "--resume")

    stoker.kill_server()
    wait_until(lambda: not stoker.processes("server", "upload"), "the upload to end with its server")
    stoker.run("wait", job, env=NO_KEY)
    assert store.objects(folder) == {"a": data, "b": data}
    assert begun[2:] == [begun[1]]
    assert not store.has_parts(held[0])


def test_few_uploads_run_at_once_and_hold_up_nothing(stoker, store, relay, gate, folder, place):
    relay.interfere = lambda request: request.command == "PUT" and not gate.wait()
    jobs = [submit_making(stoker, f"{place}/{number}") for number in range(6)]
    for job in jobs:
        stoker.wait_for_state(job, "succeeded")
    wait_until(lambda: [method for method, _ in relay.requests].count("PUT") >= 4, "four uploads to be held")
    wait_until(
        lambda: sorted(upload_of(stoker, job)["state"] for job in jobs) == ["pending"] * 2 + ["uploading"] * 4
    )
    stoker.write("project/file", "text")
    assert stoker.succeed(stoker.submit("-u", "project", "cat file")) == "text"

    deleted = next(job for job in jobs if upload_of(stoker, job)["state"] == "pending")
    assert "its files stay in" in stoker.run("delete", deleted).stdout
    stoker.run("server", "restart", env=NO_KEY)
    wait_until(lambda: [method for method, _ in relay.requests].count("PUT") >= 8, "four to be held again")
    processes.kill(stoker.processes("server", "upload")[0])
    gate.set()
    stoker.run("wait", *(job for job in jobs if job != deleted))
    assert sorted(store.objects(folder)) == [f"{jobs.index(job)}/model" for job in jobs if job != deleted]


def test_the_api_refuses_a_wrong_upload(stoker, place):
    job = stoker.submit("true")
    for body in ({}, {"address": 1}, {"address": place, "storage_variables": {"PATH": "/tmp"}}, {"other": 1}):
        assert stoker.api.request("POST", f"/jobs/{job}/upload", body).status == 400
    assert stoker.wait(job)["upload"] is None
