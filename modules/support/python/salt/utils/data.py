"""Nested lists and dicts."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from contextlib import suppress
from copy import deepcopy
from fnmatch import fnmatchcase
from typing import Any, Callable

from ..exceptions import SaltException
from . import dictupdate, yaml
from .stringutils import to_bytes, to_unicode

_MISSING = object()


def _step(data: Any, key: Any) -> Any:
    from .args import yamlify_arg

    if isinstance(data, list):
        with suppress(ValueError):
            key = int(key)
        for item in data:
            if isinstance(item, dict) and key in item:
                return item[key]
        return data[key] if isinstance(key, int) and -len(data) <= key < len(data) else _MISSING
    try:
        try:
            return data[key]
        except KeyError:
            return data[yamlify_arg(key)]
    except (KeyError, TypeError):
        return _MISSING


def traverse_dict_and_list(data: Any, key: Any, default: Any = None, delimiter: str = ":") -> Any:
    steps = key.split(delimiter) if isinstance(key, str) else [key] if isinstance(key, int) else key
    for step in steps:
        data = _step(data, step)
        if data is _MISSING:
            return default
    return data


def traverse_dict(data: Any, key: str, default: Any = None, delimiter: str = ":") -> Any:
    for step in key.split(delimiter):
        if not isinstance(data, Mapping) or step not in data:
            return default
        data = data[step]
    return data


def filter_by(
    lookup_dict: Mapping[Any, Any],
    lookup: str,
    traverse: Any,
    merge: Any = None,
    default: Any = "default",
    base: Any = None,
) -> Any:
    values = traverse_dict_and_list(traverse, lookup, [])
    fitting = (
        next((it for key, it in lookup_dict.items() if fnmatchcase(str(value), str(key))), None)
        for value in (values if isinstance(values, list) else [values])
    )
    chosen = next((it for it in fitting if it is not None), lookup_dict.get(default))
    below = lookup_dict.get(base) if base else None
    if chosen is None:
        chosen = below
    elif isinstance(below, Mapping):
        if not isinstance(chosen, Mapping):
            raise SaltException("filter_by default and look-up values must both be dictionaries.")
        chosen = dictupdate.update(deepcopy(below), chosen)
    if not merge:
        return chosen
    if not isinstance(merge, Mapping):
        raise SaltException("filter_by merge argument must be a dictionary.")
    return merge if chosen is None else dictupdate.update(chosen, deepcopy(merge))


def compare_dicts(old: Any = None, new: Any = None) -> dict[Any, Any]:
    old, new = old or {}, new or {}
    return {
        key: {"old": old.get(key, ""), "new": new.get(key, "")}
        for key in {**old, **new}
        if old.get(key, _MISSING) != new.get(key, _MISSING)
    }


def compare_lists(old: Any = None, new: Any = None) -> dict[str, list[Any]]:
    old, new = old or [], new or []
    both = {"new": [it for it in new if it not in old], "old": [it for it in old if it not in new]}
    return {side: items for side, items in both.items() if items}


def _convert(
    data: Any, leaf: Callable[[Any], Any], keep: bool, keeps_class: bool, keeps_tuples: bool
) -> Any:
    def convert(item: Any) -> Any:
        if isinstance(item, Mapping):
            kind: Any = type(item) if keeps_class else dict
            return kind((convert_key(key), convert(value)) for key, value in item.items())
        if isinstance(item, (list, tuple)):
            return (tuple if keeps_tuples and isinstance(item, tuple) else list)(map(convert, item))
        try:
            return leaf(item) if isinstance(item, (str, bytes, bytearray)) else item
        except UnicodeError:
            if keep:
                return item
            raise

    def convert_key(key: Any) -> Any:
        return tuple(map(convert_key, key)) if isinstance(key, tuple) else convert(key)

    return convert(data)


def decode(
    data: Any,
    encoding: Any = None,
    errors: str = "strict",
    keep: bool = False,
    normalize: bool = False,
    preserve_dict_class: bool = False,
    preserve_tuples: bool = False,
    to_str: bool = False,
) -> Any:
    def leaf(item: Any) -> str:
        return to_unicode(item, encoding, errors, normalize)

    return _convert(data, leaf, keep, preserve_dict_class, preserve_tuples)


def encode(
    data: Any,
    encoding: Any = None,
    errors: str = "strict",
    keep: bool = False,
    preserve_dict_class: bool = False,
    preserve_tuples: bool = False,
) -> Any:
    def leaf(item: Any) -> bytes:
        return to_bytes(item, encoding, errors)

    return _convert(data, leaf, keep, preserve_dict_class, preserve_tuples)


decode_dict = decode_list = decode
encode_dict = encode_list = encode


def exactly_n(iterable: Iterable[Any], amount: int = 1) -> bool:
    return sum(map(bool, iterable)) == amount


def exactly_one(iterable: Iterable[Any]) -> bool:
    return exactly_n(iterable)


def is_dictlist(data: Any) -> bool:
    return isinstance(data, list) and all(isinstance(it, dict) and len(it) == 1 for it in data)


def repack_dictlist(
    data: Any,
    strict: bool = False,
    recurse: bool = False,
    key_cb: Callable[[Any], Any] | None = None,
    val_cb: Callable[[Any, Any], Any] | None = None,
) -> dict[Any, Any]:
    """A list of names and of dicts with one key, as one dict. Anything else gives an empty one."""
    items = yaml.safe_load(data) if isinstance(data, str) else data
    packed = {}
    for item in items if isinstance(items, list) else []:
        if isinstance(item, (str, int, float)):
            key, value = item, None
        elif is_dictlist([item]):
            ((key, value),) = item.items()
            if is_dictlist(value) and recurse:
                value = repack_dictlist(value, recurse=True)
            elif is_dictlist(value) and strict:
                return {}
            elif val_cb:
                value = val_cb(key, value)
        else:
            return {}
        packed[key_cb(key) if key_cb else key] = value
    return packed


def is_list(value: Any) -> bool:
    return isinstance(value, list)


def is_iter(thing: Any, ignore: Any = (str,)) -> bool:
    return isinstance(thing, Iterable) and not (ignore and isinstance(thing, ignore))


def is_true(value: Any = None) -> bool:
    try:
        return (float(value) if isinstance(value, str) else int(value)) > 0
    except (TypeError, ValueError):
        return value.lower() == "true" if isinstance(value, str) else bool(value)


def sorted_ignorecase(to_sort: Iterable[str]) -> list[str]:
    return sorted(to_sort, key=str.lower)


def stringify(data: Iterable[Any]) -> list[str]:
    return [item if isinstance(item, str) else str(item) for item in data]
