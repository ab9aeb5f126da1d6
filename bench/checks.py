"""What the checks before the queue cost: a submit beside the same with --no-check."""

import time
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from figures import Figure, Setting, milliseconds_since, require, take_turns
from workloads import make_files

COMMAND = "export SEED=7; cd tools && sh ./train.sh --config=../folder0/file0 --lr 0.1"


def make_project(setting: Setting) -> Path:
    project = setting.folder / "checked-project"
    if project.exists():
        return project
    make_files(project, setting.scale.files, 100, lines=1)
    (project / "tools").mkdir()
    (project / "tools/train.sh").write_text("")
    return project


def time_submit(setting: Setting, folder: Path, *words: str | Path, status: int = 0) -> float:
    stoker = setting.stoker
    start = time.monotonic_ns()
    result = stoker.attempt(stoker.program, "submit", *words, cwd=folder)
    elapsed = milliseconds_since(start)
    require(result.returncode == status, f"submit exited with {result.returncode}: {result.stderr}")
    if status == 0:
        stoker.wait(result.stdout.strip())
        stoker.remove(result.stdout.strip())
    return elapsed


def cost_of_checks(setting: Setting) -> Iterator[Figure]:
    project = make_project(setting)
    submit = partial(time_submit, setting, project)
    scale = setting.scale

    def compare(rounds: int, *flags: str | Path) -> list[list[float]]:
        submit(*flags, COMMAND)
        return take_turns(rounds, partial(submit, *flags, COMMAND), partial(submit, "--no-check", *flags, COMMAND))

    checked, unchecked = compare(scale.starts)
    yield Figure("a checked submit, in place", "ms", checked, unchecked).at_most_times(
        1.1, unchecked, "--no-check"
    )
    checked, unchecked = compare(scale.starts, "--workdir", project)
    yield Figure("a checked submit with a workdir", "ms", checked, unchecked).adds_at_most(5, "--no-check")
    checked, unchecked = compare(scale.rounds, "--package", project)
    title = f"a checked submit of {scale.files} files"
    yield Figure(title, "ms", checked, unchecked).at_most_times(1.1, unchecked, "--no-check")


def refusal(setting: Setting) -> Iterator[Figure]:
    refuse = partial(time_submit, setting, make_project(setting), "python", "tools/missing.py", status=1)
    refuse()
    yield Figure("a missing script is refused", "ms", [refuse() for _ in range(setting.scale.starts)]).under(50)


MEASUREMENTS = {
    "checks": cost_of_checks,
    "refusal": refusal,
}
