"""A master's event bus, and the jobs and returns that are seen on it."""

import threading
from collections.abc import Callable, Collection
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from typing import Any

from harness.waiting import DEADLINE


@dataclass(frozen=True)
class Event:
    tag: str
    data: Any


class Events:
    """Every event since the master first started. Tags are matched as globs."""

    def __init__(self) -> None:
        self._events: list[Event] = []
        self._changed = threading.Condition()

    def add(self, event: Event) -> None:
        with self._changed:
            self._events.append(event)
            self._changed.notify_all()

    def clear(self) -> None:
        """Forgets every event, which spoils every mark."""
        with self._changed:
            self._events.clear()

    def mark(self) -> int:
        """The present moment, to pass as `since`."""
        return len(self._events)

    def matching(self, tag: str, since: int = 0) -> list[Event]:
        """The events that have arrived so far."""
        return [event for event in self._events[since:] if fnmatchcase(event.tag, tag)]

    def await_returns(self, jids: Collection[str], since: int) -> list["Return"]:
        """The returns of many jobs as they came, repeated ones too. Fails once none is coming."""
        wanted, missing, found = set(jids), set(jids), []
        with self._changed:
            while missing:
                if since == self.mark() and not self._changed.wait(DEADLINE):
                    raise TimeoutError(f"{len(missing)} of {len(wanted)} jobs did not return")
                for event in self.matching("salt/job/*/ret/*", since):
                    if event.data["jid"] in wanted:
                        missing.discard(event.data["jid"])
                        found.append(Return.from_event(event))
                since = self.mark()
        return found

    def find(
        self,
        tag: str,
        since: int = 0,
        where: Callable[[Any], bool] = lambda _: True,
        timeout: float = 0,
    ) -> Event | None:
        """The first event whose data satisfies `where`, if one comes within `timeout`."""

        def first() -> Event | None:
            return next((event for event in self.matching(tag, since) if where(event.data)), None)

        with self._changed:
            return self._changed.wait_for(first, timeout)

    def wait(
        self,
        tag: str,
        since: int = 0,
        where: Callable[[Any], bool] = lambda _: True,
        timeout: float = DEADLINE,
    ) -> Event:
        """As `find`, but the event must come."""
        if event := self.find(tag, since, where, timeout):
            return event
        raise TimeoutError(f"waited {timeout:g} s for the event {tag}")


@dataclass(frozen=True)
class Return:
    """One minion's answer to a job. `load` is all that it sent."""

    value: Any
    retcode: Any
    success: Any
    jid: str
    load: dict[str, Any] = field(repr=False)

    @classmethod
    def from_event(cls, event: Event) -> "Return":
        load = event.data
        return cls(load["return"], load.get("retcode"), load.get("success"), load["jid"], load)


@dataclass(frozen=True)
class Job:
    """A published job. `minions` are those that the master expects to answer."""

    jid: str
    minions: list[str]
    events: Events = field(repr=False)
    since: int = field(repr=False)

    def wait(self, minion_id: str | None = None, timeout: float = DEADLINE) -> Return:
        """The return of that minion, or the first of any."""
        tag = f"salt/job/{self.jid}/ret/{minion_id or '*'}"
        return Return.from_event(self.events.wait(tag, self.since, timeout=timeout))

    def wait_all(self, timeout: float = DEADLINE) -> dict[str, Return]:
        """The returns of all the expected minions, by id."""
        return {minion_id: self.wait(minion_id, timeout) for minion_id in self.minions}

    def returns(self) -> list[Return]:
        """The returns that have arrived so far, repeated ones included."""
        events = self.events.matching(f"salt/job/{self.jid}/ret/*", self.since)
        return [Return.from_event(event) for event in events]
