"""What the tests of a fleet's own code share."""

import json
import sys
from collections.abc import Mapping
from pathlib import Path
from textwrap import dedent
from typing import Any

from harness import Minion
from harness.tree import Tree


def write_all(tree: Tree, files: Mapping[str, str]) -> None:
    for name, text in files.items():
        tree.write(name, dedent(text).lstrip("\n"))


class Interpreter:
    """A `python_interpreter` that notes each start, and sees no Salt and no PyYAML."""

    def __init__(self, folder: Path) -> None:
        self.path, self._log = folder / "python3", folder / "starts"
        self._log.touch()
        self.path.write_text(f'#!/bin/sh\necho $$ >>{self._log}\nexec {sys.executable} -S "$@"\n')
        self.path.chmod(0o755)

    def take_starts(self) -> list[int]:
        """The process ids since the last time."""
        pids = self._log.read_text().split()
        self._log.write_text("")
        return list(map(int, pids))


def attempt(minion: Minion, *words: str) -> tuple[Any, str]:
    """The value of a `pinch call`, if it has one, and its standard error."""
    done = minion.call("--out=json", *words)
    return json.loads(done.stdout)["local"] if done.stdout else None, done.stderr
