"""What a process and its descendants use, as the kernel counts it."""

import contextlib
import re
import subprocess
import threading
import time
from collections import Counter
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Protocol, Self

import psutil

from harness.process import is_alive


class Family(Protocol):
    def family(self) -> list[psutil.Process]: ...


def memory_kib(process: Family) -> Counter[str]:
    """The fields of `smaps_rollup` (`Rss`, `Pss`...), summed."""
    return sum(map(own_memory_kib, process.family()), Counter())


def own_memory_kib(process: psutil.Process) -> Counter[str]:
    """Nothing for a process that has ended."""
    try:
        lines = Path(f"/proc/{process.pid}/smaps_rollup").read_text().splitlines()[1:]
    except OSError:
        return Counter()
    return Counter({line.split(":")[0]: int(line.split()[1]) for line in lines})


def traffic_bytes(process: Family) -> Counter[str]:
    """What each open TCP connection has carried both ways, with 52 bytes of headers a packet."""
    command = ["ss", "--tcp", "--info", "--processes", "--numeric", "--oneline"]
    lines = subprocess.run(command, capture_output=True, text=True, check=True).stdout.splitlines()
    marks = [f"pid={member.pid}," for member in living(process)]
    carried: Counter[str] = Counter()
    for line in lines:
        if any(mark in line for mark in marks):
            payload = re.findall(r" bytes_(?:sent|received):(\d+)", line)
            packets = re.findall(r" segs_(?:in|out):(\d+)", line)
            own_address = line.split()[3]
            carried[own_address] += sum(map(int, payload)) + 52 * sum(map(int, packets))
    return carried


class Peak:
    """The highest value of each figure while its `with` lasts, read every `interval` seconds."""

    def __init__(self, read: Callable[[], Mapping[str, float]], interval: float = 0.1) -> None:
        self.values: dict[str, float] = {}
        self._read = read
        self._interval = interval
        self._done = threading.Event()
        self._thread = threading.Thread(target=self._watch)

    def __enter__(self) -> Self:
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._done.set()
        self._thread.join()

    def _watch(self) -> None:
        while True:
            for name, value in self._read().items():
                self.values[name] = max(value, self.values.get(name, 0))
            if self._done.wait(self._interval):
                return


def living(process: Family) -> list[psutil.Process]:
    return [member for member in process.family() if is_alive(member)]


def wake_ups(process: Family) -> Counter[int]:
    """How often each thread has gone to sleep, and so been woken."""
    counts: Counter[int] = Counter()
    for member in living(process):
        with contextlib.suppress(psutil.NoSuchProcess):
            for thread in member.threads():
                counts[thread.id] = psutil.Process(thread.id).num_ctx_switches().voluntary
    return counts


def cpu_seconds(process: Family) -> float:
    """CPU time so far, with that of threads and children that have ended."""
    while True:
        family = process.family()
        try:
            total = sum(map(_cpu_with_reaped_children, family))
        except (psutil.NoSuchProcess, OSError):
            total = None
        # A child that is reaped meanwhile would be counted twice, or not at all.
        if total is not None and process.family() == family:
            return total


def _cpu_with_reaped_children(process: psutil.Process) -> float:
    # The id that clock_getcpuclockid(3) gives. /proc counts in ticks, longer than many pings.
    clock = (~process.pid << 3) | 2
    times = process.cpu_times()
    return time.clock_gettime(clock) + times.children_user + times.children_system
