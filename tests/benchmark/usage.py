"""What a process and its descendants use, as the kernel counts it."""

import time
from collections import Counter
from pathlib import Path

import psutil

from harness import Process


def memory_kib(process: Process) -> Counter[str]:
    """The fields of `smaps_rollup` (`Rss`, `Pss`...), summed."""
    total: Counter[str] = Counter()
    for member in living(process):
        for line in Path(f"/proc/{member.pid}/smaps_rollup").read_text().splitlines()[1:]:
            name, amount, _unit = line.split()
            total[name.removesuffix(":")] += int(amount)
    return total


def living(process: Process) -> list[psutil.Process]:
    return [member for member in process.family() if member.status() != psutil.STATUS_ZOMBIE]


def wake_ups(process: Process) -> Counter[int]:
    """How often each thread has gone to sleep, and so been woken."""
    return Counter(
        {
            thread.id: psutil.Process(thread.id).num_ctx_switches().voluntary
            for member in living(process)
            for thread in member.threads()
        }
    )


def cpu_seconds(process: Process) -> float:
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
