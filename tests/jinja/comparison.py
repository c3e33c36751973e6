"""Renders many templates on both sides of an oracle, for the price of one call each."""

from dataclasses import dataclass
from pathlib import Path

from harness.oracle import Oracle, Outcome

# Each template gets a renderer of its own, so none can disturb the next.
DRIVER = """#!jinja|json
{% set results = [] %}
{% for template in templates %}
  {% do results.append(salt.slsutil.renderer(string=template, default_renderer='jinja')) %}
{% endfor %}
{{ results | tojson }}
"""
VISIBLE = str.maketrans({"␤": "\n", "␍": "\r", "␉": "\t", "␠": " "})


@dataclass(frozen=True)
class Corpus:
    """A file with a template on each line. One that must fail starts `! CAUSE ! `."""

    good: list[str]
    bad: list[tuple[str, str]]

    @classmethod
    def read(cls, path: Path) -> "Corpus":
        corpus = cls([], [])
        for line in path.read_text().split("\n"):
            if line.startswith("! "):
                cause, template = line[2:].split(" ! ", 1)
                corpus.bad.append((cause, template.translate(VISIBLE)))
            elif line and not line.startswith("## "):
                corpus.good.append(line.translate(VISIBLE))
        return corpus


def render_all(oracle: Oracle, side: str, templates: list[str]) -> list[object]:
    """What each template gives on the side `stock` or `pinch`. A failure is its `Outcome`."""
    driver = oracle.file_roots.write("driver.sls", DRIVER)
    outcome: Outcome = getattr(oracle, side)("slsutil.renderer", driver, templates=templates)
    if outcome.status == 0:
        return list(outcome.value)
    if len(templates) == 1:
        return [outcome]
    half = len(templates) // 2
    return render_all(oracle, side, templates[:half]) + render_all(oracle, side, templates[half:])


def assert_same(oracle: Oracle, templates: list[str]) -> None:
    """Every template must render under stock Salt, and give the same text under Pinch."""
    assert templates
    stock, pinch = (render_all(oracle, side, templates) for side in ("stock", "pinch"))
    differences = [
        f"{template!r}\n  stock: {_shown(theirs)}\n  pinch: {_shown(ours)}"
        for template, theirs, ours in zip(templates, stock, pinch, strict=True)
        if theirs != ours or isinstance(theirs, Outcome)
    ]
    assert not differences, "\n".join(differences)


def _shown(result: object) -> str:
    if not isinstance(result, Outcome):
        return repr(result)
    return next((line for line in result.stderr.split("\n") if "Jinja" in line), result.stderr)
