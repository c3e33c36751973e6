"""Decorators for functions that need a program."""

from __future__ import annotations

from functools import wraps
from typing import Any

from ...exceptions import CommandNotFoundError
from .. import path
from . import Function


def _needs(exes: list[str], complaint: str) -> Function:
    def decorate(function: Function) -> Function:
        @wraps(function)
        def checking(*args: Any, **kwargs: Any) -> Any:
            if not path.which_bin(exes):
                raise CommandNotFoundError(complaint)
            return function(*args, **kwargs)

        return checking

    return decorate


def which(exe: str) -> Function:
    return _needs([exe], f"The '{exe}' binary was not found in $PATH.")


def which_bin(exes: list[str]) -> Function:
    return _needs(exes, f"None of provided binaries({', '.join(exes)}) were found in $PATH.")
