"""Opening and removing files."""

from __future__ import annotations

import fcntl
import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import IO, Any

from . import stringutils

rename = os.rename


def fopen(file: Any, mode: str = "r", *args: Any, binary: bool = False, **kwargs: Any) -> IO[Any]:
    """Text is UTF-8, and its line endings are left alone."""
    if file in (0, 1, 2):
        raise TypeError(f"{file} is not a permitted file descriptor")
    if binary and "b" not in mode:
        mode = mode.replace("t", "") + "b"
    if "b" not in mode:
        kwargs["newline"] = kwargs.get("newline") or ""
    return open(file, mode, *args, **kwargs)


@contextmanager
def flopen(file: Any, mode: str = "r", *args: Any, **kwargs: Any) -> Iterator[IO[Any]]:
    with fopen(file, mode, *args, **kwargs) as opened:
        fcntl.flock(opened, fcntl.LOCK_EX if set(mode) & set("wa") else fcntl.LOCK_SH)
        yield opened


@contextmanager
def fpopen(
    *args: Any, uid: int = -1, gid: int = -1, mode: int | None = None, **kwargs: Any
) -> Iterator[IO[Any]]:
    with fopen(*args, **kwargs) as opened:
        if (uid, gid) != (-1, -1):
            os.fchown(opened.fileno(), uid, gid)
        if mode is not None:
            os.fchmod(opened.fileno(), mode)
        yield opened


def mkstemp(*args: Any, close_fd: bool = True, **kwargs: Any) -> Any:
    descriptor, path = tempfile.mkstemp(*args, **{"prefix": "__salt.tmp.", **kwargs})
    if not close_fd:
        return descriptor, path
    os.close(descriptor)
    return path


def get_umask() -> int:
    mask = os.umask(0o077)
    os.umask(mask)
    return mask


@contextmanager
def set_umask(mask: int | None) -> Iterator[None]:
    before = get_umask() if mask is None else os.umask(mask)
    try:
        yield
    finally:
        os.umask(before)


def safe_rm(tgt: str) -> None:
    with suppress(OSError):
        os.remove(tgt)


def remove(path: str) -> None:
    with suppress(FileNotFoundError):
        os.remove(path)


def rm_rf(path: str) -> None:
    if os.path.isdir(path) and not os.path.islink(path):
        shutil.rmtree(path)
    else:
        remove(path)


def is_empty(filename: str) -> bool:
    return os.path.exists(filename) and os.path.getsize(filename) == 0


def is_binary(path: str) -> bool:
    if not os.path.isfile(path) or not os.access(path, os.R_OK):
        return False
    with open(path, "rb") as file:
        return stringutils.is_binary(file.read(2048))


def normalize_mode(mode: Any) -> str | None:
    return None if mode is None else str(mode).strip("\"'").lstrip("0o").zfill(4)
