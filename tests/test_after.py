"""Jobs that follow others, and who is told when a job ends. test_retries.py has inputs across clouds."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from harness import wait_until
from harness.scripts import until_file


def test_a_job_waits_for_another_and_gets_its_outputs(stoker):
    first = stoker.submit("-n", "prepare data", "-c", "0", f"{until_file('go')}; echo rows >$STOKER_OUTPUT/data")
    second = stoker.submit("--after", "prepare data", 'cat "$STOKER_INPUT/data"; echo w >$STOKER_OUTPUT/model')
    both = stoker.submit_spec(after=[first, second], run='cd "$STOKER_INPUT"; echo */*')
    assert stoker.show(second)["message"] == "waiting for job 1 to succeed"
    assert "job 1 and job 2" in stoker.run("why", both).stdout
    assert stoker.succeed(stoker.submit("-c", "2", "echo [$STOKER_INPUT]")) == "[]\n"
    stoker.kill_server()
    stoker.write("go")
    assert stoker.succeed(second) == "rows\n"
    assert stoker.succeed(both) == "1/data 2/model\n"
    assert stoker.show(both)["after"] == [1, 2]
    assert stoker.succeed(stoker.submit("--after", first, "ls $STOKER_INPUT")) == "data\n"
    stoker.run("delete", second, both, "--outputs")
    assert [path.read_text() for path in stoker.home.glob("jobs/[123]-*/*put/*")] == ["rows\n"]


def test_a_chain_ends_with_the_first_link_that_does_not_succeed(stoker):
    slow = stoker.submit("-c", "0", "sleep 100")
    failing = stoker.submit("-c", "0", f"{until_file('go')}; exit 1")
    second = stoker.submit("--after", slow, "--after", failing, "touch ran")
    third = stoker.submit("--after", second, "--replicas", 2, "touch ran")
    orphan = stoker.submit("--after", slow, "touch ran")
    stoker.write("go")
    for job, words in ((second, "job 2, which failed"), (third, "job 3, which was stopped")):
        ended = stoker.wait(job)
        assert (ended["state"], ended["cause"], words in ended["message"]) == ("stopped", "dependency", True)
    stoker.run("delete", slow)
    assert stoker.wait(orphan)["cause"] == "dependency"
    assert not (stoker.work / "ran").exists()
    assert "job 2 has failed, so this one would never start" in stoker.fail("submit", "--after", failing, "true")
    assert "there is no job nobody" in stoker.fail("submit", "--after", "nobody", "true")


def test_a_failure_that_is_retried_ends_no_chain(stoker):
    first = stoker.submit("--retries", "1", "--retry-on", "any", '[ "$STOKER_ATTEMPT" = 2 ]')
    stoker.succeed(stoker.submit("--after", first, "true"))


@pytest.fixture
def webhook():
    """Answers with the `statuses` in turn and then with 200, and keeps the `posts`."""

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            server.posts.append(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
            self.send_response(server.statuses.pop(0) if server.statuses else 200)
            self.end_headers()

        def log_message(self, *_):
            pass

    server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    server.posts, server.statuses = [], []
    server.address = f"http://127.0.0.1:{server.server_port}/secret-path"
    threading.Thread(target=server.serve_forever, kwargs={"poll_interval": 0.05}, daemon=True).start()
    yield server
    server.shutdown()
    server.server_close()


def notified(stoker, job):
    """Waits for the last word on the job's notification, and returns it."""
    events = wait_until(lambda: [event for event in stoker.json("events", job) if event["type"] == "notified"])
    return events[0]["message"]


def test_a_webhook_is_tried_until_it_answers_and_a_command_runs_once(stoker, webhook):
    webhook.statuses = [503]
    command = 'echo "$STOKER_JOB_NAME $STOKER_STATE $STOKER_EXIT_CODE" >>told; cat >payload'
    name = "$(touch injected) 训练"
    job = stoker.submit(
        "-n", name, "-e", "KEY=hidden", "--webhook", webhook.address, "--on-end", command, "exit 3"
    )
    assert notified(stoker, job) == "its end was notified"
    assert (stoker.work / "told").read_text() == f"{name} failed 3\n"
    assert webhook.posts == [json.loads((stoker.work / "payload").read_text())] * 2
    assert (webhook.posts[0]["id"], "failed" in webhook.posts[0]["text"]) == (job, True)
    assert "hidden" not in json.dumps(webhook.posts).replace("hidden_gpus", "")
    assert "secret-path" not in stoker.run("events", job).stdout


def test_a_notification_is_owed_across_a_crash(stoker, webhook):
    webhook.statuses = [500] * 100
    job = stoker.submit("--webhook", webhook.address, "true")
    wait_until(lambda: webhook.posts)
    stoker.kill_server()
    webhook.statuses = []
    assert notified(stoker, job) == "its end was notified"


def test_only_the_chosen_ends_are_notified_and_a_refusal_is_told(stoker, webhook):
    webhook.statuses = [404]
    quiet = stoker.submit_spec(run="true", notify={"webhook": webhook.address, "on": "failed"})
    stoker.wait(quiet)
    refused = stoker.submit_spec(run="false", notify={"webhook": webhook.address, "on": ["failed", "stopped"]})
    broken = stoker.submit("--on-end", "echo no mailer >&2; exit 9", "true")
    assert "status 404" in notified(stoker, refused)
    assert "exited with 9: no mailer" in notified(stoker, broken)
    assert [post["id"] for post in webhook.posts] == [refused]
    assert stoker.show(broken)["state"] == "succeeded"
    assert "begin with https://" in stoker.fail("submit", "--webhook", "file:///etc/hosts", "true", status=2)
