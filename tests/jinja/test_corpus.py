"""Every template in `corpus/` gives the same text under Pinch as under stock Salt, or fails."""

from pathlib import Path

import pytest

from jinja.comparison import Corpus, assert_same, render_all

CORPORA = {path.stem: Corpus.read(path) for path in sorted(Path(__file__).parent.glob("corpus/*"))}
BAD = [case for corpus in CORPORA.values() for case in corpus.bad]


@pytest.mark.parametrize("name", [name for name, corpus in CORPORA.items() if corpus.good])
def test_the_same_text(pair, name):
    assert_same(pair, CORPORA[name].good)


@pytest.mark.parametrize(("cause", "template"), BAD)
def test_both_refuse(pair, cause, template):
    [stock], [pinch] = (render_all(pair, side, [template]) for side in ("stock", "pinch"))
    assert "Jinja" in stock.stderr
    assert cause in pinch.stderr
    assert "<======" in pinch.stderr
