"""stoker diff. GNU patch is the judge of its patches."""

import os
import random
import shutil
import subprocess


def submit_files(stoker, folder, files, *flags):
    """`files` maps paths to contents, or to contents and a mode."""
    (stoker.work / folder).mkdir(exist_ok=True)
    for name, content in files.items():
        stoker.write(f"{folder}/{name}", *(content if isinstance(content, tuple) else (content, 0o644)))
    return stoker.submit("-u", folder, *flags, "true")


def snapshot(folder):
    def describe(path):
        return os.readlink(path) if path.is_symlink() else (path.read_bytes(), path.stat().st_mode)

    paths = [path for path in folder.rglob("*") if path.is_symlink() or path.is_file()]
    return {path.relative_to(folder): describe(path) for path in paths}


def patched(stoker, first, second, folder):
    """What the diff makes of a copy of the folder."""
    copy = shutil.copytree(stoker.work / folder, stoker.work / f"{folder}-patched", symlinks=True)
    patch = stoker.run("diff", first, second, text=False).stdout
    result = subprocess.run(
        ["patch", "-p1", "--force", "--fuzz=0"], input=patch, cwd=copy, capture_output=True, check=False
    )
    assert result.returncode == 0, result
    assert b"offset" not in result.stdout
    return snapshot(copy)


def changes(stoker, first, second):
    return {file["path"]: file for file in stoker.json("diff", first, second)["code"]["files"]}


def test_settings_are_compared_by_key(stoker):
    first = stoker.submit("-e", "LR=0.1", "-e", "SEED=7", "-c", 1, "--", "echo", "a b", env={"TOKEN": "secret-1"})
    second = stoker.submit(
        "-e", "LR=0.01", "-e", "SEED=7", "-t", "1h", "--", "echo", "c", env={"TOKEN": "secret-2"}
    )
    answer = stoker.json("diff", first, second)
    assert {setting["key"]: (setting["a"], setting["b"]) for setting in answer["settings"]} == {
        "run": (["echo", "a b"], ["echo", "c"]),
        "env.LR": ("0.1", "0.01"),
        "resources.cpu": (1, None),
        "timeout": (None, "1h"),
    }
    assert (answer["a"]["id"], answer["b"]["package"], answer["code"]) == (first, None, None)

    shown = stoker.run("diff", first, second).stdout
    for words in ("a: echo 'a b'", "b: 0.01", "a: (not set)", "job 1 had no package", "job 2 had no package"):
        assert words in shown
    assert "secret" not in shown + str(answer)
    assert "SEED" not in shown


def test_what_was_not_typed_counts_too(stoker):
    first = stoker.submit("-n", "same", "true")
    stoker.wait(first)
    stoker.submit("-n", "same", "true", cwd="/")
    assert stoker.json("diff", first, "same")["settings"] == [{"key": "workdir", "a": str(stoker.work), "b": "/"}]


def test_equal_jobs_are_said_to_be_so(stoker):
    first = submit_files(stoker, "code", {"a.py": "1\n"})
    os.utime(stoker.work / "code/a.py", (1, 1))
    shown = stoker.run("diff", first, stoker.submit("-u", "code", "true")).stdout
    assert shown.endswith("# The settings are the same.\n# The code is the same.\n")
    assert "job 3 had no package" in stoker.run("diff", first, stoker.submit("true")).stdout
    assert "there is no job 9" in stoker.fail("diff", first, 9)
    stoker.fail("diff", first, status=2)


def test_a_change_is_a_unified_diff(stoker):
    lines = [f"{number}\n" for number in range(1, 21)]
    first = submit_files(stoker, "code", {"train.py": "".join(lines)})
    lines[9] = "ten\n"
    second = submit_files(stoker, "code", {"train.py": "".join(lines)})
    summary = "# Code\n#   changed  train.py  +1 -1\n"
    assert stoker.run("diff", first, second).stdout.endswith(
        f"{summary}diff --git a/train.py b/train.py\n--- a/train.py\n+++ b/train.py\n"
        "@@ -7,7 +7,7 @@\n 7\n 8\n 9\n-10\n+ten\n 11\n 12\n 13\n"
    )
    assert stoker.run("diff", first, second, "--stat").stdout.endswith(summary)
    assert "patch" not in stoker.json("diff", first, second, "--stat")["code"]["files"][0]


def test_every_kind_of_change_applies_with_patch(stoker):
    odd_names = ("with space", "数据.txt", 'q"uote\\', "new\nline", "\x1b[2J", os.fsdecode(b"\xff"))
    before = {"gone": "x\n", "gone-empty": "", "emptied": "x\n", "filled": "", "mode": "x\n", "both": "1\n"}
    before |= {"crlf": "a\r\nb\r\n", "no-end": "a\nb", "gains-end": "a", "latin": b"\xe9\n", "to-link": "x\n"}
    after = {"deep/er/new": ("y\n", 0o755), "new-empty": "", "emptied": "", "filled": "x\n"}
    after |= {"mode": ("x\n", 0o755), "both": ("2\n", 0o600), "crlf": "a\r\nc\r\n", "no-end": "c\nb"}
    after |= {"gains-end": "a\n", "latin": b"\xe8\n-- a/x\n++ b/x\n"}
    for folder, links in {"a": {"moved": "crlf"}, "b": {"moved": "latin", "to-link": "crlf"}}.items():
        (stoker.work / folder).mkdir()
        for name, target in links.items():
            (stoker.work / folder / name).symlink_to(target)
    injected = ["-e", "A=\n--- a/mode\n+++ b/mode\n@@ -1 +1 @@\n-x\n+y\n"]
    first = submit_files(stoker, "a", before | dict.fromkeys(odd_names, "1\n"), *injected)
    second = submit_files(stoker, "b", after | dict.fromkeys(odd_names, "2\n"))
    assert patched(stoker, first, second, "a") == snapshot(stoker.work / "b")
    assert patched(stoker, second, first, "b") == snapshot(stoker.work / "a")
    listed = changes(stoker, first, second)
    kinds = [listed[name]["change"] for name in ("gone", "new-empty", "mode", "both")]
    assert kinds == ["removed", "added", "mode", "changed"]
    assert "+1 -1, mode 644 -> 600" in stoker.run("diff", first, second, "--stat").stdout


def test_random_edits_apply_and_are_the_fewest(stoker):
    generator = random.Random(1)

    def text(length):
        return generator.choices(["a\n", "b\n", "c\n", "\n", "d\n", f"{generator.random()}\n"], k=length)

    def common_length(one, other):
        row = [0] * (len(other) + 1)
        for line in one:
            above, row = row, [0]
            for index, candidate in enumerate(other):
                row.append(above[index] + 1 if line == candidate else max(above[index + 1], row[index]))
        return row[-1]

    before = {str(name): text(generator.randrange(60)) for name in range(200)}
    after = {name: list(lines) for name, lines in before.items()}
    for lines in after.values():
        for _ in range(generator.randrange(6)):
            start = generator.randrange(len(lines) + 1)
            lines[start : start + generator.randrange(5)] = text(generator.randrange(5))
    jobs = [
        submit_files(stoker, folder, {name: "".join(lines) for name, lines in files.items()})
        for folder, files in (("a", before), ("b", after))
    ]
    assert patched(stoker, *jobs, "a") == snapshot(stoker.work / "b")
    for name, file in changes(stoker, *jobs).items():
        assert file["removed_lines"] == len(before[name]) - common_length(before[name], after[name])


def test_texts_too_unlike_for_the_search_still_apply(stoker):
    generator = random.Random(2)
    jobs = [
        submit_files(stoker, side, {"x": "".join(generator.choices(["0\n", "1\n"], k=30000))}) for side in "ab"
    ]
    assert patched(stoker, *jobs, "a") == snapshot(stoker.work / "b")


def test_what_cannot_be_shown_is_named(stoker):
    large = "line\n" * 300_000
    first = submit_files(stoker, "a", {"weights": b"\0\1", "large": large, "same": large, "x": "1\n"})
    second = submit_files(stoker, "b", {"weights": b"\0\2", "large": large + "\n", "same": large, "new": b"\0"})
    omitted = {name: file["omitted"] for name, file in changes(stoker, first, second).items()}
    assert omitted == {"weights": "binary", "new": "binary", "large": "oversized", "x": None}
    shown = stoker.run("diff", first, second).stdout
    assert "weights  binary, 2B -> 2B" in shown
    assert "too large to compare, 1.4M" in shown
    assert {path.name for path in patched(stoker, first, second, "a")} == {"weights", "large", "same"}


def test_a_diff_has_a_limit(stoker):
    first = submit_files(stoker, "a", {"x": ""})
    second = submit_files(stoker, "b", {"x": ""} | {f"{name:02}": "x" * 1_000_000 for name in range(18)})
    assert [file["omitted"] for file in changes(stoker, first, second).values()] == [None] * 16 + ["limit"] * 2


def test_nothing_acts_on_a_terminal(stoker):
    first = submit_files(stoker, "a", {"x": "plain\n"})
    second = submit_files(stoker, "b", {"x": "\tred\x1b[31m\r\n", "\x1b]0;t\a": "1\n"}, "-e", "A=\x1b[2J")
    ours, theirs = os.openpty()
    stoker.run("diff", first, second, stdout=theirs, env={"NO_COLOR": "1"})
    os.close(theirs)
    with open(ours, "rb", buffering=0) as terminal:
        shown = b""
        while b"red" not in shown or not shown.endswith(b"\n"):
            shown += terminal.read(4096)
    assert b"+\tred\\x1b[31m\\r" in shown
    assert b"\x1b" not in shown
    assert b"\a" not in shown


def test_the_route_needs_two_jobs_with_packages(stoker):
    jobs = [submit_files(stoker, side, {"x": side, side: b"\0"}) for side in "ab"]
    api = stoker.api
    assert len(api.request("GET", f"/jobs/{jobs[0]}/diff?to={jobs[1]}").json()["files"]) == 3
    assert api.request("GET", f"/jobs/{jobs[0]}/diff").status == 400
    assert api.request("GET", f"/jobs/{jobs[0]}/diff?to=99").status == 404
    assert api.request("GET", f"/jobs/{jobs[0]}/diff?to={stoker.submit('true')}").status == 409
