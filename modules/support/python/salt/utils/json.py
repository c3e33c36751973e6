"""JSON that leaves other alphabets readable."""

from __future__ import annotations

import json
from contextlib import suppress
from typing import IO, Any

load, loads = json.load, json.loads


def dumps(obj: Any, **kwargs: Any) -> str:
    kwargs.setdefault("ensure_ascii", False)
    return json.dumps(obj, **kwargs)


def dump(obj: Any, fp: IO[str], **kwargs: Any) -> None:
    fp.write(dumps(obj, **kwargs))


def find_json(s: str) -> Any:
    """The first object or array among other text."""
    for start in (place for place, character in enumerate(s) if character in "{["):
        with suppress(ValueError):
            return json.JSONDecoder().raw_decode(s, start)[0]
    raise ValueError("there is no JSON in the text")
