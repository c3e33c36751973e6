"""What code logs, and what it prints."""

from __future__ import annotations

import logging
import sys
import warnings
from functools import partialmethod
from typing import Any

from .channel import Closed, ask

LEVELS = {"garbage": 1, "trace": 5, "profile": 15}

#: For each running task, the places of its `print`s.
prints: list[list[str]] = [[]]


class Logger(logging.Logger):
    """With Salt's further levels and keywords."""

    garbage = partialmethod(logging.Logger.log, LEVELS["garbage"])
    trace = partialmethod(logging.Logger.log, LEVELS["trace"])
    profile = partialmethod(logging.Logger.log, LEVELS["profile"])

    def _log(self, *args: Any, **kwargs: Any) -> None:
        kwargs.pop("exc_info_on_loglevel", None)
        kwargs.pop("once", None)
        super()._log(*args, **kwargs)


class AgentHandler(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        try:
            ask("log", record.levelno, self.format(record))
        except (Closed, RuntimeError):
            sys.stderr.write(self.format(record) + "\n")
        except Exception:
            self.handleError(record)


def install() -> None:
    for name, level in LEVELS.items():
        logging.addLevelName(level, name.upper())
        setattr(logging, name.upper(), level)
    logging.setLoggerClass(Logger)
    logging.basicConfig(level=1, format="%(name)s: %(message)s", handlers=[AgentHandler()])
    logging.captureWarnings(True)
    # Python 3.12 has one for each '\d' in plain quotes, and these files are compiled in every job.
    warnings.simplefilter("ignore", SyntaxWarning)


def stray_print(*values: Any, file: Any = None, **options: Any) -> None:
    """The `print` of the fleet's files. Standard output is the agent's standard error."""
    if file is None or file is sys.stdout:
        caller = sys._getframe(1)
        prints[-1].append(f"{caller.f_code.co_filename}, line {caller.f_lineno}")
        options["flush"] = True
    print(*values, file=file, **options)


def complaint(place: str) -> str:
    return (
        f"{place}: what print writes reaches nobody."
        " Return it or use logging, or set python_allow_print"
    )
