"""The names and parameters of stock Salt's functions, from the syntax of its files."""

import ast
from pathlib import Path

from harness.programs import salt_program

#: The release that Pinch follows, and the one for what that dropped.
RELEASES = "3008.4", "3006.29"
#: States that a module serves under another name than their file's.
STATE_FILES = {"debconf": "debconfmod", "ini": "ini_manage", "virtualenv": "virtualenv_mod"}
STATE_FILES |= {"pip": "pip_state"}

Functions = dict[str, list[str]]


def folder(release: str, role: str) -> Path:
    (package,) = salt_program("python", release).parents[1].glob("lib/*/site-packages/salt")
    return package / ("states" if role == "states" else "modules")


def find(role: str, name: str) -> tuple[str, Path] | None:
    """The release that has this file, and its path."""
    name = STATE_FILES.get(name, name) if role == "states" else name
    paths = ((release, folder(release, role) / f"{name}.py") for release in RELEASES)
    return next(((release, path) for release, path in paths if path.exists()), None)


def functions(path: Path) -> Functions:
    """The public ones, each with its named parameters."""
    found: Functions = {}
    renamed: dict[str, str] = {}
    for node in ast.parse(path.read_text()).body:
        match node:
            case ast.FunctionDef(name=name, args=parameters):
                found[name] = [each.arg for each in parameters.args + parameters.kwonlyargs]
            case ast.Assign(targets=[ast.Name(id="__func_alias__")], value=value):
                renamed = ast.literal_eval(value)
            case ast.Assign(
                targets=[ast.Name(id=name)],
                value=ast.Name(id=original) | ast.Call(args=[ast.Name(id=original), *_]),
            ) if original in found:
                found[name] = found[original]
    return {renamed.get(name, name): found[name] for name in found if not name.startswith("_")}
