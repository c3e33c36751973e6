from collections.abc import Iterator

import pytest

from harness.oracle import Oracle

PILLAR = """
name: pump
nothing: null
ports: [80, 443]
site: {zone: b, admins: [{name: ada, keys: "one\\ntwo"}], limits: {soft: 1, hard: 2}}
7: seven
"""


@pytest.fixture(scope="module")
def pair() -> Iterator[Oracle]:
    """An oracle with a little pillar and a few grains of its own."""
    grains = {"role": "pump", "racks": {"b": [1, 2], "a": None}}
    with Oracle(grains=grains) as oracle:
        oracle.pillar_roots.write("top.sls", "base: {'*': [site]}")
        oracle.pillar_roots.write("site.sls", PILLAR)
        yield oracle
