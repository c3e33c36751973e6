"""Exceptions as the agent's errors, and back."""

from __future__ import annotations

import re
import sys
import traceback

from ..exceptions import CommandExecutionError, CommandNotFoundError, SaltInvocationError

#: Debian's names for what comes with Salt, where they are not the module's.
PACKAGES = {"Cryptodome": "pycryptodome", "OpenSSL": "openssl", "RPi": "rpi.gpio"}


class Unavailable(KeyError):
    """No function by that name, with the agent's reason."""

    def __init__(self, name: str, reason: str) -> None:
        super().__init__(name)
        self.reason = reason


class Failure(Exception):
    """An error in the agent's own terms."""

    def __init__(self, kind: str, message: str) -> None:
        super().__init__(message)
        self.kind = kind


def from_agent(kind: str, message: str) -> Exception:
    if kind == "unavailable":
        return Unavailable(message, message)
    known: dict[str, type[Exception]] = {"invalid": SaltInvocationError, "signature": TypeError}
    return known.get(kind, CommandExecutionError)(message)


def for_agent(error: BaseException, is_function: bool) -> tuple[str, str]:
    """A function that fails on purpose has Salt's wording. All else says where it happened."""
    if isinstance(error, Failure):
        return error.kind, str(error)
    if is_function and isinstance(error, SaltInvocationError):
        return "invalid", str(error)
    if is_function and isinstance(error, (CommandExecutionError, CommandNotFoundError)):
        return "failed", str(error)
    if is_function and isinstance(error, TypeError) and not _frames(error):
        return "signature", str(error)
    return "crashed", explain(error)


def explain(error: BaseException) -> str:
    frames = _frames(error)
    places = [(frame.filename, frame.lineno) for frame in frames]
    text = str(error)
    if isinstance(error, SyntaxError) and error.filename:
        places, text = [(error.filename, error.lineno)], error.msg
    libraries = (f"{sys.prefix}/lib", f"{sys.base_prefix}/lib", "/usr/local/lib/python")
    places = [place for place in places if not place[0].startswith(libraries)] or places
    where = "{}, line {}: ".format(*places[-1]) if places else ""
    summary = f"{where}{type(error).__name__}: {text}".rstrip(": ")
    remedy = _remedy(error)
    lines = [f"{summary.rstrip('.')}. {remedy}" if remedy else summary]
    if len(frames) > 1:
        lines += ["Traceback (most recent call last):", "".join(frames.format()).rstrip()]
    return "\n".join(lines)


def _frames(error: BaseException) -> traceback.StackSummary:
    frames = traceback.extract_tb(error.__traceback__)
    return traceback.StackSummary.from_list([it for it in frames if it.filename[0] != "<"])


def _remedy(error: BaseException) -> str:
    text, missing = str(error), getattr(error, "name", None) or ""
    if isinstance(error, Unavailable):
        return error.reason
    if (isinstance(error, ImportError) and missing.partition(".")[0] == "salt") or (
        isinstance(error, AttributeError) and re.match(r"module 'salt[.']", text)
    ):
        return "Pinch has only a part of the package salt; use __salt__, or put the code in _utils"
    if isinstance(error, ModuleNotFoundError):
        top = missing.partition(".")[0]
        package = PACKAGES.get(top, top.lower().replace("_", "-"))
        return f"Install it for {sys.executable}, for example with the package python3-{package}"
    if isinstance(error, NameError) and re.search(r"'__\w+__'", text):
        return "Pinch does not set that variable"
    if isinstance(error, SystemExit):
        return "Return or raise, and do not exit"
    return ""
