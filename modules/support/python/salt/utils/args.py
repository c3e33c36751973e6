"""Arguments of functions."""

from __future__ import annotations

import shlex
from typing import Any, Callable

from ..exceptions import SaltInvocationError
from . import yaml
from .data import is_true


def clean_kwargs(**kwargs: Any) -> dict[str, Any]:
    return {key: value for key, value in kwargs.items() if not key.startswith("__")}


def invalid_kwargs(invalid_kwargs: Any, raise_exc: bool = True) -> str:
    if isinstance(invalid_kwargs, dict):
        invalid_kwargs = [f"{key}={value}" for key, value in invalid_kwargs.items()]
    message = "The following keyword arguments are not valid: " + ", ".join(invalid_kwargs)
    if raise_exc:
        raise SaltInvocationError(message)
    return message


def shlex_split(s: Any, **kwargs: Any) -> Any:
    return shlex.split(s, **kwargs) if isinstance(s, str) else s


def split_input(val: Any, mapper: Callable[[Any], Any] | None = None) -> list[Any]:
    items = val if isinstance(val, list) else [item.strip() for item in str(val).split(",")]
    return list(map(mapper, items) if mapper else items)


def test_mode(**kwargs: Any) -> bool:
    return any(key.lower() == "test" and is_true(value) for key, value in kwargs.items())


def yamlify_arg(arg: Any) -> Any:
    """Reads a word as the command line does."""
    if not isinstance(arg, str) or arg.strip() in ("", "---", "...", "|", "!"):
        return arg
    if set(arg) & set("\t\r\n") or ("_" in arg and not arg.strip().strip("0123456789_")):
        return arg
    try:
        value = None if arg == "None" else yaml.safe_load(arg)
    except yaml.YAMLError:
        return arg
    if "#" in arg:
        return arg if value is None or isinstance(value, str) else value
    is_block = isinstance(value, (dict, list)) and not arg.startswith(("{", "["))
    return arg if is_block else value
