"""Compares what the two engines make of one tree."""

import re
from typing import Any

from harness import Oracle

_FAILED = "One or more requisite failed: "


def comparable(results: Any) -> Any:
    """A run's results in their order, without the times."""
    if not isinstance(results, dict) or not all("_|-" in tag for tag in results):
        return results
    rows = sorted(results.items(), key=lambda row: row[1]["__run_num__"])
    return [(tag, _timeless(result)) for tag, result in rows]


def _timeless(result: dict[str, Any]) -> dict[str, Any]:
    result = dict(result)
    for key in result.keys() & {"duration", "start_time"}:
        result[key] = re.sub(r"\d+", "9", str(result[key]))
    # Salt lists these in the order of a set.
    if result["comment"].startswith(_FAILED):
        result["comment"] = sorted(result["comment"].removeprefix(_FAILED).split(", "))
    return result


def same_run(oracle: Oracle, function: str, /, *args: Any, **kwargs: Any) -> Any:
    """Asserts one outcome, and returns Pinch's results."""
    stock = oracle.stock(function, *args, **kwargs)
    pinch = oracle.pinch(function, *args, **kwargs)
    assert stock.value is not None, stock.stderr
    assert comparable(pinch.value) == comparable(stock.value), pinch.stderr
    assert pinch.status == stock.status
    return pinch.value


def names_in_order(results: dict[str, Any]) -> list[str]:
    return [result["name"] for _, result in comparable(results)]
