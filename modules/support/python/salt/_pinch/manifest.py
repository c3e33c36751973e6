"""A loaded file in the form of a shared object's manifest: see `manifest.rs` in the SDK."""

from __future__ import annotations

import inspect
from collections.abc import Iterator
from typing import Any, Callable

from .scripts import Script

KINDS = {"KEYWORD_ONLY": "keyword", "VAR_POSITIONAL": "rest", "VAR_KEYWORD": "keywords"}
SEPARATORS = {0x1E: " ", 0x1F: " "}


def of(script: Script) -> str:
    role = "states" if script.kind == "states" else "functions"
    outputters = getattr(script.module, "__outputter__", {})
    records = [("pinch-abi", "1"), ("doc", _doc(script.module)), ("table", role, *script.aliases)]
    for name, function in script.functions.items():
        outputter = outputters.get(getattr(function, "__name__", name), "")
        records.append(("entry", name, outputter, "", _doc(function)))
        records.extend(_parameters(function))
        if script.kind == "states":
            # The engine gives these only to a state that names them.
            wanted = ["__low__", "__reqs__"] if name == "mod_watch" else ["__low__"]
            records.extend(("parameter", "keyword", name, "None", "") for name in wanted)
    text = "".join(
        "\x1f".join(str(field).translate(SEPARATORS) for field in record) + "\x1e"
        for record in records
    )
    return text.encode(errors="replace").decode()


def _doc(subject: object) -> str:
    return inspect.cleandoc(subject.__doc__ or "")


def _parameters(function: Callable[..., Any]) -> Iterator[tuple[str, ...]]:
    for parameter in inspect.signature(function).parameters.values():
        default = "" if parameter.default is parameter.empty else repr(parameter.default)
        yield "parameter", KINDS.get(parameter.kind.name, "plain"), parameter.name, default, ""
