"""`grains.*`: reading and storing, against stock Salt."""

import stat
from concurrent.futures import ThreadPoolExecutor

import pytest

from harness import Oracle, wait_for

GRAINS = {
    "role": "pump",
    "spare": None,
    "serialnumber": "10000000abcdef",
    "tags": ["solar", {"modem": {"bands": [3]}}],
    "site": {"hall": 4, "crews": ["red"], "door": {"pin": 17}},
}
TABLE = {"base": {"a": 1, "n": {"x": 1}}, "pu*": {"n": {"y": 2}}, "solar": 5, "default": {"d": 1}}


@pytest.fixture(scope="module")
def device():
    with Oracle(files={"grains": GRAINS}) as oracle:
        yield oracle


@pytest.fixture
def fresh(device):
    """The device, with its grains files put back afterwards."""
    yield device
    for minion in device.stock_minion, device.pinch_minion:
        minion.config.write("grains", GRAINS)


def stored(minion):
    return (minion.config.path / "grains").read_text()


@pytest.mark.parametrize(
    ("words", "expected"),
    [
        ("get site:door:pin", 17),
        ("get tags:modem:bands:0", 3),
        ("get [site,hall]", 4),
        ("get nope", ""),
        ("get nope None", None),
        ("get spare fallback", None),
        ("fetch site/hall delimiter=/ ordered=True", 4),
        ("item role site:hall nope", {"role": "pump", "site:hall": 4, "nope": ""}),
        ("item nope default=0", {"nope": 0}),
        ("item serialnumber sanitize=True", {"serialnumber": "10000000abXXXX"}),
        ("item id host sanitize=True", {"id": "MINION.DOMAINNAME", "host": "MINION"}),
        ("has_value spare", True),
        ("has_value site:nope", False),
        ("equals site:hall '4'", True),
        ("equals role Pump", False),
    ],
)
def test_reading(device, words, expected):
    assert device.same(*f"grains.{words}".split()) == expected


def test_listing(device):
    names, grains = device.pinch("grains.ls").value, device.pinch("grains.items", True).value
    assert names == sorted(grains)
    assert grains["site"] == GRAINS["site"]
    assert grains["fqdn"] == "MINION.DOMAINNAME"


@pytest.mark.parametrize(
    ("kwargs", "expected"),
    [
        ({}, {"d": 1}),
        ({"grain": "role"}, {"n": {"y": 2}}),
        ({"grain": "tags"}, 5),
        ({"grain": "role", "base": "base"}, {"a": 1, "n": {"x": 1, "y": 2}}),
        ({"grain": "role", "merge": {"n": {"z": 3}}}, {"n": {"y": 2, "z": 3}}),
        ({"default": "nope"}, None),
        ({"default": "nope", "merge": {"z": 3}}, {"z": 3}),
        ({"default": "nope", "base": "solar", "merge": {}}, 5),
    ],
)
def test_filter_by(device, kwargs, expected):
    assert device.same("grains.filter_by", TABLE, **kwargs) == expected


@pytest.mark.parametrize(
    "words",
    [
        "setval a:b [é,'0644',1.5,'yes']",
        "setval role None destructive=True",
        "set role valve",
        "set new|a|b 1 delimiter=|",
        "set spare [1]",
        "set site:door 1 force=True",
        "set role:pump:rate 3",
        "set role:rate 3 force=True",
        "set tags:solar 1",
        "set tags:modem:apn x",
        "set tags:new 1",
        "delval site:hall",
        "delkey site:door:pin",
        "delkey site force=True",
        "append site:crews [blue,red]",
        "append new:list 1",
        "append role valve convert=True",
        "append tags:modem:bands 20",
        "remove site:crews red",
    ],
)
def test_a_change_gives_the_same_result_and_the_same_file(fresh, words):
    before = stored(fresh.pinch_minion)
    fresh.same(*f"grains.{words}".split())
    assert stored(fresh.pinch_minion) == stored(fresh.stock_minion) != before


@pytest.mark.parametrize(
    ("words", "reason"),
    [
        ("set role pump", "already set"),
        ("set site 1", "exists but is a dict or a list"),
        ("set role [1]", "the given value is a dict or a list"),
        ("set site:hall:row 1", "different from the provided key"),
        ("delkey tags", "force=True"),
        ("append role valve", "not a valid list"),
        ("append tags solar", "already in the list"),
        ("remove role pump", "not a valid list"),
        ("remove nope 1", "not in the list"),
    ],
)
def test_a_refusal_leaves_the_file_alone(device, words, reason):
    before = stored(device.pinch_minion)
    assert reason in str(device.same(*f"grains.{words}".split()))
    assert stored(device.pinch_minion) == before


def test_a_path_too_deep_to_read_back_is_refused(device):
    before = stored(device.pinch_minion)
    assert "more than 64 parts" in device.pinch("grains.set", "a:" * 64 + "a", 1).stderr
    outcome = device.pinch("grains.set", "a:" * 60 + "a", "[" * 60 + "]" * 60)
    assert "could not be read back" in outcome.value["comment"]
    assert stored(device.pinch_minion) == before


def test_a_grain_that_the_configuration_overrides_gets_a_warning(fresh):
    fresh.pinch_minion.config.write("minion.d/fixed.conf", {"grains": {"fixed": 1}})
    assert "another source overrides it" in fresh.pinch("grains.setval", "fixed", 2).stderr
    assert "overrides" not in fresh.pinch("grains.setval", "free", 2).stderr


@pytest.fixture(scope="module")
def running(master, minion_class):
    with minion_class(master, files={"grains": {"kept": 1}}) as minion:
        yield minion.start()


def test_a_running_minion_takes_up_stored_grains(running):
    path = running.config.path / "grains"
    path.chmod(0o600)
    assert running.run("grains.setvals", {"role": "valve"}) == {"role": "valve"}
    wait_for(lambda: running.run("match.grain", "role:valve"), "the grain to take effect")
    running.run("grains.delkey", "role")
    wait_for(lambda: not running.job("grains.has_value", "role").value, "the grain to go")
    assert path.read_text() == "kept: 1\n"
    assert stat.S_IMODE(path.stat().st_mode) == 0o600


@pytest.mark.parametrize(
    "broken",
    [
        "kept: [1\n",
        pytest.param(
            "- kept\n",
            marks=pytest.mark.known_difference("Salt overwrites it", fails_on="stock"),
        ),
    ],
)
def test_a_broken_file_is_never_overwritten(running, broken):
    running.config.write("grains", broken)
    try:
        result = running.job("grains.setval", "role", "pump")
        assert "Unable to read existing grains file" in result.value
        assert stored(running) == broken
    finally:
        running.config.write("grains", {"kept": 1})


def test_appends_at_the_same_time_all_last(fresh):
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda number: fresh.pinch("grains.append", "seen", number), range(8)))
    assert sorted(fresh.pinch("grains.get", "seen").value) == list(range(8))
