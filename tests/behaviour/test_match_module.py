"""`match.*`, and through it every rule of targeting, against stock Salt."""

import itertools
import random

import pytest

from harness import Oracle

GRAINS = {
    "role": "Pump",
    "armed": True,
    "spare": None,
    "ratio": 1.5,
    "url": "http://depot:80",
    "tags": ["solar", 7, ["deep"], {"kind": "lte", "bands": [3, 20]}],
    "site": {"hall": {"row": 4, "crew": ["red"]}, "Name": "North", "none": {}, 80: "http"},
    "ipv4": ["127.0.0.1", "192.0.2.7"],
    "ipv6": ["2001:db8::7"],
}
PILLAR = {"tier": "Gold", "limits": {"flow": 30}, "crews": ["red", "blue"]}
NODEGROUPS = {
    "names": ["other", "pi-1"],
    "spaced": "other pi-1",
    "pattern": r"pi-\d",
    "either": "pi-* or web*",
    "nested": "N@either",
    "mixed": ["N@names", "and", "G@role:pump"],
}

PATHS = """
    role armed spare ratio url url:http tags tags:0 tags:-1 tags:2 tags:kind tags:bands site
    site:hall site:hall:crew site:none site:80 site:* site:*:* site:*:crew nope ROLE *:hall
"""
GLOBS = """
    * pump P* true none 1.5 http://depot:80 //depot:80 http solar 7 *deep* kind lte 20
    hall name north row:4 4 red [!a-m]*
"""
REGEXES = "* (?:P|q)u.p n.*h$ red"
COMPOUNDS = [
    *("pi-1 or web* and db*", "( pi-1 or web* ) and db*", "pi-1 not web*", "not pi-1", "(pi-1)"),
    *("G@role:pump and I@tier:gold", "P@role:p.m and J@crews:bl", "G;@site;hall;row;4", "G@"),
    *("L@a,pi-1", "L@pi", r"E@pi-\d$", "E@PI", "S@192.0.2.0/24", "M@pi-1", "T@vm", "not T@vm"),
    *("N@names", "N@spaced", "N@pattern", "N@mixed", "N@either and db*", "N@nested and db*"),
    *("N@nope", "not N@nope", "* or R@%a", "* or E@(", "* or P@role:(", "not G@role", "X@a or *"),
    *("not S@nonsense", "not not *", "* *", "and *", "* or", "( *", "* )"),
]
NETWORKS = """
    192.0.2.7 192.0.2.8 192.0.2.0/24 192.0.2.7/24 192.0.2.7/32 192.0.2.0/33 0.0.0.0/0 192.0.2
    192.0.0.0/255.255.0.0 192.0.2.0/0.0.0.255 192.0.2.0/ 2001:DB8:0::7 2001:db8::/32 fe80::/10
"""


@pytest.fixture(scope="module")
def device():
    with Oracle(id="pi-1", grains=GRAINS, pillar=PILLAR, nodegroups=NODEGROUPS) as oracle:
        oracle.pinch_minion.configure(pillar=PILLAR)
        yield oracle


def matching(device, kind, targets):
    """Those of many targets that match, for the price of one call."""
    table = {target: [target] for target in targets}
    matched = device.same("match.search_by", table, tgt_type=kind)
    assert 0 < len(matched) < len(table)
    return matched


@pytest.mark.parametrize(
    ("kind", "patterns"), [("grain", GLOBS), ("grain_pcre", REGEXES)], ids=["glob", "regex"]
)
def test_every_path_with_every_pattern(device, kind, patterns):
    pairs = itertools.product(PATHS.split(), patterns.split())
    assert "site:*:crew:red" in matching(device, kind, map(":".join, pairs))


def test_compound_targets(device):
    assert "N@mixed" in matching(device, "compound", COMPOUNDS)


def test_random_compound_targets(device):
    chance = random.Random(1)
    operands = ["pi*", "web*", "not pi*", "not web*", "( web* or pi* )", "not ( pi* and web* )"]
    joints = [" and ", " or ", " and ", " or ", " not "]

    def expression():
        rest = (chance.choice(joints) + chance.choice(operands) for _ in range(chance.randrange(4)))
        return chance.choice(operands) + "".join(rest)

    matching(device, "compound", [expression() for _ in range(300)])


def test_networks(device):
    assert "192.0.2.0/0.0.0.255" in matching(device, "ipcidr", NETWORKS.split())


@pytest.mark.parametrize(
    ("words", "expected"),
    [
        ("glob pi-?", True),
        ("glob 1 minion_id=1", False),
        ("glob web* minion_id=web1", True),
        ("pcre i-1", False),
        ("pcre (", False),
        ("list a,pi-1", True),
        ("list [a,pi-1]", True),
        ("compound [web*,or,L@7] 7", True),
        ("grain site|hall|row|4 delimiter=|", True),
        ("grain role", False),
        ("grain_pcre role/p.*p$ /", True),
        ("pillar limits:flow:3?", True),
        ("pillar role:pump", False),
        ("pillar_pcre crews:(green|blue)", True),
        ("ipcidr 127.0.0.0/8", True),
    ],
)
def test_each_function(device, words, expected):
    assert device.same(*f"match.{words}".split()) is expected


def test_filter_by(device):
    table = {"web*": None, "pi-*": {"l": [1], "k": 1}, "*": 3, "default": 4}
    assert device.same("match.filter_by", table) == {"l": [1], "k": 1}
    merged = device.same("match.filter_by", table, merge={"l": [2]}, merge_lists=True)
    assert merged == {"l": [1, 2], "k": 1}
    assert device.same("match.filter_by", table, minion_id="web1", merge={"a": 1}) == {"a": 1}
    assert device.same("match.filter_by", table, tgt_type="list_") == 4
    assert device.same("match.search_by", {"a": ["web*"]}) is None


def test_ifelse(device):
    assert device.same("match.ifelse", "web*", 1, "G@role:pump", 2, 3) == 2
    assert device.same("match.ifelse", False, 1, True, 2, 3) == 2
    assert device.same("match.ifelse", "web*", 1, 3) == 3
    for outcome in device.stock("match.ifelse", 1, 2), device.pinch("match.ifelse", 1, 2):
        assert outcome.status == 1
        assert "odd number of arguments" in outcome.stderr


def test_a_malformed_target_is_logged(device):
    assert "expected ')'" in device.pinch("match.compound", "( pi-1").stderr


def test_a_mistyped_nodegroup_does_not_widen_a_target(device):
    assert device.stock("match.compound", "not ( N@typo )").value is True
    assert device.pinch("match.compound", "not ( N@typo )").value is False
