"""Figures as Markdown tables. Each row is printed as soon as it is known."""

import os
import platform
import statistics
from collections.abc import Iterable

from figures import Figure, Setting
from queues import execute, find_program

WIDTHS = (44, 26, 26, 56, 7)


def print_row(*cells: str) -> None:
    print(
        "| " + " | ".join(cell.ljust(width) for cell, width in zip(cells, WIDTHS, strict=True)) + " |", flush=True
    )


def describe_number(number: float) -> str:
    return f"{number:.0f}" if number >= 100 or number == int(number) else f"{number:.2f}"


def describe_samples(samples: list[float], unit: str) -> str:
    if not samples:
        return ""
    text = f"{describe_number(statistics.median(samples))} {unit}"
    if len(samples) == 1:
        return text
    low, _, high = statistics.quantiles(samples, method="inclusive")
    return f"{text} ({describe_number(low)} to {describe_number(high)})"


def print_figure(figure: Figure) -> None:
    verdict = {None: "", True: "met", False: "MISSED"}[figure.met]
    values = (describe_samples(samples, figure.unit) for samples in (figure.stoker, figure.peer))
    print_row(figure.title, *values, figure.goal, verdict)


def describe_machine() -> str:
    return f"{len(os.sched_getaffinity(0))} CPUs ({platform.machine()}), Linux {platform.release()}"


def print_heading(setting: Setting) -> None:
    cgroup = setting.stoker.cgroup
    file_system = execute(find_program("findmnt"), "--noheadings", "--output=FSTYPE", "--target", setting.folder)
    print(
        f"{describe_machine()},"
        f" {file_system.split()[-1]}, {cgroup.method if cgroup else 'no cgroups'}, load {os.getloadavg()[0]:.2f}."
        f" Medians, with quartiles, of {setting.scale.starts} short or {setting.scale.rounds} long runs."
    )


def print_table(peer: str, figures: Iterable[Figure]) -> None:
    print()
    print_row("Figure", "Stoker", peer, "Goal", "Verdict")
    print_row(*("-" * width for width in WIDTHS))
    for figure in figures:
        print_figure(figure)
