"""Waiting for conditions."""

import os
import time
from collections.abc import Callable
from typing import TypeVar

T = TypeVar("T")

#: Seconds until a wait fails. Only a failing test waits that long, so it can be generous.
DEADLINE = float(os.environ.get("PINCH_TEST_DEADLINE", "120"))


def wait_for(
    condition: Callable[[], T | None], what: str, timeout: float = DEADLINE, interval: float = 0.1
) -> T:
    """Returns the first true value of `condition`. `what` completes "waited for ..."."""
    end = time.monotonic() + timeout
    while not (value := condition()):
        if time.monotonic() > end:
            raise TimeoutError(f"waited {timeout:g} s for {what}")
        time.sleep(interval)
    return value
