"""Paths and programs."""

from __future__ import annotations

import os
import shutil
from collections.abc import Iterable

from ..exceptions import CommandNotFoundError

#: Searched after `PATH`, which is short under cron.
STANDARD = "/sbin:/bin:/usr/sbin:/usr/bin:/usr/local/sbin:/usr/local/bin"

islink, readlink, os_walk = os.path.islink, os.readlink, os.walk


def which(exe: str | None = None) -> str | None:
    folders = filter(os.path.isabs, f"{os.environ.get('PATH', '')}:{STANDARD}".split(":"))
    return shutil.which(exe, path=":".join(folders)) if exe else None


def which_bin(exes: Iterable[str]) -> str | None:
    return next(filter(None, map(which, exes)), None)


def check_or_die(command: str | None) -> None:
    if not which(command):
        raise CommandNotFoundError(f"'{command}' is not in the path")


def join(*parts: str) -> str:
    """A later part that starts with a slash does not undo the earlier ones."""
    return (
        os.path.normpath("/".join(map(os.path.normpath, parts))).replace("//", "/") if parts else ""
    )


def expand(path: str) -> str:
    return os.path.realpath(os.path.expanduser(os.path.expandvars(path)))
