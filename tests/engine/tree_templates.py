"""Renders the file templates of a state tree, into a scratch folder of a machine."""

import json
import re
from collections.abc import Callable, Iterator
from typing import Any

from harness import Oracle, Outcome
from harness.machine import Machine

_SCRATCH = "/var/tmp/rendered"
#: Arguments about where, when and for whom. Any other may be a variable of the template.
_DROPPED = re.compile(
    r"names?|user|group|(dir_)?mode|attrs|creates?|replace|order|unless|onlyif|check_cmd|failhard"
    r"|retry|(require|watch|onchanges|onfail|prereq|listen|use)(_in|_any|_all)?"
)


def templates_in(high: dict[str, Any]) -> Iterator[str]:
    """For each `file.managed` with a template, the arguments that shape its content, as JSON."""
    for body in high.values():
        words = body.get("file", []) if isinstance(body, dict) else []
        given = {key: word[key] for word in words if isinstance(word, dict) for key in word}
        if "managed" in words and given.get("template") == "jinja" and given.get("source"):
            yield json.dumps({key: given[key] for key in given if not _DROPPED.fullmatch(key)})


def render_templates(
    machine: Machine, oracle: Oracle, templates: list[str]
) -> Iterator[tuple[str, Outcome, Outcome]]:
    """The source of each, and from each side `{"lines": [...]}` or the text of an error."""
    states = [json.loads(template) for template in dict.fromkeys(templates)]
    if not states:
        return
    high = {
        f"{_SCRATCH}/{number}": {"file.managed": [{key: state[key]} for key in state]}
        for number, state in enumerate(states)
    }
    machine.write(f"{_SCRATCH}.sls", "#!json\n" + json.dumps(high))

    def render(call: Callable[..., Outcome]) -> Iterator[Outcome]:
        machine.sh(f"rm -rf {_SCRATCH} && mkdir {_SCRATCH}")
        run = call("state.template", f"{_SCRATCH}.sls", saltenv="base", force=True)
        assert isinstance(run.value, dict), f"{run.value}\n{run.stderr}"
        results = {result["name"]: result for result in run.value.values()}
        for name in high:
            if results[name]["result"]:
                text = machine.path(name).read_bytes().decode(errors="backslashreplace")
                yield Outcome({"lines": text.split("\n")}, 0, "")
            else:
                yield Outcome(results[name]["comment"], 1, "")

    sources = [str(state["source"]) for state in states]
    yield from zip(sources, list(render(oracle.stock)), list(render(oracle.pinch)), strict=True)
