"""Logs are kept byte for byte, seen live, capped aloud, and survive slow readers, crashes and full disks."""

import os
import random
import signal
import subprocess

import pytest

from harness import PATIENCE, wait_until
from harness.hosts import SmallDisk
from harness.scripts import read_pid, until_file

pytestmark = pytest.mark.static_runner


def numbers(first, last):
    return "".join(f"{number}\n" for number in range(first, last + 1))


def follow_into_file(stoker, job, *flags):
    """Returns the follower and the file that its standard output goes to."""
    path = stoker.work / f"followed-{len(list(stoker.work.glob('followed-*')))}"
    with path.open("wb") as file:
        return stoker.spawn("logs", job, "--follow", *flags, stdout=file), path


def wait_for_contents(path, expected):
    wait_until(lambda: path.read_bytes() == expected.encode(), f"{expected[-40:]!r} to be followed")


def test_every_byte_is_kept(stoker):
    generator = random.Random(1)
    output = stoker.write("output", generator.randbytes(3_000_000)).read_bytes()
    errors = stoker.write("errors", b"\0\xff\x1b[31m\r\nstdout 0 5\n" + generator.randbytes(100_000)).read_bytes()
    job = stoker.submit_spec(run="cat output & cat errors >&2; wait")
    followed = stoker.logs(job, "--follow", text=False)
    for log in (followed, stoker.logs(job, text=False)):
        assert log.stdout == output
        assert errors in log.stderr
    assert stoker.api.request("GET", f"/jobs/{job}/logs?stream=stderr").body == errors


def test_the_log_ends_with_a_summary_on_standard_error(stoker):
    job = stoker.submit("--", "sh", "-c", "printf unfinished; exit 3")
    stoker.wait(job)
    log = stoker.logs(job)
    assert log.stdout == "unfinished"
    summary = log.stderr.splitlines()[-1].lower()
    assert all(word in summary for word in ("failed", "3", "cpu", "memory")), summary


def test_the_streams_are_shown_in_the_order_of_their_arrival(stoker):
    script = f"echo one; {until_file('a')}; sleep 0.3; echo two >&2; {until_file('b')}; sleep 0.3; echo three"
    job = stoker.submit_spec(run=script)
    stoker.wait_for_output(job, "one")
    stoker.write("a")
    wait_until(lambda: "two" in stoker.logs(job).stderr)
    stoker.write("b")
    stoker.succeed(job)
    assert "one\ntwo\nthree\n" in stoker.logs(job, stderr=subprocess.STDOUT).stdout


def test_following_a_queued_job_waits_for_all_of_it(stoker):
    stoker.submit_spec(run=until_file("start"), resources={"cpu": 4})
    job = stoker.submit_spec(run=f"echo first; {until_file('go')}; echo last")
    follower, path = follow_into_file(stoker, job)
    stoker.write("start")
    wait_for_contents(path, "first\n")
    stoker.write("go")
    assert follower.wait(PATIENCE) == 0
    assert path.read_text() == "first\nlast\n"


def test_a_progress_bar_is_seen_live_and_counts_as_one_line(stoker):
    script = (
        "import os, time\nprint('before')\nfor step in range(10000): print(f'\\r{step}', end='')\n"
        "while not os.path.exists('go'): time.sleep(0.02)\nprint('\\nafter')"
    )
    bar = "".join(f"\r{step}" for step in range(10000))
    job = stoker.submit("--", "python3", "-c", script)
    _, path = follow_into_file(stoker, job)
    wait_for_contents(path, f"before\n{bar}")
    stoker.write("go")
    stoker.succeed(job)
    assert stoker.logs(job, "-n", "2", text=False).stdout == f"{bar}\nafter\n".encode()


@pytest.mark.parametrize("count", [0, 1, 10, 30_000, 100_000, 100_001])
def test_the_last_lines(stoker, count):
    job = stoker.submit("--", "seq", "100000")
    stoker.wait(job)
    assert stoker.logs(job, "-n", count).stdout == numbers(max(1, 100_001 - count), 100_000)


def test_an_unfinished_last_line_counts(stoker):
    job = stoker.submit("--", "printf", "a\\n\\nb\\nc")
    stoker.wait(job)
    assert stoker.logs(job, "-n", "3").stdout == "\nb\nc"


def test_following_from_the_last_lines(stoker):
    job = stoker.submit_spec(run=f"seq 100; {until_file('go')}; seq 101 200")
    stoker.wait_for_output(job, "100\n")
    follower, path = follow_into_file(stoker, job, "-n", "20")
    wait_for_contents(path, numbers(81, 100))
    stoker.write("go")
    assert follower.wait(PATIENCE) == 0
    assert path.read_text() == numbers(81, 200)


def test_the_cap_is_announced_and_the_job_goes_on(stoker):
    stoker.configure(logs={"limit": "1M"})
    job = stoker.submit_spec(run="seq 1000000 && touch finished")
    kept = stoker.succeed(job)
    assert numbers(1, 200_000).startswith(kept)
    assert (1 << 20) - 4096 < len(kept) <= 1 << 20  # the log's index counts too
    assert (stoker.work / "finished").exists()
    assert "logs.limit" in stoker.logs(job).stderr
    assert "logs.limit" in stoker.run("events", job).stdout


def test_a_slow_reader_holds_up_nobody(stoker):
    size = 64 << 20
    job = stoker.submit_spec(run=f"echo; {until_file('go')}; head -c {size} /dev/zero")
    stalled = stoker.spawn("logs", job, "--follow", text=False)
    assert os.read(stalled.stdout.fileno(), 1) == b"\n"
    stoker.write("go")

    assert len(stoker.logs(job, "--follow").stdout) == 1 + size
    assert stoker.succeed(stoker.submit("--", "echo", "served")) == "served\n"
    assert stalled.poll() is None
    assert stalled.communicate(timeout=PATIENCE)[0] == bytes(size)


def test_a_reader_that_leaves_harms_nothing(stoker):
    job = stoker.submit_spec(run=f"seq 1000000; {until_file('go')}")
    server = stoker.server()["pid"]
    follower = stoker.spawn("logs", job, "--follow")
    assert follower.stdout.readline() == "1\n"
    follower.stdout.close()
    follower.wait(PATIENCE)
    stoker.write("go")
    assert stoker.succeed(job) == numbers(1, 1_000_000)
    assert stoker.server()["pid"] == server


def test_a_follower_resumes_without_gap_or_repeat_when_the_server_is_killed(stoker):
    job = stoker.submit_spec(run=f"seq 1000; {until_file('a')}; seq 1001 2000; {until_file('b')}; seq 2001 3000")
    follower, path = follow_into_file(stoker, job)
    for last, gate in ((1000, "a"), (2000, "b")):
        wait_for_contents(path, numbers(1, last))
        stoker.kill_server()
        stoker.write(gate)
    assert follower.wait(PATIENCE) == 0
    assert path.read_text() == numbers(1, 3000)


def test_a_tail_that_resumes_loses_nothing_of_a_stream_that_was_silent(stoker):
    job = stoker.submit_spec(run=f"seq 3; {until_file('a')}; seq 5 >&2; echo >printed")
    stoker.wait_for_output(job, "3")
    follower = stoker.spawn("logs", job, "-f", "-n", "1", stdout=subprocess.PIPE, stderr=subprocess.PIPE)
    assert follower.stdout.readline() == "3\n"
    follower.send_signal(signal.SIGSTOP)
    stoker.kill_server()
    stoker.write("a")
    wait_until((stoker.work / "printed").exists, "the job to print")
    follower.send_signal(signal.SIGCONT)
    assert follower.communicate(timeout=PATIENCE)[1].startswith(numbers(1, 5))


# A full disk


@pytest.fixture
def disk(stoker, make_host):
    return SmallDisk(stoker, make_host())


@pytest.mark.extended("root")
def test_a_full_disk_refuses_clearly_and_queued_jobs_wait_for_room(stoker, disk):
    earlier = stoker.submit("--", "echo", "earlier")
    stoker.succeed(earlier)
    holder = stoker.submit_spec(run=until_file("go"), resources={"cpu": 4})
    # Its plan needs more than the few blocks that the holder's end frees.
    queued = stoker.submit("--", "echo", "waited", env={"PADDING": "x" * 100_000})
    stoker.wait_for_state(holder, "running")

    disk.fill()
    refusal = stoker.fail("submit", "--", "true")
    assert "is full" in refusal
    assert str(stoker.home) in refusal
    # To store this change the server gives up its reserve, which is then taken too.
    stoker.run("update", queued, "--priority", "1")
    disk.fill()

    stoker.write("go")
    stoker.succeed(holder)
    assert stoker.logs(earlier).stdout == "earlier\n"
    wait_until(lambda: "No space left" in (stoker.show(queued)["message"] or ""), "the job to say why it waits")

    disk.free()
    assert stoker.succeed(queued) == "waited\n"
    stoker.kill_server()
    assert [job["state"] for job in stoker.jobs()] == ["succeeded"] * 3


@pytest.mark.extended("root")
def test_a_job_refused_for_lack_of_room_neither_runs_nor_leaves_a_folder(stoker, disk):
    stoker.run("server", "start")
    disk.fill()
    os.truncate(disk.filler, disk.filler.stat().st_size - (768 << 10))
    assert "is full" in stoker.fail("submit", "--", "touch", "ran")
    assert stoker.jobs() == []
    wait_until(lambda: not list(disk.filler.parent.glob("jobs/*")), "the folder to be removed")
    assert not (stoker.work / "ran").exists()


@pytest.mark.extended("root")
def test_stop_and_delete_work_on_a_full_disk(stoker, disk):
    large = stoker.submit("--", "head", "-c", "16M", "/dev/zero")
    stoker.succeed(large)
    running = stoker.submit_spec(run="echo $$ >pid; exec sleep 1000")
    read_pid(stoker.work / "pid")
    disk.fill()

    stoker.run("stop", running)
    assert stoker.wait(running)["state"] == "stopped"
    disk.fill()
    stoker.run("delete", large)
    wait_until(lambda: stoker.run("submit", "-n", "later", "--", "echo", "room", status=None).returncode == 0)
    assert stoker.succeed("later") == "room\n"


@pytest.mark.extended("root")
def test_a_job_that_fills_the_disk_with_its_log_ends_truly(stoker, disk):
    job = stoker.submit_spec(run="seq 1000; head -c 64M /dev/zero; exit 5")
    ended = stoker.wait(job)
    assert (ended["state"], ended["cause"], ended["exit_code"]) == ("failed", "exit", 5)
    log = stoker.logs(job)
    assert log.stdout.rstrip("\0") == numbers(1, 1000)
    assert "could not be kept" in log.stderr
    assert "No space left" in stoker.run("events", job).stdout
    stoker.run("delete", job)
    assert stoker.jobs() == []
