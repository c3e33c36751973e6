"""What differs between two dicts."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any


class DictDiffer:
    def __init__(self, current_dict: Mapping[Any, Any], past_dict: Mapping[Any, Any]) -> None:
        self.current_dict, self.past_dict = current_dict, past_dict
        self.intersect = set(current_dict) & set(past_dict)

    def added(self) -> set[Any]:
        return set(self.current_dict) - self.intersect

    def removed(self) -> set[Any]:
        return set(self.past_dict) - self.intersect

    def changed(self) -> set[Any]:
        return {key for key in self.intersect if self.current_dict[key] != self.past_dict[key]}

    def unchanged(self) -> set[Any]:
        return self.intersect - self.changed()


diff = DictDiffer


def deep_diff(old: Mapping[Any, Any], new: Mapping[Any, Any], ignore: Any = None) -> dict[str, Any]:
    def only_in(ours: Mapping[Any, Any], theirs: Mapping[Any, Any]) -> dict[Any, Any]:
        found = {}
        for key, value in ours.items():
            if key in (ignore or ()) or (key in theirs and theirs[key] == value):
                continue
            other = theirs.get(key)
            if isinstance(value, Mapping) and isinstance(other, Mapping):
                value, other = only_in(value, other), only_in(other, value)
                if value == other:
                    continue
            found[key] = value
        return found

    sides = {"old": only_in(old, new), "new": only_in(new, old)}
    return {side: found for side, found in sides.items() if found}
