"""Decorators for the functions of a module."""

from __future__ import annotations

import sys
from functools import wraps
from typing import Any, Callable

from ..._pinch.imports import submodule_getter

Function = Callable[..., Any]

__getattr__ = submodule_getter(__name__)


def depends(*dependencies: Any, fallback_function: Function | None = None) -> Function:
    """Leaves a function out unless each is `True`, or a name that its module has imported."""
    names = sys._getframe(1).f_globals
    is_met = all(it in names if isinstance(it, str) else it for it in dependencies)
    return lambda function: function if is_met else fallback_function


def memoize(func: Function) -> Function:
    results: dict[str, Any] = {}

    @wraps(func)
    def remembering(*args: Any, **kwargs: Any) -> Any:
        key = repr((args, sorted(kwargs.items())))
        if key not in results:
            results[key] = func(*args, **kwargs)
        return results[key]

    return remembering
