"""The figures as a Markdown table, and the machine that they are from."""

import os
import platform
import re
from collections.abc import Sequence
from pathlib import Path

import psutil

from benchmark.measures import Row


def machine() -> str:
    cpuinfo = Path("/proc/cpuinfo").read_text()
    # A Raspberry Pi names its board in the last of these.
    models = re.findall(r"^(?:model name|Model)\s*: (.*)", cpuinfo, re.MULTILINE)
    return (
        f"{models[-1] if models else 'unknown CPU'} ({platform.machine()}), "
        f"{os.cpu_count()} cores, {psutil.virtual_memory().total / 2**30:.1f} GiB, "
        f"{platform.freedesktop_os_release()['PRETTY_NAME']}, Linux {platform.release()}"
    )


def table(rows: Sequence[Row], title: str = "Measure") -> str:
    """A column for each value, then one for the ratio of each later value to the first."""
    ours, *peers = rows[0].values
    lines = [[title, ours, *peers, *(f"{peer} / {ours}" for peer in peers)]]
    for row in rows:
        figures = [f"{value:,.{row.decimals}f}" for value in row.values.values()]
        ratios = [_ratio(row.values[peer], row.values[ours]) for peer in peers]
        lines.append([row.label, *figures, *ratios])
    first, *widths = (max(map(len, column)) for column in zip(*lines, strict=True))
    lines.insert(1, ["-" * first, *("-" * (width - 1) + ":" for width in widths)])
    return "\n".join(
        f"| {' | '.join([label.ljust(first), *map(str.rjust, cells, widths)])} |"
        for label, *cells in lines
    )


def _ratio(theirs: float, ours: float) -> str:
    return f"{theirs / ours:,.{1 if theirs > 2 * ours else 2}f}" if ours else "-"
