"""Text and files, a piece at a time."""

from __future__ import annotations

from collections.abc import Iterator
from typing import IO, Any


def split(orig: str, sep: str | None = None) -> Iterator[str]:
    """Without the empty piece that follows a last separator."""
    pieces = orig.split(sep)
    return iter(pieces if pieces[-1:] != [""] else pieces[:-1])


def read_file(fh_: IO[Any], chunk_size: int = 1 << 20) -> Iterator[Any]:
    with fh_:
        while chunk := fh_.read(chunk_size):
            yield chunk
