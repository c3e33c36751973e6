"""The CPU time and peak RSS of a whole run of a program, from rusage."""

import contextlib
import statistics
import subprocess
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path

import psutil

from harness import Process
from harness.process import Command, run_to_end


@dataclass(frozen=True)
class Cost:
    milliseconds: float
    peak_kib: float


def median(costs: Iterable[Cost]) -> Cost:
    times, peaks = zip(*((cost.milliseconds, cost.peak_kib) for cost in costs), strict=True)
    return Cost(statistics.median(times), statistics.median(peaks))


class Meter:
    """Measures one program at a time. It keeps its files in `folder`."""

    def __init__(self, folder: Path, patience: float) -> None:
        program, self._report = folder / "meter", folder / "meter.report"
        subprocess.run(["cc", "-O", "-o", program, Path(__file__).with_name("meter.c")], check=True)
        self._patience = patience
        #: The words to put before a daemon's command.
        self.wrapper = [str(program), str(self._report)]

    def run(self, command: Command, env: Mapping[str, str] | None = None) -> tuple[Cost, str]:
        """The cost and the output of a command that must succeed."""
        done = run_to_end([*self.wrapper, *command], env, timeout=self._patience)
        if done.returncode != 0:
            output = done.stdout[-2000:] + done.stderr[-2000:]
            raise RuntimeError(f"{command[0]} ended with status {done.returncode}:\n{output}")
        return self._take(), done.stdout

    def cut_short(self, wrapped: Process) -> Cost:
        """Kills a daemon, so that what an orderly stop would take does not count."""
        while members := wrapped.family()[1:]:
            for member in members:
                with contextlib.suppress(psutil.NoSuchProcess):
                    member.kill()
            psutil.wait_procs(members, timeout=1)
        wrapped.wait()
        return self._take()

    def _take(self) -> Cost:
        microseconds, peak_kib = map(int, self._report.read_text().split())
        self._report.unlink()
        return Cost(microseconds / 1000, peak_kib)
