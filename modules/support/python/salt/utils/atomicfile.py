"""Files that a power cut leaves wholly old or wholly new."""

from __future__ import annotations

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import IO, Any

from .files import get_umask

atomic_rename = os.rename


@contextmanager
def atomic_open(filename: str, mode: str = "w") -> Iterator[IO[Any]]:
    if set(mode) & set("ra+"):
        raise TypeError("Read or append modes don't work with atomic_open")
    descriptor, staged = tempfile.mkstemp(prefix=".pinch-tmp-", dir=os.path.dirname(filename))
    try:
        with open(descriptor, mode, newline=None if "b" in mode else "") as file:
            yield file
            try:
                old = os.stat(filename)
                os.fchown(descriptor, old.st_uid, old.st_gid)
                os.fchmod(descriptor, old.st_mode & 0o7777)
            except FileNotFoundError:
                os.fchmod(descriptor, 0o666 & ~get_umask())
            file.flush()
            os.fsync(descriptor)
        os.rename(staged, filename)
    finally:
        with suppress(FileNotFoundError):
            os.remove(staged)
