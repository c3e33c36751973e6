"""A real cgroup with limits, in version 1 or 2. It needs root."""

import os
import tempfile
from functools import partial
from pathlib import Path
from typing import Self

from harness.kernel import prune_cgroup
from harness.waiting import wait_for

_PERIOD = 100_000


def _parent(controller: str) -> Path:
    """This process's group or, in version 2, the nearest above it whose children take limits."""
    mounts = [line.split() for line in Path("/proc/mounts").read_text().splitlines()]
    groups = [line.split(":", 2) for line in Path("/proc/self/cgroup").read_text().splitlines()]
    for _, names, path in groups:
        if controller in names.split(","):
            fitting = (m for m in mounts if m[2] == "cgroup" and controller in m[3].split(","))
            return Path(next(fitting)[1] + path)
    own = Path(next(m[1] for m in mounts if m[2] == "cgroup2") + groups[-1][2])
    for group in (own, *own.parents):
        offered = group / "cgroup.subtree_control"
        if offered.exists() and controller in offered.read_text().split():
            return group
    raise RuntimeError(f"no cgroup above {own} offers the {controller} controller")


class Cgroup:
    """The limits are on an outer group, and processes run in an inner one that has none."""

    def __init__(self) -> None:
        parents = {controller: _parent(controller) for controller in ("cpu", "memory")}
        prefix = f"pinch-limits-{os.getpid()}-"
        made = {top: Path(tempfile.mkdtemp(prefix=prefix, dir=top)) for top in {*parents.values()}}
        self._cpu, self._memory = (made[top] for top in parents.values())
        for outer in made.values():
            (outer / "inner").mkdir()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        for outer in {self._cpu, self._memory}:
            wait_for(partial(prune_cgroup, outer), f"{outer} to empty")

    @property
    def wrapper(self) -> list[str]:
        """The words that make a command run inside."""
        join = 'echo $$ >"$1/inner/cgroup.procs" && echo $$ >"$2/inner/cgroup.procs"'
        return [
            "sh",
            "-c",
            f'{join} && shift 2 && exec "$@"',
            "sh",
            f"{self._cpu}",
            f"{self._memory}",
        ]

    def limit_cpus(self, cpus: float) -> None:
        if (self._cpu / "cpu.max").exists():
            (self._cpu / "cpu.max").write_text(f"{int(cpus * _PERIOD)} {_PERIOD}")
        else:
            (self._cpu / "cpu.cfs_quota_us").write_text(str(int(cpus * _PERIOD)))

    def limit_memory(self, mebibytes: int) -> None:
        """With no swap to escape to."""
        for name, value in [
            ("memory.max", mebibytes << 20),
            ("memory.swap.max", 0),
            ("memory.limit_in_bytes", mebibytes << 20),
            ("memory.swappiness", 0),
        ]:
            if (self._memory / name).exists():
                (self._memory / name).write_text(str(value))
