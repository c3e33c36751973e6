"""Events for the master. Pinch has no bus of its own for a module to listen to."""

from __future__ import annotations

from typing import Any

from .._pinch.dunders import salt
from ..exceptions import CommandExecutionError


def tagify(suffix: Any = "", prefix: str = "", base: str = "salt") -> str:
    parts = [base, prefix, *(suffix if isinstance(suffix, list) else [suffix])]
    return "/".join(str(part) for part in parts if part)


class Event:
    def __init__(self, *args: Any, **kwargs: Any) -> None: ...

    def __enter__(self) -> Event:
        return self

    def __exit__(self, *_: object) -> None: ...

    def destroy(self) -> None: ...

    def fire_master(self, data: Any, tag: str, timeout: Any = None) -> Any:
        return salt["event.fire_master"](data, tag)

    def fire_event(self, data: Any, tag: str, timeout: Any = None) -> Any:
        return salt["event.fire"](data, tag)

    def get_event(self, *args: Any, **kwargs: Any) -> None:
        raise CommandExecutionError("Pinch has no event bus of its own to listen to")

    iter_events = get_event


get_event = MinionEvent = Event
