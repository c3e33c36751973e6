"""Performs the agent's tasks."""

from __future__ import annotations

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from . import calls, dunders, imports, manifest, output, scripts
from .channel import Closed, channel
from .errors import Failure, Unavailable, for_agent
from .packing import pack


class Host:
    def __init__(self) -> None:
        self.generation = 0
        #: What the job's variables have replaced.
        self.own_environment: dict[str, str | None] = {}

    def perform(self, verb: str, task: dict[str, Any], surroundings: dict[str, Any]) -> bytearray:
        kind = task.get("script", {}).get("kind")
        try:
            with self.within(surroundings):
                value, source = self.work(verb, task)
                retcode = dunders.context.get("retcode", 0)
                if output.prints[-1] and not surroundings["allows_print"]:
                    complaint = output.complaint(output.prints[-1][0])
                    if (verb, kind) != ("call", "states"):
                        raise Failure("failed", complaint)
                    # Its changes have been made, and must still be reported.
                    value.update(result=False, comment=f"{value.get('comment')}\n{complaint}")
            try:
                return pack(["done", retcode, value])
            except (TypeError, RecursionError) as error:
                raise Failure("failed", f"{source}: {error}") from None
        except Closed:
            raise
        except BaseException as error:
            return pack(["error", *for_agent(error, (verb, kind) == ("call", "exec"))])

    def work(self, verb: str, task: dict[str, Any]) -> tuple[Any, str]:
        """Gives the result, and the place that it comes from."""
        if verb == "render":
            return calls.render(**task), task["name"]
        path, kind = task["script"]["path"], task["script"]["kind"]
        if verb == "describe" and path in scripts.loading:
            return None, path
        script = scripts.load(path, kind)
        if verb == "describe":
            return [script.objection] if script.objection else manifest.of(script), path
        if kind == "grains":
            return calls.grains(script), path
        name, args, kwargs = task["name"], task["args"], task["kwargs"]
        try:
            target = script.function(name)
        except Unavailable as error:
            raise Failure("unavailable", error.reason) from None
        if kind == "states":
            return calls.state(target, name, args, kwargs), calls.place_of(target)
        return calls.function(target, args, kwargs, task["publish"]), calls.place_of(target)

    @contextmanager
    def within(self, surroundings: dict[str, Any]) -> Iterator[None]:
        if surroundings["generation"] > self.generation:
            self.generation = surroundings["generation"]
            scripts.forget_all()
        self.set_environment(surroundings["environment"])
        dunders.utils.folders = surroundings["utils_dirs"]
        imports.fleet.folders.update(dunders.utils.folders)
        sys.path += [folder for folder in dunders.utils.folders if folder not in sys.path]
        umask = surroundings["umask"]
        outer_umask = None if umask is None else os.umask(umask)
        outer_variables = scripts.set_variables({"__env__": surroundings["saltenv"]})
        outer_retcode = dunders.context.pop("retcode", 0)
        output.prints.append([])
        dunders.forget_trees()
        try:
            yield
        finally:
            dunders.forget_trees()
            output.prints.pop()
            dunders.context["retcode"] = outer_retcode
            scripts.set_variables(outer_variables)
            if outer_umask is not None:
                os.umask(outer_umask)

    def set_environment(self, overlay: dict[str, Any]) -> None:
        for name in overlay:
            self.own_environment.setdefault(name, os.environ.get(name))
        for name, value in {**self.own_environment, **overlay}.items():
            if value is None:
                os.environ.pop(name, None)
            else:
                os.environ[name] = str(value)


def main() -> None:
    imports.install()
    output.install()
    channel.serve(Host().perform)
