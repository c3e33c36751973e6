"""Functions under other names."""

from __future__ import annotations

from functools import update_wrapper
from types import FunctionType
from typing import Any, Callable


def alias_function(fun: Callable[..., Any], name: str, doc: str | None = None) -> Any:
    alias = update_wrapper(lambda *args, **kwargs: fun(*args, **kwargs), fun)
    alias.__name__ = name
    alias.__doc__ = (
        doc or f"\nThis function is an alias of ``{fun.__name__}``.\n{fun.__doc__ or ''}"
    )
    return alias


def namespaced_function(function: FunctionType, global_dict: dict[str, Any]) -> FunctionType:
    """A copy that sees the variables of another module, such as its `__salt__`."""
    for name, value in function.__globals__.items():
        global_dict.setdefault(name, value)
    code, defaults = function.__code__, function.__defaults__
    moved = FunctionType(code, global_dict, function.__name__, defaults, function.__closure__)
    moved.__kwdefaults__ = function.__kwdefaults__
    vars(moved).update(vars(function))
    return moved
