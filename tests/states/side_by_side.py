"""Runs one SLS on both sides of an oracle, and gives results that can be compared."""

import json
import re
from typing import Any

from harness import Minion, Oracle
from harness.oracle import Outcome
from harness.tree import Content

Results = dict[str, dict[str, Any]]


def comparable(outcome: Outcome, minion: Minion) -> Results:
    """Results by `ID.function` in run order, without times, process ids and the minion's root."""
    assert isinstance(outcome.value, dict), (outcome.value, outcome.stderr)
    text = json.dumps(outcome.value).replace(str(minion.root), "ROOT")
    text = re.sub(r'"pid": [1-9]\d*', '"pid": "PID"', text)
    text = re.sub(r'"(start_time|duration)": [^,}]+', r'"\1": null', text)
    ordered = sorted(json.loads(text).items(), key=lambda item: item[1]["__run_num__"])
    return {re.sub(r"^\w+_\|-(.*?)_\|-.*_\|-", r"\1.", tag, flags=re.S): r for tag, r in ordered}


def on_pinch(oracle: Oracle, sls: Content, **kwargs: Any) -> Results:
    oracle.file_roots.write("case.sls", sls)
    return comparable(oracle.pinch("state.apply", "case", **kwargs), oracle.pinch_minion)


def on_both(oracle: Oracle, sls: Content, **kwargs: Any) -> Results:
    """Asserts that results, order and exit status are stock's."""
    oracle.file_roots.write("case.sls", sls)
    stock, pinch = (side("state.apply", "case", **kwargs) for side in (oracle.stock, oracle.pinch))
    expected, found = comparable(stock, oracle.stock_minion), comparable(pinch, oracle.pinch_minion)
    differing = [key for key in expected if found.get(key) != expected[key]]
    assert not differing, "\n".join(f"stock {expected[k]}\npinch {found.get(k)}" for k in differing)
    assert (list(found), pinch.status) == (list(expected), stock.status)
    return found
