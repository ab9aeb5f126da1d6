"""The web console in Chromium: its first load, a very long list of jobs, and a very large log.

Times are taken in the page, up to the frame in which the result is there. Bytes are those on the wire.
"""

import json
from collections.abc import Iterator
from contextlib import closing
from typing import Any

from figures import LOG_LINE, MIB, Figure, Scale, Setting, require
from harness import browser
from harness.browser import Console
from harness.history import copy_job
from queues import Stoker

JOBS_PER_MIB = 100  # 102,400 at the full scale
PAGE_SIZE = 50
FRAMES_PER_ROUND = 20
PIXELS_PER_FRAME = 400
TOOLS = """
var frame = () => new Promise(requestAnimationFrame);
var text = (selector) => document.querySelector(selector)?.textContent ?? "";
var until = async (holds) => { while (!holds()) await frame(); return performance.now(); };
var time = async (act, holds) => { const start = performance.now(); act(); return await until(holds) - start; };
var go = (to) => { history.pushState(null, "", to); dispatchEvent(new Event("popstate")); };
var isInView = (line) => line.getBoundingClientRect().bottom > 200 && line.getBoundingClientRect().top < 700;
var scrollUp = async (frames, pixels) => {
    const lengths = [];
    for (let last = await frame(); lengths.length < frames; ) {
        document.querySelector(".log-view").scrollTop -= pixels;
        const now = await frame();
        lengths.push(now - last);
        last = now;
    }
    return lengths;
};"""
FETCHED = """[...performance.getEntriesByType("navigation"), ...performance.getEntriesByType("resource")]
    .reduce((sum, entry) => sum + entry.transferSize, 0) / 1000"""


def multiply_job(stoker: Stoker, count: int) -> None:
    """Its own id is 1, so the last is `count`."""
    job = stoker.submit("true")
    stoker.wait(job)
    stoker.call("server", "stop")
    copy_job(stoker.folder, int(job), count - 1)


def load(console: Console, address: str, condition: str) -> tuple[float, float]:
    """Loads the page anew. Returns the milliseconds until the condition holds, and the kilobytes fetched."""
    console.page.goto(console.origin + address, wait_until="commit")
    return console.evaluate(f"{TOOLS} until(() => {condition})"), console.evaluate(FETCHED)


def time_step(console: Console, address: str, condition: str) -> tuple[float, float]:
    """The same for another view of the page that is open."""
    console.evaluate("performance.clearResourceTimings()")
    before = console.evaluate(FETCHED)
    elapsed = console.evaluate(f"time(() => go({json.dumps(address)}), () => {condition})")
    return elapsed, console.evaluate(FETCHED) - before


def figures_of(title: str, samples: list[tuple[float, float]], kilobytes: int) -> Iterator[Figure]:
    yield Figure(title, "ms", [elapsed for elapsed, _ in samples])
    yield Figure("  and what that fetches", "KB", [fetched for _, fetched in samples]).under(kilobytes)


def first_row_is(job: int) -> str:
    return f'text("tbody .name") === "run-{job}"'


def long_list(console: Console, count: int, scale: Scale) -> Iterator[Figure]:
    def first_load() -> tuple[float, float]:
        console.tools.send("Network.clearBrowserCache")
        return load(console, "/jobs", first_row_is(count))

    rounds = range(1, scale.rounds + 1)
    yield from figures_of(f"console: first load, with {count:,} jobs", [first_load() for _ in rounds], 150)
    last = count // PAGE_SIZE
    pages = [last - number for number in rounds]
    turns = [
        time_step(console, f"/jobs?page={page + 1}", first_row_is(count - page * PAGE_SIZE)) for page in pages
    ]
    yield from figures_of("one of the last pages of them", turns, 100)
    searches = [time_step(console, f"/jobs?q=run-{count - back}", first_row_is(count - back)) for back in rounds]
    yield from figures_of("a search of their names", searches, 100)


def large_log(console: Console, stoker: Stoker, scale: Scale) -> Iterator[Figure]:
    size = scale.log_mib * MIB
    job = stoker.submit("sh", "-c", f"yes '{LOG_LINE.strip()}' | head -c {size - MIB}; echo; seq 100000; echo end")
    stoker.wait(job)
    rounds = range(1, scale.rounds + 1)
    address = f"/jobs/{job}/logs"
    shown = [load(console, address, 'text(".log-line:last-child") === "end"') for _ in rounds]
    yield from figures_of(f"the end of a {scale.log_mib} MiB log", shown, 150)

    def jump(number: int) -> tuple[float, float]:
        time_step(console, "/submit", '!document.querySelector(".log")')
        lines = '[...document.querySelectorAll(".log-line")].some(isInView)'
        return time_step(console, f"{address}?at={size * number // (scale.rounds + 1)}", lines)

    yield from figures_of("a place in the middle of it", [jump(number) for number in rounds], 150)
    frames = console.evaluate(f"scrollUp({FRAMES_PER_ROUND * scale.rounds}, {PIXELS_PER_FRAME})")
    yield Figure(f"a frame, scrolling it by {PIXELS_PER_FRAME} pixels", "ms", frames)
    yield Figure("  the longest of those", "ms", [max(frames)]).under(100)
    yield Figure("  lines in the page", "lines", [console.page.locator(".log-line").count()]).under(150)

    console.field("Search the log").fill("99999")
    press = 'document.querySelector("[type=search]").dispatchEvent(new KeyboardEvent("keydown", {key: "Enter"}))'
    found = console.evaluate(f'time(() => {press}, () => text(".chosen") === "99999")')
    yield Figure("a search through all of it", "ms", [found])


def measure(chromium: Any, stoker: Stoker, scale: Scale) -> Iterator[Figure]:
    count = scale.log_mib * JOBS_PER_MIB
    multiply_job(stoker, count)
    with closing(Console(chromium, stoker.call("open", "--print").strip())) as console:
        console.settle()
        yield from long_list(console, count, scale)
        yield from large_log(console, stoker, scale)


def web_console(setting: Setting) -> Iterator[Figure]:
    """It has a server of its own, so that its jobs are in no other measurement."""
    require(browser.is_installed(), "Chromium or Playwright is missing; run scripts/setup --all")
    with setting.another_stoker("console") as stoker, browser.chromium() as chromium:
        yield from measure(chromium, stoker, setting.scale)


MEASUREMENTS = {
    "console": web_console,
}
