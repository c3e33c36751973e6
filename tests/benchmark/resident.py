"""Measures of the daemons that stay running. Each yields rows of the report."""

import time
from collections import Counter
from collections.abc import Iterator

from benchmark import usage, work
from benchmark.bench import Bench
from benchmark.rows import CFENGINE, SALT, AtMost, Figures, Row, ShareOf, Target, growth
from harness import Minion

_IDLE_TARGETS: dict[str, list[Target]] = {
    "PSS": [ShareOf(SALT, 40), ShareOf(CFENGINE, 3)],
    "RSS": [AtMost(4096)],
    "anonymous memory": [AtMost(512)],
}


def _by_kind(memory: dict[str, Counter[str]]) -> dict[str, Figures]:
    # Before Linux 5.3 there is only the figure that counts a forked page in each process.
    anonymous = "Pss_Anon" if all("Pss_Anon" in each for each in memory.values()) else "Anonymous"
    fields = {"PSS": "Pss", "RSS": "Rss", "anonymous memory": anonymous}
    return {
        kind: {name: each[field] for name, each in memory.items()} for kind, field in fields.items()
    }


def idle_footprint(bench: Bench) -> Iterator[Row]:
    """Memory, processes and threads when idle."""
    for kind, values in _by_kind(bench.idle_memory).items():
        yield Row(f"Idle {kind}, KiB", values, targets=_IDLE_TARGETS[kind])
    yield Row("Processes", bench.each_daemon(lambda daemon: len(usage.living(daemon))))
    yield Row("Threads", bench.each_daemon(_threads))


def _threads(daemon: usage.Family) -> int:
    return sum(member.num_threads() for member in usage.living(daemon))


def idle_wake_ups(bench: Bench) -> Iterator[Row]:
    """Wake-ups and traffic when idle."""
    before = {daemon: usage.wake_ups(daemon) for daemon in bench.daemons.values()}
    start = time.monotonic()
    carried = {minion: usage.traffic_bytes(minion.process) for minion in bench.minions.values()}
    time.sleep(bench.settings.window)

    def rate(daemon: usage.Family) -> float:
        return (usage.wake_ups(daemon) - before[daemon]).total() / (time.monotonic() - start)

    yield Row("Idle wake-ups a second", bench.each_daemon(rate), 2, [ShareOf(SALT, 20)])

    def megabytes_a_day(minion: Minion) -> float:
        more = (usage.traffic_bytes(minion.process) - carried[minion]).total()
        return more / (time.monotonic() - start) * 86_400 / 1e6

    yield Row("Idle traffic, MB a day", bench.each_minion(megabytes_a_day), 2)


def after_highstate(bench: Bench) -> Iterator[Row]:
    """Memory a while after a highstate."""
    idle = _by_kind(bench.idle_memory)
    if bench.cfengine:
        bench.cfengine.apply()
    # Pinch goes last, so that waiting for the others does not lengthen its rest.
    for name, minion in reversed(bench.minions.items()):
        work.check_states(name, minion.run("state.apply"), work.FILES, changed=work.FILES)
    time.sleep(bench.settings.rest)
    for kind, values in _by_kind(bench.each_daemon(usage.memory_kib)).items():
        label = f"{bench.settings.rest:g} s after a highstate: {kind}"
        yield Row(f"{label}, KiB", values)
        yield growth(f"{label}, times idle", idle[kind], values, 1.1)


def ping_cost(bench: Bench) -> Iterator[Row]:
    """CPU time for a ping."""

    def milliseconds(minion: Minion) -> float:
        before = usage.cpu_seconds(minion.process)
        for _ in range(bench.settings.pings):
            if minion.run("test.ping") is not True:
                raise RuntimeError(f"{minion.name} gave a wrong answer to a ping")
        return (usage.cpu_seconds(minion.process) - before) * 1000 / bench.settings.pings

    yield Row("CPU for one test.ping, ms", bench.each_minion(milliseconds), 2, [ShareOf(SALT, 100)])


def burst(bench: Bench) -> Iterator[Row]:
    """Memory for a burst of sleeping jobs."""
    jobs = bench.settings.burst

    def peak_kib(minion: Minion) -> float:
        since = minion.master.events.mark()
        with usage.Peak(lambda: usage.memory_kib(minion.process)) as peak:
            calls = [("test.sleep", [bench.settings.window / 3])] * jobs
            minion.master.events.await_returns(minion.master.publish_many(minion.id, calls), since)
        return peak.values["Pss"]

    yield Row(f"Peak PSS in a burst of {jobs} sleeping jobs, KiB", bench.each_minion(peak_kib))
