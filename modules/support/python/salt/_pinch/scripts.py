"""Loads the fleet's files by the rules of Salt's loader."""

from __future__ import annotations

import logging
import os
import sys
from collections import ChainMap
from functools import partial
from types import FunctionType, ModuleType
from typing import Any, Callable

from . import output
from .channel import ask
from .errors import Unavailable, explain
from .imports import fleet

NAMESPACE = "salt.loaded.ext"
log = logging.getLogger(__name__)

_loaded: dict[str, Script] = {}
#: The files whose top level or `__virtual__` is running.
loading: set[str] = set()
#: The variables that differ from task to task.
_variables: dict[str, Any] = {}


def name_of(path: str) -> str:
    return os.path.basename(path.removesuffix("/__init__.py")).removesuffix(".py")


class Script:
    def __init__(self, path: str, kind: str) -> None:
        self.path, self.kind = path, kind
        self.module = ModuleType(f"{NAMESPACE}.{kind.replace('exec', 'module')}.{name_of(path)}")
        self.aliases: list[str] = []
        self.functions: dict[str, Callable[..., Any]] = {}
        #: Why its `__virtual__` declines, if it does.
        self.objection: str | None = None
        self._execute()
        self._ask_virtual()
        if self.objection is None:
            self._gather_functions()

    def _execute(self) -> None:
        from . import dunders

        ask("trust", self.path)
        names, given = vars(self.module), dunders.for_modules()
        names.update(given, **_variables, __file__=self.path, print=output.stray_print)
        folder = os.path.dirname(self.path.removesuffix("/__init__.py"))
        if self.path.endswith("/__init__.py"):
            names.update(__path__=[os.path.dirname(self.path)], __package__=self.module.__name__)
        with open(self.path, "rb") as file:
            code = compile(file.read(), self.path, "exec", dont_inherit=True)
        sys.modules[self.module.__name__] = self.module
        # As in Salt, its neighbours can be imported only while it loads.
        fleet.folders.add(folder)
        sys.path.append(folder)
        try:
            exec(code, names)
        finally:
            if folder in sys.path:
                sys.path.remove(folder)
        own_options = names.get("__opts__")
        if self.kind == "grains":
            del given["__salt__"]
        names.update(given)
        if isinstance(own_options, dict) and own_options:
            # Only the run says whether it is a dry one.
            own_options.pop("test", None)
            names["__opts__"] = ChainMap(own_options, dunders.opts)
        if isinstance(names.get("__init__"), FunctionType):
            names["__init__"](dunders.opts)

    def _ask_virtual(self) -> None:
        names, alias = vars(self.module), name_of(self.path)
        if "__virtual__" in names:
            answer, reason = names["__virtual__"](), None
            if isinstance(answer, tuple):
                answer, reason = (*answer, None)[:2]
            if not answer:
                self.objection = f"'{alias}' __virtual__ returned {answer}"
                self.objection += f": {reason}" if reason else "."
                return
            if answer != alias:
                alias = names.get("__virtualname__", answer if isinstance(answer, str) else alias)
        self.aliases = [alias, *names.get("__virtual_aliases__", ())]

    def _gather_functions(self) -> None:
        names = vars(self.module)
        renamed = names.get("__func_alias__", {})
        for name in names.get("__load__", names.get("__all__", sorted(names))):
            found: Any = names.get(name)
            origin = found.func if isinstance(found, partial) else found
            is_own = isinstance(origin, FunctionType) and str(origin.__module__).startswith(
                NAMESPACE
            )
            if is_own and not name.startswith("_"):
                self.functions.setdefault(renamed.get(name, name), found)

    def function(self, full_name: str) -> Callable[..., Any]:
        found = self.functions.get(full_name.partition(".")[2])
        if found is None:
            reason = f"'{full_name}' is not available. {self.objection or ''}"
            raise Unavailable(full_name, reason.rstrip())
        return found


def load(path: str, kind: str) -> Script:
    if path in loading:
        raise Unavailable(name_of(path), f"{path} is still being loaded")
    if path not in _loaded:
        loading.add(path)
        try:
            _loaded[path] = Script(path, kind)
        finally:
            loading.discard(path)
    return _loaded[path]


def try_to_load(path: str, kind: str) -> Script | None:
    """For a search through files of which most are not the one that is wanted."""
    try:
        return None if path in loading else load(path, kind)
    except Exception as error:
        log.warning("%s cannot be loaded: %s", path, explain(error))
        return None


def set_variables(variables: dict[str, Any]) -> dict[str, Any]:
    """Gives the earlier ones."""
    earlier = dict(_variables)
    _variables.update(variables)
    for script in _loaded.values():
        vars(script.module).update(variables)
    return earlier


def forget_all() -> None:
    _loaded.clear()
    fleet.forget()
