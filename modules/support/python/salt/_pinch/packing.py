"""As much of MessagePack as the agent's values need."""

from __future__ import annotations

import struct
from collections.abc import Iterator, Mapping, MappingView, Set
from itertools import chain
from typing import Any

CONSTANTS = {0xC0: None, 0xC2: False, 0xC3: True}
NUMBERS = dict(zip(range(0xCA, 0xD4), "fdBHIQbhiq"))
#: For each code that a length follows: the format of that, and the type.
SIZED: dict[int, tuple[str, type]] = {
    code: (width, kind)
    for first, widths, kind in [
        (0xC4, "BHI", bytes),
        (0xD9, "BHI", str),
        (0xDC, "HI", list),
        (0xDE, "HI", dict),
    ]
    for code, width in enumerate(widths, first)
}


def pack(value: Any) -> bytearray:
    packed = bytearray()
    _pack(value, packed)
    return packed


def _pack(value: Any, out: bytearray) -> None:
    if isinstance(value, str):
        data = value.encode(errors="surrogateescape")
        out += struct.pack(">BI", 0xDB, len(data)) + data
    elif value is None or isinstance(value, bool):
        out.append(0xC0 if value is None else 0xC2 + value)
    elif isinstance(value, int):
        if -(2**63) <= value < 2**63:
            out += struct.pack(">Bq", 0xD3, value)
        else:
            _pack(str(value), out)
    elif isinstance(value, float):
        out += struct.pack(">Bd", 0xCB, value)
    elif isinstance(value, (bytes, bytearray)):
        out += struct.pack(">BI", 0xC6, len(value)) + value
    elif isinstance(value, Mapping):
        entries = list(value.items())
        out += struct.pack(">BI", 0xDF, len(entries))
        for item in chain.from_iterable(entries):
            _pack(item, out)
    elif isinstance(value, (list, tuple, Set, MappingView, Iterator, range)):
        items = list(value)  # type: ignore[arg-type]
        out += struct.pack(">BI", 0xDD, len(items))
        for item in items:
            _pack(item, out)
    elif hasattr(value, "isoformat"):
        _pack(value.isoformat(), out)
    else:
        raise TypeError(
            f"an object of the type {type(value).__name__} cannot leave Python;"
            " use text, numbers, lists and dicts"
        )


def unpack(data: bytes) -> Any:
    place = 0

    def number(form: str) -> Any:
        nonlocal place
        (found,) = struct.unpack_from(">" + form, data, place)
        place += struct.calcsize(">" + form)
        return found

    def value() -> Any:
        nonlocal place
        code = data[place]
        place += 1
        kind: type
        if code < 0x80 or code >= 0xE0:
            return code if code < 0x80 else code - 0x100
        if code < 0xA0:
            length, kind = code & 0x0F, dict if code < 0x90 else list
        elif code < 0xC0:
            length, kind = code & 0x1F, str
        elif code in SIZED:
            width, kind = SIZED[code]
            length = number(width)
        else:
            return CONSTANTS[code] if code in CONSTANTS else number(NUMBERS[code])
        if kind is list:
            return [value() for _ in range(length)]
        if kind is dict:
            return {_hashable(value()): value() for _ in range(length)}
        place += length
        raw = data[place - length : place]
        return raw.decode() if kind is str else raw

    return value()


def _hashable(key: Any) -> Any:
    return tuple(map(_hashable, key)) if isinstance(key, list) else key
