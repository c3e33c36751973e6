"""The measures. Each takes the running minions and yields rows of the report."""

import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass

from benchmark import usage
from harness import Minion


@dataclass(frozen=True)
class Bench:
    """The minions, by column heading with Pinch first, and how long to measure them."""

    minions: dict[str, Minion]
    settle: float
    window: float
    pings: int
    burst: int

    def each(self, measure: Callable[[Minion], float]) -> dict[str, float]:
        return {name: measure(minion) for name, minion in self.minions.items()}


@dataclass(frozen=True)
class Row:
    """One figure for each minion. Less is better."""

    label: str
    values: dict[str, float]
    decimals: int = 0


def idle_footprint(bench: Bench) -> Iterator[Row]:
    """Memory, processes and threads when idle."""
    time.sleep(bench.settle)
    memory = {name: usage.memory_kib(minion.process) for name, minion in bench.minions.items()}
    # Before Linux 5.3 there is only the figure that counts a forked page in each process.
    anonymous = "Pss_Anon" if all("Pss_Anon" in each for each in memory.values()) else "Anonymous"
    for label, field in (("RSS", "Rss"), ("PSS", "Pss"), ("anonymous memory", anonymous)):
        yield Row(f"Idle {label}, KiB", {name: each[field] for name, each in memory.items()})
    yield Row("Processes", bench.each(lambda minion: len(usage.living(minion.process))))
    yield Row("Threads", bench.each(_threads))


def _threads(minion: Minion) -> int:
    return sum(member.num_threads() for member in usage.living(minion.process))


def idle_wake_ups(bench: Bench) -> Iterator[Row]:
    """Wake-ups and traffic when idle."""
    carried = {minion: usage.traffic_bytes(minion.process) for minion in bench.minions.values()}
    before = {minion: usage.wake_ups(minion.process) for minion in bench.minions.values()}
    start = time.monotonic()
    time.sleep(bench.window)

    def rate(minion: Minion) -> float:
        woken = usage.wake_ups(minion.process) - before[minion]
        return woken.total() / (time.monotonic() - start)

    yield Row("Idle wake-ups a second", bench.each(rate), decimals=2)

    def megabytes_a_day(minion: Minion) -> float:
        more = usage.traffic_bytes(minion.process) - carried[minion]
        return more / (time.monotonic() - start) * 86_400 / 1e6

    yield Row("Idle traffic, MB a day", bench.each(megabytes_a_day), decimals=2)


def ping_cost(bench: Bench) -> Iterator[Row]:
    """CPU time for a ping."""

    def milliseconds(minion: Minion) -> float:
        before = usage.cpu_seconds(minion.process)
        for _ in range(bench.pings):
            if minion.run("test.ping") is not True:
                raise RuntimeError(f"{minion.name} gave a wrong answer to a ping")
        return (usage.cpu_seconds(minion.process) - before) * 1000 / bench.pings

    yield Row("CPU for one test.ping, ms", bench.each(milliseconds), decimals=2)


def burst(bench: Bench) -> Iterator[Row]:
    """Memory for a burst of sleeping jobs."""

    def peak_kib(minion: Minion) -> float:
        since = minion.master.events.mark()
        with usage.Peak(lambda: usage.memory_kib(minion.process)) as peak:
            calls = [("test.sleep", [bench.window / 3])] * bench.burst
            minion.master.events.await_returns(minion.master.publish_many(minion.id, calls), since)
        return peak.values["Pss"]

    yield Row(f"Peak PSS in a burst of {bench.burst} sleeping jobs, KiB", bench.each(peak_kib))


#: In running order: the idle measures come before any that gives the minions work.
MEASURES: list[Callable[[Bench], Iterator[Row]]] = [idle_footprint, idle_wake_ups, ping_cost, burst]
