"""`__salt__`, `__grains__` and their kin. As in Salt they are mappings, and not dicts."""

from __future__ import annotations

import os
from collections.abc import Iterator, Mapping, MutableMapping
from copy import deepcopy
from importlib import import_module
from typing import Any, Callable

from . import scripts
from .channel import ask
from .errors import Unavailable

Function = Callable[..., Any]


class Tree(MutableMapping[Any, Any]):
    """Grains, pillar or options. Only the keys that are read leave the agent."""

    def __init__(self, name: str, **others: Tree) -> None:
        self._name, self._others = name, others
        self.forget()

    def forget(self) -> None:
        self._known: dict[Any, Any] = {}
        self._is_whole = False

    def value(self) -> dict[Any, Any]:
        if not self._is_whole:
            whole = ask("whole", self._name)
            self._known, self._is_whole = {**whole, **self._known}, True
        return self._known

    def copy(self) -> dict[Any, Any]:
        return dict(self.value())

    __copy__ = copy

    def __deepcopy__(self, memo: dict[int, Any]) -> dict[Any, Any]:
        return deepcopy(self.value(), memo)

    def __getitem__(self, key: Any) -> Any:
        if key in self._others:
            return self._others[key].value()
        if self._is_whole or not isinstance(key, str):
            return self.value()[key]
        if key not in self._known:
            found = ask("get", self._name, key)
            if not found:
                raise KeyError(key)
            self._known[key] = found[0]
        return self._known[key]

    def __setitem__(self, key: Any, value: Any) -> None:
        ask("set", self._name, {key: value})
        self._known[key] = value

    def __delitem__(self, key: Any) -> None:
        del self.value()[key]
        ask("replace", self._name, self._known)

    def __iter__(self) -> Iterator[Any]:
        return iter(self.value())

    def __len__(self) -> int:
        return len(self.value())

    def __repr__(self) -> str:
        return repr(self.value())


class Functions(Mapping[str, Function]):
    """Execution functions or states. The agent says which file has each."""

    def __init__(self, kind: str) -> None:
        self._kind = kind

    def __getitem__(self, name: str) -> Function:
        try:
            path = ask("locate", self._kind, name) or ""
        except Unavailable as error:
            raise Unavailable(name, error.reason) from None
        if path.endswith(".py"):
            # Called directly, so that any object and any exception can pass.
            return scripts.load(path, self._kind).function(name)

        def call(*args: Any, **kwargs: Any) -> Any:
            kwargs = {key: it for key, it in kwargs.items() if not key.startswith("__pub_")}
            try:
                if self._kind == "states":
                    return ask("state", name, args, kwargs)
                return _call_function(name, args, kwargs)
            finally:
                forget_trees()

        call.__name__ = call.__qualname__ = name.partition(".")[2]
        return call

    def __getattr__(self, module: str) -> Module:
        if module.startswith("__"):
            raise AttributeError(module)
        return Module(self, module)

    def __iter__(self) -> Iterator[str]:
        yield from ask("list", self._kind)

    def __len__(self) -> int:
        return len(ask("list", self._kind))

    def __bool__(self) -> bool:
        return True


def _call_function(name: str, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    value, retcode, changed = ask("function", name, args, kwargs)
    if retcode:
        context["retcode"] = retcode
    for slot, new in changed.items():
        given = args[slot] if isinstance(slot, int) else kwargs.get(slot)
        if isinstance(given, dict):
            given.clear()
            given.update(new)
    return value


class Module:
    """For `__salt__.cmd.run`."""

    def __init__(self, functions: Functions, name: str) -> None:
        self._functions, self._name = functions, name

    def __getattr__(self, function: str) -> Function:
        try:
            return self._functions[f"{self._name}.{function}"]
        except Unavailable as error:
            raise AttributeError(error.reason) from None


class Utils(Mapping[str, Function]):
    """The functions of the files in `_utils`, and then those of `salt.utils`."""

    def __init__(self) -> None:
        self.folders: list[str] = []

    def _paths(self) -> Iterator[str]:
        for folder in filter(os.path.isdir, self.folders):
            for name in sorted(os.listdir(folder)):
                path = f"{folder}/{name}" + ("" if name.endswith(".py") else "/__init__.py")
                if not name.startswith(("_", ".")) and os.path.isfile(path):
                    yield path

    def _offered(self) -> Iterator[tuple[str, Function]]:
        for script in filter(None, (scripts.try_to_load(path, "utils") for path in self._paths())):
            for alias in script.aliases:
                yield from ((f"{alias}.{name}", it) for name, it in script.functions.items())

    def __getitem__(self, name: str) -> Function:
        alias, _, function = name.partition(".")
        for path in self._paths():
            if scripts.name_of(path) == alias:
                script = scripts.load(path, "utils")
                if alias in script.aliases and function in script.functions:
                    return script.functions[function]
        try:
            found: Function = getattr(import_module(f"salt.utils.{alias}"), function)
            return found
        except (ImportError, AttributeError):
            for known, found in self._offered():
                if known == name:
                    return found
        raise Unavailable(name, "Neither _utils nor Pinch's salt.utils has it")

    def __iter__(self) -> Iterator[str]:
        return iter(dict(self._offered()))

    def __len__(self) -> int:
        return len(dict(self._offered()))

    def __bool__(self) -> bool:
        return True


grains, pillar = Tree("grains"), Tree("pillar")
opts = Tree("opts", grains=grains, pillar=pillar)
salt, states, utils = Functions("exec"), Functions("states"), Utils()
context: dict[Any, Any] = {}


def forget_trees() -> None:
    """For when something other than Python has run, and may have changed them."""
    for tree in grains, pillar, opts:
        tree.forget()


def for_modules() -> dict[str, Any]:
    return {
        "__salt__": salt,
        "__states__": states,
        "__utils__": utils,
        "__grains__": grains,
        "__pillar__": pillar,
        "__opts__": opts,
        "__context__": context,
    }
