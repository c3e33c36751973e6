"""Compares many function calls in one state run, which costs far less than a run for each."""

import json
from collections.abc import Sequence
from typing import Any

from states.twin_machines import Twins


def values(twins: Twins, calls: Sequence[str]) -> dict[str, Any]:
    """Makes calls such as `test.echo('a')` in order on both, which must give the same."""
    line = "call%d: {test.show_notification: [text: {{ [salt.%s] | tojson | tojson }}]}\n"
    sls: Any = "".join(line % numbered for numbered in enumerate(calls))
    results = twins.apply(sls).values()
    pairs = zip(calls, results, strict=True)
    return {call: json.loads(result["comment"])[0] for call, result in pairs}
