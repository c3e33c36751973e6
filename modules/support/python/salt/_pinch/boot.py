"""Takes the package `salt` from the agent, and hands over to it."""

import os
import sys
from importlib import import_module
from importlib.machinery import ModuleSpec
from types import ModuleType

OLDEST = (3, 9)
if sys.version_info < OLDEST:
    sys.exit("Pinch needs Python 3.9 or later, and this is " + sys.version.split()[0])


def read(length: int) -> bytes:
    data = b""
    while len(data) < length:
        data += os.read(0, length - len(data)) or sys.exit()
    return data


class Package:
    def __init__(self) -> None:
        parts = read(int.from_bytes(read(4), "big")).decode().split("\0")
        self.texts = dict(zip(parts[::2], parts[1::2]))

    def find_spec(self, name: str, *_: object) -> "ModuleSpec | None":
        for suffix in "", "/__init__":
            path = name.replace(".", "/") + suffix
            if path in self.texts:
                return ModuleSpec(name, self, loader_state=path, is_package=bool(suffix))  # type: ignore[arg-type]
        return None

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        assert module.__spec__
        path = module.__spec__.loader_state
        exec(compile(self.texts[path], "<" + path + ".py>", "exec"), vars(module))


sys.meta_path.insert(0, Package())
import_module("salt._pinch.host").main()
