"""Merging nested dicts."""

from __future__ import annotations

from collections.abc import Mapping
from copy import deepcopy
from typing import Any


def update(dest: Any, upd: Any, recursive_update: bool = True, merge_lists: bool = False) -> Any:
    if not isinstance(dest, Mapping) or not isinstance(upd, Mapping):
        raise TypeError("Cannot update using non-dict types in dictupdate.update()")
    target: Any = dest
    for key, new in list(upd.items()):
        old = dest.get(key) if recursive_update else None
        if isinstance(old, Mapping) and isinstance(new, Mapping):
            new = update(old, new, merge_lists=merge_lists)
        elif merge_lists and isinstance(old, list) and isinstance(new, list):
            new = deepcopy(old) + [item for item in new if item not in old]
        target[key] = new
    return dest


def merge_list(obj_a: Any, obj_b: Any) -> dict[Any, Any]:
    return {key: [value, obj_b[key]] if key in obj_b else value for key, value in obj_a.items()}


def merge_recurse(obj_a: Any, obj_b: Any, merge_lists: bool = False) -> Any:
    return update(deepcopy(obj_a), obj_b, merge_lists=merge_lists)


def merge_overwrite(obj_a: Any, obj_b: Any, merge_lists: bool = False) -> Any:
    obj_a.update({key: value for key, value in obj_b.items() if key in obj_a})
    return merge_recurse(obj_a, obj_b, merge_lists)


def merge(
    obj_a: Any,
    obj_b: Any,
    strategy: str = "smart",
    renderer: str = "yaml",
    merge_lists: bool = False,
) -> Any:
    if strategy == "aggregate" or (strategy == "smart" and "yamlex" in renderer):
        raise ValueError("Pinch cannot merge by the strategy 'aggregate'")
    if strategy == "list":
        return merge_list(obj_a, obj_b)
    if strategy == "overwrite":
        return merge_overwrite(obj_a, obj_b, merge_lists)
    return merge_recurse(obj_a, obj_b, merge_lists and strategy in ("smart", "recurse"))


def _reach(in_dict: Any, steps: list[str]) -> Any:
    for step in steps:
        if not isinstance(in_dict.get(step), dict):
            in_dict[step] = {}
        in_dict = in_dict[step]
    return in_dict


def ensure_dict_key(in_dict: Any, keys: str, delimiter: str = ":") -> Any:
    _reach(in_dict, keys.split(delimiter))
    return in_dict


def set_dict_key_value(in_dict: Any, keys: str, value: Any, delimiter: str = ":") -> Any:
    *steps, last = keys.split(delimiter)
    _reach(in_dict, steps)[last] = value
    return in_dict


def _changer(empty: type, method: str) -> Any:
    def change(in_dict: Any, keys: str, value: Any, delimiter: str = ":") -> Any:
        *steps, last = keys.split(delimiter)
        holder = _reach(in_dict, steps)
        if holder.get(last) is None:
            holder[last] = empty()
        getattr(holder[last], method)(value)
        return in_dict

    return change


update_dict_key_value = _changer(dict, "update")
append_dict_key_value = _changer(list, "append")
extend_dict_key_value = _changer(list, "extend")
