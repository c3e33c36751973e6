"""What masters and minions have in common: a throwaway root, a daemon and its log."""

import re
import shutil
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any, ClassVar, Self, TypeVar

from harness.process import Process
from harness.tree import Content, Tree
from harness.waiting import DEADLINE, wait_for

T = TypeVar("T")


class Node:
    """A Salt installation under a temporary `root_dir`, which `close` or `with` removes."""

    #: Every node that is open or was closed a moment ago, for the report of a failed test.
    recent: ClassVar[list["Node"]] = []

    def __init__(self, name: str) -> None:
        self.name = name
        # Not under pytest's tmp_path: the path of a Unix socket holds only 107 bytes.
        self.root = Path(tempfile.mkdtemp(prefix="pinch-"))
        self.root.chmod(0o755)
        self.config = Tree(self.root / "etc/salt")
        self.file_roots = Tree(self.root / "srv/salt")
        self.pillar_roots = Tree(self.root / "srv/pillar")
        self.closed = False
        self._log_file = self.root / "console.log"
        self._last_log = ""
        self._pillar_top: dict[str, list[str]] = {}
        self._process: Process | None = None
        Node.recent.append(self)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @property
    def process(self) -> Process:
        if self._process is None:
            raise RuntimeError(f"{self.name} has not been started")
        return self._process

    @property
    def pid(self) -> int:
        return self.process.pid

    @property
    def running(self) -> bool:
        return self._process is not None and self._process.running

    @property
    def log(self) -> str:
        """All that the daemon has printed, over all its starts."""
        if self._log_file.exists():
            return self._log_file.read_text(errors="replace")
        return self._last_log

    def wait_for_log(self, pattern: str, timeout: float = DEADLINE) -> re.Match[str]:
        """Waits until a regular expression matches somewhere in the log."""
        return wait_for(
            lambda: re.search(pattern, self.log), f"{pattern!r} in the log of {self.name}", timeout
        )

    def set_pillar(self, target: str, data: Content) -> None:
        """Gives `data` to the minions that match the glob `target`. Rewrites the top file."""
        sls = self._pillar_top.setdefault(target, [f"harness{len(self._pillar_top)}"])[0]
        self.pillar_roots.write(f"{sls}.sls", data)
        self.pillar_roots.write("top.sls", {"base": self._pillar_top})

    def kill(self) -> None:
        """Ends the daemon and all its children at once, as a power cut would."""
        if self._process is not None:
            self._process.kill()

    def close(self) -> None:
        """Ends the daemon and removes its files."""
        if not self.closed:
            self.kill()
            self._last_log = self.log
            self.closed = True
            shutil.rmtree(self.root, ignore_errors=True)

    def _common_options(self) -> dict[str, Any]:
        return {
            "root_dir": self.root,
            "file_roots": {"base": [self.file_roots.path]},
            "pillar_roots": {"base": [self.pillar_roots.path]},
            # It asks the resolver about every address of the machine.
            "enable_fqdns_grains": False,
        }

    def _wait_while_running(self, condition: Callable[[], T | None], what: str) -> T:
        def check() -> T | None:
            if not self.running:
                raise RuntimeError(f"{self.name} exited before {what}:\n{self.log}")
            return condition()

        return wait_for(check, f"{what} ({self.name})")
