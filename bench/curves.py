"""Training curves: a very long one, and one in a very large log."""

from collections.abc import Iterator
from functools import partial

from figures import LOG_LINE, MIB, Figure, Setting, require, take_turns, time_call
from queues import execute, find_program

POINTS_PER_MIB = 1000  # a million at the full scale
DRAWN_LIMIT = 1025


def finish(setting: Setting, command: str) -> str:
    job = setting.stoker.submit("sh", "-c", command)
    setting.stoker.wait(job)
    return job


def time_cold(setting: Setting, *arguments: str) -> float:
    setting.stoker.call("server", "restart")
    return time_call(setting.stoker.call, *arguments)


def long_curve(setting: Setting) -> Iterator[Figure]:
    count = setting.scale.log_mib * POINTS_PER_MIB
    spike = count // 3
    long = finish(setting, f"seq {count} | sed 's/.*/step=& loss=0.&/; {spike}s/loss=.*/loss=9/'")
    short = finish(setting, "seq 1000 | sed 's/.*/step=& loss=0.&/'")
    (curve,) = setting.stoker.ask("metrics", long)[0]["curves"]
    require(curve["count"] == count and [spike, 9] in curve["points"], "the curve lost a point or its spike")
    yield Figure(f"points sent of a curve of {count:,}", "points", [len(curve["points"])]).under(DRAWN_LIMIT)

    plots = [partial(time_call, setting.stoker.call, "metrics", job) for job in (long, short)]
    of_long, of_short = take_turns(setting.scale.starts, *plots)
    yield Figure("a plot of it, once it has been read", "ms", of_long).at_most_times(2, of_short, "1,000 points")
    rounds = range(setting.scale.rounds)
    yield Figure("the first plot of it", "ms", [time_cold(setting, "metrics", long) for _ in rounds])
    yield Figure(
        "all of it as CSV", "ms", [time_call(setting.stoker.call, "metrics", long, "--csv") for _ in rounds]
    )
    setting.stoker.remove(long)


def large_log(setting: Setting) -> Iterator[Figure]:
    size = setting.scale.log_mib
    job = finish(setting, f"yes '{LOG_LINE.strip()}' | head -c {size * MIB}")
    (log,) = setting.folder.glob(f"**/jobs/{job}*/attempt-1-task-0/stdout")

    by_awk = partial(
        time_call, execute, find_program("awk"), "{ loss += $6; accuracy += $8 } END { print loss, accuracy }", log
    )
    ours, awk = take_turns(setting.scale.rounds, partial(time_cold, setting, "metrics", job), by_awk)
    yield Figure(f"the curves of a {size} MiB log", "ms", ours, awk).at_most_times(1, awk, "awk")
    setting.stoker.remove(job)


MEASUREMENTS = {
    "long-curve": long_curve,
    "large-log-curves": large_log,
}
