"""Watching a scheduler, through its master or without one."""

import json
from pathlib import Path
from typing import Any

from harness import wait_for
from harness.minion import Minion


def returns(minion: Minion, since: int = 0, **wanted: Any) -> list[dict[str, Any]]:
    """The returns so far that have these fields."""
    events = minion.master.events.matching(f"salt/job/*/ret/{minion.id}", since)
    return [event.data for event in events if all(event.data.get(k) == wanted[k] for k in wanted)]


def first_return(minion: Minion, since: int = 0, **wanted: Any) -> dict[str, Any]:
    return wait_for(lambda: returns(minion, since, **wanted), f"a return with {wanted}")[0]


def call(minion: Minion, *words: str) -> Any:
    """The value of a `pinch call`, which asks the running agent's scheduler."""
    done = minion.call("--local", "--out=json", *words)
    assert done.stdout, done.stderr
    return json.loads(done.stdout)["local"]


class Tally:
    """A job that adds a line to a file each time it runs."""

    def __init__(self, path: Path) -> None:
        self.path = path

    def job(self, **settings: Any) -> dict[str, Any]:
        return {"function": "cmd.run", "args": [f"A=1 echo run >>{self.path}"], **settings}

    @property
    def count(self) -> int:
        return len(self.path.read_text().split()) if self.path.exists() else 0

    def wait_for(self, count: int) -> None:
        wait_for(lambda: self.count >= count, f"{count} runs of {self.path.name}")
