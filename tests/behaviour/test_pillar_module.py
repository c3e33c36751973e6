"""`pillar.*` through a master. With `--minion=stock`, these check the expected values."""

import json

import pytest

from agent.support import install
from harness import Master, PinchMinion, wait_for

MASK = "**********"
WIFI = {"psk": "hunter2", "channel": 6, "hidden": True, "bands": [2.4, ""], "off": False, "x": None}
MASKED_WIFI = {**WIFI, "psk": MASK, "channel": MASK, "hidden": MASK, "bands": [MASK, ""]}
PILLAR = {"wifi": WIFI, "tier": "gold", "crews": ["red"], "ports": {80: "http"}}


@pytest.fixture(scope="module")
def master():
    """Has a second pillar environment."""
    with Master() as master:
        root = master.pillar_roots.path
        master.configure(pillar_roots={"base": [root], "trial": [root.parent / "trial"]})
        yield master.start()


@pytest.fixture(scope="module")
def device(master, minion_class):
    trial = master.pillar_roots.path.parent / "trial"
    trial.mkdir()
    (trial / "top.sls").write_text("trial: {'*': [trial]}")
    (trial / "trial.sls").write_text("tier: tin")
    with minion_class(master, pillar=PILLAR, pillarenv="base") as minion:
        yield minion.start()


@pytest.mark.parametrize(
    ("function", "args", "kwargs", "expected"),
    [
        ("get", ["wifi"], {}, MASKED_WIFI),
        ("get", ["wifi"], {"unmask": True}, WIFI),
        ("get", ["nope"], {}, ""),
        ("get", ["nope", None], {}, None),
        ("get", ["nope", "fallback"], {}, MASK),
        ("get", ["wifi:x", "fallback"], {}, None),
        ("fetch", ["ports|80"], {"delimiter": "|", "unmask": True}, "http"),
        ("item", ["tier", "wifi:off", "nope"], {}, {"tier": MASK, "wifi:off": False, "nope": ""}),
        ("item", ["crews:0", "no"], {"default": 1, "unmask": True}, {"crews:0": "red", "no": 1}),
        (
            "items",
            [],
            {},
            {"wifi": MASKED_WIFI, "tier": MASK, "crews": [MASK], "ports": {80: MASK}},
        ),
        ("data", [], {"unmask": True}, PILLAR),
        ("items", ["tier"], {}, {"tier": MASK}),
        ("items", [], {"pillarenv": "trial", "unmask": True}, {"tier": "tin"}),
        ("items", [], {"pillarenv": "trial", "pillar": {"a": 0}}, {"tier": MASK, "a": 0}),
        ("get", ["crews"], {"pillarenv": "trial"}, ""),
        ("ls", [], {"pillarenv": "trial"}, ["tier"]),
        ("keys", ["ports"], {}, [80]),
        ("obfuscate", ["crews", "wifi:off"], {}, {"crews": ["<str>"], "wifi:off": "<bool>"}),
        ("raw", [], {}, PILLAR),
        ("raw", ["tier"], {"unmask": False}, MASK),
        ("raw", ["wifi:psk"], {}, {}),
        ("filter_by", [{"g*": {"a": 1}}, "tier"], {"merge": {"b": 2}}, {"a": 1, "b": 2}),
        ("filter_by", [{"tin": 1, "default": 2}, "nope"], {}, 2),
    ],
)
def test_what_the_operator_sees(device, function, args, kwargs, expected):
    assert device.job(f"pillar.{function}", *args, **kwargs).value == expected


def test_merging_into_the_default(device):
    def merged(key, default, **kwargs):
        return device.run("pillar.get", key, default, merge=True, unmask=True, **kwargs)

    assert merged("wifi", {"psk": "", "new": 1, "bands": [5]}) == {**WIFI, "new": 1}
    assert merged("wifi", {"bands": [5]}, merge_nested_lists=True)["bands"] == [5, 2.4, ""]
    assert merged("crews", ["blue", "red"]) == ["blue", "red"]
    assert merged("nope", {"a": 1}) == {"a": 1}
    assert merged("tier", {"a": 1}) == "gold"


def test_config_get_does_not_mask(device):
    assert device.run("config.get", "wifi") == WIFI


@pytest.mark.parametrize(("key", "reason"), [("nope", "not found: nope"), ("tier", "not a dict")])
def test_keys_needs_a_mapping(device, key, reason):
    result = device.job("pillar.keys", key)
    assert result.retcode == 1
    assert reason in result.value


@pytest.mark.known_difference("Salt drops these arguments in silence", fails_on="stock")
def test_unmask_holds_beside_keys_and_environments(device):
    assert device.run("pillar.items", "tier", unmask=True) == {"tier": "gold"}
    assert device.run("pillar.get", "tier", pillarenv="trial", unmask=True) == "tin"


def test_items_compiles_anew_and_get_waits_for_a_refresh(master, make_minion):
    minion = make_minion(
        master,
        pillar={"rate": 1},
        pillar_mask_output=False,
        pillar_raise_on_missing=True,
        pillarenv_from_saltenv=True,
        saltenv="base",
    ).start()
    master.set_pillar(minion.id, {"rate": 2})
    assert minion.run("pillar.items") == {"rate": 2}
    assert minion.run("pillar.get", "rate", unmask=True) == 1
    assert minion.run("pillar.get", "rate") == MASK
    assert "Pillar key not found: nope" in minion.job("pillar.get", "nope").value
    assert "rate" not in minion.run("pillar.items", saltenv="trial")

    master.set_pillar(minion.id, "rate: {{ grains.get('rate', 0) }}")
    minion.run("grains.setval", "rate", 3)
    wait_for(lambda: minion.run("pillar.raw", "rate") == 3, "a stored grain to reach pillar")


def test_templates_and_modules_see_the_values(tmp_path):
    install(tmp_path, "exec/probe")
    with PinchMinion(module_dirs=[tmp_path]) as minion:
        minion.configure(pillar={"tier": "gold"})

        def call(*words):
            return json.loads(minion.call("--local", "--out=json", *words).stdout)["local"]

        assert call("pillar.get", "tier") == MASK
        assert call("probe.for_template", "pillar.get", "tier")["value"] == "gold"
        assert call("probe.relay", "pillar.items", "pillar={a: 1}") == {"tier": "gold", "a": 1}
        assert call("probe.relay", "pillar.get", "tier", "unmask=False") == MASK
