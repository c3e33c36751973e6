"""Comparing version numbers."""

from __future__ import annotations

import re
from functools import total_ordering
from typing import Any, Callable

#: For each operator, the signs of a comparison that satisfy it.
_SIGNS = {"<": [-1], "<=": [-1, 0], "==": [0], "!=": [-1, 1], ">=": [0, 1], ">": [1]}


@total_ordering
class LooseVersion:
    """Runs of digits and of letters, compared in turn. Letters come before any number."""

    def __init__(self, vstring: Any) -> None:
        self.vstring = str(vstring)
        parts = re.findall(r"\d+|[a-z]+|[^\da-z.]+", self.vstring)
        self.version = [int(part) if part.isdigit() else part for part in parts]

    def _key(self) -> list[tuple[bool, Any]]:
        return [(isinstance(part, int), part) for part in self.version]

    def __eq__(self, other: object) -> bool:
        return self._key() == type(self)(other)._key()

    def __lt__(self, other: object) -> bool:
        return self._key() < type(self)(other)._key()

    def __str__(self) -> str:
        return self.vstring


class Version(LooseVersion):
    """A release such as `1.2.0rc1`: zeros at its end do not count, and a candidate is earlier."""

    def _key(self) -> list[tuple[bool, Any]]:
        found = re.fullmatch(r"v?(\d+(?:\.\d+)*?)(?:\.0+)*(?:[-.]?([a-z]+)(\d*))?", self.vstring)
        if not found:
            raise ValueError(f"Invalid version: '{self.vstring}'")
        stage = ["dev", "a", "b", "rc", None, "post"].index(found[2])
        release = [(True, int(part)) for part in found[1].split(".")]
        return [*release, (False, stage), (False, int(found[3] or 0))]


def version_cmp(pkg1: Any, pkg2: Any, ignore_epoch: bool = False) -> int:
    one, other = (
        LooseVersion(str(it).split(":", 1)[-1] if ignore_epoch else it) for it in (pkg1, pkg2)
    )
    return (one > other) - (one < other)


def compare(
    ver1: Any = "",
    oper: str = "==",
    ver2: Any = "",
    cmp_func: Callable[..., int | None] | None = None,
    ignore_epoch: bool = False,
) -> bool:
    order = (cmp_func or version_cmp)(ver1, ver2, ignore_epoch=ignore_epoch)
    return order is not None and (order > 0) - (order < 0) in _SIGNS.get(oper, [])
