"""Imports from the fleet's folders, and Salt's own modules as ways to the agent's."""

from __future__ import annotations

import sys
from importlib import import_module, invalidate_caches
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from types import CodeType, ModuleType
from typing import Any, Callable

#: Salt's file names that are not what their functions are called by.
ALIASES = {
    "aptpkg": "pkg",
    "cmdmod": "cmd",
    "groupadd": "group",
    "linux_shadow": "shadow",
    "linux_sysctl": "sysctl",
    "localemod": "locale",
    "systemd_service": "service",
    "useradd": "user",
}
#: What grains call, since in Salt they have no `__salt__`.
QUIET = {"_run_quiet": "run", "_run_all_quiet": "run_all", "_retcode_quiet": "retcode"}


def submodule_getter(package: str) -> Callable[[str], ModuleType]:
    """In Salt, nearly every helper has been imported by the time that a module runs."""

    def get(name: str) -> ModuleType:
        try:
            return import_module(f"{package}.{name}")
        except ModuleNotFoundError:
            raise AttributeError(f"module '{package}' has no attribute '{name}'") from None

    return get


class Uncached(SourceFileLoader):
    """Bytecode beside a synced file may be stale, or another user's."""

    def get_code(self, fullname: str) -> CodeType:
        return compile(self.get_data(self.path), self.path, "exec", dont_inherit=True)


class FleetFinder:
    """Finds as Python does, but refuses a file of the fleet's that another user could replace."""

    def __init__(self) -> None:
        self.folders: set[str] = set()
        self.imported: list[str] = []

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        from .channel import ask

        spec = PathFinder.find_spec(name, path, target)
        prefixes = tuple(f"{folder.rstrip('/')}/" for folder in self.folders)
        if spec and spec.origin and spec.origin.startswith(prefixes):
            ask("trust", spec.origin)
            self.imported.append(name)
            if isinstance(spec.loader, SourceFileLoader):
                spec.loader = Uncached(name, spec.origin)
        return spec

    def forget(self) -> None:
        while self.imported:
            sys.modules.pop(self.imported.pop(), None)
        invalidate_caches()


class StandIns:
    """`salt.modules.NAME` and `salt.states.NAME`, whose functions are the agent's."""

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        parts = name.split(".")
        if parts[:2] not in (["salt", "modules"], ["salt", "states"]) or len(parts) > 3:
            return None
        return ModuleSpec(name, self, is_package=len(parts) == 2)  # type: ignore[arg-type]

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        from . import dunders

        _, kind, *file = module.__name__.split(".")
        functions = dunders.salt if kind == "modules" else dunders.states

        def get(name: str) -> Any:
            if name.startswith("__"):
                raise AttributeError(name)
            full_name = f"{ALIASES.get(file[0], file[0])}.{QUIET.get(name, name)}"
            defaults = {"python_shell": False, "ignore_retcode": True} if name in QUIET else {}
            return lambda *args, **kwargs: functions[full_name](*args, **{**defaults, **kwargs})

        vars(module)["__getattr__"] = get if file else submodule_getter(module.__name__)


fleet = FleetFinder()


def install() -> None:
    place = sys.meta_path.index(PathFinder)
    sys.meta_path[place:place] = [StandIns(), fleet]
