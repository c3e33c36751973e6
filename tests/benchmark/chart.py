"""The figures that have a target and a peer, as an SVG bar chart."""

from collections.abc import Sequence
from html import escape

from benchmark.rows import CFENGINE, PINCH, SALT, Row

_COLOURS = {PINCH: "#c51a4a", SALT: "#57606a", CFENGINE: "#0969da"}
_WIDTH, _MARGIN, _LINE = 720, 16, 20
_BAR_START, _BAR_LENGTH = 96, 520


def svg(rows: Sequence[Row], caption: str) -> str | None:
    """Each row has a linear scale of its own. None if no row compares anything."""
    drawn = [row for row in rows if row.targets and len(row.values) > 1 and not row.relative]
    if not drawn:
        return None
    parts, y = [], _MARGIN
    for row in drawn:
        y += _LINE
        parts.append(_text(_MARGIN, y, row.label, 'font-weight="bold"'))
        for name in row.values:
            y += _LINE
            parts += _bar(row, name, y)
        y += _LINE // 2
    for line in ("Shorter is better. Each measure has its own scale.", caption):
        y += _LINE
        parts.append(_text(_MARGIN, y, line, 'font-size="10"'))
    height = y + _MARGIN
    return "\n".join(
        [
            f'<svg xmlns="http://www.w3.org/2000/svg" width="{_WIDTH}" height="{height}"'
            f' viewBox="0 0 {_WIDTH} {height}" font-family="sans-serif" font-size="13">',
            "<title>What Pinch and its peers use for the same work</title>",
            # Or the text could not be read on a dark page.
            '<rect width="100%" height="100%" fill="white"/>',
            *parts,
            "</svg>\n",
        ]
    )


def _bar(row: Row, name: str, y: int) -> list[str]:
    length = max(1, round(_BAR_LENGTH * row.values[name] / (max(row.values.values()) or 1)))
    return [
        _text(_MARGIN, y, name),
        f'<rect x="{_BAR_START}" y="{y - 12}" width="{length}" height="14"'
        f' fill="{_COLOURS[name]}"/>',
        _text(_BAR_START + length + 6, y, row.figure(name)),
    ]


def _text(x: int, y: int, words: str, style: str = "") -> str:
    return f'<text x="{x}" y="{y}" {style}>{escape(words)}</text>'
