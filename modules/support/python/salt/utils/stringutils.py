"""Text and bytes."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Iterable
from contextlib import suppress
from fnmatch import fnmatch
from typing import Any, Callable

_PRINTABLE = bytes(range(32, 127)) + b"\n\r\t\f\b"


def _recode(method: Callable[[str, str], Any], encoding: Any, errors: str) -> Any:
    *others, last = encoding if isinstance(encoding, (list, tuple)) else [encoding or "utf-8"]
    for name in others:
        with suppress(UnicodeError):
            return method(name, errors)
    return method(last, errors)


def _check(s: Any) -> None:
    if not isinstance(s, (str, bytes, bytearray)):
        raise TypeError(f"expected str, bytes, or bytearray not {type(s)}")


def to_bytes(s: Any, encoding: Any = None, errors: str = "strict") -> bytes:
    _check(s)
    return bytes(_recode(s.encode, encoding, errors) if isinstance(s, str) else s)


def to_str(s: Any, encoding: Any = None, errors: str = "strict", normalize: bool = False) -> str:
    _check(s)
    text: str = s if isinstance(s, str) else _recode(s.decode, encoding, errors)
    return unicodedata.normalize("NFC", text) if normalize else text


to_unicode = to_str


def to_num(text: Any) -> Any:
    for kind in int, float:
        with suppress(ValueError):
            return kind(text)
    return text


def to_none(text: Any) -> Any:
    return text if str(text).strip() else None


def is_quoted(value: Any) -> str:
    quote = value[:1] if isinstance(value, str) else ""
    return quote if quote in ("'", '"') and value.endswith(quote) else ""


def dequote(value: Any) -> Any:
    return value[1:-1] if is_quoted(value) else value


def is_hex(value: Any) -> bool:
    with suppress(TypeError, ValueError):
        int(value, 16)
        return True
    return False


def is_binary(data: Any) -> bool:
    if not data or not isinstance(data, (str, bytes)):
        return False
    data = to_bytes(data)
    # The sample may end within a character.
    is_utf8 = "\ufffd" not in data.decode(errors="replace")[:-1]
    odd = data.translate(None, _PRINTABLE + (bytes(range(128, 255)) if is_utf8 else b""))
    return b"\0" in data or len(odd) > 0.3 * len(data)


def contains_whitespace(text: str) -> bool:
    return any(character.isspace() for character in text)


def human_to_bytes(size: Any, default_unit: str = "B", handle_metric: bool = False) -> int:
    text = str(size).strip().lower()
    text += default_unit.lower() if text[-1:].isdigit() else ""
    found = re.fullmatch(r"(\d+\.?\d*|\.\d+)\s*(?:b|([kmgtpezy])(i?b)?)", text)
    if not found:
        return 0
    base = 1000 if handle_metric and found[3] == "b" else 1024
    return int(to_num(found[1]) * base ** "bkmgtpezy".index(found[2] or "b"))


def expr_match(line: str, expr: str) -> bool:
    """As a glob, or else as a regular expression."""
    with suppress(re.error):
        return fnmatch(line, expr) or bool(re.match(rf"{expr}\Z", line))
    return False


def check_whitelist_blacklist(value: str, whitelist: Any = None, blacklist: Any = None) -> bool:
    def is_in(listed: Any) -> bool:
        return any(
            expr_match(value, it) for it in ([listed] if isinstance(listed, str) else listed)
        )

    return not is_in(blacklist or []) and (not whitelist or is_in(whitelist))


def get_diff(a: Iterable[Any], b: Iterable[Any], *args: Any, **kwargs: Any) -> str:
    from difflib import unified_diff

    old, new = ([to_str(line, ("utf-8", "latin-1")) for line in lines] for lines in (a, b))
    return "".join(unified_diff(old, new, *args, **kwargs))


def camel_to_snake_case(camel_input: str) -> str:
    return re.sub(r"(?<=[a-z])(?=[A-Z])|(?<=.)(?=[A-Z][a-z])", "_", camel_input).lower()


def snake_to_camel_case(snake_input: str, uppercamel: bool = False) -> str:
    first, *rest = snake_input.split("_")
    return "".join([first.capitalize() if uppercamel else first, *map(str.capitalize, rest)])
