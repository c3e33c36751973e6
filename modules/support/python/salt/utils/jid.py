"""Job ids."""

from __future__ import annotations

from datetime import datetime, timezone
from typing import Any


def gen_jid(opts: Any = None) -> str:
    return f"{datetime.now(timezone.utc):%Y%m%d%H%M%S%f}"


def is_jid(jid: Any) -> bool:
    return isinstance(jid, str) and len(stamp := jid.partition("_")[0]) == 20 and stamp.isdigit()
