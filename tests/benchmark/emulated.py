"""The memory of the ARM builds under qemu-user, without the emulator's own."""

import re
import subprocess
import time
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from benchmark import usage, work
from benchmark.bench import Bench
from benchmark.rows import Figures, Row, WithinTimes
from harness import PROJECT, Master, PinchMinion

# The emulator is told to put all of the agent's memory here, and keeps its own elsewhere.
_BASE, _SPAN = 64 << 30, 4 << 30
_CONFINED = {
    # A 32-bit program has that span anyway.
    "armhf": {"QEMU_GUEST_BASE": hex(_BASE)},
    "arm64": {"QEMU_GUEST_BASE": hex(_BASE), "QEMU_RESERVED_VA": hex(_SPAN)},
}

_MAPPING = re.compile(
    r"^(\w+)-(\w+) (\S{4}) \w+ \S+ (\d+).*?^Anonymous: +(\d+)",
    re.MULTILINE | re.DOTALL,
)


def packaged_build(architecture: str) -> Path:
    """Builds what goes into that package, and gives the program."""
    folder = subprocess.check_output([PROJECT / "cross/build", architecture], text=True)
    return Path(folder.strip()) / "bin/pinch"


class EmulatedMinion(PinchMinion):
    def __init__(
        self, master: Master, architecture: str, binary: Path, env: dict[str, str], **options: Any
    ) -> None:
        super().__init__(master, env=env, **options)
        self._command: list[str | Path] = [PROJECT / "cross/run", architecture, binary]

    def _daemon_command(self) -> list[str | Path]:
        return [*self._command, "run"]


class _Mapping(NamedTuple):
    start: int
    end: int
    access: str
    is_file: bool
    anonymous_kib: int


def _mappings(smaps: str) -> list[_Mapping]:
    mappings: list[_Mapping] = []
    for start, end, access, inode, anonymous in _MAPPING.findall(smaps):
        mapping = _Mapping(int(start, 16), int(end, 16), access, inode != "0", int(anonymous))
        # The kernel lists a mapping again if it grows while the file is being read.
        while mappings and mappings[-1].start >= mapping.start:
            mappings.pop()
        mappings.append(mapping)
    return mappings


def guest_memory_kib(smaps: str) -> Counter[str]:
    memory: Counter[str] = Counter()
    for start, end, access, is_file, anonymous in _mappings(smaps):
        # What the agent has not mapped is reserved, without access.
        if _BASE <= start < _BASE + _SPAN and not access.startswith("---"):
            size = (end - start) // 1024
            memory["heap and stacks"] += 0 if is_file else anonymous
            memory["all anonymous memory"] += anonymous
            memory["mapped files"] += size if is_file else 0
            memory["all mappings"] += size
    if not memory:
        raise RuntimeError("The emulator has not put the agent where it was told to")
    return memory


def _measure(bench: Bench, architecture: str) -> dict[str, float]:
    builds = bench.settings.arm_builds
    binary = builds / architecture / "bin/pinch" if builds else packaged_build(architecture)
    env = _CONFINED[architecture]
    with bench.enrol(EmulatedMinion, architecture=architecture, binary=binary, env=env) as minion:
        minion.start()
        time.sleep(bench.settings.settle)
        smaps = Path(f"/proc/{minion.pid}/smaps")
        idle = guest_memory_kib(smaps.read_text())
        with usage.Peak(lambda: guest_memory_kib(smaps.read_text()), interval=0.01) as peak:
            for changed in (work.FILES, 0):
                work.check_states(architecture, minion.run("state.apply"), work.FILES, changed)
        work.check_files(architecture, work.output_of(minion))
    moments: dict[str, Figures] = {"Idle": idle, "Peak in the state run": peak.values}
    return {
        f"{moment}: {what}, KiB": size
        for moment, sizes in moments.items()
        for what, size in sizes.items()
    }


def arm_memory(bench: Bench) -> Iterator[Row]:
    """Memory of the ARM builds under emulation."""
    narrow, wide = _measure(bench, "armhf"), _measure(bench, "arm64")
    for label in narrow:
        values = {"armv7": narrow[label], "aarch64": wide[label]}
        yield Row(label, values, targets=[WithinTimes("aarch64", 1.5, "armv7")])
