"""Calls a function, a state, a file of grains or a template, as Salt does."""

from __future__ import annotations

import inspect
import linecache
import logging
import sys
from collections.abc import Mapping
from types import GeneratorType, ModuleType
from typing import Any, Callable

from . import dunders, output, scripts
from .errors import Failure, explain
from .packing import pack

Function = Callable[..., Any]
log = logging.getLogger(__name__)


def _unknown(function: Function, kwargs: dict[str, Any]) -> list[str] | None:
    """The keywords that it has no parameter for, or `None` if it takes any."""
    parameters = inspect.signature(function).parameters
    if any(it.kind is it.VAR_KEYWORD for it in parameters.values()):
        return None
    return [name for name in kwargs if name not in parameters]


def function(
    target: Function, args: list[Any], kwargs: dict[str, Any], publish: dict[str, Any] | None
) -> Any:
    if publish is not None:
        unknown = _unknown(target, kwargs)
        if unknown is None:
            kwargs.update({f"__pub_{key}": value for key, value in publish.items()})
        elif unknown:
            listed = ", ".join(f"{name}={kwargs[name]}" for name in unknown)
            raise Failure("invalid", f"The following keyword arguments are not valid: {listed}")
    value = target(*args, **kwargs)
    if isinstance(value, GeneratorType):
        value = list(value)
        if value and all(isinstance(part, dict) for part in value):
            return {key: item for part in value for key, item in part.items()}
    return value


def state(target: Function, name: str, args: list[Any], kwargs: dict[str, Any]) -> dict[str, Any]:
    low = kwargs.pop("__low__", None) or dict(kwargs)
    scripts.set_variables({"__low__": low, "__sls__": low.get("__sls__")})
    if name.endswith(".mod_init"):
        return {"result": bool(target(low))}
    unknown = _unknown(target, kwargs) or []
    if "__reqs__" in unknown:
        unknown.remove("__reqs__")
        del kwargs["__reqs__"]
    if unknown:
        *others, last = (f"'{keyword}'" for keyword in unknown)
        if others:
            words = f"{', '.join(others)} and {last} are invalid keyword arguments"
        else:
            words = f"{last} is an invalid keyword argument"
        raise Failure("invalid", f"{words} for '{name}'")
    result = target(*args, **kwargs)
    fault = _fault_in(result)
    if fault:
        raise Failure("failed", f"{place_of(target)}: {fault}")
    if isinstance(result["comment"], list):
        result["comment"] = "\n".join(map(str, result["comment"]))
    if result["result"] is not None:
        result["result"] = bool(result["result"])
    return dict(result)


def _fault_in(result: Any) -> str | None:
    if not isinstance(result, dict):
        return "Malformed state return. Data must be a dictionary type."
    if not isinstance(result.get("changes"), dict):
        return "'Changes' should be a dictionary."
    missing = ", ".join(key for key in ("name", "result", "comment") if key not in result)
    return missing and f"The following keys were not present in the state return: {missing}."


def place_of(target: Function) -> str:
    code = getattr(inspect.unwrap(getattr(target, "func", target)), "__code__", None)
    return f"{code.co_filename}, line {code.co_firstlineno}" if code else repr(target)


def grains(script: scripts.Script) -> list[Mapping[Any, Any]]:
    """A function that fails costs only its own grains."""
    answers = []
    for name, target in script.functions.items():
        try:
            wanted = inspect.signature(target).parameters
            kwargs: dict[str, Any] = {"proxy": None} if "proxy" in wanted else {}
            if "grains" in wanted:
                kwargs["grains"] = dunders.grains.copy()
            answer = target(**kwargs)
            if isinstance(answer, Mapping):
                pack(answer)
                dunders.grains.update(answer)
                answers.append(answer)
        except Exception as error:
            log.error("The grains of %s() in %s failed: %s", name, script.path, explain(error))
    return answers


def render(text: str, name: str, variables: dict[str, Any]) -> Any:
    module = ModuleType(f"{scripts.NAMESPACE}.render.template")
    given = dunders.for_modules()
    del given["__states__"]
    given.update({key: given[f"__{key}__"] for key in ("salt", "grains", "pillar", "opts")})
    given.update(__env__=variables["saltenv"], __sls__=variables.get("sls", ""), **variables)
    given.update(__pillar__=given["pillar"], __file__=name, print=output.stray_print)
    names = vars(module)
    names.update(given)
    sys.modules[module.__name__] = module
    linecache.cache[name] = (len(text), None, text.splitlines(keepends=True), name)
    exec(compile(text, name, "exec", dont_inherit=True), names)
    # Salt sets them only now, over the file's own. `import salt.utils` is better left working.
    names.update({key: it for key, it in given.items() if key not in ("salt", "print")})
    if not callable(names.get("run")):
        raise Failure("failed", f"{name} must define run(), which returns what it renders to")
    return names["run"]()
