"""Salt's YAML, by way of the agent, since the device need not have PyYAML."""

from __future__ import annotations

from typing import IO, Any

from .._pinch.channel import ask
from ..exceptions import CommandExecutionError
from .stringutils import to_str


class YAMLError(Exception): ...


def safe_load(stream: Any) -> Any:
    try:
        return ask("load_yaml", to_str(stream.read() if hasattr(stream, "read") else stream))
    except CommandExecutionError as error:
        raise YAMLError(str(error)) from None


def safe_dump(
    data: Any,
    stream: IO[str] | None = None,
    *,
    default_flow_style: bool | None = None,
    sort_keys: bool = True,
    width: int | None = None,
    indent: int | None = None,
    allow_unicode: bool = True,
) -> str | None:
    style = default_flow_style, sort_keys, width or 80, indent or 2, allow_unicode
    text: str = ask("dump_yaml", data, *style)
    if stream is None:
        return text
    stream.write(text)
    return None


load, dump = safe_load, safe_dump
