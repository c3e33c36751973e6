"""For code that builds its own `__salt__`. Each gives the job's, whatever the arguments."""

from typing import Any

from ._pinch import dunders


def minion_mods(opts: Any, *args: Any, **kwargs: Any) -> dunders.Functions:
    return dunders.salt


def states(opts: Any, *args: Any, **kwargs: Any) -> dunders.Functions:
    return dunders.states


def utils(opts: Any, *args: Any, **kwargs: Any) -> dunders.Utils:
    return dunders.utils


def grains(opts: Any, *args: Any, **kwargs: Any) -> dict[Any, Any]:
    return dunders.grains.copy()
