"""What a job finds in its copy of a folder or an archive, and how little a second submit costs."""

import ctypes
import gzip
import io
import os
import random
import socket
import struct
import subprocess
import tarfile
import zipfile
from collections import namedtuple

import pytest

from harness.scripts import until_file

Found = namedtuple("Found", "kind mode target")


def make_files(folder, *names):
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(os.fsencode(name))


def tree_of(stoker, package):
    """Everything in a job's copy of the package, by path."""
    job = stoker.submit("-u", package, "--", "find", ".", "-mindepth", 1, "-printf", r"%P\0%y\0%m\0%l\0")
    fields = iter(stoker.succeed(job).split("\0")[:-1])
    rows = zip(*[fields] * 4, strict=True)
    return {path: Found(kind, int(mode, 8), target) for path, kind, mode, target in rows}


def files_in(stoker, package):
    return {path for path, found in tree_of(stoker, package).items() if found.kind != "d"}


def git(stoker, folder, *arguments):
    return subprocess.run(["git", *arguments], cwd=folder, env=stoker.env, check=True, capture_output=True).stdout


@pytest.fixture
def project(stoker):
    return stoker.write("project/main.py", "print('first')").parent


def test_modes_times_links_and_names_are_kept(stoker, project):
    odd_names = ["空 格/é.txt", "new\nline", "-rf", os.fsdecode(b"latin\xe9")]
    make_files(project, *odd_names)
    stoker.write("project/run.sh", "#!/bin/sh\nstat -c %Y main.py", mode=0o750)
    stoker.write("project/locked/secret", mode=0o400).parent.chmod(0o500)
    (project / "empty").mkdir(mode=0o700)
    os.utime(project / "main.py", (1e9, 1e9))
    data = stoker.write("data/large", "not packed").parent
    links = {"inner": "main.py", "data": str(data), "dangling": "nothing", "loop": "loop"}
    for name, target in links.items():
        (project / name).symlink_to(target)

    tree = tree_of(stoker, project)
    assert set(tree) == {*odd_names, *links, "空 格", "main.py", "run.sh", "locked", "locked/secret", "empty"}
    assert {name: tree[name].target for name in links} == links
    assert [tree[name].mode for name in ("run.sh", "locked/secret", "empty")] == [0o750, 0o400, 0o700]
    assert stoker.succeed(stoker.submit("-u", project, "--", "./run.sh")) == "1000000000\n"


def test_what_cannot_work_in_a_copy_gets_a_warning(stoker, project, monkeypatch):
    (project / "up").symlink_to("../elsewhere")
    (project / "absolute").symlink_to("/tmp")
    os.mkfifo(project / "pipe")
    monkeypatch.chdir(project)
    with socket.socket(socket.AF_UNIX) as listener:
        listener.bind("plug")
    warnings = stoker.run("submit", "-u", project, "--", "true").stderr
    assert all(words in warnings for words in ("up -> ../elsewhere", "left out pipe", "left out plug"))
    assert "absolute ->" not in warnings
    assert set(tree_of(stoker, project)) == {"main.py", "up", "absolute"}


def test_stokerignore_outranks_gitignore(stoker, project):
    stoker.write("project/.gitignore", "\ufeff*.log\r\ndata/\r\n.env\r\n!notes.md\r\n")
    stoker.write("project/.stokerignore", ".*ignore\n*.md\n!.env\n!data/words/en.txt\n")
    stoker.write("project/sub/.stokerignore", "!*.log\n")
    kept = {".env", "data/words/en.txt", "sub/a.log"}
    make_files(
        project, *kept, "a.log", "z/a.log", "notes.md", "data/big", "data/words/fr.txt", "sub/__pycache__/x"
    )
    assert files_in(stoker, project) == {"main.py", *kept}


def test_a_repository_s_rules_apply_to_a_folder_inside_it(stoker, project):
    git(stoker, stoker.work, "init")
    stoker.write(".gitignore", "*.above\n/project/anchored\nbuild/\n")
    stoker.write(".git/info/exclude", "*.excluded\n")
    stoker.write(stoker.root / "user/.config/git/ignore", "*.personal\n")
    kept = {"tracked.above", "build/deep/tracked", "nested/own.above"}
    make_files(project, *kept, "a.above", "anchored", "a.excluded", "a.personal", "build/deep/untracked")
    git(stoker, project, "add", "--force", "tracked.above", "build/deep/tracked")
    git(stoker, project / "nested", "init")
    assert files_in(stoker, project) == {"main.py", *kept}
    assert files_in(stoker, project / "build") == {"deep/tracked", "deep/untracked"}


def test_ignore_files_work_without_git(stoker, project):
    git(stoker, project, "init")
    stoker.write("project/.gitignore", ".gitignore\n*.log\n")
    make_files(project, "a.log")
    job = stoker.submit("-u", project, "--", "/bin/ls", "-A", env={"PATH": "/nowhere"})
    assert stoker.succeed(job) == "main.py\n"


NAMES = ["a", "b", "ab", "a.c", "B", "1", "é", "a b", "a ", "#a", "!a", "[a]", "*", "-"]
PATTERN_PARTS = [
    *["a", "b", "ab", "é", "a b", "*", "*", "**", "**", "?", "??", "a*", "*b", "*.c", "*a*", "a ", "a\\ "],
    *[
        "[ab]",
        "[!a]",
        "[^a-b]*",
        "[]a]",
        "[a-]",
        "[[:upper:][:digit:]]",
        "[a",
        "\\[a]",
        "\\*",
        "\\#a",
        "#a",
        "\\!a",
    ],
]


def random_pattern(chance):
    body = "/".join(chance.choices(PATTERN_PARTS, k=chance.choice([1, 1, 2, 2, 3, 4])))
    return chance.choice(["", "", "!"]) + chance.choice(["", "", "/"]) + body + chance.choice(["", "", "/", "\r"])


def grow_tree(chance, folder, depth):
    folder.mkdir()
    if depth == 3 or chance.random() < 0.2:
        lines = [random_pattern(chance) for _ in range(chance.randint(1, 5))]
        (folder / ".gitignore").write_bytes("\n".join(lines).encode())
    for name in chance.sample(NAMES, 5):
        if depth > 0 and chance.random() < 0.35:
            grow_tree(chance, folder / name, depth - 1)
        else:
            (folder / name).touch()


@pytest.mark.parametrize("seed", range(3))
def test_gitignore_means_what_it_does_to_git(stoker, project, seed):
    chance = random.Random(seed)
    for case in range(60):
        grow_tree(chance, project / f"case{case}", 3)
    git(stoker, project, "init")
    expected = set(os.fsdecode(git(stoker, project, "ls-files", "-zo", "--exclude-standard")).split("\0")[:-1])
    assert git(stoker, project, "ls-files", "-zoi", "--exclude-standard").count(b"\0") > 100
    assert files_in(stoker, project) == expected


def test_stoker_s_home_is_never_packed(stoker):
    folder = stoker.write(stoker.root / ".stokerignore", "/*\n!/home\n!/code\n").parent
    make_files(folder, "code")
    assert set(tree_of(stoker, folder)) == {"code"}


def test_a_whole_home_folder_is_refused(stoker):
    assert "home folder" in stoker.fail("submit", "-u", stoker.env["HOME"], "--", "true")
    assert stoker.jobs() == []


def test_limits_name_the_largest_paths_and_the_fix(stoker, project):
    stoker.configure(packages={"max_size": "1M", "max_files": 50})
    os.truncate(stoker.write("project/runs/1/model.pt"), 2**40)
    refusal = stoker.fail("submit", "-u", project, "--", "true")
    assert all(words in refusal for words in ("1T  runs/1/model.pt", ".stokerignore", "packages.max_size"))

    stoker.write("project/.stokerignore", "runs\n")
    make_files(project, *(f"data/images/{index}" for index in range(99)))
    refusal = stoker.fail("submit", "-u", project, "--", "true")
    assert all(words in refusal for words in ("100 files  data/images/", ".stokerignore", "packages.max_files"))
    assert stoker.jobs() == []


def test_a_queued_job_runs_the_code_as_submitted(stoker, project):
    stoker.submit_spec(run=until_file("go"), resources={"cpu": 4})
    first = stoker.submit("-u", project, "--", "python3", "main.py")
    times = os.stat(project / "main.py")
    stoker.write("project/main.py", "print('later')")
    os.utime(project / "main.py", ns=(times.st_atime_ns, times.st_mtime_ns))
    second = stoker.submit("-u", project, "--", "python3", "main.py")
    stoker.write("project/main.py", "broken(")
    stoker.write("go")
    assert [stoker.succeed(job) for job in (first, second)] == ["first\n", "later\n"]
    assert stoker.succeed(int(stoker.run("resubmit", first).stdout)) == "first\n"


def test_a_job_s_writes_reach_no_other_copy(stoker, project):
    stoker.write("project/twin.py", "print('first')")
    for _ in range(2):
        job = stoker.submit_spec(package="project", run="cat main.py; echo spoiled >main.py; cat twin.py")
        assert stoker.succeed(job) == "print('first')" * 2
    assert (project / "main.py").read_text() == "print('first')"


def files_opened_in(folder, action):
    opened, is_folder, header = 0x20, 0x40000000, struct.Struct("iIII")
    libc = ctypes.CDLL(None)
    with open(libc.inotify_init1(os.O_NONBLOCK | os.O_CLOEXEC), "rb", buffering=0) as watcher:
        assert libc.inotify_add_watch(watcher.fileno(), bytes(folder), opened) >= 0
        action()
        events = watcher.read() or b""
    names = set()
    while events:
        _, mask, _, length = header.unpack_from(events)
        name, events = events[header.size : header.size + length], events[header.size + length :]
        if not mask & is_folder:
            names.add(name.rstrip(b"\0").decode())
    return names


def test_a_second_submit_opens_only_what_changed(stoker, project):
    def submit():
        return stoker.submit("-u", project, "--", "cat", "7")

    make_files(project, *map(str, range(200)))
    first = submit()
    (cache,) = (stoker.home / "cache/scans").iterdir()
    written = cache.stat().st_ino
    assert files_opened_in(project, submit) == set()
    assert cache.stat().st_ino == written
    assert stoker.jobs()[0]["package"] == stoker.show(first)["package"]

    stoker.write("project/7", "changed")
    assert files_opened_in(project, submit) == {"7"}
    assert stoker.succeed(stoker.jobs()[0]["id"]) == "changed"


def test_a_damaged_or_unwritable_cache_does_no_harm(stoker, project):
    def output():
        return stoker.succeed(stoker.submit("-u", project, "--", "python3", "main.py"))

    assert output() == "first\n"
    (cache,) = (stoker.home / "cache/scans").iterdir()
    record = cache.read_bytes()
    cache.write_bytes(record[:50] + b"0000" + record[54:] + b"torn")
    assert output() == "first\n"
    cache.unlink()
    cache.parent.rmdir()
    cache.parent.touch()
    assert output() == "first\n"


def test_blobs_reach_a_root_outside_the_home(stoker, project):
    root = stoker.root / "elsewhere"
    stoker.configure(local={"root": str(root)})
    for seed in range(2):
        weights = stoker.write("project/weights", random.Random(seed).randbytes(5_000_000))
        job = stoker.submit_spec(package="project", run=f"cmp weights {weights} && python3 main.py && pwd")
        assert stoker.succeed(job).startswith(f"first\n{root}/")


# Archives


def entry(name, content=b"", **fields):
    header = tarfile.TarInfo(name)
    header.size = len(content)
    for field, value in fields.items():
        setattr(header, field, value)
    return header, content


def link(name, target, kind=tarfile.SYMTYPE):
    return entry(name, type=kind, linkname=target)


def tar_of(*entries):
    output = io.BytesIO()
    with tarfile.open(fileobj=output, mode="w") as archive:
        for header, content in entries:
            archive.addfile(header, io.BytesIO(content))
    return output.getvalue()


def tar_gz_of(*entries):
    return gzip.compress(tar_of(*entries))


def zip_of(*entries):
    output = io.BytesIO()
    with zipfile.ZipFile(output, "w") as archive:
        for header, content in entries:
            member = zipfile.ZipInfo(header.name)
            member.external_attr = ((0o120000 if header.issym() else 0o100000) | header.mode) << 16
            archive.writestr(member, header.linkname or content, zipfile.ZIP_DEFLATED)
    return output.getvalue()


def refusal_of(stoker, archive):
    message = stoker.fail("submit", "-u", stoker.write("code.archive", archive), "--", "true")
    assert stoker.jobs() == []
    return message


every_format = pytest.mark.parametrize("pack", [tar_of, tar_gz_of, zip_of])


@every_format
@pytest.mark.parametrize("top", ["", "./", "project-1.0/"])
def test_contents_modes_links_and_names_are_kept(stoker, pack, top):
    stoker.env |= {"LANG": "C", "LC_ALL": "C"}
    entries = [
        entry("__MACOSX/._run"),
        entry(f"{top}run", "#!/bin/sh\ncat 数据/deep/link".encode(), mode=0o755),
        entry(f"{top}数据/é", b"hello", mode=0o640),
        link(f"{top}数据/deep/link", "../é"),
    ]
    archive = stoker.write("code.archive", pack(*entries))
    tree = tree_of(stoker, archive)
    assert set(tree) == {"run", "数据", "数据/é", "数据/deep", "数据/deep/link"}
    assert (tree["数据/é"].mode, tree["数据/deep/link"].target) == (0o640, "../é")
    assert stoker.succeed(stoker.submit("-u", archive, "--", "./run")) == "hello"


def test_what_gnu_tar_makes(stoker):
    original = stoker.write("project/original", "same")
    os.link(original, stoker.work / "project/hard")
    os.truncate(stoker.write("project/sparse", "start"), 3_000_000)
    stoker.write(os.fsdecode(b"project/latin\xe9"), "bytes")
    subprocess.run(["tar", "-czSf", "code.tgz", "-C", "project", "."], cwd=stoker.work, check=True)
    run = (
        f"echo other >original; cat hard; cat \"$(printf 'latin\\351')\"; cmp sparse {stoker.work}/project/sparse"
    )
    assert stoker.succeed(stoker.submit_spec(package="code.tgz", run=run)) == "samebytes"


def test_the_later_of_two_entries_counts(stoker):
    archive = stoker.write("code.tar", tar_of(entry("a", b"old"), entry("./a", b"new")))
    assert stoker.succeed(stoker.submit("-u", archive, "--", "cat", "a")) == "new"


@pytest.mark.parametrize(
    ("names", "command"),
    [
        (["trainer/__init__.py", "trainer/task.py"], ["--", "python3", "-c", "from trainer import task"]),
        (["trainer/task.py"], ["-m", "trainer.task"]),
        (["trainer/task.py"], ["--", "python3", "./trainer/task.py"]),
        (["trainer/task.py"], ["--", "python3", "task.py"]),
        (["trainer/trainer/task.py"], ["-m", "trainer.task"]),
        (["trainer/trainer.py"], ["--", "python3", "trainer.py"]),
    ],
)
def test_a_top_folder_stays_only_if_it_is_the_code(stoker, names, command):
    entries = [entry(name, b"" if "__init__" in name else b"print('ran')") for name in names]
    assert stoker.succeed(stoker.submit("-u", stoker.write("code.zip", zip_of(*entries)), *command)) == "ran\n"


def test_a_lone_file_is_no_top_folder(stoker):
    assert files_in(stoker, stoker.write("code.tar", tar_of(entry("main.py")))) == {"main.py"}


@pytest.mark.parametrize("pack", [tar_gz_of, zip_of])
@pytest.mark.parametrize(
    ("entries", "words"),
    [
        ([entry("../bad")], "../bad has '..'"),
        ([entry("a/../../bad")], "a/../../bad has '..'"),
        ([link("bad", "/nowhere")], "bad is a link that leads outside"),
        ([link("top/bad", "../beside")], "bad is a link that leads outside"),
        ([link("a/up", ".."), link("bad", "a/up/..")], "bad is a link that leads outside"),
        ([link("a", "b"), entry("a/deep/bad")], "a/deep lies below a link"),
        ([entry("a"), entry("a/bad")], "a/bad lies below a file"),
        ([entry("d/" * 101 + "bad")], "too deep"),
        ([entry("\x1b[31m/../bad")], "\\x1b[31m/../bad"),
    ],
)
def test_escapes_are_refused(stoker, pack, entries, words):
    assert words in refusal_of(stoker, pack(*entries))


@every_format
def test_an_absolute_path_is_refused(stoker, pack):
    victim = stoker.work / "victim"
    assert f"{victim} has an absolute path" in refusal_of(stoker, pack(entry(str(victim))))
    assert not victim.exists()


def test_devices_and_outside_hard_links_are_refused(stoker):
    assert "bad is a device" in refusal_of(stoker, tar_of(entry("bad", type=tarfile.CHRTYPE)))
    assert "bad is a hard link" in refusal_of(stoker, tar_of(link("bad", "../beside", tarfile.LNKTYPE)))


@every_format
def test_a_cut_or_foreign_file_is_refused(stoker, pack):
    whole = pack(entry("a", random.Random(0).randbytes(1024)), entry("b", b"second"))
    # A tar's second header begins at 1536, and what follows its end marker is padding.
    cuts = [0, 100, 1000, 1536, 2050] if pack is tar_of else [0, 100, 1000, len(whole) - 4]
    for cut in cuts:
        assert "archive" in refusal_of(stoker, whole[:cut])
    assert "tar, tar.gz or zip" in refusal_of(stoker, b"print('not an archive')\n" * 100)


@pytest.mark.parametrize("pack", [tar_gz_of, zip_of])
def test_a_flipped_bit_is_noticed(stoker, pack):
    damaged = bytearray(pack(entry("a", random.Random(0).randbytes(300_000))))
    damaged[150_000] ^= 1
    assert "damaged" in refusal_of(stoker, bytes(damaged))


@pytest.mark.parametrize("pack", [tar_gz_of, zip_of])
def test_limits(stoker, pack):
    stoker.configure(packages={"max_size": "1M", "max_files": 50})
    message = refusal_of(stoker, pack(entry("main.py"), entry("data/zeros", bytes(3 * 2**20))))
    assert "3M  data/zeros" in message
    assert "packages.max_size" in message
    message = refusal_of(stoker, pack(*(entry(f"many/{index}") for index in range(60))))
    assert "files  many/" in message
    assert "packages.max_files" in message
    assert "packages.max_files" in refusal_of(stoker, pack(entry("implied/" * 60 + "file")))


def test_the_size_limit_holds_before_anything_is_inflated(stoker):
    stoker.configure(packages={"max_size": "1M"})
    header, _ = entry("huge", size=2**50)
    assert "packages.max_size" in refusal_of(stoker, gzip.compress(header.tobuf() + bytes(2048)))
    copies = [link(f"copy{index}", "a", tarfile.LNKTYPE) for index in range(3)]
    assert "packages.max_size" in refusal_of(stoker, tar_of(entry("a", bytes(2**19)), *copies))


def test_an_sdist_is_unwrapped_and_installed(stoker):
    setup = b"import setuptools; setuptools.setup(name='mine', package_dir={'': 'src'}, py_modules=['mine'])"
    sdist = tar_gz_of(entry("mine-1.0/setup.py", setup), entry("mine-1.0/src/mine.py", b"print('installed')"))
    stoker.env |= {"PIP_NO_INDEX": "1", "PIP_NO_BUILD_ISOLATION": "0"}
    job = stoker.submit("-u", stoker.write("mine-1.0.tar.gz", sdist), "-m", "mine")
    assert stoker.succeed(job) == "installed\n"
