"""Pinch and a stock minion with the same beacons."""

import importlib.util
from pathlib import Path
from typing import Any

from harness import Minion, wait_for


def stock_libraries(folder: Path) -> dict[str, str]:
    """The environment that gives a stock minion what two of its beacons import."""
    folder.mkdir()
    for name in ("pyinotify", "pyroute2"):
        spec = importlib.util.find_spec(name)
        assert spec and spec.origin
        found = Path(spec.origin).parent if spec.submodule_search_locations else Path(spec.origin)
        (folder / found.name).symlink_to(found)
    return {"PYTHONPATH": str(folder)}


def fired(minion: Minion, name: str, since: int = 0) -> list[tuple[str, dict[str, Any]]]:
    """A beacon's events so far, each as the end of its tag and what the beacon said."""
    prefix = f"salt/beacon/{minion.id}/{name}/"
    events = minion.master.events.matching(f"{prefix}*", since)
    assert all(event.data["id"] == minion.id for event in events if len(event.data) > 1)
    return [
        (
            event.tag.removeprefix(prefix),
            {k: v for k, v in event.data.items() if k not in ("id", "_stamp")},
        )
        for event in events
    ]


def wait_for_events(minion: Minion, name: str, count: int = 1, since: int = 0) -> list[Any]:
    wait_for(lambda: len(fired(minion, name, since)) >= count, f"{count} of {name} ({minion.name})")
    return fired(minion, name, since)
