"""`config.*` against stock Salt."""

import pytest

from harness import Oracle

OPTIONS = {"app": {"from": "options", "o": 1, "l": [1]}, "ports": [1], "db.user": "o", "nil": None}
GRAINS = {"app": {"from": "grains", "g": 1}, "only": {"grain": 1}, "db.grain": "g"}
PILLAR = {
    "app": {"from": "pillar", "p": 1, "l": [2]},
    "ports": [3, 1],
    "secret": "hunter2",
    "only": {"pillar": 1},
    "nil": "on",
    "vault": {"driver": "env"},
    "stored": "sdb://vault/HOME",
    "lookalike": "sdb://nothing/here",
    "master": {"app": {"from": "master", "m": 1}, "ports": [2], "db.user": "m", "db.host": "m"},
}


@pytest.fixture(scope="module")
def device():
    with Oracle(grains=GRAINS, pillar=PILLAR, **OPTIONS) as oracle:
        oracle.pinch_minion.configure(pillar=PILLAR)
        yield oracle


@pytest.mark.parametrize(
    ("words", "expected"),
    [
        ("get app:from", "options"),
        ("get app:from omit_opts=True", "grains"),
        ("get app:from omit_opts=True omit_grains=True", "pillar"),
        ("get app:from x : None True True False True", "master"),
        ("get app|m delimiter=|", 1),
        ("get nil fallback", None),
        ("get nope", ""),
        ("get nope None", None),
        ("get auth_tries", 7),
        ("get hosts.file", "/etc/hosts"),
        ("get grains:only", {"grain": 1}),
        ("get pillar:app:p", 1),
        ("get secret", "hunter2"),
        ("get lookalike", "sdb://nothing/here"),
        ("get app merge=recurse", {"from": "options", "o": 1, "g": 1, "p": 1, "m": 1, "l": [1]}),
        ("get only merge=overwrite", {"grain": 1}),
        ("get only merge=True", {"grain": 1, "pillar": 1}),
        ("get only:pillar 0 merge=overwrite", 0),
        ("option only", {"grain": 1}),
        ("option only omit_grains=True", {"pillar": 1}),
        ("option app:from", ""),
        ("option db.host", "m"),
        ("option ports 5 omit_all=True", 5),
        ("option db.* wildcard=True", {"db.user": "o", "db.grain": "g", "db.host": "m"}),
        ("option nope* wildcard=True", {}),
        ("option nope* 5 wildcard=True", 5),
        ("merge ports", [1, 2, 3, 1]),
        ("merge ports omit_master=True", [1, 3, 1]),
        ("merge app", {"from": "options", "o": 1, "p": 1, "m": 1, "l": [1]}),
        ("merge db.user", "o"),
        ("merge nil", "on"),
        ("merge nope 5", 5),
        ("dot_vals db", {"db.user": "o", "db.host": "m"}),
        ("backup_mode", ""),
        ("backup_mode minion", "minion"),
        ("manage_mode 644", "0644"),
        ("manage_mode '0o2775'", "2775"),
        ("manage_mode None", None),
        ("valid_fileproto HTTPS://example.org/a", True),
        ("valid_fileproto /etc/motd", False),
    ],
)
def test_look_ups(device, words, expected):
    assert device.same(*f"config.{words}".split()) == expected


def test_items_holds_options_grains_and_pillar(device):
    for items in device.stock("config.items").value, device.pinch("config.items").value:
        assert items["ports"] == [1]
        assert items["grains"]["only"] == {"grain": 1}
        assert items["pillar"]["secret"] == "hunter2"


def test_an_sdb_address_is_not_passed_off_as_its_secret(device):
    outcome = device.pinch("config.get", "stored")
    assert outcome.status == 1
    assert "cannot look up sdb://" in outcome.stderr


def test_omissions_hold_while_merging(device):
    outcome = device.pinch("config.get", "only", merge="recurse", omit_pillar=True)
    assert outcome.value == {"grain": 1}
