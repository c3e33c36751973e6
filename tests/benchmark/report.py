"""The figures as a Markdown table, and the machine that they are from."""

import os
import platform
import re
from collections.abc import Sequence
from pathlib import Path

import psutil

from benchmark.rows import Row

_VERDICTS = {True: "yes", False: "NO", None: "not measured"}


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
    """A column for each value, one for the ratio of each later value to the first, and targets."""
    ours, *peers = dict.fromkeys(name for row in rows for name in row.values)
    judged = any(row.targets for row in rows)
    heading = [title, ours, *peers, *(f"{peer} / {ours}" for peer in peers)]
    lines = [heading + ["Target", "Met"] * judged]
    for row in rows:
        cells = [row.label, *map(row.figure, [ours, *peers])]
        cells += [_ratio(row, peer, ours) for peer in peers]
        if judged:
            cells.append("; ".join(map(str, row.targets)))
            cells.append("; ".join(_VERDICTS[target.met(row.values)] for target in row.targets))
        lines.append(cells)
    first, *widths = (max(map(len, column)) for column in zip(*lines, strict=True))
    lines.insert(1, ["-" * first, *("-" * (width - 1) + ":" for width in widths)])
    return "\n".join(
        f"| {' | '.join([label.ljust(first), *map(str.rjust, cells, widths)])} |"
        for label, *cells in lines
    )


def _ratio(row: Row, peer: str, ours: str) -> str:
    if row.relative or peer not in row.values or not row.values[ours]:
        return "-"
    ratio = row.values[peer] / row.values[ours]
    return f"{ratio:,.{1 if ratio > 2 else 2}f}"
