"""Figures as Markdown tables. Each row is printed as soon as it is known."""

import os
import platform
import re
import statistics
from collections.abc import Iterable, Sequence
from pathlib import Path

from figures import Figure
from queues import Stoker, execute, find_program

WIDTHS = (44, 26, 26, 56, 7)


def describe_number(number: float) -> str:
    return f"{number:.0f}" if number >= 100 or number == int(number) else f"{number:.{1 if number >= 10 else 2}f}"


def describe_samples(samples: list[float], unit: str) -> str:
    if not samples:
        return ""
    text = f"{describe_number(statistics.median(samples))} {unit}"
    if len(samples) == 1:
        return text
    low, _, high = statistics.quantiles(samples, method="inclusive")
    return f"{text} ({describe_number(low)} to {describe_number(high)})"


def describe_verdict(figure: Figure) -> str:
    return {None: "", True: "met", False: "MISSED"}[figure.met]


def describe_machine(folder: Path, stoker: Stoker | None = None) -> str:
    models = re.findall(r"^model name\s*: (.*)", Path("/proc/cpuinfo").read_text(), re.MULTILINE)
    memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    file_systems = execute(find_program("findmnt"), "--noheadings", "--output=FSTYPE", "--target", folder)
    facts = [
        f"{len(os.sched_getaffinity(0))} CPUs ({models[0] if models else platform.machine()})",
        f"{memory / (1 << 30):.0f} GiB",
        f"Linux {platform.release()}",
        file_systems.split()[-1],
    ]
    if stoker:
        facts.append(stoker.cgroup.method if stoker.cgroup else "no cgroups")
    return f"{', '.join(facts)}, load {os.getloadavg()[0]:.2f}."


def print_row(cells: Sequence[str], widths: Sequence[int]) -> None:
    print("| " + " | ".join(map(str.ljust, cells, widths)) + " |", flush=True)


def print_columns(titles: Sequence[str], widths: Sequence[int]) -> None:
    print_row(titles, widths)
    print_row(["-" * width for width in widths], widths)


def print_table(peer: str, figures: Iterable[Figure]) -> None:
    print()
    print_columns(("Figure", "Stoker", peer, "Goal", "Verdict"), WIDTHS)
    for figure in figures:
        values = (describe_samples(samples, figure.unit) for samples in (figure.stoker, figure.peer))
        print_row((figure.title, *values, figure.goal, describe_verdict(figure)), WIDTHS)
