"""What the measures share: the settings, and agents that are started when first needed."""

import tempfile
import time
from collections import Counter
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, TypeVar

from benchmark import usage, work
from benchmark.cfengine import CFEngine
from benchmark.meter import Meter
from benchmark.rows import CFENGINE, PINCH, SALT
from harness import Master, Minion, PinchMinion, StockMinion

T = TypeVar("T")
M = TypeVar("M", bound=Minion)


@dataclass(frozen=True)
class Settings:
    """`tests/bench --help` explains them."""

    pinch: Path
    peers: list[str]
    settle: float
    rest: float
    window: float
    pings: int
    burst: int
    repeats: int
    states: int
    patience: float
    flood: int
    soak: int
    arm_builds: Path | None


class Bench:
    def __init__(self, settings: Settings, cleanup: ExitStack) -> None:
        self.settings = settings
        self._cleanup = cleanup
        #: By column heading, with Pinch first.
        self.kinds: dict[str, type[PinchMinion | StockMinion]] = {PINCH: PinchMinion}
        if SALT in settings.peers:
            self.kinds[SALT] = StockMinion
        self.cfengine = CFEngine(cleanup) if CFENGINE in settings.peers else None
        self._residents = cleanup.enter_context(ExitStack())

    @cached_property
    def meter(self) -> Meter:
        folder = self._cleanup.enter_context(tempfile.TemporaryDirectory(prefix="pinch-"))
        return Meter(Path(folder), self.settings.patience)

    @cached_property
    def master(self) -> Master:
        # Without its job cache the master publishes faster, and a soak does not fill the disk.
        master = self._cleanup.enter_context(Master(job_cache=False))
        work.write_highstate(master.file_roots)
        return master.start()

    def enrol(self, kind: type[M], **options: Any) -> M:
        """A minion of the master with the highstate's pillar, for the caller to start and close."""
        minion = kind(self.master, **options)
        self.master.set_pillar(minion.id, work.pillar_of(minion))
        return minion

    @cached_property
    def minions(self) -> dict[str, Minion]:
        """Those that run from one measure to the next."""
        enter = self._residents.enter_context
        return {name: enter(self.enrol(kind)).start() for name, kind in self.kinds.items()}

    @cached_property
    def daemons(self) -> dict[str, usage.Family]:
        """The processes of `minions` and of CFEngine, once they have settled."""
        daemons: dict[str, usage.Family] = {name: it.process for name, it in self.minions.items()}
        if self.cfengine:
            self.cfengine.start(self._residents)
            daemons[CFENGINE] = self.cfengine
        time.sleep(self.settings.settle)
        return daemons

    @cached_property
    def idle_memory(self) -> dict[str, Counter[str]]:
        return self.each_daemon(usage.memory_kib)

    def each_minion(self, measure: Callable[[Minion], T]) -> dict[str, T]:
        return {name: measure(minion) for name, minion in self.minions.items()}

    def each_daemon(self, measure: Callable[[usage.Family], T]) -> dict[str, T]:
        values = {name: measure(daemon) for name, daemon in self.daemons.items()}
        for minion in self.minions.values():
            if not minion.running:
                raise RuntimeError(f"{minion.name} has exited:\n{minion.log}")
        return values

    def dismiss_daemons(self) -> None:
        """A second Pinch would share their pages, and so halve its PSS."""
        self._residents.close()
