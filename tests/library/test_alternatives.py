"""`alternatives`, against Salt 3006, which is the last release with its states."""

import pytest

from library.in_one_run import values
from library.support import library_twins
from states.twin_machines import changed, failed, state

SETUP = """
cd /opt
touch a b b2 c
for name in tool manual chosen fewer; do
    update-alternatives --install /opt/$name $name /opt/a 20
    update-alternatives --install /opt/$name $name /opt/b2 10
done
update-alternatives --set manual /opt/b2
update-alternatives --install /opt/last last /opt/a 1
"""
SNAPSHOT = "update-alternatives --get-selections; grep -r /opt /var/lib/dpkg/alternatives | sort"


@pytest.fixture(scope="module")
def twins():
    with library_twins(SETUP, SNAPSHOT, version="3006.29") as twins:
        yield twins


def install(name, path, priority):
    link = f"/opt/{name}"
    return state("alternatives.install", name=name, link=link, path=path, priority=priority)


def test_states(twins):
    first, second = twins.converge({
        "new": install("new", "/opt/a", 5),
        "lower": install("tool", "/opt/c", 1),
        "known": install("tool", "/opt/a", 30),
        "lost": install("tool", "/opt/lost", 1),
        "manual": state("alternatives.auto"),
        "chosen": state("alternatives.set", path="/opt/b2"),
        "stranger": state("alternatives.set", name="chosen", path="/opt/c"),
        "fewer": state("alternatives.remove", path="/opt/a"),
        "last": state("alternatives.remove", path="/opt/a"),
    })  # fmt: skip
    assert failed(first) == {"lost", "stranger"}
    assert changed(first) == {"new", "lower", "manual", "chosen", "fewer"} and not changed(second)
    assert "priority stays 20" in first["known"]["warnings"][0]


def test_functions(twins):
    readers = ("display", "show_link", "show_current")
    returned = values(twins, [
        "alternatives.install('own', '/opt/own', '/opt/a', 2)",
        "alternatives.install('own', '/opt/own', '/opt/c', 1)",
        *("alternatives.set('own', '/opt/c')", "alternatives.set('own', '/opt/lost')"),
        *(f"alternatives.{reader}('{name}')" for reader in readers for name in ("own", "no")),
        *(f"alternatives.check_{what}('own', '/opt/a')" for what in ("exists", "installed")),
        *("alternatives.auto('own')", "alternatives.remove('own', '/opt/a')"),
    ])  # fmt: skip
    assert returned["alternatives.show_current('own')"] == "/opt/c"


def test_a_path_is_not_taken_for_a_longer_one_and_failures_count(twins):
    results = twins.apply_with_pinch({
        "prefix": install("tool", "/opt/b", 1),
        "unknown": state("alternatives.auto"),
        "--all": state("alternatives.set", path="/opt/a"),
    })  # fmt: skip
    assert changed(results) == {"prefix"} and failed(results) == {"unknown", "--all"}
